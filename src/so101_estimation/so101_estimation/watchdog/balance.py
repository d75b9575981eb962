"""The torque that a joint's servo makes beyond all that its arm could need.

The estimator is tuned to follow the arm, and explains a slow push partly by a stickier or softer
servo. This balance takes those parameters only as they were some seconds ago, so it cannot.
"""

import math

import numpy as np
from numba import njit

from so101_description.robot import ARM, JOINT_COUNT, Matrix, Vector
from so101_estimation.estimator.estimate import Estimate

BANDWIDTH = 50.0  # [rad/s] of the filter on both sides of the balance, which lags by 40 ms
MEMORY = 3.0  # [s] over which a change of stiffness or friction comes to be believed
DRAG_DOUBT, INERTIA_DOUBT = 0.3, 0.8  # of the torques that speed and acceleration take
PAYLOAD_STEPS = 11
LONGEST_SPAN = 0.25  # [s] between estimates; after more, the balance starts afresh
SETTLING = 0.15  # [s] from a fresh start, in which a law may still be letting go of a contact


class Balance:
    """Call `update` with each estimate."""

    def __init__(self) -> None:
        self._time = -math.inf
        three, five = np.ones((3, JOINT_COUNT)), np.ones((5, JOINT_COUNT))
        _excess(three, three, three, three, five, 0.0, 0.0, 0.0)  # compiles now, not in the loop

    def update(self, estimate: Estimate, lightest: float, heaviest: float) -> Vector:
        """[rad of gap] on each arm joint from outside, at the least, signed as the torque.

        The payload [kg] is taken to be whichever in the given range explains the most.
        """
        joints, span = estimate.joints, estimate.time - self._time
        dry = (joints.friction + joints.stribeck) / joints.stiffness
        holding = dry + joints.dead_band - joints.startup
        slow = np.array([1.0 / joints.stiffness, holding, joints.load_friction])
        position = np.where(estimate.reading.fresh, estimate.reading.position, estimate.position)
        signals = np.array([estimate.setpoint, position, estimate.link_load])
        if not 0.0 <= span <= LONGEST_SPAN:
            self._slow, self._once, self._twice, span = slow, signals, signals.copy(), 0.0
            self._settled_at = estimate.time + SETTLING
        self._time = estimate.time
        inertia = joints.inertia + estimate.link_inertia
        quick = [joints.damping, inertia, joints.torque_limit] / joints.stiffness
        given = np.array([*quick, joints.kick, estimate.payload_weight])
        self._slow += (slow - self._slow) * (span / MEMORY)
        state = self._once, self._twice, self._slow
        excess = _excess(*state, signals, given, span, lightest, heaviest)
        return excess[ARM] * (estimate.time >= self._settled_at)


@njit(cache=True)
def _excess(
    once: Matrix,
    twice: Matrix,
    slow: Matrix,
    signals: Matrix,
    given: Matrix,
    span: float,
    lightest: float,
    heaviest: float,
) -> Vector:
    """`once` and `twice` are the signals after one and two lags, whose differences are rates."""
    taken = -math.expm1(-BANDWIDTH * span)
    rate = taken / span if span else 0.0
    first = rate * (signals - once)
    once += span * first
    second = rate * (once - twice)
    twice += span * second
    compliance, holding, load_friction = slow[0], slow[1], slow[2]
    lag, inertia, limit, kick, weight = given[0], given[1], given[2], given[3], given[4]
    gap = twice[0] - twice[1] + kick * (second[0] - second[1])
    gap = np.minimum(np.maximum(gap, -limit), limit)
    drag, push = lag * second[1], inertia * rate * (first[1] - second[1]) / max(1.0 - taken, 1e-9)
    outside = compliance * twice[2] + drag + push - gap
    doubt = holding + load_friction * np.abs(gap)
    doubt += DRAG_DOUBT * np.abs(drag) + INERTIA_DOUBT * np.abs(push)
    least, result = np.inf, outside
    for payload in np.linspace(lightest, heaviest, PAYLOAD_STEPS):
        torque = outside + payload * compliance * weight
        excess = np.maximum(np.abs(torque) - doubt, 0.0)
        if excess[:5].max() < least:
            least, result = excess[:5].max(), np.sign(torque) * excess
    return result
