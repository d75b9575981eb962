"""The ChArUco calibration board: drawing it, finding it, and calibrating a lens with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from so101_description.robot import Matrix
from so101_estimation.camera.lens import CameraError, Intrinsics, opencv

Image: TypeAlias = NDArray[np.uint8]

MIN_CORNERS = 8
MIN_LENS_IMAGES = 6
MAX_REPROJECTION_PX = 2.0  # root mean square; a sharp image of a flat board gives 0.1 to 0.5
MIN_TILT = 0.1  # [rad] root mean square, between the images
MAX_FOCAL_SIGMA = 0.01  # of the focal length; it is also the error in every distance


class Sighting(NamedTuple):
    """The board's corners that one image shows."""

    name: str  # of the image, for messages
    size: tuple[int, int]  # its width and height
    points: Matrix  # (n, 3) [m] in the board's frame
    pixels: Matrix  # (n, 2)


@dataclass(frozen=True)
class Board:
    """The printed pattern that a camera is calibrated with.

    Its frame is at the top left corner of the print: x right, y down, z into the paper.
    """

    columns: int = 7
    rows: int = 5
    square: float = 0.025  # [m]
    marker_ratio: float = 0.75  # a marker's side over a square's
    dictionary: str = "4X4_50"

    def __post_init__(self) -> None:
        if min(self.columns, self.rows) < 4 or not 0.005 <= self.square <= 0.2:
            raise CameraError(
                f"a board of {self} cannot be used; it needs at least 4 x 4 squares of 5 to 200 mm"
            )
        if not 0.3 <= self.marker_ratio <= 0.9:
            raise CameraError("a board's markers must be 0.3 to 0.9 of a square; check --marker-mm")

    def __str__(self) -> str:
        return f"{self.columns} x {self.rows} squares of {1000 * self.square:g} mm"

    def image(self, square_px: int) -> Image:
        """The print, without a margin."""
        return self._charuco().generateImage((self.columns * square_px, self.rows * square_px))

    def find(self, image: Image, name: str) -> Sighting:
        """Locate the corners. Part of the board may be hidden or out of view."""
        charuco = self._charuco()
        pixels, ids, _, _ = opencv().aruco.CharucoDetector(charuco).detectBoard(image)
        count = 0 if ids is None else len(ids)
        if count < MIN_CORNERS or charuco.checkCharucoCornersCollinear(ids):
            found = f"only {count} corners of the board" if count else "no board"
            raise CameraError(
                f"{name} shows {found} (ChArUco, {self}, {self.dictionary}); "
                "if that is your board, retake the image with it sharp and in view, or leave it out"
            )
        points = np.array(charuco.getChessboardCorners(), float).reshape(-1, 3)[ids.ravel()]
        size = (image.shape[1], image.shape[0])
        return Sighting(name, size, points, self._refine(image, points, pixels.reshape(-1, 2)))

    def _refine(self, image: Image, points: Matrix, pixels: Matrix) -> Matrix:
        """OpenCV's releases disagree by half a pixel on ChArUco corners; cornerSubPix does not."""
        cv2 = opencv()
        apart_px = np.linalg.norm(np.diff(pixels, axis=0), axis=1)
        px_per_m = np.min(apart_px / np.linalg.norm(np.diff(points, axis=0), axis=1))
        clear = px_per_m * self.square * (1 - self.marker_ratio) / 2  # up to the nearest marker
        window = int(np.clip(clear, 2, 10))
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)
        start = pixels.astype(np.float32).reshape(-1, 1, 2)
        refined = cv2.cornerSubPix(image, start, (window, window), (-1, -1), until)
        return refined.reshape(-1, 2).astype(float)

    def _charuco(self) -> Any:
        aruco = opencv().aruco
        code = getattr(aruco, f"DICT_{self.dictionary.upper().removeprefix('DICT_')}", None)
        if code is None:
            raise CameraError(f"unknown dictionary {self.dictionary!r}; use one such as 4X4_50")
        markers = aruco.getPredefinedDictionary(code)
        if self.columns * self.rows // 2 > len(markers.bytesList):
            raise CameraError(
                f"{self.dictionary} has too few markers for {self}; use one such as 4X4_250"
            )
        marker = self.marker_ratio * self.square
        return aruco.CharucoBoard((self.columns, self.rows), self.square, marker, markers)


def read_image(path: Path) -> Image:
    """An image file in grey, as the sensor saw it: a rotation in its EXIF data is ignored."""
    cv2 = opencv()
    if not path.is_file():
        raise CameraError(f"there is no image {path}; correct its name")
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION)
    if image is None:
        raise CameraError(f"{path} is not an image that OpenCV reads; use PNG or JPEG")
    return image


def calibrate_lens(sightings: Sequence[Sighting]) -> tuple[Intrinsics, float]:
    """The intrinsics, and the corners' root mean square error [px]."""
    if len(sightings) < MIN_LENS_IMAGES:
        raise CameraError(
            f"too few images: {len(sightings)}, and a lens needs at least {MIN_LENS_IMAGES}; "
            "take 15 or more, with the board tilted and in every part of the image"
        )
    first = sightings[0]
    for other in sightings:
        if other.size != first.size:
            raise CameraError(
                "{} is {} x {} but {} is {} x {}; use images of one size".format(
                    other.name, *other.size, first.name, *first.size
                )
            )
    cv2 = opencv()
    points = [sighting.points.astype(np.float32) for sighting in sightings]
    pixels = [sighting.pixels.astype(np.float32) for sighting in sightings]
    too_alike = CameraError(
        "the images are too alike to tell focal length from distance; "
        "add some with the board near, and tilted by 30° or more in different directions"
    )
    try:
        # k3 is left at 0: it fits noise unless the board has been in the very corners.
        rms, matrix, distortion, turns, _, sigma, _, each = cv2.calibrateCameraExtended(
            points, pixels, first.size, None, None, flags=cv2.CALIB_FIX_K3
        )
    except cv2.error:
        raise too_alike from None
    if not each.max() <= MAX_REPROJECTION_PX:
        raise CameraError(
            f"{sightings[int(each.argmax())].name} fits no lens, by {each.max():.1f} px; "
            "leave it out if it is blurred, and check that the board is flat"
        )
    # OpenCV's own sigma misses the case in which the board is never tilted.
    normals = Rotation.from_rotvec(np.reshape(turns, (-1, 3))).apply([0.0, 0.0, 1.0])
    tilt = np.linalg.norm(normals.std(axis=0))
    if tilt < MIN_TILT or not 0 < sigma.flat[0] <= MAX_FOCAL_SIGMA * matrix[0, 0]:
        raise too_alike
    return Intrinsics(*first.size, matrix, distortion.ravel()), float(rms)
