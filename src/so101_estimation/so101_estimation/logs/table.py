"""Tables of numbers in CSV files, as programs and spreadsheets save them."""

import csv
import itertools
import logging
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from so101_description.robot import Matrix
from so101_estimation.logs.checks import Place
from so101_estimation.logs.decimals import clock_seconds, decimal_marks, is_number, parse_number
from so101_estimation.logs.headings import UNIT, Heading, columns_option
from so101_estimation.logs.log import MAX_BYTES, LogError, check_row_count
from so101_estimation.logs.names import TIME_NAMES

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
SAMPLE_ROWS = 1000  # which show what a column holds, and its decimal mark
COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]?(?:[,;\t|]|$))")  # not a spreadsheet's #N/A or #DIV/0!
NO_SAMPLE = re.compile(r"(```|(grand |sub)?totals?|sum|average)\W*$", re.I)
SPACED_HEADING = re.compile(r"\S+(?: [\[(]\S+[\])])?")  # with its unit, as in "time (s)"
UNIT_CELL = re.compile(rf"[\[(]?({UNIT}|°|%|-?)[\])]?")
LARGE_UNITS = ("ms", "us", "μs", "ns", "ticks")  # whose values run into thousands

logger = logging.getLogger(__name__)


class Table(NamedTuple):
    values: Matrix  # one column for each that was asked for; NaN for a blank cell
    place: Place


