"""The guard. It takes readings, goals and time, and returns goals to write."""

import math
from collections import deque
from itertools import chain
from typing import NamedTuple

import numpy as np

from so101_description.clearance.scene import Scene
from so101_description.model.dynamics import ArmModel
from so101_description.released import forward
from so101_description.robot import ARM, GRIPPER, JOINT_NAMES, JointLimits, Mask, Vector
from so101_description.servo.profile import Profile
from so101_description.servo.reading import Reading
from so101_hardware.guard.carrying import Carrying
from so101_hardware.guard.envelope import JUMP, Envelope, clip
from so101_hardware.guard.health import Health, Severity
from so101_hardware.guard.holding import STILL_SAMPLES, Hold
from so101_hardware.guard.jaw import Jaw
from so101_hardware.guard.limits import GuardError, GuardLimits, require_positive
from so101_hardware.guard.parking import SPEED, Parking
from so101_hardware.guard.routes import TIGHT_MARGIN, Routes
from so101_hardware.guard.states import TRANSITIONS, Event, GuardState, Phase

SLOW_PERIOD = 0.035  # [s] between looks at what changes slowly: heat, alarms, pose, the jaw
LONGEST_STEP = 0.1  # [s] a longer pause between goals earns no longer stride
LEAP = 1.0  # [rad] a goal this far off is no motion but a new place, and is approached slowly
FOUND_OUTSIDE = 0.2  # [rad] the furthest beyond its range that a joint may start


