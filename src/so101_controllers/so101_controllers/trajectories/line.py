"""Straight lines of the tool."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from so101_controllers.ik import IkSolver
from so101_controllers.targets import Target
from so101_controllers.tool_target import ToolTarget
from so101_controllers.trajectories.limits import MotionLimits, TrajectoryError
from so101_controllers.trajectories.paths import MAX_WAYPOINTS, rounded
from so101_description.joints import ARM, GRIPPER, Matrix, Vector
from so101_description.poses import as_pose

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
    """Move the tool straight from where it is at `start`, turning evenly to the target's direction.

    The joints' limits set the pace wherever they bind, so the tool slows near a singularity.
    The freedom that the target leaves is used to drift `towards` a pose, or else to move least.

    Raises:
        TrajectoryError: part of the line is out of reach.
    """
    solver = solver or IkSolver(limits.joints, limits.tool_point)
    points = [as_pose(start)]
    lower, upper = limits.joints
    if not np.array_equal(inside := points[0].clip(lower, upper), points[0]):
        points.append(inside)
    origin = solver.kinematics.base_from_tool(points[-1])
    turn = _turn(origin, target)

    drift = np.zeros_like(points[-1]) if towards is None else towards - points[-1]
    drift[GRIPPER] = 0.0

    done, advance = 0.0, 0.01
    while done < 1.0:
        share = min(done + advance, 1.0)
        pose = origin.copy()
        pose[:3, 3] += share * (target.position - origin[:3, 3])
        if turn.any():
            pose[:3, :3] = Rotation.from_rotvec(share * turn).as_matrix() @ origin[:3, :3]
        q = solver.follow(ToolTarget(pose, target.weights), points[-1] + (share - done) * drift)
        step = math.inf if q is None else math.dist(q[ARM], points[-1][ARM])
        if q is not None and step <= 2 * _STEP:
            points.append(q)
            done, advance = share, advance * min(_STEP / max(step, 1e-12), 2.0)
        else:
            advance /= 2
        if advance < _LEAST_ADVANCE or len(points) > MAX_WAYPOINTS:
            x, y, z = pose[:3, 3]
            raise TrajectoryError(
                f"the tool cannot go straight beyond ({x:.3f}, {y:.3f}, {z:.3f}) m, "
                f"{100 * done:.0f}% of the way, where it meets a joint's limit or the edge of its "
                "reach; choose a nearer point, or move without a straight line"
            )
    return rounded(points, limits, _RADIUS)


def _turn(origin: Matrix, target: ToolTarget) -> Matrix:
    """The least rotation vector, in the base's axes, that aligns the axes that count."""
    counted = target.weights[:3] > 0
    if counted.sum() > 1:
        return Rotation.from_matrix(target.pose[:3, :3] @ origin[:3, :3].T).as_rotvec()
    if not counted.any():
        return np.zeros(3)
    now, wanted = origin[:3, counted.argmax()], target.pose[:3, counted.argmax()]
    axis = np.cross(now, wanted)
    sine = float(np.linalg.norm(axis))
    direction = axis / sine if sine > 1e-9 else origin[:3, (counted.argmax() + 2) % 3]
    return math.atan2(sine, now @ wanted) * direction
