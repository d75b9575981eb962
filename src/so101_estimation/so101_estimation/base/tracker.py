"""All that is estimated of a base, and the alarms that follow from it."""

import logging
import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from so101_description.errors import So101Error
from so101_description.model.dynamics import GRAVITY
from so101_description.model.wheels import SECTION, advance, seen_from, turning, wheels_of
from so101_description.robot import TICK, Vector
from so101_description.servo.profile import Profile
from so101_description.servo.reading import ImuReading, WheelReading
from so101_estimation.base.localiser import Localiser
from so101_estimation.base.results import BaseState
from so101_estimation.base.sighting import Sighting
from so101_estimation.base.tilt import Tilt

WINDOW = 0.25  # [s] over which the gyro is compared with the wheels
SPEED_FILTER = 0.03  # [s]
IMU_SILENCE = 0.5  # [s]
MOST_RATE = 35.0  # [rad/s] the widest range of usual gyros
DISAGREEMENT, DISAGREEMENT_TIME = 0.3, 2.0  # [rad] between gyro and wheels, fading over so long [s]
HISTORY = 500  # cycles, within which a late sighting is still placed
LOST_AFTER = 6  # sightings in a row that are not believed, of more than one marker
AXES = "check that the IMU's x is forward and its z up, and that it gives rad/s and m/s²"

logger = logging.getLogger(__name__)


class _Window(NamedTuple):
    time: float
    gyro_angle: float
    rate: float
    wheel_angles: Vector


class BaseTracker:
    """Any thread may add samples and sightings, and read `state`. One calls `update`."""

    def __init__(self, profile: Profile, first: WheelReading) -> None:
        self._wheels, self._reading = wheels_of(profile), first
        self.localiser = Localiser(self._wheels, SECTION in profile.sections)
        self.state = BaseState(first.time, np.zeros(3), np.zeros(3), np.zeros(3), None)
        self.sightings = self.refused_sightings = 0
        self._samples, self._seen = deque[ImuReading](maxlen=1000), deque[Sighting](maxlen=100)
        self._history, self._doubted = deque([self.state], HISTORY), list[int]()
        self._warned: set[int] = set()
        self._tilt: Tilt | None = None
        self._imu: ImuReading | None = None
        self._window: _Window | None = None
        self._gyro_angle = self._disagreement = 0.0

    @property
    def has_imu(self) -> bool:
        return self._imu is not None or bool(self._samples)

    def add_imu(self, time: float, rates: ArrayLike, acceleration: ArrayLike) -> None:
        """Raises for a sample that cannot be in SI units."""
        sample = ImuReading(time, *(np.array(v, float).reshape(3) for v in (rates, acceleration)))
        turning_at, felt = math.hypot(*sample.rates), math.hypot(*sample.acceleration)
        least, most = (0.0, 16.0) if self.has_imu else (0.5, 1.5)  # [g] the first is at rest
        if not (turning_at <= MOST_RATE and least <= felt / GRAVITY <= most):
            raise So101Error(
                f"the IMU gives {turning_at:.3g} rad/s and {felt:.3g} m/s², where a robot at rest "
                f"feels 0 and 9.81; {AXES}"
            )
        self._samples.append(sample)

    def add_sightings(self, sightings: list[Sighting]) -> None:
        self._seen.extend(sightings)

    def update(self, reading: WheelReading) -> str:
        """Returns why the robot must stop, if it must."""
        before, self._reading = self._reading, reading
        dt, angles = max(reading.time - before.time, 1e-6), reading.angle - before.angle
        shift, state = self._wheels.twist(angles), self.state
        self.localiser.roll(angles, dt)
        velocity = state.velocity + (shift / dt - state.velocity) * dt / (dt + SPEED_FILTER)
        alarm = self._take_imu(reading, moving=bool(reading.speed.any()))
        odometry = advance(state.odometry, shift)
        while self._seen:
            self._take_sighting(self._seen.popleft(), odometry)
        tilt = self._tilt.angle if self._tilt else None
        self.state = BaseState(reading.time, self.localiser.pose, odometry, velocity, tilt)
        self._history.append(self.state)
        return alarm

    def _take_imu(self, reading: WheelReading, moving: bool) -> str:
        while self._samples:
            last, self._imu = self._imu, self._samples.popleft()
            self._tilt = self._tilt or Tilt(self._imu)
            self._tilt.update(self._imu)
            self._gyro_angle += self._imu.rates[2] * (self._imu.time - last.time) if last else 0.0
        if self._imu is None or self._tilt is None:
            return ""
        if reading.time - self._imu.time > IMU_SILENCE:
            self._imu = self._tilt = self._window = None
            return "the IMU has fallen silent: check it, or go on without it" * moving
        if self._tilt.is_tipping(moving):
            lean = math.degrees(self._tilt.angle)
            remedy = AXES if lean > 60.0 else "back it off whatever it has climbed"
            return f"the base leans by {lean:.0f}°, and could tip: {remedy}"
        return self._compare_gyro(reading, self._imu)

    def _compare_gyro(self, reading: WheelReading, imu: ImuReading) -> str:
        rate, opened = float(imu.rates[2]), self._window
        angle = self._gyro_angle + rate * (reading.time - imu.time)
        if opened and (span := reading.time - opened.time) < WINDOW:
            return ""
        self._window = _Window(reading.time, angle, rate, reading.angle)
        if opened is None:
            self.localiser.open_window()
            return ""
        still = np.abs(reading.angle - opened.wheel_angles).max() < 1.5 * TICK
        missed = self.localiser.take_gyro(
            angle - opened.gyro_angle, span, rate - opened.rate, still
        )
        self._disagreement = self._disagreement * math.exp(-span / DISAGREEMENT_TIME) + missed
        if still or abs(self._disagreement) < DISAGREEMENT:  # a base that stands may be carried
            self._disagreement *= not still
            return ""
        self._disagreement = 0.0
        return f"the gyro and the wheels disagree: see whether a wheel spins, and {AXES}"

    def _take_sighting(self, sighting: Sighting, odometry: Vector) -> None:
        """The image is some cycles old, and odometry tells how the base has moved since."""
        if sighting.time < self._history[0].time:
            return
        then = min(self._history, key=lambda state: abs(state.time - sighting.time))
        back = seen_from(odometry, then.odometry)

        def errors(pose: Vector) -> Vector:
            return sighting.errors(pose + turning(pose[2]) @ back)

        if self.localiser.take_sighting(errors, sighting.noise(then.velocity)):
            self.sightings, self._doubted = self.sightings + 1, []
            return
        self.refused_sightings += 1
        self._doubted.append(sighting.marker)
        if sighting.marker not in self._warned:
            self._warned.add(sighting.marker)
            logger.warning("Marker %d is not seen where its file puts it.", sighting.marker)
        if len(self._doubted) >= LOST_AFTER and len(set(self._doubted)) > 1:
            self._doubted = []
            self.localiser.doubt_pose()
