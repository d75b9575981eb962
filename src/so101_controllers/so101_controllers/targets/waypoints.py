"""Timed waypoints, as a JointTrajectory gives them, as a target that starts where the arm is."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator, PPoly

from so101_controllers.targets.basic import Chain, QuinticMove, Setpoint, Target
from so101_controllers.targets.director import JAW, braking
from so101_controllers.targets.sampled import SampledTarget
from so101_description.errors import So101Error
from so101_description.robot import JOINT_COUNT, JOINT_NAMES, JointLimits, Mask, Matrix, Vector

FURTHEST_OUTSIDE = 0.35  # [rad] of the range; within this a target is clipped, beyond it refused
FURTHEST_START = 0.2  # [rad] from the present target, for waypoints that are already under way
SHORTEST_LEAD_IN = 0.05  # [s] a first waypoint that is due sooner is blended into instead
DENSE = 0.06  # [s] bare positions this close together are a recording, which is smoothed


class WaypointError(So101Error):
    """The arm cannot follow these waypoints."""


class Waypoints(NamedTuple):
    """Rows of six, of which only the columns in `joints` count."""

    joints: Mask
    time: Vector  # [s] from now; the first ones may be past
    position: Matrix
    velocity: Matrix | None = None
    acceleration: Matrix | None = None


def within_range(position: Matrix, joints: Mask, limits: JointLimits) -> Matrix:
    """Rows of `position` clipped to the arm's range, once `joints` are known to be near it."""
    clipped = np.clip(position, *limits)
    outside = np.where(joints, np.abs(position - clipped), 0.0)
    if not np.isfinite(outside).all():
        raise WaypointError("a position is not a finite number")
    row, joint = np.unravel_index(outside.argmax(), outside.shape)
    if outside[row, joint] > FURTHEST_OUTSIDE:
        raise WaypointError(
            f"{JOINT_NAMES[joint]} is to reach {position[row, joint]:.3g}, but its range is "
            f"{limits.lower[joint]:.2f} to {limits.upper[joint]:.2f} rad; give radians, not degrees"
        )
    return clipped


def through(waypoints: Waypoints, start: Setpoint, limits: JointLimits, max_speed: float) -> Target:
    """The motion from `start`, at time 0, through the waypoints and to rest.

    As in ros2_controllers, accelerations give quintic pieces and velocities cubic ones. Bare
    positions get a smooth curve that overshoots none of them.

    Raises:
        WaypointError: the waypoints are not in order, out of range, or faster than `max_speed`.
    """
    joints, time, position, *rates = waypoints
    position = np.where(joints, within_range(position, joints, limits), start.position)
    given = [np.where(joints, rate, 0.0) for rate in rates if rate is not None]
    if not np.isfinite(given).all():
        raise WaypointError("a velocity or acceleration is not a finite number")
    if not (np.diff(time) > 0.0).all():
        raise WaypointError("time_from_start must rise from each point to the next")
    first, last = (
        Setpoint.at_rest(position[row])._replace(
            **{name: rate[row] for name, rate in zip(Setpoint._fields[1:], given, strict=False)}
        )
        for row in (0, -1)
    )
    body = [_curve(time - time[0], position, given)] if len(time) > 1 else []
    motion = Chain([*body, braking(last._replace(acceleration=np.zeros(JOINT_COUNT)))])
    target: Target
    if time[0] >= SHORTEST_LEAD_IN:
        target = Chain([QuinticMove(start, first, float(time[0])), motion])
    else:
        target = _Later(motion, float(time[0]))
        _check_start(np.abs(target.sample(0.0).position - start.position) * ~JAW)
    _check_speed(target, time, max_speed)
    return target


def _curve(time: Vector, position: Matrix, rates: list[Matrix]) -> Target:
    if not rates and np.median(np.diff(time)) <= DENSE:
        return SampledTarget(time, position)
    if not rates:
        rates = [PchipInterpolator(time, position)(time, 1)]
        rates[0][[0, -1]] = 0.0
    cubic = CubicHermiteSpline(time, position, rates[0])
    if len(rates) == 1:
        return _Curve(cubic)
    # Add s² (h - s)² (a + b s) to each piece, which changes only the acceleration at its ends.
    h = np.diff(time)[:, None]
    a = (rates[1][:-1] - 2 * cubic.c[1]) / (2 * h**2)
    b = ((rates[1][1:] - 2 * cubic.c[1] - 6 * cubic.c[0] * h) / (2 * h**2) - a) / h
    quintic = np.array([b, a - 2 * h * b, h * (h * b - 2 * a), h**2 * a, 0 * a, 0 * a])
    quintic[2:] += cubic.c
    return _Curve(PPoly(quintic, time))


def _check_start(distance: Vector) -> None:
    if distance.max() > FURTHEST_START:
        raise WaypointError(
            f"it starts {distance.max():.2f} rad from where {JOINT_NAMES[distance.argmax()]} is; "
            "give the first point a time_from_start in which the arm can get there"
        )


def _check_speed(target: Target, time: Vector, max_speed: float) -> None:
    knots = np.concatenate([[0.0], time[time > 0.0]])
    for middle in (0.5 * (knots[1:] + knots[:-1])).tolist():
        speed = np.abs(target.sample(middle).velocity)
        if speed.max() > max_speed:
            raise WaypointError(
                f"{JOINT_NAMES[speed.argmax()]} would move at {speed.max():.1f} rad/s, "
                f"{middle:.2f} s from now, and the limit is {max_speed:g}; allow it more time"
            )


class _Curve:
    def __init__(self, curve: PPoly) -> None:
        self._curve, self.duration = curve, float(curve.x[-1])

    def sample(self, time: float) -> Setpoint:
        time = min(max(time, 0.0), self.duration)
        return Setpoint(*(self._curve(time, order) for order in range(3)))


class _Later:
    def __init__(self, target: Target, delay: float) -> None:
        self._target, self._delay, self.duration = target, delay, target.duration + delay

    def sample(self, time: float) -> Setpoint:
        return self._target.sample(time - self._delay)
