"""The process that runs a script's loop. `Robot` starts it, with the number of a socket."""

import math
import queue
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from so101.api.messages import ENDED, Reply, Request, State
from so101.session.loop import Session
from so101.session.opening import StoppedError, open_session
from so101.session.output import say
from so101.tasks import move as motions
from so101.tasks.stream import follow_stream
from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.targets.streams import Stream, as_rows, check_delay
from so101_controllers.targets.waypoints import within_range
from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.robot import Matrix, Vector
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.identification.zeros import tool_point

MOTIONS: dict[str, Callable[..., object]] = {
    "move": motions.move,
    "move_tool": motions.move_tool,
    "track": motions.track,
}
STREAMED = ("engage", "stream", "stream_chunk")
SIGNAL_CHECK = 0.1  # [s] between looks for a signal, while lock-step time stands still
# What a script's wrong argument raises, such as text for a number.
REFUSALS = (So101Error, OSError, TypeError, ValueError)

_SENDING = threading.Lock()


class Server:
    """The main thread runs the loop. A second one takes requests, so that `read` need not wait.

    In lock-step the loop stands still unless a request makes time pass.
    """

    def __init__(self, line: Connection, session: Session, delay: float, real_time: bool) -> None:
        self._line, self._session, self._delay, self._real_time = line, session, delay, real_time
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._waiting: Request | None = None  # for time to pass, or for the stream to rest
        self._kinematics = Kinematics(tool_point(session.arm.profile))
        self._ready = self._abandoned = False
        Stream(0.0, session.position, session.arm.limits)  # compiles before torque is on
        self._observe()
        session.observers.append(self._note)

    def run(self) -> None:
        """Serve until the script closes the arm, or has gone."""
        threading.Thread(target=self._listen, daemon=True).start()
        session = self._session
        try:
            while (request := self._next()).name != "close":
                try:
                    result = MOTIONS[request.name](session, *request.arguments)
                except StoppedError:
                    raise
                except REFUSALS as error:
                    self.reply(Reply(request.number, error=str(error)))
                else:
                    self.reply(Reply(request.number, result or self._state()))
        except _Abandoned:
            session.stay = True
        else:
            session.stay = request.arguments != ("park",)

    def reply(self, reply: Reply) -> None:
        _send(self._line, reply)

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                request = self._line.recv()._replace(came=self._session.arm.port.now())
                if request[1:3] == ("close", ("abandon",)):
                    break
                if request[1:3] == ("close", ("abort",)):
                    self._session.interrupts.first = self._session.interrupts.first or "the script"
                elif request.name == "read" and self._real_time:
                    self.reply(Reply(request.number, self._state()))
                elif request.name != "stream" or self._check_sample(request):
                    self._requests.put(request)
        self._abandoned = True

    def _check_sample(self, request: Request) -> bool:
        """Answer now, so that the script does not wait for the loop's next cycle."""
        position, stamp = request.arguments
        try:
            self._near_range(motions.angles_of(position)[None])
            if stamp is not None and not math.isfinite(stamp):
                raise So101Error(f"a sample's stamp is {stamp}; give a finite time, or none")
        except REFUSALS as error:
            self.reply(Reply(request.number, error=str(error)))
            return False
        self.reply(Reply(request.number))
        return True

    def _next(self) -> Request:
        """Idle, or follow the stream, until a request needs the arm to itself."""
        session = self._session
        self._ready = False
        while not session.arm.holding_torque and not self._ready:
            with session.interrupts.deferred():
                self._attend(None, 0.0)
                if not self._ready:
                    session.pacer.wait()
                    self._observe()
        if not self._ready or (self._waiting and self._waiting.name in STREAMED):
            self._ready = False
            follow_stream(
                session, self._attend, self._delay, until=lambda _: self._ready, record=False
            )
        request, self._waiting = self._waiting, None
        assert request is not None
        return request

    def _attend(self, stream: Stream | None, now: float) -> None:
        """Serve all the requests that can be served in this cycle. No stream: torque is off."""
        while request := self._waiting or self._take():
            self._waiting = request
            if request.name == "sleep_until":
                half_period = 0.5 * self._session.pacer.period
                if self._latest[0].time + half_period < request.arguments[0]:
                    return
                self.reply(Reply(request.number))
            elif request.name == "read":
                self.reply(Reply(request.number, self._state()))
            elif request.name in STREAMED and stream is not None:
                self._push(stream, now, request)
            elif request.name != "stream_chunk" or self._check_chunk(request):
                self._ready = stream is None or stream.has_settled(now)
                return
            self._waiting = None

    def _take(self) -> Request | None:
        while True:
            self._check_script()
            try:
                return self._requests.get(block=not self._real_time, timeout=SIGNAL_CHECK)
            except queue.Empty:
                if self._real_time:
                    return None

    def _check_chunk(self, request: Request) -> bool:
        """A chunk that is refused must not turn the torque on."""
        session = self._session
        trial = Stream(0.0, session.position, session.arm.limits)
        try:
            self._push_chunk(trial, 0.0, *request.arguments)
        except REFUSALS as error:
            self.reply(Reply(request.number, error=str(error)))
            return False
        return True

    def _push(self, stream: Stream, now: float, request: Request) -> None:
        if request.name == "stream":
            (position, stamp), read_at = request.arguments, self._latest[0].time
            stamp = None if stamp is None else now + stamp - read_at
            stream.push(now, motions.angles_of(position), stamp, max(read_at - request.came, 0.0))
            return
        try:
            if request.name == "stream_chunk":
                self._push_chunk(stream, now, *request.arguments)
        except REFUSALS as error:
            self.reply(Reply(request.number, error=str(error)))
        else:
            self.reply(Reply(request.number))

    def _push_chunk(
        self, stream: Stream, now: float, rows: Any, rate: float, start: float | None
    ) -> None:
        if np.isnan(rows := as_rows(rows, ndim=2)).any():
            raise So101Error("an angle of the chunk is NaN; give all six in every row")
        self._near_range(rows)
        start = None if start is None else now + start - self._latest[0].time
        stream.push_chunk(now, rows, 1.0 / rate if rate else math.inf, start)

    def _near_range(self, rows: Matrix) -> None:
        within_range(rows, ~np.isnan(rows[0]), self._session.arm.limits)

    def _observe(self) -> None:
        reading = self._session.arm.read()
        self._latest = self._session.controller.observe(reading), reading.position

    def _note(self, estimate: Estimate, wanted: Vector, time: float) -> None:
        self._latest = estimate, wanted
        self._check_script()

    def _check_script(self) -> None:
        self._session.interrupts.check()
        if self._abandoned:
            raise _Abandoned

    def _state(self) -> State:
        (estimate, wanted), arm = self._latest, self._session.arm
        reading = estimate.reading
        return State(
            reading.time,
            reading.position,
            estimate.velocity,
            wanted,
            self._kinematics.base_from_tool(reading.position)[:3, 3],
            estimate.tool_force * arm.holding_torque,  # a limp arm has no gap to tell a force by
            reading.temperature_c,
            arm.state.value,
        )


