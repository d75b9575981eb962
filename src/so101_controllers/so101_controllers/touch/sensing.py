"""Feeling a force with the estimator."""

import numpy as np

from so101_description.joints import Vector
from so101_description.model import GRAVITY
from so101_description.profile import Profile
from so101_estimation.estimate import Estimate


def felt_force(estimate: Estimate, profile: Profile, payload: float = 0.0) -> Vector:
    """`Estimate.tool_force` less the weight of the learnt payload, and of `payload` [kg] more."""
    carried = estimate.payload - profile.payload + payload
    return estimate.tool_force + np.array([0.0, 0.0, GRAVITY * carried])
