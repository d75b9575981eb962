"""What the virtual arm is made of beyond its profile, and what it can touch. Lengths in metres."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from so101_description.clearance.scene import Shape, Triple
from so101_description.servo.equation import COGGING_ORDER, LINK_DAMPING
from so101_hardware.virtual.faults import SimulationError, require_within

HARD_TABLE = 20_000.0  # [N/m] a hard top as felt through printed fingers; chosen, not measured
TILT_CENTRE = (0.2, 0.0)  # [m] where a tilted table has its `table_height`


@dataclass(frozen=True)
class Mechanics:
    """Effects that the joint equation leaves out, and that the encoders see only indirectly."""

    backlash: float = 0.0  # [rad] total play between each arm joint's encoder and its link
    gear_play: float = 0.0  # [rad] total play between each arm joint's rotor and its encoder
    # [Hz] The mount twists about shoulder_pan and sways fore and aft at this frequency, with the
    # arm at pose "zero". 0: rigid.
    flex_frequency: float = 0.0
    flex_damping_ratio: float = 0.05
    supply_sag: float = 0.0  # the share of the supply that each servo takes away at full duty
    flicker: float = 0.0  # [tick] standard deviation of the encoders' noise
    reply_delay: float = 0.0  # [s] that the adapter and the host add to every answer
    # The rest acts only on joints to which the profile gives play or gear compliance.
    gear_damping: float = 0.2  # [N m s/rad] across the gears, while their flanks touch
    link_damping: float = LINK_DAMPING  # [N m s/rad] beyond the play
    link_friction: float = 0.0  # [N m] beyond the play
    cogging_order: float = COGGING_ORDER  # cycles a turn
    mesh_ripple: float = 0.0  # the share of the gears' load that ripples with their teeth

    def __post_init__(self) -> None:
        require_within("the backlash", self.backlash, 0.0, 0.1, "rad")
        require_within("the gears' play", self.gear_play, 0.0, 0.1, "rad")
        require_within("the flexible mode's damping ratio", self.flex_damping_ratio, 0.0, 1.0)
        require_within("the supply's sag", self.supply_sag, 0.0, 0.15)
        require_within("the encoders' flicker", self.flicker, 0.0, 5.0, "ticks")
        require_within("the replies' delay", self.reply_delay, 0.0, 1.0, "s")
        for name in ("gear_damping", "link_damping", "link_friction", "mesh_ripple"):
            require_within(f"`{name}`", getattr(self, name), 0.0, 1.0)
        require_within("the cogging's order", self.cogging_order, 0.0, 2000.0, "cycles a turn")
        if self.flex_frequency:
            require_within("the flexible mode's frequency", self.flex_frequency, 1.0, 30.0, "Hz")


@dataclass(frozen=True)
class Cube:
    """A free cube. With two coordinates it starts on the table."""

    position: tuple[float, float] | Triple  # of its centre
    size: float = 0.025
    mass: float = 0.05  # [kg]
    yaw: float = 0.0  # [rad]
    friction: float = 0.8
    name: str = "cube"
    colour: tuple[float, float, float, float] = (0.85, 0.1, 0.1, 1.0)

    def __post_init__(self) -> None:
        require_within("a cube's size", self.size, 0.005, 0.2, "m")
        require_within("a cube's mass", self.mass, 0.001, 5.0, "kg")
        require_within("a cube's friction", self.friction, 0.01, 5.0)
        for coordinate in self.position:
            require_within("a cube's coordinate", coordinate, -1.0, 1.0, "m")


@dataclass(frozen=True)
class World:
    """What surrounds the arm, in its base frame: on wheels, where that frame is at the start.

    An empty world costs no collision checks.

    There is no table and no self-contact by default, because real recordings, whose zeros differ
    from the model's, dip under its table and overlap its links.
    """

    table_height: float | None = None
    table_stiffness: float = HARD_TABLE  # [N/m] wherever it is pressed; math.inf: rigid
    table_friction: float = 0.3
    obstacles: tuple[Shape, ...] = ()  # fixed and rigid
    cubes: tuple[Cube, ...] = ()
    self_contact: bool = False  # but for the links that rest on each other when folded
    # Called with the mujoco.MjSpec before it is compiled, to add cameras, geoms or textures.
    customise: Callable[[Any], None] | None = None
    table_tilt: tuple[float, float] = (0.0, 0.0)  # [rad] by which it rises along x and along y
    pen_length: float = 0.0  # by which a pen, fixed to the fingers, sticks out beyond them
    # A second arm's model, and its base's x, y, z and yaw [rad]. `VirtualArm(beside=)` drives it.
    neighbour: tuple[str, tuple[float, float, float, float]] | None = None

    def __post_init__(self) -> None:
        if self.table_height is not None:
            require_within("the table's height", self.table_height, -1.0, 0.3, "m")
        elif any(len(cube.position) == 2 for cube in self.cubes):
            raise SimulationError("a cube needs a table to lie on; give the table's height")
        require_within("the table's stiffness", self.table_stiffness, 50.0, math.inf, "N/m")
        require_within("the table's friction", self.table_friction, 0.0, 5.0)
        for angle in self.table_tilt:
            require_within("the table's tilt", angle, -0.2, 0.2, "rad")
        require_within("the pen's length", self.pen_length, 0.0, 0.1, "m")
        for shape in self.obstacles:
            for size in shape.size:
                require_within(f"the size of {shape.name}", size, 0.001, 10.0, "m")
            for coordinate in shape.position:
                require_within(f"a coordinate of {shape.name}", coordinate, -10.0, 10.0, "m")
        names = [thing.name for thing in (*self.obstacles, *self.cubes)]
        if len(set(names)) < len(names):
            raise SimulationError(f"obstacles and cubes need different names, not {names}")

    @property
    def is_empty(self) -> bool:
        things = self.obstacles or self.cubes or self.self_contact or self.customise
        return self.table_height is None and not (things or self.neighbour)
