"""The filter's steps, against finite differences, sampling and nonsense."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from so101_description.robot import TICK, named_pose
from so101_description.servo.profile import stock_profile
from so101_description.servo.reading import Reading
from so101_estimation.estimator import kernel, layout
from so101_estimation.estimator.kalman import Estimator
from so101_estimation.estimator.prior import parameter_prior

READY = named_pose("ready")


@pytest.mark.parametrize("entry", [*range(layout.BLOCK), layout.PAYLOAD])
def test_the_covariance_moves_as_finite_differences_do(entry):
    x = parameter_prior(stock_profile())[0]
    x[[layout.VELOCITY, layout.ROTOR_SPEED, layout.TWIST, layout.PAYLOAD]] = 0.1, 0.1, 0.009, 0.1
    terms = np.zeros((layout.TERM_COUNT, 6))
    terms[: layout.RAMP] = np.array([[0.01, 0.3, 0.05, 2.0, 2.0, 0.39, 0.05]]).T
    history = np.array([[0.16] * 6 + [-0.0042], [0.12] * 6 + [-1.0]])

    def predicted(start, covariance):
        state = start.copy()
        kernel.predict(state, covariance, terms.copy(), history, 0.0, 0.01)
        return state[:2]

    step, covariance = 1e-7 * np.eye(layout.SIZE)[entry], np.zeros((layout.SIZE, layout.SIZE))
    slope = (predicted(x + step, covariance.copy()) - predicted(x, covariance.copy())) / 1e-7
    covariance[entry, entry] = 1e-12
    predicted(x, covariance)
    assert covariance[:2, :2] / 1e-12 == pytest.approx(np.outer(slope, slope), rel=0.05, abs=1e-6)


@pytest.mark.parametrize(("offset", "sigma"), [(0.0, 0.1), (0.6, 0.3), (-2.0, 1.0), (1.0, 4.0)])
def test_a_reading_cuts_the_prediction_off_at_its_ticks_edges(offset, sigma):
    samples = np.random.default_rng(0).normal(offset * TICK, sigma * TICK, 400_000)
    inside = samples[np.abs(samples) <= TICK / 2]
    x, covariance = np.zeros(layout.SIZE), np.eye(layout.SIZE) * (sigma * TICK) ** 2
    x[0] = offset * TICK
    owed = np.zeros((12, layout.SIZE))
    kernel.correct(x, covariance, owed, 0, 0.0, 0.0, 1.0, 1.0)
    kernel.settle(covariance, owed)
    assert x[0] == pytest.approx(inside.mean(), abs=0.01 * TICK)
    assert np.sqrt(covariance[0, 0]) == pytest.approx(inside.std(), rel=0.02)


def test_a_stale_joint_is_predicted_and_its_error_bar_grows():
    estimator, fresh = Estimator(stock_profile()), np.arange(6) != 0
    before = estimator.update(Reading(0.0, READY, READY, 0.0))
    for time in np.arange(1, 10) / 100:
        after = estimator.update(Reading(time, READY + 0.5 * ~fresh, READY, time, fresh=fresh))
    assert after.position[0] == pytest.approx(READY[0], abs=TICK)
    assert after.position_sigma[0] > before.position_sigma[0]


def test_it_measures_the_latency_from_reading_to_goal():
    estimator = Estimator(stock_profile())
    for time in np.arange(200) / 100:
        estimate = estimator.update(Reading(time, READY, READY, time - 0.004))
    assert estimate.latency == pytest.approx(0.006, abs=1e-4)


@settings(max_examples=20)
@example(7, 1.0)
@example(43359, 1.0)
@given(st.integers(0, 2**32 - 1), st.sampled_from([0.001, 0.05, 1.0]))
def test_no_sequence_of_readings_breaks_it(seed, size):
    rng, estimator, time = np.random.default_rng(seed), Estimator(stock_profile()), 0.0
    for _ in range(150):
        time += rng.choice([0.0, 0.002, 0.01, 0.2, 5.0, -1.0], p=[0.02, 0.2, 0.7, 0.04, 0.02, 0.02])
        position, goal = READY + size * rng.uniform(-1, 1, (2, 6))
        estimate = estimator.update(Reading(time, position, goal, time, fresh=rng.random(6) < 0.9))
        assert np.isfinite(estimate.position_ahead + estimate.position_sigma).all()
        assert np.isfinite(estimate.tool_force).all()
        assert np.all(estimate.joints.stiffness > 0)
