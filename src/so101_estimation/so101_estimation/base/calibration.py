"""The wheels' radii and their distance, by least squares from runs that a tape has measured.

Wheels alone cannot tell: there are only as many as the base has ways to move. Most runs end where
they began, so that what is measured is a small miss, which hardly depends on the first heading.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from so101_description.errors import So101Error
from so101_description.model.wheels import Wheels, turning
from so101_description.robot import Matrix, Vector

TAPE_NOISE = 0.002  # [m]
SPREAD = 0.05  # the share by which each unknown may lie from the model's
WORST_MISS = 0.03  # [m] that the fit may leave of a measurement


class Run(NamedTuple):
    angles: Matrix  # [rad] of the wheels, a row for each cycle
    measured: Vector  # [m] how far the mark moved: forward and left, or only the distance


class WheelFit(NamedTuple):
    wheels: Wheels
    miss_before: float  # [m] RMS, between the tape and odometry
    miss: float


def routes(length: float, holonomic: bool) -> list[Matrix]:
    """Rows of x, y and yaw: out and back with a turn each way, and last straight on."""
    ways = [(length, 0.0, math.pi), (length, 0.0, -math.pi), *[(0.0, length, math.pi)] * holonomic]
    loops = [[(0, 0, 0), (x, y, 0), (x, y, turn), (0, 0, turn), (0, 0, 0)] for x, y, turn in ways]
    return [np.array(route, float) for route in (*loops, [(0, 0, 0), (length, 0, 0)])]


def moved(pose: Vector, mark: Vector) -> Vector:
    """[m] forward and left by which the point `mark` of a base has moved, once it is at `pose`."""
    return pose[:2] + turning(pose[2])[:2, :2] @ mark - mark


def fit_wheels(start: Wheels, runs: Sequence[Run], mark: Vector) -> WheelFit:
    """`mark` [m] is the point of the base that was measured."""

    def changed(shares: Vector) -> Wheels:
        return replace(start, radii=start.radii * shares[1:], levers=start.levers * shares[0])

    def misses(shares: Vector) -> Vector:
        ends = [moved(changed(shares).odometry(run.angles)[-1], mark) for run in runs]
        return np.concatenate(
            [
                (end if len(run.measured) > 1 else math.hypot(*end)) - run.measured
                for end, run in zip(ends, runs, strict=True)
            ]
        )

    ones = np.ones(1 + len(start.radii))
    shares = least_squares(lambda x: np.append(misses(x) / TAPE_NOISE, (x - 1) / SPREAD), ones).x
    if (worst := np.abs(misses(shares)).max()) > WORST_MISS:
        raise So101Error(
            f"no wheels fit these measurements, and one is still {100 * worst:.0f} cm off; see "
            "that they are in centimetres, with ahead and left positive, and that no wheel slips"
        )
    before, after = (math.sqrt(np.mean(misses(x) ** 2)) for x in (ones, shares))
    return WheelFit(changed(shares), before, after)
