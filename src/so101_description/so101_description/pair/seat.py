"""An arm's place in a pair."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from so101_description.errors import So101Error
from so101_description.model.frames import inverse, pose_from_rpy
from so101_description.robot import Matrix

Offset: TypeAlias = tuple[float, float, float, float]  # of the right base in the left's: x y z yaw

SIDES = ("left", "right")
SIDE_BY_SIDE = (0.0, -0.4, 0.0, 0.0)  # of a virtual pair that is given no offset
NEAREST, FURTHEST = 0.1, 3.0  # [m] between the two bases


class PairError(So101Error):
    """Two arms cannot be a pair as they are described."""


def as_offset(values: ArrayLike) -> Offset:
    """Four numbers, once they are known to be plausible metres and radians."""
    numbers = np.array(values, np.float64).ravel()
    if len(numbers) != 4 or not np.isfinite(numbers).all():
        raise PairError("an offset is the right arm's x, y and z in metres, and its yaw")
    x, y, z, yaw = numbers.tolist()
    if not NEAREST <= (apart := math.hypot(x, y, z)) <= FURTHEST:
        raise PairError(
            f"the offset puts the arms' bases {apart:g} m apart; give {NEAREST:g} to {FURTHEST:g}, "
            "in metres"
        )
    if abs(yaw) > 2 * math.pi + 0.01:
        raise PairError(f"the offset's yaw is {yaw:g} radians; write degrees as {yaw:g}deg")
    return x, y, z, yaw


def left_from_right(offset: Offset) -> Matrix:
    return pose_from_rpy(offset[:3], (0.0, 0.0, offset[3]))


@dataclass(frozen=True)
class Seat:
    side: int  # an index of SIDES
    offset: Offset | None  # None: it is not known, so the two share only their faults
    board: str | None = None  # the file through which they talk. None: the other lies folded
    other_model: str | None = None
    virtual: bool = False  # both are simulated, although behind ports

    @property
    def other_name(self) -> str:
        return f"the {SIDES[1 - self.side]} arm"

    @property
    def own_from_other(self) -> Matrix | None:
        pose = self.offset and left_from_right(self.offset)
        return pose if pose is None or not self.side else inverse(pose)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))
