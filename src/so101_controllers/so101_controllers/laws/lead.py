"""The simplest improvement on `direct`."""

from dataclasses import dataclass

from so101_controllers.laws.base import Gains, Law, gain
from so101_controllers.laws.feedforward import setpoint_ahead
from so101_controllers.targets.basic import Target
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate


@dataclass(frozen=True)
class LeadGains(Gains):
    factor: float = gain(1.0, 0.0, 20.0, "On the lead. More than 1 also makes up for some lag")


class Lead(Law):
    """The goal is the target, one dead time and half a period ahead. The lag and the sag remain."""

    gains: LeadGains = LeadGains()
    tunable = ("factor",)

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        lead = self.context.profile.joints.dead_time + 0.5 * self.context.period
        return setpoint_ahead(target, time, self.gains.factor * lead).position
