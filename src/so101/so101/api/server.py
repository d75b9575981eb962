"""The loop of a script's arm: it does the jobs that are asked for, and holds in between."""

import time
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from so101.api.agenda import Agenda, Send
from so101.api.base_requests import BASE_REQUESTS, answer_base
from so101.api.jobs import (
    ERRANDS,
    MOTIONS,
    REFUSALS,
    SAMPLES,
    as_refusal,
    checked_sample,
    jog_velocities,
    push,
)
from so101.api.messages import Answer, Request, State, Stop
from so101.session.errors import CancelledError, FaultError, StoppedError
from so101.session.feed import Camera
from so101.session.forces import forces_of
from so101.session.loop import Session
from so101.session.saving import recording
from so101.session.snapshot import Forces
from so101.tasks.jog import Jog
from so101.tasks.laws import stay_here, using
from so101.tasks.stream import follow_stream
from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.targets.streams import Stream, StreamError
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate
from so101_hardware.ending import condition_of
from so101_hardware.guard import GuardState

REMEDY = "Look at the arm, then call `reset()`"
SIGNAL_CHECK = 0.1  # [s] between looks for a signal, while lock-step time stands still
OWN_SIGNAL = 0.02  # [s] for a terminal's Ctrl-C to arrive here, if the script passed it on first


