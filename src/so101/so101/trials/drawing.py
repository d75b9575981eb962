"""Pictures of solids on a table, drawn without OpenGL, a GPU or a display.

`so101 demo` must draw from wheels alone, and no library that it can count on fills triangles
against a depth buffer. MuJoCo's renderer needs an OpenGL library that no wheel brings, and its ray
caster takes at least seven times as long for a frame. Pillow and OpenCV 4 fill polygons with no
depth, and the arm's primitives pass through each other, so no order of painting them is right.
OpenCV 5 has `triangleRasterize`, but OpenCV is an extra here, and version 4 is allowed.
"""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from so101.trials.solids import Colour, Solid
from so101_description.robot import Matrix
from so101_estimation.camera.lens import Intrinsics
from so101_estimation.camera.poses import transform

BACKGROUND, TABLE, GRID = (255, 255, 255), (236, 239, 243), (214, 219, 226)
TABLE_X, TABLE_Y, GRID_STEP = (-0.1, 0.45), (-0.3, 0.3), 0.05  # [m]
TO_LIGHT = np.array([-0.15, -0.45, 0.88]) / np.linalg.norm([-0.15, -0.45, 0.88])
SHADOW = 0.84  # of the table's brightness
NEAR = 0.01  # [m] nothing nearer to the camera is drawn


class View:
    """What one pinhole camera sees. The lens's distortion is not drawn."""

    def __init__(
        self, intrinsics: Intrinsics, base_from_camera: Matrix, table_height: float = 0.0
    ) -> None:
        self._matrix, self._table_height = intrinsics.matrix, table_height
        self._eye = base_from_camera[:3, 3]
        self._camera_from_base: Matrix = np.linalg.inv(base_from_camera).astype(float)
        self._empty = np.full((intrinsics.height, intrinsics.width, 3), BACKGROUND, np.uint8)
        (left, right), (near, far) = TABLE_X, TABLE_Y
        self._paint_flat(self._empty, _rectangle(left, right, near, far), TABLE)
        for x in np.arange(left + GRID_STEP, right - 1e-6, GRID_STEP):
            self._paint_flat(self._empty, _rectangle(x - 6e-4, x + 6e-4, near, far), GRID)
        for y in np.arange(near + GRID_STEP, far - 1e-6, GRID_STEP):
            self._paint_flat(self._empty, _rectangle(left, right, y - 6e-4, y + 6e-4), GRID)

    def draw(self, solid: Solid, marks: Sequence[Solid] = ()) -> NDArray[np.uint8]:
        """An RGB image. `marks` lie flat on the table, under the solid's shadow."""
        image = self._empty.copy()
        for mark in marks:
            self._paint_flat(image, mark.triangles, mark.colours)
        triangles = solid.triangles
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        lit = triangles[normals @ TO_LIGHT > 0]
        cast = lit - (lit[..., 2:] - self._table_height) * TO_LIGHT / TO_LIGHT[2]
        self._paint_flat(image, cast, SHADOW * np.array(TABLE))

        to_eye = self._eye - triangles[:, 0]
        facing = np.sum(normals * to_eye, axis=1) / np.linalg.norm(to_eye, axis=1)
        brightness = 0.56 + 0.4 * (normals @ TO_LIGHT) + 0.2 * facing
        colours = solid.colours * np.minimum(brightness, 1.0)[:, None]
        self._paint(image, triangles[facing > 0], colours[facing > 0])
        return image

    def project(self, points: Matrix) -> Matrix:
        """Each point's pixel column, pixel row and distance along the camera's axis."""
        seen = transform(self._camera_from_base, points) @ self._matrix.T
        seen[..., :2] /= np.maximum(seen[..., 2:], NEAR)
        return seen

    def _paint_flat(
        self, image: NDArray[np.uint8], triangles: Matrix, colours: Colour | Matrix
    ) -> None:
        flat = triangles.copy()
        flat[..., 2] = self._table_height
        self._paint(image, flat, np.broadcast_to(colours, (len(flat), 3)))

    def _paint(self, image: NDArray[np.uint8], triangles: Matrix, colours: Matrix) -> None:
        seen = self.project(triangles)
        ahead = (seen[..., 2] > NEAR).all(axis=1)
        nearness = np.zeros(image.shape[:2], np.float32)
        _fill(image, nearness, seen[ahead], colours[ahead].astype(np.uint8, order="C"))


def _rectangle(left: float, right: float, near: float, far: float) -> Matrix:
    corners = np.array([[left, near, 0], [right, near, 0], [right, far, 0], [left, far, 0]])
    return corners[[[0, 1, 2], [0, 2, 3]]]


@numba.njit(cache=True, error_model="numpy")
def _fill(
    image: NDArray[np.uint8],
    nearness: NDArray[np.float32],
    seen: Matrix,
    colours: NDArray[np.uint8],
) -> None:
    """Rasterise triangles. The depth buffer holds 1 / distance, which is linear in pixels."""
    height, width = nearness.shape
    for index in range(len(seen)):
        u0, v0, z0 = seen[index, 0, 0], seen[index, 0, 1], seen[index, 0, 2]
        u1, v1, z1 = seen[index, 1, 0], seen[index, 1, 1], seen[index, 1, 2]
        u2, v2, z2 = seen[index, 2, 0], seen[index, 2, 1], seen[index, 2, 2]
        area = (u1 - u0) * (v2 - v0) - (u2 - u0) * (v1 - v0)
        if abs(area) < 1e-9:
            continue
        for v in range(max(int(min(v0, v1, v2)), 0), min(int(max(v0, v1, v2)) + 1, height)):
            for u in range(max(int(min(u0, u1, u2)), 0), min(int(max(u0, u1, u2)) + 1, width)):
                w1 = ((u - u0) * (v2 - v0) - (u2 - u0) * (v - v0)) / area
                w2 = ((u1 - u0) * (v - v0) - (u - u0) * (v1 - v0)) / area
                if w1 < -1e-9 or w2 < -1e-9 or w1 + w2 > 1 + 1e-9:
                    continue
                near = (1 - w1 - w2) / z0 + w1 / z1 + w2 / z2
                if near > nearness[v, u]:
                    nearness[v, u] = near
                    for channel in range(3):
                        image[v, u, channel] = colours[index, channel]
