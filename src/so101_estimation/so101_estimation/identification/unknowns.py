"""The vector that the fit solves for: its layout, its prior, and its meaning in SI units.

Positions show only ratios to the stiffness, so torques are held as the gap that makes them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from so101_description.robot import JOINT_COUNT, TICK, Mask, Matrix, Vector
from so101_description.servo.profile import PARAMETER_NAMES, STOCK_P, TORQUE_PARAMETERS, Profile
from so101_description.servo.simulation import DEAD_BAND, KICK, STARTUP, parameter_rows
from so101_estimation.identification.samples import GRAVITY_ZEROS, Variants


class Unknown(NamedTuple):
    arm_spread: float  # one standard deviation, between arms
    joint_spread: float  # and between the six servos of one arm
    lower: float
    upper: float
    step: float  # for finite differences; wide enough to step over sticking's small jumps


# At P = 16. The spreads are judged from the published ranges and from one real arm.
PER_JOINT = {
    "stiffness": Unknown(0.4, 0.07, math.log(0.2), math.log(400.0), 0.04),  # its logarithm
    "damping": Unknown(0.04, 0.015, 0.01, 0.4, 0.003),
    "inertia": Unknown(0.0015, 0.0005, 1e-4, 0.01, 8e-5),
    "dead_time": Unknown(0.012, 0.004, 0.0, 0.2, 0.0025),
    # Less the start-up duty's gap. A moving joint shows only this difference: see `to_variants`.
    "dead_band": Unknown(0.01, 0.004, -0.015, 0.045, 8e-4),
    "friction": Unknown(0.012, 0.006, 0.0, 0.08, 8e-4),
    "load_friction": Unknown(0.2, 0.04, 0.0, 0.7, 0.025),
    "stribeck": Unknown(0.005, 0.003, 0.0, 0.04, 7e-4),
    "stribeck_speed": Unknown(1.0, 0.7, math.log(0.004), math.log(0.3), 0.35),  # its logarithm
    "torque_limit": Unknown(0.06, 0.02, 0.15, 1.0, 0.02),
    # Never zero when it is fitted, as a kick of zero stands for the plain servo, with no cap.
    "kick": Unknown(0.015, 0.003, 0.001, 0.2, 0.003),
    "startup": Unknown(0.003, 0.001, 0.0, 0.02, 8e-4),  # never free: it follows from `dead_band`
    "play": Unknown(0.005, 0.0015, 0.0, 0.04, 1e-3),
    "gear_compliance": Unknown(0.004, 0.0015, 0.001, 0.04, 1e-3),  # zero only in a rigid joint
    "cogging": Unknown(0.02, 0.01, 0.0, 0.2, 0.005),  # never free: the estimator finds it
    # Recorders that truncate to ticks log a goal up to a tick above the one that they wrote.
    "offset": Unknown(0.001, 0.0005, -0.004, 0.004, 2e-4),
    # The logarithm of the share of the links' inertia that the joint feels. It is fitted for
    # shoulder_pan alone, and not kept: play and a twisting mount would pass for stiffness there.
    "felt_inertia": Unknown(0.0, 0.3, -1.5, 1.5, 0.1),
}
PAYLOAD_UNKNOWN = Unknown(0.1, 0.0, -0.1, 0.6, 0.003)  # negative: the links are lighter
ZERO_UNKNOWN = Unknown(0.1, 0.0, -0.5, 0.5, 0.01)

# Servos of one arm differ by this share of their value, and at least by the amount beside it.
LIKENESS = 0.2
LEAST_JOINT_SPREAD = {"inertia": 1e-4, "dead_time": 0.002, "dead_band": 0.001}
KICK_PER_D = 0.012  # [s] times D / P, where there is a kick; from one real arm

NAMES = tuple(PER_JOINT)
LOGARITHMS = ("stiffness", "stribeck_speed")
RATIOS = tuple(name for name in TORQUE_PARAMETERS if name != "stiffness")
PAYLOAD = len(NAMES) * JOINT_COUNT
ZEROS = PAYLOAD + 1 + np.arange(len(GRAVITY_ZEROS))
SIZE = PAYLOAD + 1 + len(ZEROS)


def entries(name: str) -> NDArray[np.intp]:
    """Where a per-joint unknown lies in the vector."""
    return NAMES.index(name) * JOINT_COUNT + np.arange(JOINT_COUNT)


def acting_on(joint: int) -> NDArray[np.intp]:
    """The entries that one joint's motion depends on: its own, the payload and the zeros."""
    return np.concatenate([np.arange(joint, PAYLOAD, JOINT_COUNT), [PAYLOAD], ZEROS])


