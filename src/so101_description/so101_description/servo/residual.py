"""A small learned torque on top of the joint equation, kept in a profile's `residual` section.

Per joint it is the sum of three piecewise-linear tables, and never more than `bound`:

    load(position) + drag(position) * tanh(velocity / SLIDING) + curve(velocity)

They stand for a cable's pull or a wrong mass, for friction that varies along the travel, and for
damping that is not linear. Tables are zero wherever the logs did not go.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from so101_description.robot import JOINT_COUNT, JOINT_NAMES, Matrix, Vector
from so101_description.servo.profile import Profile, ProfileError

SECTION = "residual"
POSITION_KNOTS, SPEED_KNOTS = 63, 13
POSITION_STEP = 0.1  # [rad] between knots, which are centred on zero
SPEED_SCALE, SPEED_STEP = 0.1, 0.75  # knots lie at SPEED_SCALE * sinh(k * SPEED_STEP) [rad/s]
SLIDING = 0.05  # [rad/s]
WEIGHT_COUNT = 2 * POSITION_KNOTS + SPEED_KNOTS  # load, drag, curve
LARGEST_BOUND = 0.5  # [N m] a quarter of the weaker servo's rating


@dataclass(frozen=True)
class Residual:
    weights: Matrix  # [N m] a row per joint
    bound: Vector  # [N m]

    @classmethod
    def of(cls, profile: Profile) -> "Residual | None":
        """The profile's residual, if it has one."""
        if not (section := profile.sections.get(SECTION)):
            return None
        weights, bound = np.zeros((JOINT_COUNT, WEIGHT_COUNT)), np.zeros(JOINT_COUNT)
        try:
            for name, entry in section.items():
                joint = JOINT_NAMES.index(name)
                weights[joint] = np.reshape(entry["weights"], WEIGHT_COUNT)
                bound[joint] = entry["bound"]
            if np.isfinite(weights).all() and np.all((bound >= 0) & (bound <= LARGEST_BOUND)):
                return cls(weights, bound)
        except (AttributeError, KeyError, TypeError, ValueError):
            pass
        raise ProfileError(f"the profile's `{SECTION}` section is damaged; delete it")

    def to_section(self) -> dict[str, Any]:
        """Plain data, for the joints that have a residual."""
        rows = zip(JOINT_NAMES, self.bound.round(4), self.weights.round(4) + 0.0, strict=True)
        return {
            name: {"bound": float(bound), "weights": weights.tolist()}
            for name, bound, weights in rows
            if weights.any()
        }

    def torque(self, position: Vector, velocity: Vector) -> Vector:
        """[N m] that the drive must supply beyond the equation's."""
        return _torque(self.weights, self.bound, position, velocity)


@njit(cache=True)
def features(position: float, velocity: float) -> Vector:
    """What each of one joint's weights is multiplied by."""
    row = np.zeros(WEIGHT_COUNT)
    place = position / POSITION_STEP
    _spread(row[:POSITION_KNOTS], place, 1.0)
    _spread(row[POSITION_KNOTS : 2 * POSITION_KNOTS], place, math.tanh(velocity / SLIDING))
    _spread(row[2 * POSITION_KNOTS :], math.asinh(velocity / SPEED_SCALE) / SPEED_STEP, 1.0)
    return row


@njit(cache=True)
def _spread(knots: Vector, place: float, amount: float) -> None:
    """Share `amount` between the two knots around `place`, which counts from the middle one."""
    place += (len(knots) - 1) / 2
    if 0.0 <= place < len(knots) - 1:
        below = int(place)
        knots[below], knots[below + 1] = amount * (below + 1 - place), amount * (place - below)


@njit(cache=True)
def _torque(weights: Matrix, bound: Vector, position: Vector, velocity: Vector) -> Vector:
    torque = np.empty(JOINT_COUNT)
    for joint in range(JOINT_COUNT):
        total = np.sum(weights[joint] * features(position[joint], velocity[joint]))
        torque[joint] = min(max(total, -bound[joint]), bound[joint])
    return torque
