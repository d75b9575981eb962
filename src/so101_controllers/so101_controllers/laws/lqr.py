"""The linear-quadratic regulator of each joint's error, around the feedforward.

The state is the error, its speed and the last feedback gap. Taking it a dead time ahead, as the
estimator predicts it, is the same regulator as one whose state holds every goal under way.
"""

from dataclasses import dataclass

import numpy as np

from so101_controllers.laws.base import LawContext, gain
from so101_controllers.laws.feedforward import cancelled_disturbance, motion_torque
from so101_controllers.laws.torque import TorqueGains, TorqueLaw, Tracking
from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_estimation.estimator.estimate import Estimate

SOLVE_TIME = 2.0  # [s] of Riccati steps in a fresh solution; the loop settles in a twentieth


@dataclass(frozen=True)
class LqrGains(TorqueGains):
    """The cost is error² + (speed * error')² + (effort * gap)² + (chatter * gap')²."""

    speed: float = gain(0.0, 0.0, 0.2, "[s] Weight of the error's speed")
    effort: float = gain(0.3, 0.02, 5.0, "Weight of the feedback's gap")
    chatter: float = gain(0.002, 0.0, 0.1, "[s] Weight of that gap's rate of change")


def sampled_joints(inertia: Vector, lag: Vector, period: float) -> tuple[Matrix, Matrix]:
    """A (6, 3, 3) and B (6, 3, 1) of inertia * e'' + lag * e' = gap, for the gap's change."""
    settling = inertia / lag
    gained = -np.expm1(-period / settling)
    a = np.zeros((JOINT_COUNT, 3, 3))
    a[:, 0, 0] = a[:, 2, 2] = 1.0
    a[:, 0, 1], a[:, 1, 1] = settling * gained, 1.0 - gained
    a[:, 0, 2], a[:, 1, 2] = (period - settling * gained) / lag, gained / lag
    return a, a[:, :, 2:]


class Lqr(TorqueLaw):
    """One Riccati step a cycle keeps the feedback optimal as pose, payload and model change."""

    gains: LqrGains = LqrGains()
    feedback: Matrix  # (6, 3) the gap's change per error, speed error and last gap

    def __init__(self, context: LawContext) -> None:
        super().__init__(context)
        self._cost_to_go = np.zeros((JOINT_COUNT, 3, 3))
        self._gap = np.zeros(JOINT_COUNT)

    def reset(self) -> None:
        super().reset()
        self._gap = np.zeros(JOINT_COUNT)

    def torque(self, estimate: Estimate, tracking: Tracking) -> Vector:
        self._update_feedback(estimate)
        state = np.column_stack([tracking.error, tracking.speed_error, -self._gap])
        self._gap = self._gap + (self.feedback * state).sum(axis=1)
        torque = motion_torque(self.context, estimate, tracking.wanted)
        return torque - cancelled_disturbance(estimate) + estimate.joints.stiffness * self._gap

    def _update_feedback(self, estimate: Estimate) -> None:
        gains, joints, period = self.gains, estimate.joints, self.context.period
        inertia = (joints.inertia + estimate.link_inertia) / joints.stiffness
        a, b = sampled_joints(inertia, joints.damping / joints.stiffness, period)
        weights = np.diag(np.square([1.0, gains.speed, gains.effort]))
        # The first cycle is the dry one, before torque is on.
        for _ in range(1 if self._cost_to_go.any() else round(SOLVE_TIME / period)):
            ahead = self._cost_to_go + weights
            pull = b.transpose(0, 2, 1) @ ahead
            feedback = pull @ a / (pull @ b + (gains.chatter / period) ** 2)
            cost = a.transpose(0, 2, 1) @ ahead @ (a - b @ feedback)
            self._cost_to_go = 0.5 * (cost + cost.transpose(0, 2, 1))
        self.feedback = feedback[:, 0]
