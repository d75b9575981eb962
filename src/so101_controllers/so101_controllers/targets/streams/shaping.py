"""A smooth motion that chases a reference which may jump, within speed, acceleration and range."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit

from so101_controllers.targets.basic import Setpoint
from so101_description.robot import JOINT_COUNT, JointLimits, Matrix, Vector

STEP = 0.004  # [s] of constant jerk
BLOCK = 40  # steps that are worked out at a time
KEPT = 250  # steps before the latest change that can still be sampled
SETTLED = np.array([[1e-4], [1e-3], [1e-2]])  # [rad], [rad/s] and [rad/s²] from rest
# Position, speed and acceleration gains per unit of bandwidth: a Bessel filter's, so that the
# motion hardly overshoots a step.
_GAINS = (0.41, 1.0, 2.43)
_BRAKING_SHARE = 0.5  # of the acceleration, so that the inner loops have time to follow


class Pace(NamedTuple):
    """How hard each joint chases. Every entry has shape (steps, 6)."""

    bandwidth: Matrix  # [1/s]
    speed: Matrix  # [rad/s]
    acceleration: Matrix  # [rad/s²]


# From times to the reference (position, velocity and acceleration) and the pace at each of them.
Reference = Callable[[Vector], tuple[Matrix, Pace]]


class Shaper:
    """The motion is worked out lazily, as far ahead as it is sampled."""

    def __init__(self, time: float, start: Setpoint, limits: JointLimits, reference: Reference):
        self._origin, self._reference = time, reference
        self._lower = np.minimum(limits.lower, start.position)
        self._upper = np.maximum(limits.upper, start.position)
        self._states = np.array([start])
        self._still_after = time
        self._at_rest = False

    def redirect(self, time: float, still_after: float) -> None:
        """The reference has changed: keep the motion up to `time` [s], and redo the rest.

        After `still_after` [s] the reference must stand still.
        """
        self._reach(time)
        last = max(math.ceil((time - self._origin) / STEP), 0)
        if last >= len(self._states):
            self._origin, self._states = time, self._states[-1:]
        else:
            first = max(last - KEPT, 0)
            self._origin, self._states = self._origin + first * STEP, self._states[first : last + 1]
        self._still_after, self._at_rest = still_after, False

    def sample(self, time: float) -> Setpoint:
        self._reach(time)
        step = max((time - self._origin) / STEP, 0.0)
        if step >= len(self._states) - 1:
            return Setpoint(*self._states[-1])
        before, after = self._states[int(step) : int(step) + 2]
        return Setpoint(*(before + step % 1.0 * (after - before)))

    def rests_by(self, time: float) -> bool:
        """Whether the motion has ended for good by `time` [s]."""
        self._reach(time)
        return self._at_rest and time >= self._end

    @property
    def _end(self) -> float:
        return self._origin + STEP * (len(self._states) - 1)

    def _reach(self, time: float) -> None:
        while self._end < time + STEP and not self._at_rest:
            began = self._end
            reference, pace = self._reference(began + STEP * np.arange(BLOCK))
            block = _chase(self._states[-1], reference, *pace, self._lower, self._upper)
            is_there = (np.abs(block[-1] - reference[:, -1]) < SETTLED).all()
            if is_there and began >= self._still_after:
                block[-1], self._at_rest = reference[:, -1], True
            self._states = np.concatenate([self._states, block])


@njit(cache=True)
def _chase(
    start: Matrix,
    reference: Matrix,
    bandwidth: Matrix,
    top_speed: Matrix,
    top_acceleration: Matrix,
    lower: Vector,
    upper: Vector,
) -> Matrix:
    """Three nested loops, each with the reference as feedforward and a limit on what it asks."""
    steps = reference.shape[1]
    states = np.empty((steps, 3, JOINT_COUNT))
    for joint in range(JOINT_COUNT):
        position, velocity, acceleration = start[0, joint], start[1, joint], start[2, joint]
        for step in range(steps):
            rate, most = bandwidth[step, joint], top_acceleration[step, joint]
            braking = 2.0 * _BRAKING_SHARE * most
            error = reference[0, step, joint] - position
            closing = min(_GAINS[0] * rate * abs(error), math.sqrt(braking * abs(error)))
            asked = reference[1, step, joint] + math.copysign(closing, error)
            up = math.sqrt(braking * max(upper[joint] - position, 0.0))
            down = math.sqrt(braking * max(position - lower[joint], 0.0))
            speed = min(max(asked, -down, -top_speed[step, joint]), up, top_speed[step, joint])
            push = _GAINS[1] * rate * (speed - velocity)
            if speed == asked:
                push += reference[2, step, joint]
            change = STEP * _GAINS[2] * rate * (min(max(push, -most), most) - acceleration)
            position += STEP * (velocity + STEP * (acceleration / 2 + change / 6))
            velocity += STEP * (acceleration + change / 2)
            acceleration += change
            if not lower[joint] <= position <= upper[joint]:
                position = min(max(position, lower[joint]), upper[joint])
                velocity = acceleration = 0.0
            states[step, 0, joint], states[step, 1, joint] = position, velocity
            states[step, 2, joint] = acceleration
    return states
