"""What every control law is given, and what it must answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from time import perf_counter
from typing import Any, ClassVar, Protocol, Self

from so101_controllers.targets.basic import Target
from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import JointLimits, Vector
from so101_description.servo.profile import Profile, ServoSettings
from so101_description.servo.residual import Residual
from so101_estimation.estimator.estimate import Estimate


def gain(default: float, lower: float, upper: float, description: str) -> Any:
    """Declare a gain once: checks, ROS parameters and tuning all read this."""
    return field(default=default, metadata={"range": (lower, upper), "description": description})


@dataclass(frozen=True)
class Gains:
    """A law's adjustable numbers. Subclasses declare each with `gain`."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            value, (lower, upper) = getattr(self, entry.name), entry.metadata["range"]
            if not lower <= value <= upper:
                raise So101Error(f"gain {entry.name} is {value}; keep it from {lower} to {upper}")

    def updated(self, values: Mapping[str, float]) -> Self:
        """These gains with some replaced."""
        known = [entry.name for entry in fields(self)]
        for name in values:
            if name not in known:
                raise So101Error(
                    f"this controller has no gain {name!r}; it has {', '.join(known) or 'none'}"
                )
        return replace(self, **values)


class Twin(Protocol):
    """An arm that is sent goals. Its angles count from the calibration's zeros, as LeRobot's do."""

    step: float  # [s]

    def place(self, position: Vector) -> None:
        """Put it at rest there, with that as its goal."""

    def advance(self, steps: int, goal: Vector) -> Vector:
        """Its position after `steps` with this goal."""

    def save(self) -> Any:
        """Its state. Until `restore`, it may take the links' weight and inertia as constant."""

    def restore(self, state: Any) -> None: ...


@dataclass(frozen=True)
class LawContext:
    """What stays the same while a law runs."""

    profile: Profile
    model: ArmModel  # the bare arm, without payload
    limits: JointLimits
    period: float  # [s]
    scene: Scene | None = None  # what to keep clear of; None: not even a table
    # [s] for a law that times itself. A lock-step port's clock stands still while it computes.
    clock: Callable[[], float] = perf_counter
    twin: Twin | None = None  # the arm that `mimic` moves like

    @cached_property
    def residual(self) -> Residual | None:
        return Residual.of(self.profile)


class Law(ABC):
    """Turns an estimate and a target into the next goal. Any compiling happens in `__init__`."""

    settings: ClassVar[ServoSettings] = ServoSettings()  # what it needs of the servos
    corrects: ClassVar[bool] = True  # whether its goals make up for sag and lag
    hides_leaps: ClassVar[bool] = False  # whether it smooths a leap that the guard would slow
    detours: ClassVar[bool] = False  # whether, given a scene, it leaves a target that hits it
    yields: ClassVar[bool] = False  # whether it keeps a target that a contact holds it away from
    tunable: ClassVar[tuple[str, ...]] = ()  # the gains that `so101 tune` searches
    gains: Gains = Gains()  # the defaults; assign other gains at any time

    def __init__(self, context: LawContext) -> None:
        self.context = context

    @property
    def avoids_obstacles(self) -> bool:
        return self.detours and self.context.scene is not None

    @property
    def force_budget(self) -> float | None:
        """[N] for the guard's contact mode, if this law touches things on purpose."""
        return None

    @abstractmethod
    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        """The goal [rad] to write now. `time` is the estimate's, on the target's clock."""

    def reset(self) -> None:  # noqa: B027 - most laws keep no state
        """Forget past cycles, because something else has been driving the arm."""

    def remarks(self) -> list[str]:
        """What a user should be told about the cycles since the last reset, in sentences."""
        return []
