"""The way back to the folded pose: a clear route, and a slow walk along it."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from so101_description.clearance.checks import Clearance, Contact
from so101_description.robot import ARM, JOINT_NAMES, Vector, is_folded, named_pose
from so101_description.servo.reading import Reading
from so101_hardware.guard.carrying import Carrying

SPEED = 0.8  # [rad/s] of the fastest joint; the arm's own stays under 1
ACCELERATION = 2.0  # [rad/s²]
MARGINS = (0.02, 0.0)  # [m] from the table: first with room for wrong zeros, then without
CHECK_STEP = 0.03  # [rad] between the poses that are checked
STALL_ERROR, STALL_TIME = 0.12, 0.08  # [rad] behind the route, for [s]
SETTLE_TIME = 0.4  # [s] to hand the weight over to the folded links before the release
PAN, LIFT, ELBOW, WRIST = range(4)


def find_route(clearance: Clearance, start: Vector, home: Vector) -> list[Vector] | Contact:
    """The corners of a clear route, or else what the last one tried would touch."""
    if is_folded(start):
        return [start, home]
    for margin in MARGINS:
        for route in _routes(start, home):
            legs = [
                np.linspace(a, b, 2 + int(np.abs(b - a).max() / CHECK_STEP))
                for a, b in pairwise(route)
            ]
            hit = clearance.first_collision(np.vstack(legs), margin, may_end_in_contact=True)
            if hit is None:
                return route
    assert hit is not None
    return hit[1]


def _routes(start: Vector, home: Vector) -> Iterator[list[Vector]]:
    """Straight there; then ways that first lift the tool, or unfold the arm, where it is."""

    def changed(pose: Vector, joints: list[int], source: Vector) -> Vector:
        pose = pose.copy()
        pose[joints] = source[joints]
        return pose

    ready, level = named_pose("ready"), named_pose("zero")
    raised = changed(start, [LIFT], np.minimum(start, ready))
    above_home = changed(home, [LIFT, ELBOW, WRIST], ready)
    yield [start, home]
    for first in (raised, *(changed(start, [joint], level) for joint in (ELBOW, WRIST, LIFT))):
        yield [start, first, home]
        yield [start, first, changed(first, [LIFT, ELBOW, WRIST], ready), above_home, home]


class Parking:
    """Gives the goals along a route, by feedforward through the joint equation."""

    def __init__(self, route: list[Vector], carrying: Carrying) -> None:
        self._legs = [(a, b - a) for a, b in pairwise(route)]
        self._carrying, self._target = carrying, route[0]
        self._along = self._speed = self._behind_for = self._settled_for = 0.0
        self.stalled: str | None = None  # the joint that could not follow

    @property
    def done(self) -> bool:
        return self._settled_for >= SETTLE_TIME

    def goal(self, reading: Reading, dt: float, speed_limit: float) -> Vector:
        carrying = self._carrying
        if not self._legs:
            self._settled_for += dt
            share = max(1.0 - self._settled_for / SETTLE_TIME, 0.0)
            return self._target + share * carrying.gap(self._target)
        self._watch(reading, dt)
        velocity = self._walk(dt, min(SPEED, speed_limit))
        sliding = carrying.stiction * np.tanh(velocity / 0.1)
        return self._target + carrying.gap(self._target) + carrying.lead * velocity + sliding

    def _walk(self, dt: float, top_speed: float) -> Vector:
        """Move the target along the present leg, stopping at its end. Returns its velocity."""
        origin, span = self._legs[0]
        length = float(np.abs(span).max())
        braking = math.sqrt(2 * ACCELERATION * (length - self._along))
        self._speed = min(self._speed + ACCELERATION * dt, top_speed, braking)
        self._along += self._speed * dt
        if self._along >= length:
            self._target, self._along, self._speed = origin + span, 0.0, 0.0
            del self._legs[0]
            return 0.0 * span
        self._target = origin + span * (self._along / length)
        return span * (self._speed / length)

    def _watch(self, reading: Reading, dt: float) -> None:
        error = np.abs(self._target - reading.position)[ARM]
        self._behind_for = self._behind_for + dt if error.max() > STALL_ERROR else 0.0
        if self._behind_for >= STALL_TIME:
            self.stalled = JOINT_NAMES[error.argmax()]
