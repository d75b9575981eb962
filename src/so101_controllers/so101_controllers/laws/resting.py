"""Leaving a joint alone once it has arrived."""

import numpy as np

from so101_controllers.laws.base import LawContext
from so101_controllers.targets.basic import Setpoint
from so101_description.robot import JOINT_COUNT, TICK, Vector
from so101_estimation.estimator.estimate import Estimate

STILL_SPEED = 0.004  # [rad/s] of a target at rest: under three ticks a second
STILL_TIME = 0.22  # [s] near a resting target, before a joint has arrived: one swing at 4.5 Hz


class Rest:
    """Freezes a law's feedback for each joint that has arrived at a resting target.

    A joint that sticks cannot show its disturbance. Feedback would go on integrating its last
    fraction of a tick until it slipped, for ever. Gravity is still followed, because the other
    joints may move.
    """

    def __init__(self, context: LawContext) -> None:
        self._context = context
        self._near_for = np.zeros(JOINT_COUNT)
        self._offset = np.zeros(JOINT_COUNT)

    def reset(self) -> None:
        self._near_for = np.zeros(JOINT_COUNT)

    def goal(
        self, goal: Vector, estimate: Estimate, wanted: Setpoint, tolerance: float | Vector
    ) -> Vector:
        """`goal`, or the frozen one. A joint wakes a tick beyond the `tolerance` [rad]."""
        arrived = self._near_for >= STILL_TIME
        error = np.abs(wanted.position - estimate.position)
        near = (error <= tolerance + TICK * arrived) & (np.abs(wanted.velocity) <= STILL_SPEED)
        self._near_for = (self._near_for + self._context.period) * near
        if not near.any():
            return goal
        gravity = self._context.model.gravity(wanted.position)
        carrying = wanted.position + gravity / self._context.profile.joints.stiffness
        # What freezes is the mean since the joint came near, which evens out a swing.
        weight = self._context.period / np.maximum(self._near_for, self._context.period)
        frozen = arrived & near
        self._offset += (goal - carrying - self._offset) * weight * ~frozen
        return np.where(frozen, carrying + self._offset, goal)
