"""The ways that a session finds by itself: to a path's start, and back to the fold."""

from collections.abc import Iterator

from so101_controllers.planning import Planner
from so101_controllers.targets.trajectories import MotionLimits
from so101_description.errors import So101Error
from so101_description.robot import Vector
from so101_description.servo.profile import stock_profile
from so101_estimation.watchdog import Watchdog, WatchdogError
from so101_hardware.arm import Arm
from so101_hardware.guard import GuardState
from so101_hardware.guard.routes import OBSTACLE_MARGIN, TIGHT_MARGIN, poses_along

PLANNING_TIME = 2.0  # [s]
LONGEST_LEVERS = 1.0  # [m] the tool's distances from all the joints' axes add up to less


def clear_routes(arm: Arm, start: Vector, home: Vector) -> Iterator[list[Vector]]:
    """The guard's simple routes; one that the planner finds; and last those with little room.

    Raises:
        So101Error: when there are no more, with what blocks the straight way.
    """
    routes, failure = arm.look_around(), ""
    limits = MotionLimits(profile=stock_profile(model=arm.profile.spec.model), joints=arm.limits)
    yield from routes.clear(start, home)
    try:
        planner = Planner(routes.scene, limits, 1.5 * OBSTACLE_MARGIN)
        planned = [planner.route(start, home, PLANNING_TIME)]
    except So101Error as error:
        planned, failure = [], f" ({error})"
    yield from (route for route in planned if not routes.obstruction(route))
    yield from routes.clear(start, home, TIGHT_MARGIN)
    raise So101Error(f"{routes.obstruction([start, home])}{failure}")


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
