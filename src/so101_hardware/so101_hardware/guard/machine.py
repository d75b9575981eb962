"""The guard's state machine. It takes readings, goals and time, and returns goals to write."""

import math
from collections import deque
from enum import StrEnum

import numpy as np

from so101_description.clearance.checks import Clearance, Contact
from so101_description.clearance.scene import Scene
from so101_description.model.dynamics import ArmModel
from so101_description.released import forward
from so101_description.robot import (
    GRIPPER,
    JOINT_COUNT,
    JOINT_NAMES,
    JointLimits,
    Mask,
    Vector,
    is_folded,
    named_pose,
)
from so101_description.servo.profile import Profile
from so101_description.servo.reading import Reading
from so101_hardware.guard.carrying import Carrying
from so101_hardware.guard.envelope import JUMP, Envelope, clip
from so101_hardware.guard.health import Health, Severity
from so101_hardware.guard.jaw import Jaw
from so101_hardware.guard.limits import GuardError, GuardLimits, require_positive
from so101_hardware.guard.parking import Parking, find_route

SLOW_PERIOD = 0.035  # [s] between looks at what changes slowly: heat, alarms, pose, the jaw
LONGEST_STEP = 0.1  # [s] a longer pause between goals earns no longer stride
LEAP = 1.0  # [rad] a goal this far off is no motion but a new place, and is approached slowly
FOUND_OUTSIDE = 0.2  # [rad] the furthest beyond its range that a joint may start
STILL_SAMPLES, STILL_TRAVEL = 5, 0.005  # slow steps; [rad] three ticks
KEPT_EXTRA = 0.06  # [rad] of gap beyond the weight's that a joint at rest may keep in a hold
SOFT_SHARE = 0.5  # of the torque limit, beyond the weight, in an emergency stop or after contact
CONTACT_MEMORY = 1.0  # [s] of gaps before a collision that may hold some of its force


class GuardState(StrEnum):
    OFF = "off"
    STARTING = "starting"
    ACTIVE = "active"
    HOLDING = "holding"
    PARKING = "parking"
    FAULT = "fault"

    @property
    def moving(self) -> bool:
        """Whether goals from outside drive the arm."""
        return self in (GuardState.STARTING, GuardState.ACTIVE)


