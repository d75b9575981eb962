"""`pd`, after a twin of another arm that is sent the target as its goal."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from so101_controllers.laws.base import LawContext, gain
from so101_controllers.laws.feedforward import motion_torque
from so101_controllers.laws.gears import PREVIEW
from so101_controllers.laws.mimic.twin import ProfileTwin, with_lerobots_ramp
from so101_controllers.laws.pd import Pd, PdGains
from so101_controllers.laws.torque import Tracking
from so101_controllers.targets.basic import Target
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate

ROW_TIME = 0.01  # [s] between the rows of the twin's coming motion
PAST = 0.1  # [s] of its motion that the smoothing looks back on
LONGEST_PAUSE = 0.25  # [s] without a cycle, after which the guard has held the arm


@dataclass(frozen=True)
class MimicGains(PdGains):
    smoothing: float = gain(0.035, 0.005, 0.05, "[s] The other arm's quicker ripples are left out")
    correction: float = gain(0.08, 0.0, 2.0, "[N m] The most that feedback adds to the spring")


class Mimic(Pd):
    """The arm lags and sags as the one that `--like` names would under `direct`.

    Without `--like`, that is this arm as its profile describes it.
    """

    gains: MimicGains = MimicGains()
    corrects, hides_leaps = False, True
    tunable = ()

    def __init__(self, context: LawContext) -> None:
        super().__init__(context)
        self._twin = context.twin or ProfileTwin(with_lerobots_ramp(context.profile))
        self._zero = context.profile.zero_correction
        self._past: deque[tuple[float, Vector]] = deque()
        self._clock = -math.inf  # [s] the twin's, which counts as the readings' does

    def reset(self) -> None:
        super().reset()
        self._clock = -math.inf

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        now, twin = estimate.time, self._twin
        if not abs(now - self._clock) <= LONGEST_PAUSE:
            self._start(estimate)
        self._catch_up(now + estimate.latency)
        self._goal = target.sample(time).position

        rows, state = list(self._past), twin.save()
        steps = max(round(ROW_TIME / twin.step), 1)
        needed = estimate.lead.max() + self.context.period + PREVIEW + 2 * self.gains.smoothing
        for row in range(math.ceil(needed / (steps * twin.step))):
            ahead = row * steps * twin.step
            goal = target.sample(time + ahead).position
            position = twin.advance(steps, goal - self._zero) + self._zero
            rows.append((self._clock + ahead + steps * twin.step, position))
        twin.restore(state)

        times, positions = map(np.array, zip(*rows, strict=True))
        motion = SampledTarget(times, positions.clip(*self._range), self.gains.smoothing)
        return super().goal(estimate, motion, now - times[0])

    def torque(self, estimate: Estimate, tracking: Tracking) -> Vector:
        """`pd` would fight a contact, where the other arm presses only as its servos' springs do.

        A weight is carried in full, but a push upwards, which looks like less of one, is contact.
        """
        joints, most = estimate.joints, self.gains.correction
        relieved = max(self.context.profile.payload - estimate.payload, 0.0)
        motion = motion_torque(self.context, estimate, tracking.wanted)
        springy = motion + relieved * estimate.payload_weight
        springy += (1.0 - joints.load_friction) * joints.stiffness * tracking.error
        return springy + (self._corrected(motion, estimate, tracking) - springy).clip(-most, most)

    def _start(self, estimate: Estimate) -> None:
        position, (lower, upper) = estimate.reading.position, self.context.limits
        self._twin.place(position - self._zero)
        self._clock, self._goal = estimate.time, position
        self._past = deque([(estimate.time - PAST, position)])
        self._range = np.minimum(lower, position), np.maximum(upper, position)

    def _catch_up(self, until: float) -> None:
        steps = max(round((until - self._clock) / self._twin.step), 0)
        position = self._twin.advance(steps, self._goal - self._zero) + self._zero
        self._clock += steps * self._twin.step
        if self._clock > self._past[-1][0]:
            self._past.append((self._clock, position))
        while self._past[1][0] < self._clock - PAST:
            self._past.popleft()
