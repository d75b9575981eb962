"""What the estimator believes about an arm before it has moved, from its profile."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.servo.equation import LINK_DAMPING
from so101_description.servo.profile import (
    STOCK_P,
    STOCK_SPREAD,
    TORQUE_PARAMETERS,
    Profile,
    stock_profile,
)
from so101_estimation.estimator import layout

# Kernel entry: the profile's parameter, and the range that any STS3215 at P = 16 stays within.
# Torques are per unit of stiffness, and the compliance's range is relative to the profile's.
PARAMETERS = {
    layout.COMPLIANCE: ("stiffness", 0.3, 3.0),
    layout.DAMPING: ("damping", 0.015, 0.2),
    layout.INERTIA: ("inertia", 0.0002, 0.008),
    layout.FRICTION: ("friction", 0.001, 0.08),
    layout.LOAD_FRICTION: ("load_friction", 0.0, 0.7),
    layout.STRIBECK: ("stribeck", 0.0, 0.03),
    layout.DEAD_BAND: ("dead_band", 0.0, 0.04),
    layout.DEAD_TIME: ("dead_time", 0.0, 0.07),
    layout.KICK: ("kick", 0.0, 0.05),
    layout.STARTUP: ("startup", 0.0, 0.008),
    layout.PLAY: ("play", 0.0, 0.03),
}
# The servo as one article describes it: slow, and with no kick or play. No recorded arm is like it,
# but some servo may be. Each entry is a value and its spread, as in STOCK_SPREAD.
SLOW_SERVO = {
    "damping": (0.078, 0.025),
    "inertia": (0.002, 0.001),
    "friction": (0.0144, 0.01),
    "stribeck": (0.002, 0.005),
    "load_friction": (0.17, 0.15),
    "dead_band": (0.012, 0.006),
    "dead_time": (0.021, 0.007),
    **dict.fromkeys(("kick", "startup", "play", "gear_compliance", "cogging"), (0.0, 0.0)),
}
SLOW_STIFFNESS = 0.8  # of the stock profile's
GEAR_DOUBT, DRAG_DOUBT = 0.25, 2.2  # as shares of the gears' compliance and the link's damping
ALIKE = 0.6  # correlation between joints: six servos of one make share most of their departure
# Of the spread between arms. A fit's own error bars leave out heat and wear, and a filter that is
# too sure of a wrong profile takes its misfit for rough readings, and then never learns better.
LEAST_DOUBT = 0.6
LEAST_STIFFNESS_DOUBT = 0.15  # less, because the stiffness is what weighs a payload
PAYLOAD_SIGMA = 0.1  # [kg]
PAYLOAD_RANGE = 0.6  # [kg] either side of the profile's; more than the arm can carry


def candidates(profile: Profile) -> list[Profile]:
    """The profile, and then another kind of arm that it may stand for, if there is one.

    An arm that was never measured may have slow servos. One whose servos kick is a real one, and
    has gears with play, though gentle logs and earlier releases leave them out of a fit.
    """
    joints = profile.joints
    if profile.source == "stock":
        return [profile, slow_servo(profile)]
    if joints.geared.any() or not joints.kick.any():
        return [profile]
    stock = stock_profile().joints
    gears = {name: getattr(stock, name) for name in ("play", "gear_compliance", "cogging")}
    return [replace(profile, joints=replace(joints, **gears)), profile]


def slow_servo(stock: Profile) -> Profile:
    """The stock profile with the joints of SLOW_SERVO."""
    stiffness = SLOW_STIFFNESS * stock.joints.stiffness
    values = {"stiffness": stiffness, "torque_limit": SLOW_STIFFNESS * stock.joints.torque_limit}
    spreads = {}
    for name, pair in SLOW_SERVO.items():
        unit = stiffness * STOCK_P / stock.settings.p if name in TORQUE_PARAMETERS else 1.0
        values[name], spreads[name] = np.outer(pair, unit * np.ones(JOINT_COUNT))
    return replace(stock, joints=replace(stock.joints, **values), uncertainty=spreads)


def _of_all_joints(entry: int) -> NDArray[np.intp]:
    return np.arange(entry, layout.PAYLOAD, layout.BLOCK)


def parameter_prior(profile: Profile) -> tuple[Vector, Matrix, Matrix]:
    """The state's mean, its covariance, and rows of its lower bound, upper bound and spread."""
    mean = np.zeros(layout.SIZE)
    covariance = np.zeros((layout.SIZE, layout.SIZE))
    bounds = np.repeat([[-np.inf], [np.inf], [0.0]], layout.SIZE, axis=1)
    stiffness = profile.joints.stiffness
    correlation = ALIKE + (1.0 - ALIKE) * np.eye(JOINT_COUNT)
    for entry, (name, lower, upper) in PARAMETERS.items():
        scale = stiffness if name in TORQUE_PARAMETERS else 1.0
        value, spread = getattr(profile.joints, name) / scale, STOCK_SPREAD[name]
        doubt = LEAST_STIFFNESS_DOUBT if entry == layout.COMPLIANCE else LEAST_DOUBT
        sigma = np.maximum(profile.sigma(name) / scale, doubt * spread)
        unit = 1.0 / stiffness if entry == layout.COMPLIANCE else np.ones(JOINT_COUNT)
        where = _of_all_joints(entry)
        mean[where] = value * unit
        covariance[np.ix_(where, where)] = np.outer(sigma * unit, sigma * unit) * correlation
        bounds[0, where] = np.minimum(lower, value) * unit
        bounds[1, where] = np.maximum(upper, 1.5 * value) * unit
        bounds[2, where] = spread * unit
    gears = profile.joints.gear_compliance * stiffness
    drag = LINK_DAMPING / stiffness * profile.joints.geared
    for entry, value, sigma, least, most in (
        (layout.GEAR_COMPLIANCE, gears, GEAR_DOUBT * gears + 0.002, 0.0, max(0.5, *2 * gears)),
        (layout.LINK_DRAG, drag, DRAG_DOUBT * drag + 1e-6, 0.1 * drag, 0.005),
    ):
        where = _of_all_joints(entry)
        mean[where] = value
        covariance[np.ix_(where, where)] = np.outer(sigma, sigma) * correlation
        bounds[0, where], bounds[1, where], bounds[2, where] = least, most, sigma
    for where in map(_of_all_joints, (layout.COG_COSINE, layout.COG_SINE)):
        covariance[where, where] = 0.5 * (profile.joints.cogging / stiffness) ** 2
    mean[layout.PAYLOAD] = profile.payload
    covariance[layout.PAYLOAD, layout.PAYLOAD] = PAYLOAD_SIGMA**2
    bounds[:2, layout.PAYLOAD] = profile.payload - PAYLOAD_RANGE, profile.payload + PAYLOAD_RANGE
    return mean, covariance, bounds
