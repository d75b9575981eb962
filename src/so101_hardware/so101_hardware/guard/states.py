"""Every state that the guard can be in, and every change between them."""

from enum import Enum, StrEnum, auto


class GuardState(StrEnum):
    """What the guard tells the outside."""

    OFF = "off"
    STARTING = "starting"
    ACTIVE = "active"
    HOLDING = "holding"
    PARKING = "parking"
    FAULT = "fault"

    @property
    def moving(self) -> bool:
        """Whether goals from outside drive the arm."""
        return self in (GuardState.STARTING, GuardState.ACTIVE)


class Phase(Enum):
    """A state, and whether torque is on in it. Only a fault can be either way."""

    OFF = GuardState.OFF, False
    STARTING = GuardState.STARTING, True
    ACTIVE = GuardState.ACTIVE, True
    HOLDING = GuardState.HOLDING, True
    PARKING = GuardState.PARKING, True
    FAULT = GuardState.FAULT, True
    LIMP_FAULT = GuardState.FAULT, False

    def __init__(self, state: GuardState, powered: bool) -> None:
        self.state, self.powered = state, powered


class Event(Enum):
    START = auto()
    FAR_GOAL = auto()
    NEAR_GOAL = auto()
    HOLD = auto()
    PARK = auto()
    FAULT = auto()
    RESET = auto()
    RELEASE = auto()


_STOPS = {Event.HOLD: Phase.HOLDING, Event.FAULT: Phase.FAULT, Event.RELEASE: Phase.OFF}
_WORK = {Event.FAR_GOAL: Phase.STARTING, Event.NEAR_GOAL: Phase.ACTIVE, Event.PARK: Phase.PARKING}

# An event that a phase does not list is ignored in it. So a fault keeps its first cause, and
# nothing but a reset leads from it to motion.
TRANSITIONS: dict[Phase, dict[Event, Phase]] = {
    Phase.OFF: {Event.START: Phase.STARTING, Event.FAULT: Phase.LIMP_FAULT},
    Phase.STARTING: _STOPS | _WORK,
    Phase.ACTIVE: _STOPS | _WORK,
    Phase.HOLDING: _STOPS | _WORK,
    Phase.PARKING: _STOPS,
    Phase.FAULT: {Event.RESET: Phase.HOLDING, Event.RELEASE: Phase.LIMP_FAULT},
    Phase.LIMP_FAULT: {Event.RESET: Phase.OFF},
}
