"""Connecting, torque-on, faults of the bus and letting go, on the virtual arm."""

from dataclasses import replace

import numpy as np
import pytest

from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES, TICK, WRIST_ROLL
from so101_description.servo.profile import LEROBOT_SETTINGS, ServoSettings, stock_profile
from so101_hardware.arm import Arm
from so101_hardware.feetech import registers as reg
from so101_hardware.feetech.bus import BusError
from so101_hardware.guard import GuardError, GuardState
from so101_hardware.setup.calibration import CalibrationError, default_calibration
from so101_hardware.virtual import (
    Faults,
    Firmware,
    JointHand,
    LockStepPort,
    VirtualArm,
    default_profile,
    random_arm,
)

OUT = np.array([0.3, 0.5, -0.4, 0.3, 0.5, 0.4])
DEGREE = np.radians(1.0)


def swing(time):
    return OUT + 0.4 * np.sin(3.0 * time)


def unswept():
    calibration = default_calibration()
    calibration.range_min[WRIST_ROLL], calibration.range_max[WRIST_ROLL] = 0, 4095
    return calibration


def test_connecting_and_reading_write_nothing_and_use_the_stored_calibration():
    robot = VirtualArm(trace=True)
    with Arm(LockStepPort(robot)) as arm:
        assert np.abs(arm.read().position - robot.true_position()).max() <= TICK
        arm.write(OUT), arm.hold("x"), arm.park(), arm.emergency_stop()
    assert not robot.writes() and arm.port.closed
    with pytest.raises(CalibrationError, match="never been calibrated"):
        Arm(LockStepPort(VirtualArm(calibrated=False)))


@pytest.mark.parametrize("settings", [ServoSettings(), LEROBOT_SETTINGS, ServoSettings(p=24, i=2)])
def test_set_up_after_lerobot_wears_no_eeprom_and_repeats_no_write(rig, settings):
    left_by_lerobot = {reg.LOCK: 0, reg.MAX_ACCELERATION: 254, reg.PHASE: 28}
    robot = VirtualArm(firmware=Firmware(defaults=left_by_lerobot), trace=True)
    first = rig(robot, settings=settings)
    first.arm.enable()
    for servo in robot.servos:
        assert (servo[reg.P_GAIN], servo[reg.I_GAIN]) == (settings.p, settings.i)
        assert servo[reg.ACCELERATION] == servo[reg.MAX_ACCELERATION] == settings.acceleration
        assert (servo[reg.LOCK], servo[reg.PHASE]) == (1, 12)
    assert robot.servo("gripper")[reg.OVERLOAD_TORQUE] == (25 if settings.acceleration else 80)
    first.arm.release()
    robot.trace.clear()
    rig(robot, settings=settings).arm.enable()
    assert robot.eeprom_writes == 0
    # The turn count is read through PHASE, and a release gives PROTECTIVE_TORQUE back.
    again = {address for _, address, _ in robot.writes() if reg.is_eeprom(address)}
    assert again == {reg.PHASE.address, reg.PROTECTIVE_TORQUE.address}


def test_a_setting_that_no_register_holds_is_refused(rig):
    with pytest.raises(So101Error, match="setting p is 300"):
        rig(settings=ServoSettings(p=300))


@pytest.mark.parametrize(
    "firmware",
    [
        Firmware(resumes_old_goal=True),
        Firmware(resumes_old_goal=True, goal_turns_torque_on=False),
        Firmware(defaults={reg.RESPONSE_LEVEL: 0, reg.RETURN_DELAY: 250}, load_sign=-1),
    ],
)
def test_an_old_goal_in_the_servos_moves_nothing(rig, firmware):
    robot = VirtualArm(firmware=firmware)
    for servo in robot.servos:
        servo[reg.GOAL_POSITION] = 2600
        servo[reg.TORQUE_ENABLE] = 0
    found, driver = robot.true_position(), rig(robot)
    driver.arm.enable()
    assert np.abs(driver.run(1.0) - found).max() < DEGREE
    assert robot.truth().torque_on.all()


def test_a_failed_first_read_activates_nothing(rig):
    driver = rig(VirtualArm(trace=True))
    driver.robot.silence("elbow_flex")
    with pytest.raises(BusError, match="elbow_flex gave no valid position"):
        driver.arm.enable()
    assert driver.arm.state is GuardState.OFF and not driver.robot.writes()


@pytest.mark.parametrize("first_p", [16, 32])
def test_an_arm_that_another_process_left_holding_is_taken_over_without_a_sag(rig, first_p):
    robot = random_arm(3)
    robot.set_payload(0.2)
    rig(robot, settings=ServoSettings(p=first_p)).go_to(OUT).arm.close()
    robot.advance(robot.time + 1.0)
    held, second = robot.true_position(), rig(robot)
    second.arm.enable()
    assert np.abs(second.run(1.5) - held).max() < DEGREE / 2
    second.park()
    assert second.arm.state is GuardState.OFF and not robot.truth().torque_on.any()


def test_zero_corrections_apply_to_readings_goals_and_limits(rig):
    errors = np.radians([2.0, -3.0, 4.0, 1.0, 0.0, 0.0])
    robot = VirtualArm(profile=replace(default_profile(), zero_correction=errors))
    driver = rig(robot, profile=replace(stock_profile(), zero_correction=errors)).go_to(OUT)
    assert np.abs(driver.reading.position - robot.true_position()).max() <= TICK
    assert np.abs(driver.arm.write(OUT) - OUT).max() <= TICK / 2
    assert np.allclose(driver.arm.limits, robot.stops)


