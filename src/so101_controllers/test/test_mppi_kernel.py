"""MPPI's compiled rollouts against the plain equation, and its routes against their promises."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BSpline

from so101_controllers.controller import Controller
from so101_controllers.laws.mppi import rollouts as kernel
from so101_controllers.laws.mppi.detour import Route
from so101_controllers.laws.mppi.noise import Perturbations, draw_samples
from so101_controllers.laws.mppi.route_search import CHECK_STEP, KNOT_TIME, POINTS, route_poses
from so101_controllers.targets.basic import QuinticMove
from so101_description.model.dynamics import ArmModel
from so101_description.robot import named_pose
from so101_description.servo import equation
from so101_description.servo.profile import stock_profile
from so101_description.servo.reading import Reading
from so101_hardware.guard.softest import softest_profile

READY = named_pose("ready")
MOVE = QuinticMove(READY, READY + np.array([0.3, 0.2, -0.2, -0.1, 0.01, 0.0]), 0.4)


def solve(rate=100.0, kick=0.0, **gains):
    """An mppi that has answered one reading, just before a quick move."""
    profile = replace(softest_profile(stock_profile()), source="fitted")
    vices = {"kick": kick, "load_friction": 0.2, "stribeck": 0.03}
    joints = replace(profile.joints, **{name: np.full(6, value) for name, value in vices.items()})
    control = Controller(
        "mppi", replace(profile, joints=joints), ArmModel().limits, 1 / rate, gains, clock=float
    )
    control.step(Reading(0.0, READY, READY, 0.0), MOVE, -0.05)
    return control.law


def plain_path(servo, course, tuning, offsets):
    """One rollout in float64, from the equation's own functions, at a 1 ms step."""
    period = tuning.period
    q, v, filtered = servo.position, servo.velocity, servo.filtered_gap
    kick = servo.kick * (1 - np.exp(-period / equation.KICK_FILTER)) / period
    friction = servo.friction, servo.load_friction, servo.stribeck, servo.stribeck_speed
    count, path, handover = round(period / 0.001), [], None
    dt, loss, setpoint = period / count, 1 / (1 - servo.load_friction), servo.setpoint
    stride = servo.top_speed * period
    for step, offset in enumerate(offsets):
        goal = course[step].feedforward - tuning.stiffness * q - tuning.damping * v
        beyond = equation.band(goal - q - period / 2 * v, servo.dead_band)
        goal -= kick / (1 + kick) * (beyond - filtered)
        handover = servo.first_goal - goal if handover is None else handover
        goal += offset + handover * np.exp(-0.5 * (step * period / kernel.HANDOVER_TIME) ** 2)
        easy = q + course[step].load + (loss * servo.damping + period / 2) * v
        goal = np.clip(goal, easy - loss * tuning.reach, easy + loss * tuning.reach)
        goal = np.clip(goal, servo.lower, servo.upper)
        setpoint = np.clip(goal, setpoint - stride, setpoint + stride)
        for _ in range(count):
            beyond = equation.band(setpoint - q - dt / 2 * v, servo.dead_band)
            drive, filtered = equation.kicked(beyond, filtered, servo.kick, dt)
            drive = np.clip(drive, -servo.torque_limit, servo.torque_limit)
            dry = equation.friction_magnitude(drive, v, *friction)
            torque = drive - course[step].load
            after = equation.velocity_step(v, torque, dry, servo.damping, servo.inertia, dt)
            q, v = q + dt * (v + after) / 2, after
        path.append(q)
    return np.array(path)


@pytest.mark.parametrize(("rate", "kick"), [(100, 0.0), (100, 0.025), (30, 0.0)])
def test_the_fast_kernel_follows_the_plain_equation(rate, kick):
    horizon, tuning, errors, _ = solve(rate, kick).latest
    steps = errors.shape[1]
    samples = draw_samples(kernel.BLOCK + 8, steps)[0]  # more than one block
    plan = np.linspace(0.02, -0.02, steps, dtype=np.float32)
    paths, misses = np.empty((len(samples.kept), steps), np.float32), []
    for joint in range(6):
        kernel.roll_out(horizon, tuning, joint, plan, samples, 0.2, errors, paths)
        servo = kernel.Servo(*horizon.servos[joint].tolist())
        course = [kernel.Step(*step) for step in horizon.course[joint].tolist()]
        for k in (0, 1, 2, 77, kernel.BLOCK + 5):
            offsets = samples.kept[k] * plan + 0.2 * samples.noise[:, k]
            misses.append(paths[k] - plain_path(servo, course, tuning, offsets))
        assert np.ptp(paths, axis=0).max() > 0.03
    assert np.sqrt(np.mean(np.square(misses))) < 0.0003
    assert np.abs(misses).max() < 0.0015


