"""The robot as data: its joints, links and named poses, and the arrays that follow the joints."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from so101_description.errors import So101Error

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Pair: TypeAlias = tuple[str, str]  # the names of two bodies

TICK = 2 * math.pi / 4096  # [rad] one encoder count


class JointLimits(NamedTuple):
    """The range of each joint [rad]."""

    lower: Vector
    upper: Vector


class UnknownPoseError(So101Error):
    """No pose has that name."""


class ModelError(So101Error):
    """No model has that name, or the robot is of another one."""


@dataclass(frozen=True)
class BaseSpec:
    """A base on omni wheels. Its frame is on the floor under its middle, with x forward."""

    wheels: tuple[str, ...]
    ids: tuple[int, ...]
    bearings: tuple[float, ...]  # [rad] of the wheels from the middle. Each rolls anticlockwise
    radius: float  # [m] of a wheel
    distance: float  # [m] from the middle to a wheel
    top_speed: float  # [rad/s] of a wheel
    mount: tuple[float, float, float]  # [m] where the arm's base frame is
    deck: float  # [m] the height of the plate that the arm stands on
    deck_width: float  # [m] across its flats


@dataclass(frozen=True)
class RobotSpec:
    """What differs from one kind of arm to another. Sizes, masses and limits are in its URDF.

    The compiled kernels take any chain of five joints and a jaw, each turning about its own z.
    """

    name: str
    joints: tuple[str, ...]  # from the base out; every Vector of angles is in this order
    ids: tuple[int, ...]  # of the joints' servos, as they are when set up
    xacro: Path  # expands to the URDF, given the arguments `meshes` and `prefix`
    links: tuple[str, ...]  # the base, the link that each joint turns, and the tool's frame
    pan_axis: tuple[float, float]  # [m] x and y of the first joint's axis, in the base frame
    jaw_closed: float  # [rad] the jaw at its calibration's `range_min`
    poses: Mapping[str, tuple[float, ...]] = field(hash=False)  # [rad]
    folded: Mapping[str, tuple[float, float]] = field(hash=False)  # [rad] of the joints that count
    folded_pairs: tuple[Pair, ...]  # links that rest on each other in a folded arm
    model: str = "so101"  # as `--model` takes it
    meshes: str = "Simulation/SO101/assets"  # the folder of them in TheRobotStudio/SO-ARM100
    base: BaseSpec | None = None  # what the arm rides on, if anything

    @property
    def base_frame(self) -> str:
        return self.links[0]

    @property
    def jaw_link(self) -> str:
        return self.links[-2]

    @property
    def tool_frame(self) -> str:
        return self.links[-1]

    def pose(self, name: str) -> Vector:
        """The joint angles [rad] of a pose with a name, such as "rest" or "ready"."""
        if name not in self.poses:
            known = ", ".join(self.poses)
            raise UnknownPoseError(f"no pose is named {name!r}; choose from {known}")
        return np.array(self.poses[name])

    def is_folded(self, q: Vector) -> bool:
        """Whether the arm lies on itself, so that torque may go off."""
        index = self.joints.index
        return all(low <= q[index(joint)] <= high for joint, (low, high) in self.folded.items())


SO101 = RobotSpec(
    name="SO-101",
    joints=("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"),
    ids=(1, 2, 3, 4, 5, 6),
    xacro=Path(__file__).parent / "model" / "urdf" / "so101.urdf.xacro",
    links=(
        "base_link",
        "shoulder_link",
        "upper_arm_link",
        "lower_arm_link",
        "wrist_link",
        "gripper_link",
        "moving_jaw_so101_v1_link",
        "gripper_frame_link",
    ),
    pan_axis=(0.0388353, 0.0),
    jaw_closed=-0.1745,
    poses={
        "rest": (0.0, -1.72, 1.57, 1.05, 0.0, -0.15),  # folded: torque may go off here
        "zero": (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),  # upper arm upright, forearm level
        "ready": (0.0, -0.5, 0.4, 0.9, 0.0, 0.3),  # over the table, far from limits, not singular
    },
    # The upper arm lies back and the forearm lies on it. Recorded arms rest at shoulder_lift -1.62
    # to -1.74 and elbow_flex 1.62 to 1.68; the margin allows for zeros that differ by some degrees.
    folded={"shoulder_lift": (-math.inf, -1.5), "elbow_flex": (1.35, math.inf)},
    # Recorded arms, whose zeros differ from the model's, overlap here by a centimetre or more.
    folded_pairs=(
        ("shoulder_link", "lower_arm_link"),
        ("shoulder_link", "wrist_link"),
        ("shoulder_link", "gripper_link"),
        ("shoulder_link", "moving_jaw_so101_v1_link"),
        ("upper_arm_link", "wrist_link"),
    ),
)

# The same joints, jaw and poses, on links of other sizes and masses.
SO100 = replace(
    SO101,
    name="SO-100",
    model="so100",
    xacro=SO101.xacro.with_name("so100.urdf.xacro"),
    meshes="Simulation/SO100/assets",
    pan_axis=(0.0452, 0.0),
)


def _lekiwi(arm: RobotSpec, name: str, model: str, underside: float) -> RobotSpec:
    """The wheels are LeRobot's, and the rest is from the URDF of SIGRobotics-UIUC/LeKiwi.

    `underside` [m] is the z of the arm's feet, in its base frame.
    """
    deck, pan_axis = 0.0891, 0.0671
    base = BaseSpec(
        wheels=("base_left_wheel", "base_back_wheel", "base_right_wheel"),
        ids=(7, 8, 9),
        bearings=(math.pi / 3, math.pi, -math.pi / 3),
        radius=0.05,
        distance=0.125,
        top_speed=3000 * TICK,
        mount=(pan_axis - arm.pan_axis[0], 0.0, deck - underside),
        deck=deck,
        deck_width=0.216,
    )
    return replace(arm, name=name, model=model, base=base)


LEKIWI = _lekiwi(SO101, "LeKiwi", "lekiwi", -0.0024)
LEKIWI_SO100 = _lekiwi(SO100, "LeKiwi with an SO-100", "lekiwi100", 0.0)
MODELS = {spec.model: spec for spec in (SO101, SO100, LEKIWI, LEKIWI_SO100)}


def spec_of(model: str | None) -> RobotSpec:
    """The robot that `--model` names, however it is spelt. None is the SO-101."""
    name = re.sub(r"[\s_-]", "", str(model or SO101.model).lower())
    if name not in MODELS:
        raise ModelError(f"there is no model {model!r}; choose from {', '.join(MODELS)}")
    return MODELS[name]


# Short names for what all the models share. Compiled code can read only such constants.
JOINT_NAMES, JOINT_COUNT = SO101.joints, len(SO101.joints)
ARM = slice(0, 5)  # the joints that place the tool; tracking error is scored over these
WRIST_ROLL, GRIPPER = JOINT_NAMES.index("wrist_roll"), JOINT_NAMES.index("gripper")
TOOL_FRAME, GRIPPER_CLOSED, NAMED_POSES = SO101.tool_frame, SO101.jaw_closed, SO101.poses
FINGERTIPS = 0.0063  # [m] beyond the tool's frame, along the fingers
named_pose, is_folded = SO101.pose, SO101.is_folded


def as_pose(angles: ArrayLike) -> Vector:
    """A copy of `angles` as a Vector, once they are known to be six finite numbers."""
    q = np.array(angles, dtype=np.float64)
    if q.shape != (JOINT_COUNT,) or not math.isfinite(q.dot(q)):
        raise So101Error(f"a pose must be {JOINT_COUNT} finite angles in radians, not {q.tolist()}")
    return q
