"""Streams, sampled as an ideal arm would follow them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from so101_controllers.targets.basic import preview
from so101_controllers.targets.streams import Stream, StreamError
from so101_controllers.targets.streams.chunks import CROSSFADE, Replanning
from so101_controllers.targets.streams.forecast import Forecast
from so101_controllers.targets.streams.stream import ACCELERATION, SPEED
from so101_description.robot import ARM, JointLimits

LIMITS = JointLimits(np.full(6, -1.5), np.full(6, 1.5))
ZERO, ONES = np.zeros(6), np.ones(6)


def wave(time):
    return (1.0 - np.cos(np.array([2.0, 3.0, 4.0, 2.5, 3.5, 3.0]) * max(time, 0.0))) * 0.25


def play(events, duration, delay=0.0, start=ZERO):
    """Events are (time, action). Returns the times, positions, velocities and accelerations."""
    stream, events = Stream(0.0, start, LIMITS, delay), sorted(events, key=lambda event: event[0])
    times, samples = np.arange(0.0, duration, 0.01), []
    for now in times:
        while events and events[0][0] <= now:
            events.pop(0)[1](stream, now)
        samples.append(stream.sample(now))
        stream.sample(now + 0.2)  # as a law with preview does
    return times, *np.array(samples).transpose(1, 0, 2)


def samples_of(path, stamps, arrivals=None, stamped=True):
    return [
        (arrival, lambda stream, now, t=t: stream.push(now, path(t), t if stamped else None))
        for t, arrival in zip(stamps, stamps if arrivals is None else arrivals, strict=True)
    ]


def rms_mrad(position, path, times):
    return 1000 * np.sqrt(np.mean((position - [path(t) for t in times]) ** 2))


def test_prediction_is_far_closer_than_the_latest_sample():
    times, position, *_ = play(samples_of(wave, np.arange(0, 3, 1 / 30)), 3.0)
    assert rms_mrad(position, wave, times) < 3.0  # the latest sample alone is 10 off


def test_a_delay_trails_the_path_by_just_that():
    times, position, *_ = play(samples_of(wave, np.arange(0, 3, 1 / 30)), 3.0, delay=0.08)
    assert rms_mrad(position, wave, times - 0.08) < 0.3


@pytest.mark.parametrize(("stamped", "bound"), [(True, 5.0), (False, 30.0)])
def test_late_jittery_and_lost_samples(stamped, bound):
    rng = np.random.default_rng(1)
    stamps = np.arange(0, 3, 1 / 30)[rng.random(90) > 0.05 * stamped]
    arrivals = stamps + rng.uniform(0.0, 0.045 if stamped else 0.025, len(stamps))
    times, position, *_ = play(samples_of(wave, stamps, arrivals, stamped), 3.0)
    assert rms_mrad(position, wave, times) < bound


def test_the_forecast_filters_noise_once_it_has_seen_some():
    rng, forecast, misses = np.random.default_rng(0), Forecast(), []
    for time in np.arange(90) / 30:
        forecast.add(time, 0.3 * time + rng.normal(0.0, 0.003, 6), np.zeros(6, bool))
        misses.append(forecast.at(np.array([time + 0.06]))[0, 0] - 0.3 * (time + 0.06))
    assert np.std(misses[30:]) < 0.004  # a line through the last two samples is 10 mrad off


def test_a_stream_that_stops_brakes_and_settles_on_its_last_sample():
    stamps = np.arange(0, 1, 1 / 30)
    times, position, velocity, acceleration = play(samples_of(lambda t: 0.8 * t * ONES, stamps), 3)
    last = 0.8 * stamps[-1]
    assert position.max() < last + 0.15
    assert np.abs(acceleration[times > 1.0]).max() <= 20.0
    assert position[-1] == pytest.approx(last) and not velocity[-1].any()


@pytest.mark.parametrize("first", [0.0, 1.0])
def test_a_far_target_is_approached_gently_and_not_overshot(first):
    step = samples_of(lambda t: 1.2 * (t >= first) * ONES, np.arange(0, 3, 1 / 30))
    _, position, velocity, _ = play(step, 3.0)
    assert np.abs(velocity[:, ARM]).max() < 1.05
    assert position.max() < 1.21 and position[-1] == pytest.approx(1.2, abs=1e-3)


@pytest.mark.parametrize("size", [0.02, 0.1, 0.25])
def test_a_step_is_not_taken_for_the_start_of_a_long_motion(size):
    _, position, *_ = play(samples_of(lambda t: size * (t > 0.5) * ONES, np.arange(45) / 30), 1.5)
    assert position.max() < size + 0.04 and position[-1] == pytest.approx(size, abs=1e-3)


def test_a_joint_that_is_left_out_keeps_its_target():
    events = samples_of(lambda t: [0.3, *[np.nan] * 5], [0.0], stamped=False)
    assert play(events, 1.5, start=0.1 * ONES)[1][-1] == pytest.approx([0.3, *[0.1] * 5])


def chunk(path, start, arrival, count=30):
    rows = [path(start + row / 30) for row in range(count)]
    return arrival, lambda stream, now: stream.push_chunk(now, rows, 1 / 30, start)


def test_late_chunks_are_followed_with_no_lag():
    events = [chunk(wave, start, start + 0.12 * (start > 0)) for start in np.arange(0, 3, 0.5)]
    times, position, *_ = play(events, 3.0)
    assert rms_mrad(position, wave, times) < 0.7


def test_chunks_that_disagree_are_blended():
    events = [chunk(lambda t: ZERO, 0.0, 0.0), chunk(lambda t: 0.1 * ONES, 0.5, 0.5)]
    times, position, velocity, _ = play(events, 2.0)
    assert np.abs(velocity).max() < 0.6  # 0.1 rad over the crossfade of 0.3 s
    assert position[np.argmin(abs(times - 0.68)), 0] == pytest.approx(0.05, abs=0.01)
    assert position[-1] == pytest.approx(0.1)


def test_a_chunk_that_runs_out_slows_to_rest_on_its_last_row():
    _, position, velocity, acceleration = play([chunk(lambda t: 0.8 * t * ONES, 0.0, 0.0)], 2.0)
    assert velocity[70, 0] == pytest.approx(0.8, abs=0.02) and velocity[50:].min() > -0.02
    assert np.abs(acceleration[50:]).max() < 6.0  # to stop dead would take 30 rad/s²
    assert position.max() == pytest.approx(0.8 * 29 / 30, abs=0.001)


def test_a_chunk_that_comes_in_time_finds_no_slowing():
    events = [
        chunk(lambda t: 0.6 * t * ONES, start, max(start - 0.3, 0.0)) for start in (0.0, 0.95)
    ]
    assert play(events, 1.6)[2][60:, 0] == pytest.approx(0.6, abs=0.1)


@given(st.floats(0.0, 2.0), st.integers(2, 100), st.integers(1, 100))
def test_a_policy_of_any_speed_gets_its_chunks_played(latency, rows, steps):
    pacing, now, span, played = Replanning(30.0, steps), 0.0, (rows - 1) / 30, []
    for _ in range(8):
        asked = max(now, pacing.due)
        now = asked + latency
        if (start := pacing.start_of(rows, asked, now)) is not None:
            assert asked - 1e-9 <= start <= now + 1e-9 and start + span >= now
            played.append((now, start + span))
    assert len(played) >= 6
    if span > 3.0 * latency + CROSSFADE:  # each comes in time to be blended in full
        assert played[-1][0] <= played[-2][1] - CROSSFADE + 1e-9


def test_a_chunk_is_preview():
    stream = Stream(0.0, ZERO, LIMITS)
    chunk(wave, 0.0, 0.0)[1](stream, 0.0)
    ahead = np.arange(0.3, 0.8, 0.1)
    assert rms_mrad(preview(stream, ahead)[0], wave, ahead) < 1.0


@pytest.mark.parametrize(
    "push",
    [
        lambda stream: stream.push(0.1, [0.0] * 5),
        lambda stream: stream.push(0.1, "ready"),
        lambda stream: stream.push(0.1, np.inf * ONES),
        lambda stream: stream.push(0.1, ONES, stamp=np.nan),
        lambda stream: stream.push_chunk(0.1, [], 0.1),
        lambda stream: stream.push_chunk(0.1, [ONES], 0.0),
        lambda stream: stream.push_chunk(0.1, [ONES] * 100, 1.0),
        lambda stream: stream.push_chunk(0.1, [ONES] * 3, 0.1, start=-5.0),
        lambda stream: stream.push_chunk(0.1, [ONES] * 3, 0.1, start=np.nan),
        lambda stream: Stream(0.0, ZERO, LIMITS, delay=-0.01),
    ],
)
def test_bad_input_is_refused_and_moves_nothing(push):
    stream = Stream(0.0, ZERO, LIMITS)
    with pytest.raises(StreamError):
        push(stream)
    assert not stream.sample(1.0).position.any()


EVENT = st.tuples(
    st.sampled_from([0.0, 0.001, 0.01, 0.033, 0.1, 0.4]),  # since the one before
    st.floats(-2.0, 2.0) | st.floats(-0.1, 0.1),
    st.sampled_from(["plain", "plain", "stamped", "old", "chunk", "row"]),
)


@settings(max_examples=30)
@given(st.lists(EVENT, min_size=1, max_size=15), st.sampled_from([0.0, 0.1, 0.3]))
def test_whatever_comes_the_target_is_smooth_bounded_and_comes_to_rest(events, delay):
    stream, now, samples = Stream(0.0, ZERO, LIMITS, delay), 0.0, []
    for gap, value, kind in events:
        samples += [(time, stream.sample(time)) for time in np.arange(now, now + gap, 0.01)]
        now += gap
        acted_on = stream.sample(now + stream.lead)
        if kind in ("chunk", "row"):
            rows = np.linspace(0.0, value, 10) if kind == "chunk" else [value]
            stream.push_chunk(now, np.outer(rows, ONES), 0.03)
        else:
            stream.push(now, value * ONES, {"plain": None, "stamped": now, "old": now - 1}[kind])
        assert np.allclose(stream.sample(now + stream.lead), acted_on, atol=0.02)
    samples += [(time, stream.sample(time)) for time in np.arange(now, now + 1.0, 0.01)]
    position, velocity, acceleration = np.array([sample for _, sample in samples]).swapaxes(0, 1)
    steps = np.diff([time for time, _ in samples])[:, None]
    assert np.abs(position).max() <= 1.5
    assert (np.abs(np.diff(position, axis=0)) <= 1.05 * SPEED * steps + 1e-4).all()
    assert np.abs(velocity).max() <= 1.05 * SPEED and np.abs(acceleration).max() <= ACCELERATION
    assert stream.has_settled(now + 6.0)
    assert stream.sample(1e9).position == pytest.approx(stream.asked(now + 6.0))
