"""A leader arm as the source of a follower's stream."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import numpy as np

from so101_controllers.targets.streams import Stream
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, JOINT_NAMES, JointLimits, Vector
from so101_hardware.arm import Arm
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.guard import GuardState
from so101_hardware.setup.calibration import Calibration

LEADER_RATE = 50.0  # [Hz] faster readings hold little but the encoder's steps
LOST_AFTER = 0.3  # [s] without a whole reading, before the user is told
REOPEN_PERIOD = 0.5  # [s] between tries at a port that has gone


class LeaderSample(NamedTuple):
    time: float  # [s] on the leader's clock
    position: Vector  # [rad] but the gripper's, which is the share of its range


def sample_of(leader: Arm) -> LeaderSample | None:
    """Read the leader, to which nothing is ever written. None unless all six servos answer."""
    reading = leader.read()
    if not reading.fresh.all():
        return None
    position, (lower, upper) = reading.position.copy(), leader.limits
    position[GRIPPER] = ((position - lower) / (upper - lower))[GRIPPER]
    return LeaderSample(reading.time, position)


class Leader:
    """A leader on a serial port. A thread reads it, so its silence cannot stall the follower."""

    def __init__(self, port: str, calibration: Calibration | None) -> None:
        self._port, self._stop = port, threading.Event()
        self._arm = self._connect(calibration)
        self.latest = sample_of(self._arm)

    @contextmanager
    def reading(self) -> Iterator["Leader"]:
        """Keep `latest` up to date; close the port at the end."""
        thread = threading.Thread(target=self._read, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self._stop.set()
            thread.join()
            self._arm.close()

    def now(self) -> float:
        return self._arm.port.now()

    def _connect(self, calibration: Calibration | None) -> Arm:
        try:
            with ExitStack() as stack:
                line = SerialPort(self._port)
                stack.callback(line.close)
                arm = Arm(line, calibration)
                stack.pop_all()
        except (So101Error, OSError) as error:
            raise So101Error(f"the leader (--leader-port): {error}") from None
        return arm

    def _read(self) -> None:
        due = self.now()
        while not self._stop.wait(max(due - self.now(), 0.0)):
            due = max(due, self.now()) + 1.0 / LEADER_RATE
            if self._arm.state is not GuardState.FAULT:
                self.latest = sample_of(self._arm) or self.latest
                continue
            due += REOPEN_PERIOD  # a limp arm faults only when its port has gone
            with suppress(So101Error, OSError):
                self._arm.close()
                self._arm = self._connect(self._arm.calibration)


class Teleoperation:
    """The feed of a follower's stream. `tell` hears when the leader is lost, back or caught."""

    def __init__(
        self,
        latest: Callable[[], tuple[LeaderSample | None, float]],
        limits: JointLimits,
        tell: Callable[[str], None],
    ) -> None:
        """`latest` gives the leader's newest sample, and the time now on the leader's clock."""
        self._latest, self._limits, self._tell = latest, limits, tell
        self._pushed: LeaderSample | None = None
        self._status = ""
        self.position = np.full(len(JOINT_NAMES), np.nan)  # [rad] the leader's, for the follower
        self.engaged_at: float | None = None  # [s] when the follower first caught up
        self.losses = 0

    def __call__(self, stream: Stream, now: float) -> None:
        sample, leader_now = self._latest()
        if sample is None:
            return
        if leader_now - sample.time > LOST_AFTER:
            self.losses += self._change(
                "The leader is lost, and the follower holds. Check its cables."
            )
            return
        if sample is not self._pushed:
            self._pushed, (lower, upper) = sample, self._limits
            self.position = sample.position.copy()
            self.position[GRIPPER] = (lower + sample.position * (upper - lower))[GRIPPER]
            stream.push(now, self.position, stamp=now - (leader_now - sample.time))
        if not stream.caught_up:
            self._change("Moving slowly to the leader's pose.")
        elif (
            self._change("Following the leader. Ctrl-C parks the arm.") and self.engaged_at is None
        ):
            self.engaged_at = now

    def _change(self, status: str) -> bool:
        changed, self._status = status != self._status, status
        if changed:
            self._tell(status)
        return changed
