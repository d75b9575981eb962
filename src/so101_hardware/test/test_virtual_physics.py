"""The virtual arm against the joint equation, and against the reference simulation's figures."""

from dataclasses import replace

import numpy as np
import pytest

from so101_description.model.dynamics import ArmModel
from so101_description.robot import TICK, is_folded, named_pose
from so101_description.servo.equation import friction_at, torque_at
from so101_description.servo.profile import LEROBOT_SETTINGS, ServoSettings, stock_profile
from so101_hardware.feetech import registers as reg
from so101_hardware.guard.softest import softest_profile
from so101_hardware.virtual import (
    ARM_NAMES,
    Firmware,
    Mechanics,
    Push,
    SimulationError,
    Twist,
    VirtualArm,
    default_profile,
    named_arm,
    random_arm,
    random_profile,
    reference_profile,
)

PAN = np.eye(6)[0]  # gravity puts no torque on it
LOAD = 0.391
READY = named_pose("ready")


def powered(profile=None, start=0 * PAN, settings=None, **options):
    arm = VirtualArm(profile=profile or reference_profile(), start=start, **options)
    arm.drive_to(start, settings or ServoSettings())
    return arm


def run(arm, seconds, goal_at=None, period=0.01):
    """The true positions at the end of each period."""
    begin, rows = arm.time, []
    for time in np.arange(round(seconds / period)) * period:
        if goal_at:
            arm.drive_to(goal_at(time))
        arm.advance(begin + time + period)
        rows.append(arm.true_position())
    return np.array(rows)


def sag(arm):
    return -run(arm, 2.0)[-50:, 0].mean()


def test_a_load_sags_by_torque_over_stiffness():
    arm = powered(reference_profile(friction=0.0))
    arm.add(Twist(-LOAD * PAN))
    assert sag(arm) == pytest.approx(0.0287, abs=TICK / 2)


@pytest.mark.parametrize(("came_from", "expected"), [(0.1, 0.0143), (-0.1, 0.0430)])
def test_friction_stops_it_on_the_side_it_came_from_and_it_does_not_creep(came_from, expected):
    arm = powered(start=came_from * PAN)
    arm.add(Twist(-LOAD * PAN))
    run(arm, 2.1, lambda time: came_from * max(1 - time / 2, 0) * PAN)  # too slow to overshoot
    stopped = sag(arm)
    assert stopped == pytest.approx(expected, abs=TICK / 2)
    arm.advance(arm.time + 10.0)
    assert abs(arm.true_position()[0] + stopped) < 0.001 * TICK


def test_the_lag_in_a_steady_ramp_is_damping_over_stiffness():
    arm = powered(reference_profile(friction=0.0, dead_time=0.02))
    pan = run(arm, 1.2, lambda time: time * PAN, period=0.002)[:, 0]
    behind = np.arange(1, 601) * 0.002 - pan
    assert behind[300:].mean() - 0.02 - 0.001 == pytest.approx(0.078, abs=0.001)


def integrate_equation(profile, calibration, start, goals, period, step=0.00025):
    """The joint equation on Pinocchio's rigid body, with exact Coulomb friction and fine steps."""
    model, joints = ArmModel(profile.payload), profile.joints
    q, v, held, rows = start.copy(), np.zeros(6), np.zeros(6), []
    for count in range(round(len(goals) * period / step)):
        rows_back = np.floor(((count + 0.5) * step - joints.dead_time) / period).astype(int)
        goal = np.where(rows_back < 0, start, goals[np.maximum(rows_back, 0), np.arange(6)])
        drive = torque_at(goal - calibration.to_radians(calibration.to_ticks(q)), joints)
        mobility = step * np.linalg.inv(model.mass_matrix(q) + np.diag(joints.inertia))
        free = v + mobility @ (drive - model.inverse_dynamics(q, v, 0 * v) - joints.damping * v)
        most = friction_at(drive, v, joints)
        for _ in range(4):
            held = np.clip(held - (free + mobility @ held) / mobility.diagonal(), -most, most)
        v = free + mobility @ held
        q = q + step * v
        if (count + 1) % round(period / step) == 0:
            rows.append(q)
    return np.array(rows)


@pytest.mark.parametrize("profile", [default_profile(), replace(random_profile(3), payload=0.2)])
def test_the_whole_arm_obeys_the_joint_equation(profile):
    calibration = VirtualArm().calibration
    time = np.arange(120)[:, None] * 0.01
    goals = READY + 0.2 * np.sin(time * [5, 4, 6, 7, 8, 3]) + 0.55 * (time > 0.7)
    goals = calibration.to_radians(calibration.to_ticks(goals))
    arm = powered(profile, goals[0])
    simulated = run(arm, 1.2, lambda time: goals[round(100 * time)])
    error = simulated - integrate_equation(profile, calibration, goals[0], goals, 0.01)
    assert np.abs(error[:70]).max() < 0.4 * TICK
    assert np.abs(error).max() < 1.5 * TICK  # a saturating jump that reverses the joints


