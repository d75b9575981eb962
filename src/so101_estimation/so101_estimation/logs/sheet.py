"""From the columns of a CSV, Parquet or Arrow file to logs."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from so101_description.robot import JOINT_COUNT, Vector
from so101_description.servo.profile import LEROBOT_SETTINGS
from so101_estimation.logs import checks
from so101_estimation.logs.angle_units import angles_of
from so101_estimation.logs.checks import Place
from so101_estimation.logs.conversion import to_radians
from so101_estimation.logs.csv_log import ZERO_KIND, with_constants
from so101_estimation.logs.episodes import EPISODE_COLUMN, choose_episodes
from so101_estimation.logs.headings import Heading, columns_option
from so101_estimation.logs.joints import tell_how_read
from so101_estimation.logs.layout import Layout, Sheet, find_layout
from so101_estimation.logs.log import FORCE_COLUMNS, Log, LogError
from so101_estimation.logs.options import ReadOptions

SECONDS_PER = {
    **dict.fromkeys(("", "s", "sec", "secs", "seconds"), 1.0),
    "ms": 1e-3,
    "us": 1e-6,
    "μs": 1e-6,
    "ns": 1e-9,
}
LATEST_EPOCH = 1e11  # [s] a clock past this counts in a smaller unit
# [s] between rows that are more likely milliseconds apart: of a recording, and of a few waypoints
SLOW_SAMPLES, SLOW_WAYPOINTS = 2.0, 100.0
MOST_WAYPOINTS = 20

logger = logging.getLogger(__name__)


def read_sheet(sheet: Sheet, options: ReadOptions, only_one: bool) -> list[Log]:
    """A log for each episode. A target becomes a log that has only targets."""
    layout = find_layout(sheet, options)
    kinds = {column: found.role or "target" for column, found in layout.joints.items()}
    filled = ("goal", "position") if layout.is_log else ("target",)
    required = [layout.others["time"], *(c for c, kind in kinds.items() if kind in filled)]
    wanted = [*layout.others.values(), *kinds]
    table = sheet.read(wanted, [c for c in wanted if c not in required], layout.is_log)
    values = dict(zip(wanted, table.values.T, strict=True))
    others = {name: values[column] for name, column in layout.others.items()}
    time = in_seconds(others["time"], sheet.headings[layout.others["time"]], sheet.header_place)
    columns = {
        kind: np.full((len(time), JOINT_COUNT), np.nan) for kind in dict.fromkeys(kinds.values())
    }
    for column, kind in kinds.items():
        columns[kind][:, layout.joints[column].joint] = values[column]

    episodes = dict(_episodes(sheet, others, options.episode, only_one))
    place = _by_frame(episodes) if sheet.is_dataset else table.place
    for rows in episodes.values():
        checks.check_time(time[rows], _within(place, rows))
    for kind in (kind for kind in filled if kind in columns):
        joints = [layout.joints[c].joint or 0 for c in kinds if kinds[c] == kind]
        checks.check_finite(columns[kind], joints, place)
    tell_how_read(sheet.headings, layout.joints, layout.unused, sheet.name)
    _tell_of_bare_columns(layout, sheet.name)
    unit_is_sure = to_radians(angles_of(sheet, layout, columns, place, options.units), options)

    zeros = np.nan_to_num(columns.pop(ZERO_KIND, np.zeros((1, JOINT_COUNT)))[0])
    whole = Log(time, columns, LEROBOT_SETTINGS if sheet.is_dataset else None, zeros)
    forces = {name: others[name] for name in FORCE_COLUMNS if name in others}
    whole = with_constants(replace(whole, forces=forces), others, place)
    # A controller's goals may jump about, so they are judged only where they stand alone.
    judged = next(kind for kind in ("position", "target", "goal") if kind in columns)
    logs = []
    for name, rows in episodes.items():
        log = replace(whole if len(rows) == len(time) else whole.rows(rows), name=name)
        logs.append(log)
        if not unit_is_sure:
            checks.check_speed(log.time, log.columns[judged], _within(place, rows))
    return logs


def _tell_of_bare_columns(layout: Layout, name: str) -> None:
    """Beside goals alone, the columns without a role may well be the readings."""
    roles = {found.role for found in layout.joints.values()}
    if roles >= {"", "goal"} and "position" not in roles:
        patterns = dict.fromkeys(m.pattern for m in layout.joints.values() if not m.role)
        logger.warning(
            "%s: the columns without a role are read as targets; if they are the readings, add %s.",
            name,
            columns_option(*(f"{pattern}=position" for pattern in patterns)),
        )


def in_seconds(values: Vector, heading: Heading, place: str) -> Vector:
    def rule(unit: str) -> str:
        return columns_option(f"{heading.text}=time_{unit}")

    if (rate := re.fullmatch(r"(\d+(?:\.\d+)?) ?(hz|fps)", heading.unit)) and float(rate[1]):
        return values / float(rate[1])
    if heading.unit not in SECONDS_PER:
        raise LogError(
            f"{place}: unknown unit in {heading.text!r}; give it with {rule('UNIT')}, "
            "where UNIT is s, ms, us or ns, or convert the column to one of those"
        )
    if not heading.unit and values[0] > LATEST_EPOCH:
        likely = next((u for u in ("ms", "us") if values[0] * SECONDS_PER[u] < LATEST_EPOCH), "ns")
        raise LogError(
            f"{place}: {heading.text} starts at {checks.number(values[0])}, which is not in "
            f"seconds; give its unit, ms, us or ns, as in {rule(likely)}"
        )
    if not heading.unit and len(values) > 1:
        period = float(np.median(np.diff(values)))
        if period >= (SLOW_SAMPLES if len(values) > MOST_WAYPOINTS else SLOW_WAYPOINTS):
            logger.warning(
                f"{place}: {heading.text} is read in seconds, which gives a row every "
                f"{period:,.0f} s and {np.ptp(values):,.0f} s in all; if it is in milliseconds, "
                f"add {rule('ms')}."
            )
    return values * SECONDS_PER[heading.unit]


def _episodes(
    sheet: Sheet, others: dict[str, Vector], episode: int | None, only_one: bool
) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Their names and rows. A plain table whose time runs on is split only if asked."""
    time, numbers = others["time"], others.get(EPISODE_COLUMN)
    if numbers is None and episode:
        raise LogError(f"{sheet.name} has no episodes; drop --episode")
    is_split = sheet.is_dataset or episode is not None or (np.diff(time) <= 0).any()
    if numbers is None or not is_split or np.isnan(numbers).any():
        yield sheet.name, np.arange(len(time))
        return
    numbers = numbers.round()
    present = [int(number) for number in np.unique(numbers)]
    for number in choose_episodes(present, episode, only_one, sheet.name):
        yield f"{sheet.name}, episode {number}", np.flatnonzero(numbers == number)


def _by_frame(episodes: dict[str, NDArray[np.intp]]) -> Place:
    def place(row: int) -> str:
        name, rows = next(entry for entry in episodes.items() if row in entry[1])
        return f"{name}, frame {np.searchsorted(rows, row)}"

    return place


def _within(place: Place, rows: NDArray[np.intp]) -> Place:
    return lambda row: place(rows[row])
