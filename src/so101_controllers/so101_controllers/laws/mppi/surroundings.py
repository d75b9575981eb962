"""The scene as MPPI needs it: what a path hits, and planes that keep the rollouts off it."""

import numpy as np
from numba import njit

from so101_controllers.laws.mppi import route_search
from so101_controllers.laws.mppi.noise import Floats
from so101_controllers.laws.mppi.rollouts import Horizon
from so101_description.clearance.checks import SLACK, Clearance
from so101_description.clearance.distance import Geometry, measure
from so101_description.clearance.scene import Scene
from so101_description.robot import JOINT_COUNT, SO101, Matrix, Pair, RobotSpec, Vector

PLANES = 4  # along the horizon
PLANE_RANGE = 0.04  # [m] anything further from the plan is no danger to its samples
NUDGE = 0.002  # [rad] for the distance's slope


class Surroundings:
    """Distances are the clearance checks' own, between the links' boxes and the scene's shapes."""

    def __init__(self, scene: Scene, spec: RobotSpec = SO101) -> None:
        self._clearance = clearance = Clearance(scene, spec.folded_pairs, spec)
        self.geometry = clearance.geometry
        self._external = np.array([not set(pair) <= set(spec.links) for pair in clearance.pairs])
        self.first_hit(np.zeros((2, JOINT_COUNT)))

    def floors(self, poses: Matrix, margin: float) -> Vector:
        """The least distance [m] of each pair: `margin`, or less if `poses` are nearer already.

        The arm's own links pass close to each other, so they get no margin.
        """
        least = np.min([self._clearance.distances(q, margin + SLACK) for q in poses], axis=0)
        return np.minimum(least - 0.1 * SLACK, margin * self._external)

    def first_hit(self, corners: Matrix) -> Pair | None:
        """Two bodies that meet on the way through `corners`. Those that touch at first may part."""
        touching = self._clearance.distances(corners[0], 0.0)
        floors = np.where(touching < 0.0, touching - SLACK, 0.0)
        pair = route_search.first_hit(self.geometry, corners, floors)
        return self._clearance.pairs[pair] if pair >= 0 else None

    def add_planes(self, horizon: Horizon, errors: Floats, margin: float) -> None:
        """Fill in the horizon's room and normals, around the last plan's `errors` (6, steps)."""
        _add_planes(
            self.geometry, np.where(self._external, PLANE_RANGE, -1.0), horizon, errors, margin
        )


@njit(cache=True)
def _add_planes(
    geometry: Geometry, ranges: Vector, horizon: Horizon, errors: Floats, margin: float
) -> None:
    course, steps = horizon.course, len(horizon.room)
    pose, normal = np.empty(JOINT_COUNT), np.empty(JOINT_COUNT)
    for plane in range(PLANES):
        first, last = plane * steps // PLANES, (plane + 1) * steps // PLANES
        middle = (first + last) // 2
        for joint in range(JOINT_COUNT):
            pose[joint] = course[joint, middle].target + errors[joint, middle]
        distances = ranges.copy()
        measure(geometry, pose, distances)
        pair, distance = -1, PLANE_RANGE
        for other in range(len(ranges)):
            if ranges[other] > 0.0 and distances[other] < distance:
                pair, distance = other, distances[other]
        if pair < 0:
            continue
        distances.fill(-1.0)
        for joint in range(JOINT_COUNT):
            distances[pair] = 2.0 * PLANE_RANGE
            pose[joint] += NUDGE
            measure(geometry, pose, distances)
            pose[joint] -= NUDGE
            normal[joint] = (distances[pair] - distance) / NUDGE
        for step in range(first, last):
            room = distance
            for joint in range(JOINT_COUNT):
                course[joint, step].normal = normal[joint]
                room += normal[joint] * (course[joint, step].target - pose[joint])
            # The target has been checked, so it is always allowed, however near it goes.
            horizon.room[step] = max(room - margin, 0.5 * SLACK)
