"""Rigid transforms as 4 x 4 arrays, and the only place where quaternions change their order.

`a_from_b` takes a point in frame b to frame a, so neighbouring names match in a product:
`base_from_tool = base_from_wrist @ wrist_from_tool`.
"""

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat, quat2mat

from so101_description.errors import So101Error
from so101_description.robot import Matrix, Vector


def pose_from_rpy(position: ArrayLike, rpy: ArrayLike = (0.0, 0.0, 0.0)) -> Matrix:
    """A transform from a position [m] and turns [rad] about the fixed x, y and z, as in URDF."""
    return _pose(position, euler2mat(*np.asarray(rpy, dtype=np.float64)))


def pose_from_xyzw(position: ArrayLike, xyzw: ArrayLike) -> Matrix:
    """A transform from a position [m] and a quaternion in ROS's order, of any length but zero."""
    x, y, z, w = quaternion = np.asarray(xyzw, dtype=np.float64)
    if not 1e-6 < np.linalg.norm(quaternion) < np.inf:
        raise So101Error(f"{quaternion.tolist()} is not a rotation; give a unit quaternion x y z w")
    return _pose(position, quat2mat([w, x, y, z]))


def xyzw_of(pose: Matrix) -> Vector:
    """The unit quaternion, in ROS's order, of a transform or a rotation matrix."""
    w, x, y, z = mat2quat(pose[:3, :3])
    return np.array([x, y, z, w])


def inverse(a_from_b: Matrix) -> Matrix:
    """b_from_a."""
    rotation = a_from_b[:3, :3].T
    return _pose(-rotation @ a_from_b[:3, 3], rotation)


def _pose(position: ArrayLike, rotation: Matrix) -> Matrix:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, position
    return pose
