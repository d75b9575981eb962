"""What the estimator believes about an arm before it has moved, from its profile."""

import numpy as np

from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.servo.profile import STOCK_SPREAD, TORQUE_PARAMETERS, Profile
from so101_estimation.estimator import kernel

# Kernel entry: the profile's parameter, and the range that any STS3215 at P = 16 stays within.
# Torques are per unit of stiffness, and the compliance's range is relative to the profile's.
PARAMETERS = {
    kernel.COMPLIANCE: ("stiffness", 0.3, 3.0),
    kernel.DAMPING: ("damping", 0.02, 0.2),
    kernel.INERTIA: ("inertia", 0.0004, 0.008),
    kernel.FRICTION: ("friction", 0.001, 0.08),
    kernel.LOAD_FRICTION: ("load_friction", 0.0, 0.55),
    kernel.STRIBECK: ("stribeck", 0.0, 0.03),
    kernel.DEAD_BAND: ("dead_band", 0.0, 0.04),
    kernel.DEAD_TIME: ("dead_time", 0.0, 0.07),
    kernel.KICK: ("kick", 0.0, 0.05),
}
ALIKE = 0.6  # correlation between joints: six servos of one make share most of their departure
# Of the spread between arms. A fit's own error bars leave out heat and wear, and a filter that is
# too sure of a wrong profile takes its misfit for rough readings, and then never learns better.
LEAST_DOUBT = 0.35
LEAST_STIFFNESS_DOUBT = 0.15  # less, because the stiffness is what weighs a payload
PAYLOAD_SIGMA = 0.1  # [kg]
PAYLOAD_RANGE = 0.6  # [kg] either side of the profile's; more than the arm can carry


def parameter_prior(profile: Profile) -> tuple[Vector, Matrix, Matrix]:
    """The state's mean, its covariance, and rows of its lower bound, upper bound and spread."""
    mean = np.zeros(kernel.SIZE)
    covariance = np.zeros((kernel.SIZE, kernel.SIZE))
    bounds = np.repeat([[-np.inf], [np.inf], [0.0]], kernel.SIZE, axis=1)
    stiffness = profile.joints.stiffness
    correlation = ALIKE + (1.0 - ALIKE) * np.eye(JOINT_COUNT)
    for entry, (name, lower, upper) in PARAMETERS.items():
        scale = stiffness if name in TORQUE_PARAMETERS else 1.0
        value, spread = getattr(profile.joints, name) / scale, STOCK_SPREAD[name]
        doubt = LEAST_STIFFNESS_DOUBT if entry == kernel.COMPLIANCE else LEAST_DOUBT
        sigma = np.maximum(profile.sigma(name) / scale, doubt * spread)
        unit = 1.0 / stiffness if entry == kernel.COMPLIANCE else np.ones(JOINT_COUNT)
        where = np.arange(entry, kernel.PAYLOAD, kernel.BLOCK)
        mean[where] = value * unit
        covariance[np.ix_(where, where)] = np.outer(sigma * unit, sigma * unit) * correlation
        bounds[0, where] = np.minimum(lower, value) * unit
        bounds[1, where] = np.maximum(upper, 1.5 * value) * unit
        bounds[2, where] = spread * unit
    mean[kernel.PAYLOAD] = profile.payload
    covariance[kernel.PAYLOAD, kernel.PAYLOAD] = PAYLOAD_SIGMA**2
    bounds[:2, kernel.PAYLOAD] = profile.payload - PAYLOAD_RANGE, profile.payload + PAYLOAD_RANGE
    return mean, covariance, bounds
