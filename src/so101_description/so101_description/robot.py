"""The robot as data: its joints, its named poses, and the arrays that follow the joints."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from so101_description.errors import So101Error

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

JOINT_NAMES = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
JOINT_COUNT = len(JOINT_NAMES)
ARM = slice(0, 5)  # the joints that place the tool; tracking error is scored over these
WRIST_ROLL = JOINT_NAMES.index("wrist_roll")
GRIPPER = JOINT_NAMES.index("gripper")
TOOL_FRAME = "gripper_frame_link"

TICK = 2 * math.pi / 4096  # [rad] one encoder count
GRIPPER_CLOSED = -0.1745  # [rad] the jaw at its calibration's `range_min`


class JointLimits(NamedTuple):
    """The range of each joint [rad]."""

    lower: Vector
    upper: Vector


# [rad], in JOINT_NAMES order.
NAMED_POSES = {
    "rest": (0.0, -1.72, 1.57, 1.05, 0.0, -0.15),  # folded: torque may go off here
    "zero": (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),  # upper arm upright, forearm level
    "ready": (0.0, -0.5, 0.4, 0.9, 0.0, 0.3),  # over the table, far from limits and singularities
}


class UnknownPoseError(So101Error):
    """No pose has that name."""


def named_pose(name: str) -> Vector:
    """The joint angles [rad] of one of NAMED_POSES."""
    if name not in NAMED_POSES:
        raise UnknownPoseError(f"no pose is named {name!r}; choose from {', '.join(NAMED_POSES)}")
    return np.array(NAMED_POSES[name])


def as_pose(angles: ArrayLike) -> Vector:
    """A copy of `angles` as a Vector, once they are known to be six finite numbers."""
    q = np.array(angles, dtype=np.float64)
    if q.shape != (JOINT_COUNT,) or not math.isfinite(q.dot(q)):
        raise So101Error(f"a pose must be {JOINT_COUNT} finite angles in radians, not {q.tolist()}")
    return q


def is_folded(q: Vector) -> bool:
    """Whether the upper arm lies back and the forearm lies on it, so that torque may go off.

    Recorded arms rest at shoulder_lift -1.62 to -1.74 and elbow_flex 1.62 to 1.68; the margin
    allows for zeros that differ by several degrees.
    """
    return bool(q[1] <= -1.5 and q[2] >= 1.35)
