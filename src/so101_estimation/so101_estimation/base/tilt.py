"""A complementary filter for how far a base leans, and when that must stop it."""

import math

import numpy as np

from so101_description.robot import Vector
from so101_description.servo.reading import ImuReading

TRUST_TIME = 1.0  # [s] for which the gyro counts for more than the accelerometer
# [rad] With its arm stretched out in front, the simulated robot tips at about three times this.
STEEPEST = math.radians(5.0)
LEEWAY = math.radians(2.0)  # beyond where a base that was stopped stands, so that it can back off
FORESIGHT = 0.1  # [s] the time that a stop takes


class Tilt:
    """Follows the vertical, along the base's axes."""

    def __init__(self, first: ImuReading) -> None:
        self._up, self._time = _unit(first.acceleration), first.time
        self._allowed = STEEPEST
        self._ahead = self.angle

    @property
    def angle(self) -> float:
        """[rad] from upright."""
        return _from_upright(self._up)

    def update(self, reading: ImuReading) -> None:
        dt, self._time = min(max(reading.time - self._time, 0.0), TRUST_TIME), reading.time
        turning = np.cross(self._up, reading.rates)
        share = dt / TRUST_TIME
        self._up = _unit(
            (1 - share) * (self._up + dt * turning) + share * _unit(reading.acceleration)
        )
        self._ahead = _from_upright(self._up + FORESIGHT * turning)

    def is_tipping(self, moving: bool) -> bool:
        """True once for each rise. From where it then comes to rest, it may only lean less."""
        if self._allowed == math.inf:
            self._allowed = math.inf if moving else self.angle + LEEWAY
        elif self._ahead > self._allowed:
            self._allowed = math.inf
            return True
        else:
            self._allowed = max(min(self._allowed, self.angle + LEEWAY), STEEPEST)
        return False


def _unit(vector: Vector) -> Vector:
    return vector / max(math.hypot(*vector), 1e-9)


def _from_upright(up: Vector) -> float:
    return math.atan2(math.hypot(up[0], up[1]), up[2])
