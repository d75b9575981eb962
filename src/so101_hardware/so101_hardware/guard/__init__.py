"""The guard: every goal passes it, and it holds the arm when no good goal comes."""

from so101_description.released import forward
from so101_hardware.guard.limits import GuardError, GuardLimits
from so101_hardware.guard.machine import Guard
from so101_hardware.guard.states import GuardState

__all__ = ["Guard", "GuardError", "GuardLimits", "GuardState"]


__getattr__ = forward(__name__)
