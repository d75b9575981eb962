"""What the hardware node and its driver process say to each other. Times are the port's."""

import select
import socket
from collections import deque
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from so101_description.servo.profile import ServoSettings
from so101_hardware.guard.limits import GuardLimits

SETUP = 0


class Setup(NamedTuple):
    """The node's first word. It is answered as the request SETUP."""

    port: str
    port_timeout: float  # [s] to wait for it to appear
    role: str
    calibration: str
    profile: str
    scene: str
    settings: ServoSettings
    limits: GuardLimits
    period: float  # [s]
    virtual: bool
    name: str  # of the node
    model: str = ""
    seat: str = ""  # as JSON


class Command(NamedTuple):
    answers: float  # [s] the time of a reading
    names: list[str]
    position: list[float]


class Notice(NamedTuple):
    """Calls the method of `Services` that has this name, before all else and with no answer."""

    name: str
    arguments: tuple[Any, ...]


class Request(NamedTuple):
    """Calls the driver's service of this name, between two cycles."""

    number: int
    name: str
    arguments: tuple[Any, ...]


class Answer(NamedTuple):
    number: int
    value: Any
    error: str = ""


class Sample(NamedTuple):
    """The servos that answered."""

    time: float
    names: list[str]
    position: list[float]
    velocity: list[float]
    effort: list[float]


class WheelSample(NamedTuple):
    time: float
    names: list[str]
    position: list[float]
    velocity: list[float]


class Written(NamedTuple):
    time: float
    goal: list[float]


class Announcement(NamedTuple):
    """JSON for a latched topic."""

    topic: str
    text: str


class Latency(NamedTuple):
    seconds: float


class Finding(NamedTuple):
    """An entry of /diagnostics."""

    level: int
    name: str
    message: str
    values: dict[str, str]


class Health(NamedTuple):
    port: str
    findings: list[Finding]


class Note(NamedTuple):
    """A line for the node's log."""

    level: str  # info, warning or error
    text: str


class Busy(NamedTuple):
    """While this is so, the bus is in other use, and a lack of samples is no silence."""

    is_busy: bool


class Progress(NamedTuple):
    """Of the task under way."""

    stage: str
    share: float  # 0 to 1


# The next one makes each of these void.
STREAMS = (Sample, WheelSample, Written, Latency, Health, Progress)


class Line:
    """One end of the socket between the two. It raises EOFError once the other has gone."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._unsent: deque[object] = deque()

    def tell(self, word: object) -> None:
        """Send without ever waiting. While the other end does not read, streams are dropped."""
        if not (self._unsent and isinstance(word, STREAMS)):
            self._unsent.append(word)
        while self._unsent and select.select([], [self._connection], [], 0.0)[1]:
            self.send(self._unsent.popleft())

    def flush(self) -> None:
        """Wait until all that was told has been sent."""
        while self._unsent:
            self.send(self._unsent.popleft())

    def send(self, word: object) -> None:
        try:
            self._connection.send(word)
        except ConnectionError:
            raise EOFError from None

    def hear(self, timeout: float | None = 0.0) -> list[Any]:
        """All that has come; or else the first that comes within `timeout` [s]."""
        words: list[Any] = []
        while select.select([self._connection], [], [], 0.0 if words else timeout)[0]:
            try:
                words.append(self._connection.recv())
            except (EOFError, ConnectionError):
                if not words:
                    raise EOFError from None
                break
        return words

    def hang_up(self) -> None:
        """Send no more. Unlike closing, this also works while a thread is listening."""
        with socket.fromfd(self._connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as copy:
            copy.shutdown(socket.SHUT_WR)