class Mode(NamedTuple):
    """All of the guard's state. Only `Guard._on` replaces it, and only by TRANSITIONS."""

    phase: Phase
    reason: str = ""
    driver: Hold | Parking | None = None  # what gives the goals, when the guard itself does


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
        self._mode = Mode(Phase.OFF)
        self.grasping = False  # set by whoever grips too lightly for the guard to notice
        self.parks_with_object = False  # set when a person has asked for it
        self.speed_scale = 1.0
        self.force_budget: float | None = None
        self.unwell = ""  # what is wrong with a servo, if anything

        self._model = model = ArmModel(spec=profile.spec)
        self.routes = Routes(scene, joint_limits, profile.spec)
        self.home = self.routes.home(reading.position)
        self.carrying = Carrying.unprofiled(profile, model)  # for holding and parking
        self._pressing = Carrying(profile, model)  # for contact mode, which needs the profile
        self._envelope = Envelope(profile, joint_limits, limits, self._pressing)
        self._health = Health(limits, self._envelope)
        jaw_lead, closed = self._envelope.lead[GRIPPER], joint_limits.lower[GRIPPER]
        self.jaw = Jaw(self._envelope.duty_gap, jaw_lead, closed, limits.jaw_effort)
        self._reading = reading
        self._recent: deque[Reading] = deque(maxlen=STILL_SAMPLES)
        self._asked = self._allowed = reading.position
        self._goal_at = self._permit_at = self._looked_at = -math.inf

    @property
    def state(self) -> GuardState:
        return self._mode.phase.state

    @property
    def powered(self) -> bool:
        return self._mode.phase.powered

    @property
    def reason(self) -> str:
        """Why the arm holds or has faulted."""
        return self._mode.reason

    @property
    def collided(self) -> bool:
        """Whether the arm holds because it met something."""
        return self._hold is not None and self._hold.yielded

    @property
    def drop(self) -> float:
        """How far [m] the tool has sunk since the present hold began."""
        poses = (
            self._hold.origin if self._hold else self._reading.position,
            self._reading.position,
        )
        before, now = (self._model.tool_position(pose)[2] for pose in poses)
        return float(before - now)

    @property
    def object_in_jaw(self) -> bool:
        return self.grasping or self.jaw.holds_object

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
        self.home = self.routes.home(reading.position, held)
        self._on(Event.START)
        self._reading, self._goal_at = reading, reading.time
        self._recent.clear()
        self._look(reading)
        self._envelope.carry(reading.goal - reading.position)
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
        if isinstance(parking := self._mode.driver, Parking):
            return self._park_step(parking, dt)
        if self.state.moving:
            if not reading.time - self._goal_at <= self.limits.goal_timeout:
                self.hold(f"no goal has come for {self.limits.goal_timeout:g} s")
            elif refusal := self._refusal(reading.time):
                self.hold(refusal)
        return self.held_goal()

    def accept(self, goal: Vector, time: float) -> Vector | None:
        """The goal as limited; or None if it is refused, and the state then says why."""
        if not self._takes(Event.NEAR_GOAL):
            return None
        reading, envelope = self._reading, self._envelope
        finite = math.isfinite(sum(goal.tolist()))
        if refusal := self._refusal(time) if finite else "a goal was not a finite number":
            self.hold(refusal)
            return None
        if self._hold:
            envelope.restart(reading.goal)
            self._goal_at = reading.time
        dt, self._goal_at = min(max(time - self._goal_at, 0.0), LONGEST_STEP), time

        self._asked, goal = goal, envelope.within_range(goal, reading)
        caught_up = envelope.is_near(goal, LEAP if self.state is GuardState.ACTIVE else JUMP)
        self._on(Event.NEAR_GOAL if caught_up else Event.FAR_GOAL)
        speed = self.limits.speed * self.speed_scale
        if not caught_up:
            speed = min(speed, self.limits.start_speed)
        goal = envelope.within_speed(goal, speed, dt, may_jump=caught_up)
        if self.force_budget is not None:
            goal = self._pressing.within_force(goal, reading, self.force_budget)
        self._allowed = self._confine(goal)
        envelope.advance(self._allowed, speed, dt)
        return self._allowed

    def held_goal(self) -> Vector | None:
        """The goal that holds the arm, if it is being held."""
        return self._confine(hold.goal(self._reading)) if (hold := self._hold) else None

    def permit(self, time: float, speed_scale: float = 1.0) -> None:
        """Allow motion for another `permit_timeout`, at a share of the speed limit. 0 holds."""
        self._permit_at = time
        self.speed_scale = min(speed_scale, 1.0) if speed_scale > 0 else 0.0

    def set_contact(self, force_budget: float | None) -> None:
        """Enter contact mode, in which the tool presses with this force [N] at most; or leave."""
        require_positive("force budget", force_budget)
        if self.force_budget is None:
            self._pressing.fit(until=math.inf)
        self.force_budget = force_budget

    def set_jaw_effort(self, effort: float | None) -> None:
        """Cap the jaw's duty, with no bursts; None restores the limits' own cap."""
        require_positive("jaw effort", effort)
        self.jaw.effort, self.jaw.may_burst = effort or self.limits.jaw_effort, effort is None

    def hold(self, reason: str) -> None:
        """Keep the arm where it is, until a good goal comes."""
        if self._takes(Event.HOLD):
            self._on(Event.HOLD, reason, self._hold or self._new_hold())

    def hold_jaw_at(self, goal: float) -> None:
        """In a hold, give the jaw another goal [rad]."""
        if hold := self._hold:
            hold.held[GRIPPER] = goal

    def fault(self, reason: str, yielding: bool = False, soft: bool = False) -> None:
        """Hold until `reset`. `soft` gives way to force; `yielding` also stops pushing now."""
        hold = self._hold
        if self.powered and (hold is None or (yielding and not hold.yielded)):
            hold = self._new_hold(yielding)
        if hold:
            hold.soft |= soft
        if self._takes(Event.FAULT):
            self._on(Event.FAULT, reason, hold)
        else:  # the first cause stays, but the hold may have had to yield
            self._mode = self._mode._replace(driver=hold)

    def lose(self, joints: list[int], reason: str) -> None:
        """Fault because servos are silent or have rebooted. They hold where they come back."""
        self.fault(reason)
        if hold := self._hold:
            hold.lost[joints] = True

    def reset(self) -> None:
        """Clear a fault. The arm goes on holding, and a cause that remains faults it again."""
        if (hold := self._hold) and self._takes(Event.RESET):
            hold.yielded, hold.origin = False, self._reading.position
        self._on(Event.RESET, "the fault was reset" if self.powered else "", hold)

    def why_not_park(self) -> str:
        """What forbids parking by any route, if anything does."""
        if self.object_in_jaw and not self.parks_with_object:
            return "the jaw holds an object, so the arm does not park by itself"
        return f"the folded pose is taken: {self.home.blocked}" if self.home.blocked else ""

    def why_unwatched(self, time: float) -> str:
        """Why a park would go on with nothing watching it, if it would."""
        lapse = self._lapse(time)
        return lapse and f"{lapse}, so the arm does not park"

    def park(self, route: list[Vector] | None = None, speed: float = SPEED) -> None:
        """Start back to `home`, or hold and say why not.

        Without a `route` the first simple one that is clear is taken. `speed` is in rad/s.
        """
        if not self._takes(Event.PARK):
            return
        self.hold("about to park")
        if refusal := self.why_not_park():
            self.hold(refusal)
            return
        here, home, clear = self._reading.position, self.home.pose, self.routes.clear
        route = route or next(
            chain(clear(here, home), clear(here, home, TIGHT_MARGIN)), [here, home]
        )
        if obstruction := self.routes.obstruction(route):
            self.hold(f"there is no clear way back to the folded pose: {obstruction}")
            return
        assert self._hold is not None
        jaw_goal = self._hold.held[GRIPPER] if self.parks_with_object else None
        self.carrying.fit(until=math.inf)
        self._on(Event.PARK, "", Parking(route, self.home, self.carrying, speed, jaw_goal))

    def stop(self) -> None:
        """Torque is off. A fault stays latched."""
        self.grasping = self.jaw.holds_object = False
        self._on(Event.RELEASE, self.reason if self.state is GuardState.FAULT else "")

    @property
    def _hold(self) -> Hold | None:
        return self._mode.driver if isinstance(self._mode.driver, Hold) else None

    def _takes(self, event: Event) -> bool:
        return event in TRANSITIONS[self._mode.phase]

    def _on(self, event: Event, reason: str = "", driver: Hold | Parking | None = None) -> None:
        if phase := TRANSITIONS[self._mode.phase].get(event):
            self._mode = Mode(phase, reason, driver)

    def _new_hold(self, yielding: bool = False) -> Hold:
        recent = [*self._recent, self._reading]
        hold = Hold(recent, self.carrying, self._envelope, self.object_in_jaw, yielding)
        if yielding and isinstance(parking := self._mode.driver, Parking):
            hold.held[ARM] += parking.retreat[ARM]
        return hold

    def _refusal(self, time: float) -> str:
        """Why goals from outside may not move the arm now, if they may not."""
        if lapse := self._lapse(time):
            return lapse
        if not time - self._reading.time <= self.limits.goal_timeout:
            return "the arm has not been read lately"
        return self.unwell or ("" if self.speed_scale else "the speed is scaled to zero")

    def _lapse(self, time: float) -> str:
        timeout = self.limits.permit_timeout
        if timeout is None or time - self._permit_at <= timeout:
            return ""
        return f"the watchdog has given no permit for {timeout:g} s"

    def _confine(self, goal: Vector) -> Vector:
        """The limits that every goal meets last, the guard's own included."""
        envelope, reading = self._envelope, self._reading
        return envelope.within_range(envelope.within_torque(goal, reading), reading)

    def _look(self, reading: Reading) -> None:
        self._looked_at = reading.time
        self._recent.append(reading)
        self._envelope.adapt(reading.position, self.jaw.observe(reading))
        if self.force_budget is None and not (self._hold and self._hold.soft):
            self.carrying.add(reading)
            self._pressing.add(reading)
        trouble = self._health.check(reading, self.state.moving, self.force_budget is not None)
        self.unwell = trouble.reason if trouble else ""
        if trouble and trouble.severity is not Severity.HOLD:
            self.fault(trouble.reason, yielding=trouble.severity is Severity.YIELD)

    def _park_step(self, parking: Parking, dt: float) -> Vector | None:
        goal = parking.goal(self._reading, dt, self.limits.speed * self.speed_scale)
        if parking.done:
            self.stop()
        elif parking.stalled:
            reason = f"{parking.stalled} stalled while parking: clear what blocks it"
            self.fault(reason, yielding=True)
        elif self.object_in_jaw and not self.parks_with_object:
            self.hold("the jaw has closed on an object, so the arm does not park by itself")
        elif not self.speed_scale:
            self.hold("the speed is scaled to zero, so the arm does not park")
        elif unwatched := self.why_unwatched(self._reading.time):
            self.hold(unwatched)
        else:
            return self._confine(goal)
        return self.held_goal()


__getattr__ = forward(__name__)
