"""A path on the floor, made ready to be followed: finely spaced, with a speed at each point.

A course lies in x, y and the heading times the wheels' distance. In that space all three are metres
that the wheels roll, so a turn on the spot is a stretch of path like any other.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from so101_description.errors import So101Error
from so101_description.model.wheels import Wheels
from so101_description.robot import Matrix, Vector

STEP = 0.002  # [m] between a course's points
FURTHEST, LONGEST = 25.0, 500.0  # [m] from the start, and along the way
CHORD = 0.1  # [m] each way, over which the path's direction is taken, so that jitter turns nothing
BEND = 0.03  # [m] each way, over which a bend is measured
SIDEWAYS, SLOWING = 0.2, 0.25  # [m/s²] in a bend, and towards one; under the guard's limit


class Course(NamedTuple):
    points: Matrix  # (n, 3) [m]
    speeds: Vector  # (n,) [m/s] in that space
    first: int  # the point at which the path itself begins, after the way to it
    path: Matrix  # (m, 2) [m] as it was asked

    @property
    def length(self) -> float:
        """[m] over the floor, with the way to the path's start."""
        return float(_along(self.points[:, :2])[-1])

    @property
    def duration(self) -> float:
        """[s] roughly."""
        return float(np.sum(STEP / self.speeds.clip(0.02)))

    def strays(self, places: Matrix) -> Vector:
        """[m] from each place to the nearest point of the path."""
        return np.asarray(KDTree(_spaced(self.path, STEP / 4)).query(places[:, :2])[0])


def plan_course(
    start: Vector,
    path: ArrayLike,
    wheels: Wheels,
    speed: float,
    face: bool = False,
    sideways: float = SIDEWAYS,
) -> Course:
    """From the pose `start` straight to the first of the rows of x, y and perhaps heading, and on.

    Without headings the base keeps its own, under which odometry drifts least, unless it is to
    `face` along the path. A differential drive has no choice.
    """
    rows = checked_rows(path)
    asked, lever = rows[:, :2], wheels.distance * wheels.is_holonomic
    if rows.shape[1] == 3 and face:
        raise So101Error("the path has headings of its own, so the base cannot face along it")
    if rows.shape[1] == 2:
        kept = np.column_stack([asked, np.full(len(asked), start[2])])
        rows = _facing_along(asked, start[2]) if face else kept
    heading = np.unwrap(np.append(start[2], rows[:, 2]), discont=math.pi + 0.01)
    corners = np.column_stack([np.vstack([start[:2], rows[:, :2]]), lever * heading])
    along = _along(corners)
    if along[-1] > LONGEST:
        raise So101Error(f"the path is {along[-1]:.0f} m long; split it into {LONGEST:g} m at most")
    points = _spaced(corners, STEP)
    first = min(math.ceil(along[1] / STEP), len(points) - 1)
    return Course(points, _speeds(points, speed, sideways), first, asked)


def checked_rows(path: ArrayLike) -> Matrix:
    rows = np.atleast_2d(np.array(path, np.float64))
    if rows.ndim != 2 or rows.shape[1] not in (2, 3) or not rows.size:
        raise So101Error("a path is rows of x and y in metres, and perhaps a heading in radians")
    for row, column in np.argwhere(~np.isfinite(rows))[:1]:
        raise So101Error(f"row {row} of the path holds {rows[row, column]}; give finite numbers")
    if (furthest := np.abs(rows[:, :2]).max()) > FURTHEST:
        raise So101Error(
            f"the path goes {furthest:g} m away, and the limit is {FURTHEST:g} m; give metres, not "
            "millimetres"
        )
    if (length := _along(rows[:, :2])[-1]) > LONGEST:
        raise So101Error(f"the path is {length:.0f} m long; split it into {LONGEST:g} m at most")
    return rows


def _along(rows: Matrix) -> Vector:
    return np.append(0.0, np.cumsum(np.linalg.norm(np.diff(rows, axis=0), axis=1)))


def _spaced(rows: Matrix, step: float) -> Matrix:
    along = _along(rows)
    even = np.linspace(0.0, along[-1], math.ceil(along[-1] / step) + 1)
    return np.column_stack([np.interp(even, along, column) for column in rows.T])


def _ends(points: Matrix, reach: float) -> tuple[Matrix, Matrix]:
    """The points that lie `reach` [m] before and after each."""
    index, count = np.arange(len(points)), round(reach / STEP)
    return points.take(index - count, 0, mode="clip"), points.take(index + count, 0, mode="clip")


def _facing_along(path: Matrix, otherwise: float) -> Matrix:
    points = _spaced(path, STEP)
    behind, ahead = _ends(points, CHORD)
    x, y = (ahead - behind).T
    is_short = _along(points)[-1] < BEND
    return np.column_stack([points, np.where(is_short, otherwise, np.arctan2(y, x))])


def _speeds(points: Matrix, speed: float, sideways: float) -> Vector:
    behind, ahead = _ends(points, BEND)
    into, out = points - behind, ahead - points
    angle = np.arctan2(np.linalg.norm(np.cross(into, out), axis=1), np.sum(into * out, axis=1))
    squares = np.minimum(speed**2, sideways * BEND / angle.clip(1e-9))
    squares[-1] = 0.0
    slowing = 2 * SLOWING * STEP * np.arange(len(points))
    return np.sqrt(np.minimum.accumulate((squares + slowing)[::-1])[::-1] - slowing + 1e-12)
