"""The arm floats, and is moved by hand."""

from dataclasses import dataclass

import numpy as np

from so101_controllers.laws.base import gain
from so101_controllers.laws.torque import Tracking
from so101_controllers.laws.touch.compliant import CompliantGains, CompliantLaw, Effort
from so101_controllers.targets.basic import Setpoint, Target
from so101_description.robot import JOINT_COUNT
from so101_estimation.estimator.estimate import Estimate

HELPED_SPEED = 1.0  # [rad/s] beyond this the servos' damping acts in full


@dataclass(frozen=True)
class GuideGains(CompliantGains):
    max_force: float = gain(4.0, 0.5, 30.0, "[N] The most that the tool presses with")
    friction: float = gain(0.6, 0.0, 0.9, "The share of friction met in a joint that is pushed")
    lightness: float = gain(0.3, 0.0, 0.6, "The share of the servos' damping that is cancelled")


class Guide(CompliantLaw):
    """Carries the weight and helps against friction. It ignores the target.

    What is left of the friction holds the arm wherever it is let go.
    """

    yields = False  # it has no target to come back to
    gains: GuideGains = GuideGains()
    push = np.zeros(JOINT_COUNT)  # [N m] on the hand; assign others at any time

    def effort(self, estimate: Estimate, tracking: Tracking) -> Effort:
        speed = np.clip(estimate.velocity_ahead, -HELPED_SPEED, HELPED_SPEED)
        helped = self.gains.lightness * self._friction.trust * np.abs(self._friction.sliding)
        return Effort(self.push + helped * estimate.joints.damping * speed, np.zeros(JOINT_COUNT))

    def _wanted(self, estimate: Estimate, target: Target, time: float) -> Setpoint:
        return Setpoint.at_rest(estimate.position_ahead)
