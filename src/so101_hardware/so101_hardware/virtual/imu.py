"""A gyro and an accelerometer, about as good as the data sheet of an MPU-6050 says."""

import math

import numpy as np
from transforms3d.euler import euler2mat

from so101_description.model.dynamics import GRAVITY
from so101_description.robot import Vector
from so101_description.servo.reading import ImuReading

# Of the gyro [rad/s], and of the accelerometer [m/s²]. The drift is chosen: no data sheet has it.
NOISE = np.repeat([1e-4, 4e-3], 3)  # for each √Hz
BIAS = np.repeat([0.02, 0.1], 3)  # one standard deviation, at power-up
DRIFT = np.repeat([1e-4, 5e-4], 3)  # of the bias, in each √s
SCALE_ERROR = 0.005
SHORTEST = 0.001  # [s] between samples


class VirtualImu:
    """Each sample is the mean since the last one, as behind a sensor's own filter."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng([seed, 2])
        self.bias = BIAS * self._random.normal(size=6)
        self._scale = 1.0 + SCALE_ERROR * self._random.normal(size=6)
        self._last: tuple[float, Vector, Vector] | None = None

    def sample(self, time: float, pose: Vector, rates: Vector) -> ImuReading:
        """`pose` and `rates` are of x, y, z, yaw, pitch and roll."""
        before, was, moved = self._last or (time - 0.01, pose, rates)
        self._last, span = (time, pose.copy(), rates.copy()), max(time - before, SHORTEST)
        (yaw, pitch, roll), turned = pose[3:], (pose - was)[3:] / span
        about = [(0.0, 0.0, 1.0), (-math.sin(yaw), math.cos(yaw), 0.0)]
        axes = euler2mat(roll, pitch, yaw)
        spin = turned @ np.array([*about, axes[:, 0]])
        felt = (rates - moved)[:3] / span + (0.0, 0.0, GRAVITY)
        self.bias += DRIFT * math.sqrt(span) * self._random.normal(size=6)
        noise = NOISE / math.sqrt(span) * self._random.normal(size=6)
        values = self._scale * np.append(spin @ axes, felt @ axes) + self.bias + noise
        return ImuReading(time, values[:3], values[3:])
