"""`mimic`: a changed arm moves as the reference does on the same actions."""

import re
from dataclasses import replace

import numpy as np
import pytest

from so101.tasks.stream import follow_stream, track_as_stream
from so101.trials.mimicking import apart_mrad, as_dataset, in_mujoco, streamed
from so101.trials.paths import make_path
from so101.trials.virtual import virtual_session
from so101_controllers.laws.mimic.likeness import twin_of
from so101_controllers.laws.touch.stability import WORKING_POSE
from so101_controllers.targets.sampled import SampledTarget
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, named_pose
from so101_description.servo.profile import LEROBOT_SETTINGS, stock_profile
from so101_description.servo.profile_file import load_profile
from so101_estimation.identification.replay import replay
from so101_estimation.logs import Log, read_log, write_log
from so101_hardware.virtual import World, named_arm
from so101_hardware.virtual.export import export_mjcf

READY, LIMITS = named_pose("ready"), ArmModel().limits


def stiff(mjcf, gain=998):
    return mjcf.replace('gainprm="17"', f'gainprm="{gain}"').replace('"0 -17"', f'"0 -{gain} -2.7"')


@pytest.fixture(scope="module")
def path():
    return make_path("policy-like", 7, 3.0)


@pytest.fixture(scope="module")
def reference(path):
    return streamed(named_arm("typical"), path).column("position")


@pytest.mark.parametrize("arm", ["laden", "loaded"])
def test_a_changed_arm_is_five_times_nearer_the_reference(
    arm, path, reference, identified, identified_typical
):
    """Neither arm's profile knows of its 200 g, and the second has servos of another kind."""
    own = load_profile(identified_typical if arm == "laden" else identified)
    direct = apart_mrad(streamed(named_arm(arm), path), reference)
    mimic = apart_mrad(streamed(named_arm(arm), path, own, identified_typical), reference)
    assert direct > 25.0 and mimic < direct / 5


def test_recordings_are_fitted_on_the_spot(path, reference, tmp_path, capsys):
    for family in ("multisine", "point-to-point"):
        log = streamed(named_arm("typical"), make_path(family, 3, 12.0))
        write_log(tmp_path / f"{family}.csv", as_dataset(log))
    direct = apart_mrad(streamed(named_arm("laden"), path), reference)
    assert apart_mrad(streamed(named_arm("laden"), path, None, tmp_path), reference) < direct / 5
    assert "Fitting" in capsys.readouterr().err


def test_an_mjcf_is_followed_with_its_own_gains(path, tmp_path, identified_typical):
    """The stiff actuators of the makers' model neither sag nor lag much."""
    (file := tmp_path / "stiff.XML").write_text(stiff(export_mjcf(stock_profile(), delayed=False)))
    direct = streamed(named_arm("typical"), path)
    wanted = in_mujoco(file, path, direct.time)
    mimic = streamed(named_arm("typical"), path, load_profile(identified_typical), file)
    assert np.abs(wanted - direct.column("target"))[:, ARM].mean() < 0.015
    assert apart_mrad(mimic, wanted) < apart_mrad(direct, wanted) / 5


def test_the_twin_of_a_profile_is_its_replay_under_lerobots_ramp():
    time, profile = np.arange(60) / 25, replace(stock_profile(), payload=0.1)
    goals = READY + 0.3 * np.sin(np.outer(time, [2, 3, 4, 5, 6, 7]))
    log = Log(time, {"goal": goals, "position": np.tile(READY, (60, 1))})
    wanted = replay(log, replace(profile, settings=LEROBOT_SETTINGS)).column("position")
    twin = twin_of(profile, LIMITS)
    twin.place(READY)
    rows = []
    for goal in goals[:-1]:
        state = twin.save()
        twin.advance(10, goal + 1.0)  # looking ahead leaves no trace
        twin.restore(state)
        rows.append([twin.advance(5, goal) for _ in range(4)][-1])
    assert np.sqrt(np.mean((rows - wanted[1:]) ** 2)) < 0.002


def test_a_leap_is_approached_slowly():
    far = READY + np.array([1.0, 0, 0, 0, 0, 0])
    with virtual_session(named_arm("typical", start=READY), controller="mimic") as session:
        log = follow_stream(session, lambda stream, now: stream.push(now, far), duration=1.6).log
    pan = log.column("position")[:, 0]
    assert (pan[10:] - pan[:-10]).max() < 0.13 and pan[-1] == pytest.approx(1.0, abs=0.03)


@pytest.mark.contact
def test_it_presses_on_a_table_about_as_the_reference_does(identified_typical):
    model, forces = ArmModel(), {}
    down = np.linalg.pinv(model.tool_jacobian(WORKING_POSE)[:3]) @ [0.0, 0.0, -0.03]
    press = SampledTarget(np.array([0.0, 0.7, 2.0]), WORKING_POSE + np.outer([0, 1, 1], down))
    for law in ("direct", "mimic"):
        arm = named_arm("typical", world=World(model.tool_position(WORKING_POSE)[2] - 0.04))
        with virtual_session(arm, load_profile(identified_typical), controller=law) as session:
            session.watchdog = None
            track_as_stream(session, press, 30.0)
            forces[law] = arm.truth().tool_force[2]
    assert forces["direct"] > 1.0 and forces["mimic"] == pytest.approx(forces["direct"], abs=3.0)


def test_the_command_takes_like(so101, identified, tmp_path):
    """The nominal arm's servos lag by more than twice as much as the typical arm's."""
    target, record = tmp_path / "ramp.csv", tmp_path / "run.csv"
    target.write_text("time,shoulder_pan\n0,0\n1,0.5\n")
    lags = []
    for like in ([], ["--like", identified]):
        outcome = so101("track", target, "--controller", "mimic", *like, "--record", record)
        assert outcome.code == 0, outcome.err
        log = read_log(record)
        lags.append((log.column("target") - log.column("position"))[80, 0])
    assert lags[1] > lags[0] + 0.015 and lags[0] > 0.03
    again = so101("track", target, "--controller", "mimic", "--like", record, "--record", record)
    assert again.code == 1 and len(read_log(record)) > 90


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("absent.yaml", None, "there is no"),
        ("empty.xml", lambda text: "", "MuJoCo cannot load"),
        ("torque.xml", lambda text: text.replace('"0 -17"', '"0 0"'), "0 position actuators"),
        ("old.xml", lambda text: re.sub(r"-1.745\d* 1.745\d*", "-3.3 0.17", text), "another zero"),
        ("arm.urdf", lambda text: text, "give the MJCF"),
        ("unit.xml", lambda text: re.sub(r'ctrlrange="[^"]*"', 'ctrlrange="-1 1"', text), "strays"),
        ("shaky.xml", lambda text: re.sub(r'forcerange="[^"]*"', "", stiff(text, 1e6)), "to rest"),
        ("notes.csv", lambda text: "time,gripper\n0,0\n1,1\n", "so101 fit"),
    ],
)
def test_what_cannot_be_mimicked_is_refused(so101, tmp_path, monkeypatch, name, change, cause):
    monkeypatch.chdir(tmp_path)  # where MuJoCo logs its warnings
    if change:
        (tmp_path / name).write_text(change(export_mjcf(stock_profile())))
    outcome = so101("move", "ready", "--controller", "mimic", "--like", tmp_path / name)
    assert outcome.code == 1 and cause in outcome.err and name in outcome.err


def test_like_is_never_dropped(identified):
    refusal = pytest.raises(So101Error, match="only the controller `mimic`")
    with refusal, virtual_session(named_arm("typical"), like=identified):
        pass
