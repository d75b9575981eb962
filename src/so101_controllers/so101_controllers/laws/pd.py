"""Gravity-compensated PD, with the whole joint equation as feedforward."""

from dataclasses import dataclass

from so101_controllers.laws.base import gain
from so101_controllers.laws.feedforward import cancelled_disturbance, motion_torque
from so101_controllers.laws.torque import TorqueGains, TorqueLaw, Tracking
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate


@dataclass(frozen=True)
class PdGains(TorqueGains):
    stiffness: float = gain(3.0, 0.0, 8.0, "Position gain, as a multiple of the servo's own")
    damping: float = gain(0.014, 0.0, 0.2, "[s] Velocity gain, per unit of the servo's stiffness")


class Pd(TorqueLaw):
    """The gains are low on purpose: the feedforward and the estimator do nearly all the work."""

    gains: PdGains = PdGains()

    def torque(self, estimate: Estimate, tracking: Tracking) -> Vector:
        motion = motion_torque(self.context, estimate, tracking.wanted)
        return self._corrected(motion, estimate, tracking)

    def _corrected(self, motion: Vector, estimate: Estimate, tracking: Tracking) -> Vector:
        """The feedforward `motion` [N m], with the disturbance cancelled and the feedback added."""
        _, error, speed_error = tracking
        feedback = self.gains.stiffness * error + self.gains.damping * speed_error
        return motion - cancelled_disturbance(estimate) + estimate.joints.stiffness * feedback
