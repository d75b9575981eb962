"""Holding a profile against the arm, before any law drives by it."""

from collections.abc import Callable

import numpy as np

from so101_description.model.dynamics import ArmModel
from so101_description.robot import GRIPPER, JOINT_COUNT, JOINT_NAMES, TICK
from so101_description.servo.profile import STOCK_P, Profile, ProfileError
from so101_hardware.arm import Arm

REMEDY = "check the profile, or measure a new one with `so101 identify`"
RAMP = 0.2  # [rad/s] at which a goal is raised
RISEN, SETTLE_TIME = 4 * TICK, 0.15  # [rad]; [s] for a joint that has risen to come to rest
SLACK = 0.01  # [rad] of gap that friction hides
MOST_OVERSTATED = 2.2  # times the gap at which a joint rose; a law copes with less
ABSENT_PAYLOAD = 0.25  # [kg] of a profile's payload may have been put down

# What no STS3215 exceeds at P = 16: about twice the most that fits of ten real arms gave.
# All but the first two are per unit of stiffness, or else have no unit of torque.
MOST = {
    "stiffness": (76.0, False),
    "dead_time": (0.08, False),
    "dead_band": (0.05, False),
    "kick": (0.15, False),
    "load_friction": (0.85, False),
    "damping": (0.25, True),
    "inertia": (0.012, True),
    "friction": (0.1, True),
    "stribeck": (0.1, True),
}


def check_plausible(profile: Profile) -> None:
    """Raise if no arm with these servos could be like `profile`."""
    joints = profile.with_p(STOCK_P).joints
    for name, (most, per_stiffness) in MOST.items():
        excess = getattr(joints, name) / (most * (joints.stiffness if per_stiffness else 1.0))
        if excess[joint := int(excess.argmax())] > 1.0:
            beside = f" beside a stiffness of {profile.joints.stiffness[joint]:g}" * per_stiffness
            raise ProfileError(
                f"the profile gives {JOINT_NAMES[joint]} a {name} of "
                f"{getattr(profile.joints, name)[joint]:g}{beside}, which no STS3215 has; {REMEDY}"
            )


def weigh(arm: Arm, wait: Callable[[], object]) -> None:
    """Raise the goals slowly to the gaps that the profile says will just carry the arm.

    A true profile moves nothing, and one that asks no more than the stock one is not tried. `wait`
    paces the cycles.

    Raises:
        ProfileError: a joint rose far sooner than the profile allows. The arm holds.
    """
    profile, joints, model = arm.profile, arm.profile.joints, ArmModel()
    reading = arm.read()
    start, goal = reading.position, reading.goal.copy()
    links, per_kg = model.gravity(start), model.payload_torque(start)
    claimed = (links + profile.payload * per_kg) / joints.stiffness
    way, carrying = np.sign(claimed), arm.guard.carrying
    doubted = np.abs(claimed) > np.abs(carrying.weights(start)[0]) + SLACK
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
