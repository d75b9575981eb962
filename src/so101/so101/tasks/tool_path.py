"""Moves of the tool: to one point, or through many without stopping (a Cartesian path)."""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from so101.session.loop import Session
from so101.session.output import say
from so101.tasks.move import Arrival, follow_plan, move, plan_move, planner_for
from so101_controllers.ik.level import level_pose
from so101_controllers.ik.solver import IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.planning import Plan, Planner, PlanningError
from so101_controllers.planning.free_space import FreeSpace
from so101_controllers.targets.polylines import along, evenly
from so101_controllers.targets.trajectories import rounded
from so101_description.errors import So101Error
from so101_description.robot import (
    ARM,
    GRIPPER,
    JOINT_COUNT,
    WRIST_ROLL,
    JointLimits,
    Matrix,
    Vector,
)

SLOWEST, FASTEST = 0.001, 0.4  # [m/s]
STEP = 0.002  # [m] at most between the points at which the joints are solved for
LEAP = 0.15  # [rad] between two of those, which means a singularity
RADIUS = 0.01  # [rad] of smoothing, which cuts a corner by about a millimetre
LONGEST = 8.0  # [m]
MOST_ROWS = 100_000
FREELY = np.eye(JOINT_COUNT)[:, :WRIST_ROLL]  # the joints' motions that move the tool
CHECK_PERIOD = 0.02  # [s]
MOST_TOLERANCE = 0.5  # [rad]
TILT_STEP = 0.005  # [rad]
ROOM = 0.04  # [rad] from its limit, a joint's goal has room for the gap that overcomes friction


def move_tool(session: Session, target: ToolTarget, tolerance: float, **options: Any) -> Arrival:
    """`move`, but if the joints' range demands it, the fingers may tilt by `tolerance` [rad].

    The position is always met. With five joints, "straight down" ends at the wrist's limit about
    9 cm above the table, and the position usually matters more than the last degrees.
    """
    if not 0.0 <= tolerance <= MOST_TOLERANCE:
        raise So101Error(f"the tolerance is {tolerance:g}; give 0 to {MOST_TOLERANCE:g} rad")
    try:
        return move(session, target, **options)
    except PlanningError as error:
        tilted = (
            _least_tilted(session, target, tolerance) if "residual_mm" in error.result else None
        )
        if tilted is None:
            raise
    tilt_deg = math.degrees(target.errors(tilted.pose)[1])
    say(f"The fingers point {tilt_deg:.1f}° off the approach, which the joints' range demands.")
    return move(session, tilted, **options)


def _least_tilted(session: Session, target: ToolTarget, tolerance: float) -> ToolTarget | None:
    """Tilt the approach step by step, in the direction that the closest pose is tilted in."""
    if target.weights[:2].any() or not target.weights[2]:
        return None
    present, approach, (lower, upper) = session.position, target.pose[:3, 2], session.arm.limits
    is_roll = np.arange(len(present)) == WRIST_ROLL  # half a turn of it would gain only a little
    unrolled = JointLimits(np.where(is_roll, present, lower), np.where(is_roll, present, upper))
    solver = IkSolver.of(session.arm.profile, unrolled)
    closest = solver.solve(target, present).joints
    across = np.cross(
        np.cross(approach, solver.kinematics.base_from_tool(closest)[:3, 2]), approach
    )
    across /= max(math.hypot(*across), 1e-12)
    best, solver = None, planner_for(session).solver
    for tilt in np.arange(TILT_STEP, tolerance + 1e-9, TILT_STEP):
        tilted = ToolTarget.at(target.position, approach + math.tan(tilt) * across)
        if (pose := solver.follow(tilted, closest)) is not None:
            best = tilted
            if np.minimum(pose - lower, upper - pose)[ARM].min() >= ROOM:
                break
    return best


def track_tool(
    session: Session, points: ArrayLike, approach: ArrayLike | None = None, tool_speed: float = 0.05
) -> Arrival:
    """Move to the first of `points` [m], and on through the others in straight lines.

    The whole path is solved and checked before anything moves.
    """
    if not SLOWEST <= tool_speed <= FASTEST:
        raise So101Error(f"the tool's speed is {tool_speed:g}; give {SLOWEST:g} to {FASTEST:g} m/s")
    targets = [ToolTarget.at(point, approach) for point in _closely_spaced(points)]
    lead_in = plan_move(session, targets[0])
    path = _through(planner_for(session, tool_speed=tool_speed), lead_in.end, targets)
    arm_alone = np.append(lead_in.end[ARM], np.nan)
    follow_plan(session, lambda _: plan_move(session, arm_alone))
    return follow_plan(session, lambda _: path, record=True)


