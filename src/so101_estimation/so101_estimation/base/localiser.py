"""An extended Kalman filter for a base's pose.

The wheels predict. A gyro corrects the angle that was turned in each short window, and a sighting
corrects the pose itself. Both also teach the filter how its wheels and its gyro are off. With
neither, the estimate is plain odometry.
"""

import math
from collections.abc import Callable

import numpy as np

from so101_description.model.wheels import Wheels, advance, turning
from so101_description.robot import Matrix, Vector

# The state: the pose; the yaw at the window's start; the gyro's bias [rad/s]; and the shares by
# which the gyro's scale, the wheels' distance and each wheel's radius are off.
POSE, YAW, OPENED, BIAS, GAIN, LEVER, RADII = slice(0, 3), 2, 3, 4, 5, 6, slice(7, None)

# Standard deviations, all chosen. The first are of what is known at the start.
START = 0.1, 0.1, 0.1  # [m], [m], [rad] as a person sets the robot on its mark
BIAS_SPREAD, GAIN_SPREAD = 0.05, 0.01
MODELLED, CALIBRATED = (0.02, 0.01), (0.003, 0.002)  # of the distance, and of a radius
SLIP = 0.0015  # [m] that a wheel loses in 1 m, which grows as the root of the way
BIAS_DRIFT, GYRO_NOISE = 1e-4, 2e-4  # [rad/s] in each √s, and for each √Hz
ENCODER_NOISE = 3e-4  # [rad] of a window's yaw, from whole ticks and the tyres' stretch
GYRO_DELAY = 0.01  # [s] by which its samples may be out of step with the wheels'
SURPRISE = 4.0  # standard deviations, beyond which a wheel has slipped or a sighting is wrong
ROUNDS, NUDGE = 4, 1e-6  # of a sighting's linearisation


class Localiser:
    def __init__(self, wheels: Wheels, calibrated: bool = False) -> None:
        self._wheels, count = wheels, len(wheels.radii)
        lever, radius = CALIBRATED if calibrated else MODELLED
        spreads = [*START, 0.0, BIAS_SPREAD, GAIN_SPREAD, lever, *[radius] * count]
        self._x, self._covariance = np.zeros(len(spreads)), np.diag(np.square(spreads))
        self.open_window()

    @property
    def pose(self) -> Vector:
        return self._x[POSE].copy()

    @property
    def pose_covariance(self) -> Matrix:
        return self._covariance[POSE, POSE].copy()

    @property
    def gyro_bias(self) -> float:
        return float(self._x[BIAS])

    def roll(self, angles: Vector, dt: float) -> None:
        """The wheels have turned by `angles` [rad] in `dt` [s]."""
        x, rolled = self._x, angles * self._wheels.radii
        to_shift = self._wheels.from_rolling * [[1.0], [1.0], [1.0 - x[LEVER]]]
        shift = to_shift @ (rolled * (1.0 + x[RADII]))
        to_floor, moved = turning(x[YAW]) @ to_shift, advance(x[POSE], shift) - x[POSE]
        jacobian = np.eye(len(x))
        jacobian[:2, YAW], jacobian[YAW, LEVER] = (-moved[1], moved[0]), -shift[2]
        jacobian[POSE, RADII] = to_floor * rolled
        x[POSE] += moved
        self._covariance = jacobian @ self._covariance @ jacobian.T
        self._covariance[POSE, POSE] += SLIP**2 * (to_floor * np.abs(rolled)) @ to_floor.T
        self._covariance[BIAS, BIAS] += BIAS_DRIFT**2 * dt

    def open_window(self) -> None:
        """The gyro's next angle counts from here."""
        self._x[OPENED] = self._x[YAW]
        self._covariance[OPENED] = self._covariance[YAW]
        self._covariance[:, OPENED] = self._covariance[:, YAW]

    def take_gyro(self, angle: float, span: float, rate_change: float, still: bool) -> float:
        """It has summed `angle` [rad] in the window's `span` [s]. Returns what the wheels missed.

        A base that stood `still` has not turned, whatever its encoders' flicker says.
        """
        x, row = self._x, np.zeros(len(self._x))
        turned = 0.0 if still else x[YAW] - x[OPENED]
        row[BIAS], variance = span, GYRO_NOISE**2 * span
        if not still:
            row[YAW], row[OPENED], row[GAIN] = 1.0 + x[GAIN], -1.0 - x[GAIN], turned
            variance += ENCODER_NOISE**2 + (GYRO_DELAY * rate_change) ** 2
        missed = angle - turned * (1.0 + x[GAIN]) - x[BIAS] * span
        if missed**2 > SURPRISE**2 * (row @ self._covariance @ row + variance):
            row[YAW], row[OPENED] = 1.0, -1.0  # it slipped, or was pushed: only its yaw is wrong
            self._covariance[YAW, YAW] += SURPRISE**4 * missed**2
        self._correct(row[None], np.array([missed]), np.array([[variance]]))
        self.open_window()
        return float(missed)

    def take_sighting(self, errors: Callable[[Vector], Vector], noise: Matrix) -> bool:
        """`errors` gives what is seen, less what a pose would see. Returns if it was believed."""
        step, rows = np.zeros(len(self._x)), np.zeros((len(noise), len(self._x)))
        for _ in range(ROUNDS):
            pose = self._x[POSE] + step[POSE]
            here = errors(pose)
            rows[:, POSE] = np.transpose([here - errors(pose + one) for one in NUDGE * np.eye(3)])
            rows[:, POSE] /= NUDGE
            innovation = here + rows @ step
            weighed = np.linalg.solve(rows @ self._covariance @ rows.T + noise, innovation)
            step = self._covariance @ rows.T @ weighed
        if not innovation @ weighed <= len(noise) + SURPRISE * math.sqrt(8 * len(noise)):
            return False
        self._correct(rows, innovation, noise)
        return True

    def doubt_pose(self) -> None:
        """Be as unsure of the pose as at the start."""
        self._covariance[POSE, POSE] += np.diag(np.square(START))

    def _correct(self, rows: Matrix, innovation: Vector, noise: Matrix) -> None:
        covariance = self._covariance
        gain = np.linalg.solve(rows @ covariance @ rows.T + noise, rows @ covariance).T
        self._x += gain @ innovation
        kept = np.eye(len(self._x)) - gain @ rows
        self._covariance = kept @ covariance @ kept.T + gain @ noise @ gain.T
