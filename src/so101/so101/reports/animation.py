"""Animations of the arm, as GIF."""

import io
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from so101.reports.plots import INK
from so101.trials.drawing import View
from so101.trials.solids import ArmSolid, Solid, join
from so101_description.robot import SO101, Matrix, RobotSpec, Vector
from so101_estimation.camera.lens import Intrinsics
from so101_estimation.camera.poses import look_at

OVERSAMPLING = 2
FRAME_PERIOD = 0.08  # [s] a whole number of GIF's 10 ms steps
DOT_RADIUS_PX = 4
PALETTE_COLOURS = 96
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


class Stage:
    """Frames of the arm from one place."""

    def __init__(
        self,
        size: tuple[int, int],
        eye: ArrayLike,
        centre: ArrayLike,
        span: float,
        spec: RobotSpec = SO101,
    ) -> None:
        """`span` [m] is how much the frame's width shows at `centre`."""
        width, height = (OVERSAMPLING * side for side in size)
        focal = width * float(np.linalg.norm(np.subtract(eye, centre))) / span
        self._view = View(Intrinsics.ideal(width, height, focal), look_at(eye, centre))
        self._arm = ArmSolid(spec)
        self._font = ImageFont.truetype(FONT, 15)

    def frame(
        self,
        q: Vector,
        label: str = "",
        things: Sequence[Solid] = (),
        marks: Sequence[Solid] = (),
        lines: Sequence[tuple[Matrix, str]] = (),
    ) -> Image.Image:
        """The arm at q among `things`. Each line, points and a colour, is drawn over it all.

        A line of one point is a dot.
        """
        picture = Image.fromarray(self._view.draw(join([self._arm.at(q), *things]), marks))
        pen = ImageDraw.Draw(picture)
        for points, colour in lines:
            pixels = self._view.project(points)[:, :2]
            if len(pixels) == 1:
                radius = DOT_RADIUS_PX * OVERSAMPLING
                pen.ellipse([*(pixels[0] - radius), *(pixels[0] + radius)], colour)
            pen.line(pixels.ravel().tolist(), colour, 2 * OVERSAMPLING)
        picture = picture.reduce(OVERSAMPLING)
        ImageDraw.Draw(picture).text((10, 8), label, INK, self._font)
        return picture


def side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    return Image.fromarray(np.hstack([np.asarray(picture) for picture in pictures]))


def to_gif(frames: Sequence[Image.Image]) -> bytes:
    """A looping GIF. With one palette and no dithering, only what moves takes up space."""
    sample = side_by_side(frames[:: max(len(frames) // 6, 1)])
    palette = sample.quantize(PALETTE_COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    gif = io.BytesIO()
    duration_ms = round(1000 * FRAME_PERIOD)
    first.save(
        gif,
        "GIF",
        save_all=True,
        append_images=rest,
        duration=duration_ms,
        loop=0,
        comment="virtual arm",
    )
    return gif.getvalue()
