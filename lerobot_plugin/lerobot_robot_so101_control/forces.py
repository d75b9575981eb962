"""What the arm feels, under the keys of an observation."""

from collections.abc import Sequence

import numpy as np

from so101 import JOINT_NAMES, Robot, So101Error

KEYS = {
    "torque": [f"{name}.torque" for name in JOINT_NAMES],
    "tool_force": [f"tool_force_{axis}" for axis in "xyz"],
    "grip_force": ["grip_force"],
    "load": [f"{name}.load" for name in JOINT_NAMES],
    "temperature_c": [f"{name}.temperature_c" for name in JOINT_NAMES],
}


class ForceKeys:
    """The chosen kinds, always in the order of KEYS, so that a policy always finds them."""

    def __init__(self, kinds: Sequence[str]) -> None:
        if unknown := [kind for kind in kinds if kind not in KEYS]:
            raise So101Error(f"--robot.forces has {unknown[0]!r}; choose from {', '.join(KEYS)}")
        self._kinds = [kind for kind in KEYS if kind in kinds]
        self.keys = [key for kind in self._kinds for key in KEYS[kind]]

    def read(self, arm: Robot) -> dict[str, float]:
        if not self._kinds:
            return {}
        forces = arm.forces()
        values = np.hstack([getattr(forces, kind) for kind in self._kinds])
        return dict(zip(self.keys, values.tolist(), strict=True))
