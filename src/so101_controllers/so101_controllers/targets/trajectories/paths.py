"""Smooth paths through or past waypoints, timed from rest to rest."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline, PchipInterpolator, PPoly

from so101_controllers.targets.basic import HoldTarget, Target
from so101_controllers.targets.trajectories.limits import MotionLimits, TrajectoryError
from so101_controllers.targets.trajectories.timing import b_spline, timed
from so101_description.robot import JOINT_COUNT, JointLimits, Matrix, Vector, as_pose

MAX_WAYPOINTS = 5000
_SAME = 1e-3  # [rad] under a tick: waypoints this near are one, as a bend between them is sharp
_STILL = 1e-6  # [rad] a path this short is no motion


def spline(waypoints: ArrayLike, limits: MotionLimits) -> Target:
    """A cubic spline through every waypoint (n, 6), without stopping at them.

    Where that would swing past a joint's range, it is a spline that overshoots no waypoint.
    """
    lengths, points = _polyline(waypoints, limits)
    if len(points) == 1:
        return HoldTarget(points[0])
    path = CubicSpline(lengths, points, bc_type="natural")
    if not _stays_within(path, limits.joints, points[0]):
        path = PchipInterpolator(lengths, points)
    return timed(path, limits)


def rounded(waypoints: ArrayLike, limits: MotionLimits, radius: float) -> Target:
    """Straight pieces between waypoints (n, 6), each corner cut by under `radius` / 2 [rad]."""
    lengths, points = _polyline(waypoints, limits)
    if len(points) == 1:
        return HoldTarget(points[0])
    evenly = np.linspace(0.0, lengths[-1], math.ceil(lengths[-1] / radius) + 1)
    controls = np.column_stack([np.interp(evenly, lengths, joint) for joint in points.T])
    # A mirrored point beyond each end makes the curve start and finish on the polyline's ends.
    controls = np.vstack([2 * controls[0] - controls[1], controls, 2 * controls[-1] - controls[-2]])
    return timed(b_spline(controls, evenly[1]), limits)


def _polyline(waypoints: ArrayLike, limits: MotionLimits) -> tuple[Vector, Matrix]:
    """The length [rad] up to each distinct waypoint, and those. The first may be out of range."""
    rows = np.asarray(waypoints, dtype=np.float64)
    if rows.ndim != 2 or not 1 <= len(rows) <= MAX_WAYPOINTS:
        raise TrajectoryError(
            f"waypoints must be 1 to {MAX_WAYPOINTS} rows of {JOINT_COUNT} angles, "
            f"not an array of shape {rows.shape}"
        )
    points = [as_pose(rows[0])]
    for number, row in enumerate(rows[1:], 2):
        q = limits.require_within(row, f"waypoint {number}")
        is_last = number == len(rows)
        while is_last and len(points) > 1 and math.dist(q, points[-1]) <= _SAME:
            points.pop()
        if math.dist(q, points[-1]) > (_STILL if is_last else _SAME):
            points.append(q)
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    return np.concatenate([[0.0], steps.cumsum()]), np.array(points)


def _stays_within(path: PPoly, limits: JointLimits, start: Vector) -> bool:
    for joint in range(JOINT_COUNT):
        curve = PPoly(path.c[:, :, joint], path.x)
        turns = curve.derivative().roots(extrapolate=False)
        extremes = curve(turns[np.isfinite(turns)])
        lower, upper = (
            min(limits.lower[joint], start[joint]),
            max(limits.upper[joint], start[joint]),
        )
        if ((extremes < lower - 1e-9) | (extremes > upper + 1e-9)).any():
            return False
    return True