class Server:
    """One thread calls `run`. Others call `take` and `stop`, which never wait for it.

    In lock-step the loop stands still unless a thread of the script is waiting for it.
    """

    def __init__(
        self, session: Session, send: Send, blocks: ExitStack, delay: float, real_time: bool
    ) -> None:
        """`blocks` is left to close the logs of the `with` blocks that the script never left."""
        self._session, self._send, self._delay = session, send, delay
        self._agenda, self._in_lock_step = Agenda(send), session.virtual and not real_time
        self._kinematics = Kinematics.of(session.arm.profile)
        self._outermost, self._blocks = blocks, dict[int, ExitStack]()  # by the script's key
        self._logs: dict[int, str] = {}  # the paths of those that record
        self._wanted: Vector | None = None  # None while the guard holds the arm, or it is limp
        self._confirmations: list[int] = []  # of stops, which are answered once the arm is held
        self._leaving: Stop | None = None
        self._last_cancel = -1
        self._cause = "the script"  # of an abort
        self._ending = self._pressed = self._settled = self._faulted = False
        self._camera, self._jog = Camera(session), Jog(session)
        Stream(0.0, session.position, session.arm.limits)  # compiles before torque is on
        session.attend()
        session.observers.append(self._note)

    def take(self, request: Request) -> None:
        session, agenda = self._session, self._agenda
        request = request._replace(came=session.arm.port.now())
        looks = {"read": self._state, "forces": self._forces, "snapshot": self._camera.snapshot}
        if request.name in looks:
            self._send(request.number, Answer.VALUE, looks[request.name]())
            return
        if request.name == "jog":
            self._take_jog(request)
            return
        if request.name in BASE_REQUESTS:
            self._take_for_base(request)
            return
        if request.name in SAMPLES:
            try:
                self._check_fault()
                request = checked_sample(request, session.arm.limits, session.estimate.time)
            except REFUSALS as error:
                self._send(request.number, Answer.ERROR, as_refusal(error))
                return
        with agenda.changed:
            if request.name == "stop":  # the stop pipe has brought it too, unless that is late
                self.stop(request.arguments["kind"], range(*request.arguments["numbers"]))
                is_planning = agenda.current is not None and not agenda.moving
                if session.cancelled.is_set() and not (is_planning or self._ending):
                    self._confirmations.append(request.number)
                else:
                    self._send(request.number, Answer.VALUE, None)
            elif request.name == "sleep":
                agenda.sleep(request.number, **request.arguments)
            else:
                agenda.add(request)
            self._wake()
            agenda.changed.notify()

    def _take_jog(self, request: Request) -> None:
        try:
            self._check_fault()
            with self._agenda.changed:
                moves = self._jog.push(*jog_velocities(**request.arguments), request.came)
                self._agenda.add_jog(request._replace(arguments={"jog": self._jog}), moves)
                self._agenda.changed.notify()
        except REFUSALS as error:
            self._send(request.number, Answer.ERROR, as_refusal(error))
        else:
            self._send(request.number, Answer.VALUE, self._jog.hindrance if moves else "")

    def _take_for_base(self, request: Request) -> None:
        try:
            with self._agenda.changed:
                if request.name == "drive_at":
                    self._check_fault()
                    self._agenda.check_wheels_free(request, self._ending or bool(self._leaving))
                answer = answer_base(self._session, request)
        except REFUSALS as error:
            self._send(request.number, Answer.ERROR, as_refusal(error))
        else:
            self._send(request.number, Answer.VALUE, answer)

    def stop(self, kind: Stop, numbers: range = range(0)) -> None:
        session, agenda = self._session, self._agenda
        with agenda.changed:
            ending, pressed_before = self._ending, self._pressed
            # A cancel comes twice, by the stop pipe and as a request, and in either order.
            cancels = kind is Stop.CANCEL and numbers.stop > self._last_cancel
            self._last_cancel = numbers.stop if cancels else self._last_cancel
            self._pressed |= kind in (Stop.INTERRUPT, Stop.ABORT)
            if not ending:
                closing = any(job.name == "close" and job.number in numbers for job in agenda.jobs)
                if kind in (Stop.ABORT, Stop.ABANDON) or closing:
                    parks = kind in (Stop.ABORT, Stop.INTERRUPT)
                    self._leaving = self._leaving or (Stop.ABORT if parks else Stop.ABANDON)
                    if pressed_before or kind is Stop.INTERRUPT:
                        self._cause = "Ctrl-C"
                agenda.cancel(numbers)
                if self._leaving or agenda.owner in numbers:
                    session.cancelled.set()
                if kind is Stop.INTERRUPT:
                    agenda.rouse()
                agenda.changed.notify()
                return
        if kind is Stop.INTERRUPT and not pressed_before:
            time.sleep(OWN_SIGNAL)
            session.interrupts.request("Ctrl-C")
        elif kind is Stop.INTERRUPT or cancels:
            session.interrupts.insisted = True

    def run(self) -> None:
        """Serve until the script closes the arm, or has gone. Leaving the session ends the work."""
        try:
            while self._step():
                pass
        finally:
            with self._agenda.changed:
                self._ending, self._wanted = True, None
                self._session.cancelled.clear()

    def _step(self) -> bool:
        session, agenda = self._session, self._agenda
        self._await_demand()
        if session.cancelled.is_set():
            self._hold()
        with agenda.changed:
            if self._leaving is Stop.ABORT:
                session.interrupts.request(self._cause)
            session.interrupts.check()
            if self._leaving:
                session.stay = True
                return False
            if session.cancelled.is_set() or not self._is_wanted:
                return True
            head = agenda.head
            job = agenda.pop() if head and head.name not in SAMPLES else None
            agenda.owner = head.number if head else agenda.owner
            if job and job.name == "close":
                session.stay, self._ending = not job.arguments["park"], True
                return False
        if job:
            self._perform(job)
        else:
            self._idle(follow=head is not None or self._wanted is not None)
        return True

    def _perform(self, job: Request) -> None:
        session, failed = self._session, False
        try:
            if job.name in MOTIONS:
                self._check_fault()
                self._pressed = False
                record, source = job.arguments.pop("record", None), job.arguments.get("path")
                for log in (
                    filter(None, (record, *self._logs.values())) if isinstance(source, Path) else ()
                ):
                    check_output(log, FileKind.LOG, [source])
                with recording(session, record):
                    result = MOTIONS[job.name](session, **job.arguments)
            elif job.name in ERRANDS:
                result = ERRANDS[job.name](session, **job.arguments)
            else:
                result = getattr(self, f"_{job.name}")(**job.arguments)
        except REFUSALS as error:
            result, failed = self._explained(error), True
        if isinstance(result, StoppedError) or not session.arm.holding_torque:
            self._wanted = None
        with self._agenda.changed:
            self._agenda.finish(job, self._state() if result is State else result, failed)
            self._wake()

    def _idle(self, follow: bool) -> None:
        """Follow the stream, which may stand still, until a job is due; or let the guard hold."""
        session = self._session
        try:
            if follow:
                self._settled, record = False, bool(self._logs)
                follow_stream(
                    session, self._feed, self._delay, until=lambda _: self._settled, record=record
                )
                return
            with session.interrupts.deferred():
                session.attend()
            if not self._faulted:
                self._check_fault()
        except CancelledError:
            return
        except (So101Error, OSError) as error:
            self._wanted = None
            self._send(-1, Answer.NEWS, self._explained(error))
            with self._agenda.changed:
                self._agenda.drop(lambda _: True, CancelledError(str(error)))
        with self._agenda.changed:
            self._wake()

    def _feed(self, stream: Stream, now: float) -> None:
        agenda = self._agenda
        while True:
            with agenda.changed:
                if (head := agenda.head) is None or head.name not in SAMPLES:
                    break
                agenda.pop()
            with suppress(StreamError):  # a chunk that has run out since it was checked
                push(stream, now, head, self._session.estimate.time)
            self._pressed = False
        self._settled = head is not None and stream.has_settled(now)

    def _hold(self) -> None:
        session = self._session
        with session.interrupts.deferred():
            session.arm.halt_base()
            if session.arm.state.moving:  # it came between two motions
                session.arm.hold("the motion was stopped")
        with self._agenda.changed:
            self._wanted = None
            session.cancelled.clear()
            while self._confirmations:
                self._send(self._confirmations.pop(), Answer.VALUE, None)

    def _note(self, estimate: Estimate, wanted: Vector, now: float) -> None:
        self._wanted = wanted
        with self._agenda.changed:
            self._agenda.begin()
            self._wake()
        self._await_demand()

    def _wake(self) -> None:
        self._agenda.wake(self._session.estimate.time + 0.5 * self._session.pacer.period)

    @property
    def _is_wanted(self) -> bool:
        session = self._session
        stopping = self._leaving is not None or session.cancelled.is_set()
        return not self._in_lock_step or stopping or self._agenda.wants_time

    def _await_demand(self) -> None:
        with self._agenda.changed:
            while not self._is_wanted:
                self._session.interrupts.check()
                self._agenda.changed.wait(SIGNAL_CHECK)

    def _check_fault(self) -> None:
        if self._session.arm.state is GuardState.FAULT:
            error = self._session.stopped()
            raise type(error)(f"{error}. {REMEDY}")

    def _explained(self, error: Exception) -> So101Error:
        """A new fault is told with how the servos say that the arm is left."""
        error, arm = as_refusal(error), self._session.arm
        if isinstance(error, FaultError) and not self._faulted:
            with self._session.interrupts.deferred():
                self._faulted, left = True, condition_of(arm)
            cause = str(error).removesuffix(f". {REMEDY}")
            how = "The arm is holding" if left.holding else left.text
            error.args = (f"{cause}. {how}. {REMEDY}",)
        return error

    def _state(self) -> State:
        estimate, wanted, arm = self._session.estimate, self._wanted, self._session.arm
        reading = estimate.reading
        return State(
            reading.time,
            reading.position,
            estimate.velocity,
            reading.position if wanted is None else wanted,
            self._kinematics.base_from_tool(reading.position)[:3, 3],
            estimate.tool_force * arm.holding_torque,  # a limp arm has no gap to tell a force by
            reading.temperature_c,
            self._session.status,
        )

    def _forces(self) -> Forces:
        return forces_of(self._session.estimate, self._session.arm.holding_torque)

    # The jobs that are no motions, and so may be done during a fault.

    def _reset(self) -> None:
        self._session.reset()
        self._faulted = False

    def _enter_law(self, key: int, law: str, gains: dict[str, float]) -> None:
        self._enter(key, using(self._session, law, gains))
        if self._wanted is None:
            self._resume()

    def _enter_log(self, key: int, path: str) -> None:
        self._enter(key, recording(self._session, path))
        self._logs[key] = path

    def _enter(self, key: int, context: AbstractContextManager[None]) -> None:
        self._blocks[key] = self._outermost.enter_context(ExitStack())
        self._blocks[key].enter_context(context)

    def _leave(self, key: int) -> None:
        law = self._session.controller.law
        self._logs.pop(key, None)
        self._blocks.pop(key, ExitStack()).close()
        was_soft = law is not self._session.controller.law and (law.yields or law.force_budget)
        if was_soft and self._wanted is not None:
            self._resume()

    def _resume(self) -> None:
        if self._session.arm.state in (GuardState.STARTING, GuardState.ACTIVE, GuardState.HOLDING):
            with suppress(StoppedError):  # a fault is told in the next cycle
                stay_here(self._session)
