"""A policy that gives chunks, run in lock-step: one action at a time, or each chunk whole."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from so101.session.loop import Session
from so101.tasks.stream import follow_stream
from so101.trials.paths import POLICY_RATE
from so101_controllers.targets.sampled import SampledTarget
from so101_controllers.targets.streams import Stream
from so101_controllers.targets.streams.chunks import CROSSFADE, Replanning
from so101_description.robot import ARM, JOINT_COUNT, Matrix, Vector
from so101_hardware.virtual import VirtualArm

# From the time [s] and the readings [rad] to rows of angles, POLICY_RATE a second.
Policy = Callable[[float, Vector], Matrix]
JERK_STRIDE = 3  # cycles between the samples whose jerk is taken: about a dataset's frames


class Rollout(NamedTuple):
    time: Vector
    position: Matrix  # [rad] the true ones
    seams: list[float]  # [s] when each chunk after the first was asked for
    latency: float

    def jerk(self) -> float:
        """[rad/s³] RMS of the arm's joints, from each seam until a crossfade would have ended."""
        stride = JERK_STRIDE * (self.time[1] - self.time[0])
        jerk = self.position[:, ARM]
        for _ in range(3):
            jerk = (jerk[JERK_STRIDE:] - jerk[:-JERK_STRIDE]) / stride
        since = self.time[: len(jerk), None] + 1.5 * stride - np.array(self.seams)
        near = ((since >= 0.0) & (since <= self.latency + CROSSFADE)).any(axis=1)
        return float(np.sqrt(np.mean(jerk[near] ** 2)))

    def delay(self, path: SampledTarget) -> float:
        """[s] by which the arm trails `path`: the shift that brings the two closest."""
        shifts = np.arange(-0.05, 0.3, 0.002)
        wanted = (
            [np.interp(self.time - shift, path.time, column) for column in path.position.T[ARM]]
            for shift in shifts
        )
        errors = [np.sum((self.position.T[ARM] - rows) ** 2) for rows in wanted]
        return float(shifts[np.argmin(errors)])


def erring(path: SampledTarget, seed: int, error: float, steps: int = 30) -> Policy:
    """Knows the path, but each chunk is off by about `error` [rad], in its own way."""
    random = np.random.default_rng(seed)

    def policy(time: float, position: Vector) -> Matrix:
        ahead = np.arange(steps) / POLICY_RATE
        rows = np.array([path.unsmoothed(time + lead) for lead in ahead])
        first, last = random.normal(0.0, error, (2, JOINT_COUNT))
        return rows + np.linspace(first, last, steps)

    return policy


def roll_out(
    session: Session, arm: VirtualArm, policy: Policy, duration: float, latency: float, whole: bool
) -> Rollout:
    """Each chunk takes `latency` [s]. Unless it is given `whole`, LeRobot's loop waits for it."""
    pacing, queue = Replanning(POLICY_RATE, steps=1000), deque[Vector]()
    asked: list[float] = []
    rows, coming, due = [], None, 0.0

    def feed(stream: Stream, now: float) -> None:
        nonlocal coming, due
        rows.append((now, arm.true_position()))
        if coming is None and not queue and now >= due:
            asked.append(now)
            coming = policy(now, session.estimate.reading.position)
        if coming is not None and now >= asked[-1] + latency - 1e-6:
            if not whole:
                queue.extend(coming)
            elif (start := pacing.start_of(len(coming), asked[-1], now)) is not None:
                stream.push_chunk(now, coming, 1 / POLICY_RATE, start)
            coming, due = None, pacing.due if whole else now
        if queue and now >= due:
            stream.push(now, queue.popleft())
            due += 1 / POLICY_RATE

    follow_stream(session, feed, duration=duration, record=False)
    time, position = map(np.array, zip(*rows, strict=True))
    return Rollout(time, position, asked[1:], latency)
