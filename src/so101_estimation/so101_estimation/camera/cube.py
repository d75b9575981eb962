"""Finding a coloured cube of known size on the table, from its outline in one image."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from so101_description.model.frames import inverse, pose_from_rpy
from so101_description.robot import Matrix, Vector
from so101_estimation.camera.board import Image
from so101_estimation.camera.lens import CameraError, Intrinsics, opencv
from so101_estimation.camera.mounted import table_point
from so101_estimation.camera.poses import transform

HUE_TOLERANCE_DEG = 20.0
MIN_SATURATION, MIN_BRIGHTNESS = 0.5, 40  # of 1, and of 255
MIN_AREA_PX = 50
MAX_OUTLINE_ERROR = 0.06  # root mean square, of the cube's side
CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_ANGLES = np.linspace(0.0, 2 * np.pi, 48, endpoint=False)
DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


class CubePose(NamedTuple):
    position: Vector  # [m] of its centre, in the base frame
    yaw: float  # [rad] within ±π/4


def find_cube(
    image_rgb: Image,
    intrinsics: Intrinsics,
    base_from_camera: Matrix,
    size: float,
    hue_deg: float = 0.0,
    table_height: float = 0.0,
) -> CubePose:
    """Fit a cube with sides of `size` [m] to the largest patch of a hue (0 is red, 120 green).

    Two convex outlines are compared by how far each reaches in every direction.
    """
    intrinsics.check_size(image_rgb.shape[1], image_rgb.shape[0], "the image")
    outline = _outline(image_rgb, hue_deg)
    reach = (intrinsics.rays(outline)[:, :2] @ DIRECTIONS).max(axis=0)
    height, camera_from_base = table_height + size / 2, inverse(base_from_camera)
    near = table_point(intrinsics, base_from_camera, outline.mean(axis=0), height)
    sides_per_ray = transform(camera_from_base, near)[2] / size

    def errors(guess: Vector) -> Vector:
        base_from_cube = pose_from_rpy((guess[0], guess[1], height), (0.0, 0.0, guess[2]))
        corners = transform(camera_from_base @ base_from_cube, size * CORNERS)
        predicted = (corners[:, :2] / corners[:, 2:] @ DIRECTIONS).max(axis=0)
        return sides_per_ray * (predicted - reach)

    fits = (least_squares(errors, [*near[:2], yaw], x_scale=[size, size, 1]) for yaw in (0, 0.5, 1))
    best = min(fits, key=lambda fit: fit.cost)
    if np.sqrt(np.mean(best.fun**2)) > MAX_OUTLINE_ERROR:
        raise CameraError(
            f"the coloured patch is not the outline of a {1000 * size:g} mm cube on the table; "
            "check its size, and that nothing hides part of it"
        )
    x, y, yaw = best.x
    return CubePose(np.array([x, y, height]), (yaw + np.pi / 4) % (np.pi / 2) - np.pi / 4)


def _outline(image_rgb: Image, hue_deg: float) -> Matrix:
    cv2 = opencv()
    hue, saturation, brightness = cv2.split(cv2.cvtColor(image_rgb, cv2.COLOR_RGB2HSV))
    off_deg = np.abs((2.0 * hue - hue_deg + 180) % 360 - 180)
    mask = (off_deg < HUE_TOLERANCE_DEG) & (saturation > 255 * MIN_SATURATION)
    mask &= brightness > MIN_BRIGHTNESS
    patches, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    patch = max(patches, key=cv2.contourArea, default=None)
    if patch is None or cv2.contourArea(patch) < MIN_AREA_PX:
        raise CameraError(f"the image shows no cube of hue {hue_deg:g}°; put it in view")
    return patch.reshape(-1, 2).astype(float)