class Guard:
    """Call `step` with every reading and `accept` with every goal; write what they return.

    While `powered` is false they return nothing, because any goal turns a servo's torque on.
    """

    def __init__(
        self,
        profile: Profile,
        joint_limits: JointLimits,
        limits: GuardLimits,
        reading: Reading,
        scene: Scene | None = None,
    ) -> None:
        self.limits, self.joint_limits = limits, joint_limits
        self.state, self.reason, self.powered = GuardState.OFF, "", False
        self.grasping = False  # set by whoever grips too lightly for the guard to notice
        self.parks_with_object = False  # set when a person has asked for it
        self.speed_scale = 1.0
        self.force_budget: float | None = None
        model = ArmModel()
        self._clearance = Clearance(scene)
        self.carrying = Carrying(profile, model)
        self._envelope = Envelope(profile, joint_limits, limits, model, self.carrying)
        self._health = Health(limits, self._envelope)
        jaw_lead, closed = self.carrying.lead[GRIPPER], joint_limits.lower[GRIPPER]
        self.jaw = Jaw(self._envelope.duty_gap, jaw_lead, closed, limits.jaw_effort)
        self._reading = reading
        self._recent: deque[Reading] = deque(maxlen=STILL_SAMPLES)
        self._home = self._held = self._asked = self._allowed = reading.position
        self._parking: Parking | None = None
        self._soft = False
        self._lost = np.zeros(JOINT_COUNT, np.bool_)
        self._unwell = ""
        self._goal_at = self._permit_at = self._looked_at = -math.inf

    @property
    def object_in_jaw(self) -> bool:
        return self.grasping or self.jaw.holds_object

    @property
    def collided(self) -> bool:
        return self._soft

    @property
    def limited(self) -> Mask:
        """The joints whose last accepted goal was cut."""
        return self._asked != self._allowed

    def check_start(self, reading: Reading, held: bool = False) -> None:
        """Raise unless torque may go on. An arm that is `held` already may be warm, to park it."""
        if self.state is GuardState.FAULT:
            raise GuardError(f"a fault is latched ({self.reason}); reset it first")
        for _, _, trouble in self._health.signs(reading):
            if not (held and trouble.severity is Severity.HOLD):
                raise GuardError(trouble.reason)
        outside = np.abs(reading.position - clip(reading.position, *self.joint_limits))
        if outside.max() > FOUND_OUTSIDE:
            raise GuardError(
                f"{JOINT_NAMES[outside.argmax()]} is {math.degrees(outside.max()):.0f}° outside "
                "its range; turn it back by hand, or run `so101 calibrate` if the range is wrong"
            )

    def start(self, reading: Reading, held: bool = False) -> Vector:
        """Power up. `reading.goal` is the position, or the goal that already holds the arm."""
        self.check_start(reading, held)
        self._health.restart(reading)
        found = reading.position if is_folded(reading.position) else named_pose("rest")
        self._home = clip(found, *self.joint_limits)
        self.state, self.reason, self.powered = GuardState.STARTING, "", True
        self._reading, self._goal_at, self._soft = reading, reading.time, False
        self._recent.clear()
        self._look(reading)
        goal = self._envelope.within_torque(reading.goal, reading)
        self._envelope.restart(goal)
        return goal

    def expect_goals_from(self, time: float) -> None:
        """Start the goal's time-out afresh, once the slow traffic of torque-on is over."""
        self._goal_at = time

    def step(self, reading: Reading) -> Vector | None:
        """Take a reading. Returns a goal if the guard itself is holding or parking the arm."""
        dt = min(reading.time - self._reading.time, LONGEST_STEP)
        self._reading = reading
        if not self.powered:
            return None
        if reading.time - self._looked_at >= SLOW_PERIOD:
            self._look(reading)
        if self.state.moving:
            if not reading.time - self._goal_at <= self.limits.goal_timeout:
                self.hold(f"no goal has come for {self.limits.goal_timeout:g} s")
            elif refusal := self._refusal(reading.time):
                self.hold(refusal)
        elif self._parking:
            return self._park_step(self._parking, dt)
        return self.held_goal()

    def accept(self, goal: Vector, time: float) -> Vector | None:
        """The goal as limited; or None if it is refused, and the state then says why."""
        if self.state not in (GuardState.STARTING, GuardState.ACTIVE, GuardState.HOLDING):
            return None
        reading, envelope = self._reading, self._envelope
        if not math.isfinite(sum(goal.tolist())):
            self.hold("a goal was not a finite number")
            return None
        if refusal := self._refusal(time):
            self.hold(refusal)
            return None
        if self.state is GuardState.HOLDING:
            envelope.restart(reading.goal)
            self.state, self.reason, self._soft = GuardState.STARTING, "", False
            self._goal_at = reading.time
        dt, self._goal_at = min(max(time - self._goal_at, 0.0), LONGEST_STEP), time
        self._asked, goal = goal, envelope.within_range(goal, reading)
        caught_up = envelope.is_near(goal, LEAP if self.state is GuardState.ACTIVE else JUMP)
        self.state = GuardState.ACTIVE if caught_up else GuardState.STARTING
        speed = self.limits.speed * self.speed_scale
        if not caught_up:
            speed = min(speed, self.limits.start_speed)
        goal = envelope.within_speed(goal, speed, dt, may_jump=caught_up)
        if self.force_budget is not None:
            goal = envelope.within_force(goal, reading, self.force_budget)
        self._allowed = self._confine(goal)
        envelope.advance(self._allowed, speed, dt)
        return self._allowed

    def held_goal(self) -> Vector | None:
        """The goal that holds the arm, if it is being held. A joint that is forced gives way."""
        if not self.powered or self.state not in (GuardState.HOLDING, GuardState.FAULT):
            return None
        reading = self._reading
        if self._soft or self._lost.any():
            carried = reading.position + self.carrying.gap(reading.position)
            self._held = np.where(self._lost, carried, self._held)
            self._lost &= ~reading.fresh
            give = SOFT_SHARE * self._envelope.reach if self._soft else math.inf
            self._held = clip(self._held, carried - give, carried + give)
        # Only force moves the place that is held. Braking, which cuts the goal too, does not.
        self._held = self._envelope.within_reach(self._held, reading.position)
        return self._confine(self._held)

    def permit(self, time: float, speed_scale: float = 1.0) -> None:
        """Allow motion for another `permit_timeout`, at a share of the speed limit. 0 holds."""
        self._permit_at = time
        self.speed_scale = min(speed_scale, 1.0) if speed_scale > 0 else 0.0

    def set_contact(self, force_budget: float | None) -> None:
        """Enter contact mode, in which the tool presses with this force [N] at most; or leave."""
        require_positive("force budget", force_budget)
        if self.force_budget is None:
            self.carrying.fit(until=math.inf)
        self.force_budget = force_budget

    def set_jaw_effort(self, effort: float | None) -> None:
        """Cap the jaw's duty, with no bursts; None restores the limits' own cap."""
        require_positive("jaw effort", effort)
        self.jaw.effort, self.jaw.may_burst = effort or self.limits.jaw_effort, effort is None

    def hold(self, reason: str) -> None:
        """Keep the arm where it is, until a good goal comes."""
        if self.state.moving or self.state is GuardState.PARKING:
            self._latch_hold(yielding=False)
            self.state = GuardState.HOLDING
        if self.state is GuardState.HOLDING:
            self.reason = reason

    def fault(self, reason: str, yielding: bool = False, soft: bool = False) -> None:
        """Hold until `reset`. `soft` gives way to force; `yielding` also stops pushing now."""
        if self.powered and (self.state is not GuardState.FAULT or (yielding and not self._soft)):
            self._latch_hold(yielding)
        self._soft |= soft or yielding
        if self.state is not GuardState.FAULT:
            self.state, self.reason = GuardState.FAULT, reason

    def lose(self, joints: list[int], reason: str) -> None:
        """Fault because servos are silent or have rebooted. They hold where they come back."""
        self.fault(reason)
        self._lost[joints] = True

    def reset(self) -> None:
        """Clear a fault. The arm goes on holding, and a cause that remains faults it again."""
        if self.state is GuardState.FAULT:
            self.state = GuardState.HOLDING if self.powered else GuardState.OFF
            self.reason = "the fault was reset" if self.powered else ""

    def park(self) -> None:
        """Start back to the folded pose, or hold and say why not."""
        if self.state in (GuardState.OFF, GuardState.PARKING, GuardState.FAULT):
            return
        self.hold("about to park")
        if self.object_in_jaw and not self.parks_with_object:
            self.hold("the jaw holds an object, so the arm does not park by itself")
            return
        self.carrying.fit(until=math.inf)
        route = find_route(self._clearance, self._reading.position, self._home)
        if isinstance(route, Contact):
            self.hold(f"there is no clear way back to the folded pose: {route}")
            return
        self._parking = Parking(route, self.carrying)
        self.state, self.reason = GuardState.PARKING, ""

    def stop(self) -> None:
        """Torque is off. A fault stays latched."""
        self.powered, self._parking = False, None
        self.grasping = self.jaw.holds_object = False
        if self.state is not GuardState.FAULT:
            self.state, self.reason = GuardState.OFF, ""

    def _refusal(self, time: float) -> str:
        """Why goals from outside may not move the arm now, if they may not."""
        timeout = self.limits.permit_timeout
        if timeout is not None and not time - self._permit_at <= timeout:
            return f"the watchdog has given no permit for {timeout:g} s"
        if not time - self._reading.time <= self.limits.goal_timeout:
            return "the arm has not been read lately"
        return self._unwell or ("" if self.speed_scale else "the speed is scaled to zero")

    def _confine(self, goal: Vector) -> Vector:
        """The limits that every goal meets last, the guard's own included."""
        envelope, reading = self._envelope, self._reading
        return envelope.within_range(envelope.within_torque(goal, reading), reading)

    def _look(self, reading: Reading) -> None:
        self._looked_at = reading.time
        self._recent.append(reading)
        self._envelope.adapt(reading.position, self.jaw.observe(reading))
        if self.force_budget is None and not self._soft:
            self.carrying.add(reading)
        trouble = self._health.check(reading, self.state.moving, self.force_budget is not None)
        self._unwell = trouble.reason if trouble else ""
        if trouble and trouble.severity is not Severity.HOLD:
            self.fault(trouble.reason, yielding=trouble.severity is Severity.YIELD)

    def _latch_hold(self, yielding: bool) -> None:
        """The reading plus the gap that carries it. A joint at rest keeps the gap that it has."""
        reading, self._parking = self._reading, None
        self.carrying.fit(until=reading.time - CONTACT_MEMORY * yielding)
        carrying = self.carrying.gap(reading.position)
        recent = [*self._recent, reading]
        still = np.ptp([sample.position for sample in recent], axis=0) <= STILL_TRAVEL
        had = np.median([sample.goal - sample.position for sample in recent], axis=0)
        kept = clip(had, carrying - KEPT_EXTRA, carrying + KEPT_EXTRA)
        gap = carrying if yielding else np.where(still, kept, carrying)
        if still[GRIPPER] or self.object_in_jaw:
            gap[GRIPPER] = had[GRIPPER]
        self._held = reading.position + gap

    def _park_step(self, parking: Parking, dt: float) -> Vector | None:
        reading = self._reading
        goal = parking.goal(reading, dt, self.limits.speed * self.speed_scale)
        if self.parks_with_object:
            goal[GRIPPER] = self._held[GRIPPER]
        if parking.done or (parking.stalled and is_folded(reading.position)):
            self.stop()
        elif parking.stalled:
            reason = f"{parking.stalled} stalled while parking: clear what blocks it"
            self.fault(reason, yielding=True)
        elif self.object_in_jaw and not self.parks_with_object:
            self.hold("the jaw has closed on an object, so the arm does not park by itself")
        elif not self.speed_scale:
            self.hold("the speed is scaled to zero, so the arm does not park")
        else:
            return self._confine(goal)
        return self.held_goal()


__getattr__ = forward(__name__)
