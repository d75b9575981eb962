"""What the servos' loads reveal of their firmware: the load's sign, and a ramp that is still on.

A servo's load is in proportion to its setpoint less its reading. With the ramp off, the setpoint
is a recent goal. With it on, the setpoint brakes for every goal, and so trails a moving one by
speed² / (2 acceleration). Fitting that term beside the others needs no profile and no probe.
"""

import math

import numpy as np

from so101_description.robot import ARM, JOINT_COUNT, Matrix
from so101_description.servo.reading import Reading

SAMPLES, SAMPLE_PERIOD = 200, 0.009  # -; [s] at least
FIT_EVERY, LEAST_SAMPLES = 25, 40
DELAYS = (0.015, 0.03, 0.045)  # [s] a blend of the goals this long ago stands for any dead time
LEAST_SPEED = 0.5  # [rad/s] that a joint must have reached; below it no ramp matters
LOADS = (0.03, 0.45)  # the duties that lie clear of the dead band and of any torque limit
LEAST_TRAIL = 0.008  # [rad / (rad/s)²] LeRobot's ramp gives 0.013, and the factory's 0.065
DOUBT = 6.0  # standard errors; many, since neighbouring samples are not independent
SURE_OF_SIGN = 1.0  # [rad] summed gap × load, a second or two of any motion


class Response:
    """Takes the readings that answer our own goals."""

    def __init__(self) -> None:
        self.unproven: set[int] = set()  # joints whose ramp should be off, until it is seen to be
        self._agreement = 0.0
        self._rows = np.zeros((SAMPLES, 6, JOINT_COUNT))
        self._count, self._sampled_at = 0, -math.inf

    def contradicts_sign(self, reading: Reading) -> bool:
        """Whether the loads oppose the gaps, on the whole. The caller must then turn their sign."""
        if self._agreement < SURE_OF_SIGN:
            self._agreement += float((reading.goal - reading.position) @ reading.load)
        if self._agreement >= 0.0:
            return False
        self._agreement = -self._agreement
        return True

    def expect_ramp(self, acceleration: int) -> None:
        self.unproven = set() if acceleration else set(range(JOINT_COUNT)[ARM])
        self._count = 0

    def ramped(self, reading: Reading) -> list[int]:
        """The joints whose ramp this reading, with those before it, shows to be on."""
        if not self.unproven or reading.time - self._sampled_at < SAMPLE_PERIOD:
            return []
        row, self._sampled_at = self._rows[self._count % SAMPLES], reading.time
        row[0], row[1], row[2] = reading.time, reading.goal_time, reading.goal
        row[3], row[4], row[5] = reading.position, reading.velocity, reading.load * reading.fresh
        self._count += 1
        if self._count % FIT_EVERY:
            return []
        rows = np.roll(self._rows[: self._count], -self._count, axis=0)
        ramped = []
        for joint in sorted(self.unproven):
            trail, doubt = _trail(rows[:, :, joint])
            if trail - doubt > LEAST_TRAIL:
                ramped.append(joint)
            elif trail + doubt < LEAST_TRAIL:
                self.unproven.remove(joint)
        return ramped


def _trail(rows: Matrix) -> tuple[float, float]:
    """The gap [rad] per speed² that one joint's loads do not explain, and the doubt in it."""
    time, goal_time, goal, position, speed, load = rows.T
    usable = (LOADS[0] < np.abs(load)) & (np.abs(load) < LOADS[1])
    usable &= (time > goal_time[0] + DELAYS[-1]) & (np.abs(speed) > 0.0)
    if usable.sum() < LEAST_SAMPLES or np.abs(speed[usable]).max() < LEAST_SPEED:
        return 0.0, math.inf
    changes = [goal - np.interp(time - delay, goal_time, goal) for delay in DELAYS]
    terms = np.column_stack([speed * np.abs(speed), speed, load, np.sign(load), *changes])[usable]
    gap = (goal - position)[usable]
    inverse = np.linalg.inv(terms.T @ terms + 1e-12 * np.eye(terms.shape[1]))
    fit = inverse @ terms.T @ gap
    return float(fit[0]), DOUBT * float(np.std(gap - terms @ fit) * np.sqrt(abs(inverse[0, 0])))
