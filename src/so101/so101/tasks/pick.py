"""Picking a cube up from above and setting it down elsewhere, around known obstacles."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from so101.session.loop import Session
from so101.tasks.grip import close_gripper, open_gripper
from so101.tasks.move import follow_plan, planner_for
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.laws.touch.grasp import WIDEST, angle_for
from so101_controllers.planning import Plan, Planner, PlanningError
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import SELF_MARGIN, Box, Scene
from so101_description.errors import So101Error
from so101_description.model.frames import pose_from_rpy
from so101_description.robot import GRIPPER, WRIST_ROLL, Matrix, Vector, named_pose
from so101_estimation.camera.cube import CubePose

HOVER = 0.045  # [m] of straight motion above the grasp
PAD_CLEARANCE = 0.005  # [m] between the fixed pad and the cube, on the way down and up
MOST_LEEWAY = 0.02  # [m]
DROP = 0.001  # [m] above the table at which the cube is let go
SPARE_OPENING = 0.025  # [m]
MARGIN = 0.01  # [m] from obstacles; it covers what calibration leaves, and the cube's slip
SPEED = 1.5  # [rad/s]
LINE_SPEED = 0.08  # [m/s]
CLOSING_SPEED = 0.03  # [m/s]
GRIP_FORCE = 5.0  # [N] an arm with only the stock profile may give a third of it
SMALLEST, LARGEST = 0.01, 0.05  # [m] of a cube's edge
SETTLE = 0.3  # [s]


class PickError(So101Error):
    """The cube was not gripped, or was lost."""


def pick_and_place(session: Session, cube: CubePose, place: CubePose, size: float) -> None:
    """Carry a cube whose edge is `size` [m] from one pose to another, and fold."""
    steps = PickAndPlace(session, session.scene or Scene(), size)
    steps.pick(cube)
    steps.place(place)
    steps.withdraw(place)


class PickAndPlace:
    """The steps of the task, in order. Each plans from where the arm is."""

    def __init__(self, session: Session, scene: Scene, size: float) -> None:
        if not SMALLEST <= size <= LARGEST:
            raise So101Error(f"the cube's edge is {size:g}; give {SMALLEST:g} to {LARGEST:g} m")
        self._session, self._scene, self._size = session, scene, size
        self._slow = planner_for(session, SPEED, scene=scene, tool_speed=LINE_SPEED)

    def pick(self, cube: CubePose, leeway: float = PAD_CLEARANCE) -> None:
        """The fixed pad comes down `leeway` [m] from the cube, and the jaw pushes it over."""
        if not 0.0 < leeway <= MOST_LEEWAY:
            raise So101Error(f"the leeway is {leeway:g}; give above 0, up to {MOST_LEEWAY:g} m")
        width = min(self._size + max(SPARE_OPENING, 2 * leeway), WIDEST)
        planner = self._planner(self._with_cube(cube))
        grasp, above = self._grasp(planner, cube, leeway, width)
        self._travel(planner, above)
        self._line(grasp)
        close_gripper(self._session, GRIP_FORCE, CLOSING_SPEED)
        self._check_grip("the jaw closed on nothing")
        self._line(_shifted(grasp, up=HOVER))
        self._check_grip("the jaw lost the cube as it rose")

    def place(self, cube: CubePose) -> None:
        self._check_grip("the jaw holds nothing to place")
        centre = np.array([-self._size / 2, 0.0, 0.0]) + self._slow.limits.tool_point
        held = Box("cube", tuple(centre), (self._size,) * 3)
        planner = self._planner(replace(self._scene, held=held))
        grasp, above = self._grasp(planner, cube, 0.0, self._size)
        self._travel(planner, above)
        self._check_grip("the cube slipped out on the way")
        self._line(_shifted(grasp, up=DROP))
        open_gripper(self._session, self._size + SPARE_OPENING)
        self._line(_shifted(grasp, up=DROP, back=PAD_CLEARANCE))
        self._line(_shifted(grasp, up=HOVER, back=PAD_CLEARANCE))

    def withdraw(self, cube: CubePose) -> None:
        """Fold up without touching the cube; parking alone knows no way around things."""
        rest = named_pose("rest").clip(*self._session.arm.limits)
        self._travel(self._planner(self._with_cube(cube)), rest)

    def _grasp(
        self, planner: Planner, cube: CubePose, clearance: float, width: float
    ) -> tuple[Matrix, Vector]:
        """The tool's pose at one of the cube's faces, and the joint angles above that pose.

        Of the faces that can be reached, it takes the one that needs the least wrist_roll.
        """
        choices = []
        present = named_pose("ready")
        present[GRIPPER] = angle_for(width)
        for quarter in range(4):
            down = pose_from_rpy(cube.position, (np.pi, 0.0, cube.yaw + quarter * np.pi / 2))
            grasp = _shifted(down, back=self._size / 2 + clearance)
            found = planner.solver.solve(ToolTarget.posed(_shifted(grasp, up=HOVER)), present)
            if found.solved and _has_room(planner.clearance, found.joints):
                choices.append((grasp, found.joints))
        if not choices:
            raise PlanningError(
                "no grasp from above reaches ({:.3f}, {:.3f}) m clear of the obstacles; choose a "
                "place 15 to 23 cm from the shoulder, with room around it".format(*cube.position)
            )
        return min(choices, key=lambda choice: abs(choice[1][WRIST_ROLL]))

    def _with_cube(self, cube: CubePose) -> Scene:
        box = Box("cube", tuple(cube.position), (self._size,) * 3, rpy=(0.0, 0.0, cube.yaw))
        return replace(self._scene, obstacles=(*self._scene.obstacles, box))

    def _planner(self, scene: Scene) -> Planner:
        return planner_for(self._session, SPEED, MARGIN, scene)

    def _travel(self, planner: Planner, end: Vector) -> None:
        self._follow(lambda at: planner.plan(at, end, leave_contact=planner.only_rests(at)))

    def _line(self, base_from_tool: Matrix) -> None:
        self._follow(lambda at: self._slow.line(at, ToolTarget.posed(base_from_tool)))

    def _follow(self, plan_from: Callable[[Vector], Plan]) -> None:
        follow_plan(self._session, plan_from, record=True, settle=SETTLE)

    def _check_grip(self, fault: str) -> None:
        grip = self._session.controller.grip
        if grip is None or not grip.holds:
            raise PickError(f"{fault}; check the cube's size and weight, and the calibration")


def _has_room(clearance: Clearance, q: Vector) -> bool:
    """The arm's own links may be closer than MARGIN, as the wrist and a wide open jaw are."""
    near = clearance.contacts(q, MARGIN)
    return all(one.second in clearance.spec.links and one.distance > SELF_MARGIN for one in near)


def _shifted(base_from_tool: Matrix, up: float = 0.0, back: float = 0.0) -> Matrix:
    """For a tool that points down. `back` [m] takes the fixed pad away from what it faces."""
    return base_from_tool @ pose_from_rpy((back, 0.0, -up))
