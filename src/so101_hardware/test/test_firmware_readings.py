"""The driver is safe however the firmware's overload timer, load, ramp and turn count behave."""

from dataclasses import replace

import numpy as np
import pytest

from so101_description.robot import JOINT_NAMES, TICK, WRIST_ROLL, named_pose
from so101_description.servo.profile import LEROBOT_SETTINGS, ServoSettings
from so101_hardware.feetech import registers as reg
from so101_hardware.feetech.bus import Bus
from so101_hardware.guard import GuardError, GuardState
from so101_hardware.setup.calibration import default_calibration
from so101_hardware.setup.commissioning import commit_calibration
from so101_hardware.setup.doctor import examine
from so101_hardware.virtual import (
    RECREATED,
    Faults,
    Firmware,
    LockStepPort,
    Mechanics,
    VirtualArm,
    random_arm,
)

OUT = np.array([0.3, 0.5, -0.4, 0.3, 0.5, 0.4])
STRETCHED = np.array([0.0, 1.3, -1.3, 0.0, 0.0, 0.4])
DEGREE = np.radians(1.0)
readings = pytest.mark.parametrize("firmware", [Firmware(), RECREATED], ids=["vendor", "recreated"])


def swing(time):
    return OUT + 0.4 * np.sin(4.0 * time)


@readings
def test_a_peak_in_a_heavy_hold_does_not_drop_the_arm_later(rig, firmware):
    robot = VirtualArm(start=STRETCHED, firmware=firmware, heating=True)
    robot.drive_to(STRETCHED, ServoSettings())
    robot.set_payload(0.3)
    robot.advance(1.0)
    driver = rig(robot).go_to(STRETCHED)
    lift, held = robot.servo(1), robot.true_position()
    assert abs(lift[reg.PRESENT_LOAD]) > 250
    driver.arm.close()
    goal = lift[reg.GOAL_POSITION]
    lift[reg.GOAL_POSITION] = goal - 300
    robot.at(robot.time + 0.004, lambda: lift.write(42, reg.GOAL_POSITION.encode(goal)))
    robot.advance(robot.time + 60.0)
    assert not lift[reg.STATUS] and np.abs(robot.true_position() - held).max() < DEGREE


def test_a_release_gives_the_servos_their_own_protection_back(rig):
    driver = rig(VirtualArm(), settings=LEROBOT_SETTINGS)
    driver.arm.enable()
    assert [servo[reg.PROTECTIVE_TORQUE] for servo in driver.robot.servos] == [80] * 5 + [25]
    driver.arm.release()
    assert [servo[reg.PROTECTIVE_TORQUE] for servo in driver.robot.servos] == [20] * 6
    assert driver.robot.eeprom_writes == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_held_arm_is_taken_over_without_moving(rig, seed):
    robot = random_arm(seed, firmware=RECREATED)
    robot.set_payload(0.2 * (seed % 2))
    rig(robot, settings=LEROBOT_SETTINGS).go_to(OUT).arm.close()
    robot.advance(robot.time + 1.0)
    held, second = robot.true_position(), rig(robot)
    assert second.arm.read().load[1] * robot.truth().drive[1] > 0
    second.arm.enable()
    assert np.abs(second.run(1.0) - held).max() < DEGREE / 2


@pytest.mark.parametrize("load_sign", [1, -1])
@pytest.mark.parametrize("reversed_joints", [[0] * 6, [1, 1, 0, 0, 1, 0]])
def test_the_load_is_signed_like_the_joint(rig, load_sign, reversed_joints):
    calibration = replace(default_calibration(), drive_mode=np.array(reversed_joints))
    robot = VirtualArm(calibration, firmware=Firmware(load_sign=load_sign))
    driver, products = rig(robot), []
    driver.arm.enable()
    for _ in range(150):
        load, drive = driver.arm.read().load, robot.truth().drive
        products.append(load * drive)
        driver.run(0.001, OUT)
    assert np.min(products) > -1e-3 and (np.max(products, axis=0) > 0.05).all()


@pytest.mark.parametrize("settings", [ServoSettings(), LEROBOT_SETTINGS])
@pytest.mark.parametrize("seed", range(3))
def test_the_ramp_ends_up_as_asked_though_most_writes_do_not_hold(rig, seed, settings):
    robot = VirtualArm(firmware=RECREATED, seed=seed)
    driver = rig(robot, settings=settings)
    driver.arm.enable()
    for _ in range(2):
        driver.run(0.6)
        assert [servo.ramp for servo in robot.servos] == [settings.acceleration] * 6
        robot.reboot(boot_time=0.0)
        driver.run(0.1)


def test_one_write_after_a_pause_is_enough_where_that_is_all_it_takes(rig):
    driver = rig(VirtualArm(firmware=Firmware(ramp_pause=0.003)))
    driver.arm.enable()
    assert not any(servo.ramp for servo in driver.robot.servos)


