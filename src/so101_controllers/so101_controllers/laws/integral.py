"""The integral term of a law, which does not wind up."""

import numpy as np

from so101_controllers.laws.base import LawContext
from so101_description.robot import JOINT_COUNT, TICK, Vector
from so101_description.servo.reading import Reading

MAX_GAP = 0.25  # [rad] enough for the softest arm to carry 200 g at full reach


class Integral:
    """A gap [rad] that stops growing in any direction in which the goal has no more effect.

    That is so when the guard has cut the last goal, and when the servo is at its torque limit.
    """

    def __init__(self, context: LawContext) -> None:
        joints = context.profile.joints
        self._period = context.period
        self._saturating_gap = joints.torque_limit / joints.stiffness + joints.dead_band
        self.reset()

    def reset(self) -> None:
        self.gap = np.zeros(JOINT_COUNT)
        self._asked: Vector | None = None

    def advance(self, rate: Vector, reading: Reading) -> Vector:
        """Integrate `rate` [rad/s] over one period, and return the gap."""
        if self._asked is not None:
            reach = self._saturating_gap
            effective = np.clip(reading.goal, reading.position - reach, reading.position + reach)
            rate = np.where((self._asked - effective) * np.sign(rate) > TICK, 0.0, rate)
        self.gap = np.minimum(np.maximum(self.gap + rate * self._period, -MAX_GAP), MAX_GAP)
        return self.gap

    def asking(self, goal: Vector) -> Vector:
        """Note the goal that the law is about to return, and pass it on."""
        self._asked = goal
        return goal
