"""Collecting a log while the arm runs."""

from dataclasses import replace

import numpy as np

from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.servo.profile import ServoSettings
from so101_description.servo.reading import Reading
from so101_estimation.logs.log import Log, bridge_gaps

KINDS = ("goal", "position", "target", "load")
WIDTH = 3 + len(KINDS) * JOINT_COUNT  # after the time, the voltage and the last goal's time
BLOCK_ROWS = 4096  # rows are kept in blocks, so that no cycle waits for a long log to be copied


class Recorder:
    """Keeps one row of 216 bytes per cycle, and no Python object."""

    def __init__(
        self,
        settings: ServoSettings | None = None,
        zero_correction: Vector | None = None,
        virtual: bool = False,
    ) -> None:
        self.virtual = virtual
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
            self._blocks.append(np.empty((BLOCK_ROWS, WIDTH)))
        row = self._blocks[-1][index]
        row[0] = reading.time
        row[1] = reading.voltage[0]
        row[2] = reading.goal_time
        row[3:9] = goal
        row[9:15] = reading.position
        row[15:21] = np.nan if target is None else target
        row[21:27] = reading.load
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
        table = np.concatenate([np.empty((0, WIDTH)), *parts])
        time = table[:, 0]
        columns = dict(zip(KINDS, np.hsplit(table[:, 3:], len(KINDS)), strict=True))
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
        )


def _median(values: Vector) -> float:
    return float(np.median(values)) if len(values) else 0.0
