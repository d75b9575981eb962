"""A policy's chunks: when to ask for the next, and how one ends if the next is late."""

import math
from collections import deque
from statistics import median

import numpy as np

from so101_description.robot import ARM, Matrix, Vector

CROSSFADE = 0.3  # [s] at most, from one chunk to the next
BRAKING = 4.0  # [rad/s²] at the end of a chunk, unless that would start too early
LONGEST_TAIL = 0.15  # [s] of a chunk that is played more slowly, in twice the time
TAIL_INTERVAL = 1 / 30  # [s]
MARGIN = 1.3  # times its usual time, that a policy is given for a chunk


def braked(times: Vector, rows: Matrix, earliest: float) -> tuple[Vector, Matrix, float]:
    """The path, slowing to rest on its last row, and when it starts to: `earliest` or later."""
    first = max(len(rows) - 3, 0)
    speed = np.abs(rows[-1] - rows[first])[ARM].max() / (times[-1] - times[first])
    tail = min(0.5 * speed / BRAKING, LONGEST_TAIL, times[-1] - earliest)
    if tail < 0.5 * TAIL_INTERVAL:
        return times, rows, math.inf
    begins = times[-1] - tail
    share = np.linspace(0.0, 1.0, math.ceil(2.0 * tail / TAIL_INTERVAL) + 1)
    along = begins + tail * share * (2.0 - share)
    slowing = np.transpose([np.interp(along, times, column) for column in rows.T])
    kept = times < begins - 1e-6
    return (
        np.concatenate([times[kept], begins + 2.0 * tail * share]),
        np.concatenate([rows[kept], slowing]),
        begins,
    )


class Replanning:
    """Asks for each chunk so early that it can fade in before the last one runs out.

    A policy that is too slow for that is asked once the arm has stopped, as LeRobot would ask it.
    Times are on any one clock.
    """

    def __init__(self, rate: float, steps: int) -> None:
        """The policy gives `rate` [Hz] rows a second, and is asked again after `steps` at most."""
        self._rate, self._steps = rate, steps
        self._latencies: deque[float] = deque([0.0], maxlen=3)
        self._ends = -math.inf
        self.due = -math.inf  # [s] when to observe for the next chunk

    def start_of(self, rows: int, observed_at: float, now: float) -> float | None:
        """When the first of a new chunk's `rows` was due. None: the arm has moved past them all.

        That is at the observation, but time for which the arm has stood still does not count.
        """
        self._latencies.append(now - observed_at)
        start = observed_at + max(now - max(self._ends, observed_at), 0.0)
        span, latency = (rows - 1) / self._rate, MARGIN * median(self._latencies)
        if start < now - 1e-6 and start + span < now + LONGEST_TAIL:
            return None
        self._ends = start + span
        spare = span - latency - CROSSFADE
        if span < 2.0 * latency + LONGEST_TAIL:
            self.due = self._ends + 2.0 * LONGEST_TAIL
        else:
            self.due = start + min(self._steps / self._rate, spare)
        return start
