"""Pose lists: CSV files of still poses, each with an image or a point that the tool touched."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from so101_description.files import replacing
from so101_description.robot import ARM, JOINT_NAMES, Matrix
from so101_estimation.logs import checks
from so101_estimation.logs.csv_log import VIRTUAL_COLUMN, ZERO_KIND, stated_units
from so101_estimation.logs.log import LogError
from so101_estimation.logs.table import Table, TableFile
from so101_estimation.logs.units import Units

AXES = ("x", "y", "z")
METRES_PER = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
REACH = 1.0  # [m] the arm reaches 0.55, and may hold a pointer


@dataclass(frozen=True)
class PoseList:
    joints: Matrix  # (n, 6) [rad] the calibration's angles, without zero corrections
    points: Matrix  # (n, 3) [m]; NaN where not given
    labels: list[str]  # the `point` column
    images: list[str]  # the `image` column: file names, relative to the list
    places: list[str]  # each row's file and line
    virtual: bool = False  # the poses were rendered, not set by hand


def read_pose_list(path: Path, units: Units | None = None) -> PoseList:
    if not path.is_file():
        raise LogError(f"there is no pose list {path}; `so101 capture` makes one")
    file = TableFile(path, _is_joint, "'shoulder_pan,shoulder_lift,...'")
    names = [heading.name.removesuffix(".position") for heading in file.headings]
    zero_names = [f"{joint}.{ZERO_KIND}" for joint in JOINT_NAMES]
    numeric = [name for name in (*JOINT_NAMES, *zero_names, *AXES) if name in names]
    for name in (*numeric, "point", "image"):
        if names.count(name) > 1:
            raise LogError(f"{file.header_place}: {name} appears twice; delete one of them")
    if missing := [joint for joint in JOINT_NAMES[ARM] if joint not in names]:
        raise LogError(f"{file.header_place}: no column is named {missing[0]}; a pose needs it")
    columns = {name: names.index(name) for name in numeric}
    table = file.read(list(columns.values()), [columns[axis] for axis in AXES if axis in columns])

    def block(wanted: Sequence[str], absent: float) -> Matrix:
        values = dict(zip(columns, table.values.T, strict=True))
        return np.column_stack([values.get(n, np.full(len(table.lines), absent)) for n in wanted])

    def texts(name: str) -> list[str]:
        return file.texts(names.index(name)) if name in names else [""] * len(table.lines)

    headings = [file.headings[columns[joint]] for joint in JOINT_NAMES if joint in columns]
    units = stated_units(headings, units, file.header_place) or Units.RAD
    if units is Units.PERCENT:
        raise LogError(f"{path}: a pose list cannot be in percent; use rad or deg")
    joints = block(JOINT_NAMES, 0.0)
    checks.check_range(joints, units, table.place)
    joints = (np.radians(joints) if units is Units.DEG else joints) - block(zero_names, 0.0)
    points = _in_metres(block(AXES, np.nan), file, columns, table)
    places = [table.place(row) for row in range(len(joints))]
    labels = [text.casefold() for text in texts("point")]
    return PoseList(joints, points, labels, texts("image"), places, "1" in texts(VIRTUAL_COLUMN))


def write_pose_list(path: Path, joints: Matrix, others: Mapping[str, Sequence[object]]) -> None:
    """Write poses [rad] and, beside them, columns such as `image` or `x`."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*others, *JOINT_NAMES])
        for row, pose in enumerate(joints):
            writer.writerow([*(column[row] for column in others.values()), *pose.round(6)])


def _is_joint(name: str) -> bool:
    return name.removesuffix(".position") in JOINT_NAMES


def _in_metres(points: Matrix, file: TableFile, columns: dict[str, int], table: Table) -> Matrix:
    for index, axis in enumerate(AXES):
        if axis in columns:
            heading = file.headings[columns[axis]]
            if heading.unit not in METRES_PER:
                raise LogError(
                    f"{file.header_place}: unknown unit in {heading.text!r}; use m or mm"
                )
            points[:, index] *= METRES_PER[heading.unit]
    for row, index in np.argwhere(np.abs(points) > REACH)[:1]:
        raise LogError(
            f"{table.place(row)}: {AXES[index]} is {points[row, index]:g} m, out of reach; "
            f"for millimetres, name the column {AXES[index]}_mm"
        )
    return points
