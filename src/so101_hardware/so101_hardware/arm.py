"""One arm on one port: the servos, their calibration, and the guard that every goal passes."""

import contextlib
import math
from dataclasses import replace
from typing import Self

import numpy as np

from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.pair.seat import Seat
from so101_description.robot import (
    GRIPPER,
    JOINT_COUNT,
    SO101,
    JointLimits,
    Vector,
    is_folded,
    spec_of,
)
from so101_description.servo.profile import Profile, ServoSettings, stock_profile
from so101_description.servo.reading import Reading
from so101_hardware.base.servos import check_no_wheels, stop_runaway_wheels
from so101_hardware.base.wheeled import Base
from so101_hardware.cycle import Cycle, overrun_remedy, ramp_remedy
from so101_hardware.feetech import registers
from so101_hardware.feetech.bus import Bus, BusError
from so101_hardware.feetech.port import Port
from so101_hardware.guard import GuardLimits, GuardState
from so101_hardware.guard.machine import Guard
from so101_hardware.guard.parking import SPEED
from so101_hardware.guard.partner import Partner
from so101_hardware.guard.routes import Routes
from so101_hardware.setup.calibration import Calibration
from so101_hardware.setup.servo_setup import (
    check_settings,
    configure,
    jaw_overload,
    power_on,
    release_servos,
)
from so101_hardware.setup.survey import Survey, is_simulated, joint_names
from so101_hardware.setup.takeover import ease_jaw, holding_gap

BOOT_TIME, BOOT_POLL = 1.5, 0.005  # [s] that `close` waits for a silent servo; a guess


