"""Force and grasp results, scored by MuJoCo's true forces, with an identified profile."""

import math

import numpy as np
import pytest

from so101.benchmarks.touch import with_delay, with_play
from so101.tasks.grip import close_gripper, open_gripper
from so101.tasks.touch import DOWN, guarded_move
from so101.trials import contact
from so101.trials.contact import X, Y, Z
from so101.trials.contact_bench import Bench, above_table
from so101_controllers.laws.touch.grasp import angle_for
from so101_controllers.laws.touch.tool_spring import axis_gains
from so101_controllers.targets.basic import HoldTarget
from so101_description.robot import TICK
from so101_description.servo.profile_file import load_profile
from so101_hardware.virtual import Push, Twist, World

pytestmark = pytest.mark.contact

AXES = pytest.mark.parametrize("axis", [X, Y, -Z], ids=["outward", "sideways", "down"])


@pytest.fixture(scope="module")
def bench(identified):
    return Bench(load_profile(identified))


def slope(bench, axis, stiffness, law="impedance"):
    trace = contact.push(bench, law, axis, axis_gains("stiffness", stiffness))
    return contact.rendered(trace, axis)


@AXES
@pytest.mark.parametrize("stiffness", [100.0, 400.0])
def test_impedance_renders_the_stiffness_asked_for(bench, axis, stiffness, record_property):
    rendered = slope(bench, axis, stiffness)
    record_property("hysteresis_n", rendered.hysteresis)
    assert rendered.stiffness == pytest.approx(stiffness, rel=0.25)
    assert 0.0 < rendered.hysteresis < 5.0


def test_one_axis_is_three_times_softer_than_another(bench):
    stiff, soft = (slope(bench, axis, (300, 100, 300)).stiffness for axis in (X, Y))
    assert (stiff, soft, stiff / soft) == pytest.approx((300, 100, 3), rel=0.25)


def test_admittance_renders_its_stiffness_from_the_estimated_force(bench):
    assert slope(bench, X, 200.0, "admittance").stiffness == pytest.approx(200.0, rel=0.25)


@pytest.mark.parametrize("table", [300.0, 2e4, 1e6])
def test_aimed_into_the_table_it_presses_steadily(bench, table):
    force = contact.press(bench, table).force[:, 2]
    in_series = 1.0 / (1.0 / 200.0 + 1.0 / table)
    assert force.mean() == pytest.approx(0.02 * in_series, rel=0.45)
    assert np.ptp(force) < 0.2


@pytest.mark.parametrize(("axis", "height"), [(X, 0.01), (X, -0.01), (Y, 0.01), (Y, -0.01)])
def test_wiping_holds_its_force_on_a_misplaced_table(bench, axis, height):
    trace = contact.wipe(bench, axis, height)
    assert contact.wiping_error(trace) < 1.0
    assert np.ptp(trace.tool @ axis) == pytest.approx(0.1, abs=0.01)


def test_a_guarded_move_finds_the_table_gently(bench):
    error, peak = contact.find_table(bench)
    assert abs(error) < 0.002
    assert 0.5 < peak < 5.0


def test_a_guarded_move_that_meets_nothing_says_so_and_returns(bench):
    with bench.trial("pd", start := above_table(0.2, 0.05, 0.05)) as trial:
        assert guarded_move(trial.session, DOWN, 0.05) is None
        assert trial.session.controller.name == "pd"
        trial.session.hold(0.3)
        assert trial.session.arm.guard.force_budget is None
        assert trial.arm.true_position() == pytest.approx(start, abs=0.02)


@pytest.mark.parametrize("pose", range(4))
def test_guide_stays_where_it_is_left(bench, pose):
    assert math.degrees(contact.drift(bench, contact.workspace_poses()[pose])) < 1.0


@AXES
def test_guide_needs_a_third_of_the_force_of_direct(bench, axis):
    guide, direct = contact.guiding_forces(bench, axis)
    assert guide <= direct / 3


