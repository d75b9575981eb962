"""The arm profile: the joint equation's parameters for one arm, and its zero corrections."""

from dataclasses import dataclass, field

import numpy as np

from so101_description.joints import JOINT_COUNT, Vector

ACCELERATION_UNIT = 0.1534  # [rad/s²] one count of registers 41 and 85: 100 ticks/s²


@dataclass(frozen=True)
class ServoSettings:
    """The registers that shape how a servo answers a goal. Fixed while torque is on."""

    p: int = 16
    i: int = 0
    d: int = 32
    acceleration: int = 0  # registers 41 and 85; 0 turns the firmware ramp off


LEROBOT_SETTINGS = ServoSettings(acceleration=254)


@dataclass(frozen=True)
class JointParameters:
    """The joint equation's parameters, one entry per joint.

    stiffness * band(goal(t - dead_time) - reading), within ±torque_limit, is the drive torque.
    It balances the rigid body, `inertia`, `damping` and a dry friction of magnitude
    friction + load_friction * |drive| + stribeck * exp(-|speed| / stribeck_speed).
    """

    stiffness: Vector  # [N m/rad] kp
    damping: Vector  # [N m s/rad] back-EMF and viscous friction
    inertia: Vector  # [kg m²] the rotor, seen through the gears
    dead_time: Vector  # [s] from writing a goal to its first torque
    dead_band: Vector  # [rad] gaps within ± this make no torque
    friction: Vector  # [N m]
    load_friction: Vector  # fraction of the drive torque
    stribeck: Vector  # [N m] extra friction at rest
    stribeck_speed: Vector  # [rad/s]
    torque_limit: Vector  # [N m] at full duty, before back-EMF


@dataclass(frozen=True)
class Profile:
    """What is known about one arm."""

    joints: JointParameters
    settings: ServoSettings = field(default_factory=ServoSettings)  # as they were when measured
    voltage: float = 7.4  # [V] supply
    source: str = "stock"  # "stock" or "fitted"
    payload: float = 0.0  # [kg] carried at the tool frame
    # [rad] added to the calibration's angle, by the hardware side alone, to give the model's.
    zero_correction: Vector = field(default_factory=lambda: np.zeros(JOINT_COUNT))
    zero_source: tuple[str, ...] = ("none",) * JOINT_COUNT  # "none", "gravity" or "geometry"


def stock_profile(voltage: float = 7.4) -> Profile:
    """Published values at P = 16, for the servo type that a supply voltage [V] implies."""
    stiffness, rated_voltage = (22.0, 12.0) if voltage > 9.0 else (8.9, 7.4)

    def each(value: float) -> Vector:
        return np.full(JOINT_COUNT, value)

    joints = JointParameters(
        stiffness=each(stiffness),
        damping=each(0.078 * stiffness),
        inertia=each(0.00205 * stiffness),
        dead_time=each(0.02),
        dead_band=each(0.008),
        friction=each(0.0144 * stiffness),
        load_friction=each(0.0),
        stribeck=each(0.0),
        stribeck_speed=each(0.05),
        torque_limit=each(0.39 * stiffness),
    )
    return Profile(joints, voltage=rated_voltage)
