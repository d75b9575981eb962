"""RRT-Connect and shortcutting, by OMPL, with our own check of each move."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from so101_controllers.planning.free_space import FreeSpace
from so101_description.extras import import_extra
from so101_description.robot import GRIPPER, JOINT_COUNT, JointLimits, Matrix, Vector

_SHORTCUT_TRIES = 60


class SearchEffort(NamedTuple):
    """How a search goes about it. Long edges are quick in the open; short ones leave pockets."""

    edge: float  # [rad] the longest of the trees
    moves: float  # tried before it gives up


def connect(
    free: FreeSpace,
    limits: JointLimits,
    start: Vector,
    ends: Sequence[Vector],
    deadline: float,
    effort: SearchEffort,
    seed: int,
) -> Matrix | None:
    """Waypoints from `start` to one of `ends`, or None once the effort or the time is spent."""
    base, geometric, util = (
        import_extra(f"ompl.{part}", "planning") for part in ("base", "geometric", "util")
    )
    util.setLogLevel(util.LOG_NONE)
    util.RNG.setSeed(seed + 1)  # OMPL refuses 0
    tried = 0

    def pose(state: Any) -> Vector:
        return np.array(state[0:JOINT_COUNT])

    class Validator(base.MotionValidator):  # type: ignore[name-defined]
        def checkMotion(self, first: Any, second: Any) -> bool:
            nonlocal tried
            tried += 1
            return free.allows(pose(first), pose(second))

    # The jaw does not wander: it stays between where it is and where it is to be.
    lower, upper = limits.lower.copy(), limits.upper.copy()
    jaws = [q[GRIPPER] for q in (start, *ends)]
    lower[GRIPPER], upper[GRIPPER] = min(jaws), max(jaws)
    bounds = base.RealVectorBounds(JOINT_COUNT)
    for joint in range(JOINT_COUNT):
        bounds.setLow(joint, lower[joint] - 1e-9)
        bounds.setHigh(joint, upper[joint] + 1e-9)
    space = base.RealVectorStateSpace(JOINT_COUNT)
    space.setBounds(bounds)
    information = base.SpaceInformation(space)
    information.setStateValidityChecker(lambda state: free.allows(pose(state), pose(state)))
    information.setMotionValidator(Validator(information))
    information.setup()

    def state_at(q: Vector) -> Any:
        state = information.allocState()
        state[0:JOINT_COUNT] = q.tolist()
        return state

    problem, goals = base.ProblemDefinition(information), base.GoalStates(information)
    problem.addStartState(state_at(start))
    for end in ends:
        goals.addState(state_at(end))
    problem.setGoal(goals)
    planner = geometric.RRTConnect(information)
    planner.setRange(effort.edge)
    planner.setProblemDefinition(problem)
    planner.setup()
    planner.solve(
        base.PlannerTerminationCondition(
            lambda: tried >= effort.moves or time.monotonic() > deadline
        )
    )
    if not problem.hasExactSolution():
        return None
    path, simplifier = problem.getSolutionPath(), geometric.PathSimplifier(information)
    simplifier.reduceVertices(path, rangeRatio=1.0)
    simplifier.partialShortcutPath(path, _SHORTCUT_TRIES, _SHORTCUT_TRIES // 2, 0.5)
    simplifier.reduceVertices(path, rangeRatio=1.0)
    return np.array([pose(state) for state in path.getStates()]).clip(lower, upper)
