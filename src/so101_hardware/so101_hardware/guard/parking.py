"""A slow, gentle walk along a route to the folded pose."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from so101_description.clearance.checks import Contact
from so101_description.robot import ARM, GRIPPER, JOINT_COUNT, JOINT_NAMES, Mask, Vector
from so101_description.servo.profile import STOCK_P
from so101_description.servo.reading import Reading
from so101_hardware.guard.carrying import Carrying
from so101_hardware.guard.envelope import clip

SPEED = 0.8  # [rad/s] of the fastest joint; the arm's own stays under 1
ACCELERATION = 2.0  # [rad/s²]
FEEDBACK = 0.7  # of the error is added to the goal; under 1, it is stable at any loop rate
FORCE = 3.0  # [N] at the tool, beyond weight and friction, however far the arm falls behind
LOAD_FRICTION = 0.4  # of the weight's gap, as recordings of real arms show
BREAKAWAY = 0.07  # [rad] of gap at P = 16 that is always allowed: a worn joint takes this to move
LEAD_ROOM = 1.25  # on the fitted lead, since joints differ
STALL_ERROR, STALL_TIME = 0.12, 0.05  # [rad] behind the route, for [s]
# A joint that was under way, strains, and makes under this share of its pace for this long [s] has
# met something. Slower [rad/s] than the last figure, a real servo sticks and slips by itself.
BLOCKED_SHARE, BLOCKED_TIME, LEAST_PACE = 0.4, 0.03, 0.2
UNDER_WAY = 0.8  # of its pace
LONGEST_ARRIVAL = 0.3  # [s] after the route's end, for the arm to be seen there
SETTLE_TIME = 0.4  # [s] to hand the weight over to the folded links before the release


class Home(NamedTuple):
    """The folded pose, and how near to it [rad] each joint must be read before torque goes off."""

    pose: Vector
    tolerance: Vector
    blocked: Contact | None = None  # by an obstacle of the scene


class Parking:
    """Gives the goals along a route, by feedforward from the gaps that have carried the arm."""

    def __init__(
        self,
        route: list[Vector],
        home: Home,
        carrying: Carrying,
        speed: float = SPEED,
        jaw_goal: float | None = None,
    ) -> None:
        """With a `jaw_goal`, the jaw keeps that goal, and with it whatever it holds."""
        self._legs = [(a, b - a) for a, b in pairwise(route)]
        self._home, self._carrying, self._top_speed = home, carrying, min(speed, SPEED)
        self._breakaway = BREAKAWAY * STOCK_P / carrying.profile.settings.p
        self._target, self._jaw_goal = route[0], jaw_goal
        self._along = self._speed = self._behind_for = self._settled_for = 0.0
        self._under_way = np.zeros(JOINT_COUNT, np.bool_)
        self._kept_pace_at = np.zeros(JOINT_COUNT)
        self.stalled: str | None = None  # the joint that could not follow

    @property
    def done(self) -> bool:
        return self._settled_for >= SETTLE_TIME

    def goal(self, reading: Reading, dt: float, speed_limit: float) -> Vector:
        carrying = self._carrying
        velocity = self._walk(dt, min(self._top_speed, speed_limit))
        error = self._target - reading.position
        weight = carrying.gap(reading.position)
        friction = carrying.stiction + LOAD_FRICTION * np.abs(weight)
        moving = carrying.fitted_lead * velocity + friction * np.tanh(velocity / 0.1)
        # A joint that is held back earns no more than what its measured speed takes, and FORCE.
        coasting = LEAD_ROOM * carrying.fitted_lead * reading.velocity
        most = np.maximum(friction + carrying.pushing_gap(reading.position, FORCE), self._breakaway)
        most[GRIPPER] = math.inf  # it has a limit of its own
        asked = moving + (1.0 + FEEDBACK) * error
        push = clip(asked, coasting - most, coasting + most)
        self._watch(np.abs(error), dt)
        self._watch_pace(reading, velocity, straining=push != asked)
        goal = reading.position + (weight + push) * max(1.0 - self._settled_for / SETTLE_TIME, 0.0)
        goal[GRIPPER] = goal[GRIPPER] if self._jaw_goal is None else self._jaw_goal
        return goal

    def _walk(self, dt: float, top_speed: float) -> Vector:
        """Move the target along the present leg, stopping at its end. Returns its velocity."""
        if not self._legs:
            return 0.0 * self._target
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

    def _watch(self, error: Vector, dt: float) -> None:
        """Only the readings tell arrival from a stall."""
        allowed = STALL_ERROR if self._legs else self._home.tolerance
        beyond = (error - allowed)[ARM]
        if not self._legs and beyond.max() <= 0.0:
            self._settled_for += dt
            return
        self._behind_for = self._behind_for + dt if beyond.max() > 0.0 else 0.0
        if self._behind_for >= (STALL_TIME if self._legs else LONGEST_ARRIVAL):
            self.stalled = JOINT_NAMES[beyond.argmax()]

    def _watch_pace(self, reading: Reading, velocity: Vector, straining: Mask) -> None:
        """Tell a blocked joint well before it has fallen far behind."""
        brisk = np.abs(velocity) >= LEAST_PACE
        pace = reading.velocity / np.where(brisk, velocity, math.inf)
        # Within the tolerance, what the arm meets is what it is to lie on.
        brisk &= np.abs(self._home.pose - reading.position) > self._home.tolerance
        self._under_way = brisk & (self._under_way | (pace >= UNDER_WAY))
        slowed = self._under_way & straining & reading.fresh & (pace < BLOCKED_SHARE)
        self._kept_pace_at[~slowed] = reading.time
        slowed_for = (reading.time - self._kept_pace_at)[ARM]
        if slowed_for.max() >= BLOCKED_TIME:
            self.stalled = JOINT_NAMES[slowed_for.argmax()]
