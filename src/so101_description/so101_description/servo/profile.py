"""The arm profile: the joint equation's parameters for one arm, and its zero corrections."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from so101_description.errors import So101Error
from so101_description.robot import JOINT_COUNT, SO101, Mask, ModelError, RobotSpec, Vector, spec_of

ACCELERATION_UNIT = 0.1534  # [rad/s²] one count of registers 41 and 85: 100 ticks/s²
RAMP_TOP_SPEED = 5.2  # [rad/s] of the firmware's setpoint while the ramp is on
HIGH_VOLTAGE = 9.0  # [V] a supply above this implies the 12 V servo type
VOLTAGE_TOLERANCE = 0.05  # a supply within this fraction counts as the same; readings are noisy
ZERO_SOURCES = ("none", "gravity", "geometry")  # each outranks those before it

logger = logging.getLogger(__name__)


class ProfileError(So101Error):
    """A profile that cannot be read, or does not describe the arm as it is set up."""


@dataclass(frozen=True)
class ServoSettings:
    """The registers that shape how a servo answers a goal. Fixed while torque is on."""

    p: int = 16
    i: int = 0
    d: int = 32
    acceleration: int = 0  # registers 41 and 85; 0 turns the firmware ramp off

    @property
    def ramp_acceleration(self) -> float:
        """[rad/s²] of the firmware ramp; 0 when it is off."""
        return self.acceleration * ACCELERATION_UNIT


LEROBOT_SETTINGS = ServoSettings(acceleration=254)


def _none() -> Vector:
    return np.zeros(JOINT_COUNT)


@dataclass(frozen=True)
class JointParameters:
    """The joint equation's parameters, one entry per joint.

    stiffness * band(goal(t - dead_time) - reading), within ±torque_limit, is the drive torque.
    It balances the rigid body, `inertia`, `damping` and a dry friction of magnitude
    friction + load_friction * |drive| + stribeck * exp(-|speed| / stribeck_speed). With `play` or
    `gear_compliance` the rotor is a mass of its own, which drives the link through the gears.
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
    # [s] the servo's derivative term, where it acts on the gap: see `equation.kicked`.
    kick: Vector = field(default_factory=_none)
    startup: Vector = field(default_factory=_none)  # [rad] of gap that the start-up duty is worth
    play: Vector = field(default_factory=_none)  # [rad] in all, between the rotor and the encoder
    gear_compliance: Vector = field(default_factory=_none)  # [rad/N m] once the play is taken up
    cogging: Vector = field(default_factory=_none)  # [N m] amplitude; its phase is found in motion

    @property
    def geared(self) -> Mask:
        """Which joints are two masses."""
        return (self.play > 0.0) | (self.gear_compliance > 0.0)


