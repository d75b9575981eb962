"""Single targets and chunks of them, as one smooth target."""

import math
from collections import deque
from statistics import median

import numpy as np
from numpy.typing import ArrayLike

from so101_controllers.targets.basic import Setpoint, preview
from so101_controllers.targets.sampled import SampledTarget
from so101_controllers.targets.streams.chunks import CROSSFADE, braked
from so101_controllers.targets.streams.forecast import Forecast
from so101_controllers.targets.streams.shaping import Pace, Shaper
from so101_description.errors import So101Error
from so101_description.robot import ARM, GRIPPER, JOINT_COUNT, JointLimits, Matrix, Vector

# All of these are chosen, or tuned in simulation; none has been tried on a real arm.
USUAL_LEAD = 0.025  # [s] from a reading until its goal makes torque
USUAL_INTERVAL = 1 / 30  # [s] between samples, until it has been measured
SHORTEST_INTERVAL = 0.007  # [s] closer samples tell the forecast nothing new
DENSE_INTERVAL = 0.014  # [s] a source this fast is forecast smoothly, and followed more tightly
LONGEST_INTERVAL = 0.3  # [s] samples further apart are separate poses, not a motion
LONGEST_DELAY = 0.3  # [s]
LONGEST_CHUNK = 60.0  # [s]
GRACE = 0.06  # [s] that a sample may be overdue before the stream counts as stopped
LEAP_SPEED = 8.0  # [rad/s] no hand is this fast: such a change is a new place, not a motion
SPEED_MEMORY = 10.0  # [s] over which the source's top speed is forgotten
STILL_TIME = 0.025  # [s] a joint whose samples repeat for this long has stopped
NEAR = 0.03  # [rad] within this of its samples, a joint has caught up

QUICKNESS = 1.6  # bandwidth times interval: a surprise is made up for in about one interval
BANDWIDTH, SPEED, ACCELERATION = 45.0, 4.9, 60.0  # [1/s], [rad/s], [rad/s²] at most
DENSE_BANDWIDTH = 68.0  # [1/s]
GENTLE_BANDWIDTH, GENTLE_ACCELERATION = 20.0, 20.0  # while catching up, and after a stop
GENTLE_SPEED = np.where(np.arange(JOINT_COUNT) == GRIPPER, 3.0, 1.0)


class StreamError(So101Error):
    """A sample, a chunk or a delay that a stream cannot take. The stream is left as it was."""


def check_delay(delay: float) -> None:
    if not 0.0 <= delay <= LONGEST_DELAY:
        raise StreamError(
            f"a delay of {delay:g} s is out of range; give 0 (predict) to {LONGEST_DELAY:g} s"
        )


