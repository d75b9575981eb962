"""The control loop: read, estimate, decide, write, at a fixed rate."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from so101.session.errors import CancelledError, CollisionError, FaultError, HeldError, StoppedError
from so101.session.interrupts import Interrupts
from so101.session.jaw import JawWatch
from so101.session.pacing import Pacer
from so101.session.pairing import announcing, await_partner, check_clear_of_partner
from so101.session.routing import clear_routes, start_parking
from so101_controllers.controller import Controller
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove, Target
from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.robot import ARM, GRIPPER, Matrix, Vector, is_folded
from so101_description.servo.profile import ServoSettings
from so101_estimation.base.tracker import BaseTracker
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.logs import Log, Recorder
from so101_estimation.watchdog import Alarm, Watchdog
from so101_hardware.arm import Arm
from so101_hardware.feetech.port import is_virtual
from so101_hardware.guard import GuardState
from so101_hardware.weighing import check_plausible, doubt_about, weigh

APPROACH_SPEED = 0.9  # [rad/s] of the fastest joint, on the way to a path's start
SETTLE_TIME = 0.5  # [s] at the start of a path, before its first row is due
NEAR_TARGET = 0.1  # [rad] a joint further from its target than this has been stopped short of it
LONGEST_REFUSAL = 1.0  # [s] that a run waits for a guard that holds, before it gives up
WATCH_PERIOD = 0.006  # [s] a faster loop spares the watchdog some cycles, which it has no time for
LONGEST_STALL = 1.0  # [s] without a cycle, as after Ctrl-Z; the target has then gone on too far

# Called every cycle with the estimate, the target's position and the time on the target's clock.
Observer = Callable[[Estimate, Vector, float], None]


@dataclass
class Run:
    """One target being followed. It is filled as the arm moves, so a stop loses nothing."""

    recorder: Recorder
    started_at: float  # the Unix time at which the target's time 0 was due
    origin: float  # that instant on the port's clock
    first_row_at: float = 0.0  # [s] the log's time 0 on the target's clock
    cycles: int = 0
    overruns: int = 0

    @property
    def log(self) -> Log:
        """A row for each cycle from the target's time 0 on."""
        return self.recorder.log()


