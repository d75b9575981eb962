"""A recording in memory, whatever file it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from so101_description.errors import So101Error
from so101_description.robot import JOINT_COUNT, JOINT_NAMES, Mask, Matrix, Vector
from so101_description.servo.profile import ServoSettings

ANGLES = ("target", "goal", "position")  # the kinds that are angles, best stand-in for a path first
FORCE_COLUMNS = ("tool_force_x", "tool_force_y", "tool_force_z", "grip_force")
EFFORT_KINDS = ("torque", "temperature_c")  # what a log has of each joint, if it has the forces

# Chosen limits, which keep a file's arrays near 1 GB at worst.
MAX_ROWS = 2_000_000  # five and a half hours at 100 Hz
MAX_BYTES = 1_000_000_000  # of a CSV file
MAX_DURATION = 24 * 3600.0  # [s]


class LogError(So101Error):
    """A recording or target file that cannot be used as it is."""


@dataclass(frozen=True, eq=False)
class Log:
    """Samples of the joints over time. A row's goal is the one written at that row's time."""

    time: Vector  # [s] (n,), increasing
    columns: Mapping[str, Matrix]  # kind ("goal", "position", ...) to (n, 6); NaN where absent
    settings: ServoSettings | None = None
    # [rad] already included in the angles
    zero_correction: Vector = field(default_factory=lambda: np.zeros(JOINT_COUNT))
    voltage: float | None = None  # [V] supply
    name: str = "log"  # for messages and reports: the file, and the episode if there is one
    goal_delay: float = 0.0  # [s] typically, from a row's time to the writing of its goal
    virtual: bool = False  # it comes from the simulated arm
    forces: Mapping[str, Vector] = field(default_factory=dict)  # [N] (n,), by FORCE_COLUMNS
    model: str | None = None  # of the robot, if the log tells that it is no SO-101

    def __len__(self) -> int:
        return len(self.time)

    @property
    def duration(self) -> float:
        return float(self.time[-1] - self.time[0]) if len(self) else 0.0

    @property
    def joints(self) -> tuple[str, ...]:
        """The names of the joints with any angle."""
        present = np.any([self.has(kind) for kind in ANGLES], axis=0)
        return tuple(name for name, here in zip(JOINT_NAMES, present, strict=True) if here)

    def has(self, kind: str) -> Mask:
        """Which joints have values of a kind."""
        if kind not in self.columns:
            return np.zeros(JOINT_COUNT, np.bool_)
        return np.asarray(~np.isnan(self.columns[kind]).all(axis=0))

    def column(self, kind: str) -> Matrix:
        """The (n, 6) values of a kind, with NaN for the joints that lack it."""
        if kind not in self.columns:
            return np.full((len(self), JOINT_COUNT), np.nan)
        return self.columns[kind]

    def rows(self, index: slice | Mask | NDArray[np.intp]) -> "Log":
        """The same log with only some of its rows."""
        columns = {kind: values[index] for kind, values in self.columns.items()}
        forces = {name: values[index] for name, values in self.forces.items()}
        return replace(self, time=self.time[index], columns=columns, forces=forces)


def bridge_gaps(time: Vector, values: Matrix, missing: Mask) -> None:
    """Interpolate the `missing` values in place, except in a column that has no others."""
    for column, gaps in zip(values.T, missing.T, strict=True):
        if gaps.any() and not gaps.all():
            column[gaps] = np.interp(time[gaps], time[~gaps], column[~gaps])


def check_row_count(count: int, name: str) -> None:
    if count > MAX_ROWS:
        raise LogError(
            f"{name} has {count:,} rows and the limit is {MAX_ROWS:,}; "
            "split it, or sample it less often"
        )
