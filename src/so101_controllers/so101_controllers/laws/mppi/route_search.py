"""Compiled pieces of a detour: a B-spline route, its clearance, and the search for a better one."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from so101_description.clearance.distance import Geometry, measure
from so101_description.robot import GRIPPER, JOINT_COUNT, Matrix, Vector

KNOT_TIME = 0.15  # [s] between control points
POINTS = 19  # of a route: 2.4 s
CHECK_STEP = 0.04  # [rad] between checked poses: 16 mm at full reach, less than a finger and margin
NEAR = 0.05  # [rad] the tracking cost is quadratic within this, and linear beyond
ARRIVAL = 20.0  # weight of the last point's error, in points
SMOOTHNESS = 15.0  # [1/rad] weight of the points' squared second difference


class Proposals(NamedTuple):
    """Proposal k is the route, moved `pull[k]` of the way to the direct one, plus `noise[k]`."""

    pull: Vector  # (count,)
    noise: Matrix  # (count, POINTS, 6)


@njit(cache=True)
def spline_weights(phase: float) -> Matrix:
    """(3, 4): from four control points to position, velocity and acceleration, per knot time."""
    u, w = phase, 1.0 - phase
    return np.array(
        (
            (w**3 / 6, u**3 / 2 - u * u + 2 / 3, w**3 / 2 - w * w + 2 / 3, u**3 / 6),
            (-w * w / 2, 1.5 * u * u - 2 * u, 2 * w - 1.5 * w * w, u * u / 2),
            (w, 3 * u - 2, 3 * w - 2, u),
        )
    )


@njit(cache=True)
def route_poses(points: Matrix) -> Matrix:
    """Poses along a route and its stop at the last point, at most CHECK_STEP apart."""
    last, count = len(points) - 1, 0
    pieces = np.zeros(last, np.int64)
    for span in range(last):
        for point in range(span, min(span + 3, last)):
            for joint in range(JOINT_COUNT):
                motion = abs(points[point + 1, joint] - points[point, joint])
                pieces[span] = max(pieces[span], math.ceil(motion / CHECK_STEP))
    poses = np.zeros((pieces.sum() + 1, JOINT_COUNT))
    for span in range(last):
        for piece in range(pieces[span]):
            weights = spline_weights(piece / pieces[span])
            for k in range(4):
                for joint in range(JOINT_COUNT):
                    poses[count, joint] += weights[0, k] * points[min(span + k, last), joint]
            count += 1
    for joint in range(JOINT_COUNT):
        poses[count, joint] = points[last, joint]
    return poses


@njit(cache=True)
def _too_close(geometry: Geometry, pose: Vector, floors: Vector, distances: Vector) -> int:
    """A pair that is nearer than its floor [m] at `pose`, or -1."""
    for pair in range(len(floors)):
        distances[pair] = floors[pair]
    measure(geometry, pose, distances)
    for pair in range(len(floors)):
        if distances[pair] < floors[pair]:
            return pair
    return -1


@njit(cache=True)
def first_hit(geometry: Geometry, corners: Matrix, floors: Vector) -> int:
    """The first pair that comes nearer than its floor on the lines through `corners`, or -1."""
    distances, pose = np.empty(len(floors)), np.empty(JOINT_COUNT)
    checked = 0
    for row in range(1, len(corners)):
        motion = 0.0
        for joint in range(JOINT_COUNT):
            motion = max(motion, abs(corners[row, joint] - corners[checked, joint]))
        if motion < 0.5 * CHECK_STEP and row < len(corners) - 1:
            continue
        pieces = max(math.ceil(min(motion, 2 * math.pi) / CHECK_STEP), 1)
        for piece in range(1, pieces + 1):
            for joint in range(JOINT_COUNT):
                way = corners[row, joint] - corners[checked, joint]
                pose[joint] = corners[checked, joint] + way * piece / pieces
            pair = _too_close(geometry, pose, floors, distances)
            if pair >= 0:
                return pair
        checked = row
    return -1


@njit(cache=True, fastmath=True)
def _bound(points: Matrix, fixed: int, limits: Matrix, stride: float) -> None:
    """Keep the free points within the joints' range, and within `stride` [rad] of the last."""
    for point in range(fixed, len(points)):
        longest = stride
        for joint in range(GRIPPER):
            before = points[point - 1, joint]
            lower, upper = min(limits[0, joint], before), max(limits[1, joint], before)
            points[point, joint] = min(max(points[point, joint], lower), upper)
            longest = max(longest, abs(points[point, joint] - before))
        for joint in range(JOINT_COUNT):
            before = points[point - 1, joint]
            step = (points[point, joint] - before) * (1.0 if joint == GRIPPER else stride / longest)
            points[point, joint] = before + min(max(step, -stride), stride)


@njit(cache=True, fastmath=True)
def _cost(points: Matrix, wanted: Matrix) -> float:
    cost, last = 0.0, len(points) - 1
    for point in range(2, len(points)):
        squared = NEAR * NEAR
        for joint in range(JOINT_COUNT):
            squared += (points[point, joint] - wanted[point, joint]) ** 2
            bend = points[point, joint] - 2 * points[point - 1, joint] + points[point - 2, joint]
            cost += SMOOTHNESS * bend * bend
        cost += math.sqrt(squared) * (ARRIVAL if point == last else 1.0)
    return cost


@njit(cache=True)
def search(
    geometry: Geometry,
    floors: Vector,
    route: Matrix,
    fixed: int,
    wanted: Matrix,
    limits: Matrix,
    stride: float,
    proposals: Proposals,
    checks: int,
) -> None:
    """Replace `route`, past its `fixed` points, by each proposal that is cheaper and clear.

    Only proposals that would win are checked for clearance, middle first, so most cost a pose or
    two. The search stops after about `checks` poses, which bounds its time without a clock.
    """
    direct, points = route.copy(), route.copy()
    for point in range(fixed, len(route)):
        for joint in range(JOINT_COUNT):
            direct[point, joint] = wanted[point, joint]
    _bound(direct, fixed, limits, stride)
    best, distances = _cost(route, wanted), np.empty(len(floors))
    for k in range(len(proposals.pull)):
        for point in range(fixed, len(route)):
            for joint in range(JOINT_COUNT):
                own = route[point, joint]
                own += proposals.pull[k] * (direct[point, joint] - own)
                points[point, joint] = own + proposals.noise[k, point, joint]
        _bound(points, fixed, limits, stride)
        cost = _cost(points, wanted)
        if not cost < best - 1e-3:
            continue
        poses = route_poses(points)
        for row in np.argsort((np.arange(len(poses)) * 0.618034 + 0.5) % 1.0):  # well spread
            checks -= 1
            if _too_close(geometry, poses[row], floors, distances) >= 0:
                break
        else:
            best = cost
            for point in range(fixed, len(route)):
                for joint in range(JOINT_COUNT):
                    route[point, joint] = points[point, joint]
        if checks <= 0:
            return
