"""The two-mass joint of the lifelike arms, seen through the servos' goals and the truth."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_description.robot import named_pose
from so101_description.servo.profile import ServoSettings
from so101_hardware.virtual import Push, VirtualArm, named_build
from so101_hardware.virtual.lifelike import JOINT_RANGES, lifelike_build
from so101_hardware.virtual.parameters import scaled

READY, (TRUE, MECHANICS) = named_pose("ready"), named_build("typical")


def held(profile=TRUE, mechanics=MECHANICS):
    arm = VirtualArm(None, profile, start=READY, mechanics=mechanics)
    arm.drive_to(READY, ServoSettings())
    arm.advance(0.5)
    return arm


def swept(arm, joint, speed, seconds):
    """The true angles, every 5 ms, while one joint's goal moves at `speed`."""
    start, angles = arm.time, []
    for time in np.arange(0.0, seconds, 0.005):
        arm.drive_to(READY + speed * time * np.eye(6)[joint], ServoSettings())
        arm.advance(start + time + 0.005)
        angles.append(arm.true_position()[joint])
    return np.array(angles)


@given(st.integers(0, 2**31))
def test_a_drawn_arm_is_seeded_and_lies_within_what_real_arms_show(seed):
    joints = lifelike_build(seed).profile.joints
    assert np.array_equal(joints.play, lifelike_build(seed).profile.joints.play)
    values = {
        "lag": joints.damping / joints.stiffness,
        "gear_stiffness": 1 / joints.gear_compliance,
    }
    values |= {name: getattr(joints, name) for name in ("play", "load_friction", "dead_time")}
    for name, value in values.items():
        assert JOINT_RANGES[name][0] <= value.min() <= value.max() <= JOINT_RANGES[name][1]


def test_a_light_push_each_way_finds_the_play():
    arm, ends = held(), []
    for side in (1.0, -1.0):
        arm.add(Push((0.0, 0.1 * side, 0.0), duration=1.5, ramp=0.5))
        arm.advance(arm.time + 1.4)
        ends.append(arm.true_position()[0])
        arm.advance(arm.time + 0.1)
    assert np.ptp(ends) == pytest.approx(TRUE.joints.play[0], rel=0.25)


def test_a_creeping_joint_ripples_at_twice_the_gear_ratio():
    def line(profile):
        angles = swept(held(profile), 3, -0.03, 6.0)[300:]
        steps = np.arange(len(angles))
        even = np.polyval(np.polyfit(steps, angles, 1), steps)
        return 2.0 * abs(np.mean((angles - even) * np.exp(1j * MECHANICS.cogging_order * even)))

    assert line(TRUE) > 0.0005 > 3.0 * line(scaled(TRUE, cogging=0.0))


def test_a_sagging_supply_slows_a_servo_at_full_duty():
    fast, slow = (
        swept(held(mechanics=replace(MECHANICS, supply_sag=sag)), 4, 20.0, 0.2)[-1]
        for sag in (0.0, 0.15)
    )
    assert slow < 0.97 * fast
