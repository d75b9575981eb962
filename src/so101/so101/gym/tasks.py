"""Reaching a point, and lifting a cube."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from so101.gym.arms import Simulated
from so101.gym.env import ArmEnv
from so101.trials import lifting, paths
from so101_controllers.laws.touch.grasp import width_at
from so101_description.clearance.scene import Box, Sphere
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, JOINT_COUNT, JointLimits, Vector
from so101_hardware.virtual import World

NEAR = 0.01  # [m] from its point, at which the tool has reached it
SCATTER = 0.05  # [rad] of the first pose
LOWEST, NEAREST = 0.01, 0.13  # [m] of a goal for the tool: over the table, and from the base
LIFT_REWARD = 10.0  # for each metre of height
SQUEEZE, HELD_WITHIN = 0.04, 0.02  # [rad] of the jaw's gap and [m] from it, for a cube that is held


class Reach(ArmEnv):
    """Bring the tool to a point. `reset(options={"point": (x, y, z)})` chooses it."""

    box = JointLimits(paths.LOWER, paths.UPPER)
    thing = Sphere("point", (0.0, 0.0, 0.0), NEAR)

    def begin(self, options: dict[str, Any]) -> tuple[Vector, World]:
        drawn = self.tool_at(self.np_random.uniform(*self.box))
        self._aim = _place(options, "point", 3, drawn)
        scatter = self.np_random.uniform(-SCATTER, SCATTER, JOINT_COUNT)
        return np.mean(self.box, axis=0) + scatter, World()

    def judge(self, tool: Vector) -> tuple[Vector, float, bool]:
        distance = math.dist(tool.tolist(), self._aim.tolist())
        return self._aim, -distance, distance < NEAR


class Lift(ArmEnv):
    """Lift a cube off the table. `reset(options={"cube": (x, y)})` says where it lies.

    On a port it is taken to lie there until the jaw holds it, unless `locate_cube` gives its
    centre [m] at each step.
    """

    box = JointLimits(
        np.array([-0.8, -0.9, -0.7, 0.4, -1.6, -0.15]), np.array([0.8, 0.8, 1.0, 1.6, 1.6, 0.9])
    )
    thing = Box("cube", (0.0, 0.0, 0.0), (lifting.SIZE,) * 3)

    def __init__(self, locate_cube: Callable[[], ArrayLike] | None = None, **arm: Any) -> None:
        super().__init__(**arm)
        self._locate = locate_cube

    def begin(self, options: dict[str, Any]) -> tuple[Vector, World]:
        if not (isinstance(self.arm, Simulated) or self._locate or "cube" in options):
            raise So101Error(
                'say where the cube lies, in metres, as in reset(options={"cube": (0.22, 0.0)}), '
                "or give `locate_cube`"
            )
        place = _place(options, "cube", 2, lifting.draw_place(self.np_random))
        self._cube = lifting.centre_at(place)
        scatter = self.np_random.uniform(-SCATTER, SCATTER, JOINT_COUNT)
        return lifting.START + scatter, lifting.world_with(place)

    def tool_at(self, position: Vector) -> Vector:
        return lifting.grasp_point(self._model.tool_pose(position))

    def allows(self, goal: Vector) -> bool:
        x, y, z = self._model.tool_position(goal).tolist()
        return z >= LOWEST and math.hypot(x, y) >= NEAREST

    def judge(self, tool: Vector) -> tuple[Vector, float, bool]:
        if self._locate is not None:
            self._cube = _place({"cube": self._locate()}, "cube", 3, self._cube)
        elif isinstance(self.arm, Simulated):
            self._cube = self.arm.arm.cube_position()
        else:
            self._cube = tool if self._holds(tool) else lifting.centre_at(self._cube[:2])
        height = min(max(self._cube[2] - 0.5 * lifting.SIZE, 0.0), lifting.LIFTED)
        reward = LIFT_REWARD * height - math.dist(tool.tolist(), self._cube.tolist())
        return self._cube, float(reward), lifting.is_lifted(self._cube)

    def _holds(self, tool: Vector) -> bool:
        jaw = self.position[GRIPPER]
        fits = abs(width_at(jaw) - lifting.SIZE) < 0.4 * lifting.SIZE
        is_there = math.dist(tool, self._cube) < HELD_WITHIN
        return bool(fits and is_there and jaw - self.goal[GRIPPER] > SQUEEZE)


def _place(options: dict[str, Any], name: str, size: int, drawn: Vector) -> Vector:
    if others := set(options) - {name}:
        raise So101Error(f"this task has no option {min(others)!r}; it takes {name!r}")
    place = np.array(options.get(name, drawn), np.float64)
    if place.shape != (size,) or not (np.abs(place) <= 0.6).all():
        raise So101Error(
            f"the {name} is at {place}; give {size} coordinates within reach, in metres"
        )
    return place
