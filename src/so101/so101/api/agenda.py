"""What a script has asked of its arm and is still to be done, and whether time may pass."""

import math
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from so101.api.jobs import MOTIONS, SAMPLES
from so101.api.messages import Answer, Request
from so101.session.errors import CancelledError
from so101_description.errors import So101Error

Send = Callable[[int, Answer, Any], None]


class Agenda:
    """Requests in the order in which they came. Threads share it under `changed`.

    That lock is only ever held for bookkeeping, so a stop does not wait for it.
    """

    def __init__(self, send: Send) -> None:
        self.changed = threading.Condition()
        self.current: Request | None = None  # the job that is being done
        self.moving = False  # whether it has had a cycle yet
        self.owner = 0  # the number of the latest request that was given the arm
        self._send = send
        self._queue: deque[Request] = deque()
        self._silent: set[int] = set()  # nobody waits for their end, but someone for their start
        self._sleepers: dict[int, tuple[float, int | None]] = {}  # until a time, or a job's end
        self._stopped_below = 0

    @property
    def head(self) -> Request | None:
        with self.changed:
            return self._queue[0] if self._queue else None

    @property
    def jobs(self) -> list[Request]:
        waiting = [request for request in self._queue if request.name not in SAMPLES]
        return [self.current, *waiting] if self.current else waiting

    @property
    def wants_time(self) -> bool:
        """Whether a thread of the script is waiting for something that takes time."""
        return bool(self._sleepers or self._silent or any(job.wait for job in self.jobs))

    def add(self, request: Request) -> None:
        """Queue a job, or a sample. A sample is answered at once, unless a job is ahead of it."""
        if request.number < self._stopped_below and _moves(request):  # its stop overtook it
            self._send(request.number, Answer.ERROR, CancelledError("the arm was stopped"))
            return
        busy = bool(self.jobs)
        if request.name in SAMPLES:
            request = request._replace(wait=busy)
            if busy:
                self._sleepers[request.number] = math.inf, self.jobs[-1].number
            else:
                self._send(request.number, Answer.VALUE, None)
        elif not request.wait and busy:
            self._send(request.number, Answer.BEGUN, None)
        elif not request.wait:
            self._silent.add(request.number)
        self._queue.append(request)

    def add_jog(self, request: Request, moves: bool) -> None:
        """Queue a jog unless one is under way. Nobody waits for its start or for its end."""
        if request.number < self._stopped_below:
            raise CancelledError("the arm was stopped")
        if moves and (busy := next((job for job in self.jobs if job.name != "jog"), None)):
            raise So101Error(f"the arm is busy with `{busy.name}`; wait for that, or stop it")
        if moves and not self.jobs:
            self._queue.append(request._replace(wait=False))

    def check_wheels_free(self, request: Request, ending: bool) -> None:
        """Raise if a velocity for the base must not count."""
        if ending or request.number < self._stopped_below:
            raise CancelledError("the robot was stopped")
        if any(job.name == "drive" for job in self.jobs):
            raise So101Error("the base is busy with `drive`; wait for that, or stop it")

    def sleep(self, number: int, until: float, job: int | None) -> None:
        self._sleepers[number] = until, job

    def pop(self) -> Request:
        request = self._queue.popleft()
        self.owner = request.number
        if request.name not in SAMPLES:
            self.current, self.moving = request, False
        return request

    def begin(self) -> None:
        """The current job has been planned, and has its first cycle."""
        self.moving = True
        if self.current and self.current.number in self._silent:
            self._silent.remove(self.current.number)
            self._send(self.current.number, Answer.BEGUN, None)

    def finish(self, job: Request, value: Any, failed: bool = False) -> None:
        """A failure that nobody waits for is news, and cancels the motions that counted on it."""
        unheard = failed and not job.wait and job.number not in self._silent
        is_news = unheard and not isinstance(value, CancelledError)
        self._silent.discard(job.number)
        self.current = None if job is self.current else self.current
        failure = Answer.NEWS if is_news else Answer.ERROR
        self._send(job.number, failure if failed else Answer.VALUE, value)
        if is_news:
            self.drop(lambda _: True, CancelledError(f"an earlier motion failed: {value}"))

    def cancel(self, numbers: range) -> None:
        if not numbers.start:
            self._stopped_below = max(self._stopped_below, numbers.stop)
        self.drop(numbers.__contains__, CancelledError("the arm was stopped"))

    def drop(self, chosen: Callable[[int], bool], error: CancelledError) -> None:
        """Take motions and samples off the queue. A `reset` and the like still follow."""
        for request in [one for one in self._queue if chosen(one.number) and _moves(one)]:
            self._queue = deque(one for one in self._queue if one is not request)
            self._sleepers.pop(request.number, None)
            if request.name not in SAMPLES or request.wait:
                self.finish(request, error, failed=True)

    def wake(self, now: float) -> None:
        """Answer those whose time [s] has come, or whose job is over."""
        for number, (until, job) in list(self._sleepers.items()):
            if until <= now or (job is not None and all(job != one.number for one in self.jobs)):
                del self._sleepers[number]
                self._send(number, Answer.VALUE, until <= now)

    def rouse(self) -> None:
        """End every sleep early. A thread that is not being interrupted asks for the rest."""
        while self._sleepers:
            self._send(self._sleepers.popitem()[0], Answer.VALUE, False)


def _moves(request: Request) -> bool:
    return request.name in (*MOTIONS, *SAMPLES, "enter_law")
