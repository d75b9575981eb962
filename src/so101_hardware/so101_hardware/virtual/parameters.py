"""True parameters for virtual arms: the default one, and random ones from the published ranges."""

from dataclasses import replace

import numpy as np

from so101_description.robot import JOINT_COUNT, Vector
from so101_description.servo.profile import JointParameters, Profile

# The reference simulation at P = 16.
STIFFNESS, DAMPING, FRICTION, INERTIA, TORQUE_LIMIT = 13.64, 1.058, 0.196, 0.028, 5.107
NO_LOAD_SPEED = 4.8  # [rad/s] real servos reach 4.7 to 5.4


def _each(value: float) -> Vector:
    return np.full(JOINT_COUNT, value)


def reference_profile(**changes: float | Vector) -> Profile:
    """The reference simulation's constants, with no dead band, and any `changes` to them."""
    values: dict[str, float | Vector] = {
        "stiffness": STIFFNESS,
        "damping": DAMPING,
        "inertia": INERTIA,
        "dead_time": 0.02,
        "dead_band": 0.0,
        "friction": FRICTION,
        "load_friction": 0.0,
        "stribeck": 0.0,
        "stribeck_speed": 0.05,
        "torque_limit": TORQUE_LIMIT,
        **changes,
    }
    return Profile(JointParameters(**{name: _each(1.0) * value for name, value in values.items()}))


def _with_speed(profile: Profile, no_load_speed: float) -> Profile:
    """Set the torque limit that gives this speed [rad/s] at full duty."""
    joints = profile.joints
    limit = (joints.damping * no_load_speed + joints.friction) / (1.0 - joints.load_friction)
    return replace(profile, joints=replace(joints, torque_limit=limit))


def default_profile() -> Profile:
    """Six slightly different servos around the reference simulation, with a real arm's vices.

    It is half again as stiff as the stock profile for its 7.4 V, as real arms may be.
    """
    profile = reference_profile(
        stiffness=STIFFNESS * np.array([1.0, 0.96, 1.03, 0.98, 1.04, 1.0]),
        damping=DAMPING * np.array([0.93, 0.98, 0.96, 0.88, 0.9, 0.92]),
        dead_time=np.array([0.021, 0.024, 0.023, 0.019, 0.02, 0.022]),
        dead_band=np.array([0.009, 0.011, 0.01, 0.008, 0.007, 0.009]),
        friction=FRICTION * np.array([0.9, 1.05, 1.0, 0.8, 0.75, 0.8]),
        load_friction=np.array([0.16, 0.2, 0.19, 0.17, 0.15, 0.18]),
        stribeck=0.03,
    )
    return _with_speed(profile, NO_LOAD_SPEED)


def random_profile(seed: int) -> Profile:
    """An arm drawn from the ranges that have been published for real ones."""
    random = np.random.default_rng(seed)

    def joints_within(low: float, high: float) -> Vector:
        """The joints of one arm resemble each other: they share half of the range."""
        start = random.uniform(0.0, 0.5)
        return low + (high - low) * (start + random.uniform(0.0, 0.5, JOINT_COUNT))

    typical = random.uniform(8.9, 22.0)
    stiffness = np.clip(typical * random.uniform(0.93, 1.07, JOINT_COUNT), 8.9, 22.0)
    friction = FRICTION * joints_within(0.6, 1.5)
    profile = reference_profile(
        stiffness=stiffness,
        damping=stiffness * joints_within(0.05, 0.105),
        inertia=INERTIA * joints_within(0.75, 1.25),
        dead_time=joints_within(0.016, 0.027),
        dead_band=joints_within(0.007, 0.021),
        friction=friction,
        load_friction=joints_within(0.1, 0.25),
        stribeck=friction * joints_within(0.0, 0.3),
        stribeck_speed=joints_within(0.03, 0.1),
    )
    voltage = 12.0 if typical > 15.5 else 7.4  # the servo type whose stiffness is nearer
    return _with_speed(replace(profile, voltage=voltage), random.uniform(4.7, 5.4))


def scaled(profile: Profile, **factors: float) -> Profile:
    """A profile with some of its joint parameters multiplied."""
    values = {name: getattr(profile.joints, name) * factor for name, factor in factors.items()}
    return replace(profile, joints=replace(profile.joints, **values))
