"""Iterative learning: a path that repeats is bent by the error of its last run."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import ARM, JOINT_COUNT, JointLimits, Matrix, Vector

ROW_PERIOD = 0.01  # [s] of the corrected path
LEARNING_GAIN = 0.6  # the share of an error that is corrected: more would also learn the noise
SMOOTHING = 0.025  # [s] of each update, which keeps it within the band that the loop can follow
LARGEST_CORRECTION = 0.05  # [rad] more than this is no tracking error but something in the way


class Repetition:
    """The loop already takes the arm to its target, so the correction is simply the error."""

    def __init__(self, asked: SampledTarget, limits: JointLimits) -> None:
        count = round(asked.duration / ROW_PERIOD) + 1
        self._time, self._limits = np.linspace(0.0, asked.duration, max(count, 2)), limits
        self._asked = np.array([asked.unsmoothed(time) for time in self._time.tolist()])
        self._correction = np.zeros((len(self._time), JOINT_COUNT))

    @property
    def path(self) -> SampledTarget:
        """What to follow next."""
        return SampledTarget(self._time, np.clip(self._asked + self._correction, *self._limits))

    def learn(self, time: Vector, error: Matrix) -> None:
        """Take a run's error [rad], target less arm. The jaw may be gripping, and is left alone."""
        update = np.transpose([np.interp(self._time, time, column) for column in error[:, ARM].T])
        update = gaussian_filter1d(update, SMOOTHING / ROW_PERIOD, axis=0, mode="nearest")
        corrected = self._correction[:, ARM] + LEARNING_GAIN * update
        self._correction[:, ARM] = np.clip(corrected, -LARGEST_CORRECTION, LARGEST_CORRECTION)
