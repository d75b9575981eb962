"""Between standard messages and the project's arrays."""

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion
from sensor_msgs.msg import JointState

from so101_description.errors import So101Error
from so101_description.model.frames import pose_from_xyzw, xyzw_of
from so101_description.robot import JOINT_COUNT, JOINT_NAMES, Mask, Matrix, Vector

_NAMES = list(JOINT_NAMES)


class MessageError(So101Error):
    """A message cannot be used. A node logs this and goes on."""


def seconds(stamp: Time | Duration) -> float:
    return stamp.sec + 1e-9 * stamp.nanosec


def to_stamp(time: float) -> Time:
    return Time(sec=int(time // 1), nanosec=int(1e9 * (time % 1)))


def to_duration(span: float) -> Duration:
    return Duration(sec=int(span // 1), nanosec=int(1e9 * (span % 1)))


def joint_state(
    time: float,
    position: Vector,
    velocity: Vector | None = None,
    effort: Vector | None = None,
    joints: Mask | None = None,
) -> JointState:
    """A message of all six joints, or of those in the mask `joints`."""
    message = JointState()
    message.header.stamp = to_stamp(time)
    chosen = slice(None) if joints is None or joints.all() else joints
    message.name = _NAMES if isinstance(chosen, slice) else np.array(_NAMES)[chosen].tolist()
    message.position = position[chosen].tolist()
    if velocity is not None:
        message.velocity = velocity[chosen].tolist()
    if effort is not None:
        message.effort = effort[chosen].tolist()
    return message


def joint_indices(names: list[str]) -> list[int]:
    """Where each of a message's joints stands in JOINT_NAMES."""
    if unknown := [name for name in names if name not in JOINT_NAMES]:
        raise MessageError(f"there is no joint {unknown[0]!r}; an SO-101 has {', '.join(_NAMES)}")
    if len(set(names)) < len(names):
        raise MessageError("a joint is named twice; name each once")
    return [_NAMES.index(name) for name in names]


def by_joint(names: list[str], values: list[float], absent: Vector | float = np.nan) -> Vector:
    """A message's values in JOINT_NAMES order, with `absent` for the joints that it leaves out."""
    if len(names) != len(values):
        raise MessageError(f"it has {len(values)} values for {len(names)} joints; give one each")
    if names == _NAMES:
        return np.array(values, np.float64)
    vector = np.full(JOINT_COUNT, absent, np.float64)
    vector[joint_indices(names)] = values
    return vector


def to_point(position: Vector) -> Point:
    x, y, z = position.tolist()
    return Point(x=x, y=y, z=z)


def to_pose(transform: Matrix) -> Pose:
    """The message for a 4x4 transform."""
    x, y, z, w = map(float, xyzw_of(transform))
    return Pose(position=to_point(transform[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def from_pose(pose: Pose) -> Matrix:
    """The 4x4 transform of a message."""
    at, turn = pose.position, pose.orientation
    return pose_from_xyzw([at.x, at.y, at.z], [turn.x, turn.y, turn.z, turn.w])
