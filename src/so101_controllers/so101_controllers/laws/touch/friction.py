"""Which way to meet the friction of joints that something else may be moving."""

import math

import numpy as np

from so101_controllers.laws.base import LawContext
from so101_description.robot import ARM, GRIPPER, JOINT_COUNT, TICK, Vector
from so101_estimation.estimator.estimate import Estimate

# All chosen on virtual arms.
SLIDE_TRAVEL = 3 * TICK  # a joint that has gone this far one way counts as sliding
SLIDE_MEMORY = 0.3  # [s] after which a joint that has stopped counts as stuck again
SLIDE_SPEED = 0.01  # [rad/s] friction is fully met for a wanted speed above this
URGING_TORQUE = 0.08  # [N m] unbalanced, at which a joint that sticks gets all its help
STOCK_TRUST = 0.5  # of the help, on an arm whose friction has not been measured


class FrictionHelp:
    """Friction is met in full where the law asks for motion, and by a share where a push makes it.

    The rest of the friction keeps a joint from running away or rattling. While any joint slides,
    those that still stick are helped the way they are urged; otherwise the tool would follow the
    easiest joints and not its spring. At rest all help fades, so no goal dithers.
    """

    def __init__(self, context: LawContext) -> None:
        self._fading = math.exp(-context.period / SLIDE_MEMORY)
        self.trust = STOCK_TRUST if context.profile.source == "stock" else 1.0
        self.reset()

    def reset(self) -> None:
        self.sliding = np.zeros(JOINT_COUNT)  # -1 to 1: the way that each joint was seen to go
        self._last_position: Vector | None = None

    def way(self, estimate: Estimate, wanted: Vector, unbalanced: Vector, share: float) -> Vector:
        """From -1 to 1, for `with_friction`. Call it once a cycle.

        `wanted` is the law's own velocity [rad/s], and `unbalanced` its torque plus the push's.
        """
        # From the readings alone: the estimated speed of a joint that sticks follows the drive.
        position = estimate.reading.position
        if self._last_position is not None:
            moved = (position - self._last_position) / SLIDE_TRAVEL
            self.sliding = _within_one(self._fading * self.sliding + moved)
        self._last_position = position
        seen = np.abs(self.sliding)
        urged = (seen[ARM].max() - seen) * _within_one(unbalanced / URGING_TORQUE)
        urged[GRIPPER] = 0.0
        pushed = share * self.trust * (self.sliding + urged)
        asked = np.tanh(wanted / SLIDE_SPEED)
        asked *= np.where(asked * self.sliding < 0.0, 1.0 - seen, 1.0)
        return asked + (1.0 - np.abs(asked)) * pushed


def _within_one(value: Vector) -> Vector:
    return np.minimum(np.maximum(value, -1.0), 1.0)
