"""IK on reachable positions, beside placo (LeRobot's solver) if that is installed.

python -m so101.benchmarks.ik [--count 10000]
"""

import importlib.util
import json
import time
from collections.abc import Callable

import numpy as np
import typer

from so101.session.output import say
from so101_controllers.ik.solver import POSITION_TOLERANCE, IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_description.model.dynamics import ArmModel
from so101_description.model.urdf import robot_urdf
from so101_description.robot import JOINT_NAMES, TOOL_FRAME, Matrix, Vector, named_pose

Solve = Callable[[Vector], Vector | None]  # a position to joints, or None for a failure
START = named_pose("ready")


def ours() -> Solve:
    solver = IkSolver()

    def solve(position: Vector) -> Vector | None:
        result = solver.solve(ToolTarget.at(position), START)
        return result.joints if result.solved else None

    return solve


def placo_solver(restarts: int, iterations: int = 10) -> Solve:
    """placo's QP, stepped until it is within the same tolerance, from the same start."""
    import placo

    robot = placo.RobotWrapper("", placo.Flags.ignore_collisions, robot_urdf())
    solver = placo.KinematicsSolver(robot)
    solver.mask_fbase(True)
    solver.enable_joint_limits(True)
    task = solver.add_position_task(TOOL_FRAME, np.zeros(3))
    task.configure("tool", "soft", 1.0)
    solver.add_regularization_task(1e-5)  # the quickest per solved target, of 1e-6 to 1e-2
    starts = [START, *np.random.default_rng(0).uniform(*ArmModel().limits, (restarts, 6))]

    def solve(position: Vector) -> Vector | None:
        task.target_world = position
        for start in starts:
            for name, angle in zip(JOINT_NAMES, start.tolist(), strict=True):
                robot.set_joint(name, angle)
            robot.update_kinematics()
            for _ in range(iterations):
                solver.solve(True)
                robot.update_kinematics()
                error = robot.get_T_world_frame(TOOL_FRAME)[:3, 3] - position
                if error.dot(error) <= POSITION_TOLERANCE**2:
                    return np.array([robot.get_joint(name) for name in JOINT_NAMES])
        return None

    return solve


def score(solve: Solve, positions: Matrix) -> dict[str, float]:
    """Time a solver, then check each success that it claims by forward kinematics."""
    began = time.process_time()
    answers = [solve(position) for position in positions]
    spent = time.process_time() - began
    model = ArmModel()
    lower, upper = model.limits
    checks = [
        np.linalg.norm(model.tool_position(q) - position) <= POSITION_TOLERANCE
        and np.all((lower - 1e-9 <= q) & (q <= upper + 1e-9))
        for q, position in zip(answers, positions, strict=True)
        if q is not None
    ]
    solved = int(np.sum(checks))
    return {
        "solved_percent": 100 * solved / len(positions),
        "false_successes": len(checks) - solved,
        "cpu_us_per_solved": round(1e6 * spent / max(solved, 1), 1),
    }


def main(count: int = 10_000, seed: int = 1) -> None:
    """Solve the tool positions of `count` poses drawn evenly within the joint limits."""
    model = ArmModel()
    poses = np.random.default_rng(seed).uniform(*model.limits, (count, 6))
    positions = np.array([model.tool_position(q) for q in poses])
    solvers = {"so101": ours()}
    if importlib.util.find_spec("placo"):
        solvers |= {"placo": placo_solver(0), "placo with restarts": placo_solver(20)}
    else:
        say("placo is not installed, so there is no comparison; `pip install placo` adds it")
    print(json.dumps({name: score(solve, positions) for name, solve in solvers.items()}, indent=2))


if __name__ == "__main__":
    typer.run(main)
