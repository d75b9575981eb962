"""Moving a compliant law's target to a pose of the tool."""

import math

import numpy as np

from so101_controllers.ik.solver import IkBudget, IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.targets.basic import QuinticMove, Setpoint
from so101_description.errors import So101Error

NEARBY = IkBudget(iterations=300, seconds=0.004, restarts=0)  # fits into a cycle
LEAST_DURATION = 0.1  # [s]
JOINT_SPEED = 1.0  # [rad/s]


def aim(solver: IkSolver, start: Setpoint, target: ToolTarget, speed: float) -> QuinticMove:
    """From a setpoint to the nearest pose that has the tool at `target`, at about `speed` [m/s].

    The position is met exactly, and the orientation as nearly as five joints can. The move is
    straight in the joints, and may end inside something: that is how a compliant law presses.
    """
    present = start.position.clip(*solver.limits)
    near = solver.solve(target, present, budget=NEARBY)
    end = near.joints if near.solved else solver.follow(ToolTarget.at(target.position), near.joints)
    if end is None:
        x, y, z = target.position
        raise So101Error(
            f"the tool cannot reach ({x:.3f}, {y:.3f}, {z:.3f}) m from where it is; "
            "give a nearer point, in metres"
        )
    distance = math.dist(solver.kinematics.base_from_tool(present)[:3, 3], target.position)
    seconds = max(distance / speed, float(np.abs(end - start.position).max()) / JOINT_SPEED)
    return QuinticMove(start, end, max(QuinticMove.PEAK_SPEED * seconds, LEAST_DURATION))
