"""One arm on one port: the servos, their calibration, and the guard that every goal passes."""

import contextlib
from dataclasses import replace
from typing import Self

import numpy as np

from so101_description.clearance.scene import Scene
from so101_description.robot import (
    GRIPPER,
    JOINT_COUNT,
    WRIST_ROLL,
    JointLimits,
    Vector,
)
from so101_description.servo.profile import Profile, ServoSettings, stock_profile
from so101_description.servo.reading import Reading
from so101_hardware.cycle import Cycle, overrun_remedy
from so101_hardware.feetech import registers
from so101_hardware.feetech.bus import Bus, BusError
from so101_hardware.feetech.port import Port
from so101_hardware.guard import Guard, GuardError, GuardLimits, GuardState
from so101_hardware.setup.calibration import Calibration
from so101_hardware.setup.servo_setup import (
    check_settings,
    configure,
    jaw_overload,
    power_on,
    release_servos,
    would_unwind,
)
from so101_hardware.setup.survey import DEFAULT_IDS, Survey, joint_names
from so101_hardware.setup.takeover import holding_gap

BOOT_TIME, BOOT_POLL = 1.5, 0.005  # [s] that `close` waits for a silent servo; a guess


class Arm:
    """The constructor only reads and checks; `enable` is the first write.

    Without a `calibration` the one stored in the servos is used, and without a `profile` the stock
    one for the supply. `read` and `write` never raise for what happens on the bus: they fault, and
    `state` and `reason` tell. The caller paces the cycles, with `port.sleep_until`.
    """

    def __init__(
        self,
        port: Port,
        calibration: Calibration | None = None,
        profile: Profile | None = None,
        settings: ServoSettings = ServoSettings(),  # noqa: B008 (frozen)
        limits: GuardLimits = GuardLimits(),  # noqa: B008 (frozen)
        scene: Scene | None = None,
    ) -> None:
        check_settings(settings)
        self.port, self.settings, self._bus = port, settings, Bus(port)
        survey = Survey(self._bus, calibration.id.tolist() if calibration else DEFAULT_IDS)
        survey.check(calibration)
        self.calibration = calibration or survey.stored_calibration()
        self.voltage, self._ids = survey.voltage, survey.ids
        self.found_holding = bool(survey.driving.any())  # an earlier program left torque on
        if profile is None:
            stock = stock_profile(self.voltage)
            profile = replace(stock, settings=replace(stock.settings, i=settings.i, d=settings.d))
            self.profile = profile.for_settings(settings)
        else:
            self.profile = profile.for_settings(settings, self.voltage)
        correction = self.profile.zero_correction
        self.limits = JointLimits(*(end + correction for end in self.calibration.limits))
        self._cycle = Cycle(port, self.calibration, correction)
        self.statistics = self._cycle.statistics
        self._goal: Vector | None = None  # as last written; None while torque is off
        self._goal_time, self._closed = 0.0, False
        self._reading = self._cycle.read_all()
        self.guard = Guard(self.profile, self.limits, limits, self._reading, scene)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> GuardState:
        return self.guard.state

    @property
    def reason(self) -> str:
        """Why the arm holds or has faulted."""
        return self.guard.reason

    @property
    def holding_torque(self) -> bool:
        return self.guard.powered

    def enable(self) -> None:
        """Set the servos up and turn torque on, with no motion. A held arm stays as it is."""
        if self.guard.powered:
            return
        before = self._cycle.read_all()
        found = Survey(self._bus, self._ids)
        held = bool(found.driving.any())
        self.guard.check_start(before, held)
        found.check(self.calibration)
        tables = [self._configure(joint) for joint in range(JOINT_COUNT)]
        self.guard.jaw.overload = jaw_overload(tables[GRIPPER]) / 100
        may_have_wrapped = self.calibration.roll_is_unswept and not found.driving[WRIST_ROLL]
        if may_have_wrapped and would_unwind(self._bus, self._ids[WRIST_ROLL], self.settings.p):
            raise GuardError(
                "wrist_roll was turned past the end of its count, and would unwind a whole turn; "
                "turn it back to the middle by hand, or switch the servos' power off and on"
            )
        reading = self._cycle.read_all()
        direction = self.calibration.direction.astype(np.float64)
        gap = holding_gap(found, before.position, direction, self.profile, self.guard.carrying)
        sag = found.driving * (before.position - reading.position)  # since its P was changed
        gap += sag * found[registers.P_GAIN] / self.settings.p
        goal = self.guard.start(replace(reading, goal=reading.position + gap), held)
        self._cycle.canaries = [registers.TORQUE_LIMIT.of(table) for table in tables]
        self._send(goal)  # which turns the torque on, on every firmware that has been reported
        try:
            for joint in range(JOINT_COUNT):
                self._power_on(joint, goal)
        except (BusError, OSError) as error:
            self.fault(str(error))
            raise
        self.guard.expect_goals_from(self.port.now())

    def read(self) -> Reading:
        """One sync read. Steps the guard, and writes its goal if it is holding or parking."""
        cycle, guard = self._cycle, self.guard
        try:
            reading = cycle.read(self._goal, self._goal_time)
        except OSError as error:
            stale = np.zeros(JOINT_COUNT, np.bool_)
            self._reading = cycle.reading(self.port.now(), stale, self._goal, self._goal_time)
            self._port_lost(error)
            return self._reading
        self._reading, was_powered = reading, guard.powered
        goal = guard.step(reading)
        if guard.powered and (cycle.silent or cycle.rebooted):
            self._lose_servos()
        elif goal is not None:
            self._send(goal)
        elif was_powered and not guard.powered:  # parked
            with contextlib.suppress(BusError, OSError):  # the state then names it
                self.release()
        return reading

    def write(self, goal: Vector) -> Vector:
        """Send a goal through the guard. Returns the goal that the servos now have."""
        goal = np.asarray(goal, np.float64).reshape(JOINT_COUNT)
        was_moving = self.guard.state.moving
        allowed = self.guard.accept(goal, self.port.now())
        self._send(self.guard.held_goal() if allowed is None and was_moving else allowed)
        return self._reading.position if self._goal is None else self._goal

    def permit(self, speed_scale: float = 1.0) -> None:
        """The watchdog's leave to move, at a share of the speed limit."""
        self.guard.permit(self.port.now(), speed_scale)

    def hold(self, reason: str) -> None:
        """Keep the arm where it is. The next goal that is written resumes, slowly."""
        self.guard.hold(reason)
        self._send(self.guard.held_goal())

    def fault(self, reason: str, yielding: bool = False) -> None:
        """Hold until `reset`. After a collision, `yielding` also stops the arm pushing."""
        self.guard.fault(reason, yielding)
        self._send(self.guard.held_goal())

    def emergency_stop(self) -> None:
        """A hold that gives way to force, until `reset`. Torque stays on, so nothing falls."""
        self.guard.fault("emergency stop", soft=True)
        self._send(self.guard.held_goal())

    def reset(self) -> None:
        self.guard.reset()

    def park(self) -> None:
        """Start parking. Keep calling `read` until the state is OFF, or else has a `reason`."""
        self.guard.park()
        self._send(self.guard.held_goal())

    def release(self) -> None:
        """Turn torque off now, wherever the arm is, and write no more goals."""
        self.guard.stop()
        self._goal = self._cycle.canaries = None
        try:
            release_servos(self._bus, self._ids)
        except (BusError, OSError) as error:
            self.guard.fault(str(error))
            raise

    def close(self) -> None:
        """Close the port. An arm that has torque is left holding, and is not dropped."""
        if self._closed:
            return
        self._closed = True
        try:
            if self.guard.powered:
                self.read()
                if self.state is not GuardState.HOLDING:
                    self.guard.hold("the port was closed")
            # A servo that is booting comes back limp, and nobody else would catch its joint.
            deadline = self.port.now() + BOOT_TIME
            while self.guard.powered and self._cycle.silent and self.port.now() < deadline:
                self.port.sleep_until(self.port.now() + BOOT_POLL)
                self.read()
            for _ in range(2):  # nothing acknowledges a goal, and no later one will follow
                self._send(self.guard.held_goal())
        finally:
            self.port.close()

    def overrun_remedy(self, rate: float) -> str:
        """Why cycles at `rate` [Hz] come late, and what to do."""
        return overrun_remedy(self.port.name, self.statistics, rate)

    def _send(self, goal: Vector | None) -> None:
        if goal is None:
            return
        try:
            self._goal_time = self.port.now()
            self._goal = self._cycle.write(goal)
        except OSError as error:
            self._port_lost(error)

    def _power_on(self, joint: int, goal: Vector) -> None:
        ticks = self.calibration.to_ticks(goal - self.profile.zero_correction)
        power_on(self._bus, self._ids[joint], int(ticks[joint]))

    def _configure(self, joint: int) -> bytearray:
        return configure(self._bus, self._ids[joint], joint, self.settings)

    def _lose_servos(self) -> None:
        silent, rebooted = self._cycle.silent, self._cycle.rebooted
        if len(silent) == JOINT_COUNT:
            reason = "no servo answers any more: check the power supply and the first cable"
        elif silent:
            reason = f"{joint_names(silent)} stopped answering: check the cables and the supply"
        else:
            reason = (
                f"{joint_names(rebooted)} rebooted: check the cables, and that the supply gives 5 A"
            )
        self.guard.lose(silent + rebooted, reason)
        goal = self.guard.held_goal()
        assert goal is not None
        self._send(goal)
        for joint in rebooted:
            with contextlib.suppress(BusError, OSError):  # the next audit tries again
                self._power_on(joint, goal)
                self._configure(joint)

    def _port_lost(self, error: OSError) -> None:
        self.guard.fault(
            f"the port {self.port.name} is gone ({error.strerror or error}), and the servos keep "
            "their last goals: plug the USB cable in again"
        )