def joint_rows(
    session: Session, time: Vector, points: Matrix, approach: ArrayLike | None
) -> tuple[Vector, Matrix]:
    """Times [s] and poses that take the tool through `points` [m] on time, in straight lines.

    The jaw is left out, as NaN.
    """
    parts = np.ceil(np.linalg.norm(np.diff(points, axis=0), axis=1) / STEP).clip(1.0)
    if parts.sum() > MOST_ROWS:
        raise So101Error(
            f"the tool's path needs {parts.sum():,.0f} poses, and the limit is {MOST_ROWS:,}; "
            "split it, or give fewer rows"
        )
    times = np.interp(np.arange(parts.sum() + 1), np.append(0.0, parts.cumsum()), time)
    solver = IkSolver.of(session.arm.profile, session.arm.limits)
    poses: list[Vector] = []
    for when, *point in zip(
        times, *(np.interp(times, time, axis) for axis in points.T), strict=True
    ):
        target = ToolTarget.at(point, approach)
        if not poses:
            if not (first := solver.solve(target)).solved:
                raise So101Error(f"the tool's path cannot begin: {first.explain()}")
            poses.append(first.joints)
        pose = _next_pose(solver, target, poses[-1])
        if pose is None or math.dist(pose, poses[-1]) > LEAP:
            raise PlanningError(
                f"at time {when:g}, {_cannot_go_on(target.position)}",
                {"status": "line_out_of_reach"},
            )
        poses.append(pose)
    rows = np.array(poses[1:])
    rows[:, GRIPPER] = np.nan
    return times, rows


def _next_pose(solver: IkSolver, target: ToolTarget, before: Vector) -> Vector | None:
    """Newton's steps come first or last, since the search alone would jitter by its tolerance."""
    exactly = partial(level_pose, solver.kinematics, solver.limits, target.position)
    if not target.weights[:3].any() and (pose := exactly(before, FREELY)) is not None:
        return pose
    near = solver.follow(target, before)
    return near if near is None or (pose := exactly(near)) is None else pose


def _cannot_go_on(point: Vector) -> str:
    return (
        "the tool cannot go on beyond ({:.3f}, {:.3f}, {:.3f}) m, where it meets a joint's limit "
        "or the edge of its reach; move the path, or free the fingers' direction".format(*point)
    )


def _closely_spaced(points: ArrayLike) -> Matrix:
    corners = np.asarray(points, np.float64)
    if corners.ndim != 2 or corners.shape[1] != 3 or len(corners) < 2:
        raise So101Error(f"a tool path is two or more rows of x, y and z, not {corners.shape}")
    if not (length := along(corners)[-1]) <= LONGEST:
        raise So101Error(
            f"the tool path is {length:.3g} m long; give finite points in metres, "
            f"and {LONGEST:g} m at most"
        )
    return evenly(corners, STEP)


def _through(planner: Planner, start: Vector, targets: list[ToolTarget]) -> Plan:
    poses = [start]
    for before, target in pairwise(targets):
        pose = planner.solver.follow(target, poses[-1])
        if pose is None or math.dist(pose, poses[-1]) > LEAP:
            raise PlanningError(_cannot_go_on(before.position), {"status": "line_out_of_reach"})
        poses.append(pose)
    trajectory = rounded(poses, planner.limits, RADIUS)
    count = min(math.ceil(trajectory.duration / CHECK_PERIOD), 4 * len(poses)) + 2
    times = np.linspace(0.0, trajectory.duration, count)
    rows = np.array([trajectory.sample(time).position for time in times])
    free = FreeSpace(planner.clearance, planner.margin, [start, rows[-1]])
    if contact := planner.clearance.collision(rows[-1]) or free.first_contact(rows):
        blocked = f"the tool path is blocked: {contact}; move it, or correct the scene"
        raise PlanningError(blocked, {"status": "line_blocked", "pair": contact[:2]})
    return Plan(trajectory, rows)
