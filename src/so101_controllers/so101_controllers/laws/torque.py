"""The frame of a law that decides a torque. Friction, dead band and dead time are met here."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from so101_controllers.laws.base import Gains, Law, LawContext, gain
from so101_controllers.laws.feedforward import goal_for, setpoint_ahead, with_friction
from so101_controllers.laws.resting import Rest
from so101_controllers.laws.slack import Slack, calm
from so101_controllers.targets.basic import Setpoint, Target
from so101_description.robot import TICK, Vector
from so101_estimation.estimator.estimate import Estimate


@dataclass(frozen=True)
class TorqueGains(Gains):
    slide_speed: float = gain(0.02, 0.002, 0.5, "[rad/s] Friction is fully met above this speed")
    approach_rate: float = gain(10.0, 0.0, 40.0, "[1/s] How strongly an error asks for sliding")
    tolerance: float = gain(0.0007, 0.0, 0.02, "[rad] An error this small is left alone at rest")


class Tracking(NamedTuple):
    """The task of one cycle. Errors are taken when its goal starts to act, a dead time on."""

    wanted: Setpoint  # the target, midway through the period in which the goal acts
    error: Vector  # [rad] target less arm
    speed_error: Vector  # [rad/s]


class TorqueLaw(Law):
    """A subclass says which torque it wants, as if the joints had no friction and no delay."""

    gains: TorqueGains = TorqueGains()

    def __init__(self, context: LawContext) -> None:
        super().__init__(context)
        self._rest, self._slack = Rest(context), Slack(context.period)

    def __init_subclass__(cls) -> None:
        # The tolerance decides how the arm rests, which a search on moving paths does not see.
        cls.tunable = tuple(gain.name for gain in fields(cls.gains) if gain.name != "tolerance")

    def reset(self) -> None:
        self._rest.reset()

    @abstractmethod
    def torque(self, estimate: Estimate, tracking: Tracking) -> Vector:
        """[N m] for the links, the rotors and the damping."""

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        gains, half = self.gains, 0.5 * self.context.period
        wanted = setpoint_ahead(target, time + half, estimate.lead)
        at_onset = wanted.shifted(-half)
        error = at_onset.position - estimate.position_ahead
        speed_error = at_onset.velocity - estimate.velocity_ahead
        slack = self._slack.update(estimate, error, wanted.velocity)
        firm, tolerance = calm(slack), gains.tolerance + slack

        # Where there is play, the law's feedback gives way to the servo's own, which is stable.
        torque = self.torque(estimate, Tracking(wanted, firm * error, firm * speed_error))
        torque += (1.0 - firm) * estimate.joints.stiffness * error
        # Within the tolerance friction is left to hold the joint, or it would hunt.
        beyond = error - np.minimum(np.maximum(error, -tolerance), tolerance)
        way = np.tanh((wanted.velocity + firm * gains.approach_rate * beyond) / gains.slide_speed)
        drive = with_friction(estimate, torque, wanted.velocity, way)
        goal = goal_for(self.context, estimate, drive, wanted.velocity)
        return self._rest.goal(goal, estimate, wanted, tolerance + 0.5 * TICK)
