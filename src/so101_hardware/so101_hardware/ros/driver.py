"""The hardware node's other process, which owns the port and runs the guard.

It has no ROS in it, and never waits for its node. A DDS send can block for seconds, with Python's
lock held, so a thread would not do. When the node stalls or dies, the arm holds.
"""

import gc
import math
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.pair.seat import Seat
from so101_description.robot import JOINT_NAMES, JointLimits, Vector
from so101_description.ros.hardware_topics import COMMANDS, SETTINGS, Settings
from so101_description.ros.joint_order import by_joint
from so101_description.servo.profile_file import load_profile
from so101_hardware.arm import Arm
from so101_hardware.ending import condition_of, wind_down
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.guard import GuardState
from so101_hardware.ros.line import (
    SETUP,
    Announcement,
    Answer,
    Busy,
    Command,
    Line,
    Note,
    Notice,
    Request,
)
from so101_hardware.ros.reporting import Reporter
from so101_hardware.ros.services import Services
from so101_hardware.setup.calibration import load_calibration

FURTHEST_GOAL = 2.0  # [rad] outside the range: more than any law's gap, and so a mistake
REFUSAL_PERIOD = 1.0  # [s] between log lines about bad commands


class Driver:
    def __init__(self, line: Line) -> None:
        self.line = line
        self.setup = setup = line.hear(None)[0]
        calibration = load_calibration(setup.calibration, setup.role) if setup.calibration else None
        profile = load_profile(setup.profile) if setup.profile else None
        self.scene = load_scene(setup.scene) if setup.scene else None
        deadline = time.monotonic() + setup.port_timeout
        while not os.path.exists(setup.port) and time.monotonic() < deadline:
            line.hear(0.05)  # which notices if the node has gone
        port, seat = SerialPort(setup.port), Seat.from_json(setup.seat) if setup.seat else None
        self.arm = arm = Arm(
            port,
            calibration,
            profile,
            setup.settings,
            setup.limits,
            self.scene,
            setup.model or None,
            seat,
        )
        self.reporter = Reporter(line, arm, setup)
        self.services = services = Services(arm, self.slowly, self.listen, self.start_parking)
        services.closed = "a leader arm is only read" * (setup.role == "leader")
        self.requests: deque[Request] = deque()
        self.served: dict[str, Callable[..., Any]] = {
            action.__name__: action
            for action in (
                *(services.emergency_stop, services.reset, services.park),
                *(services.release, services.enable, self.end),
            )
        }
        self._command: Command | None = None
        self._due, self._refused_at, self.has_ended = port.now(), -math.inf, False
        settings = Settings(
            arm.profile, arm.limits, setup.period, setup.limits.speed, setup.virtual
        )
        line.tell(Announcement(SETTINGS, settings.to_json()))
        name = "the virtual arm" if setup.virtual else port.name
        greeting = f"Reading {name} at {1 / setup.period:g} Hz, on {arm.voltage:.1f} V"
        line.tell(Answer(SETUP, greeting))

    @classmethod
    def main(cls) -> None:
        """Its one argument is its end of the socket. Signals are for the node to interpret."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        line = Line(Connection(int(sys.argv[1])))
        with suppress(EOFError):
            try:
                driver = cls(line)
            except (So101Error, OSError) as error:
                line.send(Answer(SETUP, None, str(error)))
                return
            gc.freeze()  # a full collection of all that was imported takes several periods
            with driver.arm:
                while not driver.has_ended:
                    driver.work()
            line.flush()

    def work(self) -> None:
        """One cycle. A goal is written the moment that it comes, not at the next beat."""
        port, period = self.arm.port, self.setup.period
        self.listen()
        self.services.keep_contact_mode()
        self.reporter.tell_reading(self.arm.read())
        self.announce()
        self._due += period
        late = port.now() - self._due
        self.reporter.diagnostics.count_cycle(overran=late > 0.1 * period)
        if late > 0.1 * period:  # missed beats are not made up
            self._due += late
        while True:
            self._write()
            while self.requests:
                self.serve(self.requests.popleft())
            if self.has_ended or (left := self._due - port.now()) <= 0.0:
                return
            self.listen(left)

    def listen(self, timeout: float = 0.0) -> None:
        """Act on notices. A command and any requests wait for their place in the cycle."""
        for word in self.line.hear(timeout):
            if isinstance(word, Command):
                self._command = word
            elif isinstance(word, Notice):
                getattr(self.services, word.name)(*word.arguments)
            else:
                self.requests.append(word)

    def serve(self, request: Request) -> None:
        try:
            answer = Answer(request.number, self.served[request.name](*request.arguments))
        except (So101Error, OSError) as error:
            answer = Answer(request.number, None, str(error))
        self.announce()  # which the caller's next goal must not overtake
        self.line.tell(answer)

    def announce(self) -> None:
        self.reporter.announce(self.services.refusal, self.services.force_budget)

    def drop_command(self) -> None:
        """The command that has come meanwhile counts no more, however often it is repeated."""
        self.services.forget_command(self._command)
        self._command = None

    @contextmanager
    def slowly(self) -> Iterator[None]:
        """Round what keeps the bus from being read, as setting the servos up does."""
        self.line.tell(Busy(True))
        try:
            yield
        finally:
            self.line.tell(Busy(False))

    def start_parking(self) -> None:
        self.arm.park()

    def end(self) -> str:
        """Hold for a second, park, and release; or else stay holding and say why."""
        arm, services = self.arm, self.services
        services.closed, self.reporter.ending = "the node is stopping", True
        arm.halt_base()

        def warn(text: str) -> None:
            self.line.tell(Note("warning", text))

        signals = (lambda: "the node's end"), (lambda: services.insisted)
        wind_down(arm, self.work, services.begin_park, warn, *signals)
        self.has_ended, reason = True, arm.reason
        left = condition_of(arm).text + " (on the virtual arm)" * self.setup.virtual
        if arm.base and arm.base.doubt:
            raise So101Error(left)
        if arm.holding_torque:
            raise So101Error(f"the arm was not parked: {reason}. {left}")
        if arm.state is GuardState.FAULT:
            raise So101Error(f"stopped with a fault: {reason}. {left}")
        return left

    def _write(self) -> None:
        arm, command, self._command = self.arm, self._command, None
        if command is None:
            return
        try:
            goal = by_joint(command.names, command.position, absent=self.reporter.reading.goal)
            _check_radians(goal, arm.limits)
        except So101Error as error:
            if arm.port.now() - self._refused_at > REFUSAL_PERIOD:
                self._refused_at = arm.port.now()
                self.line.tell(Note("warning", f"Refusing messages on {COMMANDS}: {error}"))
            return
        if self.services.admit(command, finite=bool(np.isfinite(goal).all())):
            written = arm.write(goal)
            if arm.state.moving:
                self.reporter.tell_written(written, command.answers)


def _check_radians(goal: Vector, limits: JointLimits) -> None:
    outside = np.abs(goal - np.clip(goal, *limits))
    if FURTHEST_GOAL < outside.max() < math.inf:  # one that is not finite makes the guard hold
        joint = int(outside.argmax())
        raise So101Error(
            f"{JOINT_NAMES[joint]} is to reach {goal[joint]:.3g}, far outside its range; "
            "give radians, not degrees"
        )


if __name__ == "__main__":
    Driver.main()
