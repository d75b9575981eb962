"""Straight lines of the tool."""

import math

import numpy as np
from numpy.typing import ArrayLike

from so101_controllers.ik.level import level_pose
from so101_controllers.ik.solver import ANGLE_TOLERANCE, IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.targets.basic import Target
from so101_controllers.targets.trajectories.limits import MotionLimits, TrajectoryError
from so101_controllers.targets.trajectories.paths import MAX_WAYPOINTS, rounded
from so101_description.robot import ARM, GRIPPER, Vector, as_pose

_STEP = 0.006  # [rad] between IK solutions, so they crowd along the line near a singularity
_RADIUS = 0.03  # [rad] of smoothing, which bends the line by under 0.1 mm
_LEAST_ADVANCE = 1e-7  # of the line; joints that still leap have met a singularity or a limit


def tool_line(
    start: ArrayLike,
    target: ToolTarget,
    limits: MotionLimits,
    solver: IkSolver | None = None,
    towards: Vector | None = None,
) -> Target:
    """Move the tool straight from where it is at `start`.

    The joints' limits set the pace wherever they bind, so the tool slows near a singularity.
    For a target with a direction, pitch and roll change evenly; with five joints, the heading
    must follow shoulder_pan. `towards` chooses among the target's IK solutions.

    Raises:
        TrajectoryError: part of the line is out of reach.
    """
    solver = solver or IkSolver(limits.joints, limits.tool_point, limits.profile.spec)
    points = [as_pose(start)]
    if not np.array_equal(inside := points[0].clip(*limits.joints), points[0]):
        points.append(inside)
    directed = target.weights[:3].any()
    if directed and towards is None:
        if not (found := solver.solve(target, inside)).solved:
            raise TrajectoryError(found.explain())
        towards = found.joints
    drift = np.zeros_like(inside) if towards is None else towards - inside
    drift[GRIPPER] = 0.0
    origin = limits.kinematics.base_from_tool(inside)[:3, 3]

    done, advance = 0.0, 0.01
    while done < 1.0:
        share = min(done + advance, 1.0)
        point = origin + share * (target.position - origin)
        guess = points[-1] + (share - done) * drift
        if directed:
            q = level_pose(limits.kinematics, limits.joints, point, guess)
        else:
            q = solver.follow(ToolTarget.at(point), guess)
        step = math.inf if q is None else math.dist(q[ARM], points[-1][ARM])
        if q is not None and step <= 2 * _STEP:
            points.append(q)
            done, advance = share, advance * min(_STEP / max(step, 1e-12), 2.0)
        else:
            advance /= 2
        if advance < _LEAST_ADVANCE or len(points) > MAX_WAYPOINTS:
            x, y, z = point
            raise TrajectoryError(
                f"the tool cannot go straight beyond ({x:.3f}, {y:.3f}, {z:.3f}) m, "
                f"{100 * done:.0f}% of the way, where it meets a joint's limit or the edge of its "
                "reach; choose a nearer point, or move without a straight line"
            )
    if target.errors(limits.kinematics.base_from_tool(points[-1]))[1] > 2 * ANGLE_TOLERANCE:
        raise TrajectoryError("a straight line ends with the fingers turned away; move without one")
    return rounded(points, limits, _RADIUS)
