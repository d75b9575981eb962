"""The jaw's cap, on made-up readings and on servos whose overload timer latches."""

from dataclasses import replace

import numpy as np
import pytest

from so101_description.robot import ARM, GRIPPER, named_pose
from so101_description.servo.profile import LEROBOT_SETTINGS, ServoSettings
from so101_description.servo.reading import Reading
from so101_hardware.feetech import registers as reg
from so101_hardware.guard import GuardState
from so101_hardware.guard.jaw import Jaw
from so101_hardware.setup.servo_setup import LEROBOT_JAW
from so101_hardware.virtual import RECREATED, Firmware, VirtualArm

READY = named_pose("ready")
CLOSED = np.append(READY[ARM], -0.17)
DUTY_GAP = 0.3835  # [rad] at P = 16
GRIP = 0.9  # [N m] that the jaw keeps on a hard object, at least; about 13 N
readings = pytest.mark.parametrize("firmware", [Firmware(), RECREATED], ids=["vendor", "recreated"])


def squeezed_loads(load_for, seconds=2.0):
    """The loads of a blocked jaw that always asks for its cap."""
    jaw, gap, loads = Jaw(DUTY_GAP, 0.1, -0.17, 0.2), 0.0, []
    for time in np.arange(0.0, seconds, 0.04):
        loads.append(load_for(time, gap / DUTY_GAP))
        position, load = np.full(6, 0.3), np.full(6, -loads[-1])
        gap = jaw.observe(Reading(time, position, position - gap, time, load=load))
    assert jaw.holds_object
    return np.array(loads)


@pytest.mark.parametrize("scale", [1.0, 1.2, 1.5, 2.5])
def test_whatever_the_duty_per_gap_it_settles_under_the_threshold_in_a_second(scale):
    loads = squeezed_loads(lambda _, duty: min(scale * duty, 0.5))[25:]
    assert (loads > 0.199).all() and (loads <= 0.23).all()


def test_a_burst_that_lingers_in_the_ramp_costs_no_grip():
    assert squeezed_loads(lambda time, duty: 0.4 if time < 0.27 else duty)[-1] == pytest.approx(0.2)


def with_object(firmware, jaw=LEROBOT_JAW, **options):
    robot = VirtualArm(start="ready", firmware=firmware, **options)
    robot.servo(GRIPPER).store(jaw)
    robot.block(GRIPPER, lower=0.2)
    return robot


def grips(robot, least=GRIP):
    alarm = robot.servo(GRIPPER)[reg.STATUS]
    return not alarm and robot.truth().external_torque[GRIPPER] > least


@readings
@pytest.mark.parametrize("jaw", [LEROBOT_JAW, {}], ids=["lerobot", "factory"])
@pytest.mark.parametrize("settings", [ServoSettings(), LEROBOT_SETTINGS, ServoSettings(p=32)])
def test_a_grip_outlasts_the_overload_timer_and_the_program(rig, firmware, jaw, settings):
    robot = with_object(firmware, jaw)
    driver = rig(robot, settings=settings).go_to(READY)
    driver.period = 0.02
    driver.run(1.0, CLOSED)
    driver.run(2.5, CLOSED, until=lambda: not grips(robot, 0.75))
    assert driver.arm.state is GuardState.ACTIVE and grips(robot, 0.75)
    driver.arm.close()
    robot.advance(robot.time + 2.5)
    assert grips(robot, 0.75) and robot.eeprom_writes == 0


@pytest.mark.parametrize("cycles", range(0, 30, 4))
def test_a_program_killed_as_the_jaw_lands_leaves_a_grip_that_the_next_takes_over(rig, cycles):
    robot = with_object(RECREATED)
    first = rig(robot).go_to(READY)
    first.run(2.0, CLOSED, until=lambda: robot.true_position()[GRIPPER] < 0.21)
    first.run(0.01 * cycles, CLOSED)
    robot.advance(robot.time + 2.5)
    assert robot.truth().external_torque[GRIPPER] > GRIP
    second = rig(robot)
    second.arm.enable()
    second.run(2.5, until=lambda: robot.truth().external_torque[GRIPPER] < GRIP)
    assert grips(robot) and second.arm.state is GuardState.HOLDING


@readings
@pytest.mark.parametrize("ramp", [50, 254])
def test_a_jaw_that_lerobot_left_overloaded_is_taken_over_without_letting_go(rig, firmware, ramp):
    robot = with_object(replace(firmware, ramp_pause=0.0, ramp_holds=1.0))
    robot.drive_to(CLOSED, ServoSettings(acceleration=ramp))
    robot.advance(robot.time + 3.5)
    assert robot.servo(GRIPPER)[reg.STATUS]
    found, weakest = robot.true_position(), []
    for time in robot.time + np.arange(0.0, 3.0, 0.01):
        robot.at(time, lambda: weakest.append(robot.truth().external_torque[GRIPPER]))
    driver = rig(robot)
    driver.arm.enable()
    assert np.abs(driver.run(3.0) - found).max() < np.radians(1.0)
    assert grips(robot, 0.5) and min(weakest) > 0.5 and driver.arm.guard.object_in_jaw