def test_no_bad_sample_is_used(rig):
    driver = rig(VirtualArm(faults=Faults(lost=0.02, corrupt=0.02, late=0.005))).go_to(OUT)
    for step in range(1500):
        before, last = driver.robot.true_position(), driver.reading
        driver.run(0.001, swing(0.01 * step))
        reading, after = driver.reading, driver.robot.true_position()
        inside = np.clip(reading.position, np.minimum(before, after), np.maximum(before, after))
        expected = np.where(reading.fresh, inside, last.position)
        assert np.abs(reading.position - expected).max() <= TICK
    assert driver.arm.state is GuardState.ACTIVE and driver.arm.statistics.missed_replies > 300


@pytest.mark.parametrize("period", [0.005, 0.01, 1 / 30])
@pytest.mark.parametrize("boot_time", [None, 0.0, 0.3])
def test_a_silent_or_rebooted_servo_stops_the_others_within_100_ms(rig, boot_time, period):
    driver = rig().go_to(OUT)
    driver.period, robot, arm = period, driver.robot, driver.arm
    driver.run(1.0, swing)
    if boot_time is None:
        robot.silence("elbow_flex")
    else:
        robot.reboot("elbow_flex", boot_time)
    start = robot.time
    driver.run(1.0, lambda time: swing(1.0 + time), until=lambda: arm.state is GuardState.FAULT)
    assert arm.state is GuardState.FAULT and arm.read().goal_time - start < 0.1
    assert [name for name in JOINT_NAMES if name in arm.reason] == ["elbow_flex"]
    later = driver.run(1.5, swing)
    assert np.ptp(later[len(later) // 2 :], axis=0).max() < 2 * TICK
    assert robot.truth().torque_on.all()


@pytest.mark.parametrize("goal_turns_torque_on", [True, False])
def test_after_a_brown_out_the_arm_holds_where_it_fell_and_can_go_on(rig, goal_turns_torque_on):
    robot = VirtualArm(firmware=Firmware(goal_turns_torque_on=goal_turns_torque_on))
    driver = rig(robot).go_to(OUT)
    robot.brown_out(0.3)
    driver.run(0.55, OUT)
    assert driver.arm.state is GuardState.FAULT and "power supply" in driver.arm.reason
    driver.run(1.0, OUT, until=lambda: driver.reading.fresh.all())
    fallen = robot.true_position()
    assert abs(fallen[1] - OUT[1]) > 0.3
    assert (driver.run(1.0, OUT)[:, 1] > fallen[1] - 0.03).all()
    assert robot.truth().torque_on.all() and robot.servo(1)[reg.P_GAIN] == 16
    driver.arm.reset()
    driver.run(3.0, OUT)
    assert driver.arm.state is GuardState.ACTIVE


def test_an_unplugged_port_is_a_fault_and_not_an_exception(rig):
    driver = rig().go_to(OUT)
    driver.robot.unplug()
    driver.run(0.05, OUT)
    assert not driver.reading.fresh.any() and "USB cable" in driver.arm.reason
    driver.arm.close()
    assert driver.port.closed and driver.robot.truth().torque_on.all()


def test_a_release_ends_all_writes(rig):
    driver = rig().go_to(OUT)
    driver.arm.release()
    driver.robot.trace.clear()
    driver.run(0.5, OUT)
    driver.arm.hold("x"), driver.arm.park(), driver.arm.close()
    assert not driver.robot.writes() and not driver.robot.truth().torque_on.any()


def test_closing_in_mid_move_leaves_the_arm_holding(rig):
    driver = rig().go_to(OUT)
    at_close = driver.run(1.0, swing)[-1]
    driver.arm.close(), driver.arm.close()
    driver.robot.advance(driver.robot.time + 1.0)
    assert np.abs(driver.robot.true_position() - at_close).max() < 0.05


@pytest.mark.parametrize("sign", [1, -1])
def test_an_unswept_roll_is_never_driven_into_its_stop(rig, sign):
    driver = rig(VirtualArm(unswept()))
    driver.arm.enable()
    goal = driver.arm.read().position
    goal[WRIST_ROLL] = sign * 3.14
    turned = np.abs(driver.run(4.0, goal)[:, WRIST_ROLL]).max()
    assert 2.7 < turned < driver.robot.stops.upper[WRIST_ROLL] - 0.1


def turn_roll_by_hand(robot, angle):
    start = robot.true_position()[WRIST_ROLL]
    pose = np.full(6, np.nan)

    def path(time):
        pose[WRIST_ROLL] = start + (angle - start) * min(time, 1.0)
        return pose

    robot.add(JointHand(path, duration=1.3))


@pytest.mark.parametrize("settings", [ServoSettings(), LEROBOT_SETTINGS])
def test_a_roll_turned_over_the_seam_reads_smoothly_and_is_not_let_unwind(rig, settings):
    robot = VirtualArm(unswept())
    robot.block(WRIST_ROLL, -7.0, 7.0)  # as on an arm whose zero is far off the middle
    watcher = rig(robot)
    turn_roll_by_hand(robot, 3.8)
    for _ in range(150):
        true = watcher.run(0.001)[-1]
        assert abs(watcher.reading.position - true)[WRIST_ROLL] < 0.06
        assert abs(watcher.reading.velocity[WRIST_ROLL]) < 6.0
    with pytest.raises(GuardError, match=r"wrist_roll is 6\d° outside"):
        watcher.arm.enable()
    with pytest.raises(GuardError, match="would unwind a whole turn"):
        rig(robot, settings=settings).arm.enable()
    robot.advance(robot.time + 0.5)
    assert abs(robot.true_position()[WRIST_ROLL] - 3.8) < DEGREE
    assert not robot.truth().torque_on.any()
