"""Timing a path q(s): as fast as the limits allow at each place, with smooth acceleration.

A forward and a backward pass give the quickest s(t) on a grid. A moving average then takes the
jumps out of its acceleration, since a jumping goal shakes the arm; as only s is averaged, the
path stays exact. Last, the whole is sampled, and slowed if any limit is still exceeded.
"""

import math
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PPoly

from so101_controllers.targets.basic import Setpoint, Target
from so101_controllers.targets.trajectories.limits import HEADROOM, MotionLimits, Slowed
from so101_description.robot import JOINT_COUNT, Matrix, Vector

SMOOTHING = 0.15  # [s] for acceleration to build up; near the period of the structure's 4-5 Hz mode
_TAPS = 12  # of the moving average
_GRID_STEP = 0.02  # [rad]
_LEAST_CELLS, _LEAST_CELLS_PER_PIECE = 32, 3
_MOST_STEPS = 20_000  # of the clock; a longer motion gets longer steps
_BENDING_SHARE = 0.7  # of the acceleration limit that following a curve may take


def b_spline(controls: Matrix, spacing: float) -> PPoly:
    """The uniform cubic B-spline, from its second control point's place to its last but one's.

    It has continuous curvature and stays within the controls' convex hull.
    """
    before, at, after = controls[:-2], controls[1:-1], controls[2:]
    knots = spacing * np.arange(len(at))
    return CubicHermiteSpline(
        knots, (before + 4 * at + after) / 6, (after - before) / (2 * spacing)
    )


def timed(path: PPoly, limits: MotionLimits) -> Target:
    """Move along `path`, whose parameter starts at 0 and is roughly its length in radians."""
    step = min(_GRID_STEP, path.x[-1] / _LEAST_CELLS)
    cells = np.maximum(np.ceil(np.diff(path.x) / step), _LEAST_CELLS_PER_PIECE)
    counted = np.concatenate([[0.0], cells.cumsum()])
    grid = np.interp(np.arange(counted[-1] + 1), counted, path.x)
    clock = _smooth_clock(grid, _quickest_rates(path, grid, limits))
    motion = _Motion(path, clock)

    # Check at the clock's knots and between them, and on both sides of each grid point.
    times = np.linspace(0.0, motion.duration, 2 * len(clock.x) - 1)
    below, above = np.zeros_like(grid), np.full_like(grid, motion.duration)
    for _ in range(40):
        middle = (below + above) / 2
        reached = clock(middle)[:, 0] > grid
        below, above = np.where(reached, below, middle), np.where(reached, middle, above)
    slowing = limits.slowing(*motion.at(np.concatenate([times, below, above])))
    return Slowed(motion, HEADROOM * max(slowing, 1.0 / HEADROOM))


def _quickest_rates(path: PPoly, grid: Vector, limits: MotionLimits) -> Vector:
    """ds/dt at each grid point, where q' = dq/ds: v = q' ds/dt, a = q' d²s/dt² + q'' (ds/dt)²."""
    slope = np.maximum(np.abs(path(grid, 1)), 1e-9)
    bend = np.maximum(np.abs(path(grid, 2)), np.abs(path(np.nextafter(grid, -1.0), 2)))
    slowness = [
        slope.max(axis=1) / limits.speed,
        np.sqrt(bend.max(axis=1) / (_BENDING_SHARE * limits.acceleration)),
        limits.tool_speeds(path(grid), path(grid, 1)) / limits.tool_speed,
    ]
    caps = 1.0 / np.max(slowness, axis=0)

    # Averaging blends in neighbouring rates, so each cap must hold for as far as it reaches.
    squared = caps**2
    reach = caps * SMOOTHING / 2
    firsts, lasts = np.searchsorted(grid, grid - reach), np.searchsorted(grid, grid + reach)
    for cap, first, last in zip(caps**2, firsts, lasts, strict=True):
        np.minimum(squared[first:last], cap, out=squared[first:last])

    squared[0] = squared[-1] = 0.0
    for order in (range(len(grid)), range(len(grid) - 1, -1, -1)):
        for here, there in pairwise(order):
            push = ((limits.acceleration - bend[here] * squared[here]) / slope[here]).min()
            reachable = squared[here] + 2 * push * abs(grid[there] - grid[here])
            squared[there] = min(squared[there], reachable)
    return np.sqrt(squared)


def _smooth_clock(grid: Vector, rates: Vector) -> PPoly:
    """s(t): the rates integrated, at constant acceleration within each cell, then averaged."""
    spans = 2 * np.diff(grid) / (rates[:-1] + rates[1:])
    arrivals = np.concatenate([[0.0], spans.cumsum()])
    step = max(SMOOTHING / _TAPS, arrivals[-1] / _MOST_STEPS)
    times = np.minimum(step * np.arange(math.ceil(arrivals[-1] / step) + 1), arrivals[-1])
    cell = np.minimum(np.searchsorted(arrivals, times, "right") - 1, len(spans) - 1)
    within = times - arrivals[cell]
    places = grid[cell] + within * (rates[cell] + np.diff(rates)[cell] * within / (2 * spans[cell]))
    padded = np.pad(places, _TAPS + 1, mode="edge")
    return b_spline(np.convolve(padded, np.ones(_TAPS) / _TAPS, "valid")[:, None], step)


class _Motion:
    """q(s(t))."""

    def __init__(self, path: PPoly, clock: PPoly) -> None:
        self._path, self._clock = _with_derivatives(path), _with_derivatives(clock)
        self.duration = float(clock.x[-1])

    def at(self, time: Vector | float) -> Setpoint:
        clock = self._clock(time)
        rate, push = clock[..., 1:2], clock[..., 2:]
        path = self._path(clock[..., 0])
        position, slope, bend = (path[..., i : i + JOINT_COUNT] for i in (0, 6, 12))
        return Setpoint(position, slope * rate, slope * push + bend * rate**2)

    def sample(self, time: float) -> Setpoint:
        if 0.0 < time < self.duration:
            return self.at(time)
        return Setpoint.at_rest(self.at(0.0 if time <= 0.0 else self.duration).position)


def _with_derivatives(curve: PPoly) -> PPoly:
    """One cubic whose columns are the values, then the first and the second derivatives."""
    orders = [np.pad(curve.derivative(n).c, ((n, 0), (0, 0), (0, 0))) for n in range(3)]
    return PPoly(np.concatenate(orders, axis=2), curve.x)
