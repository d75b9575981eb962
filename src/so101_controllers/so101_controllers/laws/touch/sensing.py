"""Feeling a force with the estimator."""

import numpy as np

from so101_description.model.dynamics import GRAVITY
from so101_description.robot import Vector
from so101_description.servo.profile import Profile
from so101_estimation.estimator.estimate import Estimate


def carried_mass(estimate: Estimate, profile: Profile, payload: float = 0.0) -> float:
    """[kg] to hold up at the tool: the profile's, and `payload` more.

    The estimator's own figure is only good to 60 g or so, which is 0.6 N. It serves with a stock
    profile, where it also makes up for some of the error in the servos' stiffness.
    """
    return payload + (estimate.payload if profile.source == "stock" else profile.payload)


def felt_force(estimate: Estimate, profile: Profile, payload: float = 0.0) -> Vector:
    """[N, base axes] on the tool, besides the weight of `carried_mass`."""
    beyond_profile = carried_mass(estimate, profile, payload) - profile.payload
    return estimate.tool_force + np.array([0.0, 0.0, GRAVITY * beyond_profile])
