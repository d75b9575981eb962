"""What passes between a script and the process that runs its loop."""

from typing import TYPE_CHECKING, Any, NamedTuple

from so101_description.robot import Vector

if TYPE_CHECKING:
    from so101_estimation.logs import Log


class State(NamedTuple):
    """The arm at its latest reading. Vectors over joints are in the order of JOINT_NAMES."""

    time: float  # [s] on the arm's clock, which for a real port is `time.monotonic`
    position: Vector  # [rad] as read
    velocity: Vector  # [rad/s] as estimated
    target: Vector  # [rad] where the loop wants the arm now
    tool_position: Vector  # [m] in the base's frame
    tool_force: Vector  # [N] that something else exerts on the tool, as estimated
    temperature_c: Vector
    status: str  # the guard's: "off", "starting", "active" or "holding"


class Tracked(NamedTuple):
    """A path that was followed. Errors are of the readings, over the five arm joints."""

    rms_mrad: float
    max_mrad: float
    log: "Log"


class Request(NamedTuple):
    number: int
    name: str
    arguments: tuple[Any, ...]
    came: float = 0.0  # [s] on the arm's clock


class Reply(NamedTuple):
    number: int  # the request's; ENDED once the loop has ended and the port is closed
    value: Any = None
    error: str = ""


ENDED = -1
