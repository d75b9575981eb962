"""The report of `so101 demo pick`."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from so101.reports.animation import FRAME_PERIOD, Stage, to_gif
from so101.reports.page import Report
from so101.reports.plots import INK
from so101.trials.pick_scene import CUBE_SIZE
from so101.trials.picking import TOLERANCE, PickTrial
from so101.trials.solids import shape_solid
from so101_description.clearance.scene import Box
from so101_description.errors import So101Error

SPEED_UP = 2
END_FRAMES = 8  # on which the loop pauses
DESTINATION_COLOUR = (120, 205, 150)
INSET_SHRINK = 5


def pick_animation(trial: PickTrial) -> bytes:
    """A GIF of a filmed trial, with the camera's one image in the corner."""
    if trial.image is None or len(trial.moments) < 2:
        raise So101Error(f"the arm never moved in scene {trial.seed}; choose another --seed")
    stage = Stage(
        (560, 360), eye=(0.85, -0.3, 0.5), centre=(0.15, 0.0, 0.1), span=0.62, spec=trial.spec
    )
    patch = Box("", tuple(trial.top.destination), (CUBE_SIZE + 2 * TOLERANCE,) * 3)
    marks = [shape_solid(patch, DESTINATION_COLOUR)]
    inset = ImageOps.expand(Image.fromarray(trial.image).reduce(INSET_SHRINK), 1, INK)
    times = np.array([moment.time for moment in trial.moments])
    frames = []
    for index in np.searchsorted(times, np.arange(times[0], times[-1], SPEED_UP * FRAME_PERIOD)):
        moment = trial.moments[index]
        label = f"{moment.step} (simulated, {SPEED_UP}×)"
        frame = stage.frame(moment.joints, label, trial.top.solids(moment.base_from_cube), marks)
        frame.paste(inset, (frame.width - inset.width - 8, 8))
        frames.append(frame)
    return to_gif(frames + frames[-1:] * END_FRAMES)


def pick_report(trials: Sequence[PickTrial], headlines: dict[str, str]) -> Report:
    """The first trial's film, and every trial's result."""
    first = trials[0]
    report = Report(
        "SO-101 pick and place",
        "A calibrated camera finds a cube. The arm, with the stock profile and calibrated zeros, "
        "plans around an obstacle, grips the cube and sets it down. Only friction holds the cube. "
        "Everything here is simulated.",
        virtual=True,
    )
    report.headlines(headlines)
    if first.image is not None and len(first.moments) > 1:
        caption = f"Scene {first.seed}. The green square is the destination."
        report.image(pick_animation(first), "image/gif", caption)
        report.section("What the camera saw")
        jpeg = io.BytesIO()
        Image.fromarray(first.image).save(jpeg, "JPEG", quality=85)
        report.image(jpeg.getvalue(), "image/jpeg", "The cube is located from this image alone.")
    report.section(
        "Scenes",
        f"A scene succeeds if the cube ends within {1000 * TOLERANCE:g} mm of its destination, "
        "nothing touches the obstacle, and the arm parks.",
    )
    report.table(
        ["Seed", "Seen off by [mm]", "Placed off by [mm]", "Result"],
        [(t.seed, _mm(t.seen_error), _mm(t.place_error), t.failure or "success") for t in trials],
    )
    return report


def _mm(length: float | None) -> str:
    return "" if length is None else f"{1000 * length:.1f}"