def test_dead_time_is_resolved_within_a_physics_step():
    def halfway_at(dead_time):
        arm = powered(reference_profile(dead_time=dead_time))
        arm.drive_to(0.2 * PAN)
        return np.interp(0.1, run(arm, 0.15, period=0.001)[:, 0], np.arange(1, 151) * 0.001)

    assert halfway_at(0.0207) - halfway_at(0.02) == pytest.approx(0.0007, abs=0.0002)


def test_a_gap_within_the_dead_band_makes_no_torque():
    for gap, moves in [(6 * TICK, False), (8 * TICK, True)]:
        arm = powered(reference_profile(dead_band=0.01, friction=0.0))
        arm.drive_to(gap * PAN)
        assert (run(arm, 0.2)[-1, 0] > 0.1 * TICK) == moves


def test_stiffness_follows_p_the_supply_and_the_copper():
    def sag_with(**options):
        arm = powered(reference_profile(friction=0.0), **options)
        arm.add(Twist(-2 * PAN))
        return sag(arm)

    cold = sag_with()
    assert sag_with(settings=ServoSettings(p=32)) == pytest.approx(cold / 2, abs=TICK)
    assert sag_with(voltage=6.0) == pytest.approx(cold * 7.4 / 6.0, abs=TICK)
    assert sag_with(temperature_c=65.0) == pytest.approx(cold * 1.16, abs=TICK)
    assert abs(sag_with(settings=ServoSettings(i=8))) < 0.1 * cold


def test_d_damps_a_step():
    def overshoot(d):
        arm = powered(reference_profile(friction=0.0), settings=ServoSettings(p=48, d=d))
        arm.drive_to(0.1 * PAN)
        return run(arm, 0.6)[:, 0].max() - 0.1

    assert overshoot(0) > 1.5 * overshoot(32) > 0.01 > overshoot(128)


def test_a_derivative_on_the_gap_kicks_but_keeps_the_lag():
    def responses(kick=0.0, **facts):
        profile = reference_profile(kick=kick)
        step, ramp = (powered(profile, firmware=Firmware(**facts)) for _ in range(2))
        step.drive_to(0.04 * PAN)
        return run(step, 0.06)[-1, 0], run(ramp, 1.0, lambda time: time * PAN)[-1, 0]

    plain, kicked = responses(), responses(derivative_on_gap=True)
    assert responses(kick=0.022) == pytest.approx(kicked)
    assert kicked[0] > 1.3 * plain[0]
    assert kicked[1] == pytest.approx(plain[1], abs=0.005)


@pytest.mark.parametrize("profile", [default_profile(), *map(random_profile, range(4))])
def test_the_no_load_speed_is_a_real_servos(profile):
    arm = powered(profile, -1.8 * PAN)
    arm.drive_to(1.8 * PAN)
    arm.advance(0.5)
    assert 4.65 < arm.truth().velocity[0] < 5.45
    assert arm.servos[0][reg.PRESENT_LOAD] == 1000
    assert arm.servos[0][reg.PRESENT_VELOCITY] * TICK == pytest.approx(5.0, abs=0.5)


def test_torque_limit_and_speed_registers_cap_the_motion():
    arm = powered()
    arm.servos[0][reg.TORQUE_LIMIT], arm.servos[4][reg.GOAL_VELOCITY] = 200, 500
    arm.drive_to([1.5, 0, 0, 0, 1.5, 0])
    arm.advance(0.8)
    assert arm.truth().drive[0] == pytest.approx(0.2 * 5.107)
    assert arm.truth().velocity[4] == pytest.approx(500 * TICK, rel=0.05)


def test_the_firmware_ramp_delays_a_step_as_on_a_real_servo():
    def reaches_five_degrees(settings):
        arm = powered(reference_profile(dead_time=0.017), settings=replace(settings, p=32))
        arm.drive_to([0, 0, 0, 0, np.pi / 2, 0])
        return 0.001 * np.argmax(run(arm, 0.2, period=0.001)[:, 4] > np.radians(5))

    assert reaches_five_degrees(ServoSettings()) == pytest.approx(0.057, abs=0.005)
    assert reaches_five_degrees(LEROBOT_SETTINGS) == pytest.approx(0.105, abs=0.025)


@pytest.mark.parametrize("name", ARM_NAMES)
def test_every_arm_starts_folded_limp_and_still(name):
    arm = named_arm(name)
    first = arm.truth()
    assert is_folded(first.position) and not first.torque_on.any() and first.time == 0.0
    assert np.abs(run(arm, 1.0)[-1] - first.position).max() < 0.003


