"""Where the arm parks, and simple ways there that keep clear of everything."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from so101_description.clearance.checks import Clearance, Contact
from so101_description.clearance.scene import TABLE, Scene
from so101_description.robot import (
    JOINT_COUNT,
    SO101,
    JointLimits,
    Matrix,
    RobotSpec,
    Vector,
    is_folded,
    named_pose,
)
from so101_hardware.guard.parking import FOLDING, Home

TABLE_MARGINS = (0.02, 0.0)  # [m] first with room for wrong zeros, then without
OBSTACLE_MARGIN = 0.01  # [m] more than the tool strays while it parks, in simulation
TIGHT_MARGIN = 0.002  # [m] where no route has that much, as for an arm that is folded beside one
CHECK_STEP = 0.03  # [rad] between the poses that are checked
ARRIVED = 0.06  # [rad] about a centimetre at the tool, so less than a finger
# [rad] `rest` is the model's fold. Recorded arms come to lie up to this far from it.
ARRIVED_AT_REST = 0.11
PAN, LIFT, ELBOW, WRIST = range(4)


class Routes:
    """A route is the corners of straight moves in joint space, from the arm's pose to its home."""

    def __init__(self, scene: Scene | None, limits: JointLimits, spec: RobotSpec = SO101) -> None:
        self.scene = scene = scene or Scene()
        self._limits = limits
        self._bare = Clearance(replace(scene, obstacles=()), spec=spec)
        self._unfolded = Clearance(replace(scene, obstacles=()), spec.folded_pairs, spec)
        names = {shape.name for shape in scene.obstacles}
        others = [pair for pair in Clearance(scene, spec=spec).pairs if pair[1] not in names]
        self._obstacles = Clearance(scene, others, spec) if names else None

    def home(self, found: Vector, held: bool = False) -> Home:
        """The pose in which the arm was `found` lying folded, or else `rest`.

        An arm that torque `held` may only look folded, so it closes at least as far as `rest`.
        """
        tolerance, pose = np.full(JOINT_COUNT, ARRIVED), named_pose("rest")
        if is_folded(found) and not held:
            return Home(found.clip(*self._limits), tolerance)
        if is_folded(found):
            pose = np.where(FOLDING * (pose - found) > 0.0, pose, found)
        pose = pose.clip(*self._limits)
        while pose[WRIST] > 0.0 and any(hit.second == TABLE for hit in self._bare.contacts(pose)):
            pose[WRIST] -= CHECK_STEP
        if self.obstacle_at(pose, OBSTACLE_MARGIN):
            pose[PAN] = found.clip(*self._limits)[PAN]
        tolerance[LIFT : WRIST + 1] = ARRIVED_AT_REST
        return Home(pose, tolerance, self.obstacle_at(pose))

    def obstacle_at(self, pose: Vector, margin: float = 0.0) -> Contact | None:
        return self._obstacles.collision(pose, margin) if self._obstacles else None

    def clear(
        self, start: Vector, home: Vector, margin: float = OBSTACLE_MARGIN
    ) -> Iterator[list[Vector]]:
        """The simple routes that keep `margin` [m] from the obstacles, the best first."""
        for table_margin in TABLE_MARGINS:
            ways = _simple(start, home)
            yield from (way for way in ways if not self.obstruction(way, table_margin, margin))

    def obstruction(
        self, route: list[Vector], table_margin: float = 0.0, margin: float = TIGHT_MARGIN
    ) -> Contact | None:
        """What the route would touch. It may leave a contact, and end lying on itself."""
        path = poses_along(route)
        obstacles = self._obstacles
        if obstacles and (hit := obstacles.first_collision(path, margin, True)):
            return hit[1]
        # Between folded poses the links lie on each other, however far the model overlaps.
        folded = len(route) == 2 and is_folded(route[0])
        clearance = self._unfolded if folded else self._bare
        hit = clearance.first_collision(path, table_margin, may_end_in_contact=True)
        return hit[1] if hit else None


def poses_along(route: list[Vector]) -> Matrix:
    legs = pairwise(route)
    return np.vstack(
        [np.linspace(a, b, 2 + int(np.abs(b - a).max() / CHECK_STEP)) for a, b in legs]
    )


def _simple(start: Vector, home: Vector) -> Iterator[list[Vector]]:
    """Straight there; then ways that first lift the tool, unfold or fold where the arm faces."""

    def changed(pose: Vector, joints: list[int], source: Vector) -> Vector:
        pose = pose.copy()
        pose[joints] = source[joints]
        return pose

    ready, level, pitch = named_pose("ready"), named_pose("zero"), [LIFT, ELBOW, WRIST]
    raised = changed(start, [LIFT], np.minimum(start, ready))
    yield [start, home]
    for first in (raised, *(changed(start, [joint], level) for joint in (ELBOW, WRIST, LIFT))):
        yield [start, first, home]
        yield [start, first, changed(first, pitch, ready), changed(home, pitch, ready), home]
    yield [start, changed(start, pitch, level), changed(home, pitch, level), home]
    yield [start, changed(home, [PAN], start), home]
