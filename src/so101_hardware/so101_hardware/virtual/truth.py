"""What really happens to the virtual arm. For scoring only: no controller may see it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from so101_description.robot import Mask, Matrix, Vector


class Contact(NamedTuple):
    """One point at which two things touch. A link of the arm, if there is one, is `body`."""

    body: str
    other: str  # "table", the name of an obstacle or a cube, or another link
    point: Vector  # [m] base frame
    force: Vector  # [N] on `body`, base axes
    normal_force: float  # [N]


@dataclass(frozen=True, slots=True)
class Truth:
    """The true state at one time. Angles are the model's, so they include any zero errors."""

    time: float  # [s] on the arm's clock
    position: Vector  # [rad] of the links
    velocity: Vector  # [rad/s] of the links
    shaft_position: Vector  # [rad] what the encoders follow: the links, less play and flex
    drive: Vector  # [N m] before back-EMF, as in the joint equation
    torque_on: Mask
    temperature_c: Vector
    tool_pose: Matrix  # base_from_tool
    tool_force: Vector  # [N] the sum of all that the world and hands exert on the arm, base axes
    external_torque: Vector  # [N m] the same at the joints, with what the stops and blocks exert
    contacts: tuple[Contact, ...]
    cubes: dict[str, Matrix]  # base_from_cube, by name

    @property
    def tool_position(self) -> Vector:
        return self.tool_pose[:3, 3]

    def force_from(self, other: str) -> Vector:
        """The force [N, base axes] that the table, an obstacle or a cube exerts on the arm."""
        forces = [c.force for c in self.contacts if c.other == other and c.body not in self.cubes]
        return np.sum(forces, axis=0) if forces else np.zeros(3)

    def normal_force(self, body: str, other: str) -> float:
        """How hard [N] two things press on each other, such as a jaw and a cube."""
        return sum(c.normal_force for c in self.contacts if {c.body, c.other} == {body, other})
