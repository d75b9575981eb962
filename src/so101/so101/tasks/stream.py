"""Following a stream in a session, whether it comes from a path, a leader arm or a script."""

import math
from collections.abc import Callable
from contextlib import closing

from so101.session.loop import Run, Session
from so101.tasks.laws import observing
from so101_controllers.following import Following
from so101_controllers.targets.sampled import SampledTarget
from so101_controllers.targets.streams import Stream, StreamError
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate

SLOWEST_STREAM, FASTEST_STREAM = 1.0, 1000.0  # [Hz]
RUN_UP = 0.3  # [s] for which a path's first row is streamed before the path begins

# Called every cycle with the stream and the time, to push whatever has come.
Feed = Callable[[Stream, float], None]


def follow_stream(
    session: Session,
    feed: Feed,
    delay: float = 0.0,
    duration: float = math.inf,
    *,
    asked: Callable[[float], Vector] | None = None,
    until: Callable[[Estimate], bool] | None = None,
    on_progress: Callable[[float], None] | None = None,
    start: float = 0.0,
    record: bool = True,
) -> Run:
    """Hold where the arm is, and follow what `feed` pushes. The rest is as in `Session.follow`."""
    stream = Stream(start, session.position, session.arm.limits, delay)
    target = Following(stream, session.controller, duration)

    def take(estimate: Estimate, wanted: Vector, time: float) -> None:
        target.adapt(estimate, time)
        feed(stream, time)

    with closing(target), observing(session, take):
        return session.follow(target, asked, until, on_progress, start, record)


def check_stream_rate(rate: float) -> None:
    if not SLOWEST_STREAM <= rate <= FASTEST_STREAM:
        raise StreamError(
            f"a stream of {rate:g} samples a second is out of range; "
            f"give {SLOWEST_STREAM:g} to {FASTEST_STREAM:g}"
        )


def track_as_stream(
    session: Session,
    path: SampledTarget,
    rate: float,
    delay: float = 0.0,
    asked: Callable[[float], Vector] | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Run:
    """`Session.track`, but the path is sampled at `rate` [Hz], and no sample is seen early.

    The log's target is the whole path (or `asked`) at the same instant, so a delay counts as error.
    """
    check_stream_rate(rate)
    revealed = math.floor(-RUN_UP * rate) - 1

    def reveal(stream: Stream, now: float) -> None:
        nonlocal revealed
        if (due := math.floor(now * rate)) > revealed:
            revealed = due
            stream.push(now, path.unsmoothed(due / rate), stamp=due / rate)

    session.move_to(path.unsmoothed(0.0), record=False)
    return follow_stream(
        session,
        reveal,
        delay,
        path.duration,
        asked=asked or path.unsmoothed,
        on_progress=on_progress,
        start=-RUN_UP,
    )
