"""One marker in one image, as a measurement of the base's pose."""

import math
from typing import NamedTuple

import numpy as np

from so101_description.model.wheels import turning
from so101_description.robot import Matrix, Vector

# Standard deviations, all chosen. All but the first move a marker's four corners together.
CORNER_NOISE_PX = 0.7
AIM_NOISE = 0.004, 0.01  # [rad] across, and up: the camera's mount, and a floor that is not flat
PLACE_NOISE = 0.005  # [m] of the marker, as it was measured
TIME_NOISE = 0.03  # [s] of the image's time


class Sighting(NamedTuple):
    marker: int
    time: float  # [s] on the arm's clock
    rays: Matrix  # (4, 2) x / z and y / z of its corners, in the camera's frame
    corners: Matrix  # (4, 3) [m] where they are in the room
    camera_from_base: Matrix  # of the base's frame on the floor
    focal_px: float
    distance: float  # [m] roughly

    def errors(self, pose: Vector) -> Vector:
        """The rays that were seen, less those that a base at `pose` would see."""
        in_base = (self.corners - (pose[0], pose[1], 0.0)) @ turning(pose[2])
        seen = in_base @ self.camera_from_base[:3, :3].T + self.camera_from_base[:3, 3]
        return (self.rays - seen[:, :2] / seen[:, 2:].clip(0.01)).ravel()

    def noise(self, velocity: Vector) -> Matrix:
        """The covariance of `errors`, for a base that had this twist."""
        sweep = abs(velocity[2]) + math.hypot(*velocity[:2]) / self.distance
        shared = np.square(AIM_NOISE) + (PLACE_NOISE / self.distance) ** 2
        shared[0] += (TIME_NOISE * sweep) ** 2
        own = (CORNER_NOISE_PX / self.focal_px) ** 2
        return own * np.eye(self.rays.size) + np.kron(np.ones((4, 4)), np.diag(shared))
