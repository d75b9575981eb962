"""Target and log CSV files."""

import difflib
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np

from so101_description.files import replacing
from so101_description.robot import JOINT_COUNT, JOINT_NAMES, JointLimits, Matrix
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
    table = file.read(list(keys.values()), optional)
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
    return Log(time, columns, _settings(values, table), zeros, voltage, str(path), delay)


def write_log(path: str | Path, log: Log) -> None:
    """Write a log CSV. An existing file is replaced only once the new one is complete."""
    series = {"time": log.time}
    for kind, values in log.columns.items():
        for joint in np.flatnonzero(log.has(kind)):
            series[f"{JOINT_NAMES[joint]}.{kind}"] = values[:, joint]
    constants: dict[str, float] = {}
    if log.settings is not None:
        constants.update(zip(SETTING_COLUMNS, asdict(log.settings).values(), strict=True))
    if log.voltage is not None:
        constants[VOLTAGE_COLUMN] = log.voltage
    if log.goal_delay:
        constants[DELAY_COLUMN] = log.goal_delay
    for joint in np.flatnonzero(log.zero_correction):
        constants[f"{JOINT_NAMES[joint]}.{ZERO_KIND}"] = log.zero_correction[joint]

    cells = ["%.6f"] * len(series) + [f"{value:.6g}" for value in constants.values()]
    row_format = ",".join(cells) + "\n"
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join([*series, *constants]) + "\n")
        for start in range(0, len(log), WRITE_BLOCK_ROWS):
            block = [
                values[start : start + WRITE_BLOCK_ROWS].tolist() for values in series.values()
            ]
            text = "".join(row_format % row for row in zip(*block, strict=True))
            file.write(text.replace("nan", ""))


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
        elif heading.name in (*SETTING_COLUMNS, VOLTAGE_COLUMN, DELAY_COLUMN):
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
    """The first row's value, or 0 if there is none."""
    value = float(np.nan_to_num(values.get((name, None), np.zeros(1))[0]))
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