def plan_cost(horizon, tuning, plan, errors):
    alone = Perturbations(np.ones(1, np.float32), np.zeros((plan.shape[1], 1), np.float32))
    path = np.empty_like(errors[:1])
    return sum(
        kernel.roll_out(horizon, tuning, j, plan[j], alone, 0.0, errors, path)[0] for j in range(6)
    )


def improved(horizon, tuning, plan, rounds=5):
    for samples in rounds * draw_samples(512, plan.shape[1]):
        errors, _ = kernel.improve(horizon, tuning, plan, samples)
    return errors


def test_updates_lower_the_cost():
    horizon, tuning, errors, _ = solve().latest
    plan = np.zeros_like(errors)
    before = plan_cost(horizon, tuning, plan, errors)
    assert plan_cost(horizon, tuning, plan, improved(horizon, tuning, plan)) < 0.5 * before


def test_the_plan_stays_within_a_limit_and_off_a_plane_that_the_target_crosses():
    horizon, tuning, errors, _ = solve().latest
    target = horizon.course["target"]
    horizon.servos["upper"][0] = READY[0] + 0.1
    horizon.course["normal"][1] = -0.2  # a wall at 0.05 rad of shoulder_lift
    horizon.room[:] = 0.2 * (READY[1] + 0.05 - target[1])
    reached = (target + improved(horizon, tuning, np.zeros_like(errors))).max(axis=1) - READY
    assert (target[:2, -1] - READY[:2] > 0.15).all()
    assert reached[0] < 0.102 and 0.04 < reached[1] < 0.052


def test_with_the_tool_cost_other_joints_make_up_for_one_that_is_held_back():
    def tool_miss(share):
        horizon, tuning, errors, _ = solve(tool=share).latest
        horizon.servos["lower"][2] = READY[2] - 0.08
        target, tool = horizon.course["target"][:, -1].astype(float), ArmModel().tool_position
        errors = improved(horizon, tuning, np.zeros_like(errors))
        return np.linalg.norm(tool(target + errors[:, -1]) - tool(target))

    assert tool_miss(1.0) < 0.4 * tool_miss(0.0)


def test_the_horizon_holds_the_target_between_its_samples():
    law = solve()
    target = law.latest.horizon.course["target"][0]
    ends = -0.05 + 0.022 + 0.01 * np.arange(1, 31)  # the stock dead time, and 2 ms of latency
    assert target == pytest.approx([MOVE.sample(at).position[0] for at in ends], abs=1e-4)
    forecast = law.forecast(5)
    assert forecast.plan[:, 0] == pytest.approx(target, abs=0.02)
    assert forecast.rollouts.shape == (5, 30, 6) and forecast.route.shape == (0, 6)


@settings(max_examples=20)
@given(seed=st.integers(0, 1000), time=st.floats(0.0, (POINTS - 3) * KNOT_TIME))
def test_a_route_is_a_b_spline_that_is_checked_densely_and_ends_at_rest(seed, time):
    points = np.random.default_rng(seed).uniform(-0.2, 0.2, (POINTS, 6)).cumsum(axis=0)
    spline = BSpline(KNOT_TIME * np.arange(-3, POINTS + 1), points, 3)
    route = Route(points, 0.0)
    for order, value in enumerate(route.sample(time)):
        assert value == pytest.approx(spline(time, order), abs=1e-8)
    poses = route_poses(points)
    assert np.abs(np.diff(poses, axis=0)).max() <= CHECK_STEP + 1e-9
    assert np.abs(poses - spline(time)).max(axis=1).min() <= CHECK_STEP / 2 + 1e-9
    end = route.sample(100.0)
    assert end.position == pytest.approx(points[-1]) and end.velocity == pytest.approx(0, abs=1e-9)
