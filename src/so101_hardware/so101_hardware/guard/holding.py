"""A hold: the goal that keeps the arm where it is, from what the arm has been seen to need."""

import math
from collections.abc import Sequence

import numpy as np

from so101_description.robot import GRIPPER, JOINT_COUNT, Vector
from so101_description.servo.reading import Reading
from so101_hardware.guard.carrying import Carrying
from so101_hardware.guard.envelope import Envelope, clip

STILL_SAMPLES, STILL_TRAVEL = 5, 0.005  # of the guard's slow steps; [rad] three ticks
KEPT_EXTRA = 0.06  # [rad] of gap beyond the weight's that a joint at rest may keep
SOFT_SHARE = 0.5  # of the torque limit, beyond the weight, in an emergency stop or after contact
CONTACT_MEMORY = 1.0  # [s] of gaps before a collision that may hold some of its force


class Hold:
    """The last reading plus the gap that carries it. A joint at rest keeps the gap that it has.

    A hold that `yielded` keeps only the weight's gap, so that it stops pushing what it met.
    """

    def __init__(
        self,
        recent: Sequence[Reading],
        carrying: Carrying,
        envelope: Envelope,
        gripping: bool,
        yielded: bool,
    ) -> None:
        self._carrying, self._envelope = carrying, envelope
        self.yielded = self.soft = yielded  # a soft hold gives way at half the torque limit
        self.lost = np.zeros(JOINT_COUNT, np.bool_)  # these joints hold where they come back
        self.origin = position = recent[-1].position
        carrying.fit(until=recent[-1].time - CONTACT_MEMORY * yielded)
        weight = carrying.gap(position)
        still = np.ptp([sample.position for sample in recent], axis=0) <= STILL_TRAVEL
        had = np.median([sample.goal - sample.position for sample in recent], axis=0)
        kept = clip(had, weight - KEPT_EXTRA, weight + KEPT_EXTRA)
        gap = weight if yielded else np.where(still, kept, weight)
        if still[GRIPPER] or gripping:
            gap[GRIPPER] = had[GRIPPER]
        self.held = position + gap
        envelope.carry(weight)

    def goal(self, reading: Reading) -> Vector:
        """A joint that is forced gives way. Braking, which cuts the goal too, moves nothing."""
        if self.soft or self.lost.any():
            weight = self._carrying.gap(reading.position)
            carried = reading.position + weight
            self.held = np.where(self.lost, carried, self.held)
            self.lost &= ~reading.fresh
            give = np.maximum(SOFT_SHARE * self._envelope.reach, KEPT_EXTRA)
            give += 0.0 if self.soft else math.inf
            self.held = clip(self.held, carried - give, carried + give)
        self.held = self._envelope.within_reach(self.held, reading.position)
        return self.held
