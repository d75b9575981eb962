"""The guard's table of states, and where it means to park."""

import numpy as np
import pytest

from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import TABLE, Scene, Sphere
from so101_description.robot import GRIPPER, is_folded, named_pose
from so101_description.servo.profile import ServoSettings
from so101_hardware.guard import GuardState
from so101_hardware.guard.routes import Routes
from so101_hardware.guard.states import TRANSITIONS, Event, Phase
from so101_hardware.setup.calibration import default_calibration
from so101_hardware.virtual import VirtualArm

RANGE, READY = default_calibration().limits, named_pose("ready")
ON_THE_FOLD = Sphere("ball", (0.17, 0.0, 0.04), 0.03)


@pytest.mark.parametrize("phase", Phase)
def test_every_phase_can_stop_and_only_a_start_or_release_changes_the_torque(phase):
    leads_to = TRANSITIONS[phase]
    assert leads_to.get(Event.FAULT, phase).state is GuardState.FAULT
    assert not leads_to.get(Event.RELEASE, phase).powered
    for event, following in leads_to.items():
        assert (following.powered != phase.powered) == (event in (Event.START, Event.RELEASE))
        if phase.state is GuardState.FAULT:
            assert following.state is GuardState.FAULT or event is Event.RESET
            assert not following.state.moving


def test_the_fold_keeps_off_a_raised_table():
    scene = Scene(table_height=0.03)
    pose = Routes(scene, RANGE).home(READY).pose
    assert TABLE in [hit.second for hit in Clearance(scene).contacts(named_pose("rest"))]
    assert TABLE not in [hit.second for hit in Clearance(scene).contacts(pose)]


@pytest.mark.parametrize(("pan", "state"), [(1.0, GuardState.OFF), (0.0, GuardState.HOLDING)])
def test_an_arm_whose_fold_is_taken_folds_where_it_faces_or_else_holds(rig, pan, state):
    pose = READY + pan * np.eye(6)[0]
    driver = rig(VirtualArm(start=pose), scene=Scene((ON_THE_FOLD,))).go_to(pose)
    driver.park()
    assert driver.arm.state is state and abs(driver.robot.true_position()[0] - pan) < 0.06
    assert state is GuardState.OFF or "ball" in driver.arm.reason


def test_a_hold_knows_why_it_began_and_how_far_the_tool_has_sunk(rig):
    driver = rig(VirtualArm(start="zero")).go_to(named_pose("zero"))
    guard, height = driver.arm.guard, driver.robot.truth().tool_position[2]
    assert guard.drop == 0.0
    driver.arm.fault("x", yielding=True)
    driver.robot.reboot(boot_time=0.5)
    driver.run(2.0)
    sunk = height - driver.robot.truth().tool_position[2]
    assert guard.collided and sunk > 0.05 and guard.drop == pytest.approx(sunk, abs=0.005)
    driver.arm.reset()
    assert not guard.collided and guard.drop == 0.0


def test_only_a_hold_takes_another_goal_for_the_jaw(rig):
    driver = rig(VirtualArm(start="ready")).go_to(READY)
    driver.arm.guard.hold_jaw_at(0.37)
    assert driver.run(0.2, READY)[-1][GRIPPER] < 0.32
    driver.arm.hold("x")
    driver.arm.guard.hold_jaw_at(0.37)
    assert driver.run(1.0)[-1][GRIPPER] > 0.33


@pytest.mark.parametrize(("held", "elbow"), [(False, 1.37), (True, 1.57)])
def test_only_an_arm_that_was_found_lying_is_taken_to_be_in_its_fold(held, elbow):
    found = np.array([0.4, -1.75, 1.37, 0.5, 0.2, 0.0])
    pose = Routes(None, RANGE).home(found, held).pose
    assert pose == pytest.approx(np.array([0.4, -1.75, elbow, 0.5, 0.2, 0.0]).clip(*RANGE))


def test_servos_with_an_integrator_park(rig):
    driver = rig(settings=ServoSettings(i=4)).go_to(READY)
    driver.park()
    assert driver.arm.state is GuardState.OFF and is_folded(driver.robot.true_position())
