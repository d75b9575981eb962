"""The limits that the guard enforces. None has been tuned on a real arm."""

import math
from dataclasses import dataclass, fields

from so101_description.errors import So101Error

WARM_MARGIN_C = 3.0  # this far under `temperature_c` the arm stops working, but may still park


class GuardError(So101Error):
    """The guard refuses a limit, or refuses to start."""


@dataclass(frozen=True)
class GuardLimits:
    """The position limits are not here: they are the calibration's range."""

    speed: float = 5.5  # [rad/s] just above the servos' no-load speed
    start_speed: float = 1.0  # [rad/s] towards a first goal, or one that has leapt away
    torque: float | None = None  # [N m] after back-EMF; None: the servos' rated stall torque
    temperature_c: float = 67.0  # a fault, before the servo cuts out at 70 °C and drops the arm
    goal_timeout: float = 0.25  # [s] hold when no goal has come for this long
    permit_timeout: float | None = None  # [s] hold without a permit this recent; None: none needed
    jaw_effort: float = 0.2  # duty, 0 to 1; LeRobot sets the jaw's overload threshold to 0.25

    def __post_init__(self) -> None:
        for field in fields(self):
            require_positive(field.name, getattr(self, field.name))


def require_positive(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise GuardError(f"the guard's {name} is {value}; give a finite number above zero")
