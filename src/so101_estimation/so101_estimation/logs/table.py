"""Tables of numbers in CSV files, as programs and spreadsheets save them."""

import csv
import itertools
import logging
import math
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from so101_description.robot import Matrix
from so101_estimation.logs.log import MAX_BYTES, LogError, check_row_count

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #N/A or #DIV/0!
UNIT_CELL = re.compile(r"[\[(]?(s|sec|ms|m|cm|mm|rad|deg|°|%|percent|-?)[\])]?")
HEADING = re.compile(r"(.*?)(?:[ _]*[\[(](.*)[\])]|[ _](s|ms|m|cm|mm|rad|deg))?")

logger = logging.getLogger(__name__)


class Heading(NamedTuple):
    text: str  # as written
    name: str  # "Shoulder Pan (deg)" has the name "shoulder_pan"...
    unit: str  # ...and the unit "deg"


@dataclass(frozen=True)
class Table:
    path: Path
    values: Matrix  # one column for each that was asked for; NaN for a blank cell
    lines: Sequence[int]

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


class TableFile:
    """A CSV file whose header has been found. Its rows are read once the caller knows which."""

    def __init__(self, path: Path, is_key: Callable[[str], bool], example: str) -> None:
        """The header is the first line with the most column names that `is_key` knows."""
        self.path = path
        self._unended_line = _count_lines(path) + 1  # the number of a line without an end
        with self._open() as file:
            top = [file.readline(csv.field_size_limit()) for _ in range(HEADER_SEARCH_LINES)]
        best = 0
        for (index, line), delimiter in itertools.product(enumerate(top), DELIMITERS):
            headings = [_heading(cell) for cell in next(_cells([line], delimiter), [])]
            known = sum(is_key(heading.name) for heading in headings)
            if known > best:
                best, self.headings = known, headings
                self._header_line, self._delimiter = index + 1, delimiter
        if not best:
            first = next((line.strip() for line in top if line.strip()), "")
            if not first:
                raise LogError(f"{path} is empty; it needs a header such as {example} and rows")
            if "\0" in first:
                raise LogError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'")
            raise LogError(f"{path} has no header such as {example}; it starts {first[:60]!r}")
        self.header_place = f"{path}, line {self._header_line}"
        self._take_units_row()

    def texts(self, column: int, count: int | None = None) -> list[str]:
        """A column as text, or only its first `count` rows."""
        rows = itertools.islice(self._rows(), count)
        return [cells[column].strip() if column < len(cells) else "" for _, cells in rows]

    def holds_numbers(self, column: int) -> bool:
        """False for a column of remarks."""
        cells = self.texts(column, HEADER_SEARCH_LINES)
        return any(re.fullmatch(r"[-−+]?[\d.,]+(e[-+]?\d+)?|nan", cell.lower()) for cell in cells)

    def read(
        self, wanted: Sequence[int], may_be_blank: Sequence[int] = (), may_be_cut: bool = False
    ) -> Table:
        """The numbers in the columns `wanted`. Empty rows and # comments are skipped.

        With `may_be_cut`, so is a last row that ends early, as when its writer was killed.
        """
        values, lines = array("d"), array("l")
        width = len(self.headings)
        for line, cells in self._rows():
            try:
                row = [float(cells[column]) for column in wanted]
                plain = len(cells) == width and math.isfinite(sum(row))
            except (ValueError, IndexError):
                plain = False
            if not plain and may_be_cut and line == self._unended_line and _is_cut(cells, width):
                logger.warning("%s, line %d is cut off, and is left out.", self.path, line)
                break
            if not plain:
                row = self._careful_row(line, cells, wanted, may_be_blank)
            values.extend(row)
            lines.append(line)
        if not lines:
            raise LogError(f"{self.path} has a header but no rows; add the samples below it")
        return Table(self.path, np.frombuffer(values).reshape(len(lines), -1), lines)

    def _take_units_row(self) -> None:
        """A row such as "s,deg,deg" under the header belongs to it."""
        line, cells = next(self._rows(), (0, []))
        units = [UNIT_CELL.fullmatch(cell.strip().lower()) for cell in cells]
        if len(units) == len(self.headings) and all(units):
            self._header_line = line
            for column, unit in enumerate(units):
                if unit and unit[1].strip("-"):
                    self.headings[column] = _heading(f"{self.headings[column].text} ({unit[1]})")

    def _open(self) -> TextIO:
        return self.path.open(encoding="utf-8-sig", errors="replace", newline="")

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        with self._open() as file:
            below = itertools.islice(file, self._header_line, None)
            reader = _cells(below, self._delimiter)
            try:
                for cells in reader:
                    if "".join(cells).strip() and not COMMENT.match(cells[0]):
                        yield self._header_line + reader.line_num, cells
            except csv.Error as error:
                line = self._header_line + reader.line_num
                message = f"{self.path}, line {line}: {error}; look for an unclosed quote above"
                raise LogError(message) from None

    def _careful_row(
        self, line: int, cells: list[str], wanted: Sequence[int], may_be_blank: Sequence[int]
    ) -> list[float]:
        place, width = f"{self.path}, line {line}", len(self.headings)
        if "".join(cells[width:]).strip():
            raise LogError(
                f"{place} has {len(cells)} cells under {width} headings; "
                "name every column, and write decimals with a point"
            )
        row = []
        for column in wanted:
            text = cells[column].strip() if column < len(cells) else ""
            name = self.headings[column].text
            if not text and column not in may_be_blank:
                raise LogError(f"{place}: {name} is empty; fill it in, or delete the row")
            row.append(self._number(text, f"{place}: {name}") if text else math.nan)
        return row

    def _number(self, text: str, cell: str) -> float:
        if self._delimiter == "," and re.fullmatch(r"[-−+]?[1-9]\d{0,2},\d{3}", text):
            raise LogError(
                f"{cell} is {text!r}, where the comma may mark decimals or thousands; "
                "write decimals with a point, and no thousands separator"
            )
        try:
            value = float(unicodedata.normalize("NFKC", text).replace("−", "-").replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            fault = "NaN" if text.lower() == "nan" else repr(text[:40])
            raise LogError(
                f"{cell} is {fault}, not a finite number; write a plain number, or delete the row"
            )
        return value


def _cells(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _heading(cell: str) -> Heading:
    text = " ".join(cell.split())
    parts = HEADING.fullmatch(text.lstrip("# ").lower())
    assert parts is not None  # the pattern matches any one line
    return Heading(text, re.sub(r"[ -]+", "_", parts[1]), (parts[2] or parts[3] or "").strip())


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
