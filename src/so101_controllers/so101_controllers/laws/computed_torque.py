"""Computed torque: the inverse dynamics at the arm's own state, for a chosen acceleration."""

from dataclasses import dataclass

from so101_controllers.laws.base import gain
from so101_controllers.laws.feedforward import cancelled_disturbance, motion_torque
from so101_controllers.laws.torque import TorqueGains, TorqueLaw, Tracking
from so101_controllers.targets.basic import Setpoint
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate

# Of the loop rate: a sampled loop that asks for more than this rings.
FASTEST_SHARE = 0.5


@dataclass(frozen=True)
class ComputedTorqueGains(TorqueGains):
    frequency: float = gain(22.0, 1.0, 80.0, "[rad/s] Natural frequency of every joint's error")
    damping_ratio: float = gain(0.8, 0.2, 3.0, "Of every joint's error")


class ComputedTorque(TorqueLaw):
    """Every joint's error obeys e'' + 2 ζ ω e' + ω² e = 0, whatever the pose and the payload."""

    gains: ComputedTorqueGains = ComputedTorqueGains()

    def torque(self, estimate: Estimate, tracking: Tracking) -> Vector:
        period, (wanted, error, speed_error) = self.context.period, tracking
        frequency = min(self.gains.frequency, FASTEST_SHARE / period)
        correction = frequency * (frequency * error + 2.0 * self.gains.damping_ratio * speed_error)
        # The arm's speed comes by way of its error, so that when play eases the feedback off, the
        # servo's damping is no longer cancelled either.
        velocity = wanted.shifted(-0.5 * period).velocity - speed_error
        onset = Setpoint(estimate.position_ahead, velocity, wanted.acceleration + correction)
        motion = onset.shifted(0.5 * period)
        return motion_torque(self.context, estimate, motion) - cancelled_disturbance(estimate)
