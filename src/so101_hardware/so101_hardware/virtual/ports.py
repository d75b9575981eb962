"""Two ways to reach a virtual arm: in lock-step in this process, or in real time on a pty."""

import errno
import fcntl
import os
import select
import struct
import sys
import termios
import threading
import time
import tty
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from so101_hardware.feetech.protocol import BAUD_RATES
from so101_hardware.virtual.arm import VirtualArm

IDLE_PERIOD = 0.005  # [s] between physics updates while the wire is quiet
_TCGETS2, _TERMIOS2_SIZE = 0x802C542A, 44  # Linux's ioctl that gives the baud rate as a number


class LockStepPort:
    """A `Port` whose clock is the virtual arm's. Time passes only while its user waits."""

    name, virtual = "the virtual arm", True

    def __init__(self, arm: VirtualArm) -> None:
        self.arm = arm
        self._now = arm.time
        self._baud_rate = BAUD_RATES[0]
        self._in_flight: deque[tuple[float, bytes]] = deque()
        self._arrived = b""
        self._connection: int | None = arm.connection

    def write(self, data: bytes) -> None:
        self._check()
        self._in_flight.extend(self.arm.transmit(bytes(data), self._now, self._baud_rate))

    def read(self, count: int, timeout: float) -> bytes:
        self._check()
        now, deadline = self._now, self._now + timeout
        while len(self._arrived) < count and self._in_flight and self._in_flight[0][0] <= deadline:
            arrival, answer = self._in_flight.popleft()
            now = max(now, arrival)
            self._arrived += answer
        data, self._arrived = self._arrived[:count], self._arrived[count:]
        self.sleep_until(now if len(data) == count else deadline)
        return data

    def discard_input(self) -> None:
        self._check()
        self._arrived = b""
        while self._in_flight and self._in_flight[0][0] <= self._now:
            self._in_flight.popleft()

    def set_baud_rate(self, baud_rate: int) -> None:
        self._baud_rate = baud_rate

    def now(self) -> float:
        return self._now

    def sleep_until(self, time: float) -> None:
        if time > self._now:
            self._now = time
            self.arm.advance(time)

    def close(self) -> None:
        self._connection = None

    @property
    def closed(self) -> bool:
        return self._connection is None

    def _check(self) -> None:
        if self._connection is None:
            raise OSError(errno.EBADF, "the port is closed")
        if self._connection != self.arm.connection or not self.arm.plugged_in:
            raise OSError(errno.EIO, "the device is gone")


class PtyServer:
    """Serves a virtual arm in real time on the pseudo-terminal `path`, from a thread.

    Clients may come and go. Unplugging the arm removes the pty, as it would a USB device.
    """

    def __init__(self, arm: VirtualArm, on_error: Callable[[], None] = lambda: None) -> None:
        """If the simulation fails, `on_error` is called, and leaving the block raises the error."""
        self.arm = arm
        self._on_error = on_error
        self._error: Exception | None = None
        self._wire, self._device = os.openpty()  # holding the device open keeps it alive
        self.path = os.ttyname(self._device)
        tty.setraw(self._device)
        if sys.platform == "linux":
            settings = termios.tcgetattr(self._device)
            settings[4] = settings[5] = termios.B1000000  # type: ignore[attr-defined]
            termios.tcsetattr(self._device, termios.TCSANOW, settings)
        os.set_blocking(self._wire, False)
        self.epoch = time.monotonic() - arm.time  # when, on that clock, the arm's read zero
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="virtual arm", daemon=True)

    def __enter__(self) -> Self:
        self.epoch = time.monotonic() - self.arm.time
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        if self._error:
            raise self._error

    def _now(self) -> float:
        return time.monotonic() - self.epoch

    def _run(self) -> None:
        try:
            try:
                self._serve()
            finally:
                os.close(self._wire)
                os.close(self._device)
            while not self._stopping.wait(IDLE_PERIOD):  # unplugged, but the servos have power
                self.arm.advance(self._now())
        except Exception as error:
            self._error = error
            self._on_error()

    def _serve(self) -> None:
        in_flight: deque[tuple[float, bytes]] = deque()
        while self.arm.plugged_in and not self._stopping.is_set():
            wait = min(in_flight[0][0] - self._now(), IDLE_PERIOD) if in_flight else IDLE_PERIOD
            if select.select([self._wire], [], [], max(wait, 0.0))[0]:
                with suppress(BlockingIOError):  # the client flushed what it had sent
                    data = os.read(self._wire, 4096)
                    in_flight.extend(self.arm.transmit(data, self._now(), self._baud_rate()))
            while in_flight and in_flight[0][0] <= self._now():
                with suppress(BlockingIOError):  # nobody is reading
                    os.write(self._wire, in_flight.popleft()[1])
            self.arm.advance(self._now())

    def _baud_rate(self) -> int:
        """The rate that the client has set. Only Linux ptys keep one."""
        if sys.platform != "linux":
            return BAUD_RATES[0]
        settings = fcntl.ioctl(self._device, _TCGETS2, bytes(_TERMIOS2_SIZE))
        return int(struct.unpack_from("I", settings, _TERMIOS2_SIZE - 4)[0]) or BAUD_RATES[0]
