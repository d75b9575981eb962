"""Timed motions that keep within `MotionLimits`. Each is a Target; none knows of collisions."""

from so101_controllers.targets.trajectories.limits import MotionLimits, TrajectoryError
from so101_controllers.targets.trajectories.line import tool_line
from so101_controllers.targets.trajectories.online import OnlineTrajectory
from so101_controllers.targets.trajectories.paths import rounded, spline
from so101_controllers.targets.trajectories.profiles import quintic, trapezoid

__all__ = [
    "MotionLimits",
    "OnlineTrajectory",
    "TrajectoryError",
    "quintic",
    "rounded",
    "spline",
    "tool_line",
    "trapezoid",
]
