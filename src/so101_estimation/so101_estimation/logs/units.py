"""The units in which files give angles."""

from enum import StrEnum

import numpy as np

from so101_description.robot import ARM, GRIPPER, GRIPPER_CLOSED, TICK, JointLimits, Matrix
from so101_estimation.logs.log import LogError

LEROBOT_TICK_DEG = 360 / 4095  # LeRobot divides a turn by 4095, not 4096
GRIPPER_OPEN = 1.7453  # [rad] the URDF's limit; stands in where there is no calibration


class Units(StrEnum):
    RAD = "rad"
    DEG = "deg"
    PERCENT = "percent"


def parse_units(units: str | None) -> Units | None:
    try:
        return None if units is None else Units(units)
    except ValueError:
        raise LogError(f"unknown units {units!r}; use {', '.join(Units)}") from None


def from_percent(values: Matrix, limits: JointLimits | None, name: str) -> Matrix:
    """LeRobot's -100..100 of each arm joint's range, and 0..100 of the gripper's, in radians."""
    if limits is None:
        raise LogError(
            f"{name} is in percent of each joint's range, so it needs the arm's ranges; "
            "add --calibration"
        )
    fraction = (values + 100) / 200
    fraction[:, GRIPPER] = values[:, GRIPPER] / 100
    return limits.lower + fraction * (limits.upper - limits.lower)


def from_lerobot_degrees(values: Matrix, limits: JointLimits | None) -> Matrix:
    """LeRobot's degrees from the middle of each range, and the gripper's 0..100, in radians."""
    angles = values * (TICK / LEROBOT_TICK_DEG)
    closed, opened = GRIPPER_CLOSED, GRIPPER_OPEN
    if limits is not None:
        angles[:, ARM] += (limits.lower + limits.upper)[ARM] / 2
        closed, opened = limits.lower[GRIPPER], limits.upper[GRIPPER]
    angles[:, GRIPPER] = closed + values[:, GRIPPER] / 100 * (opened - closed)
    return angles


def are_lerobot_degrees(values: Matrix) -> bool:
    """Whether readings can only be degrees: past ±100, or all on LeRobot's grid of ticks.

    Percent has its own grid for each joint, which matches only a range of exactly 2275 ticks.
    """
    arm = values[:, ARM]
    if (np.abs(arm) > 100.01).any():
        return True
    # Half ticks, because the middle of a range may lie between two.
    grids = [np.unique(joint[~np.isnan(joint)]) * 2 / LEROBOT_TICK_DEG for joint in arm.T]
    moving = sum(len(grid) >= 10 for grid in grids)
    return moving >= 2 and all(np.allclose(grid, grid.round(), 0, 0.002) for grid in grids)
