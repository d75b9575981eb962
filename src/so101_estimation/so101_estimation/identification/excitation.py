"""Goals that show every parameter of the joint equation, within the arm's free space."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import Scene
from so101_description.model.dynamics import ArmModel
from so101_description.robot import (
    JOINT_COUNT,
    SO101,
    JointLimits,
    Matrix,
    RobotSpec,
    Vector,
    named_pose,
)
from so101_estimation.identification.screening import FitError

RATE = 100.0  # [Hz] of the rows
DEFAULT_SECONDS, LEAST_SECONDS, MOST_SECONDS = 90.0, 30.0, 110.0  # the way there and back is extra
VALIDATION_SECONDS = 8.0

# [rad] Wide in the joints that gravity loads, as that is what reveals zeros and payload.
LOWER = np.array([-0.6, -1.2, -1.2, -1.3, -1.0, 0.2])
UPPER = np.array([0.6, 0.9, 1.2, 1.3, 1.0, 1.1])
LIMIT_MARGIN = 0.15  # [rad] from a joint's stops
# [m] Goals are sent without compensation and the zeros are not known yet. At full reach a sag of
# 0.1 rad is 4 cm, and so is a zero that is 5° off.
SCENE_MARGIN = 0.08
LINK_MARGIN = 0.008  # [m] between links; the jaw is never much further from the wrist
LEAST_REACH = 0.08  # [m] the tool stays in front of the base

MOVE_SPEEDS = (0.6, 1.6, 1.0, 2.0)  # [rad/s] peak, in turn
CREEP_SPEEDS = (0.03, 0.1, 0.2, 0.06)  # [rad/s] at a move's end, where Stribeck friction shows
STEP = 0.06  # [rad] either side of a pose; twice the widest published dead band and friction
ATTEMPTS = 300  # at each pose


class Excitation(NamedTuple):
    """Goals (n, 6), RATE a second. Rows from `validation_time` [s] on are not to be fitted."""

    goals: Matrix
    validation_time: float


def plan_excitation(
    limits: JointLimits,
    seconds: float = DEFAULT_SECONDS,
    scene: Scene | None = None,
    seed: int = 0,
    spec: RobotSpec = SO101,
) -> Excitation:
    """At most `seconds` of moves, creeps, holds, steps and swings, then a multisine to validate.

    Raises:
        FitError: the joint ranges or the scene leave no room for it.
    """
    if not LEAST_SECONDS <= seconds <= MOST_SECONDS:
        raise FitError(f"--seconds is {seconds:g}; give {LEAST_SECONDS:g} to {MOST_SECONDS:g}")
    space, rng = _FreeSpace(limits, scene or Scene(), spec), np.random.default_rng(seed)
    start = np.clip(named_pose("ready"), space.lower, space.upper)
    pieces = [space.first(lambda tries: _hold(space.pose(rng) if tries else start, 0.5))]
    budget = RATE * (seconds - VALIDATION_SECONDS)
    while True:
        here, turn = pieces[-1][-1], len(pieces) - 1
        station = space.first(lambda _, at=here, n=turn: _station(rng, space, at, n))
        if sum(map(len, pieces)) + len(station) > budget:
            break
        pieces.append(station)
    validation = space.first(lambda _: _validation(rng, here, space.pose(rng)))
    return Excitation(np.vstack([*pieces, validation]), sum(map(len, pieces)) / RATE)


class _FreeSpace:
    def __init__(self, limits: JointLimits, scene: Scene, spec: RobotSpec) -> None:
        self._model, self._clearance = ArmModel(spec=spec), Clearance(scene, spec=spec)
        own = [set(pair) <= set(self._clearance.spec.links) for pair in self._clearance.pairs]
        self._margins = np.where(own, LINK_MARGIN, SCENE_MARGIN)
        self._limits = JointLimits(limits.lower + LIMIT_MARGIN, limits.upper - LIMIT_MARGIN)
        self.lower = np.maximum(LOWER, self._limits.lower + 2 * STEP)
        self.upper = np.maximum(np.minimum(UPPER, self._limits.upper - 2 * STEP), self.lower)

    def pose(self, rng: Generator) -> Vector:
        return rng.uniform(self.lower, self.upper)

    def compact_pose(self, rng: Generator) -> Vector:
        poses = [self.pose(rng) for _ in range(12)]
        return min(poses, key=lambda q: self._model.mass_matrix(q)[0, 0])

    def first(self, draw: Callable[..., Matrix]) -> Matrix:
        """The first stretch of goals from `draw(attempt)` that is free throughout."""
        for attempt in range(ATTEMPTS):
            rows = draw(attempt)
            inside = (rows >= self._limits.lower).all() and (rows <= self._limits.upper).all()
            if inside and all(self._is_free(q) for q in rows[::-3]):
                return rows
        raise FitError(
            "there is no room to excite the arm within its joint ranges and clear of the scene; "
            "clear the space in front of it, and check that its calibration swept every joint fully"
        )

    def _is_free(self, q: Vector) -> bool:
        clear = (self._clearance.distances(q, SCENE_MARGIN) >= self._margins).all()
        return bool(clear and self._model.tool_position(q)[0] >= LEAST_REACH)


def _station(rng: Generator, space: _FreeSpace, start: Vector, turn: int) -> Matrix:
    """Go to a pose, creeping at the end; hold; then swing or step about it.

    Steps come where the arm is drawn in. There they shake it least, and so show the servo's own
    timing rather than the play and the flex of the structure.
    """
    swinging = turn % 2
    pose = space.pose(rng) if swinging else space.compact_pose(rng)
    creep_speed = CREEP_SPEEDS[turn % len(CREEP_SPEEDS)] * np.sign(pose - start)
    creep = pose + (_times(1.0) - 1.0) * creep_speed
    move = _move(start, creep[0], MOVE_SPEEDS[(turn + turn // 4) % len(MOVE_SPEEDS)])
    about = _swing(rng) if swinging else _steps(rng)
    return np.vstack([move, creep, _hold(pose, 0.3), pose + about, _hold(pose, 0.2)])


def _steps(rng: Generator) -> Matrix:
    """Each joint switches at its own times. Reversing at speed tells dead band from friction."""
    time = _times(2.0)[:, 0]
    switches = np.cumsum(rng.uniform(0.07, 0.3, (JOINT_COUNT, 30)), axis=1)
    sides = np.column_stack([(-1.0) ** np.searchsorted(at, time) for at in switches])
    return STEP * sides * rng.choice([-1.0, 1.0], JOINT_COUNT)


def _swing(rng: Generator) -> Matrix:
    """A sine that rises from about 0.7 to 2 Hz, well short of the structure's mode at 4 to 5."""
    time = _times(2.5)
    cycles = rng.uniform(0.8, 1.1, JOINT_COUNT) * (0.7 * time + 0.26 * time**2)
    size = 2 * STEP / (1.0 + 0.3 * time) * _fade(time, 0.2)
    return size * np.sin(2 * np.pi * cycles) * rng.choice([-1.0, 1.0], JOINT_COUNT)


