"""The simplest improvement on `direct`."""

from so101_controllers.laws.base import Law
from so101_controllers.laws.feedforward import setpoint_ahead
from so101_controllers.targets.basic import Target
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate


class Lead(Law):
    """The goal is the target, one dead time and half a period ahead. The lag and the sag remain."""

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        dead_time = self.context.profile.joints.dead_time
        return setpoint_ahead(target, time + 0.5 * self.context.period, dead_time).position
