"""The guard: every goal passes it, and it holds the arm when no good goal comes."""

from so101_hardware.guard.limits import GuardError, GuardLimits
from so101_hardware.guard.machine import Guard, State

__all__ = ["Guard", "GuardError", "GuardLimits", "State"]
