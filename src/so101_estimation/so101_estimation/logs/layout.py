"""What each column of a target, a log or a dataset holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from so101_estimation.logs.advice import advice, close_name
from so101_estimation.logs.csv_log import CONSTANT_COLUMNS, ZERO_KIND
from so101_estimation.logs.episodes import EPISODE_COLUMN
from so101_estimation.logs.headings import SKIP, Heading, Renaming, columns_option
from so101_estimation.logs.joints import find_joints, is_passed_over, twice
from so101_estimation.logs.log import ANGLES, EFFORT_KINDS, FORCE_COLUMNS, LogError
from so101_estimation.logs.names import TIME_NAMES, Meaning, meaning_of
from so101_estimation.logs.options import ReadOptions
from so101_estimation.logs.table import Table

COUNTERS = ("index", "frame_index", "task_index", "frame", "step", "sample", "row", "unnamed:_0")
USED_KINDS = (*ANGLES, "load", *EFFORT_KINDS, ZERO_KIND)


class Sheet(Protocol):
    """Columns of numbers under headings, in whatever format."""

    name: str
    header_place: str
    headings: list[Heading]
    is_dataset: bool

    def holds_numbers(self, column: int) -> bool: ...
    def read(
        self, wanted: Sequence[int], may_be_blank: Sequence[int], may_be_cut: bool
    ) -> Table: ...


@dataclass(frozen=True)
class Layout:
    joints: dict[int, Meaning]  # by column
    others: dict[str, int]  # the columns of the time, the episode, the constants and the forces
    unused: list[str]  # the headings of the rest

    @property
    def is_log(self) -> bool:
        return any(found.role in ("goal", "position") for found in self.joints.values())


def weigh(heading: Heading, renaming: Renaming) -> float:
    """How strongly a cell suggests that its line is the header."""
    name = renaming.of(heading, is_known).name
    return 1.0 if is_known(name) else 0.1 * bool(meaning_of(name) or name == "action")


def is_known(name: str) -> bool:
    found = meaning_of(name)
    return found.plain if found else name in (*TIME_NAMES, EPISODE_COLUMN, *CONSTANT_COLUMNS)


def find_layout(sheet: Sheet, options: ReadOptions) -> Layout:
    """A log may carry columns of its own, but a target only remarks, counters and telemetry."""
    place = sheet.header_place
    headings = sheet.headings = options.renaming.apply(sheet.headings, _can_be_given, place)
    # A remark headed "Grip" is no joint, but a joint's own column with a word in it is at fault.
    candidates = [
        heading if _is_ours(heading) or sheet.holds_numbers(column) else heading._replace(name="")
        for column, heading in enumerate(headings)
    ]
    joints = find_joints(candidates, options.side, place, any_prefix=sheet.is_dataset)
    if sheet.is_dataset:  # features with other roles, such as a leader's readings, are not ours
        joints = {c: found for c, found in joints.items() if found.role or headings[c].renamed}
    others = {
        name: column
        for name, column in _others(headings, place).items()
        if name not in FORCE_COLUMNS or sheet.holds_numbers(column)
    }
    rest = [c for c in range(len(headings)) if c not in joints and c not in others.values()]
    numeric = [c for c in rest if sheet.holds_numbers(c)]
    unknown = [c for c in numeric if not _is_spare(headings[c], headings, options)]

    roles = {found.role for found in joints.values()}
    is_log = roles >= {"goal", "position"} or any(
        found.role in ("goal", "position") and (found.ours or found.lerobot)
        for found in joints.values()
    )
    for column in unknown if not sheet.is_dataset else ():
        kind = headings[column].name.partition(".")[2]
        if not is_log or (kind in (*ANGLES, "pos") and not meaning_of(headings[column].name)):
            close = close_name(headings[column], headings)
            raise LogError(
                f"{place}: unknown joint {headings[column].text!r}"
                + (f" (did you mean {close}?)" if close else "")
                + "; rename or delete the columns that are not ours, or "
                + advice(headings, [column] if is_log else unknown)
            )
    if not any(role in ("", *ANGLES) for role in roles):
        raise LogError(
            f"{place}: no column holds a joint's angle, so it is not a recording of one SO-101; "
            f"rename its columns, or {advice(headings, unknown)}"
        )
    if "time" not in others:
        raise LogError(
            f"{place}: there is no column 'time'; add one, in seconds, or name it, as in "
            + _time_advice([headings[c] for c in rest if headings[c].text])
        )
    rest += [c for c, found in joints.items() if found.role not in ("", *USED_KINDS)]
    return Layout(joints, others, _unused(sheet, sorted(rest), numeric))


def _time_advice(headings: Sequence[Heading]) -> str:
    for heading in headings:
        if re.search("time|stamp|sec|clock", heading.name):
            return columns_option(f"{heading.text}=time")
    counter = next((heading.text for heading in headings if heading.name in COUNTERS), "FRAME")
    by_rate = columns_option(f"{counter}=time_30hz")
    return f"{columns_option('HEADING=time')}, or for frames at 30 a second, {by_rate}"


def _can_be_given(name: str) -> bool:
    found = meaning_of(name)
    return is_known(name) and (found is None or found.role in ("", *USED_KINDS))


def _is_ours(heading: Heading) -> bool:
    return heading.renamed or bool((found := meaning_of(heading.name)) and found.ours)


def _is_spare(heading: Heading, headings: Sequence[Heading], options: ReadOptions) -> bool:
    """Whether a column of numbers is understood, and only not needed."""
    if not (found := meaning_of(heading.name)) or heading.name in COUNTERS:
        return heading.name in ("", SKIP, *COUNTERS, *TIME_NAMES)
    other_side = bool(options.side) and found.plain and found.side not in ("", options.side)
    return other_side or found.is_telemetry or is_passed_over(found, headings)


def _others(headings: Sequence[Heading], place: str) -> dict[str, int]:
    others: dict[str, int] = {}
    for column, heading in sorted(enumerate(headings), key=lambda pair: not pair[1].renamed):
        if heading.name in (*TIME_NAMES, EPISODE_COLUMN, *CONSTANT_COLUMNS, *FORCE_COLUMNS):
            first = headings[others.setdefault(heading.name, column)]
            if first is not heading and first.renamed == heading.renamed:
                raise twice(first, heading, place)
    times = [others.pop(name) for name in TIME_NAMES if name in others]
    return others | {"time": times[0]} if times else others


def _unused(sheet: Sheet, columns: list[int], numeric: list[int]) -> list[str]:
    """Their headings, but for those that the user skips and those that every dataset has."""
    quiet = (SKIP, *COUNTERS) if sheet.is_dataset else (SKIP,)
    return [
        sheet.headings[column].text or f"column {column + 1}, which has no heading"
        for column in columns
        if sheet.headings[column].name not in quiet
        and (sheet.headings[column].text or column in numeric)
    ]
