"""What every recording must satisfy. Each refusal names the place, the value and the fix."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from so101_description.robot import GRIPPER, JOINT_NAMES, Matrix, Vector
from so101_estimation.logs.log import MAX_DURATION, LogError
from so101_estimation.logs.units import Units

Place: TypeAlias = Callable[[int], str]  # a row's place in its file: "path.csv, line 12"

LARGEST_ANGLE = 3.5  # [rad] wrist_roll's half turn, with room for a zero correction and a gap
# A servo reaches 5.4 rad/s, and a real teleoperated recording 6.7 rad/s.
IMPOSSIBLE_SPEED = 8.0  # [rad/s]
# A step or a late sample is fast for one interval and noise goes nowhere; these rule out both.
SUSTAINED_INTERVALS = 3
SUSTAINED_TRAVEL = 0.5  # [rad]


def check_time(time: Vector, place: Place) -> None:
    if not np.isfinite(time).all():
        row = int(np.argmin(np.isfinite(time)))
        raise LogError(f"{place(row)}: time is {number(time[row])}; give every row a time")
    stuck = np.flatnonzero(np.diff(time) <= 0) + 1
    if len(stuck):
        before, now = time[stuck[0] - 1], time[stuck[0]]
        fault = (
            f"time runs backwards, from {number(before)} to {number(now)} s; "
            "sort the rows by time, or split the file there"
            if now < before
            else f"time repeats, at {number(now)} s; time must increase, "
            "so delete one of the two rows or write more decimals"
        )
        raise LogError(f"{place(stuck[0])}: {fault}")
    if time[-1] - time[0] > MAX_DURATION:
        row = int(np.argmax(time - time[0] > MAX_DURATION))
        raise LogError(
            f"{place(row)}: time {number(time[row])} is past the limit of "
            f"{MAX_DURATION / 3600:.0f} hours from the first row; give time in seconds"
        )


def check_finite(values: Matrix, joints: list[int], place: Place) -> None:
    """Refuse NaN and infinity in the joints that a recording has."""
    bad = np.argwhere(~np.isfinite(values[:, joints]))
    if len(bad):
        row, joint = bad[0, 0], joints[bad[0, 1]]
        raise LogError(
            f"{place(row)}: {JOINT_NAMES[joint]} is {number(values[row, joint])}; "
            "repair or remove that sample"
        )


def check_range(values: Matrix, units: Units, place: Place) -> None:
    """Refuse values that no joint can have in these units, whatever its calibration."""
    largest, unit, remedy = {
        Units.RAD: (LARGEST_ANGLE, "radians", "if the file is in degrees, use --units deg"),
        Units.DEG: (np.degrees(LARGEST_ANGLE), "degrees", "correct the value, or --units"),
        Units.PERCENT: (100.01, "percent", "if the file is in degrees, use --units deg"),
    }[units]
    beyond = np.abs(values) > largest
    if units is Units.PERCENT:
        beyond[:, GRIPPER] = np.abs(values[:, GRIPPER] - 50) > 60  # old recordings overshoot 0..100
    if beyond.any():
        row, joint = np.argwhere(beyond)[0]
        raise LogError(
            f"{place(row)}: {JOINT_NAMES[joint]} is {number(values[row, joint])}, "
            f"beyond any joint's range in {unit}; {remedy}"
        )


def check_speed(time: Vector, angles: Matrix, place: Place) -> None:
    """Refuse small values in degrees, which as radians move faster than any servo can."""
    intervals = np.diff(time)
    for name, angle in zip(JOINT_NAMES, angles.T, strict=True):
        speed = np.diff(angle) / intervals
        direction = (speed > IMPOSSIBLE_SPEED).astype(np.int8) - (speed < -IMPOSSIBLE_SPEED)
        edges = np.flatnonzero(np.diff(direction, prepend=0, append=0))
        first, last = edges[:-1], edges[1:]
        travel = np.abs(angle[last] - angle[first])
        sustained = (last - first >= SUSTAINED_INTERVALS) & (travel > SUSTAINED_TRAVEL)
        runs = np.flatnonzero(sustained & (direction[first] != 0))
        if len(runs):
            start, end = first[runs[0]], last[runs[0]]
            duration = time[end] - time[start]
            raise LogError(
                f"{place(start)}: {name} goes from {number(angle[start])} to {number(angle[end])} "
                f"in {duration:.3g} s, which in radians is {travel[runs[0]] / duration:.0f} rad/s, "
                "and a servo reaches about 5; if the file is in degrees, use --units deg, "
                "and if it really is in radians, --units rad"
            )


def number(value: float) -> str:
    return "NaN" if np.isnan(value) else f"{value:.15g}"