class TableFile:
    """A CSV file whose header has been found. Its rows are read once the caller knows which."""

    is_dataset = False

    def __init__(
        self, path: Path, weigh: Callable[[Heading], float], example: str, renames: bool = True
    ) -> None:
        """The header is the line that weighs most. A heading that is surely read weighs 1.

        `renames` is whether the user can say what other headings mean.
        """
        self.path, self.name = path, str(path)
        self._unended_line = _count_lines(path) + 1  # the number of a line without an end
        self._notes: dict[str, set[int]] = defaultdict(set)  # and the lines that each is about
        self._lists: dict[int, int] = {}  # the length of the list in each cell of a column
        with self._open() as file:
            top = [file.readline(csv.field_size_limit()) for _ in range(HEADER_SEARCH_LINES)]
        if "\0" in next((line for line in top if line.strip()), ""):
            raise LogError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'")
        best = 0.0, math.inf
        for index, delimiter, cells in _possible_headers(top):
            headings = [Heading.of(cell) for cell in cells]
            weights = [0.0 if is_number(h.text) else weigh(h) for h in headings]
            if (score := (sum(weights), sum(bool(h.text) for h in headings))) > best:
                best, self.headings = score, headings
                self._keys = [column for column, weight in enumerate(weights) if weight]
                self._header_line, self._delimiter = index + 1, delimiter
        if not best[0]:
            raise _no_header(path, top, example, renames)
        self.header_place = f"{path}, line {self._header_line}"
        self._width = len(self.headings)
        self._take_units_row()
        self._spread_lists()

    def texts(self, column: int) -> list[str]:
        return [_cell(cells, column) for _, cells in self._rows()]

    def holds_numbers(self, column: int) -> bool:
        """False for a column of remarks, even if a few of those are numbers."""
        filled = [cell for cells in self._sample if (cell := _cell(cells, column))]
        return 2 * sum(map(is_number, filled)) > len(filled)

    def read(
        self, wanted: Sequence[int], may_be_blank: Sequence[int] = (), may_be_cut: bool = False
    ) -> Table:
        """The numbers in the columns `wanted`. Empty rows and # comments are skipped.

        With `may_be_cut`, so is a last row that ends early, as when its writer was killed.
        """
        values, lines = array("d"), array("l")
        width = len(self.headings)
        marks = decimal_marks([[_cell(cells, c) for cells in self._sample] for c in wanted])
        has_points = "," not in marks
        for line, cells in self._rows():
            try:
                row = [float(cells[column]) for column in wanted]
                plain = len(cells) == width and math.isfinite(sum(row))
            except (ValueError, IndexError):
                plain = False
            if not plain and may_be_cut and line == self._unended_line and _is_cut(cells, width):
                logger.warning("%s, line %d is cut off, and is left out.", self.path, line)
                break
            if not (plain and has_points):
                row = self._careful_row(line, cells, zip(wanted, marks, strict=True), may_be_blank)
            values.extend(row)
            lines.append(line)
        if not lines:
            raise LogError(f"{self.path} has a header but no rows; add the samples below it")
        for note, about in self._notes.items():
            more = f" and {len(about) - 1} more" if len(about) > 1 else ""
            logger.warning("%s, line %d%s: %s.", self.path, min(about), more, note)
        table = np.frombuffer(values).reshape(len(lines), -1)
        return Table(table, lambda row: f"{self.path}, line {lines[row]}")

    @cached_property
    def _sample(self) -> list[list[str]]:
        return [cells for _, cells in itertools.islice(self._rows(), SAMPLE_ROWS)]

    def _take_units_row(self) -> None:
        """A row such as "s,deg,deg" under the header belongs to it."""
        line, cells = next(self._rows(), (0, []))
        units = [UNIT_CELL.fullmatch(cell.strip().lower()) for cell in cells]
        if len(units) == len(self.headings) and all(units):
            self._header_line = line
            for column, unit in enumerate(units):
                if unit and unit[1].strip("-"):
                    heading = self.headings[column]
                    text = f"{heading.text} ({unit[1]})"
                    self.headings[column] = Heading(text, heading.name, unit[1])

    def _spread_lists(self) -> None:
        """Cells such as "[1.5 2 3]", which pandas writes for a dataset, become numbered columns."""
        _, cells = next(self._rows(), (0, []))
        for column, cell in reversed(list(enumerate(cells[: self._width]))):
            if len(items := _items(cell)) > 1 and all(map(is_number, items)):
                self._lists[column], whole = len(items), self.headings[column]
                self.headings[column : column + 1] = [
                    Heading(f"{whole.text}.{n}", f"{whole.name}.{n}", whole.unit)
                    for n in range(1, len(items) + 1)
                ]

    def _open(self) -> TextIO:
        return self.path.open(encoding="utf-8-sig", errors="replace", newline="")

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        with self._open() as file:
            below = enumerate(
                itertools.islice(file, self._header_line, None), self._header_line + 1
            )
            kept = ("\n" if "#" in s and self._is_comment(n, s) else s for n, s in below)
            reader, line = _cells(kept, self._delimiter), self._header_line
            try:
                for cells in reader:
                    first, line = line + 1, self._header_line + reader.line_num
                    if line > first and any(map(self._holds_rows, cells)):
                        raise self._unclosed_quote(first)
                    if cells and NO_SAMPLE.match(cells[0]):
                        self._notes[f"{cells[0]!r} is no sample, and is left out"].add(line)
                    elif "".join(cells).strip():
                        yield line, self._spread(line, cells) if self._lists else cells
            except csv.Error:  # a cell past the module's limit
                raise self._unclosed_quote(line + 1) from None

    def _is_comment(self, line: int, text: str) -> bool:
        """A # may also start a label, as in "#1 pick", in a first column that is not read."""
        if not COMMENT.match(text):
            return False
        if 0 in self._keys:
            return True
        cells = next(_cells([text[: csv.field_size_limit()]], self._delimiter))
        keys = [cell for column in self._keys if (cell := _cell(cells, column))]
        if not keys or not all(map(is_number, keys)):
            return True
        if not re.match(r"\s*#\d+ *[^\W\d]", cells[0]):
            self._notes["a whole row that starts with # is read, not skipped"].add(line)
        return False

    def _holds_rows(self, cell: str) -> bool:
        """Whether a quoted cell of several lines has swallowed rows, and is no long remark."""
        lines = [line.split(self._delimiter) for line in cell.splitlines()]
        least = min(2, len(self._keys))
        return len(lines) > 1 and any(
            len(cells) >= self._keys[-1] + 1
            and sum(is_number(c.strip('"')) for c in cells) >= least
            for cells in lines
        )

    def _unclosed_quote(self, line: int) -> LogError:
        return LogError(
            f"{self.path}, line {line} has an unclosed quote, which takes in the rows after it; "
            'close or delete the "'
        )

    def _spread(self, line: int, cells: list[str]) -> list[str]:
        for column, length in self._lists.items():
            if len(items := _items(_cell(cells, column))) != length:
                raise LogError(
                    f"{self.path}, line {line}: cell {column + 1} is not a list of {length} "
                    "numbers, as it is in the first row; fill it in, or delete the row"
                )
            cells[column : column + 1] = items
        return cells

    def _careful_row(
        self,
        line: int,
        cells: list[str],
        marks: Iterable[tuple[int, str]],
        may_be_blank: Sequence[int],
    ) -> list[float]:
        place, width = f"{self.path}, line {line}", len(self.headings)
        if "".join(cells[width:]).strip():
            raise LogError(
                f"{place} has {len(cells)} cells under {width} headings; "
                "name every column, and write decimals with a point"
            )
        row = []
        for column, mark in marks:
            text, heading = _cell(cells, column), self.headings[column]
            if not text and column not in may_be_blank:
                raise LogError(f"{place}: {heading.text} is empty; fill it in, or delete the row")
            if heading.name in TIME_NAMES and (clock := clock_seconds(text)) is not None:
                row.append(clock)
                continue
            text = text.removesuffix(heading.unit).strip() or text
            how = mark, heading.unit in LARGE_UNITS, self._delimiter == ","
            row.append(parse_number(text, *how, f"{place}: {heading.text}") if text else math.nan)
        return row


