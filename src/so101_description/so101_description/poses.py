"""Poses with names."""

import numpy as np

from so101_description.errors import So101Error
from so101_description.joints import Vector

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


def is_folded(q: Vector) -> bool:
    """Whether the upper arm lies back and the forearm lies on it, so that torque may go off.

    Recorded arms rest at shoulder_lift -1.62 to -1.74 and elbow_flex 1.62 to 1.68; the margin
    allows for zeros that differ by several degrees.
    """
    return bool(q[1] <= -1.5 and q[2] >= 1.35)
