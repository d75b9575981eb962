"""A recorded path as a target: rows joined by straight lines, with the corners rounded."""

import math

import numpy as np
from numba import njit

from so101_controllers.targets.basic import Setpoint, preview
from so101_description.robot import JOINT_COUNT, Matrix, Vector

# [s] Passes 5 Hz at 98% and 30 Hz, the corners of a LeRobot episode, at 5%.
DEFAULT_SMOOTHING = 0.018
_REACH = 5.0  # the kernel's half width, in units of its smoothing time


class SampledTarget:
    """Rows of positions, held before the first and after the last.

    The lines between rows are convolved, in closed form, with the kernel (3 - x²) φ(x) / 2 of
    width `smoothing` [s]. That kernel adds no lag and leaves cubics unchanged, and it yields the
    velocity and acceleration that feedforward needs, from rows at any spacing.
    """

    def __init__(self, time: Vector, position: Matrix, smoothing: float = DEFAULT_SMOOTHING):
        self.time = np.ascontiguousarray(time - time[0], dtype=np.float64)
        self.position = np.ascontiguousarray(position, dtype=np.float64)
        self.duration = float(self.time[-1])
        self._smoothing = smoothing
        # Row k is the slope that arrives at row k of the path; the last is the hold after it.
        self._slope = np.zeros((len(self.time) + 1, JOINT_COUNT))
        self._slope[1:-1] = np.diff(self.position, axis=0) / np.diff(self.time)[:, None]
        self.sample(0.0)  # compiles now, not in the loop
        preview(self, np.zeros(1))

    def sample(self, time: float) -> Setpoint:
        return Setpoint(*_smooth(self.time, self.position, self._slope, self._smoothing, time))

    def unsmoothed(self, time: float) -> Vector:
        """The position on the straight lines: what was asked for, and what is scored."""
        return _on_lines(self.time, self.position, self._slope, time)[0]


@preview.register
def _preview(target: SampledTarget, times: Vector) -> tuple[Matrix, Matrix, Matrix]:
    rows = target.time, target.position, target._slope, target._smoothing
    return _smooth_each(*rows, np.ascontiguousarray(times, dtype=np.float64))


@njit(cache=True)
def _on_lines(times: Vector, rows: Matrix, slope: Matrix, time: float) -> tuple[Vector, Vector]:
    after = np.searchsorted(times, time, side="right")
    before = max(int(after) - 1, 0)
    position, velocity = np.empty(JOINT_COUNT), np.empty(JOINT_COUNT)
    for joint in range(JOINT_COUNT):
        velocity[joint] = slope[after, joint]
        position[joint] = rows[before, joint] + velocity[joint] * (time - times[before])
    return position, velocity


@njit(cache=True)
def _smooth(
    times: Vector, rows: Matrix, slope: Matrix, width: float, time: float
) -> tuple[Vector, Vector, Vector]:
    position, velocity = _on_lines(times, rows, slope, time)
    acceleration = np.zeros(JOINT_COUNT)
    row = np.searchsorted(times, time - _REACH * width, side="right")
    while row < len(times) and times[row] < time + _REACH * width:
        x = (time - times[row]) / width
        density = math.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
        tail = 0.5 * math.erfc(-x / math.sqrt(2)) - (1.0 if x >= 0.0 else 0.0)
        for joint in range(JOINT_COUNT):
            corner = slope[row + 1, joint] - slope[row, joint]
            position[joint] += corner * width * (x * tail + 0.5 * density)
            velocity[joint] += corner * (tail + 0.5 * x * density)
            acceleration[joint] += corner * 0.5 * (3.0 - x * x) * density / width
        row += 1
    return position, velocity, acceleration


@njit(cache=True)
def _smooth_each(
    times: Vector, rows: Matrix, slope: Matrix, width: float, when: Vector
) -> tuple[Matrix, Matrix, Matrix]:
    result = np.empty((3, len(when), JOINT_COUNT))
    for k in range(len(when)):
        result[0, k], result[1, k], result[2, k] = _smooth(times, rows, slope, width, when[k])
    return result[0], result[1], result[2]


@njit(cache=True)
def limit_speed(time: Vector, position: Matrix, max_speed: float) -> Matrix:
    """The rows, with each joint trailing wherever it would exceed `max_speed` [rad/s]."""
    limited = position.copy()
    for row in range(1, len(time)):
        step = max_speed * (time[row] - time[row - 1])
        for joint in range(position.shape[1]):
            before = limited[row - 1, joint]
            limited[row, joint] = min(max(position[row, joint], before - step), before + step)
    return limited
