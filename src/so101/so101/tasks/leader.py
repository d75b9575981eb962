"""A leader arm, read once in each of the follower's cycles."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from so101.session.output import say
from so101.tasks.floating import STIFF, Floating
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, Vector
from so101_description.servo.profile import Profile
from so101_estimation.estimator.estimate import Estimate
from so101_hardware.arm import Arm
from so101_hardware.feetech.port import Port, is_virtual
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.guard import GuardState
from so101_hardware.setup.calibration import Calibration

READ_AHEAD = 0.004  # [s] before the follower needs it, that a reading is asked for
REOPEN_PERIOD = 0.5  # [s] between tries at a port that has gone


class LeaderSample(NamedTuple):
    time: float  # [s] on the leader's clock
    position: Vector  # [rad] but the gripper's, which is the share of its range


def sample_of(leader: Arm) -> LeaderSample | None:
    """Read the leader. None unless all six servos answer."""
    reading = leader.read()
    if not reading.fresh.all():
        return None
    position, (lower, upper) = reading.position.copy(), leader.limits
    position[GRIPPER] = ((position - lower) / (upper - lower))[GRIPPER]
    return LeaderSample(reading.time, position)


class Leader:
    """A leader on a port. A thread reads it, so its silence cannot stall the follower.

    One in lock-step is read by `keep_step` itself.
    """

    def __init__(
        self,
        port: str | Port,
        calibration: Calibration | None,
        period: float = 0.01,
        floats: bool = False,
        profile: Profile | None = None,
    ) -> None:
        self._port, self._period, self._stop = port, period, threading.Event()
        self._arm = self._connect(calibration, profile)
        self.floating = Floating(self._arm, period) if floats else None
        self.latest: LeaderSample | None = None
        if self._arm.found_holding and not floats:
            say(STIFF)

    @contextmanager
    def reading(self, before_torque: Callable[[], None] = lambda: None) -> Iterator["Leader"]:
        """Keep `latest` up to date; lower a floating leader and close its port at the end."""
        with ExitStack() as stack:
            stack.callback(lambda: self._arm.close())
            if self.floating:
                before_torque()
                stack.callback(self.floating.end)
                self.floating.start()
            self._beat, self.latest = self.now(), sample_of(self._arm)
            thread = threading.Thread(target=self._read, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._stop.set)
            yield self

    def now(self) -> float:
        return self._arm.port.now()

    def keep_step(self, estimate: Estimate, wanted: Vector, now: float) -> None:
        """Observe the follower's cycles, so that each finds a reading that has only just come."""
        if self.floating and self.floating.trouble:
            raise So101Error(f"the leader has stopped floating, because {self.floating.trouble}")
        if is_virtual(self._arm.port):
            self._arm.port.sleep_until(self._beat + self._period)
            self._beat = self.now()
            self._cycle()
        else:
            self._beat = self.now() - READ_AHEAD

    def _connect(self, calibration: Calibration | None, profile: Profile | None = None) -> Arm:
        try:
            with ExitStack() as stack:
                line = SerialPort(self._port) if isinstance(self._port, str) else self._port
                stack.callback(line.close)
                arm = Arm(line, calibration, profile)
                stack.pop_all()
        except (So101Error, OSError) as error:
            raise So101Error(f"the leader (--leader-port): {error}") from None
        return arm

    def _cycle(self) -> None:
        self.latest = sample_of(self._arm) or self.latest
        if self.floating:
            self.floating.answer(self._arm.latest)

    def _read(self) -> None:
        while not is_virtual(self._arm.port) and not self._stop.wait(self._until_next()):
            if self.floating or self._arm.state is not GuardState.FAULT:
                self._cycle()
                continue
            with suppress(So101Error, OSError):  # a limp arm faults only when its port has gone
                self._arm.close()
                self._arm = self._connect(self._arm.calibration)
                continue
            self._stop.wait(REOPEN_PERIOD)

    def _until_next(self) -> float:
        return (self._beat - self.now()) % self._period
