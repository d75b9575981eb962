"""Ready-made virtual arms: random ones, the benchmark's named ones, and a leader."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from so101_description.servo.profile import HIGH_VOLTAGE, Profile
from so101_hardware.setup.calibration import Calibration
from so101_hardware.virtual.arm import VirtualArm
from so101_hardware.virtual.faults import SimulationError
from so101_hardware.virtual.hands import JointHand
from so101_hardware.virtual.lifelike import Build, lifelike_build, typical_build
from so101_hardware.virtual.parameters import default_profile, random_profile, scaled
from so101_hardware.virtual.world import Mechanics

# Servos as one article describes them, and servos as recordings of real arms show them.
ARM_NAMES = ("nominal", "worn", "stiff", "weak", "hot", "loaded", "flexible")
LIFELIKE_NAMES = ("typical", "loose", "sticky", "strong", "drained", "warm", "laden")
SEEDED_NAMES = ("lifelike", "random")  # drawn by a seed, as the second and the first kind
DEFAULT_ARM = "typical"  # of every command that has no port
ALL_NAMES = (*LIFELIKE_NAMES, *ARM_NAMES, *SEEDED_NAMES)
SHAPED = "The virtual arm is shaped by the profile, so its errors are optimistic."
HOT_NAMES = ("hot", "warm")
HOT_C = 60.0  # its copper has 14 % more resistance; the servos cut out at 70 °C
# Half of the 1° measured on a 12 V servo, since the encoder sees part of the gears' play.
FLEXIBLE = Mechanics(backlash=math.radians(0.5), flex_frequency=4.5)
EXTREMES: dict[str, dict[str, float]] = {  # shares of the ranges in `lifelike`
    "loose": {"play": 1.0, "gear_stiffness": 0.0, "friction": 0.0, "link_friction": 0.0},
    "sticky": {"friction": 1.0, "load_friction": 1.0, "stribeck": 1.0, "cogging": 1.0},
}
_ON_12_V, _SAGGING = ({"stiffness": share, "torque_limit": share} for share in (1.62, 0.9))
FACTORS = {
    "worn": {"friction": 2.5, "stribeck": 2.5},
    "stiff": _ON_12_V,  # as on a supply of 12 V instead of 7.4 V
    "strong": {**_ON_12_V, "damping": 1.62},  # the upper end of the recorded arms' stiffness
    "weak": _SAGGING,
    "drained": _SAGGING,
}


def random_arm(seed: int, calibration: Calibration | None = None, **options: Any) -> VirtualArm:
    """An arm with the parameters of `random_profile(seed)`. `options` are VirtualArm's."""
    return VirtualArm(calibration, random_profile(seed), seed=seed, **options)


def named_build(name: str, profile: Profile | None = None, seed: int = 0) -> Build:
    """The truth of one of ALL_NAMES. A `profile` takes the place of the arm's own servos."""
    if name not in ALL_NAMES:
        raise SimulationError(
            f"no virtual arm is named {name!r}; choose from {', '.join(ALL_NAMES)}"
        )
    if name == "lifelike":
        true, mechanics = lifelike_build(seed)
    elif name in LIFELIKE_NAMES:
        true, mechanics = typical_build(**EXTREMES.get(name, {}))
    else:
        true = random_profile(seed) if name == "random" else default_profile()
        mechanics = FLEXIBLE if name == "flexible" else Mechanics()
    true = scaled(profile or true, **FACTORS.get(name, {}))
    if name in ("loaded", "laden"):
        true = replace(true, payload=true.payload + 0.2)
    return Build(true, mechanics)


def named_arm(
    name: str,
    calibration: Calibration | None = None,
    profile: Profile | None = None,
    *,
    rated_voltage: float | None = None,
    **options: Any,
) -> VirtualArm:
    """The arm of `named_build`. `options` are VirtualArm's, whose `seed` also draws the arm.

    With `rated_voltage` [V] its servos are of a type that has the same values on that supply.
    """
    true, mechanics = named_build(name, profile, options.get("seed", 0))
    true = replace(true, voltage=rated_voltage or true.voltage)
    if name in HOT_NAMES:
        options = {"temperature_c": HOT_C, **options}
    return VirtualArm(calibration, true, **{"mechanics": mechanics, **options})


def shapes_arm(profile: Profile | None) -> bool:
    """Whether `rehearsal_build` takes its servos from `profile`, which is then true by design."""
    return profile is not None and profile.source != "stock"


def rehearsal_build(profile: Profile | None = None) -> Build:
    """The arm that stands in, where there is no port, for the one that `profile` describes.

    A fitted profile gives it its servos. Otherwise it has the default arm's, on the profile's
    supply. Either way its zeros are off by the profile's corrections, and it carries the payload.
    """
    true, mechanics = named_build(DEFAULT_ARM)
    if profile is None:
        return Build(true, mechanics)
    if shapes_arm(profile):
        return Build(profile, mechanics if profile.joints.geared.any() else Mechanics())
    share = profile.voltage / (12.0 if profile.voltage > HIGH_VOLTAGE else true.voltage)
    true = replace(
        scaled(true, stiffness=share, torque_limit=share),
        voltage=profile.voltage,
        payload=profile.payload,
        spec=profile.spec,
        zero_correction=profile.zero_correction,
    )
    return Build(true, mechanics)


def rehearsal_arm(
    calibration: Calibration | None = None, profile: Profile | None = None, **options: Any
) -> VirtualArm:
    """The arm of `rehearsal_build`. `options` are VirtualArm's."""
    true, mechanics = rehearsal_build(profile)
    return VirtualArm(calibration, true, **{"mechanics": mechanics, **options})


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
