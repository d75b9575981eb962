"""Straight moves in joint space, from rest to rest. All joints start and stop together."""

import math

import numpy as np
from numpy.typing import ArrayLike

from so101_controllers.targets.basic import HoldTarget, QuinticMove, Setpoint, Target, preview
from so101_controllers.targets.trajectories.limits import HEADROOM, MotionLimits, Slowed
from so101_description.robot import Vector, as_pose

_SAMPLES = 65  # tool speed and torque vary slowly along a straight move
_STILL = 1e-9  # [rad]


def quintic(start: ArrayLike, end: ArrayLike, limits: MotionLimits) -> Target:
    """The minimum-jerk move. `start` may lie outside the joints' range, as real arms rest there."""
    start, end = as_pose(start), limits.require_within(end, "the end")
    if np.abs(end - start).max() < _STILL:
        return HoldTarget(end)
    move = QuinticMove.within(start, end, limits.speed, limits.acceleration)
    return _fitted(move, limits, np.linspace(0.0, move.duration, _SAMPLES))


def trapezoid(start: ArrayLike, end: ArrayLike, limits: MotionLimits) -> Target:
    """Accelerate, cruise and brake: quicker than `quintic`, but its acceleration jumps."""
    start, end = as_pose(start), limits.require_within(end, "the end")
    distance = float(np.abs(end - start).max())
    if distance < _STILL:
        return HoldTarget(end)
    way = (end - start) / distance
    poses = np.linspace(start, end, _SAMPLES)
    cruising = np.tile(limits.speed * way, (_SAMPLES, 1))
    speed = limits.speed / max(limits.slowing(poses, cruising, 0.0 * cruising), 1.0)
    ramp = min(speed / limits.acceleration, math.sqrt(distance / limits.acceleration))
    move = _Trapezoid(start, end, ramp, ramp + distance / (limits.acceleration * ramp))
    rising = np.linspace(0.0, 0.999999 * ramp, _SAMPLES)
    evenly = np.linspace(0.0, move.duration, _SAMPLES)
    return _fitted(move, limits, np.concatenate([rising, evenly, move.duration - rising]))


def _fitted(move: Target, limits: MotionLimits, times: Vector) -> Target:
    return Slowed(move, HEADROOM * max(limits.slowing(*preview(move, times)), 1.0))


class _Trapezoid:
    def __init__(self, start: Vector, end: Vector, ramp: float, duration: float) -> None:
        self._start, self._end, self._ramp, self.duration = start, end, ramp, duration
        self._velocity = (end - start) / (duration - ramp)

    def sample(self, time: float) -> Setpoint:
        left, acceleration = self.duration - time, self._velocity / self._ramp
        if time < 0.0 or left <= 0.0:
            return Setpoint.at_rest(self._start if time < 0.0 else self._end)
        if time < self._ramp:
            return Setpoint(self._start, 0.0 * acceleration, acceleration).shifted(time)
        if left < self._ramp:
            return Setpoint(self._end, 0.0 * acceleration, -acceleration).shifted(-left)
        position = self._start + (time - self._ramp / 2) * self._velocity
        return Setpoint(position, self._velocity.copy(), 0.0 * acceleration)