@pytest.mark.parametrize("ramp", [30, 50, 100])
def test_a_slow_ramp_that_stays_on_is_named_and_the_arm_held(rig, ramp):
    firmware = replace(RECREATED, ramp_holds=0.0, defaults={reg.MAX_ACCELERATION: ramp})
    driver = rig(VirtualArm(start=OUT, firmware=firmware))
    driver.arm.enable()
    at_fault = driver.run(2.5, swing, until=lambda: driver.arm.state is GuardState.FAULT)[-1]
    assert "ramp is still on" in driver.arm.reason
    later = driver.run(2.0, swing)
    assert np.ptp(later[150:], axis=0).max() < TICK
    # Up to 1.6 rad/s times the lag of 0.1 s. The jaw is held too softly to be drawn back.
    assert np.abs(later[-1] - at_fault)[:5].max() < 0.16


def test_a_ramp_like_lerobots_is_named_once_and_the_work_goes_on(rig, caplog):
    firmware = replace(RECREATED, ramp_holds=0.0, defaults={reg.MAX_ACCELERATION: 254})
    driver = rig(VirtualArm(start=OUT, firmware=firmware))
    driver.arm.enable()
    assert np.ptp(driver.run(5.0, swing)[-160:], axis=0).min() > 0.6
    assert driver.arm.state is GuardState.ACTIVE and caplog.text.count("ramp is still on") == 1


@pytest.mark.parametrize("period", [0.004, 0.01, 1 / 30])
@pytest.mark.parametrize("seed", range(2))
def test_a_ramp_that_is_off_is_never_blamed(rig, seed, period, caplog):
    firmware = replace(RECREATED, derivative_on_gap=True) if seed else Firmware()
    faults, mechanics = Faults(lost=0.02, lost_requests=0.02), Mechanics(gear_play=0.01 * seed)
    driver = rig(random_arm(seed, firmware=firmware, faults=faults, mechanics=mechanics)).go_to(OUT)
    driver.period, leaps = period, np.random.default_rng(seed).uniform(-0.4, 0.4, (9, 6))
    driver.run(2.0, swing)
    driver.run(2.0, lambda time: OUT + leaps[int(4 * time)])
    assert driver.arm.state.moving and "ramp" not in caplog.text


def calibrated_with_a_turn(joint, firmware):
    """The joint was moved across the seam of its old offset, and then given its new one."""
    robot = VirtualArm(start="zero", firmware=firmware)
    robot.drive_to(np.zeros(6))
    servo = robot.servo(joint)
    servo[reg.TORQUE_ENABLE] = 0
    encoder = servo[reg.PRESENT_POSITION] + servo[reg.HOMING_OFFSET]
    servo.store({reg.HOMING_OFFSET: (encoder - 4000 + 2047) % 4096 - 2047})
    robot.place(200 * TICK * np.eye(6)[joint])
    assert servo.turns == 1
    commit_calibration(Bus(LockStepPort(robot)), robot.calibration, None)
    robot.advance(robot.time + 3.0)
    return robot


@pytest.mark.parametrize("phase", [12, 28])
@pytest.mark.parametrize("joint", [0, WRIST_ROLL, 5])
def test_a_turn_that_survives_calibration_is_not_let_unwind(rig, joint, phase):
    robot = calibrated_with_a_turn(joint, replace(RECREATED, defaults={reg.PHASE: phase}))
    found, driver = robot.true_position(), rig(robot)
    assert np.abs(driver.arm.read().position - found).max() < 2 * TICK
    warned = [f.message for f in examine(driver.port) if f.check == "turn count"]
    assert [JOINT_NAMES[joint] in text for text in warned] == [True] * (phase == 28)
    with pytest.raises(GuardError, match=f"{JOINT_NAMES[joint]} was turned .* power off and on"):
        driver.arm.enable()
    robot.advance(robot.time + 0.5)
    assert np.abs(robot.true_position() - found).max() < DEGREE
    assert not robot.truth().torque_on.any()
    robot.reboot(boot_time=0.0)
    assert rig(robot).go_to(named_pose("ready")).arm.state is GuardState.ACTIVE


def test_a_turn_in_a_servo_that_holds_without_a_goal_is_found_without_dropping_it(rig):
    robot = calibrated_with_a_turn(0, RECREATED)
    robot.place(OUT)
    for servo in robot.servos:
        servo[reg.TORQUE_ENABLE] = 1
    robot.advance(robot.time + 1.0)
    found = robot.true_position()
    with pytest.raises(GuardError, match="shoulder_pan was turned"):
        rig(robot).arm.enable()
    robot.advance(robot.time + 1.0)
    assert np.abs(robot.true_position() - found).max() < DEGREE


@pytest.mark.parametrize("phase", [12, 28])
def test_a_turn_that_only_the_reading_shows_stops_nothing(rig, phase):
    start = np.array([*named_pose("rest")[:4], 1.6, 0.0])
    robot = VirtualArm(
        start=start, firmware=Firmware(defaults={reg.PHASE: phase}, wraps_offset=False)
    )
    for _ in range(2):  # limp, and then held
        driver = rig(robot).go_to(OUT)
        assert np.abs(robot.true_position() - OUT).max() < 0.1
        driver.arm.close()