def test_a_limp_arm_falls():
    assert run(VirtualArm(start="zero"), 1.5)[-1, 1] > 0.3


def test_the_stops_lie_where_the_calibration_ends():
    arm = VirtualArm(start="zero")
    for sign, ends in [(1, arm.calibration.range_max), (-1, arm.calibration.range_min)]:
        arm.let_go()
        arm.add(Twist(sign * np.full(6, 2.0)))
        arm.advance(arm.time + 2.0)
        assert [servo[reg.PRESENT_POSITION] for servo in arm.servos] == list(ends)


def test_zero_errors_part_the_true_angle_from_the_reading():
    error = np.radians([3, -4, 5, 2, -1, 0])
    arm = VirtualArm(profile=replace(default_profile(), zero_correction=error), start="ready")
    reading = arm.calibration.to_radians([servo[reg.PRESENT_POSITION] for servo in arm.servos])
    np.testing.assert_allclose(reading + error, arm.true_position(), atol=TICK / 2)


def test_a_payload_loads_the_joints_as_in_the_rigid_model():
    arm = powered(reference_profile(friction=0.0), READY)
    arm.set_payload(0.2)
    pose = run(arm, 2.0)[-50:].mean(axis=0)
    np.testing.assert_allclose(13.64 * (READY - pose), ArmModel(0.2).gravity(pose), atol=0.025)


def test_backlash_moves_the_link_but_not_the_encoder():
    arm = powered(mechanics=Mechanics(backlash=0.01))
    for sign in (1, -1):
        arm.let_go()
        arm.add(Push([0, -0.3 * sign, 0]))  # too light to turn the servo
        arm.advance(arm.time + 0.5)
        truth = arm.truth()
        assert (truth.position - truth.shaft_position)[0] == pytest.approx(0.005 * sign, rel=0.02)
        assert abs(truth.shaft_position[0]) < TICK


def test_play_in_the_gears_moves_the_encoder_with_the_link():
    arm, readings = powered(mechanics=Mechanics(gear_play=6 * TICK)), []
    for sign in (1, -1):
        arm.let_go()
        arm.add(Push([0, -0.1 * sign, 0]))
        arm.advance(arm.time + 0.5)
        np.testing.assert_allclose(arm.truth().position, arm.truth().shaft_position)
        readings.append(arm.servos[0][reg.PRESENT_POSITION])
    assert readings == [2048 + 3, 2048 - 3]


def test_the_flexible_mount_rings_at_its_frequency():
    arm = powered(reference_profile(friction=2.0), mechanics=Mechanics(flex_frequency=4.5))
    arm.add(Push([1.0, 0.5, 0], duration=0.05, ramp=0.0))
    tool = []
    for time in np.arange(1, 200) * 0.01:
        arm.advance(time)
        tool.append(arm.truth().tool_position[:2])
    spectrum = np.abs(np.fft.rfft(tool - np.mean(tool, axis=0), 2000, axis=0))
    np.testing.assert_allclose(np.fft.rfftfreq(2000, 0.01)[spectrum.argmax(axis=0)], 4.5, atol=0.2)


@pytest.mark.parametrize("gear_play", [0.0, 0.01])
def test_the_flexible_arm_survives_violent_goals(gear_play):
    mechanics = Mechanics(backlash=0.009, gear_play=gear_play, flex_frequency=4.5)
    arm, random = VirtualArm(mechanics=mechanics), np.random.default_rng(0)
    arm.drive_to(READY, ServoSettings(p=64))
    for _ in range(40):
        arm.drive_to(random.uniform(-2, 2, 6))
        arm.advance(arm.time + random.uniform(0.05, 0.4))
        assert np.abs(arm.truth().position - arm.truth().shaft_position).max() < 0.5


def test_random_arms_are_seeded_and_within_the_published_ranges():
    assert random_arm(1).profile.joints.stiffness[0] == random_profile(1).joints.stiffness[0]
    for joints in (random_profile(seed).joints for seed in range(30)):
        for values, low, high in [
            (joints.stiffness, 8.9, 22.0),
            (joints.damping / joints.stiffness, 0.05, 0.105),
            (joints.dead_time, 0.016, 0.027),
            (joints.dead_band, 0.007, 0.021),
        ]:
            assert low <= values.min() < values.max() <= high
    assert np.all(
        default_profile().joints.stiffness > 1.2 * softest_profile(stock_profile()).joints.stiffness
    )


def test_physics_that_blows_up_is_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log there
    arm = powered()
    arm.advance(0.1)
    arm.add(Twist(np.full(6, 1e15)))
    with pytest.raises(SimulationError, match="blew up"):
        arm.advance(0.2)
