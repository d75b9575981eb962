"""From the rows of a user's file to a target that the arm may follow."""

import math
from pathlib import Path

import numpy as np

from so101.session.loop import Session
from so101.session.output import say
from so101_controllers.targets.sampled import SampledTarget, limit_speed
from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES, JointLimits, Matrix, Vector
from so101_estimation.logs import read_path

# [rad] Recordings from another arm overshoot this one's range by the difference of their zeros.
FURTHEST_OUTSIDE = 0.35
SLOWEST_SPEED, FASTEST_SPEED = 0.01, 10.0  # factors on a path's own pace
TOP_SPEED_SHARE = 0.9  # of the guard's speed limit, which leaves the goals room to lead


def read_target(
    session: Session,
    file: Path,
    speed: float = 1.0,
    episode: int | None = None,
    units: str | None = None,
    namespace: str | None = None,
) -> tuple[SampledTarget, SampledTarget]:
    """The path that a file asks for, and the one that this arm may follow. Nothing moves."""
    check_speed(speed)
    arm = session.arm
    time, rows = read_path(file, episode, units, arm.limits, namespace)
    asked = with_held_joints(time / speed, rows, session.position)
    path = feasible_path(asked, arm.limits, TOP_SPEED_SHARE * arm.guard.limits.speed, str(file))
    session.check_path(path.position)
    return asked, path


def check_speed(speed: float) -> None:
    if not SLOWEST_SPEED <= speed <= FASTEST_SPEED:
        raise So101Error(
            f"--speed {speed:g} is out of range; give a factor from "
            f"{SLOWEST_SPEED:g} to {FASTEST_SPEED:g}, where 1 is the path's own pace"
        )


def feasible_path(
    asked: SampledTarget, limits: JointLimits, max_speed: float, name: str
) -> SampledTarget:
    """`asked`, clipped to the arm's range and to `max_speed` [rad/s], with a word on each cut.

    Raises:
        So101Error: a joint goes so far out of range that the path cannot be meant for this arm.
    """
    rows = np.clip(asked.position, *limits)
    outside = np.abs(asked.position - rows)
    row, joint = np.unravel_index(outside.argmax(), outside.shape)
    if outside[row, joint] > FURTHEST_OUTSIDE:
        raise So101Error(
            f"{name}: {JOINT_NAMES[joint]} reaches {asked.position[row, joint]:.3g} rad in row "
            f"{row + 1}, but this arm's range is {limits.lower[joint]:.2f} to "
            f"{limits.upper[joint]:.2f} rad; if the file is in degrees pass --units deg, "
            "or else check the path and the calibration"
        )
    if outside[row, joint] > math.radians(0.5):
        say(
            f"The path leaves the arm's range, by up to {math.degrees(outside[row, joint]):.1f}° "
            f"at {JOINT_NAMES[joint]}. The arm stays within its range."
        )
    limited = limit_speed(asked.time, rows, max_speed)
    if not np.allclose(limited, rows, rtol=0.0, atol=0.01):
        say(f"The path is faster than {max_speed:g} rad/s in places, and the arm trails it there.")
    return asked if np.array_equal(limited, asked.position) else SampledTarget(asked.time, limited)


def with_held_joints(time: Vector, rows: Matrix, pose: Vector) -> SampledTarget:
    """The rows as a target, in which joints that they leave out (NaN) stay at `pose`."""
    return SampledTarget(time, np.where(np.isnan(rows), pose, rows))
