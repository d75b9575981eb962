"""The script's side: every call is a request to the process that owns the port."""

import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from multiprocessing import Pipe
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from numpy.typing import ArrayLike

from so101.api.messages import ENDED, Reply, Request, State, Tracked
from so101.session.errors import StoppedError
from so101_description.errors import So101Error
from so101_description.robot import JointLimits
from so101_description.servo.profile import Profile, ServoSettings

if TYPE_CHECKING:
    from so101_hardware.setup.calibration import Calibration

Angles: TypeAlias = ArrayLike | Mapping[str, float]  # [rad] all six, or some by name


def connect(
    port: str | None = None,
    calibration: str | Path | None = None,
    profile: str | Path | None = None,
    controller: str = "pd",
    *,
    delay: float = 0.0,
    rate: float = 100.0,
    scene: str | Path | None = None,
    settings: ServoSettings | None = None,
    watchdog: bool = True,
) -> "Robot":
    """Open an arm, or without `port` the virtual one. Torque goes on with the first motion.

    The arguments are those of the command line. `delay` [s] is for `Robot.stream`: 0 predicts.
    Without the `watchdog`, contact does not stop the arm; the guard's limits always hold.
    """
    return Robot(
        port=None if port is None else str(port),
        calibration=calibration,
        profile=profile,
        controller=controller,
        delay=delay,
        rate=rate,
        scene=scene,
        settings=settings,
        watchdog=watchdog,
    )


class Robot:
    """An arm whose loop runs in a process of its own, however busy the script is.

    A call that is refused raises So101Error, and the arm carries on. A fault or Ctrl-C ends the
    loop, and the next call raises StoppedError, which says how the arm was left.
    """

    limits: JointLimits  # [rad]
    calibration: "Calibration"
    profile: Profile

    def __init__(self, **options: Any) -> None:
        self._in_real_time = options["port"] is not None
        self._lock, self._numbers = threading.RLock(), count()
        self._ended: Reply | None = None
        self._told = False
        self._line, far_end = Pipe()
        with far_end:
            command = [sys.executable, "-P", "-m", f"{__package__}.server", str(far_end.fileno())]
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # threads slow 6 x 6 algebra down
            )
        try:
            self.limits, self.calibration, self.profile = self._ask("connect", options)
        except BaseException:
            self._end("abort")
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """As on the command line: a stop parks the arm, but a bug leaves it holding."""
        if kind is None:
            self.close()
        elif not issubclass(kind, KeyboardInterrupt | SystemExit | So101Error):
            self._end("abandon")
        elif (left := self._end("abort")) and not self._told:
            print(left, file=sys.stderr)

    @property
    def is_open(self) -> bool:
        """Whether `close` is yet to be called."""
        return not self._line.closed

    def read(self) -> State:
        """The latest reading, which is at most a cycle old. It does not wait for the bus."""
        return self._ask("read")

    def engage(self) -> None:
        """Turn torque on, and hold the arm where it is."""
        self._ask("engage")

    def move(self, pose: str | Angles, speed: float = 1.0) -> State:
        """Go to a named pose or to joint angles, clear of the table and the scene, and settle.

        `speed` [rad/s] is the fastest joint's. Joints that are left out stay.
        """
        return self._ask("move", pose, speed)

    def move_tool(
        self,
        position: ArrayLike,
        approach: ArrayLike | None = None,
        speed: float = 1.0,
        line: bool = False,
    ) -> State:
        """Take the tool to `position` [m], fingers along `approach`; straight if `line`."""
        return self._ask("move_tool", position, approach, speed, line)

    def track(
        self,
        path: str | Path | tuple[ArrayLike, ArrayLike],
        speed: float = 1.0,
        episode: int | None = None,
        units: str | None = None,
    ) -> Tracked:
        """Move to a path's start and follow it, as `so101 track` does.

        `path` is a file, or the times [s] and rows of six angles [rad]. `speed` is a factor.
        """
        path = Path(path).absolute() if isinstance(path, str | Path) else path
        return self._ask("track", path, speed, episode, units)

    def stream(self, position: Angles, stamp: float | None = None) -> None:
        """Give the next of a run of targets, and return at once.

        `stamp` is when it was true, on the clock of `State.time`, if it comes late.
        """
        self._ask("stream", position, stamp)

    def stream_chunk(self, rows: ArrayLike, rate: float, start: float | None = None) -> None:
        """Give future targets, `rate` [Hz] rows a second, which replace any given before.

        The first is due at `start`, such as the time of the state that they were planned from.
        """
        self._ask("stream_chunk", rows, rate, start)

    def sleep(self, duration: float) -> None:
        """Let `duration` [s] pass. Without a port, the arm's time passes only in this and moves."""
        if not 0.0 <= duration < math.inf:
            raise So101Error(f"cannot sleep for {duration} s; give a finite time of 0 or more")
        self._sleep_until(self._now() + duration)

    def ticks(self, rate: float, duration: float = math.inf) -> Iterator[float]:
        """Yield the time [s] since the first tick, `rate` times a second. Late ones are skipped."""
        if not 0.0 < rate <= 1000.0:
            raise So101Error(f"cannot tick {rate} times a second; give a rate from 0 to 1000 Hz")
        began, tick = self._now(), 0
        while tick / rate <= duration:
            self._sleep_until(began + tick / rate)
            yield tick / rate
            tick = max(tick + 1, round((self._now() - began) * rate))

    def close(self, park: bool = True) -> None:
        """Let a stream come to rest; then fold the arm and release it, or leave it holding.

        Raises:
            StoppedError: the arm could not park, or a fault or Ctrl-C has not been raised yet.
        """
        if (left := self._end("park" if park else "stay")) and not self._told:
            self._told = True
            raise StoppedError(left)

    def _now(self) -> float:
        return time.monotonic() if self._in_real_time else self.read().time

    def _sleep_until(self, when: float) -> None:
        if not self._in_real_time:
            self._ask("sleep_until", when)
        elif (left := when - time.monotonic()) > 0.0:
            if not self.is_open or self._line.poll(left):
                self.read()  # raises, if that was the loop's last message
            time.sleep(max(when - time.monotonic(), 0.0))

    def _ask(self, name: str, *arguments: Any) -> Any:
        with self._lock:
            reply = self._exchange(name, *arguments)
        if reply.number == ENDED:
            self._told = True
            kind = So101Error if name == "connect" else StoppedError
            raise kind(reply.error or "the arm was closed; connect again")
        if reply.error:
            raise So101Error(reply.error)
        return reply.value

    def _exchange(self, name: str, *arguments: Any) -> Reply:
        request = Request(next(self._numbers), name, arguments)
        if self._ended is None:
            with suppress(OSError):  # its last message says why it has gone
                self._line.send(request)
        while self._ended is None:
            try:
                reply = self._line.recv()
            except (EOFError, OSError):
                reason = "the control loop's process died, and the servos keep their last goals"
                reply = Reply(ENDED, error=f"{reason}: support the arm, then run `so101 release`")
            if reply.number == request.number:  # older ones answer calls that were interrupted
                return reply
            if reply.number == ENDED:
                self._ended = reply
        return self._ended

    def _end(self, how: str) -> str:
        """Wait for the loop to end. Returns what went wrong, if anything did."""
        with self._lock:
            while self._ended is None:
                # The terminal gives Ctrl-C to the loop as well, which decides what it means.
                with suppress(KeyboardInterrupt):
                    self._exchange("close", how)
            self._line.close()
        self._process.wait()
        return self._ended.error
