"""Target and log CSV files."""

import difflib
from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from so101_description.files import keep_if_real, replacing
from so101_description.robot import JOINT_COUNT, JOINT_NAMES, JointLimits, Matrix, Vector
from so101_description.servo.profile import ServoSettings
from so101_estimation.logs import checks
from so101_estimation.logs.log import ANGLES, Log, LogError
from so101_estimation.logs.table import Heading, Table, TableFile
from so101_estimation.logs.units import Units, from_percent

TIME_NAMES = ("time", "timestamp", "t")
ANGLE_SUFFIXES = (*ANGLES, "pos")  # the last is LeRobot's for a position
SECONDS_PER = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3}
HEADING_UNITS = {
    **dict.fromkeys(("rad", "radians"), Units.RAD),
    **dict.fromkeys(("deg", "degrees", "°"), Units.DEG),
    **dict.fromkeys(("percent", "%"), Units.PERCENT),
}
# What a log was recorded under stands in every row, so that any cut of the file keeps it.
SETTING_COLUMNS = tuple(f"servo_{setting.name}" for setting in fields(ServoSettings))
VOLTAGE_COLUMN, DELAY_COLUMN = "supply_voltage", "goal_delay"
VIRTUAL_COLUMN = "virtual"  # 1 in a file that comes from the simulated arm
ZERO_KIND = "zero_correction"
WRITE_BLOCK_ROWS = 4096

Key = tuple[str, int | None]  # a kind and its joint, or the name of a column without a joint


def read_csv(path: Path, units: Units | None, limits: JointLimits | None) -> Log:
    """A log CSV, or a target CSV as a log that has only targets."""
    file = TableFile(path, _is_known, "'time,shoulder_pan,shoulder_lift'")
    keys = _keys(file)
    is_log = any(kind in ("goal", "position") for kind, _ in keys)
    required = ("time", "goal", "position") if is_log else ("time", "target")
    optional = [column for (kind, _), column in keys.items() if kind not in required]
    table = file.read(list(keys.values()), optional, may_be_cut=is_log)
    values = dict(zip(keys, table.values.T, strict=True))

    time = values["time", None] * _seconds_per_unit(file, keys["time", None])
    checks.check_time(time, table.place)
    columns: dict[str, Matrix] = {}
    for (kind, joint), column in values.items():
        if joint is not None:
            if kind not in columns:
                columns[kind] = np.full((len(time), JOINT_COUNT), np.nan)
            columns[kind][:, joint] = column

    headings = [file.headings[column] for (kind, _), column in keys.items() if kind in ANGLES]
    units = stated_units(headings, units, file.header_place)
    for kind in (kind for kind in ANGLES if kind in columns):
        checks.check_range(columns[kind], units or Units.RAD, table.place)
        if units is Units.DEG:
            np.radians(columns[kind], out=columns[kind])
        elif units is Units.PERCENT:
            columns[kind] = from_percent(columns[kind], limits, str(path))
    # A controller's goals may jump about, so they are judged only where they stand alone.
    judged = next(kind for kind in ("position", "target", "goal") if kind in columns)
    if units is None:
        checks.check_speed(time, columns[judged], table.place)

    zeros = np.nan_to_num(columns.pop(ZERO_KIND, np.zeros((1, JOINT_COUNT)))[0])
    voltage = _constant(values, table, VOLTAGE_COLUMN, 0.0, 20.0, "volts") or None
    delay = _constant(values, table, DELAY_COLUMN, -1.0, 1.0, "seconds")
    virtual = bool(np.nansum(values.get((VIRTUAL_COLUMN, None), 0.0)))
    return Log(time, columns, _settings(values, table), zeros, voltage, str(path), delay, virtual)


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
    return ["time", *series, *_constants(log)]


def rows_text(log: Log, names: Sequence[str]) -> str:
    """A log's rows under the header `names`, which may be that of an earlier part of it."""
    constants, series, cells = _constants(log), [log.time], ["%.6f"]
    for name in names[1:]:
        joint, _, kind = name.partition(".")
        if kind in log.columns:
            series.append(log.columns[kind][:, JOINT_NAMES.index(joint)])
        cells.append("%.6f" if kind in log.columns else f"{constants.get(name, 0):.6g}")
    row = ",".join(cells) + "\n"
    return "".join(row % tuple(of) for of in np.column_stack(series).tolist()).replace("nan", "")


def _constants(log: Log) -> dict[str, float]:
    stated = {VOLTAGE_COLUMN: log.voltage, DELAY_COLUMN: log.goal_delay}
    for joint, zero in zip(JOINT_NAMES, log.zero_correction, strict=True):
        stated[f"{joint}.{ZERO_KIND}"] = zero
    stated[VIRTUAL_COLUMN] = log.virtual
    settings = zip(SETTING_COLUMNS, astuple(log.settings), strict=True) if log.settings else ()
    return dict(settings) | {name: value for name, value in stated.items() if value}


