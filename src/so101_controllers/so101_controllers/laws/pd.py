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
        wanted, error, speed_error = tracking
        feedback = self.gains.stiffness * error + self.gains.damping * speed_error
        torque = motion_torque(self.context, estimate, wanted) - cancelled_disturbance(estimate)
        return torque + estimate.joints.stiffness * feedback
