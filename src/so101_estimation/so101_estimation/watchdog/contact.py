"""Telling a collision or a blocked joint from the model's own errors."""

import math
from typing import NamedTuple

import numpy as np

from so101_description.robot import ARM, JOINT_NAMES, JointLimits, Vector, is_folded
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.estimator.noise import NEAR_STOP
from so101_estimation.watchdog.balance import Balance

# [rad] of gap, torque / stiffness, by the profile's source. Each lies between the most that one
# real arm showed in free motion and the least that it showed in contact: see docs/results.md.
CONTACT_GAP = {"fitted": 0.04, "stock": 0.055}
# `Balance` has taken off all friction, so it needs this much less, though at least half of it.
FRICTION_DOUBT = 0.022  # [rad]
SPEED_ALLOWANCE = 0.02  # [rad per rad/s] the model errs more at speed
RINGING_TIME = 0.1  # [s] over which that allowance fades, as a real arm shakes after a jerk
FOLDED_FACTOR = 2.0  # a folded arm rests on itself
CONFIRM_TIME = 0.03  # [s] a knock in the gears is over sooner
HEAVIEST_PAYLOAD = 0.25  # [kg] may be picked up unannounced
PAYLOAD_TIME = 2.0  # [s] over which a change of payload comes to be believed
BLOCKED_SPEED = 0.05  # [rad/s]


class Collision(NamedTuple):
    joint: str  # the one that feels it most
    torque: float  # [N m]
    blocked: bool  # that joint has stopped


def unexplained_torque(estimate: Estimate, payload: float) -> Vector:
    """[N m] on the arm's joints, beyond what picking something up or dropping it would explain.

    `payload` [kg] is what the arm has carried lately. The estimator takes part of a push from
    below for a lighter payload, and that part is put back here.
    """
    per_kg = -estimate.payload_weight[ARM]
    torque = estimate.disturbance[ARM] + (estimate.payload - payload) * per_kg
    carried = min(payload, HEAVIEST_PAYLOAD)
    best = float(torque @ per_kg) / (float(per_kg @ per_kg) + 1e-9)
    return torque - min(max(best, -carried), HEAVIEST_PAYLOAD - carried) * per_kg


class ContactDetector:
    """Flags a disturbance that stays above `threshold` [rad of gap].

    It asks both the estimator and the quicker `Balance`. The estimator knows which way friction
    acts, so it also feels a light push that helps a joint along.

    The jaw may squeeze, and with `limits` a joint may meet its own stop.
    """

    def __init__(self, threshold: float, limits: JointLimits | None = None) -> None:
        self._threshold, self._limits = threshold, limits
        self._share = max(1.0 - FRICTION_DOUBT / threshold, 0.5)
        self._since, self._balance = math.inf, Balance()
        self._payload, self._speed, self._time = 0.0, 0.0, -math.inf

    def update(self, estimate: Estimate) -> Collision | None:
        settled = -math.expm1((self._time - estimate.time) / PAYLOAD_TIME)
        self._payload += settled * (max(estimate.payload, 0.0) - self._payload)
        self._speed *= math.exp(min(self._time - estimate.time, 0.0) / RINGING_TIME)
        self._speed = max(self._speed, np.abs(estimate.velocity[ARM]).max())
        self._time, position = estimate.time, estimate.position
        torque = unexplained_torque(estimate, self._payload)
        # The error bar is wide for a joint that sticks, since friction may be carrying the load.
        beyond_doubt = np.abs(torque) - estimate.disturbance_sigma[ARM]
        stiffness, lightest = estimate.joints.stiffness[ARM], self._payload - HEAVIEST_PAYLOAD
        excess = self._balance.update(
            estimate, max(lightest, 0.0), max(self._payload, HEAVIEST_PAYLOAD)
        )
        unexplained = np.maximum(beyond_doubt / stiffness, np.abs(excess) / self._share)
        unexplained -= SPEED_ALLOWANCE * self._speed
        if self._limits is not None:
            room = np.minimum(position - self._limits.lower, self._limits.upper - position)
            unexplained[room[ARM] < NEAR_STOP] = 0.0
        joint = int(unexplained.argmax())
        if unexplained[joint] <= self._threshold * (FOLDED_FACTOR if is_folded(position) else 1.0):
            self._since = math.inf
        else:
            self._since = min(self._since, estimate.time)
        if estimate.time - self._since < CONFIRM_TIME - 1e-3:
            return None
        blocked = abs(estimate.velocity[joint]) < BLOCKED_SPEED
        felt = max(torque[joint], excess[joint] * stiffness[joint], key=abs)
        return Collision(JOINT_NAMES[joint], float(felt), bool(blocked))
