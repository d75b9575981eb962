"""Ready-made virtual arms: random ones, the benchmark's named ones, and a leader."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from so101_description.servo.profile import Profile
from so101_hardware.setup.calibration import Calibration
from so101_hardware.virtual.arm import VirtualArm
from so101_hardware.virtual.faults import SimulationError
from so101_hardware.virtual.hands import JointHand
from so101_hardware.virtual.parameters import default_profile, random_profile, scaled
from so101_hardware.virtual.world import Mechanics

ARM_NAMES = ("nominal", "worn", "stiff", "weak", "hot", "loaded", "flexible")
HOT_C = 60.0  # its copper has 14 % more resistance; the servos cut out at 70 °C
# Half of the 1° measured on a 12 V servo, since the encoder sees part of the gears' play.
FLEXIBLE = Mechanics(backlash=math.radians(0.5), flex_frequency=4.5)


def random_arm(seed: int, calibration: Calibration | None = None, **options: Any) -> VirtualArm:
    """An arm with the parameters of `random_profile(seed)`. `options` are VirtualArm's."""
    return VirtualArm(calibration, random_profile(seed), seed=seed, **options)


def named_arm(
    name: str,
    calibration: Calibration | None = None,
    profile: Profile | None = None,
    **options: Any,
) -> VirtualArm:
    """One of ARM_NAMES: the default arm, or `profile`, with one thing changed."""
    true = profile or default_profile()
    if name == "worn":
        true = scaled(true, friction=2.5, stribeck=2.5)
    elif name == "stiff":  # as on a supply of 12 V instead of 7.4 V
        true = scaled(true, stiffness=1.62, torque_limit=1.62)
    elif name == "weak":  # as on a sagging supply
        true = scaled(true, stiffness=0.9, torque_limit=0.9)
    elif name == "hot":
        options = {"temperature_c": HOT_C, **options}
    elif name == "loaded":
        true = replace(true, payload=true.payload + 0.2)
    elif name == "flexible":
        options = {"mechanics": FLEXIBLE, **options}
    elif name != "nominal":
        raise SimulationError(
            f"no virtual arm is named {name!r}; choose from {', '.join(ARM_NAMES)}"
        )
    return VirtualArm(calibration, true, **options)


def virtual_leader(
    path: Callable[[float], ArrayLike],
    calibration: Calibration | None = None,
    profile: Profile | None = None,
    **options: Any,
) -> VirtualArm:
    """A leader arm, whose lighter gears a hand moves along `path`: time [s] to angles [rad]."""
    gears = {"friction": 0.4, "stribeck": 0.4, "damping": 0.4, "inertia": 0.6}  # guesses
    light = scaled(profile or default_profile(), **gears)
    arm = VirtualArm(calibration, light, **{"start": path(0.0), **options})
    arm.add(JointHand(path))
    return arm
