"""Holding a profile against the arm, before any law drives by it."""

from collections.abc import Callable

import numpy as np

from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, GRIPPER, JOINT_COUNT, JOINT_NAMES, TICK
from so101_description.servo.profile import (
    STOCK_P,
    TORQUE_PARAMETERS,
    Profile,
    ProfileError,
    stock_profile,
)
from so101_description.servo.reading import Reading
from so101_hardware.arm import Arm

REMEDY = "check the profile, or measure a new one with `so101 identify`"
RAMP = 0.12  # [rad/s] at which a goal is raised
RISEN, SETTLE_TIME = 3.5 * TICK, 0.15  # [rad]; [s] for a joint that has risen to come to rest
SLACK = 0.01  # [rad] of gap that friction hides
MOST_OVERSTATED = 2.2  # times the gap at which a joint rose; a law copes with less
ABSENT_PAYLOAD = 0.25  # [kg] of a profile's payload may have been put down

LEAST_STIFFNESS, DOUBTFUL_STIFFNESS, MOST_STIFFNESS = 3.0, 38.0, 76.0  # [N m/rad] at P = 16
# What no STS3215 exceeds at P = 16, with torques per unit of stiffness. Like the most stiffness,
# each is well above what fits of ten real arms gave.
MOST = {
    "dead_time": 0.08,
    "dead_band": 0.05,
    "kick": 0.15,
    "load_friction": 0.85,
    "damping": 0.25,
    "inertia": 0.012,
    "friction": 0.1,
    "stribeck": 0.1,
}


def check_plausible(profile: Profile) -> None:
    """Raise if no arm with these servos could be like `profile`."""
    joints = profile.with_p(STOCK_P).joints
    stiffness = joints.stiffness
    excesses = {"stiffness": np.maximum(LEAST_STIFFNESS / stiffness, stiffness / MOST_STIFFNESS)}
    for name, most in MOST.items():
        unit = stiffness if name in TORQUE_PARAMETERS else 1.0
        excesses[name] = getattr(joints, name) / (most * unit)
    for name, excess in excesses.items():
        if excess[joint := int(excess[ARM].argmax())] > 1.0:
            raise ProfileError(
                f"the profile gives {JOINT_NAMES[joint]} a {name} of "
                f"{getattr(profile.joints, name)[joint]:g}, which no STS3215 has; {REMEDY}"
            )


def doubt_about(profile: Profile) -> str:
    """What to add to a collision. To a profile that is too stiff, the arm's own weight is one."""
    stiffness = float(profile.with_p(STOCK_P).joints.stiffness[ARM].max())
    if stiffness <= DOUBTFUL_STIFFNESS:
        return ""
    return f". If nothing is there, a stiffness of {stiffness:.0f} N m/rad is too high: {REMEDY}"


def weigh(arm: Arm, reading: Reading, wait: Callable[[], object]) -> None:
    """Raise the goals slowly to the gaps that the profile says will just carry the arm.

    A true profile moves nothing, and one that asks no more than the stock one is not tried.
    `reading` is the first after torque-on, and `wait` paces the cycles.

    Raises:
        ProfileError: a joint rose far sooner than the profile allows. The arm holds.
    """
    profile, joints, model = arm.profile, arm.profile.joints, ArmModel(spec=arm.profile.spec)
    start, goal = reading.position, reading.goal.copy()
    links, per_kg = model.gravity(start), model.payload_torque(start)
    claimed = (links + profile.payload * per_kg) / joints.stiffness
    way, carrying = np.sign(claimed), arm.guard.carrying
    stock = stock_profile(profile.voltage).with_p(profile.settings.p).joints
    doubted = np.abs(claimed) > np.abs(links) / stock.stiffness + SLACK
    doubted[GRIPPER] = False
    # A joint that has not risen at what any arm could need rests on something.
    enough = np.abs(carrying.bounds(start)).max(axis=0) + 2 * carrying.stiction
    last = np.minimum(np.abs(claimed), enough)
    weight = np.abs(links + max(profile.payload - ABSENT_PAYLOAD, 0.0) * per_kg)
    to_rise = (weight + joints.friction) / (joints.stiffness * (1.0 - joints.load_friction))

    raised_at = np.full(JOINT_COUNT, reading.time - SETTLE_TIME)
    while doubted.any() and arm.state.moving:
        wait()
        before, reading = reading, arm.read()
        risen = way * (reading.position - start) > RISEN
        raising = doubted & ~risen & (way * (goal - start) < last)
        goal += raising * way * RAMP * min(reading.time - before.time, 0.1)
        raised_at[raising] = reading.time
        settled = doubted & (reading.time - raised_at >= SETTLE_TIME)
        gap = np.maximum(way * (goal - reading.position), SLACK)
        overstated = settled * risen * (to_rise + joints.dead_band) / gap
        if overstated[joint := int(overstated.argmax())] > MOST_OVERSTATED:
            carried = f" and a payload of {profile.payload:g} kg" * bool(profile.payload)
            arm.hold("the arm contradicts its profile")
            raise ProfileError(
                f"the arm contradicts its profile: {JOINT_NAMES[joint]} rose with "
                f"1/{overstated[joint]:.1f} of the effort that a stiffness of "
                f"{joints.stiffness[joint]:g} N m/rad{carried} would take; {REMEDY}"
            )
        doubted &= ~settled
        arm.write(goal)
