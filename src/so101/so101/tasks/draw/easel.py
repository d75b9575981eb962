"""Where an arm can hold a pen upright, and the joints that do it."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull

from so101.session.loop import Session
from so101.tasks.draw.strokes import NARROWEST, DrawingError, Strokes
from so101.tasks.draw.timing import LIFT
from so101.tasks.touch import DOWN
from so101_controllers.ik.level import UPRIGHT, level_pose
from so101_controllers.ik.solver import IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.targets.polylines import evenly
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import DEFAULT_MARGIN, SELF_MARGIN, Scene
from so101_description.robot import FINGERTIPS, GRIPPER, SO101, Matrix, Vector, named_pose

MIDDLE = (0.21, 0.0, 0.02)  # [m] of the reach, with the fingers down
PLACES = np.arange(0.21, 0.26, 0.01)  # [m] straight ahead, where the most fits
OUTLINE_STEP = 0.01  # [m]


class Easel:
    """The fingers point down and never turn, so the pen's tip moves exactly as the tool does.

    It therefore does not matter where in the jaw the pen is, or how it leans.
    """

    def __init__(self, session: Session, pen_length: float) -> None:
        scene, self._limits = session.with_partner(session.scene) or Scene(), session.arm.limits
        self._spec = session.arm.profile.spec
        solver = IkSolver.of(session.arm.profile, self._limits)
        self.kinematics = solver.kinematics
        start = named_pose("ready").clip(*self._limits)
        start[GRIPPER] = session.position.clip(*self._limits)[GRIPPER]
        if not (found := solver.solve(ToolTarget.at(MIDDLE, DOWN), start)).solved:
            raise DrawingError(f"this arm cannot point its fingers down: {found.explain()}")
        self._middle = found.joints
        self._itself = Clearance(Scene(table_height=None), spec=self._spec)
        self._world = Clearance(replace(scene, table_height=None), spec=self._spec)
        # [m] The tool's height with the fingertips on the table, and with the longest pen lifted.
        beyond_frame = float(self.kinematics.frame_from_tool[2, 3])
        self.lowest = (scene.table_height or 0.0) + FINGERTIPS - beyond_frame
        self.highest = self.lowest + pen_length + LIFT

    def pose(self, point: Vector, near: Vector | None = None) -> Vector | None:
        """The joints that have the tool at `point`, if there are any."""
        if near is None:
            turn = -cmath.phase(complex(*(point[:2] - self._spec.pan_axis)))
            near = self._middle + turn * UPRIGHT[:, 0]
        return level_pose(self.kinematics, self._limits, point, near, UPRIGHT)

    def poses(self, points: Matrix) -> Matrix:
        """A row of joints for each point of a path."""
        rows: list[Vector] = []
        for point in points:
            if (pose := self.pose(point, rows[-1] if rows else None)) is None:
                raise DrawingError(
                    "the pen cannot reach ({:.3f}, {:.3f}, {:.3f}) m; move the drawing towards "
                    "(0.21, 0), or let the pen stick out less".format(*point)
                )
            rows.append(pose)
        return np.array(rows)

    def check_clear(self, points: Matrix) -> None:
        """Raise if the arm would meet an obstacle, with the pen at any of these places."""
        for height in (self.lowest, self.highest):
            for pose in self.poses(np.insert(points, 2, height, axis=1)):
                for contact in self._world.contacts(pose, DEFAULT_MARGIN):
                    if contact.second not in SO101.links:
                        raise DrawingError(f"{contact} as it draws; move the drawing")

    def check_reach(self, strokes: Strokes, at: Vector, width: float) -> None:
        """Raise unless strokes that are `width` [m] wide about `at` fit, and say what would."""
        corners = np.vstack(strokes) - at
        hull = (
            ConvexHull(corners / np.abs(corners).max(), qhull_options="QJ")
            if len(corners) > 2
            else None
        )
        outline = corners if hull is None else corners[hull.vertices]
        outline = np.vstack([outline, outline[:1]]) / width
        if self._fits(outline * width + at):
            return
        here = self._widest(outline, at, width)
        ahead, x = max((self._widest(outline, np.array([x, 0.0]), width), -x) for x in PLACES)
        fitting = [f"--width {here:g} fits there"] * (here >= NARROWEST)
        fitting += [f"--width {ahead:g} fits with --at {-x:.2f} 0"] * (ahead > max(here, NARROWEST))
        raise DrawingError(
            f"a drawing {1000 * width:.0f} mm wide at ({at[0]:g}, {at[1]:g}) m is out of reach; "
            + (", and ".join(fitting) or "it is too tall to fit anywhere"),
            {
                "status": "out_of_reach",
                "width_that_fits": here,
                "elsewhere": {"at": [round(-x, 2), 0.0], "width": ahead},
            },
        )

    def _widest(self, outline: Matrix, at: Vector, most: float) -> float:
        """[m] in whole millimetres, for an outline whose width is 1."""
        fits, too_wide = 0, math.floor(1000 * min(most, 1.0) + 1e-6) + 1
        while too_wide - fits > 1:
            middle = (fits + too_wide) // 2
            if self._fits(outline * middle / 1000 + at):
                fits = middle
            else:
                too_wide = middle
        return fits / 1000

    def _fits(self, outline: Matrix) -> bool:
        return np.abs(outline).max() < 1.0 and all(self._reaches(outline))

    def _reaches(self, outline: Matrix) -> Iterator[bool]:
        for x, y in np.vstack([outline[:: 1 + len(outline) // 32], evenly(outline, OUTLINE_STEP)]):
            for height in (self.highest, self.lowest):
                pose = self.pose(np.array([x, y, height]))
                yield pose is not None and not self._itself.collision(pose, SELF_MARGIN)
