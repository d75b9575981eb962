"""The ways that a session finds by itself: to a path's start, and back to the fold."""

from collections.abc import Iterator

from so101_controllers.planning import Planner
from so101_controllers.targets.trajectories import MotionLimits
from so101_description.errors import So101Error
from so101_description.robot import Vector
from so101_estimation.watchdog import Watchdog, WatchdogError
from so101_hardware.arm import Arm
from so101_hardware.guard import GuardState
from so101_hardware.guard.routes import OBSTACLE_MARGIN, Routes, poses_along

LONGEST_LEVERS = 1.0  # [m] the tool's distances from all the joints' axes add up to less


def clear_routes(arm: Arm, start: Vector, home: Vector) -> Iterator[list[Vector]]:
    """The guard's simple routes, and then one that the planner finds round the obstacles.

    Raises:
        So101Error: when there are no more, with what blocks the straight way.
    """
    routes: Routes = arm.guard.routes
    yield from routes.clear(start, home)
    try:
        planner = Planner(routes.scene, MotionLimits(joints=arm.limits), 1.5 * OBSTACLE_MARGIN)
        route, failure = planner.route(start, home), ""
    except So101Error as error:
        route, failure = [start, home], f" ({error})"
    if obstruction := routes.obstruction(route):
        raise So101Error(f"{obstruction}{failure}")
    yield route


def start_parking(arm: Arm, watchdog: Watchdog | None) -> None:
    """Send a held arm home by a route that passes a task's checks, or else hold it and say why."""
    start, guard = arm.read().position, arm.guard
    if arm.state is not GuardState.HOLDING or guard.why_not_park():
        return arm.park()
    breach = ""
    try:
        for route in clear_routes(arm, start, guard.home.pose):
            if watchdog is None:
                return arm.park(route)
            try:
                watchdog.expect_parking(poses_along(route))
            except WatchdogError as error:
                breach = breach or str(error)
            else:
                return arm.park(route, watchdog.limits.tool_speed / LONGEST_LEVERS)
    except So101Error as error:
        breach = breach or str(error)
    return arm.hold(f"there is no clear way back to the folded pose: {breach}")
