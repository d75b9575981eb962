"""The control loop: read, estimate, decide, write, at a fixed rate."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from so101.session.errors import CancelledError, CollisionError, FaultError, HeldError, StoppedError
from so101.session.interrupts import Interrupts
from so101.session.pacing import Pacer
from so101_controllers.controller import Controller
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove, Target
from so101_description.clearance.checks import Clearance, Contact
from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.robot import ARM, GRIPPER, Matrix, Vector, is_folded
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.logs import Log, Recorder
from so101_estimation.watchdog import Alarm, Watchdog
from so101_hardware.arm import Arm
from so101_hardware.guard import GuardState
from so101_hardware.guard.parking import find_route

APPROACH_SPEED = 0.9  # [rad/s] of the fastest joint, on the way to a path's start
SETTLE_TIME = 0.5  # [s] at the start of a path, before its first row is due
NEAR_TARGET = 0.1  # [rad] a joint further from its target than this has been stopped short of it
LONGEST_REFUSAL = 1.0  # [s] that a run waits for a guard that holds, before it gives up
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
        confirm: Callable[[], None] | None = None,
    ) -> None:
        self.arm, self.controller, self.scene = arm, controller, scene
        self.pacer = Pacer(arm.port, controller.context.period)
        self.watchdog: Watchdog | None = Watchdog(arm.profile, arm.limits, scene)
        self.interrupts = Interrupts()
        self.observers: list[Observer] = []  # they see each estimate before its goal is written
        self.run: Run | None = None  # the latest
        self.stay = False  # set this to leave the arm holding at the end, instead of parking it
        self.result: dict[str, Any] = {}  # what `--json` still prints if parking fails
        self.cancelled = threading.Event()  # any thread sets it to stop motion, until it is cleared
        self.new_recorder = lambda: Recorder(arm.settings, arm.profile.zero_correction)
        self._confirm = confirm
        self._clearance = Clearance(scene)
        self._commanded: Vector | None = None
        self._law_budget: float | None = None
        self._gripped = False

    @property
    def virtual(self) -> bool:
        """Whether the arm is the simulated one in lock-step, which no port names."""
        return hasattr(self.arm.port, "arm")

    @property
    def holds_object(self) -> bool:
        return self.arm.guard.object_in_jaw or bool(self.scene and self.scene.held)

    @property
    def estimate(self) -> Estimate:
        """From the latest cycle."""
        return self.controller.estimate

    @property
    def position(self) -> Vector:
        """[rad] where the next motion starts: the last target's end, or else a fresh reading."""
        with self.interrupts.deferred():
            reading = self.arm.read().position
        if self._commanded is None:
            return reading
        kept = np.abs(self._commanded - reading) < NEAR_TARGET
        kept[ARM] |= self.controller.law.yields
        # A jaw that is closed on something keeps its target, and with it its grip.
        kept[GRIPPER] |= self.arm.holding_torque and self._commanded[GRIPPER] < reading[GRIPPER]
        return np.where(kept, self._commanded, reading)

    def engage(self) -> None:
        """Ask, if asking is on, and turn torque on without moving. Motions do this themselves."""
        if not self.arm.holding_torque:
            self.interrupts.check()
            if self._confirm is not None:
                planned_from = self.position
                self._confirm()
                if np.abs(self.position - planned_from).max() > NEAR_TARGET:
                    raise So101Error("the arm was moved after its way was planned; start again")
                self.interrupts.check()
            with self.interrupts.deferred():
                self.arm.enable()
            self.controller.estimator.restart()
            self.controller.law.reset()

    def approach(self, pose: Vector, speed: float = APPROACH_SPEED) -> Target:
        """A smooth move from here to `pose` that keeps clear of the table and the arm itself."""
        here = self.position
        folding = is_folded(pose)
        route = find_route(self._clearance, *((here, pose) if folding else (pose, here)))
        if isinstance(route, Contact):
            raise So101Error(
                f"no simple move reaches the start: {route}; start from another pose, "
                "or go there with `so101 move`"
            )
        corners = route if folding else route[::-1]
        return Chain([QuinticMove.within(a, b, speed) for a, b in pairwise(corners)])

    def move_to(self, pose: Vector, speed: float = APPROACH_SPEED, record: bool = True) -> Run:
        """Go to `pose` [rad] by `approach`, and settle there."""
        move = Chain([self.approach(pose, speed), HoldTarget(pose, SETTLE_TIME)])
        return self.follow(move, record=record)

    def hold(self, duration: float) -> Run:
        """Stay, under control, for `duration` [s]."""
        return self.follow(HoldTarget(self.position, duration))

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
        return self.follow(target, asked, on_progress=on_progress, start=-0.5 * SETTLE_TIME)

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
        with self.interrupts.deferred():
            while now + 0.5 * pacer.period < target.duration or not run.cycles:
                overran = pacer.wait()
                self.interrupts.check()
                reading = arm.read()
                if self.cancelled.is_set():
                    arm.hold("the motion was stopped")
                    self._commanded = None
                    raise CancelledError(arm.reason)
                before, now = now, reading.time - origin
                if now - before > LONGEST_STALL:
                    arm.hold(f"the program stood still for {now - before:.1f} s; start it again")
                    raise StoppedError(arm.reason)
                estimate = controller.observe(reading)
                self._commanded = wanted = target.sample(now).position
                for observer in self.observers:
                    observer(estimate, wanted, now)
                self._watch(estimate, wanted)
                goal = self._write(controller.goal(target, now))
                if now >= 0.0:
                    run.first_row_at = run.first_row_at if run.cycles else now
                    run.cycles, run.overruns = run.cycles + 1, run.overruns + overran
                    if record:
                        recorder.add(reading, goal, asked(now) if asked else wanted)
                if arm.state.moving:
                    moved_at = now
                elif arm.state is not GuardState.HOLDING:
                    raise (CollisionError if arm.guard.collided else FaultError)(arm.reason)
                elif now - moved_at > LONGEST_REFUSAL:
                    raise HeldError(arm.reason)
                if until is not None and until(estimate):
                    break
                if on_progress is not None and math.isfinite(target.duration):
                    on_progress(max(now, 0.0) / max(target.duration, pacer.period))
        return run

    def attend(self) -> None:
        """One cycle in which the guard holds or parks the arm. A collision stops a park."""
        self.pacer.wait()
        estimate = self.controller.observe(self.arm.read())
        if (
            self.watchdog is not None
            and self.arm.state is GuardState.PARKING
            and not self._touching
        ):
            self._stop_for(self.watchdog, self.watchdog.check_parking(estimate))

    def reset(self) -> None:
        """Clear a fault. The arm goes on holding, and the next motion starts from there."""
        self.arm.reset()
        self._commanded = None

    def check_path(self, rows: Matrix) -> None:
        """Raise, before anything moves, if the watchdog would stop the arm among these poses."""
        if self.watchdog is not None and not self.controller.law.avoids_obstacles:
            self.watchdog.check_path(self.position, rows, self._touching)

    @property
    def _touching(self) -> bool:
        return bool(self.arm.guard.force_budget or self.controller.law.force_budget)

    def _watch(self, estimate: Estimate, wanted: Vector) -> None:
        arm, watchdog = self.arm, self.watchdog
        if watchdog is None or arm.state is GuardState.FAULT:
            return
        follows = arm.state is GuardState.ACTIVE and not self.controller.law.avoids_obstacles
        alarm = watchdog.check(estimate, wanted if follows else None, self._touching)
        self._stop_for(watchdog, alarm)

    def _stop_for(self, watchdog: Watchdog, alarm: Alarm | None) -> None:
        """An alarm becomes a fault of the guard, which latches it from then on."""
        if alarm:
            self.arm.fault(*alarm)
            watchdog.reset()
            self.controller.estimator.restart()  # or the law would go on pushing after a reset

    def _write(self, goal: Vector) -> Vector:
        """Tell the guard of any contact that is meant, and send the goal through it."""
        guard, grip = self.arm.guard, self.controller.grip
        if (budget := self.controller.law.force_budget) != self._law_budget:
            guard.set_contact(budget)
        if (holds := grip is not None and grip.holds) != self._gripped:
            guard.grasping = holds
        self._law_budget, self._gripped = budget, holds
        return self.arm.write(goal)
