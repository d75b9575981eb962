"""Arms as they may be found: with stale goals, warm, or with registers that are 0 or absent."""

import numpy as np
import pytest

from so101_description.robot import GRIPPER, named_pose
from so101_description.servo.profile import LEROBOT_SETTINGS, ServoSettings
from so101_hardware.feetech import registers as reg
from so101_hardware.feetech.protocol import Instruction, frame, parse
from so101_hardware.guard import GuardError, GuardState
from so101_hardware.virtual import Firmware, VirtualArm, named_arm

OUT = np.array([0.3, 0.5, -0.4, 0.3, 0.5, 0.4])
DEGREE = np.radians(1.0)
ARMS = [("random", seed) for seed in range(6)] + [("lifelike", 1), ("loose", 0), ("strong", 0)]


def leave_at_zero(robot, register):
    """Make every reply that holds `register` say 0 there."""
    transmit = robot.transmit

    def blanked(data, time, baud_rate):
        replies, (request, *_) = transmit(data, time, baud_rate), parse(data)[0]
        if request.code not in (Instruction.READ, Instruction.SYNC_READ):
            return replies

        def blank(reply):
            table = bytearray(request.data[0]) + reply.data
            table[register.span] = bytes(len(table[register.span]))
            return frame(reply.id, reply.code, bytes(table[request.data[0] :]))

        return [(due, b"".join(map(blank, parse(chunk)[0]))) for due, chunk in replies]

    robot.transmit = blanked


def enable_without_goals(robot, offsets):
    """As LeRobot's connect does. The goal registers are `offsets` [tick] off, or else 0."""
    for servo, offset in zip(robot.servos, offsets, strict=True):
        servo[reg.P_GAIN] = 16
        if offset is not None:
            servo[reg.GOAL_POSITION] = servo[reg.PRESENT_POSITION] + offset
            servo[reg.TORQUE_ENABLE] = 0
        servo[reg.TORQUE_ENABLE] = 1
    robot.advance(robot.time + 1.0)


def moved_by_enable(driver):
    found = driver.robot.true_position()
    driver.arm.enable()
    return np.abs(driver.run(1.0) - found).max()


@pytest.mark.parametrize("load_sign", [1, -1, 0])
@pytest.mark.parametrize("start", ["rest", "ready", "zero"])
@pytest.mark.parametrize(
    "offsets", [[None] * 6, [150] + [None] * 5, [-60] * 6, [40] * 6, [30, -150, 90, -20, 199, -99]]
)
def test_stale_goals_in_enabled_servos_move_nothing(rig, offsets, start, load_sign):
    robot = VirtualArm(start=start, firmware=Firmware(load_sign=load_sign or 1))
    if not load_sign:
        leave_at_zero(robot, reg.PRESENT_LOAD)
    enable_without_goals(robot, offsets)
    assert moved_by_enable(rig(robot)) < DEGREE


@pytest.mark.parametrize(("name", "seed"), ARMS)
def test_stale_goals_move_no_arm_whatever_it_carries(rig, name, seed):
    robot = named_arm(name, seed=seed)
    robot.place(OUT)
    robot.set_payload(0.2 * (seed % 2))
    enable_without_goals(robot, [None] * 6)
    assert moved_by_enable(rig(robot)) < DEGREE


@pytest.mark.parametrize("reports_load", [True, False])
@pytest.mark.parametrize(("name", "seed"), ARMS)
def test_a_held_arm_keeps_its_pose_and_its_grip(rig, name, seed, reports_load):
    robot = named_arm(name, seed=seed)
    robot.set_payload(0.2 * (seed % 2))
    if not reports_load:
        leave_at_zero(robot, reg.PRESENT_LOAD)
    first = rig(robot).go_to(OUT)
    robot.block(GRIPPER, lower=0.3)
    first.run(1.0, np.append(OUT[:GRIPPER], 0.0))
    first.arm.close()
    robot.advance(robot.time + 1.0)
    grip, second = robot.servo(GRIPPER)[reg.GOAL_POSITION], rig(robot)
    assert second.arm.found_holding and moved_by_enable(second) < DEGREE / 2
    assert abs(robot.servo(GRIPPER)[reg.GOAL_POSITION] - grip) <= 2


def test_a_warm_arm_that_holds_can_be_parked_but_not_started_again(rig):
    robot = VirtualArm()
    rig(robot).go_to(OUT).arm.close()
    robot.set_temperature(65, 1)
    driver = rig(robot)
    driver.arm.enable()
    assert np.ptp(driver.run(0.3, OUT + 0.3), axis=0).max() < DEGREE
    driver.park()
    assert driver.arm.state is GuardState.OFF and not robot.truth().torque_on.any()
    with pytest.raises(GuardError, match="let it cool"):
        driver.arm.enable()


@pytest.mark.parametrize(
    "register", [reg.MAX_VOLTAGE, reg.MAX_TORQUE, reg.OVERLOAD_TORQUE, reg.PRESENT_VELOCITY]
)
def test_a_register_left_at_zero_does_not_cripple_the_arm(rig, register):
    robot, pose = VirtualArm(), np.append(OUT[:GRIPPER], 1.5)
    leave_at_zero(robot, register)
    driver = rig(robot).go_to(pose)
    assert np.abs(robot.true_position() - pose).max() < 0.1
    driver.park()
    assert driver.arm.state is GuardState.OFF and not driver.arm.found_holding


@pytest.mark.parametrize("settings", [ServoSettings(), LEROBOT_SETTINGS])
def test_servos_without_the_factory_registers_run(rig, settings):
    robot, ready = VirtualArm(), named_pose("ready")
    transmit = robot.transmit

    def short_table(data, time, baud_rate):
        (request,), _ = parse(data)
        absent = request.code in (Instruction.READ, Instruction.WRITE) and request.data[0] >= 80
        return [] if absent else transmit(data, time, baud_rate)

    robot.transmit = short_table
    assert rig(robot, settings=settings).go_to(ready).arm.state is GuardState.ACTIVE
    assert np.abs(robot.true_position() - ready).max() < 0.1