def _is_known(name: str) -> bool:
    return name in TIME_NAMES or name.partition(".")[0] in JOINT_NAMES


def _keys(file: TableFile) -> dict[Key, int]:
    """What each column holds. A log may carry columns of its own; a target only remarks."""
    parts = [heading.name.partition(".") for heading in file.headings]
    is_log = any(kind in ANGLE_SUFFIXES for _, _, kind in parts)
    keys: dict[Key, int] = {}
    key: Key
    for column, (stem, _, kind) in enumerate(parts):
        heading = file.headings[column]
        if stem in JOINT_NAMES:
            key = ({"": "target", "pos": "position"}.get(kind, kind), JOINT_NAMES.index(stem))
        elif heading.name in TIME_NAMES:
            if heading.name != "time" and any(other.name == "time" for other in file.headings):
                continue
            key = ("time", None)
        elif heading.name in (*SETTING_COLUMNS, VOLTAGE_COLUMN, DELAY_COLUMN, VIRTUAL_COLUMN):
            key = (heading.name, None)
        elif (is_log and kind not in ANGLE_SUFFIXES) or not (stem and file.holds_numbers(column)):
            continue
        else:
            close = difflib.get_close_matches(stem, ("time", *JOINT_NAMES), n=1)
            raise LogError(
                f"{file.header_place}: unknown joint {heading.text!r}"
                + (f" (did you mean {close[0]}?)" if close else "")
                + f"; rename or delete that column. A file has time and any of "
                f"{', '.join(JOINT_NAMES)}"
            )
        if key in keys:
            raise LogError(f"{file.header_place}: {heading.text} appears twice; delete one of them")
        keys[key] = column
    if ("time", None) not in keys:
        raise LogError(f"{file.header_place}: there is no column 'time'; add one, in seconds")
    if not any(kind in ANGLES for kind, _ in keys):
        raise LogError(
            f"{file.header_place}: no column holds a joint's angle; name them as in "
            "'shoulder_pan' for a target, or 'shoulder_pan.goal,shoulder_pan.position' for a log"
        )
    return keys


def _seconds_per_unit(file: TableFile, column: int) -> float:
    heading = file.headings[column]
    if heading.unit not in SECONDS_PER:
        raise LogError(f"{file.header_place}: unknown unit in {heading.text!r}; use s or ms")
    return SECONDS_PER[heading.unit]


def stated_units(headings: list[Heading], units: Units | None, place: str) -> Units | None:
    """The one unit that `--units` and headings such as "gripper (deg)" agree on, if any."""
    stated = [heading for heading in headings if heading.unit]
    for heading in stated:
        if heading.unit not in HEADING_UNITS:
            raise LogError(f"{place}: unknown unit in {heading.text!r}; use rad, deg or percent")
    found = {HEADING_UNITS[heading.unit] for heading in stated}
    if units is not None:
        found.add(units)
    elif stated and len(stated) < len(headings):
        found.add(Units.RAD)
    if len(found) > 1:
        other = f"--units {units}" if units else "the other joints"
        odd = next(h for h in stated if HEADING_UNITS[h.unit] is not (units or Units.RAD))
        raise LogError(f"{place}: {odd.text!r} disagrees with {other}; use one unit throughout")
    return found.pop() if found else None


def _constant(
    values: dict[Key, Matrix], table: Table, name: str, low: float, high: float, unit: str
) -> float:
    """The column's median, since a streamed log states it afresh as it goes; 0 if it is empty."""
    column = values.get((name, None), np.empty(0))
    value = 0.0 if np.isnan(column).all() else float(np.nanmedian(column))
    if not low <= value <= high:
        raise LogError(f"{table.place(0)}: {name} is {value:g}; give it in {unit}")
    return value


def _settings(values: dict[Key, Matrix], table: Table) -> ServoSettings | None:
    if not all((name, None) in values for name in SETTING_COLUMNS):
        return None
    for name in SETTING_COLUMNS:
        column = values[name, None]
        wrong = (column != column[0]) & ~np.isnan(column)
        wrong[0] = column[0] not in range(256)
        if wrong.any():
            row = int(np.argmax(wrong))
            raise LogError(
                f"{table.place(row)}: {name} is {checks.number(column[row])}, but a log has one "
                "register value from 0 to 255 throughout; correct it, or split the log there"
            )
    return ServoSettings(*(int(values[name, None][0]) for name in SETTING_COLUMNS))