def test_a_cube_is_held_up_for_a_minute(bench):
    cube = contact.carry(bench)
    assert cube.held and cube.lift > 0.045 and cube.slip < 0.001
    assert cube.width == pytest.approx(0.025, abs=0.001)
    assert cube.squeeze == pytest.approx(cube.asked, abs=0.6)
    assert cube.load < 0.2 and cube.alarms == 0


def test_a_grasp_that_is_lost_or_empty_is_reported(bench):
    with bench.trial("pd", contact.working_pose()) as trial:
        session = trial.session
        open_gripper(session, 0.025)
        trial.arm.block("gripper", lower=angle_for(0.02))
        grip = close_gripper(session, 3.0)
        assert grip.holds and session.arm.guard.grasping
        trial.arm.block("gripper")
        session.hold(0.6)
        assert grip.state == "lost" and not session.arm.guard.grasping
        assert close_gripper(session, 3.0).state == "empty"


def test_the_force_is_capped_however_deep_the_target_lies(bench):
    gains = {**axis_gains("stiffness", 400.0), "max_force": 3.0}
    assert contact.press(bench, gains=gains).force[:, 2].mean() == pytest.approx(3.0, abs=1.5)


def test_in_the_tool_frame_the_soft_axis_turns_with_the_tool(bench):
    gains = {**axis_gains("stiffness", (400.0, 400.0, 100.0)), "tool_frame": 1.0}

    def moved_by(force):
        with bench.trial("impedance", contact.working_pose(), gains) as trial:
            before = trial.arm.truth().tool_pose.copy()
            trial.arm.add(Push(before[:3, :3] @ [force, 0.0, -force]))
            trial.session.hold(1.5)
            across, _, along = (trial.arm.truth().tool_position - before[:3, 3]) @ before[:3, :3]
        return np.array([across, -along])

    # The law leaves a quarter of the gears' dry friction unmet, so that no joint runs away. That
    # holds back 1.28 N along the fingers and 0.4 to 0.5 N across, of 3 N and of 5 N alike: 13 mm of
    # the soft spring. So the stiffness is the slope between two pushes (425 and 100.4 N/m).
    gentle, firm, stiffness = moved_by(3.0), moved_by(5.0), np.array([400.0, 100.0])
    assert 2.0 / (firm - gentle) == pytest.approx(stiffness, rel=0.15)
    assert (np.abs(3.0 - stiffness * gentle - [0.4, 1.2]) < 0.4).all()


def test_each_joint_has_its_own_spring(bench):
    gains = {"stiffness_shoulder_pan": 4.0, "stiffness_wrist_roll": 12.0}
    with bench.trial("joint_impedance", pose := contact.working_pose(), gains) as trial:
        trial.arm.add(Twist([0.8, 0.0, 0.0, 0.0, 0.8, 0.0]))
        trial.session.hold(1.5)
        turned = trial.arm.true_position() - pose
    assert turned[[0, 4]] == pytest.approx([0.8 / 4.0, 0.8 / 12.0], rel=0.2)


def test_hybrid_gives_up_looking_for_a_surface(bench):
    with bench.trial("hybrid", contact.working_pose(), {"force_z": -3.0}, World()) as trial:
        trace = trial.trace(lambda: trial.session.follow(HoldTarget(trial.session.position, 3.0)))
    assert 0.02 < trace.tool[0, 2] - trace.tool[-1, 2] < 0.05
    assert np.abs(trace.tool[20:, 2] - trace.tool[:-20, 2]).max() / 0.2 < 0.035


@pytest.mark.parametrize("flawed", [with_play, with_delay])
def test_nothing_rattles_with_play_in_the_gears_or_more_delay(bench, flawed):
    bench = flawed(bench.profile)
    assert np.ptp(contact.press(bench, 1e6).force[:, 2]) < 0.3
    trace = contact.kick(bench, "impedance", axis_gains("stiffness", 400.0))
    assert np.ptp(trace.position, axis=0).max() < 2 * TICK
