"""The frame of a law that yields: weight and friction are met, and a push is not fought."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from so101_controllers.laws.base import Gains, Law, LawContext, gain
from so101_controllers.laws.feedforward import (
    goal_for,
    motion_torque,
    setpoint_ahead,
    with_friction,
)
from so101_controllers.laws.torque import Tracking
from so101_controllers.laws.touch.friction import FrictionHelp
from so101_controllers.laws.touch.sensing import carried_mass, felt_force
from so101_controllers.targets.basic import Setpoint, Target
from so101_description.model.dynamics import GRAVITY
from so101_description.robot import GRIPPER, JOINT_COUNT, Vector
from so101_estimation.estimator.estimate import Estimate

# The guard counts the drive that meets a loaded gear's friction as force, so it gets this room.
BUDGET_FACTOR, BUDGET_MARGIN = 1.4, 2.0  # -, [N]


@dataclass(frozen=True)
class CompliantGains(Gains):
    max_force: float = gain(15.0, 0.5, 30.0, "[N] The most that the tool presses with")
    friction: float = gain(0.75, 0.0, 0.9, "The share of friction met in a joint that is pushed")
    payload: float = gain(0.0, 0.0, 0.5, "[kg] Carried at the tool, beyond the profile's")


class Effort(NamedTuple):
    """What a compliant law wants of the joints."""

    torque: Vector  # [N m] on the surroundings
    velocity: Vector  # [rad/s] whose damping and friction are met in full


class CompliantLaw(Law):
    """A subclass says how the arm should press, as if it had no weight, friction or delay.

    The disturbance is never cancelled, so nothing integrates against a contact.
    """

    yields = True
    gains: CompliantGains = CompliantGains()

    def __init__(self, context: LawContext) -> None:
        super().__init__(context)
        self._friction = FrictionHelp(context)
        self.reset()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "gains":
            self.check(value)
        super().__setattr__(name, value)

    def check(self, gains: Any) -> None:
        """Raise a So101Error for gains that this arm cannot render stably."""

    @property
    def force_budget(self) -> float:
        return BUDGET_FACTOR * self.gains.max_force + BUDGET_MARGIN

    def reset(self) -> None:
        self._friction.reset()

    @abstractmethod
    def effort(self, estimate: Estimate, tracking: Tracking) -> Effort:
        """The effort of all six joints. `jaw_torque` keeps the jaw on its target."""

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        half, here = 0.5 * self.context.period, estimate.position_ahead
        wanted = self._wanted(estimate, target, time + half)
        at_onset = wanted.shifted(-half)
        errors = at_onset.position - here, at_onset.velocity - estimate.velocity_ahead
        torque, velocity = self.effort(estimate, Tracking(wanted, *errors))
        motion = Setpoint(here, velocity, wanted.acceleration)
        unbalanced = torque + self.felt_force(estimate) @ estimate.jacobian[:3]
        way = self._friction.way(estimate, velocity, unbalanced, self.gains.friction)
        torque = torque + motion_torque(self.context, estimate, motion)
        carried = carried_mass(estimate, self.context.profile, self.gains.payload)
        torque += (carried - estimate.payload) * GRAVITY * estimate.jacobian[2]
        drive = with_friction(estimate, torque, velocity, way)
        return goal_for(self.context, estimate, drive, velocity)

    def felt_force(self, estimate: Estimate) -> Vector:
        """[N, base axes] on the tool, without the weight that this law carries."""
        return felt_force(estimate, self.context.profile, self.gains.payload)

    def _wanted(self, estimate: Estimate, target: Target, time: float) -> Setpoint:
        return setpoint_ahead(target, time, estimate.lead)


def jaw_torque(estimate: Estimate, tracking: Tracking) -> Vector:
    """[N m] Zero but for the jaw, which follows its target with the servo's own stiffness."""
    torque = np.zeros(JOINT_COUNT)
    torque[GRIPPER] = estimate.joints.stiffness[GRIPPER] * tracking.error[GRIPPER]
    return torque


def share_within(force: Vector, most: float) -> float:
    """The factor, 1 at most, that brings a force's length down to `most` [N]."""
    return most / max(math.hypot(*force.tolist()), most)