def _validation(rng: Generator, start: Vector, pose: Vector) -> Matrix:
    """Unlike the rest: a drift to a new pose, with three sines a joint on top."""
    time = _times(VALIDATION_SECONDS)
    hertz = rng.uniform([[0.15], [0.4], [0.9]], [[0.3], [0.7], [1.5]], (3, JOINT_COUNT))
    phase = 2 * np.pi * (hertz * time[:, None] + rng.uniform(size=hertz.shape))
    waves = (0.035 / hertz * np.sin(phase)).sum(axis=1) * _fade(time, 1.0)
    return start + (pose - start) * _smooth_step(time / time[-1]) + waves


def _move(start: Vector, end: Vector, speed: float) -> Matrix:
    time = _times(max(1.5 * np.abs(end - start).max() / speed, 0.8))
    return start + (end - start) * _smooth_step(time / time[-1])


def _hold(pose: Vector, seconds: float) -> Matrix:
    return np.tile(pose, (round(seconds * RATE), 1))


def _times(seconds: float) -> Matrix:
    return np.arange(1, round(seconds * RATE) + 1)[:, None] / RATE


def _smooth_step(part: Matrix) -> Matrix:
    return part**2 * (3.0 - 2.0 * part)


def _fade(time: Matrix, seconds: float) -> Matrix:
    return _smooth_step(np.minimum(np.minimum(time, time[-1] - time) / seconds, 1.0))
