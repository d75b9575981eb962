"""True parameters for virtual arms that behave like the recordings of real ones.

The ranges cover what fits to recordings of ten real arms show. Those of the link's side of the
gears cannot be read from a fit, and were set so that the arm ripples and rings as a real one does.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from so101_description.robot import JOINT_COUNT, TICK, Vector
from so101_description.servo.profile import PARAMETER_NAMES, JointParameters, Profile
from so101_hardware.virtual.world import Mechanics

FULL_DUTY_GAP = 250 * TICK  # [rad] at P = 16
LOADED_JOINTS = np.array([False, True, True, False, False, False])
# The lowest and the highest value at P = 16.
JOINT_RANGES = {
    "stiffness": (15.0, 20.0),  # [N m/rad]
    "lag": (0.028, 0.04),  # [s] damping / stiffness
    "kick": (0.02, 0.03),  # [s]
    "dead_time": (0.004, 0.012),  # [s]
    "startup": (TICK, 4 * TICK),  # [rad] the factory's 1.6 % is four ticks by one account
    "inertia": (0.007, 0.012),  # [kg m²]
    "friction": (0.07, 0.11),  # [N m]
    "loaded_friction": (2.5, 3.0),  # times that, at LOADED_JOINTS
    "load_friction": (0.38, 0.5),
    "stribeck": (0.0, 0.2),  # of the friction
    "cogging": (0.035, 0.055),  # [N m]
    "play": (0.005, 0.011),  # [rad]
    "gear_stiffness": (90.0, 160.0),  # [N m/rad]
}
ARM_RANGES = {  # of Mechanics
    "reply_delay": (0.0, 0.0012),  # [s] with the wire's own time, a read then takes 1.8 to 3 ms
    "gear_damping": (0.1, 0.3),
    "link_damping": (0.005, 0.025),
    "link_friction": (0.0, 0.01),
    "cogging_order": (690.0, 698.0),
    "mesh_ripple": (0.01, 0.03),
}
SUPPLY_SAG, FLICKER = 0.05, 0.1


class Build(NamedTuple):
    """All that is true of one virtual arm's servos and mechanism."""

    profile: Profile
    mechanics: Mechanics


def _build(joints: dict[str, Vector], arm: dict[str, float]) -> Build:
    """The arm whose every value lies at the given share, from 0 to 1, of its range."""
    value = {name: np.interp(joints[name], (0, 1), ends) for name, ends in JOINT_RANGES.items()}
    friction = value.pop("friction") * np.where(LOADED_JOINTS, value.pop("loaded_friction"), 1.0)
    parameters = JointParameters(
        damping=value["stiffness"] * value.pop("lag"),
        dead_band=np.full(JOINT_COUNT, TICK),
        friction=friction,
        stribeck=friction * value.pop("stribeck"),
        stribeck_speed=np.full(JOINT_COUNT, 0.02),
        torque_limit=value["stiffness"] * FULL_DUTY_GAP,
        gear_compliance=1.0 / value.pop("gear_stiffness"),
        **value,
    )
    facts = {name: float(np.interp(arm[name], (0, 1), ends)) for name, ends in ARM_RANGES.items()}
    return Build(Profile(parameters), Mechanics(supply_sag=SUPPLY_SAG, flicker=FLICKER, **facts))


def typical_build(**shares: float) -> Build:
    """Six slightly different servos about the middle of each range, or at the `shares` named."""
    random = np.random.default_rng(0)
    joints = {name: random.uniform(0.3, 0.7, JOINT_COUNT) for name in JOINT_RANGES}
    joints |= {name: np.full(JOINT_COUNT, shares[name]) for name in joints.keys() & shares}
    return _build(joints, {name: shares.get(name, 0.5) for name in ARM_RANGES})


def lifelike_build(seed: int) -> Build:
    """An arm drawn from the ranges. Its joints resemble each other: they share half of each."""
    random = np.random.default_rng(seed)
    joints = {
        name: random.uniform(0.0, 0.5) + random.uniform(0.0, 0.5, JOINT_COUNT)
        for name in JOINT_RANGES
    }
    return _build(joints, {name: random.uniform() for name in ARM_RANGES})


def varied(build: Build, seed: int) -> Build:
    """`build`, with its servos off by the ratios of a drawn arm's to those of a middling one."""
    middle = typical_build(**dict.fromkeys(JOINT_RANGES, 0.5)).profile.joints
    drawn, own = lifelike_build(seed).profile.joints, build.profile.joints
    values = {n: getattr(own, n) * getattr(drawn, n) / getattr(middle, n) for n in PARAMETER_NAMES}
    return build._replace(profile=replace(build.profile, joints=JointParameters(**values)))
