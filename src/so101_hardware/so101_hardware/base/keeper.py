"""A small process that stops the wheels when the port's owner is killed, or stands still.

A servo in speed mode has no time-out. So the owner tells its keeper of every cycle in which the
wheels turn, and the keeper, which has a copy of the open port, writes a stop when those words
cease. Where a port cannot be shared, it opens the port once the owner has gone.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from multiprocessing import Pipe

from so101_description import system
from so101_description.errors import So101Error
from so101_hardware.feetech.serial_port import SerialPort

TURNING, RESTING = b"turning", b"resting"
STARTING_TIME, ENDING_TIME = 30.0, 3.0  # [s]
REPEATS, PAUSE = 5, 0.005  # nobody acknowledges a stop, and a reply may be on the wire; [s]
GONE = "the process that stops the wheels if this one is killed has gone"


class Keeper:
    """The owner's end."""

    def __init__(self, port: str, descriptor: int, stop: bytes, timeout: float) -> None:
        """It writes the packet `stop` after `timeout` [s] without a word."""
        self._line, far_line = Pipe()
        lines = [far_line, *system.lend(descriptor)]
        command = [sys.executable, "-P", "-m", __name__]
        self._process = system.start_child(command, lines, os.environ, detached=True)
        for line in lines:
            line.close()
        self._line.send((port, stop, timeout))
        self._is_ready = self._was_turning = False

    def await_ready(self) -> None:
        with suppress(EOFError, OSError):
            self._is_ready = self._is_ready or (
                self._line.poll(STARTING_TIME) and self._line.recv()
            )
        if not self._is_ready or self._process.poll() is not None:
            raise So101Error(f"{GONE}; start the program again")

    def tell(self, turning: bool) -> bool:
        """Before speeds are written. Returns whether the keeper can still hear."""
        was_turning, self._was_turning = self._was_turning, turning
        try:
            if turning or was_turning:
                system.send_at_once(self._line, TURNING if turning else RESTING)
        except OSError:
            return False
        return True

    def close(self) -> None:
        """Wait for it, since it holds the port."""
        self._line.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(ENDING_TIME)


def keep(line: system.Line, port: system.Line | None) -> None:
    name, packet, timeout = line.recv()

    def stop() -> None:
        if port is None:
            return _open_and_stop(name, packet)
        for _ in range(REPEATS):
            with suppress(OSError):
                os.write(port.fileno(), packet)
            time.sleep(PAUSE)

    line.send(True)
    turning = False
    with suppress(EOFError, OSError):
        while True:
            if line.poll(timeout if turning and port else None):
                turning = line.recv_bytes() == TURNING
            else:
                stop()
                turning = False
    if turning:
        stop()


def _open_and_stop(name: str, packet: bytes) -> None:
    deadline = time.perf_counter() + ENDING_TIME
    while time.perf_counter() < deadline:
        with suppress(So101Error, OSError), closing(SerialPort(name)) as port:
            for _ in range(REPEATS):
                port.write(packet)
                time.sleep(PAUSE)
            return
        time.sleep(PAUSE)


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # it ends with its owner, and never before
        signal.signal(number, signal.SIG_IGN)
    (owner, *shared), _ = system.join_parent()
    with suppress(EOFError, OSError):  # the owner left at once
        keep(owner, next(iter(shared), None))
