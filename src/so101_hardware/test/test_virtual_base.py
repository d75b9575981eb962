"""The virtual base behaves like wheels on a floor."""

import math

import numpy as np
import pytest

from so101_description.clearance.scene import Box
from so101_description.model.wheels import seen_from
from so101_hardware.feetech import registers
from so101_hardware.virtual import Running, World, named_arm

IDEAL = Running(radius_error=0.0, distance_error=0.0, slip=0.0)


def driven(ticks_per_second, seconds, **options):
    """As LeRobot does it: speed mode, one write, and then nothing."""
    robot = named_arm("typical", model="lekiwi", **options)
    for servo, speed in zip(robot.base.servos, ticks_per_second, strict=True):
        servo[registers.OPERATING_MODE], servo[registers.GOAL_VELOCITY] = 1, speed
    robot.advance(seconds)
    return robot.base


@pytest.mark.parametrize("speeds", [(-2000, 0, 2000), (1000, -2000, 1000), (1500, 1500, 1500)])
def test_it_runs_on_for_ever_and_ideal_wheels_go_where_odometry_says(speeds):
    early, base = (
        driven(speeds, time, running=IDEAL) for time in (1.5, 6.5)
    )  # it starts with a skid
    shafts = np.array([early.shaft_position(), base.shaft_position()])
    assert np.ptp(shafts, axis=0).max() > 10.0
    odometry = base.wheels.odometry(shafts)[-1]
    assert seen_from(early.pose, base.pose) == pytest.approx(odometry, rel=0.006, abs=0.006)


def test_unequal_wheels_bend_its_way_and_a_seed_repeats_it():
    yaws = [driven((-2000, 0, 2000), 10.0, seed=seed).pose[2] for seed in (1, 2, 2)]
    assert yaws[0] != yaws[1] == yaws[2] and 0.003 < np.abs(yaws).max() < 0.1


def test_against_a_wall_its_wheels_spin():
    wall = World(obstacles=(Box("wall", (0.3, 0.0, -0.06), (0.02, 1.0, 0.05)),))
    base = driven((-2000, 0, 2000), 4.0, world=wall)
    assert 0.15 < base.pose[0] < 0.25 and base.shaft_position()[2] > 10.0


def test_a_steep_ramp_tips_it():
    base = driven((-2500, 0, 2500), 5.0, running=Running(ramp=(0.3, -0.9)))
    assert base.tilt > math.radians(45)


def test_the_imu_has_noise_and_a_bias_that_drifts():
    robot, samples = named_arm("typical", model="lekiwi"), []
    for step in range(1, 6001):
        robot.advance(step / 100)
        samples.append(np.concatenate(robot.base.read_imu()[1:]))
    first, last = np.array(samples[:2000]), np.array(samples[-2000:])
    assert first[:, 2].std() == pytest.approx(0.001, rel=0.2)
    assert 0.002 < np.abs(first[:, :3].mean(axis=0)).max() < 0.06
    assert 2e-4 < np.abs((last - first)[:, :3].mean(axis=0)).max() < 0.003
    assert first[:, 3:].mean(axis=0) == pytest.approx([0.0, 0.0, 9.81], abs=0.35)
