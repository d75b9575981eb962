"""The ladder and mppi on virtual arms, through driver and guard, scored on the true angle."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

from so101.session.opening import open_session
from so101.trials import feats
from so101.trials.cases import mistaken, then_still
from so101.trials.paths import FAMILIES, make_path
from so101.trials.trial import run_trial
from so101_controllers import laws
from so101_controllers.controller import Controller
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove, preview
from so101_controllers.targets.sampled import SampledTarget
from so101_description.clearance.scene import Box, Scene, Sphere
from so101_description.model.dynamics import ArmModel
from so101_description.robot import JOINT_NAMES, TICK, named_pose
from so101_description.servo.profile_file import load_profile
from so101_description.servo.reading import Reading
from so101_hardware.virtual import LockStepPort, Mechanics, PtyServer, VirtualArm, World
from so101_hardware.virtual.parameters import default_profile, scaled

READY = named_pose("ready")
MOVE = QuinticMove(READY, READY + np.array([0.4, 0.3, -0.3, -0.4, 0.5, 0.2]), 0.8)


@pytest.fixture(scope="module")
def profile(identified):
    return load_profile(identified)


def follow(law, path, profile, true=None, arm_options=None, **options):
    arm = VirtualArm(None, true, start=path.sample(0.0).position, **(arm_options or {}))
    return run_trial(law, arm, path, profile, **options)


def sampled(target):
    time = np.linspace(0.0, target.duration, round(50 * target.duration) + 1)
    return SampledTarget(time, preview(target, time)[0])


def write_csv(file, target):
    path = sampled(target)
    rows = np.column_stack([path.time, path.position])
    np.savetxt(file, rows, delimiter=",", header=",".join(["time", *JOINT_NAMES]), comments="")
    return file


def test_mppi_tracks_within_a_tick_and_leads_the_ladder(profile):
    paths = [make_path(family, 7, 1.0 if family == "hold" else 2.5) for family in FAMILIES]
    error, chatter = {}, {}
    for law in ("pi", "pi_fitted", "pd", "mppi"):
        scores = [follow(law, path, profile).score() for path in paths]
        error[law] = np.exp(np.mean([np.log(score.rms_mrad) for score in scores]))
        chatter[law] = np.mean([score.chatter_mrad for score in scores])
    assert error["mppi"] <= min(1.5, error["pd"], error["pi"] / 3, error["pi_fitted"] / 3)
    assert chatter["mppi"] <= 1.5 * chatter["pd"]


def test_mppi_starts_early_on_a_move_that_saturates(profile):
    dash = feats.dash()
    pd, mppi = (follow(law, dash, profile) for law in ("pd", "mppi"))
    assert mppi.score().rms_mrad < 0.7 * pd.score().rms_mrad

    def head_start(trial):  # [rad] by which shoulder_pan leads, as the first move begins
        return (trial.position - trial.target)[trial.time < 0.6, 0].max()

    assert head_start(mppi) > max(0.02, 3 * head_start(pd))


@pytest.mark.parametrize(
    ("obstacle", "duration"), [(feats.BOX, 2.0), (Sphere("ball", (0.27, 0.0, 0.07), 0.04), 0.0)]
)
def test_mppi_reaches_a_tool_target_round_an_obstacle(profile, obstacle, duration):
    course = feats.obstacle_course(obstacle, duration=duration)
    straight = np.linspace(course.path.sample(0).position, course.path.sample(9).position)
    solid = {"world": World(table_height=0.0, obstacles=(obstacle,))}
    trial = follow("mppi", course.path, profile, arm_options=solid, scene=course.scene)
    assert course.clearance_mm(trial._replace(position=straight)) < -20
    assert course.clearance_mm(trial) > 5 and course.miss_mm(trial) < 1


def test_mppi_waits_where_the_way_is_shut(profile):
    course = feats.obstacle_course(Box("wall", (0.35, 0.0, 0.3), (0.5, 0.01, 0.6)), duration=1.0)
    trial = follow("mppi", course.path, profile, scene=course.scene)
    assert course.clearance_mm(trial) > 3 and course.miss_mm(trial) > 100
    assert trial.swing_mrad(0.5) < 5


def test_an_arm_that_is_held_back_on_a_detour_gets_a_new_route_from_where_it_is(profile):
    course = feats.obstacle_course(duration=0.0)
    here = course.path.sample(0.0).position
    control = Controller("mppi", profile, ArmModel().limits, 0.01, {}, course.scene, float)
    for time in np.arange(0.3, 1.5, 0.01):
        control.step(Reading(time, here, here, 0.0), course.path, time)
        route = control.law.detour.route
        assert np.abs(route.sample(time).position - here)[:5].max() < 0.1


def test_mppi_stops_above_the_table_and_is_as_exact_where_the_path_is_clear(profile):
    tool, low = ArmModel().tool_position, READY + np.array([0.0, 0.8, 0.0, 0.0, 0.0, 0.0])
    dive = then_still(sampled(QuinticMove(READY, low, 1.0)))
    trial = follow("mppi", dive, profile, scene=Scene())
    assert tool(low)[2] < -0.02 and 0.005 < min(tool(q)[2] for q in trial.position) < 0.03
    assert follow("mppi", MOVE, profile, scene=Scene()).score().rms_mrad < 1.5


def test_a_late_step_hands_over_to_pd_without_a_jump_and_mppi_returns(profile):
    def run(slow):
        arm = VirtualArm(start=READY)
        with open_session(LockStepPort(arm), None, profile, "mppi") as session:
            session.stay, law, fallen = True, session.controller.law, []
            session.hold(0.5)

            def compute_slowly(estimate, _, time):
                fallen.append(law.falling_back)
                ticks = iter([0.0, 0.02 if slow[0] <= time < slow[1] else 0.0])
                object.__setattr__(law.context, "clock", lambda: next(ticks))

            session.observers.append(compute_slowly)
            log = session.follow(MOVE).log
        return log.column("goal"), log.column("position") - log.column("target"), fallen, law

    timely, _, never, _ = run((9.0, 9.0))
    goals, errors, fallen, law = run((0.3, 0.45))
    assert not any(never) and 25 <= sum(fallen) <= 35 and not fallen[-1]
    assert law.late_steps == 2 and "2 of mppi's steps ran late" in law.remarks()[0]
    around = slice(fallen.index(True) - 3, fallen.index(True) + 3)
    jumps = [np.abs(np.diff(rows, 2, axis=0)) for rows in (goals, timely)]
    assert jumps[0][around].max() <= jumps[1][10:-10].max() + 2 * TICK
    assert np.abs(errors[:, :5]).max() < 0.005


@pytest.mark.parametrize(
    "law", ["lead", "pi", "pi_fitted", "pid", "pd", "computed_torque", "lqr", "mppi"]
)
def test_no_law_oscillates_with_a_wrong_profile_or_more_delay(profile, law):
    path, slower = then_still(sampled(MOVE)), scaled(default_profile(), dead_time=2.0)
    assert (slower.joints.dead_time - default_profile().joints.dead_time).mean() > 0.02
    for told, true in [
        (profile, slower),
        (mistaken(profile, "stiffness -30%, others +30%"), None),
        (mistaken(profile, "stiffness +30%, others -30%"), None),
    ]:
        trial = follow(law, path, told, true, watched=False)
        score = trial.score()
        assert trial.swing_mrad(1.5) < 3 and score.chatter_mrad < 6
        # The estimator meets this arm for the first time in this very move.
        assert score.rms_mrad < (80 if law == "lead" else 25)


def test_mppi_does_not_rattle_gears_with_play(profile):
    loose = {"mechanics": Mechanics(gear_play=0.012)}
    assert follow("mppi", then_still(sampled(MOVE)), profile, None, loose).swing_mrad(1.0) < 3


def test_track_goes_round_a_scene_with_mppi_and_refuses_it_with_pd(so101, tmp_path):
    here, there = (feats.obstacle_course().path.sample(time).position for time in (0.0, 9.0))
    moves = [QuinticMove(here, there, 2.0), QuinticMove(there, here, 2.0), HoldTarget(here, 1.0)]
    path, scene = write_csv(tmp_path / "path.csv", Chain(moves)), tmp_path / "scene.yaml"
    box = f"position: {list(feats.BOX.position)}, size: {list(feats.BOX.size)}"
    scene.write_text(f"obstacles:\n  - {{name: crate, shape: box, {box}}}\n")
    refused = so101("track", path, "--scene", scene)
    assert refused.code == 1 and "crate" in refused.err
    outcome = so101("track", path, "--scene", scene, "--controller", "mppi", "--json")
    assert outcome.code == 0 and "crate apart" in outcome.err and "still off" not in outcome.err


@pytest.mark.realtime
def test_mppi_runs_through_a_real_time_port(profile):
    arm = VirtualArm(start=READY)
    with PtyServer(arm) as server, open_session(server.path, None, profile, "mppi") as session:
        session.stay = True
        session.follow(HoldTarget(READY, 0.5))
        log = session.follow(MOVE).log
    # Loose, as the machine may be busy: `direct` is ten times worse than this.
    assert np.median(np.abs(log.column("position") - log.column("target"))[:, :5]) < 0.004


def test_the_documented_law_needs_one_file_and_one_line(profile, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/reference/laws.md").read_text(encoding="utf-8")
    source, line = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "sliding.py").write_text(source)
    monkeypatch.setattr(laws, "__path__", [*laws.__path__, str(tmp_path)])
    monkeypatch.setattr(laws, "LAWS", laws.LAWS | ast.literal_eval(f"{{{line}}}"))
    assert follow("sliding", MOVE, profile, gains={"push": 0.4}).score().rms_mrad < 5
