"""LeRobot's units, exactly as its bus computes them, to and from our radians."""

import numpy as np

from so101_description.robot import GRIPPER, JOINT_COUNT, Matrix, Vector
from so101_hardware.setup.calibration import LAST_TICK, Calibration


class Units:
    """Degrees, or -100 to 100 of each arm joint's range; the gripper is always 0 to 100."""

    def __init__(self, calibration: Calibration, zero_correction: Vector, degrees: bool) -> None:
        self._calibration, self._correction = calibration, zero_correction
        is_gripper = np.arange(JOINT_COUNT) == GRIPPER
        in_degrees = ~is_gripper & degrees
        span = calibration.range_max - calibration.range_min
        # A value is `_at_middle` at `_middle` ticks. LeRobot's degrees ignore the drive mode.
        self._middle = (calibration.range_min + calibration.range_max) / 2
        self._at_middle = 50.0 * is_gripper
        share_per_tick = np.where(is_gripper, 100.0, 200.0) * calibration.direction / span
        self._per_tick = np.where(in_degrees, 360.0 / LAST_TICK, share_per_tick)
        self._lowest = np.where(in_degrees, -np.inf, -100.0 * ~is_gripper)
        self._highest = np.where(in_degrees, np.inf, 100.0)

    def to_lerobot(self, position: Vector) -> Vector:
        ticks = self._calibration.to_ticks(position - self._correction)
        values = self._at_middle + self._per_tick * (ticks - self._middle)
        return np.clip(values, self._lowest, self._highest)

    def to_radians(self, values: Matrix) -> Matrix:
        """Of one action or of rows of them, not yet clipped to the arm's range."""
        ticks = self._middle + (values - self._at_middle) / self._per_tick
        return self._calibration.to_radians(ticks) + self._correction
