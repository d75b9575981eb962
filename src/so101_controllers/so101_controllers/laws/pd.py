"""Gravity-compensated PD, with the whole joint equation as feedforward."""

from dataclasses import dataclass

import numpy as np

from so101_controllers.feedforward import (
    cancelled_disturbance,
    goal_for,
    motion_torque,
    setpoint_ahead,
    with_friction,
)
from so101_controllers.laws.base import Gains, Law, LawContext, gain
from so101_controllers.resting import Rest
from so101_controllers.targets import Target
from so101_description.joints import TICK, Vector
from so101_estimation.estimate import Estimate


@dataclass(frozen=True)
class PdGains(Gains):
    stiffness: float = gain(1.5, 0.0, 8.0, "Position gain, as a multiple of the servo's own")
    damping: float = gain(0.02, 0.0, 0.2, "[s] Velocity gain, per unit of the servo's stiffness")
    slide_speed: float = gain(0.02, 0.002, 0.5, "[rad/s] Friction is fully met above this speed")
    approach_rate: float = gain(10.0, 0.0, 40.0, "[1/s] How strongly an error asks for sliding")
    tolerance: float = gain(0.0007, 0.0, 0.02, "[rad] An error this small is left alone at rest")


class Pd(Law):
    """Both errors are taken where the arm will be when the goal starts to act, a dead time on."""

    gains: PdGains = PdGains()

    def __init__(self, context: LawContext) -> None:
        super().__init__(context)
        self._rest = Rest(context)

    def reset(self) -> None:
        self._rest.reset()

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        gains, half = self.gains, 0.5 * self.context.period
        wanted = setpoint_ahead(target, time + half, estimate.lead)
        at_onset = wanted.shifted(-half)
        error = at_onset.position - estimate.position_ahead
        speed_error = at_onset.velocity - estimate.velocity_ahead

        torque = motion_torque(self.context, estimate, wanted) - cancelled_disturbance(estimate)
        torque += estimate.joints.stiffness * (
            gains.stiffness * error + gains.damping * speed_error
        )
        # Within the tolerance friction is left to hold the joint, or it would hunt.
        beyond = error - np.minimum(np.maximum(error, -gains.tolerance), gains.tolerance)
        way = np.tanh((wanted.velocity + gains.approach_rate * beyond) / gains.slide_speed)
        drive = with_friction(estimate, torque, wanted.velocity, way)
        goal = goal_for(self.context, estimate, drive, wanted.velocity)
        return self._rest.goal(goal, estimate, wanted, gains.tolerance + 0.5 * TICK)
