"""What IK is asked for: a position, perhaps with an approach direction or a whole orientation."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from so101_description.errors import So101Error
from so101_description.robot import Matrix, Vector

ANGLE_WEIGHT = 0.1  # [m/rad] a radian of error counts as 10 cm, the length of the gripper
MAX_COORDINATE = 1e6  # [m] keeps squares finite; anything past half a metre is unreachable
_IDENTITY = np.eye(4)


class ToolTarget(NamedTuple):
    """A wanted base_from_tool, and how much each of its columns (x, y, z, position) counts.

    Make one with `at` or `posed`. Weights decide the compromise when not all can be met.
    """

    pose: Matrix
    weights: Vector

    @classmethod
    def at(cls, position: ArrayLike, approach: ArrayLike | None = None) -> "ToolTarget":
        """A point [m]; with `approach`, the fingers also point that way: (0, 0, -1) is down."""
        pose = _IDENTITY.copy()
        pose[:3, 3] = _three(position, "position")
        if approach is None:
            return cls(pose, np.array([0.0, 0.0, 0.0, 1.0]))
        direction = _three(approach, "approach direction")
        if not (length := math.hypot(*direction)) > 1e-9:
            raise So101Error("the approach direction is zero; give one such as 0 0 -1 for down")
        pose[:3, 2] = direction / length
        return cls(pose, np.array([0.0, 0.0, ANGLE_WEIGHT, 1.0]))

    @classmethod
    def posed(cls, base_from_tool: Matrix, weight: ArrayLike = ANGLE_WEIGHT) -> "ToolTarget":
        """A whole pose. `weight` [m/rad] is one number, or one for each of the tool's axes.

        With five joints the fingers can only point within the arm's vertical plane, so most
        poses are unreachable and give the weighted compromise as their closest pose.
        """
        pose = np.array(base_from_tool, dtype=np.float64, order="C")
        if pose.shape != (4, 4) or not np.allclose(
            pose[:3, :3].T @ pose[:3, :3], np.eye(3), 0, 1e-5
        ):
            raise So101Error(
                "a pose must be a 4 x 4 rigid transform; see so101_description.model.frames"
            )
        _three(pose[:3, 3], "position")
        weights = np.append(np.broadcast_to(np.asarray(weight, np.float64), 3) / math.sqrt(2), 1.0)
        if not ((weights >= 0) & (weights < 1e3)).all():
            raise So101Error(f"a pose's weight must be from 0 to 1000 m/rad, not {weight!s}")
        return cls(pose, weights)

    @property
    def position(self) -> Vector:
        return self.pose[:3, 3]

    def errors(self, base_from_tool: Matrix) -> tuple[float, float]:
        """How far a pose is off: in position [m], and the worst of the axes that count [rad]."""
        *axes, distance = map(math.hypot, *(base_from_tool - self.pose)[:3].tolist())
        chord = max(compress(axes, self.weights.tolist()), default=0.0)
        return distance, 2 * math.asin(min(chord / 2, 1.0))


def _three(values: ArrayLike, what: str) -> Vector:
    vector = np.asarray(values, dtype=np.float64)
    if vector.shape != (3,) or not math.hypot(*vector.tolist()) < MAX_COORDINATE:
        raise So101Error(f"the {what} must be three finite numbers, not {vector.tolist()}")
    return vector
