"""What a leader arm should let its owner feel of the follower's contact and grip."""

import math

import numpy as np

from so101_controllers.laws.touch.grasp import grip_force
from so101_description.errors import So101Error
from so101_description.robot import ARM, GRIPPER, JOINT_COUNT, Vector
from so101_estimation.estimator.estimate import Estimate

# All chosen on virtual arms.
UNFELT_FORCE = 1.5  # [N] the estimate of a free arm's force stays about within this
MOST_FORCE, MOST_TRIGGER_TORQUE = 3.0, 0.15  # [N] at the leader's handle, and [N m] on its trigger
STIFFNESS, TRIGGER_STIFFNESS = 300.0, 1.5  # [N/m] and [N m/rad] of the spring between the arms
TRIGGER_LEVER = 0.05  # [m]
UNFELT_ANGLE = 0.02  # [rad] by which a free jaw may trail the trigger
SMOOTHING = 0.04  # [s]


def check_share(share: float) -> None:
    if not 0.0 <= share <= 1.0:
        raise So101Error(f"a feedback of {share:g} is out of range; give a share from 0 to 1")


class Reflection:
    """A `share` of the follower's force, but no more than a spring between the two arms would give.

    So a leader that is let go is pushed only until it is where the follower is. A weight in the
    jaw, or an error of the estimate, cannot run away with both arms.
    """

    def __init__(self, share: float, period: float) -> None:
        self._share, self._kept = share, math.exp(-period / SMOOTHING)
        self._torque = np.zeros(JOINT_COUNT)

    def torque(self, follower: Estimate, leader: Vector) -> Vector:
        """[N m] for a leader at these angles of the follower's. Call it once a cycle."""
        held_back, lever = follower.position - leader, follower.jacobian[:3, ARM]
        torque, force = np.zeros(JOINT_COUNT), follower.tool_force
        if (size := math.hypot(*force)) > UNFELT_FORCE:
            way = force / size
            spring = STIFFNESS * max(float(way @ lever @ held_back[ARM]), 0.0)
            torque[ARM] = min(self._share * (size - UNFELT_FORCE), spring, MOST_FORCE) * way @ lever
        spring = TRIGGER_STIFFNESS * max(held_back[GRIPPER] - UNFELT_ANGLE, 0.0)
        squeeze = self._share * TRIGGER_LEVER * grip_force(follower)
        torque[GRIPPER] = min(squeeze, spring, MOST_TRIGGER_TORQUE)
        self._torque = torque + self._kept * (self._torque - torque)
        return self._torque
