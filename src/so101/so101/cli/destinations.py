"""Poses and tool targets as people type them, for `so101 ik` and `so101 move`."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from so101_controllers.ik.tool_target import ToolTarget
from so101_description.clearance.scene import Triple
from so101_description.errors import So101Error
from so101_description.model.frames import pose_from_rpy
from so101_description.robot import JOINT_COUNT, JOINT_NAMES, NAMED_POSES, Vector, named_pose

ApproachOption = Annotated[
    Triple | None,
    typer.Option("--approach", metavar="X Y Z", help="Where the fingers point: 0 0 -1 is down."),
]
RpyOption = Annotated[
    Triple | None,
    typer.Option("--rpy", metavar="R P Y", help="The tool's whole orientation [rad]."),
]
SceneOption = Annotated[
    Path | None, typer.Option("--scene", help="Obstacles. Absent: only a table at z = 0.")
]
NEGATIVE_NUMBERS = {"ignore_unknown_options": True}  # context settings: -0.1 is not an option

_FORMS = (
    f"give a pose's name ({', '.join(NAMED_POSES)}), five or six angles in radians, "
    "or joints as elbow_flex=0.5"
)


def words_of(arguments: Sequence[str]) -> list[str]:
    """Arguments split at spaces and commas, so that a pasted [0.2, 0, 0.1] works."""
    words = re.findall(r"[^\s,;()\[\]]+", " ".join(arguments).replace("−", "-"))
    for word in words:
        if word.startswith("--"):
            raise So101Error(f"there is no option {word}; --help lists them")
    if any(re.fullmatch(r"-?\d+,\d+", argument) for argument in arguments):
        raise So101Error(f"{' '.join(arguments)} has a decimal comma; write numbers as 0.25")
    return words


def is_point(words: Sequence[str]) -> bool:
    return len(words) == 3 and not any("=" in word for word in words)


def read_tool_target(
    words: Sequence[str], approach: Triple | None, rpy: Triple | None
) -> ToolTarget:
    """From X Y Z [m] and at most one of the two options."""
    if not is_point(words):
        raise So101Error(f"a point is three numbers, X Y Z in metres, not {' '.join(words)!r}")
    position = [_number(word) for word in words]
    if rpy is None:
        return ToolTarget.at(position, approach)
    if approach is not None:
        raise So101Error("--rpy already fixes the approach direction; give only one of the two")
    if not all(abs(angle) <= math.tau + 0.01 for angle in rpy):
        raise So101Error(f"--rpy {rpy} is not within a full turn; give it in radians")
    return ToolTarget.posed(pose_from_rpy(position, rpy))


def read_pose(words: Sequence[str], present: Vector) -> Vector:
    """From a name, a list of angles, or name=angle pairs. Joints left out stay at `present`."""
    q = present.copy()
    if words and all("=" in word for word in words):
        names = [word.partition("=")[0].lower() for word in words]
        for name, word in zip(names, words, strict=True):
            if name not in JOINT_NAMES:
                raise So101Error(
                    f"no joint is named {name!r}; choose from {', '.join(JOINT_NAMES)}"
                )
            if names.count(name) > 1:
                raise So101Error(f"{name} is given twice; give each joint once")
            q[JOINT_NAMES.index(name)] = _number(word.partition("=")[2])
    elif len(words) == 1 and words[0].lower() in NAMED_POSES:
        q = named_pose(words[0].lower())
    elif len(words) in (JOINT_COUNT - 1, JOINT_COUNT):
        q[: len(words)] = [_number(word) for word in words]
    else:
        raise So101Error(f"{' '.join(words)!r} is not a pose; {_FORMS}")
    if np.abs(q).max() > math.tau:
        raise So101Error(f"{np.abs(q).max():g} is over a full turn; give angles in radians")
    return q


def by_joint(q: Vector) -> dict[str, float]:
    return dict(zip(JOINT_NAMES, q.tolist(), strict=True))


def _number(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise So101Error(f"{word!r} is not a finite number; write metres or radians, as 0.25")
    return number
