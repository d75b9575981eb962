"""The published baseline: feedforward from the target, and PI on the reading.

goal = target(t + lead) + lag * velocity + inertia * acceleration + 0.2 e + 2 ∫e
"""

from dataclasses import dataclass

import numpy as np

from so101_controllers.laws.base import Gains, Law, LawContext, gain
from so101_controllers.laws.feedforward import setpoint_ahead
from so101_controllers.laws.integral import Integral
from so101_controllers.targets.basic import Target
from so101_description.robot import JOINT_COUNT, Vector
from so101_estimation.estimator.estimate import Estimate

PUBLISHED_LEAD, PUBLISHED_LAG, PUBLISHED_INERTIA = 0.033, 0.106, 0.0023  # [s], [s], [s²]


@dataclass(frozen=True)
class PiGains(Gains):
    proportional: float = gain(0.2, 0.0, 6.0, "Goal per error")
    integral: float = gain(2.0, 0.0, 80.0, "[1/s] Goal per integrated error")


class Pi(Law):
    """With the published constants. It uses neither the profile nor the estimator."""

    gains: PiGains = PiGains()
    tunable = ("proportional", "integral")

    def __init__(self, context: LawContext) -> None:
        super().__init__(context)
        self._integral = Integral(context)

    def reset(self) -> None:
        self._integral.reset()

    def constants(self, position: Vector) -> tuple[Vector, Vector | float, Vector | float]:
        """The lead [s], lag [s] and inertia [s²] of the feedforward."""
        return np.full(JOINT_COUNT, PUBLISHED_LEAD), PUBLISHED_LAG, PUBLISHED_INERTIA

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        reading = estimate.reading
        lead, lag, inertia = self.constants(reading.position)
        position, velocity, acceleration = setpoint_ahead(target, time, lead)
        error = target.sample(time).position - reading.position
        goal = position + lag * velocity + inertia * acceleration + self.gains.proportional * error
        goal += self._integral.advance(self.gains.integral * error, reading)
        return self._integral.asking(goal)


class FittedPi(Pi):
    """With the same three constants taken from the profile, joint by joint."""

    def constants(self, position: Vector) -> tuple[Vector, Vector, Vector]:
        joints = self.context.profile.joints
        inertia = joints.inertia + np.diagonal(self.context.model.mass_matrix(position))
        stiffness = joints.stiffness * (1.0 - joints.load_friction)  # what friction leaves of it
        lead = joints.dead_time + 0.5 * self.context.period
        return lead, joints.damping / stiffness, inertia / stiffness
