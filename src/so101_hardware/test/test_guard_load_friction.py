"""The guard on arms like the recorded ones, whose gears take up to two thirds of the drive."""

from dataclasses import replace

import numpy as np
import pytest

from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, GRIPPER, is_folded, named_pose
from so101_description.servo.profile import ServoSettings
from so101_hardware.feetech import registers as reg
from so101_hardware.guard import GuardState
from so101_hardware.setup.servo_setup import LEROBOT_JAW
from so101_hardware.virtual import RECREATED, VirtualArm, named_build
from so101_hardware.virtual.lifelike import FULL_DUTY_GAP
from so101_hardware.virtual.parameters import scaled

MODEL, READY = ArmModel(), named_pose("ready")
OUT, HIGH = np.array([0.3, 0.6, -0.6, 0.2, 0.5, 0.4]), np.array([0.5, -0.6, -0.5, 0.4, 1.0, 0.3])
# Stiffness [N m/rad] and load friction, from the ends of what real arms show. All supplies sag.
SERVOS = [(13.0, 0.43), (17.0, 0.5), (26.0, 0.69), (38.0, 0.43)]


def held_at(pose, stiffness, load_friction, payload, **options):
    true, mechanics = named_build("typical")
    share = stiffness / true.joints.stiffness.mean()
    true = scaled(true, stiffness=share, torque_limit=share, damping=share)
    joints = replace(true.joints, load_friction=np.full(6, load_friction))
    true = replace(true, joints=joints, payload=payload)
    robot = VirtualArm(None, true, start=pose, mechanics=mechanics, **options)
    robot.drive_to(pose + weight(robot, pose) / joints.stiffness, ServoSettings())
    robot.advance(0.4)
    return robot


def weight(robot, pose):
    return MODEL.gravity(pose) + robot.profile.payload * MODEL.payload_torque(pose)


@pytest.mark.parametrize(("joint", "measured"), [(1, False), (1, True), (2, True)])
@pytest.mark.parametrize("servo", SERVOS)
def test_200_g_are_lifted_at_2_rad_per_s_with_no_goal_cut(rig, servo, joint, measured):
    start, way = np.array([0.0, 0.0, 0.6, 0.6, 0.0, 0.3]), -np.eye(6)[joint]
    robot, cut, speeds = held_at(start, *servo, 0.2), [], []
    joints = robot.profile.joints
    told = replace(robot.profile, source="fitted", payload=0.0) if measured else None
    driver = rig(robot, profile=told)
    driver.arm.enable()
    driver.run(0.1, driver.arm.read().goal)

    def goal(time):
        """What the joint equation asks for a speed that rises to 2 rad/s in half a second."""
        cut.append(driver.arm.guard.limited.any())
        speeds.append(robot.truth().velocity @ way)
        here, speed = driver.reading.position, way * min(4.0 * time, 2.0)
        torque = weight(robot, here) + joints.damping * speed + joints.friction * way
        torque += (time < 0.5) * 4.0 * way * (0.04 + joints.inertia)
        torque += 0.5 * (speed - driver.reading.velocity * np.abs(way))
        drive = torque / (1.0 - joints.load_friction * np.sign(torque * way))
        gap = drive / joints.stiffness * robot.profile.voltage / driver.reading.voltage
        return (
            here + np.clip(gap, -FULL_DUTY_GAP, FULL_DUTY_GAP) + (joints.dead_time + 0.007) * speed
        )

    driver.run(0.65, goal)
    assert not any(cut) and max(speeds) > 1.8


@pytest.mark.parametrize(
    ("servo", "payload", "pose"),
    [(servo, 0.2, OUT) for servo in SERVOS] + [((17.0, 0.69), 0.0, HIGH)],
)
def test_a_park_does_not_take_friction_for_a_stall(rig, servo, payload, pose):
    driver = rig(held_at(pose, *servo, payload))
    driver.period = 0.02
    driver.arm.enable()
    driver.run(0.5)
    assert is_folded(driver.park()[-1]) and driver.arm.state is GuardState.OFF, driver.arm.reason


@pytest.mark.parametrize("servo", SERVOS)
def test_the_jaw_closes_freely_and_then_keeps_an_object_without_an_alarm(rig, servo):
    robot = held_at(np.append(READY[ARM], 1.0), *servo, 0.0, firmware=RECREATED)
    robot.servo(GRIPPER).store(LEROBOT_JAW)
    robot.block(GRIPPER, lower=0.2)
    driver, closed = rig(robot), np.append(READY[ARM], -0.17)
    driver.period = 0.02
    driver.arm.enable()
    driver.run(2.0, closed, until=lambda: driver.arm.guard.object_in_jaw)
    assert driver.arm.guard.object_in_jaw and robot.true_position()[GRIPPER] < 0.21
    driver.run(2.5, closed)
    assert robot.truth().external_torque[GRIPPER] > 0.4 and not robot.servo(GRIPPER)[reg.STATUS]
