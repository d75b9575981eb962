"""CSV files of places on a floor: a base's path, and a room's markers."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from so101_description.robot import Matrix, Vector
from so101_estimation.logs.checks import Place
from so101_estimation.logs.headings import Heading
from so101_estimation.logs.log import LogError
from so101_estimation.logs.pose_list import METRES_PER
from so101_estimation.logs.table import TableFile

FURTHEST = 25.0  # [m] from the start; a larger number is taken for one in another unit
SPELLINGS = {
    "heading": ("heading", "yaw", "theta", "θ", "angle", "facing", "orientation"),
    "id": ("id", "marker", "marker_id"),
}
RADIANS_PER = {"": 1.0, "rad": 1.0, "radians": 1.0}
RADIANS_PER |= dict.fromkeys(("deg", "degrees", "°"), math.pi / 180)
WHOLE_TURN = 2 * math.pi + 0.01  # as it may be rounded

logger = logging.getLogger(__name__)


def read_floor_path(path: str | Path) -> Matrix:
    """Rows of x and y [m], and of a heading [rad] if the file has one."""
    columns, _ = read_floor_table(Path(path), ("x", "y"), "heading")
    return np.column_stack(list(columns.values()))


def read_floor_table(
    path: Path, needed: Sequence[str], optional: str = ""
) -> tuple[dict[str, Vector], Place]:
    """The columns of these names in metres and radians, and the place of each row."""
    if not path.is_file():
        raise LogError(f"{path} is no file; give a CSV with the columns {', '.join(needed)}")
    wanted = [*needed, *filter(None, [optional])]
    file = TableFile(
        path, lambda one: _meaning(one) in wanted, f"'{','.join(needed)}'", renames=False
    )
    meanings, columns = [_meaning(heading) for heading in file.headings], {}
    for name in wanted:
        if meanings.count(name) > 1:
            raise LogError(f"{file.header_place}: two columns give {name}; delete one")
        if name in meanings:
            columns[name] = meanings.index(name)
        elif name in needed:
            raise LogError(
                f"{file.header_place}: there is no column {name!r}; it needs {', '.join(needed)}"
            )
    if unused := [
        h.text for c, h in enumerate(file.headings) if c not in columns.values() and h.text
    ]:
        logger.warning("%s: these columns are left out: %s.", path, ", ".join(unused))
    table, values = file.read(list(columns.values())), dict[str, Vector]()
    for (name, column), numbers in zip(columns.items(), table.values.T, strict=True):
        heading = file.headings[column]
        factors = {"": 1.0} if name == "id" else RADIANS_PER if name == "heading" else METRES_PER
        if heading.unit not in factors:
            units = " or ".join(filter(None, factors))
            raise LogError(
                f"{file.header_place}: {heading.text!r} is in no known unit; give {units}"
            )
        values[name] = numbers * factors[heading.unit]
        if name == "heading" and not heading.unit:
            _check_radians(values, table.place)
        elif factors is METRES_PER and name != "size":  # which has a narrower range of its own
            _check_metres(name, values[name], table.place)
    return values, table.place


def _meaning(heading: Heading) -> str:
    name = heading.name.removeprefix("base_")
    return next((key for key, words in SPELLINGS.items() if name in words), name)


def _check_metres(name: str, values: Vector, place: Place) -> None:
    for row in np.flatnonzero(np.abs(values) > FURTHEST)[:1]:
        raise LogError(
            f"{place(row)}: {name} is {values[row]:g} m, and the limit is {FURTHEST:g} m; for "
            f"millimetres or centimetres, name the column {name}_mm or {name}_cm"
        )


def first_in_degrees(x: Vector, y: Vector, heading: Vector) -> list[int]:
    """That row, if any. Beyond a turn, only small steps round gentle laps pass for radians."""
    steps, way = np.abs(np.diff(heading, prepend=0.0)), np.hypot(np.diff(x), np.diff(y)).sum()
    is_laps = steps[0] <= WHOLE_TURN and steps[1:].max(initial=0.0) < 1.6 and steps.sum() < 4 * way
    return [] if is_laps else np.flatnonzero(np.abs(heading) > WHOLE_TURN)[:1].tolist()


def _check_radians(values: dict[str, Vector], place: Place) -> None:
    for row in first_in_degrees(values["x"], values["y"], heading := values["heading"]):
        raise LogError(
            f"{place(row)}: the heading is {heading[row]:g}, which looks like degrees; name the "
            "column heading_deg, or heading_rad if it is in radians"
        )
