"""Joint names, their order, and the array types that follow that order."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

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
