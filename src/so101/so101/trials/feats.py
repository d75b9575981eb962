"""Two tasks that need foresight: a move too fast for the servos, and an obstacle in the way."""

from typing import NamedTuple

import numpy as np

from so101.trials.trial import Trial
from so101_controllers.ik.solver import IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove, Target
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import Box, Scene, Shape, Triple
from so101_description.model.dynamics import ArmModel
from so101_description.robot import SO101, RobotSpec, Vector, named_pose

DASH_ENDS = np.array([[-0.4, -0.5, 0.2, 0.6, -0.4, 0.3], [0.4, -0.1, -0.4, 0.1, 0.4, 0.3]])
DASH_TIME = 0.25  # [s] peaks at 6 rad/s and 74 rad/s²; the servos reach 4.8 rad/s
LEFT, RIGHT = (0.22, 0.16, 0.06), (0.22, -0.16, 0.06)  # [m] of the tool
BOX = Box("box", (0.26, 0.0, 0.06), (0.12, 0.06, 0.12))


def dash(duration: float = DASH_TIME) -> Target:
    """There and back, each way in `duration` [s]."""
    here, there = DASH_ENDS
    out, back = QuinticMove(here, there, duration), QuinticMove(there, here, duration)
    return Chain([HoldTarget(here, 0.5), out, HoldTarget(there, 0.6), back, HoldTarget(here, 0.6)])


class Course(NamedTuple):
    """A straight move in joint space to a tool position, through an obstacle."""

    path: Target
    scene: Scene
    end: Triple

    def clearance_mm(self, trial: Trial) -> float:
        """The least distance from any link to the obstacle; negative is an overlap."""
        clearance = Clearance(self.scene, spec=trial.spec)
        pairs = [self.scene.obstacles[0].name in pair for pair in clearance.pairs]
        return 1000.0 * float(min(clearance.distances(q)[pairs].min() for q in trial.position))

    def miss_mm(self, trial: Trial) -> float:
        """How far from its target the tool ends."""
        return 1000.0 * float(
            np.linalg.norm(ArmModel(spec=trial.spec).tool_position(trial.position[-1]) - self.end)
        )


def obstacle_course(
    obstacle: Shape = BOX,
    start: Triple = RIGHT,
    end: Triple = LEFT,
    duration: float = 2.5,
    spec: RobotSpec = SO101,
) -> Course:
    """The move takes `duration` [s]; at 0 the target simply jumps to its end."""
    solver = IkSolver(spec=spec)

    def pose(tool: Triple) -> Vector:
        return solver.solve(ToolTarget.at(tool), named_pose("ready")).joints

    here, there = pose(start), pose(end)
    move = [QuinticMove(here, there, duration)] if duration else []
    path = Chain([HoldTarget(here, 0.3), *move, HoldTarget(there, max(3.0 - duration, 1.0))])
    return Course(path, Scene((obstacle,)), end)
