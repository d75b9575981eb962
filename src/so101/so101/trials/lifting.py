"""A cube to lift off the table, and a scripted owner who lifts it by eye."""

import math

import numpy as np

from so101_controllers.ik.solver import IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.laws.touch.grasp import angle_for
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove
from so101_description.model.dynamics import ArmModel
from so101_description.model.frames import pose_from_rpy
from so101_description.robot import ARM, GRIPPER, Matrix, Vector
from so101_hardware.virtual import Cube, World

SIZE, MASS = 0.025, 0.02  # [m] and [kg] of the cube
PLACES = np.array([[0.17, -0.07], [0.23, 0.07]])  # [m] the corners of where it may lie
LIFTED = 0.04  # [m] off the table
START = np.array([0.0, -0.3, 0.2, 1.4, 0.0, 0.55])  # [rad] above those places, with the jaw open
CLEARANCE = 0.006  # [m] between the fixed finger and the cube, on the way down
HOVER, HIGH = 0.035, 0.065  # [m] above the cube
SQUEEZED = angle_for(SIZE) - 0.15  # [rad] as far as an owner pulls the trigger
EYE_RATE = 3.0  # [1/s] at which the owner corrects what they see of the follower's error
EYE_LAG, MOST_CORRECTION = 0.15, 0.08  # [s] by which they expect it to trail, and [rad]


def draw_place(random: np.random.Generator) -> Vector:
    return random.uniform(*PLACES)


def centre_at(place: Vector) -> Vector:
    return np.append(place, 0.5 * SIZE)


def world_with(place: Vector) -> World:
    cube = Cube((float(place[0]), float(place[1])), SIZE, MASS)
    return World(0.0, table_stiffness=math.inf, cubes=(cube,))


def is_lifted(centre: Vector) -> bool:
    return bool(centre[2] - 0.5 * SIZE >= LIFTED)


def grasp_point(base_from_tool: Matrix) -> Vector:
    """[m] the centre of a cube that the jaw holds."""
    return base_from_tool[:3, 3] - 0.5 * SIZE * base_from_tool[:3, 0]


class Demonstrator:
    """Leads the arm to a cube, closes the jaw and lifts. Like a person, it makes up for the sag."""

    def __init__(self, place: Vector, pace: float = 1.0) -> None:
        solver, model = IkSolver(), ArmModel()
        facing = model.tool_pose(START)[:3, 0]
        yaw = math.pi * round(math.atan2(facing[1], facing[0]) / math.pi)

        def pose(height: float, jaw: float) -> Vector:
            down = pose_from_rpy(centre_at(place), (math.pi, 0.0, yaw))
            tool = down @ pose_from_rpy((0.5 * SIZE + CLEARANCE, 0.0, -height))
            joints = solver.solve(ToolTarget.posed(tool), START).joints
            return np.append(joints[ARM], jaw)

        opened = START[GRIPPER]
        above, low = pose(HOVER, opened), pose(0.0, opened)
        closed, high = pose(0.0, SQUEEZED), pose(HIGH, SQUEEZED)
        legs = [(START, above, 1.1), (above, low, 0.9), (low, closed, 0.7), (closed, high, 0.9)]
        moves = [QuinticMove(start, end, seconds / pace) for start, end, seconds in legs]
        self._plan = Chain([*moves, HoldTarget(high)])
        self._correction, self._time = np.zeros(len(START)), 0.0

    def lead(self, time: float, follower: Vector) -> Vector:
        """The leader's angles [rad], `time` [s] into the episode, with the follower seen there."""
        error = (self._plan.sample(time - EYE_LAG).position - follower)[ARM]
        seen = self._correction[ARM] + EYE_RATE * max(time - self._time, 0.0) * error
        self._correction[ARM], self._time = seen.clip(-MOST_CORRECTION, MOST_CORRECTION), time
        return self._plan.sample(time).position + self._correction
