"""Targets: where the joints should be, as a function of time."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import singledispatch
from itertools import accumulate
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from so101_description.robot import Matrix, Vector


class Setpoint(NamedTuple):
    """A target at one instant."""

    position: Vector  # [rad]
    velocity: Vector  # [rad/s]
    acceleration: Vector  # [rad/s²]

    @classmethod
    def at_rest(cls, position: Vector) -> "Setpoint":
        return cls(position, np.zeros_like(position), np.zeros_like(position))

    def shifted(self, delay: float | Vector) -> "Setpoint":
        """The setpoint `delay` [s] later, at constant acceleration."""
        velocity = self.velocity + delay * self.acceleration
        position = self.position + 0.5 * delay * (self.velocity + velocity)
        return Setpoint(position, velocity, self.acceleration)


class Target(Protocol):
    """A motion from time 0 to `duration`. Laws read ahead, so it must answer for any time."""

    @property
    def duration(self) -> float: ...

    def sample(self, time: float) -> Setpoint: ...


@singledispatch
def preview(target: Target, times: Vector) -> tuple[Matrix, Matrix, Matrix]:
    """Position, velocity and acceleration at several times, each of shape (len(times), 6)."""
    samples = np.array([target.sample(time) for time in times.tolist()])
    return samples[:, 0], samples[:, 1], samples[:, 2]


class HoldTarget:
    """One pose."""

    def __init__(self, position: ArrayLike, duration: float = 0.0) -> None:
        self.duration = duration
        self._setpoint = Setpoint.at_rest(np.array(position, dtype=np.float64))

    def sample(self, time: float) -> Setpoint:
        return self._setpoint


class QuinticMove:
    """The minimum-jerk move between two poses, or between two moving setpoints."""

    PEAK_SPEED = 15 / 8  # from rest to rest, in units of distance / duration
    PEAK_ACCELERATION = 10 / math.sqrt(3)  # in units of distance / duration²

    def __init__(self, start: Vector | Setpoint, end: Vector | Setpoint, duration: float) -> None:
        self.duration = duration
        self._start = start if isinstance(start, Setpoint) else Setpoint.at_rest(start)
        self._end = end if isinstance(end, Setpoint) else Setpoint.at_rest(end)
        scale = np.array([[1.0], [duration], [duration**2]])
        ends = np.vstack([np.array(self._start) * scale, np.array(self._end) * scale])
        self._coefficients = np.linalg.solve(np.vstack([_powers(0.0), _powers(1.0)]), ends)
        self._scale = scale

    @classmethod
    def within(
        cls, start: Vector, end: Vector, max_speed: float, max_acceleration: float = 4.0
    ) -> "QuinticMove":
        """The quickest move from rest to rest that keeps every joint within both limits."""
        distance = float(np.max(np.abs(end - start)))
        by_speed = cls.PEAK_SPEED * distance / max_speed
        by_acceleration = math.sqrt(cls.PEAK_ACCELERATION * distance / max_acceleration)
        return cls(start, end, max(by_speed, by_acceleration))

    def sample(self, time: float) -> Setpoint:
        if time >= self.duration:
            return Setpoint.at_rest(self._end.position)
        if time < 0.0:
            return Setpoint.at_rest(self._start.position)
        return Setpoint(*(_powers(time / self.duration) @ self._coefficients / self._scale))


def _powers(s: float) -> Matrix:
    """The powers 0 to 5 of s, with their first and second derivatives."""
    return np.array(
        [
            [1.0, s, s**2, s**3, s**4, s**5],
            [0.0, 1.0, 2 * s, 3 * s**2, 4 * s**3, 5 * s**4],
            [0.0, 0.0, 2.0, 6 * s, 12 * s**2, 20 * s**3],
        ]
    )


class Chain:
    """Targets one after another. A law that reads ahead sees each one coming."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self._targets = list(targets)
        *self._starts, self.duration = accumulate((t.duration for t in targets), initial=0.0)

    def sample(self, time: float) -> Setpoint:
        index = max(bisect_right(self._starts, time) - 1, 0)
        return self._targets[index].sample(time - self._starts[index])
