"""Feeling a force with the estimator."""

import numpy as np

from so101_description.joints import Vector
from so101_description.model import GRAVITY
from so101_description.profile import Profile
from so101_estimation.estimate import Estimate
from so101_estimation.filter_noise import Noise

# [rad/√s] Chosen on virtual arms. A filter that expects less takes a contact for rough readings.
CONTACT_DISTURBANCE = 0.025
LASTING = 1e6  # [rad] of travel: a force that is meant does not fade as the arm moves


def in_contact(noise: Noise) -> Noise:
    """For an estimator whose arm is being touched, which says nothing about its parameters."""
    return noise._replace(disturbance=CONTACT_DISTURBANCE, disturbance_travel=LASTING, learning=0.0)


def felt_force(estimate: Estimate, profile: Profile, payload: float = 0.0) -> Vector:
    """`Estimate.tool_force` less the weight of the learnt payload, and of `payload` [kg] more."""
    carried = estimate.payload - profile.payload + payload
    return estimate.tool_force + np.array([0.0, 0.0, GRAVITY * carried])
