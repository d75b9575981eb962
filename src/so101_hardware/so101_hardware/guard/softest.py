"""The softest and slowest servo that may be on an arm that nobody has measured.

The stock profile is a typical arm, which suits a law. The guard must also carry the least
favourable one, whatever the stock profile is, so it has values of its own.
"""

from dataclasses import replace

import numpy as np

from so101_description.robot import JOINT_COUNT
from so101_description.servo.profile import JointParameters, Profile, stock_profile

# The one published servo of this kind, at P = 16. Recordings of real arms show 13 to 38 N m/rad.
STIFFNESS, VOLTAGE = 8.9, 7.4  # [N m/rad] on a supply of [V]
DEAD_TIME, DEAD_BAND = 0.02, 0.008  # [s], [rad]
PER_STIFFNESS = {"damping": 0.078, "inertia": 0.00205, "friction": 0.0144, "torque_limit": 0.39}


def softest_profile(profile: Profile) -> Profile:
    """That servo, with nothing of `profile` but the robot, the supply and the servos' settings."""
    stock = stock_profile(profile.voltage)
    stiffness, none = (
        np.full(JOINT_COUNT, STIFFNESS * stock.voltage / VOLTAGE),
        np.zeros(JOINT_COUNT),
    )
    joints = JointParameters(
        stiffness=stiffness,
        dead_time=none + DEAD_TIME,
        dead_band=none + DEAD_BAND,
        load_friction=none,
        stribeck=none,
        stribeck_speed=stock.joints.stribeck_speed,
        **{name: share * stiffness for name, share in PER_STIFFNESS.items()},
    )
    softest = Profile(joints, voltage=stock.voltage, spec=profile.spec).with_p(profile.settings.p)
    return replace(softest, settings=profile.settings)
