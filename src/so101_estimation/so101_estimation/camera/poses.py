"""Rigid transforms as 4 x 4 matrices."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from so101_description.robot import Matrix, Vector


def pose_from(position: ArrayLike, rotation: Rotation) -> Matrix:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.as_matrix(), position
    return pose


def to_pose(six: Vector) -> Matrix:
    """The transform with a position [m] and then a rotation vector [rad]."""
    return pose_from(six[:3], Rotation.from_rotvec(six[3:]))


def to_six(pose: Matrix) -> Vector:
    """The inverse of `to_pose`; also takes a stack of poses."""
    rotation = Rotation.from_matrix(pose[..., :3, :3]).as_rotvec()
    return np.concatenate([pose[..., :3, 3], rotation], axis=-1)


def transform(a_from_b: Matrix, points_in_b: Matrix) -> Matrix:
    return points_in_b @ a_from_b[:3, :3].T + a_from_b[:3, 3]


def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0.0, 0.0, 1.0)) -> Matrix:
    """The pose of a camera at `eye` that has `target` in the middle of its image."""
    forward = np.subtract(target, eye, dtype=float)
    right = np.cross(forward, np.asarray(up, float))
    axes = np.column_stack([right, np.cross(forward, right), forward])
    return pose_from(eye, Rotation.from_matrix(axes / np.linalg.norm(axes, axis=0)))