def to_variants(rows: Matrix) -> Variants:
    """Rows of the entries `acting_on` a joint, in SI units.

    The servo with a kick has the firmware's dead zone of one tick. What its band falls short of
    that is the start-up duty.
    """
    parameters = rows[:, : len(PARAMETER_NAMES)].copy()
    parameters[:, DEAD_BAND] = np.maximum(rows[:, DEAD_BAND], TICK * (rows[:, KICK] > 0.0))
    parameters[:, STARTUP] = parameters[:, DEAD_BAND] - rows[:, DEAD_BAND]
    for name in LOGARITHMS:
        parameters[:, NAMES.index(name)] = np.exp(parameters[:, NAMES.index(name)])
    for name in RATIOS:
        parameters[:, NAMES.index(name)] *= parameters[:, NAMES.index("stiffness")]
    own, offset, felt = len(NAMES), NAMES.index("offset"), NAMES.index("felt_inertia")
    return Variants(
        parameters, rows[:, own], rows[:, own + 1 :], rows[:, offset], np.exp(rows[:, felt])
    )


class Prior:
    """Where the unknowns lie before any data: around `stock`, and alike from joint to joint."""

    def __init__(self, stock: Profile) -> None:
        values = dict(zip(PARAMETER_NAMES, parameter_rows(stock.joints).T, strict=True))
        values |= {name: values[name] / stock.joints.stiffness for name in RATIOS}
        values |= {name: np.log(values[name]) for name in LOGARITHMS}
        values["offset"] = values["felt_inertia"] = np.zeros(JOINT_COUNT)
        values["dead_band"] = values["dead_band"] - values["startup"]
        values["kick"] = np.full(JOINT_COUNT, KICK_PER_D * stock.settings.d / stock.settings.p)
        joints = stock.joints
        self._no_load_speed = (joints.torque_limit - joints.friction) / joints.damping
        zeros = stock.zero_correction[list(GRAVITY_ZEROS)]
        self.mean = np.concatenate([*(values[name] for name in NAMES), [stock.payload], zeros])

        table = np.array([*PER_JOINT.values(), PAYLOAD_UNKNOWN, *[ZERO_UNKNOWN] * len(ZEROS)])
        table[[NAMES.index(name) for name in RATIOS]] *= STOCK_P / stock.settings.p
        counts = [JOINT_COUNT] * len(NAMES) + [1] * (SIZE - PAYLOAD)
        arm, joint, self.lower, self.upper, self.step = np.repeat(table, counts, axis=0).T
        # Without gravity, load friction shows only in fast reversals, and there the twisting of the
        # mount mimics it. So shoulder_pan takes after the other joints.
        joint[entries("load_friction")[0]] *= 0.25
        alike = block_diag(*(np.ones((count, count)) for count in counts))
        self._shared, self._own = np.outer(arm, arm) * alike, joint
        self.spread = np.hypot(arm, joint)

    def expect_likeness(self, x: Vector) -> None:
        """Let the joints differ in proportion to the values in `x`, now that those are known."""
        for name, least in LEAST_JOINT_SPREAD.items():
            self._own[entries(name)] = max(LIKENESS * np.median(x[entries(name)]), least)

    def expect_no_load_speed(self, x: Vector) -> None:
        """Centre the torque limit on the one that gives the rated speed with the rest of `x`."""
        drag = x[entries("damping")] * self._no_load_speed + x[entries("friction")]
        self.mean[entries("torque_limit")] = drag / (1.0 - x[entries("load_friction")])

    def precision(self, free: Mask) -> Matrix:
        return np.linalg.inv((self._shared + np.diag(self._own**2))[np.ix_(free, free)])
