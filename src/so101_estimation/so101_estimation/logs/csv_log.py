"""Writing target and log CSV files, and the columns that say what a log was recorded under."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields, replace
from pathlib import Path

import numpy as np

from so101_description.files import keep_if_real, replacing
from so101_description.robot import JOINT_COUNT, JOINT_NAMES, SO100, Matrix, Vector, spec_of
from so101_description.servo.profile import ServoSettings
from so101_estimation.logs import checks
from so101_estimation.logs.log import Log, LogError

# What a log was recorded under stands in every row, so that any cut of the file keeps it.
SETTING_COLUMNS = tuple(f"servo_{setting.name}" for setting in fields(ServoSettings))
VOLTAGE_COLUMN, DELAY_COLUMN = "supply_voltage", "goal_delay"
VIRTUAL_COLUMN = "virtual"  # 1 in a file that comes from the simulated arm
SO100_COLUMN = "is_so100"  # 1 in a file that comes from that arm
CONSTANT_COLUMNS = (*SETTING_COLUMNS, VOLTAGE_COLUMN, DELAY_COLUMN, VIRTUAL_COLUMN, SO100_COLUMN)
ZERO_KIND = "zero_correction"
WRITE_BLOCK_ROWS = 4096


def write_log(path: str | Path, log: Log) -> None:
    """Write a log CSV. An existing file is replaced only once the new one is complete."""
    names = column_names(log)
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(names) + "\n")
        for start in range(0, len(log), WRITE_BLOCK_ROWS):
            file.write(rows_text(log.rows(slice(start, start + WRITE_BLOCK_ROWS)), names))


def write_path(path: str | Path, time: Vector, position: Matrix, virtual: bool = False) -> None:
    """Write a target CSV: a time [s] and six angles [rad] in each row."""
    names = ["time", *JOINT_NAMES, *[VIRTUAL_COLUMN] * virtual]
    cells = ",".join(["%.6f"] * (1 + JOINT_COUNT) + ["1"] * virtual)
    with replacing(path) as draft:
        rows = np.column_stack([time, position])
        np.savetxt(draft, rows, cells, header=",".join(names), comments="")
        if virtual:
            keep_if_real(Path(path))


def column_names(log: Log) -> list[str]:
    """The header of a log's file."""
    series = [
        f"{JOINT_NAMES[j]}.{kind}" for kind in log.columns for j in np.flatnonzero(log.has(kind))
    ]
    return ["time", *series, *log.forces, *_constants(log)]


def rows_text(log: Log, names: Sequence[str]) -> str:
    """A log's rows under the header `names`, which may be that of an earlier part of it."""
    constants, series, cells = _constants(log), [log.time], ["%.6f"]
    for name in names[1:]:
        joint, _, kind = name.partition(".")
        if kind in log.columns:
            series.append(log.columns[kind][:, JOINT_NAMES.index(joint)])
            cells.append("%g" if kind == "temperature_c" else "%.6f")
        elif name in log.forces:
            series.append(log.forces[name])
            cells.append("%.2f")
        else:
            cells.append(f"{constants.get(name, 0):.6g}")
    row = ",".join(cells) + "\n"
    return "".join(row % tuple(of) for of in np.column_stack(series).tolist()).replace("nan", "")


def _constants(log: Log) -> dict[str, float]:
    stated = {VOLTAGE_COLUMN: log.voltage, DELAY_COLUMN: log.goal_delay}
    for joint, zero in zip(JOINT_NAMES, log.zero_correction, strict=True):
        stated[f"{joint}.{ZERO_KIND}"] = zero
    stated[VIRTUAL_COLUMN] = log.virtual
    stated[SO100_COLUMN] = spec_of(log.model).xacro == SO100.xacro
    settings = zip(SETTING_COLUMNS, astuple(log.settings), strict=True) if log.settings else ()
    return dict(settings) | {name: value for name, value in stated.items() if value}


def with_constants(log: Log, columns: Mapping[str, Vector], place: checks.Place) -> Log:
    """The log, with what a file's CONSTANT_COLUMNS say."""

    def median(name: str, low: float, high: float, unit: str) -> float:
        """A streamed log states it afresh as it goes. 0 if the column is empty."""
        column = columns.get(name, np.empty(0))
        value = 0.0 if np.isnan(column).all() else float(np.nanmedian(column))
        if not low <= value <= high:
            raise LogError(f"{place(0)}: {name} is {value:g}; give it in {unit}")
        return value

    return replace(
        log,
        settings=_settings(columns, place) or log.settings,
        voltage=median(VOLTAGE_COLUMN, 0.0, 20.0, "volts") or None,
        goal_delay=median(DELAY_COLUMN, -1.0, 1.0, "seconds"),
        virtual=bool(np.nansum(columns.get(VIRTUAL_COLUMN, 0.0))),
        model=SO100.model if np.nansum(columns.get(SO100_COLUMN, 0.0)) else None,
    )


def _settings(columns: Mapping[str, Vector], place: checks.Place) -> ServoSettings | None:
    if not all(name in columns for name in SETTING_COLUMNS):
        return None
    for name in SETTING_COLUMNS:
        column = columns[name]
        wrong = (column != column[0]) & ~np.isnan(column)
        wrong[0] = column[0] not in range(256)
        if wrong.any():
            row = int(np.argmax(wrong))
            raise LogError(
                f"{place(row)}: {name} is {checks.number(column[row])}, but a log has one "
                "register value from 0 to 255 throughout; correct it, or split the log there"
            )
    return ServoSettings(*(int(columns[name][0]) for name in SETTING_COLUMNS))