class Arm:
    """The constructor only reads and checks; `enable` is the first write.

    Without a `calibration` the one stored in the servos is used, and without a `profile` the stock
    one for the supply. `model` is the kind of robot, if not the profile's. `read` and `write` never
    raise for what happens on the bus: they fault, and `state` and `reason` tell. The caller paces
    the cycles, with `port.sleep_until`. On a robot with wheels, `base` drives them. With a `seat`
    it is one of a pair.
    """

    def __init__(
        self,
        port: Port,
        calibration: Calibration | None = None,
        profile: Profile | None = None,
        settings: ServoSettings = ServoSettings(),  # noqa: B008 (frozen)
        limits: GuardLimits = GuardLimits(),  # noqa: B008 (frozen)
        scene: Scene | None = None,
        model: str | None = None,
        seat: Seat | None = None,
    ) -> None:
        check_settings(settings)
        self.port, self.settings, self._bus = port, settings, Bus(port)
        if (profile.spec if profile and not model else spec_of(model)).base:
            stop_runaway_wheels(self._bus)  # before anything that may raise
        survey = Survey(self._bus, calibration.id.tolist() if calibration else SO101.ids)
        survey.check(calibration)
        self.calibration = calibration or survey.stored_calibration()
        self.voltage, self._ids = survey.voltage, survey.ids
        self.found_holding = bool(survey.driving.any())  # an earlier program left torque on
        if profile is None:
            stock = stock_profile(self.voltage, model)
            profile = replace(stock, settings=replace(stock.settings, i=settings.i, d=settings.d))
            self.profile = profile.for_settings(settings)
        else:
            self.profile = profile.as_model(model).for_settings(settings, self.voltage)
        self.base = Base(self._bus, self.profile, limits) if self.profile.spec.base else None
        if model and not self.base:
            check_no_wheels(self._bus, self.profile.spec)
        correction = self.profile.zero_correction
        self.limits = JointLimits(*(end + correction for end in self.calibration.limits))
        self._cycle = Cycle(port, self.calibration, correction, survey.load_sign)
        self.statistics = self._cycle.statistics
        self._goal: Vector | None = None  # as last written; None while torque is off
        self._goal_time, self._closed, self._secured_at = 0.0, False, -math.inf
        self._reading = self._cycle.read_all()
        self.guard = Guard(self.profile, self.limits, limits, self._reading, scene)
        self.partner, self._scene = Partner(seat, self.profile.spec) if seat else None, scene
        self._tell_partner()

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

    @property
    def latest(self) -> Reading:
        """The last reading. Any thread may take it."""
        return self._reading

    def is_simulated(self) -> bool:
        """Ask a servo whether it is one of the simulator's."""
        return is_simulated(self._bus, self._ids[0])

    def enable(self) -> None:
        """Set the servos up and turn torque on, with no motion. A held arm stays as it is."""
        if self.guard.powered:
            return
        if self.base:  # now, since that would hold up a moving arm
            self.base.enable()
        before = self._cycle.read_all()
        found = Survey(self._bus, self._ids)
        found.check(self.calibration)
        if ease_jaw(self._bus, found):
            before, found = self._cycle.read_all(), Survey(self._bus, self._ids)
        held = bool(found.driving.any())
        self.guard.check_start(before, held)
        tables = [self._configure(joint) for joint in range(JOINT_COUNT)]
        self.guard.jaw.overload = jaw_overload(tables[GRIPPER]) / 100

        reading = self._cycle.read_all()
        direction = self.calibration.direction.astype(np.float64)
        carrying = self.guard.carrying  # which reads no profile, so that none can move the arm
        gap = holding_gap(found, before.position, direction, carrying.profile, carrying)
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

    def change_ramp(self, settings: ServoSettings) -> None:
        """Switch the firmware ramp. The other settings are fixed, as every gap depends on them."""
        if replace(settings, acceleration=0) != replace(self.settings, acceleration=0):
            raise So101Error("P, I and D cannot change on an open arm; connect again with them")
        self.settings, self.profile = settings, replace(self.profile, settings=settings)
        if self.guard.powered:
            self.hold("the servos' ramp is being changed")
            for joint in range(JOINT_COUNT):
                self._configure(joint)

    def read(self) -> Reading:
        """One sync read. Steps the guard, and writes its goal if it is holding or parking."""
        cycle, guard = self._cycle, self.guard
        try:
            if self.base:  # first, so that it never comes between a reading and its goal
                self._run_base(self.base)
            reading = cycle.read(self._goal, self._goal_time)
        except OSError as error:
            stale = np.zeros(JOINT_COUNT, np.bool_)
            self._reading = cycle.reading(self.port.now(), stale, self._goal, self._goal_time)
            self._port_lost(error)
            self._tell_partner()
            return self._reading
        self._reading, was_powered = reading, guard.powered
        if (
            self.partner
            and not self._closed
            and (trouble := self.partner.check(reading, guard.state))
        ):
            guard.fault(trouble)
        goal = guard.step(reading)
        if guard.powered and (cycle.silent or cycle.rebooted):
            self._lose_servos()
        elif guard.powered and cycle.ramped:
            self.fault(ramp_remedy(cycle.ramped))
        elif goal is not None:
            self._send(goal)
        elif was_powered and not guard.powered:  # parked
            with contextlib.suppress(BusError, OSError):  # the state then names it
                self.release()
        self._tell_partner()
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
        self.halt_base()
        self.guard.hold(reason)
        self._send(self.guard.held_goal())

    def fault(self, reason: str, yielding: bool = False) -> None:
        """Hold until `reset`. After a collision, `yielding` also stops the arm pushing."""
        self.halt_base()
        self.guard.fault(reason, yielding)
        self._send(self.guard.held_goal())
        self._tell_partner()

    def emergency_stop(self) -> None:
        """A hold that gives way to force, until `reset`. Torque stays on, so nothing falls."""
        self.halt_base()
        self.guard.fault("emergency stop", soft=True)
        self._send(self.guard.held_goal())
        self._tell_partner()

    def halt_base(self) -> None:
        if self.base:
            self.base.halt()

    def reset(self) -> None:
        self.guard.reset()
        self._tell_partner()  # so that a fault which returns at once is a new one

    def look_around(self) -> Routes:
        """The guard's routes, with the other arm of a pair where it is now."""
        if self.partner:
            scene = self.partner.added_to(self._scene, self.port.now())
            self.guard.routes = Routes(scene, self.limits, self.profile.spec)
        return self.guard.routes

    def park(self, route: list[Vector] | None = None, speed: float = SPEED) -> None:
        """Start parking. Keep calling `read` until the state is OFF, or else has a `reason`."""
        self.look_around()
        self.guard.park(route, speed)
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

    def secure(self) -> None:
        """Make the robot fit to be left alone: stopped, and held with any booting servo caught."""
        if self.base:
            self.base.release()
        if not self.guard.powered or self._goal_time <= self._secured_at:
            return
        self.read()
        if self.state is not GuardState.HOLDING:
            self.guard.hold("the port was closed")
        # A servo that is booting comes back limp, and nobody else would catch its joint.
        deadline = self.port.now() + BOOT_TIME
        while self._cycle.silent and self.port.now() < deadline:
            self.port.sleep_until(self.port.now() + BOOT_POLL)
            self.read()
        for _ in range(2):  # nothing acknowledges a goal, and no later one will follow
            self._send(self.guard.held_goal())
        self._secured_at = self._goal_time

    def torque_states(self) -> list[bool | None]:
        """Whether each servo says that its torque is on; None for one that does not answer."""
        states: list[bool | None] = [None] * JOINT_COUNT
        for joint, servo_id in enumerate(self._ids):
            if joint not in self._cycle.silent:
                with contextlib.suppress(BusError, OSError):
                    states[joint] = bool(self._bus.read(servo_id, registers.TORQUE_ENABLE))
        return states

    def close(self) -> None:
        """Close the port. An arm that has torque is left holding, and is not dropped."""
        if self._closed:
            return
        with contextlib.closing(self.port), contextlib.ExitStack() as stack:
            if self.base:
                stack.callback(self.base.close)
            if self.partner:
                stack.callback(self.partner.close)
            stack.callback(setattr, self, "_closed", True)
            self.secure()

    def overrun_remedy(self, rate: float) -> str:
        """Why cycles at `rate` [Hz] come late, and what to do."""
        return overrun_remedy(self.port.name, self.statistics, rate)

    def _tell_partner(self) -> None:
        if self.partner and not self._closed:
            self.partner.tell(self._reading, self.state, self.reason)

    def _run_base(self, base: Base) -> None:
        guard = self.guard
        if guard.state is GuardState.FAULT:  # also one that the guard has raised by itself
            base.halt()
        scale = 0.0 if guard.unwell or guard.why_unwatched(self.port.now()) else guard.speed_scale
        try:
            trouble = base.cycle(not is_folded(self._reading.position), scale)
        except So101Error as error:
            trouble = str(error)
        if trouble:
            self.fault(trouble)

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
        table = configure(self._bus, self._ids[joint], joint, self.settings)
        self._cycle.expect_ramp(self.settings, len(table) > registers.MAX_ACCELERATION.address)
        return table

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
            with contextlib.suppress(So101Error, OSError):  # the next audit tries again
                self._power_on(joint, goal)
                self._configure(joint)

    def _port_lost(self, error: OSError) -> None:
        self.guard.fault(
            f"the port {self.port.name} is gone ({error.strerror or error}), and the servos keep "
            "their last goals: plug the USB cable in again"
        )
