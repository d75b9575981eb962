"""Where the tool and the links are, and how freely the tool can move."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.model.frames import inverse, pose_from_rpy
from so101_description.robot import ARM, SO101, Matrix, RobotSpec, Vector
from so101_description.servo.profile import Profile
from so101_estimation.identification import zeros


class Kinematics:
    """Forward kinematics of a tool at `tool_point` [m] in the tool frame. One per thread."""

    def __init__(self, tool_point: ArrayLike = (0.0, 0.0, 0.0), spec: RobotSpec = SO101) -> None:
        self._model = ArmModel(spec=spec)
        self.frame_from_tool = pose_from_rpy(tool_point)

    @classmethod
    def of(cls, profile: Profile) -> Self:
        """For the robot that a profile describes, and its measured tool."""
        return cls(zeros.tool_point(profile), profile.spec)

    def base_from_tool(self, q: Vector) -> Matrix:
        """The tool's pose. Its z axis is the approach direction, along the fingers."""
        return self._model.tool_pose(q).dot(self.frame_from_tool)

    def transform(self, q: Vector, into: str, source: str) -> Matrix:
        """`into`_from_`source`, for two links."""
        links = self._model.spec.links
        for name in (into, source):
            if name not in links:
                raise So101Error(f"no link is named {name!r}; choose from {', '.join(links)}")
        frames = self._model.link_poses(q)
        return inverse(frames[links.index(into)]) @ frames[links.index(source)]

    def jacobian(self, q: Vector) -> Matrix:
        """6 x 6: joint speeds to the tool's linear, then angular, velocity, in the base's axes."""
        jacobian = self._model.tool_jacobian(q)
        if self.frame_from_tool[:3, 3].any():
            lever = self._model.tool_pose(q)[:3, :3] @ self.frame_from_tool[:3, 3]
            jacobian[:3] += np.cross(jacobian[3:], lever, axis=0)
        return jacobian

    def speed_gains(self, q: Vector) -> Vector:
        """Tool speed per joint speed [m/rad] in the three principal directions, best first."""
        return np.asarray(np.linalg.svd(self.jacobian(q)[:3, ARM], compute_uv=False), np.float64)

    def manipulability(self, q: Vector) -> float:
        """Yoshikawa's measure for the tool's position, sqrt(det(J Jᵀ)) [m³]; 0 if singular."""
        return float(self.speed_gains(q).prod())
