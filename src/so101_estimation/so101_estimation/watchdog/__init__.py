"""The watchdog: it watches what the arm does, where the guard watches what it is sent."""

from so101_estimation.watchdog.limits import WatchdogError, WatchdogLimits
from so101_estimation.watchdog.watchdog import Alarm, Watchdog

__all__ = ["Alarm", "Watchdog", "WatchdogError", "WatchdogLimits"]
