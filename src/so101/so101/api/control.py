"""The part of `Robot` that is no job: reading, streaming, time, stopping and closing."""

import math
import os
import pickle
import sys
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from numpy.typing import ArrayLike

from so101.api.calls import Caller, check_duration
from so101.api.link import Link
from so101.api.messages import Answer, State, Stop
from so101.api.motion import Motion
from so101.api.script import SCRIPT, is_interactive
from so101.session.errors import CancelledError, HeldError, StoppedError
from so101.session.snapshot import Forces, Snapshot
from so101_description.errors import So101Error
from so101_description.robot import JointLimits
from so101_description.servo.profile import Profile

if TYPE_CHECKING:
    from so101_hardware.setup.calibration import Calibration

Angles: TypeAlias = ArrayLike | Mapping[str, float]  # [rad] all six, or some by name


class Control:
    """What `Robot` inherits."""

    limits: JointLimits  # [rad] of each joint
    calibration: "Calibration"
    profile: Profile
    port: str | None
    virtual: bool  # whether this is the simulated arm, with no port

    def __init__(self, **options: Any) -> None:
        self.port, self.virtual = options["port"], options["port"] is None
        self._closed, self._endless, self._keys = False, list[Motion[Any]](), count()
        if is_interactive():  # the cell that connects is run again
            for earlier in SCRIPT.links:
                if self.port is not None and earlier.port == self.port:
                    Caller(earlier).end(Stop.ABANDON)
        link = Link(self.port, detached=is_interactive())
        self._caller = Caller(link)
        SCRIPT.add(link)
        weakref.finalize(self, link.stop, Stop.ABANDON).atexit = False
        try:
            self.limits, self.calibration, self.profile = self._caller.ask("connect", **options)
        except BaseException:
            self._caller.end(Stop.ABORT)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: object
    ) -> None:
        """As on the command line: Ctrl-C parks the arm, but a bug or `stop` leaves it holding."""
        if kind is None:
            self.close()
            return
        blocked = issubclass(kind, StoppedError) and not issubclass(kind, HeldError)
        parks = issubclass(kind, KeyboardInterrupt | SystemExit | So101Error) and not blocked
        self._closed = True
        if left := self._caller.end(Stop.ABORT if parks else Stop.ABANDON):
            print(left, file=sys.stderr)
            if isinstance(error, SystemExit) and not error.code and left.result.get("unparked"):
                raise SystemExit(1) from error

    def __repr__(self) -> str:
        where = "(virtual)" if self.virtual else f"on {self.port}"
        reply = None if self._caller.link.forked else self._caller.finish("read").reply
        if reply is None or reply.answer is not Answer.VALUE:
            return f"<so101.Robot {where}: closed>"
        state = pickle.loads(reply.pickled)
        tool = ", ".join(f"{value:.3f}" for value in state.tool_position)
        return f"<so101.Robot {where}: {state.status}, tool at ({tool}) m>"

    @property
    def is_open(self) -> bool:
        """Whether `close` is yet to be called."""
        return not self._closed

    def read(self) -> State:
        """The latest reading, which is a cycle old at most, or as old as the planning of a move.

        It waits for no motion and no bus.
        """
        return self._caller.ask("read")

    def forces(self) -> Forces:
        """The joints' torques, the tool's and the grip's force, and the servos' load and heat."""
        return self._caller.ask("forces")

    def snapshot(self) -> Snapshot:
        """What the page shows: more than `read` gives, such as load, supply and why it holds.

        It raises no error of an earlier motion. Its fields may change between releases.
        """
        return self._caller.result(self._caller.finish("snapshot"))

    def stop(self) -> None:
        """Hold the arm where it is, at once and from any thread. Torque stays on.

        The motion that is under way and those that are queued raise `CancelledError` to whoever
        waits for them, as does the next `stream` of another thread that was streaming. Any later
        motion moves the arm again.
        """
        self._caller.stop()

    def reset(self) -> None:
        """Clear a fault, once you have looked at the arm. It holds on until the next motion.

        A cause that remains faults it again. Without a fault this does nothing.
        """
        with suppress(StoppedError):
            self._caller.raise_news()
        self._caller.ask("reset")
        self._caller.fault_told = False

    def stream(self, position: Angles, stamp: float | None = None) -> None:
        """Give the next of a run of targets [rad], six or some by name, and return at once.

        `stamp` is when it was true, on the clock of `State.time`, if it comes late. Streamed
        targets are not planned: only the watchdog keeps them clear of obstacles.
        """
        self._sample("stream", values=position, when=stamp)

    def stream_chunk(self, rows: ArrayLike, rate: float, start: float | None = None) -> None:
        """Give up to 60 s of future targets [rad], `rate` [Hz] rows a second, and return at once.

        They replace any given before. The first is due at `start`, such as the time of the state
        that they were planned from. A later motion first lets them run out.
        """
        self._sample("stream_chunk", values=rows, rate=rate, when=start)

    def jog(self, joints: Angles | None = None, tool: ArrayLike | None = None) -> str:
        """Move `joints` [rad/s] or the `tool` [m/s] for the next 0.09 s, and return at once.

        Call it 30 times a second for as long as a key is held, and once with nothing to end. The
        fingers keep their tilt. The arm stops short of its limits, the table and the scene, and
        the text that is returned then says why.
        """
        return self._sample("jog", joints=joints, tool=tool)

    def sleep(self, duration: float) -> None:
        """Let `duration` [s] pass. The virtual arm's time does not pass in `time.sleep`."""
        check_duration(duration)
        self._caller.sleep_until(self._caller.now() + duration)

    def ticks(self, rate: float, duration: float = math.inf) -> Iterator[float]:
        """Yield the time [s] since the first tick, `rate` times a second. Late ones are skipped."""
        if not 0.0 < rate <= 1000.0:
            raise So101Error(f"cannot tick {rate} times a second; give a rate from 0 to 1000 Hz")
        began, tick = self._caller.now(), 0
        while tick / rate <= duration:
            self._caller.sleep_until(began + tick / rate)
            yield tick / rate
            tick = max(tick + 1, round((self._caller.now() - began) * rate))

    def using(
        self, law: str, gains: Mapping[str, float] | None = None, **more_gains: float
    ) -> AbstractContextManager[None]:
        """Run a `with` block under another control law, or with other gains.

        Motions, streams and the hold between them all use it: `arm.using("impedance",
        stiffness_x=100)` makes the tool give along x. After a law that gives, the arm stays where
        it was left. An exception in the block stops the arm.
        """
        return self._block("enter_law", law=law, gains={**(gains or {}), **more_gains})

    def recording(self, path: str | Path) -> AbstractContextManager[None]:
        """Write what the arm does in a `with` block to a log CSV, which `read_log` reads.

        It is written as the arm moves, so a script that is killed loses under a second of it.
        Time with the torque off, or on the way to the start of a path, leaves no rows.
        """
        return self._block("enter_log", path=Path(path).absolute())

    def close(self, park: bool = True) -> None:
        """Let motions and streams finish; then fold the arm and release it, or leave it holding.

        A `guide`, `spring` or `teleop` that has no duration is ended first.

        Raises:
            StoppedError: the arm could not park, or a fault or Ctrl-C has not been raised yet.
        """
        self._closed = True
        if not self._caller.link.forked:
            for motion in self._endless:
                motion.cancel()
        if error := self._caller.end(None, park):
            raise error

    def _do(self, name: str, given: Mapping[str, Any]) -> Any:
        """Ask for the job `name`. `given` is a method's `locals()`: its arguments, by name."""
        arguments = {**given, **given.get("planning", {})}
        for own in ("self", "wait", "planning"):
            arguments.pop(own, None)
        for file in ("path", "record"):  # the script may have changed its folder since `connect`
            if isinstance(arguments.get(file), str | os.PathLike):
                arguments[file] = Path(arguments[file]).absolute()
        self._caller.link.streaming, wait = None, given.get("wait", True)
        call = self._caller.start(name, arguments, wait)
        if wait or call.done.is_set():  # a refusal is raised here in either case
            result = self._caller.result(call)
        if wait:
            return result
        motion = Motion[Any](name, self._caller, call, self)
        if arguments.get("duration", 0.0) in (None, math.inf):
            self._endless = [*(one for one in self._endless if not one.done), motion]
        return motion

    def _sample(self, name: str, **arguments: Any) -> Any:
        link = self._caller.link
        SCRIPT.look()
        if link.cut_off is threading.current_thread():
            link.cut_off = None
            raise CancelledError("the arm was stopped by another thread, or by Ctrl-C")
        link.streaming = threading.current_thread()
        return self._caller.ask(name, **arguments)

    @contextmanager
    def _block(self, name: str, **arguments: Any) -> Iterator[None]:
        key, entered = next(self._keys), False
        try:
            self._caller.ask(name, key=key, **arguments)
            entered = True
            yield
        except BaseException as error:
            if (entered or isinstance(error, KeyboardInterrupt)) and not self._caller.link.forked:
                self._caller.stop(kind=Stop.UNWIND)  # or leaving would wait for a motion
                self._caller.finish("leave", key=key)
            raise
        if not self._caller.link.forked:
            self._caller.result(self._caller.finish("leave", key=key))