class Session:
    """An arm and its controller. Torque goes on with the first motion, and not before.

    Between motions the servos keep their last goals. `open_session` makes one and ends it safely.
    """

    def __init__(
        self,
        arm: Arm,
        controller: Controller,
        scene: Scene | None = None,
        confirm: Callable[..., None] | None = None,
    ) -> None:
        self.arm, self.controller, self.scene = arm, controller, scene
        self.virtual = is_virtual(arm.port)  # simulated in lock-step, unless its owner knows better
        self.simulated = self.virtual  # or behind a port of `so101 sim`, if its opener has asked
        self.pacer = Pacer(arm.port, controller.context.period)
        self.watchdog: Watchdog | None = Watchdog(arm.profile, arm.limits, scene)
        self.interrupts = Interrupts()
        self.observers: list[Observer] = []  # they see each estimate before its goal is written
        self.run: Run | None = None  # the latest
        self.target: Target | None = None  # while it is being followed
        self.commanded: Vector | None = None  # [rad] the latest target's position
        self.stay = False  # set this to leave the arm holding at the end, instead of parking it
        self.checks_profile = True  # False for work that does not drive by the profile
        self.result: dict[str, Any] = {}  # what `--json` still prints if parking fails
        self.cancelled = threading.Event()  # any thread sets it to stop motion, until it is cleared
        self.new_recorder = lambda: Recorder(
            arm.settings, arm.profile.zero_correction, self.virtual, arm.profile.spec.model
        )
        self._confirm = confirm
        self._taken_over = False  # from an earlier program that left the arm holding
        self._together = False
        self._law_budget: float | None = None
        self._owed_settings = arm.settings  # a fault may keep them from the servos until its reset
        self._gripped, self._watched_at = False, -math.inf
        self.jaw = JawWatch(arm)
        self.tracker = BaseTracker(arm.profile, arm.base.reading) if arm.base else None
        if arm.base and self.tracker:
            arm.base.watchers.append(self.tracker.update)

    @property
    def holds_object(self) -> bool:
        """Whether the jaw may hold something, so that only a move of the jaw itself may open it."""
        return self.jaw.may_hold or bool(self.scene and self.scene.held)

    @property
    def status(self) -> str:
        """The guard's state, or "holding" for an arm that an earlier program left so."""
        is_left = self.arm.found_holding and not self._taken_over
        return "holding" if is_left and self.arm.state is GuardState.OFF else self.arm.state.value

    @property
    def estimate(self) -> Estimate:
        """From the latest cycle."""
        return self.controller.estimate

    @property
    def position(self) -> Vector:
        """[rad] where the next motion starts: the last target's end, or else a fresh reading."""
        with self.interrupts.deferred():
            reading = self.arm.read().position
        if self.commanded is None:
            return reading
        kept = np.abs(self.commanded - reading) < NEAR_TARGET
        kept[ARM] |= self.controller.law.yields
        # A jaw that is closed on something keeps its target, and with it its grip.
        kept[GRIPPER] |= self.arm.holding_torque and self.commanded[GRIPPER] < reading[GRIPPER]
        return np.where(kept, self.commanded, reading)

    def engage(self) -> None:
        """Ask, if asking is on, and turn torque on without moving. Motions do this themselves."""
        if self.arm.holding_torque:
            return
        self._check_stop()
        if self.checks_profile:
            check_plausible(self.arm.profile)
        if self._confirm is not None:
            planned_from = self.position
            self.confirm()
            if np.abs(self.position - planned_from).max() > NEAR_TARGET:
                raise So101Error("the arm was moved after its way was planned; start again")
        with self._driving():
            self.arm.enable()
            self.commanded, self._taken_over = None, True
            self.jaw.take_over(reading := self.arm.read())
            if self.checks_profile:
                self.pacer.resume()
                weigh(self.arm, reading, self._next_cycle)
        self.controller.estimator.restart()
        self.controller.law.reset()

    def approach(self, pose: Vector, speed: float = APPROACH_SPEED) -> Target:
        """A smooth move from here to `pose`, clear of the table, the scene and the arm itself."""
        here, routes = self.position, self.arm.look_around()
        ends = (here, pose) if is_folded(pose) else (pose, here)  # routes lead into the fold
        try:
            if (taken := routes.obstacle_at(pose)) and not routes.obstacle_at(here):
                raise So101Error(str(taken))
            route = next(clear_routes(self.arm, *ends))
        except So101Error as error:
            raise So101Error(
                f"no clear move reaches the start: {error}; start from another pose, "
                "or correct the scene"
            ) from None
        corners = route if is_folded(pose) else route[::-1]
        return Chain([QuinticMove.within(a, b, speed) for a, b in pairwise(corners)])

    def move_to(self, pose: Vector, speed: float = APPROACH_SPEED, record: bool = True) -> Run:
        """Go to `pose` [rad] by `approach`, and settle there."""
        move = Chain([self.approach(pose, speed), HoldTarget(pose, SETTLE_TIME)])
        return self.follow(move, record=record)

    def hold(self, duration: float) -> Run:
        """Stay, under control, for `duration` [s]."""
        return self.follow(HoldTarget(self.position, duration))

    def wait(self, until: Callable[[], bool]) -> None:
        """Run cycles with the arm as it is, held or limp, `until` something holds after one."""
        if self.arm.holding_torque:
            self.follow(HoldTarget(self.position, math.inf), until=lambda _: until(), record=False)
            return
        with self._driving():
            began = now = self.pacer.resume()
            done = False
            while not done:
                self._check_stop()
                self.attend()
                before, now = now, self.arm.latest.time
                self._check_stall(now - before)
                for observer in self.observers:
                    observer(self.estimate, self.arm.latest.position, now - began)
                if self.arm.state is GuardState.FAULT:
                    raise self.stopped()
                done = until()

    def confirm(self, question: str = "") -> None:
        """Ask whether the arm may move, or else the `question`, if asking is on."""
        if self._confirm is not None:
            self._confirm(*filter(None, [question]))
        self._check_stop()

    def track(
        self,
        target: Target,
        asked: Callable[[float], Vector] | None = None,
        on_progress: Callable[[float], None] | None = None,
    ) -> Run:
        """Move to the target's start, settle, and follow it. The run covers the target alone."""
        start = target.sample(-SETTLE_TIME).position
        lead_in = Chain([self.approach(start), HoldTarget(start, 0.5 * SETTLE_TIME)])
        self.follow(lead_in, record=False)
        early = (
            await_partner(self.arm, self.pacer, self.wait) if self._together else 0.5 * SETTLE_TIME
        )
        return self.follow(target, asked, on_progress=on_progress, start=-early)

    def follow(
        self,
        target: Target,
        asked: Callable[[float], Vector] | None = None,
        until: Callable[[Estimate], bool] | None = None,
        on_progress: Callable[[float], None] | None = None,
        start: float = 0.0,
        record: bool = True,
    ) -> Run:
        """Follow a target that begins where the arm is, to its end or `until` something holds.

        `asked` gives the position to log as the target at a time, if that is not the target's
        own, as when it was smoothed or clipped. `start` is the target's time at the first cycle.

        Raises:
            StoppedError: the guard faulted, or would not let the arm move. The arm is holding.
        """
        self.engage()
        arm, controller, pacer = self.arm, self.controller, self.pacer
        origin = pacer.resume() - round(start / pacer.period) * pacer.period
        recorder = self.new_recorder() if record else Recorder(arm.settings)
        self.run = run = Run(recorder, time.time() + origin - arm.port.now(), origin)
        now = moved_at = start
        self.target = target
        with self._driving(), announcing(arm, target, origin):
            while now + 0.5 * pacer.period < target.duration or not run.cycles:
                overran = self._next_cycle()
                reading = arm.read()
                before, now = now, reading.time - origin
                self._check_stall(now - before)
                estimate = controller.observe(reading)
                self.commanded = wanted = target.sample(now).position
                for observer in self.observers:
                    observer(estimate, wanted, now)
                self._watch(estimate, wanted)
                goal = self._write(controller.goal(target, now), wanted)
                if now >= 0.0:
                    run.first_row_at = run.first_row_at if run.cycles else now
                    run.cycles, run.overruns = run.cycles + 1, run.overruns + overran
                    if record:
                        recorder.add(reading, goal, asked(now) if asked else wanted)
                if arm.state.moving:
                    moved_at = now
                elif (
                    arm.state is not GuardState.HOLDING
                    or arm.guard.unwell
                    or now - moved_at > LONGEST_REFUSAL
                ):
                    raise self.stopped()
                if until is not None and until(estimate):
                    break
                if on_progress is not None and math.isfinite(target.duration):
                    on_progress(max(now, 0.0) / max(target.duration, pacer.period))
            if not arm.state.moving:
                raise self.stopped()
        return run

    def park(self) -> None:
        """Fold the arm and release it, as a motion like any other. The session may go on."""
        if not (self.arm.holding_torque or True in self.arm.torque_states()):
            self._taken_over = True
            return
        self.engage()
        with self._driving():
            self._check_stop()
            self.start_parking()
            while self.arm.state is GuardState.PARKING:
                self._check_stop()
                self.attend()
        if self.arm.state is not GuardState.OFF:
            raise self.stopped()

    def start_parking(self) -> None:
        """Leave contact mode, since a park is to touch nothing, and hand the arm to the guard."""
        self._law_budget = self.commanded = None
        self.arm.guard.set_contact(None)
        self.arm.hold("about to park")
        self.jaw.confirm(self.attend)
        start_parking(self.arm, self.watchdog)
        self.pacer.resume()

    def attend(self) -> None:
        """One cycle in which the guard holds or parks the arm, and the watchdog watches a park."""
        self.pacer.wait()
        reading, estimator = self.arm.read(), self.controller.estimator
        estimator.touching = self.arm.guard.force_budget is not None
        self.controller.estimate = estimate = estimator.update(reading)
        if self.watchdog is not None and self.arm.state is GuardState.PARKING:
            self._stop_for(self.watchdog, self.watchdog.check_parking(estimate))

    def stopped(self) -> StoppedError:
        """The error that tells why the guard does not let the arm move."""
        if self.arm.state is not GuardState.FAULT:
            return HeldError(self.arm.reason)
        if self.arm.guard.collided:
            return CollisionError(self.arm.reason + doubt_about(self.arm.profile))
        return FaultError(self.arm.reason)

    @contextmanager
    def servo_settings(self, settings: ServoSettings) -> Iterator[None]:
        """Run with the firmware ramp as in `settings`, and put it back afterwards."""
        before = self.arm.settings
        try:
            self._change_settings(settings)
            yield
        finally:
            self._owed_settings = before
            if self.arm.state is not GuardState.FAULT:
                self._change_settings(before)

    def reset(self) -> None:
        """Clear a fault. The arm goes on holding, and the next motion starts from there."""
        self.arm.reset()
        self._change_settings(self._owed_settings)

    def check_path(self, rows: Matrix) -> None:
        """Raise, before anything moves, if the watchdog would stop the arm among these poses."""
        if self.watchdog is not None and not self.controller.law.avoids_obstacles:
            self.watchdog.check_path(self.position, rows, self._touching)
        if self.arm.partner and not self._together:
            check_clear_of_partner(self.arm, rows)

    def with_partner(self, scene: Scene | None) -> Scene | None:
        """A scene for a plan: with the other arm of a pair where it is, and where it is going."""
        return self.arm.partner.added_to(scene, self.arm.port.now()) if self.arm.partner else scene

    @contextmanager
    def together(self) -> Iterator[None]:
        """The other arm of the pair tracks a path too, which starts at the same instant."""
        self._together = True
        try:
            yield
        finally:
            self._together = False

    def _change_settings(self, settings: ServoSettings) -> None:
        self._owed_settings = settings
        if settings != self.arm.settings:
            with self._driving():
                self.arm.change_ramp(settings)
            self.controller.estimator.use_ramp(settings)

    @contextmanager
    def _driving(self) -> Iterator[None]:
        """Signals wait for the next cycle, and whatever ends the motion early holds the arm."""
        with self.interrupts.deferred():
            try:
                yield
            except BaseException:
                self.arm.halt_base()
                if self.arm.state is not GuardState.HOLDING:
                    self.arm.hold("the motion was stopped")
                self._forget_target()
                raise
            finally:
                self.target = None

    def _forget_target(self) -> None:
        """The next motion starts from where the arm is. A jaw keeps its target, and its grip."""
        if self.commanded is not None and self.jaw.is_blocked:
            jaw = self.commanded[GRIPPER]
            self.commanded = self.estimate.reading.position.copy()
            self.commanded[GRIPPER] = jaw
        else:
            self.commanded = None

    def _next_cycle(self) -> bool:
        overran = self.pacer.wait()
        self._check_stop()
        return overran

    def _check_stall(self, pause: float) -> None:
        if pause > LONGEST_STALL:
            self.arm.hold(reason := f"the program stood still for {pause:.1f} s; start it again")
            raise StoppedError(reason)

    def _check_stop(self) -> None:
        self.interrupts.check()
        if self.cancelled.is_set():
            raise CancelledError("the motion was stopped")

    @property
    def _touching(self) -> bool:
        return bool(self.arm.guard.force_budget or self.controller.law.force_budget)

    def _watch(self, estimate: Estimate, wanted: Vector) -> None:
        arm, watchdog = self.arm, self.watchdog
        if watchdog is None or arm.state is GuardState.FAULT:
            return
        if 0.0 <= estimate.time - self._watched_at < WATCH_PERIOD:
            return
        self._watched_at = estimate.time
        follows = arm.state is GuardState.ACTIVE and not self.controller.law.avoids_obstacles
        alarm = watchdog.check(estimate, wanted if follows else None, self._touching)
        self._stop_for(watchdog, alarm)

    def _stop_for(self, watchdog: Watchdog, alarm: Alarm | None) -> None:
        """An alarm becomes a fault of the guard, which latches it from then on."""
        if alarm:
            self.arm.fault(*alarm)
            watchdog.reset()
            self.controller.estimator.restart()  # or the law would go on pushing after a reset

    def _write(self, goal: Vector, wanted: Vector) -> Vector:
        """Tell the guard of any contact that is meant, and send the goal through it."""
        guard, grip = self.arm.guard, self.controller.grip
        if (budget := self.controller.law.force_budget) != self._law_budget:
            guard.set_contact(budget)
        if (holds := grip is not None and grip.holds) != self._gripped:
            guard.grasping = holds
        self._law_budget, self._gripped = budget, holds
        return self.arm.write(self.jaw.keep(goal, wanted, self.estimate.reading, grip is not None))
