"""Pure pursuit: head for the point of the course that lies a look-ahead away.

A long look-ahead cuts bends, and a short one weaves once the wheels' lag is a large part of it. So
it is the way that is gone in a fixed time, and the course slows the base before each bend.
"""

import math

import numpy as np

from so101_controllers.driving.course import STEP, Course
from so101_description.model.wheels import Wheels, turning
from so101_description.robot import Vector

LOOK_TIME, LEAST_LOOK = 0.2, 0.012  # [s], [m]
ARRIVED, HOMING_RATE = 0.001, 3.0  # [m]; [1/s] at which the last bit is closed
CREEP = 0.02  # [m/s] the least until then
WIDEST_ARC = math.radians(70.0)  # to the point, beyond which a differential drive turns on the spot


class Pursuit:
    """`look_ahead` [m] fixes what otherwise follows the speed."""

    def __init__(self, course: Course, wheels: Wheels, look_ahead: float | None = None) -> None:
        self._course, self._wheels, self._fixed = course, wheels, look_ahead
        self._metric = np.array([1.0, 1.0, wheels.distance * wheels.is_holonomic])
        self._aim = 0
        self.index = 0  # of the point that the base has reached
        self.done = False

    def twist(self, pose: Vector, velocity: Vector) -> Vector:
        """For a base that is at `pose`, and has the twist `velocity`."""
        points, here = self._course.points, self._metric * pose
        look = self._fixed or max(LOOK_TIME * math.hypot(*self._metric * velocity), LEAST_LOOK)
        while self._aim < len(points) - 1 and math.dist(points[self._aim], here) < look:
            self._aim += 1
        way = turning(-pose[2]) @ (points[self._aim] - here)
        distance = math.hypot(*way)
        self.index = max(self.index, self._aim - round(distance / STEP))
        speed = max(self._course.speeds[self.index], CREEP)
        if self._aim == len(points) - 1:
            speed = min(speed, HOMING_RATE * distance)
            has_passed = way[0] < ARRIVED and distance < look and not self._wheels.is_holonomic
            self.done = self.done or distance < ARRIVED or has_passed
        if self.done:
            return np.zeros(3)
        if self._wheels.is_holonomic:
            return speed * way / distance / self._metric
        if abs(math.atan2(way[1], way[0])) > WIDEST_ARC:
            return np.array([0.0, 0.0, math.copysign(speed / self._wheels.distance, way[1])])
        return speed * np.array([1.0, 0.0, 2.0 * way[1] / max(distance, look) ** 2])
