"""What the stock follower asks of its motor bus while it runs, answered by our loop."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lerobot_robot_so101_control.units import Units
from so101 import JOINT_NAMES, Robot, So101Error
from so101_description.robot import Vector


class LoopBus:
    """Present positions come from the loop's latest reading, and goals join its stream."""

    is_connected = is_calibrated = True  # the loop refuses servos that differ from the file

    def __init__(self, arm: Robot, motors: Mapping[str, Any], degrees: bool) -> None:
        self.arm, self.motors = arm, motors
        self._units = Units(arm.calibration, arm.profile.zero_correction, degrees)

    def sync_read(self, register: str, **_: Any) -> dict[str, float]:
        _require(register, "Present_Position")
        values = self._units.to_lerobot(self.arm.read().position)
        return dict(zip(JOINT_NAMES, values.tolist(), strict=True))

    def sync_write(self, register: str, values: Mapping[str, float], **_: Any) -> None:
        _require(register, "Goal_Position")
        angles = dict(zip(JOINT_NAMES, self._radians(values).tolist(), strict=True))
        self.arm.stream({name: angles[name] for name in values})

    def write_chunk(self, rows: Sequence[Mapping[str, float]], fps: float, age: float) -> None:
        start = self.arm.read().time - age if age else None
        self.arm.stream_chunk([self._radians(row) for row in rows], fps, start)

    def _radians(self, values: Mapping[str, float]) -> Vector:
        """Clipped to the arm's range, as the servos clip the stock follower's goals."""
        for name, value in values.items():
            if name not in JOINT_NAMES:
                raise So101Error(
                    f"no joint is named {name!r}; choose from {', '.join(JOINT_NAMES)}"
                )
            if not math.isfinite(value):
                raise So101Error(f"the action gives {name} the value {value}; check the policy")
        row = np.array([float(values.get(name, math.nan)) for name in JOINT_NAMES])
        return np.clip(self._units.to_radians(row), *self.arm.limits)


def _require(register: str, offered: str) -> None:
    if register != offered:
        raise So101Error(
            f"{register} is out of reach while the loop owns the port; disconnect first"
        )
