import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove, Setpoint, preview
from so101_controllers.targets.sampled import SampledTarget, limit_speed

seeds = st.integers(0, 2**32 - 1)


def random_rows(rng):
    time = np.cumsum(rng.uniform(0.002, 0.1, 40))
    return time, np.cumsum(rng.normal(0, 0.02, (40, 6)), axis=0)


def assert_derivatives_match_differences(target, time, step=1e-5):
    before, now, after = (target.sample(time + k * step) for k in (-1, 0, 1))
    assert now.velocity == pytest.approx((after.position - before.position) / (2 * step), abs=0.02)
    difference = (after.velocity - before.velocity) / (2 * step)
    assert now.acceleration == pytest.approx(difference, rel=1e-2, abs=0.05)


@given(seeds)
def test_a_sampled_target_has_the_derivatives_of_its_position(seed):
    rng = np.random.default_rng(seed)
    target = SampledTarget(*random_rows(rng))
    assert_derivatives_match_differences(target, rng.uniform(-0.05, target.duration + 0.05))


@given(seeds)
def test_unsmoothed_is_linear_interpolation_with_held_ends(seed):
    rng = np.random.default_rng(seed)
    time, rows = random_rows(rng)
    at = rng.uniform(-1, 4)
    expected = [np.interp(at, time - time[0], column) for column in rows.T]
    assert SampledTarget(time, rows).unsmoothed(at) == pytest.approx(expected)


def test_smoothing_adds_neither_lag_nor_bias_to_a_smooth_path():
    time = np.arange(0, 3, 0.005)
    target = SampledTarget(time, np.sin(6 * time)[:, None] * np.ones(6))
    at = np.linspace(0.5, 2.5, 50)
    position, velocity, acceleration = preview(target, at)
    assert position[:, 0] == pytest.approx(np.sin(6 * at), abs=1e-4)
    assert velocity[:, 0] == pytest.approx(6 * np.cos(6 * at), abs=2e-3)
    assert acceleration[:, 0] == pytest.approx(-36 * np.sin(6 * at), abs=0.05)


def test_a_single_row_is_a_hold():
    target = SampledTarget(np.array([4.0]), np.full((1, 6), 0.3))
    assert target.duration == 0
    assert np.array(target.sample(1.0)) == pytest.approx(np.outer([0.3, 0, 0], np.ones(6)))


@given(seeds, st.floats(0.05, 3.0))
def test_limit_speed_limits_and_otherwise_changes_nothing(seed, limit):
    time, rows = random_rows(np.random.default_rng(seed))
    speeds = np.abs(np.diff(limit_speed(time, rows, limit), axis=0)) / np.diff(time)[:, None]
    assert speeds.max() <= limit * (1 + 1e-9)
    assert np.array_equal(limit_speed(time, rows, 1e3), rows)


@given(seeds, st.floats(0.1, 3.0), st.floats(0.5, 20.0))
def test_a_quintic_move_arrives_within_its_limits(seed, speed, acceleration):
    start, end = np.random.default_rng(seed).uniform(-2, 2, (2, 6))
    move = QuinticMove.within(start, end, speed, acceleration)
    positions, velocities, accelerations = preview(move, np.linspace(0, move.duration, 201))
    assert positions[[0, -1]] == pytest.approx(np.array([start, end]))
    used = max(np.abs(velocities).max() / speed, np.abs(accelerations).max() / acceleration)
    assert 0.99 < used < 1 + 1e-9
    assert_derivatives_match_differences(move, 0.3 * move.duration)


def test_a_quintic_move_joins_moving_setpoints():
    start, end = (Setpoint(*rows) for rows in np.random.default_rng(0).normal(size=(2, 3, 6)))
    move = QuinticMove(start, end, 0.7)
    assert np.array(move.sample(0.0)) == pytest.approx(np.array(start))
    assert np.array(move.sample(0.7 - 1e-9)) == pytest.approx(np.array(end), abs=1e-5)


def test_a_move_of_no_length_holds():
    move = QuinticMove.within(np.ones(6), np.ones(6), 1.0)
    assert move.duration == 0
    assert move.sample(0.0).position == pytest.approx(np.ones(6))


def test_a_chain_plays_its_targets_in_turn():
    zeros, ones = np.zeros(6), np.ones(6)
    chain = Chain([HoldTarget(zeros, 1.0), QuinticMove(zeros, ones, 2.0), HoldTarget(ones, 0.5)])
    assert chain.duration == 3.5
    positions = preview(chain, np.array([-1.0, 0.5, 2.0, 3.2, 9.0]))[0]
    assert positions[:, 0] == pytest.approx([0, 0, 0.5, 1, 1])
