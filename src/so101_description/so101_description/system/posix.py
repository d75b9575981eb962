"""Signals, timers, the terminal and child processes on Linux and macOS."""

import os
import resource
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeAlias

assert sys.platform != "win32"

Line: TypeAlias = Connection  # an end of a `multiprocessing.Pipe`

STOP_KEYS: dict[int, str] = {signal.SIGINT: "Ctrl-C"}  # the signals that a person types
OPTIONAL_STOP = signal.SIGHUP  # stops a program too, unless that was told to ignore it, as by nohup
FINEST_WAIT = 0.0005  # [s]
MOST_WORKERS = sys.maxsize  # of a process pool

work_time = time.thread_time  # [s] for timing a short computation


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def peak_mb() -> float:
    """The memory of this process alone: on Linux, `ru_maxrss` would start from its parent's."""
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0]) * 1024e-6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def fine_timers() -> AbstractContextManager[None]:
    """Waits end when they should, which they always do here."""
    return nullcontext()


def last_call(tell: Callable[[str], None]) -> AbstractContextManager[None]:
    """Nothing here ends a program within seconds of a warning: it is sent a signal, and awaited."""
    return nullcontext()


def has_keyboard() -> bool:
    """Whether standard input is a terminal."""
    return sys.stdin.isatty()


def enter_was_pressed() -> bool:
    """Whether a line, or the end, is waiting on standard input, which this then takes."""
    if not select.select([sys.stdin], [], [], 0.0)[0]:
        return False
    sys.stdin.readline()
    return True


def has_screen() -> bool:
    """Whether a window can be opened, which over SSH it cannot."""
    return sys.platform == "darwin" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))


def why_no_viewer() -> str | None:
    """What MuJoCo's window needs and does not have."""
    if sys.platform == "darwin":
        is_launched = "MJPYTHON_BIN" in os.environ
        return None if is_launched else "needs MuJoCo's launcher: run `mjpython -m so101 sim`"
    return None if has_screen() else "needs a display, and there is none; leave it out"


def start_child(
    command: Sequence[str], lines: Sequence[Line], environment: Mapping[str, str], detached: bool
) -> subprocess.Popen[bytes]:
    """Start a process that calls `join_parent`. If `detached`, Ctrl-C does not reach it."""
    ends = [line.fileno() for line in lines]
    return subprocess.Popen(
        [*command, *map(str, ends)],
        stdin=subprocess.DEVNULL,
        pass_fds=ends,
        env=environment,
        start_new_session=detached,
    )


def join_parent() -> tuple[list[Line], Callable[[], bool]]:
    """In that process: its lines, and a function that tells whether the parent still lives."""
    parent = os.getppid()
    return [Connection(int(end)) for end in sys.argv[1:]], lambda: os.getppid() == parent


def send_at_once(line: Line, message: bytes) -> None:
    """Send a short message whole, from any thread, and never wait for the reader."""
    os.set_blocking(line.fileno(), False)
    line.send_bytes(message)  # in one write, which a pipe takes whole or not at all


def after_fork(forget: Callable[[], None]) -> None:
    """Have every forked child call `forget`."""
    os.register_at_fork(after_in_child=forget)


def lend(descriptor: int) -> list[Line]:
    """A copy of an open port, to give to `start_child` among its lines."""
    return [Connection(os.dup(descriptor))]
