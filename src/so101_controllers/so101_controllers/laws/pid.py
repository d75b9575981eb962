"""PID on top of the feedforward. Its integral stands in for the estimator's disturbance."""

from dataclasses import dataclass

import numpy as np

from so101_controllers.laws.base import LawContext, gain
from so101_controllers.laws.feedforward import motion_torque
from so101_controllers.laws.integral import Integral
from so101_controllers.laws.torque import TorqueGains, TorqueLaw, Tracking
from so101_controllers.targets.basic import Target
from so101_description.robot import TICK, Vector
from so101_estimation.estimator.estimate import Estimate

LARGEST_ERROR = 0.02  # [rad] integrated; more is a move under way, not a steady load


@dataclass(frozen=True)
class PidGains(TorqueGains):
    stiffness: float = gain(3.0, 0.0, 8.0, "Position gain, as a multiple of the servo's own")
    integral: float = gain(8.0, 0.0, 60.0, "[1/s] Gap per integrated error")
    damping: float = gain(0.014, 0.0, 0.2, "[s] Gap per error in speed")


class Pid(TorqueLaw):
    """The derivative is the target's own speed less the arm's, so a jump of it does not kick."""

    gains: PidGains = PidGains()

    def __init__(self, context: LawContext) -> None:
        super().__init__(context)
        self._integral = Integral(context)

    def reset(self) -> None:
        super().reset()
        self._integral.reset()

    def torque(self, estimate: Estimate, tracking: Tracking) -> Vector:
        gains, (wanted, error, speed_error) = self.gains, tracking
        # A stuck joint cannot answer a fraction of a tick, and integrating that would make it hunt.
        felt = np.clip(error, -LARGEST_ERROR, LARGEST_ERROR)
        felt[np.abs(error) + np.abs(wanted.velocity) < gains.tolerance + 1.5 * TICK] = 0.0
        gap = gains.stiffness * error + gains.damping * speed_error
        gap += self._integral.advance(gains.integral * felt, estimate.reading)
        return motion_torque(self.context, estimate, wanted) + estimate.joints.stiffness * gap

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        return self._integral.asking(super().goal(estimate, target, time))
