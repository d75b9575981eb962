"""Laps of 7.5 m from the origin, markers for them, and a differential drive to compare with."""

import math

import numpy as np

from so101_controllers.driving.course import SIDEWAYS, plan_course
from so101_controllers.driving.pursuit import Pursuit
from so101_description.model.wheels import Wheels, advance
from so101_description.robot import Matrix
from so101_estimation.camera.markers import Marker

LENGTH = 7.5  # [m]
WALLS, MARKER_SIZE, MARKER_HEIGHT = 0.8, 0.15, 0.12  # [m] beyond the lap; of the markers on them
TRACK, LAG, PERIOD = 0.3, 0.05, 0.01  # [m], [s], [s] of the differential drive


def _lap(x: Matrix, y: Matrix) -> Matrix:
    points = np.column_stack([x, y]) - (x[0], y[0])
    return points * LENGTH / np.linalg.norm(np.diff(points, axis=0), axis=1).sum()


_TURN = np.linspace(0.0, 2 * math.pi, 401)
LAPS = {
    "oval": _lap(2.0 * np.sin(_TURN), -np.cos(_TURN)),
    "eight": _lap(0.8 * np.sin(2 * _TURN), -2.0 * np.cos(_TURN)),
    "square": _lap(np.array([0, 1, 1, 0, 0]), np.array([0, 0, 1, 1, 0])),
}


def markers_around(path: Matrix) -> dict[int, Marker]:
    """One in the middle of each wall of a room round the path."""
    lower, upper = path.min(axis=0) - WALLS, path.max(axis=0) + WALLS
    markers = {}
    for number, outward in enumerate([(1, 0), (0, 1), (-1, 0), (0, -1)]):
        x, y = (lower + upper + outward * (upper - lower)) / 2
        facing = math.atan2(-outward[1], -outward[0])
        markers[number] = Marker((x, y, MARKER_HEIGHT), facing, MARKER_SIZE)
    return markers


def differential_stray(path: Matrix, speed: float, look_ahead: float | None = None) -> float:
    """[m] at worst, for wheels that lag and a pose that is known.

    With a fixed `look_ahead` [m] it is the textbook's pursuit, which does not slow for bends.
    """
    wheels, pose, twist = Wheels.differential(TRACK, 0.05), np.zeros(3), np.zeros(3)
    course = plan_course(pose, path, wheels, speed, sideways=1e9 if look_ahead else SIDEWAYS)
    pursuit, poses = Pursuit(course, wheels, look_ahead), []
    while not pursuit.done:
        asked = wheels.twist(wheels.speeds(pursuit.twist(pose, twist)))
        twist = twist + (asked - twist) * PERIOD / LAG
        poses.append(pose := advance(pose, PERIOD * twist))
    return float(course.strays(np.array(poses)).max())
