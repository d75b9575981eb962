"""Seeded paths in five families, all clear of the table and of the arm itself."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove, Target, preview
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import ARM, JOINT_COUNT, Matrix, Vector

# [rad] Every pose in this box keeps the gripper above the table.
LOWER = np.array([-0.8, -0.9, -0.7, -0.2, -1.0, 0.1])
UPPER = np.array([0.8, 0.1, 0.25, 0.9, 1.0, 0.9])
RMS_SPEED = 0.4  # [rad/s] over the five arm joints, as in teleoperated episodes
ROW_RATE = 100  # [Hz]
POLICY_RATE = 30  # [Hz] LeRobot's usual frame rate
POLICY_JITTER = 0.001  # [rad] of each action
CREEP_SPEEDS = (0.012, 0.08)  # [rad/s] where a real joint cogs and moves in jerks


def _pose(rng: Generator) -> Vector:
    return rng.uniform(LOWER, UPPER)


def _rows(duration: float, rate: float = ROW_RATE) -> Vector:
    return np.arange(round(duration * rate) + 1) / rate


def _waves(rng: Generator, time: Vector, frequencies: Matrix, sizes: Matrix) -> Matrix:
    """Sines about the box's middle that fade in over a second, scaled to RMS_SPEED."""
    phases = rng.uniform(0.0, 2 * np.pi, frequencies.shape)
    waves = (sizes * np.sin(2 * np.pi * frequencies * time[:, None, None] + phases)).sum(axis=1)
    fade = np.clip(time, 0.0, 1.0)
    waves *= (fade**3 * (10 - 15 * fade + 6 * fade**2))[:, None]
    waves *= RMS_SPEED / np.sqrt(np.mean(np.gradient(waves, time, axis=0)[:, ARM] ** 2))
    reach = 0.5 * (UPPER - LOWER)
    return 0.5 * (LOWER + UPPER) + waves * np.minimum(1.0, reach / np.abs(waves).max(axis=0))


def hold(rng: Generator, duration: float) -> SampledTarget:
    """One pose."""
    return SampledTarget(np.array([0.0, duration]), np.tile(_pose(rng), (2, 1)))


def point_to_point(rng: Generator, duration: float) -> SampledTarget:
    """Minimum-jerk moves that peak at 1 to 2 rad/s, with pauses."""
    pose = _pose(rng)
    pieces: list[Target] = [HoldTarget(pose, 0.3)]
    while Chain(pieces).duration < duration:
        start, pose = pose, _pose(rng)
        pieces.append(QuinticMove.within(start, pose, rng.uniform(1.0, 2.0), 8.0))
        pieces.append(HoldTarget(pose, rng.uniform(0.2, 0.6)))
    path = Chain(pieces)
    time = _rows(path.duration)
    return SampledTarget(time, preview(path, time)[0])


def multisine(rng: Generator, duration: float) -> SampledTarget:
    """Four sines a joint, from 0.1 to 1.2 Hz, of equal speed."""
    bands = np.array([[0.1, 0.2], [0.2, 0.4], [0.4, 0.7], [0.7, 1.2]])
    frequencies = rng.uniform(bands[:, :1], bands[:, 1:], (len(bands), JOINT_COUNT))
    time = _rows(duration)
    return SampledTarget(time, _waves(rng, time, frequencies, 1.0 / frequencies))


def policy_like(rng: Generator, duration: float) -> SampledTarget:
    """A random wander with content up to 2.5 Hz, as 30 slightly noisy actions a second."""
    frequencies = np.exp(rng.uniform(np.log(0.1), np.log(2.5), (16, JOINT_COUNT)))
    time = _rows(duration, POLICY_RATE)
    rows = _waves(rng, time, frequencies, 1.0 / (frequencies * (1.0 + frequencies**2)))
    return SampledTarget(time, rows + rng.normal(0.0, POLICY_JITTER, rows.shape))


def creep(rng: Generator, duration: float) -> SampledTarget:
    """Each joint at one slow speed, out for half of the time and then back."""
    start, time = _pose(rng), _rows(duration)
    way = np.sign(0.5 * (LOWER + UPPER) - start)
    slowest, fastest = np.log(CREEP_SPEEDS)
    speed = way * np.exp(rng.uniform(slowest, fastest, JOINT_COUNT))
    rounded = np.tanh(time / 0.2) * np.tanh((0.5 * duration - time) / 0.2)
    travel = np.cumsum(rounded * np.tanh((duration - time) / 0.2)) / ROW_RATE
    return SampledTarget(time, np.clip(start + np.outer(travel, speed), LOWER, UPPER))


FAMILIES: dict[str, Callable[[Generator, float], SampledTarget]] = {
    "hold": hold,
    "point-to-point": point_to_point,
    "multisine": multisine,
    "policy-like": policy_like,
    "creep": creep,
}
MOVING_FAMILIES = ("point-to-point", "multisine", "policy-like")


def make_path(family: str, seed: int, duration: float = 8.0) -> SampledTarget:
    """The path of a family for a seed. It lasts `duration` [s], or until its last move ends."""
    return FAMILIES[family](np.random.default_rng([seed, list(FAMILIES).index(family)]), duration)
