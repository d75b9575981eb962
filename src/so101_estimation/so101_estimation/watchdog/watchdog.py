"""Decides, from each estimate, whether the arm may go on and how fast."""

import math
from typing import NamedTuple

import numpy as np

from so101_description.clearance.scene import Scene
from so101_description.robot import ARM, JOINT_NAMES, JointLimits, Matrix, Vector, is_folded
from so101_description.servo.profile import Profile
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.watchdog.bounds import Bounds
from so101_estimation.watchdog.contact import ContactDetector
from so101_estimation.watchdog.limits import WatchdogError, WatchdogLimits

FOLLOWING_LAG = 0.3  # [s] an arm may trail its target by this much: thrice `direct`'s lag
FOLLOWING_TIME, SPEEDING_TIME = 0.2, 0.02  # [s] for which each must last
BORNE_OUT = 0.5  # of the way that a tool at the speed limit goes, which the readings must show
PATH_STEP = 0.02  # [rad] between the poses of a path that are checked
BOUNDS_REMEDY = "check the path, or describe the surroundings with a scene file"


class Alarm(NamedTuple):
    """Why the arm must stop."""

    reason: str  # the cause and the remedy
    yielding: bool = False  # it has met something, and must also stop pushing


class Watchdog:
    """Call `check` with each estimate while goals drive the arm. Alarms latch until `reset`."""

    def __init__(
        self,
        profile: Profile,
        joint_limits: JointLimits | None = None,
        scene: Scene | None = None,
        limits: WatchdogLimits | None = None,
    ) -> None:
        self.limits = limits or WatchdogLimits.for_profile(profile)
        self._joint_limits = joint_limits
        self._bounds = Bounds(self.limits, scene or Scene(), profile.spec)
        self._distance: tuple[float, float] | None = None  # [m], and when it was measured
        self.reset()

    def reset(self) -> None:
        """Clear the alarm. From wherever the arm is, it may move back within bounds."""
        self.alarm: Alarm | None = None
        self._detector = ContactDetector(self.limits.contact_gap, self._joint_limits)
        self._bounds.restart()
        self._fold: Vector | None = None
        self._trail: tuple[Vector, Vector, float] | None = None
        self._following_at = self._slow_at = math.inf

    def check(
        self, estimate: Estimate, target: Vector | None = None, touching: bool = False
    ) -> Alarm | None:
        """The alarm, if any.

        `target` is None while the arm is not expected to follow one. `touching` is contact mode,
        in which the guard's force budget takes the place of the checks for contact.
        """
        if self._fold is not None:  # the park is over
            self._fold = None
            self._bounds.restart()
        self.alarm = (
            self.alarm
            or self._collision(estimate, touching)
            or self._out_of_bounds(estimate, touching)
            or self._speeding(estimate)
            or self._not_following(estimate, None if touching else target)
        )
        return self.alarm

    def expect_parking(self, path: Matrix) -> None:
        """Raise if the arm would be stopped on this way to its fold; else watch it on that way."""
        self._bounds.restart(path[-1])
        breach = next(filter(None, map(self._bounds.breach, path)), None)
        self._fold = path[-1]
        self._bounds.restart(self._fold)
        if breach:
            raise WatchdogError(breach)

    def check_parking(self, estimate: Estimate) -> Alarm | None:
        """`check` for an arm that the guard is parking. Bounds and speed need `expect_parking`.

        A folded arm is meant to touch itself and the table, so there the guard's own force limit
        and its test of arrival take the place of the checks for contact.
        """
        folded = is_folded(estimate.position)
        self.alarm = self.alarm or self._collision(estimate, folded)
        if self._fold is not None:
            self.alarm = self.alarm or self._out_of_bounds(estimate, folded)
            self.alarm = self.alarm or self._speeding(estimate)
        return self.alarm

    def check_path(self, present: Vector, rows: Matrix, touching: bool = False) -> None:
        """Raise now, before anything moves, if an arm at `present` would be stopped on a path."""
        travel = np.cumsum(np.abs(np.diff(rows, axis=0, prepend=rows[:1])).max(axis=1))
        steps = np.append(np.arange(0.0, travel[-1], PATH_STEP), travel[-1])
        poses = np.transpose([np.interp(steps, travel, column) for column in rows.T])
        try:
            self._bounds.restart()
            self._bounds.breach(present, touching)
            for row, pose in zip(np.searchsorted(travel, steps) + 1, poses, strict=True):
                if breach := self._bounds.breach(pose, touching):
                    raise WatchdogError(f"by row {row} of the path, {breach}; {BOUNDS_REMEDY}")
        finally:
            self._bounds.restart()

    def note_distance(self, distance: float, time: float) -> None:
        """Take the distance [m] to the nearest person. From then on, one must keep coming."""
        self._distance = (distance, time)

    def speed_scale(self, time: float) -> float:
        """The share of its speed limit that the arm may use, by the last distance."""
        if self._distance is None:
            return 1.0
        (distance, measured_at), limits = self._distance, self.limits
        if not (time - measured_at <= limits.distance_timeout and distance > limits.stop_distance):
            return 0.0
        share = (distance - limits.stop_distance) / (limits.free_distance - limits.stop_distance)
        return min(share, 1.0)

    def _collision(self, estimate: Estimate, touching: bool) -> Alarm | None:
        if touching or (hit := self._detector.update(estimate)) is None:
            return None
        what = f"{hit.joint} is blocked" if hit.blocked else f"{hit.joint} met something"
        reason = f"{what} ({abs(hit.torque):.1f} N m unexplained): clear the arm's way"
        return Alarm(reason, yielding=True)

    def _out_of_bounds(self, estimate: Estimate, touching: bool) -> Alarm | None:
        # Where the arm will be when a stop could first act.
        breach = self._bounds.breach(estimate.position_ahead, touching)
        return Alarm(f"{breach}: {BOUNDS_REMEDY}") if breach else None

    def _speeding(self, estimate: Estimate) -> Alarm | None:
        """The readings must bear out the estimate, which can leap as a link knocks in its play."""
        lever, limit = estimate.jacobian[:3], self.limits.tool_speed
        speed, position = math.hypot(*lever @ estimate.velocity), estimate.reading.position
        if speed <= limit or estimate.time < self._slow_at:
            self._slow_at, self._slow_pose = estimate.time, position
        span = estimate.time - self._slow_at
        if span < SPEEDING_TIME:
            return None
        if math.hypot(*lever @ (position - self._slow_pose)) < BORNE_OUT * limit * span:
            self._slow_at, self._slow_pose = estimate.time, position
            return None
        return Alarm(f"the tool moves at {speed:.2f} m/s, and the limit is {limit:g}: go slower")

    def _not_following(self, estimate: Estimate, target: Vector | None) -> Alarm | None:
        """The error is the distance to the span that the target has lately covered."""
        time, position = estimate.time, estimate.position[ARM]
        if target is None:
            self._trail, self._following_at = None, math.inf
            return None
        wanted = target[ARM]
        lower, upper, before = self._trail or (position, position, time)
        fade = min((time - before) / FOLLOWING_LAG, 1.0)
        lower = np.minimum(wanted, lower + fade * (wanted - lower))
        upper = np.maximum(wanted, upper + fade * (wanted - upper))
        self._trail = lower, upper, time
        error = np.maximum(lower - position, position - upper)
        following = error.max() <= self.limits.following_error
        self._following_at = time if following else min(self._following_at, time)
        if time - self._following_at < FOLLOWING_TIME:
            return None
        return Alarm(
            f"{JOINT_NAMES[error.argmax()]} is {math.degrees(error.max()):.0f}° from its target: "
            "look for what holds it back, or go slower",
            yielding=True,
        )
