"""The baseline: LeRobot's behaviour."""

from so101_controllers.laws.base import Law
from so101_controllers.targets.basic import Target
from so101_description.robot import Vector
from so101_description.servo.profile import LEROBOT_SETTINGS
from so101_estimation.estimator.estimate import Estimate


class Direct(Law):
    """The goal is the target, and the servos keep LeRobot's settings, firmware ramp included."""

    settings = LEROBOT_SETTINGS
    corrects = False

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        return target.sample(time).position
