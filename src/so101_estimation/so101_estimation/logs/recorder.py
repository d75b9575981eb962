"""Collecting a log while the arm runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.servo.profile import ServoSettings
from so101_description.servo.reading import Reading
from so101_estimation.logs.log import EFFORT_KINDS, FORCE_COLUMNS, Log, bridge_gaps

KINDS = ("goal", "position", "target", "load")
WIDTH = 3 + len(KINDS) * JOINT_COUNT  # after the time, the voltage and the last goal's time
FORCES_AT = WIDTH + len(EFFORT_KINDS) * JOINT_COUNT
BLOCK_ROWS = 4096  # rows are kept in blocks, so that no cycle waits for a long log to be copied


class Recorder:
    """Keeps one row of 216 bytes per cycle, or 344 with forces, and no Python object."""

    def __init__(
        self,
        settings: ServoSettings | None = None,
        zero_correction: Vector | None = None,
        virtual: bool = False,
        model: str | None = None,
    ) -> None:
        self.virtual, self._model = virtual, model
        # Set this before the first row: it gives the joints' torques, and then FORCE_COLUMNS.
        self.forces: Callable[[], Sequence[float]] | None = None
        self._settings = settings
        self._zero_correction = np.zeros(JOINT_COUNT)
        if zero_correction is not None:
            self._zero_correction[:] = zero_correction
        self._blocks: list[Matrix] = []
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, reading: Reading, goal: Vector, target: Vector | None = None) -> None:
        """Note a reading, the goal that answered it, and the target at that time."""
        index = self._count % BLOCK_ROWS
        if index == 0:
            self._blocks.append(np.empty((BLOCK_ROWS, self._width)))
        row = self._blocks[-1][index]
        row[0] = reading.time
        row[1] = reading.voltage[0]
        row[2] = reading.goal_time
        row[3:9] = goal
        row[9:15] = reading.position
        row[15:21] = np.nan if target is None else target
        row[21:27] = reading.load
        if self.forces is not None:
            forces = self.forces()
            row[27:33], row[33:39], row[39:] = forces[:6], reading.temperature_c, forces[6:]
        if self._count:
            row[9:15][~reading.fresh] = np.nan
        self._count += 1

    def log(self) -> Log:
        """The rows so far, with time counted from the first and lost replies interpolated."""
        log = self.rows(0, self._count)
        return replace(log, time=log.time - log.time[:1])

    def rows(self, start: int, stop: int) -> Log:
        """Some of the rows, on the port's clock. Another thread may call it while rows come in."""
        parts = [
            self._blocks[first // BLOCK_ROWS][max(start - first, 0) : stop - first]
            for first in range(start - start % BLOCK_ROWS, stop, BLOCK_ROWS)
        ]
        table = np.concatenate([np.empty((0, self._width)), *parts])
        time = table[:, 0]
        kinds = KINDS + EFFORT_KINDS if self.forces else KINDS
        columns = dict(zip(kinds, np.hsplit(table[:, 3:FORCES_AT], len(kinds)), strict=True))
        bridge_gaps(time, columns["position"], np.isnan(columns["position"]))
        delays = table[1:, 2] - time[:-1]  # each reading tells when the goal before it left
        return Log(
            time,
            columns,
            self._settings,
            self._zero_correction,
            _median(table[:, 1]) or None,  # a moving servo misreads its supply by volts
            goal_delay=_median(delays[delays >= 0]),
            virtual=self.virtual,
            forces=dict(zip(FORCE_COLUMNS, table[:, FORCES_AT:].T, strict=False)),
            model=self._model,
        )

    @property
    def _width(self) -> int:
        return FORCES_AT + len(FORCE_COLUMNS) if self.forces else WIDTH


def _median(values: Vector) -> float:
    return float(np.median(values)) if len(values) else 0.0
