"""Square markers that stand upright at known places in a room, and finding them in images."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from so101_description.model.frames import inverse, pose_from_rpy
from so101_description.model.wheels import base_of
from so101_description.robot import Matrix
from so101_description.servo.profile import Profile
from so101_estimation.base.sighting import Sighting
from so101_estimation.camera.board import Image
from so101_estimation.camera.lens import CameraError, opencv
from so101_estimation.camera.mounted import Mount, camera_in
from so101_estimation.camera.poses import transform
from so101_estimation.logs.floor_tables import read_floor_table

COUNT = 50  # in ArUco's dictionary 4X4_50
SIZES = 0.02, 1.0  # [m]
LEAST_SIDE_PX = 20
OUTLINE = np.array([(-0.5, -0.5, 0.0), (0.5, -0.5, 0.0), (0.5, 0.5, 0.0), (-0.5, 0.5, 0.0)])


class Marker(NamedTuple):
    position: tuple[float, float, float]  # [m] of its middle; z is above the floor
    facing: float  # [rad] the direction in which its print looks
    size: float  # [m] the side of its black square

    @property
    def room_from_marker(self) -> Matrix:
        """As a board's frame: x to the right of the print, y down, and z into the paper."""
        return pose_from_rpy(self.position, (-math.pi / 2, 0.0, self.facing + math.pi / 2))

    @property
    def corners(self) -> Matrix:
        """Clockwise from the print's top left."""
        return transform(self.room_from_marker, self.size * OUTLINE)


def dictionary() -> Any:
    aruco = opencv().aruco
    return aruco.getPredefinedDictionary(aruco.DICT_4X4_50)


def read_markers(path: str | Path) -> dict[int, Marker]:
    """A CSV of id, x, y, z, heading and size."""
    columns, place = read_floor_table(Path(path), ("id", "x", "y", "z", "heading", "size"))
    markers = {}
    for row, (number, x, y, z, facing, size) in enumerate(zip(*columns.values(), strict=True)):
        if number not in range(COUNT) or number in markers:
            raise CameraError(
                f"{place(row)}: the id is {number:g}; give each of 0 to {COUNT - 1} only once"
            )
        if not SIZES[0] <= size <= SIZES[1]:
            raise CameraError(
                f"{place(row)}: the size is {size:g} m; give {SIZES[0]:g} to {SIZES[1]:g} m, or "
                "for millimetres name the column size_mm"
            )
        markers[int(number)] = Marker((x, y, z), facing, size)
    return markers


class MarkerFinder:
    """For the profile's camera that is fixed to the robot."""

    def __init__(
        self, profile: Profile, markers: Mapping[int, Marker], camera: str | None = None
    ) -> None:
        self.camera, self._markers = camera_in(profile, camera), markers
        if self.camera.mount is not Mount.FIXED:
            raise CameraError(
                f"the camera {self.camera.name} is on the wrist; name one that is fixed to the base"
            )
        mount = pose_from_rpy(base_of(profile).mount)
        self._camera_from_base = inverse(mount @ self.camera.base_from_camera())
        aruco = opencv().aruco
        settings = aruco.DetectorParameters()
        settings.cornerRefinementMethod = aruco.CORNER_REFINE_SUBPIX
        self._detector = aruco.ArucoDetector(dictionary(), settings)

    def find(self, image: Image, time: float) -> list[Sighting]:
        """The known markers in an image that was taken at `time` [s]."""
        lens, found = self.camera.intrinsics, []
        lens.check_size(image.shape[1], image.shape[0], "the image")
        outlines, numbers, _ = self._detector.detectMarkers(image)
        for pixels, number in zip(outlines, [] if numbers is None else numbers.flat, strict=True):
            rays, focal_px = lens.rays(pixels)[:, :2], float(lens.matrix[0, 0])
            sides = np.linalg.norm(rays - np.roll(rays, 1, axis=0), axis=1)
            if (
                marker := self._markers.get(int(number))
            ) and focal_px * sides.min() > LEAST_SIDE_PX:
                view = self._camera_from_base, focal_px, marker.size / sides.max()
                found.append(Sighting(int(number), time, rays, marker.corners, *view))
        return found
