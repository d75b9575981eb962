"""What sets each small law apart. How well they track is in so101_bringup's tests."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_are
from scipy.signal import cont2discrete

from so101_controllers.controller import Controller
from so101_controllers.laws.integral import MAX_GAP, Integral
from so101_controllers.laws.torque import Tracking
from so101_controllers.targets.basic import HoldTarget, QuinticMove, Setpoint
from so101_description.model.dynamics import ArmModel
from so101_description.robot import named_pose
from so101_description.servo.profile import stock_profile
from so101_description.servo.reading import Reading
from so101_hardware.guard.softest import softest_profile

READY, PERIOD = named_pose("ready"), 0.01
AT_READY = Reading(0.0, READY, READY, 0.0)
MOVE = QuinticMove(READY, READY + 0.3, 1.0)


def controller(name, **gains):
    return Controller(
        name,
        replace(softest_profile(stock_profile()), source="fitted"),
        ArmModel().limits,
        PERIOD,
        gains,
        clock=float,
    )


def test_lead_sends_the_target_a_dead_time_and_half_a_period_early():
    goal = controller("lead").step(AT_READY, MOVE, 0.4)
    assert goal == pytest.approx(MOVE.sample(0.425).position)


def test_pi_is_the_published_formula():
    position, velocity, acceleration = MOVE.sample(0.3 + 0.033)
    error = MOVE.sample(0.3).position - READY
    published = position + 0.106 * velocity + 0.0023 * acceleration + (0.2 + 2 * PERIOD) * error
    assert controller("pi").step(AT_READY, MOVE, 0.3) == pytest.approx(published)


def test_fitted_pi_takes_its_constants_from_the_profile():
    lead, lag, inertia = controller("pi_fitted").law.constants(READY)
    assert lead == pytest.approx(0.025) and lag == pytest.approx(0.078)
    assert inertia[1] > inertia[5] == pytest.approx(0.00205, rel=0.01)


@pytest.mark.parametrize(("written", "winds"), [(0.1, True), (0.05, False), (0.5, False)])
def test_the_integral_stops_at_the_guards_cut_and_at_the_torque_limit(written, winds):
    integral = Integral(controller("pid").context)
    integral.asking(READY + max(written, 0.1))
    reading = Reading(0.0, READY, READY + written, 0.0)
    assert integral.advance(np.ones(6), reading) == pytest.approx(PERIOD * winds)
    assert integral.advance(-np.ones(6), reading) == pytest.approx(PERIOD * (winds - 1))
    assert integral.advance(np.full(6, -1e3), reading) == pytest.approx(-MAX_GAP)


def test_pid_damps_the_measured_speed_and_takes_no_derivative_of_a_jump():
    def goal(damping, speed):
        control = controller("pid", damping=damping)
        estimate = control.observe(Reading(0.0, READY, READY, 0.0, np.full(6, speed)))
        return control.goal(HoldTarget(READY + 0.3), 0.0), estimate.velocity_ahead

    for speed in (0.0, 1.0):
        (damped, ahead), (undamped, _) = goal(0.1, speed), goal(0.0, speed)
        assert undamped - damped == pytest.approx(0.1 * ahead, abs=1e-4)
    assert (ahead > 0.05).all()


def test_computed_torque_asks_for_the_chosen_acceleration_in_every_joint():
    control = controller("computed_torque", frequency=20.0)
    estimate, zero, error = control.observe(AT_READY), np.zeros(6), np.linspace(-0.002, 0.003, 6)
    wanted = Setpoint.at_rest(READY)
    torque = control.law.torque(estimate, Tracking(wanted, error, zero))
    torque -= control.law.torque(estimate, Tracking(wanted, zero, zero))
    joints = estimate.joints
    mass = ArmModel().mass_matrix(READY) + np.diag(joints.inertia + joints.damping * PERIOD / 2)
    assert np.linalg.solve(mass, torque) == pytest.approx(20.0**2 * error, abs=0.005)


@pytest.mark.parametrize("delay", [1, 3])
def test_lqr_on_the_predicted_state_is_the_regulator_of_the_delayed_model(delay):
    control = controller("lqr", speed=0.01)
    control.step(AT_READY, MOVE, 0.0)
    for _ in range(50):  # from the dry cycle's pose to this one
        control.goal(MOVE, 0.0)
    gains, joints = control.law.gains, control.estimate.joints
    inertia = (joints.inertia + control.estimate.link_inertia)[1]
    plant = np.array([[0, 1], [0, -joints.damping[1] / inertia]])
    push = np.array([[0], [joints.stiffness[1] / inertia]])
    moves, pushes, *_ = cont2discrete((plant, push, np.eye(2), np.zeros((2, 1))), PERIOD)
    # Error, speed, the gap that acts, and the changes of gap that are under way, oldest first.
    a = np.eye(3 + delay, k=1)
    a[:2, :2], a[:2, 2:4], a[2, 2] = moves, pushes, 1.0
    b = np.eye(3 + delay)[:, -1:]
    weights = np.diag(np.square([1.0, gains.speed, gains.effort] + [0.0] * delay))
    price = np.array([[(gains.chatter / PERIOD) ** 2]])
    cost = solve_discrete_are(a, b, weights, price)
    optimal = np.linalg.solve(price + b.T @ cost @ b, b.T @ cost @ a)[0]
    predicted = np.linalg.matrix_power(a, delay)[:3]
    assert control.law.feedback[1] @ predicted == pytest.approx(optimal, rel=1e-3)


@pytest.mark.parametrize("name", ["pi", "pi_fitted", "pid", "computed_torque", "lqr", "mppi"])
@settings(max_examples=8)
@given(seed=st.integers(0, 1000))
def test_any_pose_and_any_target_give_a_finite_goal(name, seed):
    here, there = np.random.default_rng(seed).uniform(*ArmModel().limits, (2, 6))
    control = controller(name)
    for cycle in range(3):
        reading = Reading(cycle * PERIOD, here, here, 0.0)
        assert np.isfinite(control.step(reading, HoldTarget(there), reading.time)).all()
