"""Telling when a tool that advances has met something."""

import math

from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate

BASELINE_TRAVEL = 0.02  # [m] over which the model's own error is learnt and taken off
# Joints that start from rest stick at first, which feels like this much force for about this far.
BREAKAWAY_FORCE, BREAKAWAY_TRAVEL = 1.2, 0.01  # [N], [m]


class ForceThreshold:
    """Watches the estimated force against a unit `direction` of travel at `speed` [m/s].

    Call it with each estimate. The model's error changes slowly along the way, so the force
    is measured from its recent mean.
    """

    def __init__(self, direction: Vector, speed: float, threshold: float) -> None:
        self._direction, self._speed, self._threshold = direction, speed, threshold
        self._began = self._time = math.nan
        self._baseline = 0.0
        self.force = 0.0  # [N] against the travel, as of the latest estimate

    def __call__(self, estimate: Estimate) -> bool:
        resisting = -float(estimate.tool_force @ self._direction)
        if math.isnan(self._began):
            # At rest, friction may be holding part of the weight, which passes for a pull.
            self._began = self._time = estimate.time
            self._baseline = max(resisting, 0.0)
        step, self._time = self._speed * (estimate.time - self._time), estimate.time
        self.force = resisting - self._baseline
        self._baseline += self.force * min(step / BASELINE_TRAVEL, 1.0)
        travel = self._speed * (estimate.time - self._began)
        sticking = BREAKAWAY_FORCE * max(1.0 - travel / BREAKAWAY_TRAVEL, 0.0)
        return self.force > self._threshold + sticking
