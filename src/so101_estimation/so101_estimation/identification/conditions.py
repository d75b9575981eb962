"""The conditions under which logs were recorded, and how much of them a fit uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from so101_description.servo.profile import LEROBOT_SETTINGS, VOLTAGE_TOLERANCE, ServoSettings
from so101_description.servo.profile_file import RANGES
from so101_estimation.identification.screening import FitError
from so101_estimation.logs import Log

# More adds time but little certainty. These keep a fit within about a minute and 500 MB.
MAX_ROWS = 60_000
MAX_SECONDS = 900.0
PIECE = 20.0  # [s] of the stretches that are chosen from longer recordings


@dataclass(frozen=True)
class Conditions:
    """What the user knows about the recordings. None: as the logs say, else as fitted or stock."""

    p: int | None = None
    acceleration: int | None = None  # the ramp's register
    voltage: float | None = None  # [V]
    payload: float | None = None  # [kg] at the tool

    def __post_init__(self) -> None:
        ranges = {**RANGES, "p": (1, 254, ""), "acceleration": (0, 254, "")}
        for name, value in vars(self).items():
            low, high, unit = ranges[name]
            if value is not None and not low <= value <= high:
                raise FitError(f"{name} is {value}; give {low:g} to {high:g} {unit}".rstrip())

    def acceleration_of(self, log: Log) -> int:
        stated = (log.settings or LEROBOT_SETTINGS).acceleration
        return stated if self.acceleration is None else self.acceleration


def shared_conditions(
    logs: Sequence[Log], given: Conditions, notes: list[str]
) -> tuple[ServoSettings, float | None]:
    """The servo gains and the supply voltage of all the logs. Refuses a mixture."""
    gains = {replace(log.settings, acceleration=0): log.name for log in logs if log.settings}
    if len(gains) > 1:
        listed = "; ".join(f"P {s.p}, I {s.i}, D {s.d} in {name}" for s, name in gains.items())
        raise FitError(f"the logs have different servo gains ({listed}); fit them separately")
    settings = next(iter(gains), ServoSettings())
    if given.p is not None:
        settings = replace(settings, p=given.p)
    elif not gains:
        notes.append("The logs record no servo gains; LeRobot's P 16, I 0, D 32 are assumed.")
    if settings.i or not settings.p:
        raise FitError(
            f"the logs were recorded with P = {settings.p} and I = {settings.i}, and the joint "
            "equation needs some P and no I; record them again with I = 0"
        )
    voltages = [log.voltage for log in logs if log.voltage]
    if voltages and max(voltages) > (1 + 2 * VOLTAGE_TOLERANCE) * min(voltages):
        raise FitError(
            f"the logs have different supplies, {min(voltages):.1f} to {max(voltages):.1f} V; "
            "fit them separately"
        )
    return settings, given.voltage or (float(np.mean(voltages)) if voltages else None)


def thinned(logs: Sequence[Log], notes: list[str]) -> tuple[list[Log], list[int]]:
    """The logs, or evenly spread stretches in which they move; and the log that each is from."""
    total = sum(log.duration for log in logs)
    if total <= MAX_SECONDS and sum(map(len, logs)) <= MAX_ROWS:
        return list(logs), list(range(len(logs)))
    pieces = []
    for index, log in enumerate(logs):
        cuts = np.flatnonzero(np.diff((log.time - log.time[0]) // PIECE)) + 1
        for first, last in zip([0, *cuts], [*cuts, len(log)], strict=True):
            piece = log.rows(slice(first, last))
            if len(piece) >= 10 and np.nansum(np.abs(np.diff(piece.column("goal"), axis=0))) > 0.1:
                pieces.append((piece, index))
    if not pieces:
        raise FitError("the goals hardly change in these logs; record a run in which they do")
    seconds, rows = np.sum([(piece.duration, len(piece)) for piece, _ in pieces], axis=0)
    count = max(1, int(len(pieces) * min(1.0, MAX_SECONDS / seconds, MAX_ROWS / rows)))
    kept = [pieces[i] for i in np.linspace(0, len(pieces) - 1, count).astype(int)]
    used = sum(piece.duration for piece, _ in kept)
    notes.append(f"{used:.0f} s of the {total:.0f} s are fitted, spread over all of the motion.")
    return [piece for piece, _ in kept], [index for _, index in kept]