def _possible_headers(top: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's index, a delimiter for the rows below it, and its cells.

    Headings and titles hold spaces too, so those part cells only over a row of as many numbers.
    """
    for index, line in enumerate(top):
        row = next((s for s in top[index + 1 :] if s.strip() and not COMMENT.match(s)), "")
        is_spaced = not set(DELIMITERS) & set(row) and all(map(is_number, row.split()))
        width = len(row.split()) if is_spaced else 0
        splits = [(mark, next(_cells([line], mark), list[str]())) for mark in DELIMITERS]
        if not set(DELIMITERS) & set(line):
            splits.append((" ", SPACED_HEADING.findall(line.lstrip("# "))))
        for delimiter, cells in splits:
            if len(cells) == width > 1:
                yield index, " ", cells
            elif delimiter != " ":
                yield index, delimiter, cells


def _cells(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _cell(cells: list[str], column: int) -> str:
    return cells[column].strip() if column < len(cells) else ""


def _items(cell: str) -> list[str]:
    found = re.fullmatch(r"\s*\[(.*)\]\s*", cell, re.S)
    return found[1].replace(",", " ").split() if found else []


def _no_header(path: Path, top: list[str], example: str, renames: bool) -> LogError:
    first = next((line.strip() for line in top if line.strip()), "")
    if not first:
        return LogError(f"{path} is empty; it needs a header such as {example} and rows")
    renaming = (
        f", or say what its own headings mean, as in {columns_option('HEADING=NAME')}, where NAME "
        "is time or a joint's name"
    )
    text = f"{path} has no header such as {example}; it starts {first[:60]!r}. Add one"
    return LogError(text + renaming * renames)


def _is_cut(cells: list[str], width: int) -> bool:
    """Whether a row lacks cells, or ends in the start of a number such as -1e-05."""
    return len(cells) < width or bool(re.fullmatch(r"(-|.*\de[-+]?|.*\0)", cells[-1]))


def _count_lines(path: Path) -> int:
    """How many lines end in the file. Raises if it is too large to read."""
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise LogError(
            f"{path} is {size / 1e6:,.0f} MB and the limit is {MAX_BYTES / 1e6:,.0f} MB; split it"
        )
    with path.open("rb") as file:
        lines = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
    check_row_count(lines - 1, str(path))
    return lines