class Stream:
    """A target that is continuous in position, speed and acceleration, whatever is pushed.

    With `delay` 0 it aims at where the source is now, which it must predict. With a `delay` [s]
    of one interval plus the latency and `lead`, it only joins samples that have come. Anything
    between trades one for the other. It catches up with a new source at a gentle speed, and when
    samples stop it brakes and settles on the last one. Times are on any one clock.
    """

    duration = math.inf

    def __init__(
        self, time: float, start: Vector | Setpoint, limits: JointLimits, delay: float = 0.0
    ) -> None:
        check_delay(delay)
        self.delay = delay
        self.lead = USUAL_LEAD  # [s] a law has already acted on this much of the future
        self.acceleration = np.full(JOINT_COUNT, math.inf)  # [rad/s²] a limit of the caller's
        self.top_speed = 0.0  # [rad/s] of the source's arm joints, lately
        self.interval = USUAL_INTERVAL  # [s] between samples, as measured
        start = start if isinstance(start, Setpoint) else Setpoint.at_rest(start)
        # A joint that is outside its range may stay there, but not go further.
        self._range = JointLimits(
            np.minimum(limits.lower, start.position), np.maximum(limits.upper, start.position)
        )
        self._last = start.position  # the latest sample, or the chunk's last row
        self._stamp = -math.inf  # the latest sample's
        self._live_until = -math.inf  # after this, the reference is `_last`
        self._gaps: deque[float] = deque(maxlen=9)
        self._forecast, self._foreseen = Forecast(), -math.inf
        self._chunk: tuple[float, SampledTarget] | None = None
        self._unbraked: tuple[float, SampledTarget]  # the chunk, if it would not slow down
        self._brakes_at = math.inf
        self._still = np.ones(JOINT_COUNT, np.bool_)
        self._changed_at = np.full(JOINT_COUNT, -math.inf)
        self._behind = np.ones(JOINT_COUNT, np.bool_)
        self._shaper = Shaper(time, start, self._range, self._reference)
        self._shaper.sample(time)  # these compile now, not in the loop
        SampledTarget(np.arange(2.0), np.zeros((2, JOINT_COUNT))).unsmoothed(0.0)

    def sample(self, time: float) -> Setpoint:
        return self._shaper.sample(time)

    def asked(self, time: float) -> Vector:
        """The latest sample, or the chunk's row that is due: what LeRobot itself would write."""
        if self._chunk is None:
            return self._last
        begins, chunk = self._chunk
        due = np.searchsorted(chunk.time, time - begins + 1e-9, side="right") - 1
        return chunk.position[max(int(due), 0)]

    def expected(self, time: float) -> Vector:
        """What `asked` will probably be at a `time` to come, by when more samples may be in."""
        if not self.is_sampled(time) or time < self._stamp + self.interval:
            return self.asked(time)
        due = time - (time - self._stamp) % self.interval
        return np.where(self._behind, self._last, self.sample(due + self.delay).position)

    def is_live(self, time: float) -> bool:
        """Whether samples are still coming, or a chunk is still running."""
        return time + self.lead <= self._live_until

    def is_sampled(self, time: float) -> bool:
        """Whether it is single samples that are coming."""
        return self._chunk is None and self.is_live(time)

    def has_settled(self, time: float) -> bool:
        """Whether the stream has stopped and the target has come to rest."""
        return self._shaper.rests_by(time)

    @property
    def caught_up(self) -> bool:
        """Whether every joint has reached the source, and follows it at full speed."""
        return not self._behind.any()

    def push(
        self, now: float, position: ArrayLike, stamp: float | None = None, waited: float = 0.0
    ) -> None:
        """Take a sample [rad] that came `waited` [s] ago. A joint that is NaN keeps its last one.

        `stamp` is when the sample was true, if that is known; one that has been overtaken is
        dropped. Without it, samples are taken to be meant at an even pace.
        """
        position = self._checked(position, ndim=1, held=self.asked(now))
        if stamp is None:  # the latest to come is the newest, even in a burst
            stamp = max(self._evened(now - waited), self._stamp + 1e-6)
        elif not math.isfinite(stamp):
            raise StreamError(f"a sample's time is {stamp}; give a finite time, or none")
        elif (stamp := min(stamp, now)) <= self._stamp:
            return
        self._shaper.sample(now + self.lead)  # works the motion out on the old reference
        gap = stamp - self._stamp
        if self._chunk is not None or gap > LONGEST_INTERVAL:
            self._begin_anew()
            leapt = self._behind
        else:
            self._gaps.append(gap)
            self.interval = median(self._gaps)
            change = np.abs(position - self._last)
            leapt = change > LEAP_SPEED * max(gap, self.interval)
            speed = float((change * ~leapt)[ARM].max()) / max(gap, self.interval)
            self.top_speed = max(speed, self.top_speed * math.exp(-gap / SPEED_MEMORY))
            self._behind = self._behind | leapt
        if stamp - self._foreseen >= SHORTEST_INTERVAL or leapt.any():
            self._forecast.add(stamp, position, leapt, self.interval < DENSE_INTERVAL)
            self._foreseen = stamp
        self._changed_at = np.where(position == self._last, self._changed_at, stamp)
        self._still = leapt | (stamp - self._changed_at >= STILL_TIME)
        self._last, self._stamp = position, stamp
        overdue = now + self.interval + GRACE + self.lead
        if now - stamp > LONGEST_INTERVAL:  # too old to say where the source is now
            self._still[:] = True
        self._redirect(now, max(overdue, stamp + self.delay))

    def push_chunk(
        self, now: float, rows: ArrayLike, interval: float, start: float | None = None
    ) -> None:
        """Take future targets [rad], `interval` [s] apart, the first due at `start` (absent: now).

        They are followed with no delay, as laws see them coming. Rows that are already past are
        skipped, and where a running chunk overlaps this one, it fades into it. Unless another
        comes in time, the motion slows down to rest on the last row.
        """
        rows = self._checked(rows, ndim=2, held=self.asked(now))
        start = now if start is None else start
        if not (0.001 <= interval <= 1.0 and start + interval * len(rows) - now <= LONGEST_CHUNK):
            raise StreamError(
                f"a chunk of {len(rows)} rows, {interval:g} s apart, is out of range; give 1 to "
                f"1000 rows a second, that end within {LONGEST_CHUNK:g} s"
            )
        end = start + interval * (len(rows) - 1)
        if not math.isfinite(start) or end < now - LONGEST_INTERVAL:
            raise StreamError("a chunk ended before it came; send more rows, or send them sooner")
        self._shaper.sample(now + self.lead)
        if self._chunk is not None and now + self.lead < self._brakes_at < math.inf:
            self._chunk = self._unbraked
            self._live_until = self._chunk[0] + self._chunk[1].duration + GRACE
        # Until the first row is due, and a little before now for the smoothing, the old goes on.
        first = math.floor((now - start - 0.1) / interval)
        index = np.arange(min(first, len(rows) - 2), len(rows))
        times, rows = start + interval * index, rows[np.maximum(index, 0)]
        begins = max(start, now + self.lead)
        overlap = min(min(self._live_until - GRACE, end) - begins, CROSSFADE)
        if self._chunk is not None and overlap > 0.0:
            share = np.clip((times - begins) / overlap, 0.0, 1.0)
            new = (share**2 * (3.0 - 2.0 * share))[:, None]
        else:
            new = (times >= start - 0.5 * interval)[:, None].astype(np.float64)
        fading = new[:, 0] < 1.0
        if fading.any():
            old = self._reference(times[fading])[0][0]
            rows[fading] += (1.0 - new[fading]) * (old - rows[fading])
        if not self.is_live(now):
            self._behind[:] = True
        self._unbraked = times[0], SampledTarget(times, rows)
        times, rows, self._brakes_at = braked(times, rows, begins)
        self._chunk, self._last = (times[0], SampledTarget(times, rows)), rows[-1]
        self._redirect(now, times[-1] + GRACE)

    def _checked(self, values: ArrayLike, ndim: int, held: Vector) -> Matrix:
        rows = as_rows(values, ndim)
        return np.clip(np.where(np.isnan(rows), held, rows), *self._range)

    def _evened(self, came: float) -> float:
        """Midway between arrival and the beat: either the source or its way here may jitter."""
        late = came - self._stamp - self.interval
        return came - 0.5 * late if 0.0 < late < self.interval and len(self._gaps) > 2 else came

    def _begin_anew(self) -> None:
        self._chunk, self._behind = None, np.ones(JOINT_COUNT, np.bool_)
        self._forecast.clear()

    def _redirect(self, now: float, live_until: float) -> None:
        onset = now + self.lead
        position = self._shaper.sample(onset).position
        self._live_until = live_until
        if self._behind.any():
            reference = self._reference(np.array([onset]))[0][0, 0]
            self._behind = self._behind & (np.abs(reference - position) > NEAR)
        self._shaper.redirect(onset, live_until)

    def _reference(self, times: Vector) -> tuple[Matrix, Pace]:
        live = times < self._live_until
        curve = np.zeros((3, len(times), JOINT_COUNT))
        curve[0] = self._last
        bandwidth = BANDWIDTH
        if self._chunk is not None and live.any():
            begins, chunk = self._chunk
            curve[:, live] = preview(chunk, times[live] - begins)
        elif live.any():
            most = DENSE_BANDWIDTH if self.interval < DENSE_INTERVAL else BANDWIDTH
            bandwidth = min(QUICKNESS / self.interval, most)
            when = np.maximum(times[live] - self.delay, self._forecast.since)
            stopped = self._still & (when >= self._foreseen)[:, None]
            curve[:, live] = np.where(stopped, curve[:, live], self._forecast.at(when))
        inside = np.clip(curve[0], *self._range)
        curve[1:] *= inside == curve[0]
        curve[0] = inside
        gentle = self._behind | ~live[:, None]
        return curve, Pace(
            np.where(gentle, GENTLE_BANDWIDTH, bandwidth),
            np.where(gentle, GENTLE_SPEED, SPEED),
            np.minimum(np.where(gentle, GENTLE_ACCELERATION, ACCELERATION), self.acceleration),
        )


def as_rows(values: ArrayLike, ndim: int) -> Matrix:
    """A sample (`ndim` 1) or a chunk (2) as an array of its own, in which NaN marks no value."""
    wanted = f"{'each row of a chunk' if ndim == 2 else 'a sample'} needs {JOINT_COUNT} angles"
    try:
        rows = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise StreamError(f"{wanted}, in radians ({error})") from None
    if rows.ndim != ndim or rows.shape[-1] != JOINT_COUNT or not rows.size:
        raise StreamError(f"{wanted}, in radians, but the shape is {rows.shape}")
    if np.isinf(rows).any():
        raise StreamError(f"{wanted} that are finite, in radians")
    return rows
