"""Collecting a log while the arm runs."""

import numpy as np

from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.servo.profile import ServoSettings
from so101_description.servo.reading import Reading
from so101_estimation.logs.log import Log, bridge_gaps

KINDS = ("goal", "position", "target", "load")
BLOCK_ROWS = 4096  # rows are kept in blocks, so that no cycle waits for a long log to be copied


class Recorder:
    """Keeps one row of 216 bytes per cycle, and no Python object."""

    def __init__(
        self, settings: ServoSettings | None = None, zero_correction: Vector | None = None
    ) -> None:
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
            self._blocks.append(np.empty((BLOCK_ROWS, 3 + len(KINDS) * JOINT_COUNT)))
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
        if not self._count:
            columns = {kind: np.empty((0, JOINT_COUNT)) for kind in KINDS}
            return Log(np.empty(0), columns, self._settings, self._zero_correction)
        table = np.concatenate(self._blocks)[: self._count]
        columns = dict(zip(KINDS, np.hsplit(table[:, 3:], len(KINDS)), strict=True))
        bridge_gaps(table[:, 0], columns["position"], np.isnan(columns["position"]))
        # The median, because a moving servo misreads its supply by volts.
        voltage = float(np.median(table[:, 1])) or None
        time = table[:, 0] - table[0, 0]
        delays = table[1:, 2] - table[:-1, 0]  # each reading tells when the goal before it left
        delays = delays[delays >= 0]
        delay = float(np.median(delays)) if len(delays) else 0.0
        return Log(time, columns, self._settings, self._zero_correction, voltage, goal_delay=delay)