class _Abandoned(Exception):
    """The script has crashed or been killed. Nobody is watching, so the arm holds."""


def _send(line: Connection, reply: Reply) -> bool:
    """Returns whether the script was still there."""
    with _SENDING, suppress(OSError):
        line.send(reply)
        return True
    return False


def serve(line: Connection) -> None:
    """Take the request to connect, and serve until the arm is parked or left holding."""
    greeting = line.recv()
    (options,) = greeting.arguments
    delay, scene, watched = (options.pop(name) for name in ("delay", "scene", "watchdog"))
    error = ""
    try:
        check_delay(delay)
        with open_session(**options, scene=load_scene(scene) if scene else None) as session:
            session.watchdog = session.watchdog if watched else None
            server, arm = Server(line, session, delay, options["port"] is not None), session.arm
            server.reply(Reply(greeting.number, (arm.limits, arm.calibration, arm.profile)))
            server.run()
    except (So101Error, OSError) as failure:
        error = str(failure)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the arm is safe; only the last word is left
    if not _send(line, Reply(ENDED, error=error)) and error:
        say(f"error: {error}")


if __name__ == "__main__":
    sys.setswitchinterval(0.0005)  # neither thread keeps the other waiting for long
    with suppress(KeyboardInterrupt, EOFError):  # before the port was open
        serve(Connection(int(sys.argv[1])))