PARAMETER_NAMES = tuple(parameter.name for parameter in fields(JointParameters))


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
    # One standard deviation per joint, by parameter name; NaN or absent where not measured.
    uncertainty: Mapping[str, Vector] = field(default_factory=dict)
    # By parameter name, the joints whose value is a stock one because the data did not show it.
    not_excited: Mapping[str, Mask] = field(default_factory=dict)
    voltage_known: bool = True  # False if fitted from logs that do not record the supply
    # Further top-level sections of the file, as plain YAML data, each owned by its feature.
    sections: Mapping[str, Any] = field(default_factory=dict)
    virtual: bool = False  # it was measured on the simulated arm
    spec: RobotSpec = SO101  # the kind of robot, whose links and masses go with these servos

    def as_model(self, model: str | None) -> "Profile":
        """This profile for the robot that `--model` names, or as it is if that names none.

        Raises:
            ModelError: the profile says that it is of another arm.
        """
        spec = self.spec if model is None else spec_of(model)
        if spec.xacro != self.spec.xacro:
            if self.spec != SO101:  # which is also what a profile without a model is taken for
                raise ModelError(
                    f"the model is {spec.model}, but the profile has `robot_model: "
                    f"{self.spec.model}`; leave the model out, or give this arm's own profile"
                )
            if self.source != "stock":
                logger.warning(
                    "The profile was fitted with an SO-101's masses; `so101 identify --model %s` "
                    "makes a better one.",
                    spec.model,
                )
        return replace(self, spec=spec)

    def sigma(self, name: str) -> Vector:
        """One standard deviation of a joint parameter: as measured, else as arms differ."""
        spread = STOCK_SPREAD[name] * np.ones(JOINT_COUNT)
        if name in TORQUE_PARAMETERS:
            spread *= self.joints.stiffness * STOCK_P / self.settings.p
        measured = self.uncertainty.get(name, spread)
        return np.where(np.isfinite(measured), measured, spread)

    def with_section(self, name: str, content: Any) -> "Profile":
        """A copy with one optional section added or replaced."""
        return replace(self, sections={**self.sections, name: content})

    def without_section(self, name: str) -> "Profile":
        return replace(self, sections={k: v for k, v in self.sections.items() if k != name})

    def for_settings(self, settings: ServoSettings, voltage: float | None = None) -> "Profile":
        """This profile as it holds under other servo settings and supply `voltage` [V].

        The drive is duty times supply, so stiffness scales with P and with the voltage, and the
        torque limit with the voltage. The kick is D over P. The ramp comes before the equation
        and changes nothing.

        Raises:
            ProfileError: I or D differ, or the voltage implies the other servo type.
        """
        own = self.settings
        if (settings.i, settings.d) != (own.i, own.d):
            raise ProfileError(
                f"the profile holds for I = {own.i} and D = {own.d}, but the servos are to run "
                f"with I = {settings.i} and D = {settings.d}, and it cannot be rescaled for those; "
                "use the profile's values, or fit a profile from logs with the new ones"
            )
        if settings.p <= 0:
            raise ProfileError(f"P = {settings.p} leaves the servos limp; use a P of 1 or more")
        if settings.p != own.p:
            logger.warning("The profile is rescaled from P = %d to P = %d.", own.p, settings.p)
        profile = replace(self.with_p(settings.p), settings=settings)
        return profile if voltage is None else profile._for_voltage(voltage)

    def with_p(self, p: int) -> "Profile":
        """This profile under another P gain, without the warning of `for_settings`."""
        ratio = p / self.settings.p
        scaled = self._scaled(stiffness=ratio, kick=1.0 / ratio, startup=1.0 / ratio)
        return replace(scaled, settings=replace(self.settings, p=p))

    def with_gears(self, ratios: Vector | float) -> "Profile":
        """The same motors behind gears of these `ratios` of the present ones."""
        torques = ("stiffness", "torque_limit", "friction", "stribeck", "cogging")
        return self._scaled(**dict.fromkeys(torques, ratios), damping=ratios**2, inertia=ratios**2)

    def _for_voltage(self, voltage: float) -> "Profile":
        if not self.voltage_known:
            logger.warning("The profile records no supply; taking it to be this %.1f V.", voltage)
            return replace(self, voltage=voltage, voltage_known=True)
        ratio = voltage / self.voltage
        if abs(ratio - 1.0) <= VOLTAGE_TOLERANCE:
            return self
        if (voltage > HIGH_VOLTAGE) != (self.voltage > HIGH_VOLTAGE) or not 0.5 < ratio < 2.0:
            raise ProfileError(
                f"the profile was measured at {self.voltage:.1f} V but the supply is "
                f"{voltage:.1f} V, too far to rescale; check the supply, or run `so101 identify`"
            )
        if self.source != "stock":
            logger.warning("The profile is rescaled from %.1f V to %.1f V.", self.voltage, voltage)
        return replace(self._scaled(stiffness=ratio, torque_limit=ratio), voltage=voltage)

    def _scaled(self, **factors: Vector | float) -> "Profile":
        values = {name: getattr(self.joints, name) * factor for name, factor in factors.items()}
        sigmas = {name: sigma * factors.get(name, 1.0) for name, sigma in self.uncertainty.items()}
        return replace(self, joints=replace(self.joints, **values), uncertainty=sigmas)


STOCK_P = 16
LEADER_GEARS = np.array([191, 345, 191, 147, 147, 147]) / 345  # of the follower's, as they are sold
# How far arms lie from the stock values (one standard deviation), judged from recordings of real
# ones. Those of TORQUE_PARAMETERS are per unit of stiffness.
STOCK_SPREAD = {
    "stiffness": 0.3,
    "damping": 0.008,
    "inertia": 0.0003,
    "dead_time": 0.006,
    "dead_band": 0.0012,
    "friction": 0.004,
    "load_friction": 0.1,
    "stribeck": 0.0015,
    "stribeck_speed": 0.05,
    "torque_limit": 0.08,
    "kick": 0.007,
    "startup": 0.002,
    "play": 0.003,
    "gear_compliance": 0.003,
    "cogging": 0.02,
}
TORQUE_PARAMETERS = ("stiffness", "damping", "inertia", "friction", "stribeck", "torque_limit")


def stock_profile(voltage: float = 7.4, model: str | None = None) -> Profile:
    """What recordings of real arms show at P = 16, for a supply [V] and its type of servo."""
    stiffness, rated_voltage = (22.0, 12.0) if voltage > HIGH_VOLTAGE else (17.0, 7.4)

    def each(value: float) -> Vector:
        return np.full(JOINT_COUNT, value)

    joints = JointParameters(
        stiffness=each(stiffness),
        damping=each(0.034 * stiffness),
        inertia=each(0.00056 * stiffness),
        dead_time=each(0.008),
        dead_band=each(0.0015),
        friction=stiffness * np.array([0.0053, 0.0145, 0.0145, 0.0053, 0.0053, 0.0053]),
        load_friction=each(0.44),
        stribeck=each(0.0),
        stribeck_speed=each(0.02),
        torque_limit=each(0.385 * stiffness),
        kick=each(0.025),
        startup=each(0.003),
        play=each(0.008),
        gear_compliance=each(0.008),
        cogging=each(0.045),
    )
    plausible = min(max(voltage, 0.55 * rated_voltage), 1.25 * rated_voltage)
    return Profile(joints, voltage=rated_voltage, spec=spec_of(model))._for_voltage(plausible)
