"""The ways in which work is cut short."""

from so101_description.errors import So101Error


class StoppedError(So101Error):
    """The arm was stopped before its work was done. The message says how it was left."""


class CancelledError(StoppedError):
    """The program itself stopped the motion. The arm holds, and may move again."""


class HeldError(StoppedError):
    """The guard would not let the work go on, as when a servo is warm, but the arm may park."""


class FaultError(StoppedError):
    """A fault is latched. The arm neither moves nor parks until it is reset."""


class CollisionError(FaultError):
    """The arm met something, and has stopped pushing."""
