"""A stream, fitted to the law that follows it."""

import math
from collections import deque

import numpy as np

from so101_controllers.controller import Controller
from so101_controllers.targets.basic import Setpoint
from so101_controllers.targets.streams.stream import Stream
from so101_description.robot import ARM, TICK, Vector
from so101_description.servo.reading import Reading
from so101_estimation.estimator.estimate import Estimate

# Each sample of a slow stream is a large surprise, and making up for it at once would jolt the arm.
# So the gap, and with it the torque, may only change at a rate. These were tuned in simulation.
SLOW_INTERVAL = 0.1  # [s] from here on the rates below hold; they grow as the cube of the rate
FAST_INTERVAL = 0.05  # [s] faster streams need no limit
GAP_RATES = (0.77, 1.23)  # [rad/s] for a calm and a brisk source: five and eight ticks in 10 ms
GAP_RATE_PER_SPEED = 0.6  # between those, of the source's top speed
MOTION_SHARE = 0.55  # of the rate that the target may use; the rest is for friction and feedback
LEAP = 0.3  # [rad] from a stream to its sample, beyond which `mimic` approaches it slowly
LARGE_ERROR = 0.12  # [rad] beyond this the limit gives way, so that it cannot set up a swing


class Following:
    """The target that a law is given. Call `adapt` every cycle, and `close` at the end.

    `direct` and `mimic` get each sample as it is, until the next, as LeRobot would write it.
    """

    def __init__(self, stream: Stream, controller: Controller, duration: float = math.inf) -> None:
        self.stream, self.duration, self._controller = stream, duration, controller
        self._gap_rate, self._approaching = math.inf, False
        self._offset = 0.0  # [s] from the readings' clock to just after the stream's
        self._readings: deque[Reading] = deque(maxlen=2)

    def sample(self, time: float) -> Setpoint:
        if not (self._controller.law.corrects or self._approaches(time)):
            is_ahead = bool(self._readings) and time > self._controller.estimate.time + self._offset
            return Setpoint.at_rest((self.stream.expected if is_ahead else self.stream.asked)(time))
        return self.stream.sample(time)

    def adapt(self, estimate: Estimate, time: float) -> None:
        """Tell the stream how far ahead the law acts, and ease the law if samples are few."""
        stream, controller = self.stream, self._controller
        stream.lead, self._offset = float(estimate.lead.mean()), time - estimate.time + 1e-4
        self._readings.append(estimate.reading)
        is_slow = stream.interval > FAST_INTERVAL and stream.is_sampled(time)
        if not is_slow or not controller.law.corrects or controller.law.force_budget is not None:
            stream.acceleration[ARM] = math.inf
            self.close()
            return
        rate = min(max(GAP_RATE_PER_SPEED * stream.top_speed, GAP_RATES[0]), GAP_RATES[1])
        self._gap_rate = rate * max(SLOW_INTERVAL / stream.interval, 1.0) ** 3
        joints = controller.context.profile.joints
        lag = (joints.damping / joints.stiffness)[ARM]  # the gap is this times the speed
        stream.acceleration[ARM] = MOTION_SHARE * self._gap_rate / lag
        controller.easing = self._ease

    def close(self) -> None:
        if self._controller.easing == self._ease:
            self._controller.easing = None

    def _approaches(self, time: float) -> bool:
        """Whether the stream itself must take a leap slowly, as the guard does for `direct`."""
        stream = self.stream
        if stream.caught_up or not self._controller.law.hides_leaps:
            self._approaching = False
        elif not self._approaching:
            far = np.abs(stream.asked(time) - stream.sample(time).position)[ARM].max()
            self._approaching = far > LEAP
        return self._approaching

    def _ease(self, goal: Vector, time: float) -> Vector:
        estimate, period = self._controller.estimate, self._controller.context.period
        earlier = [reading for reading in self._readings if reading.time < estimate.time]
        if not earlier:
            return goal
        error = np.abs(self.stream.sample(time).position - estimate.position)[ARM]
        step = TICK * max(math.floor(self._gap_rate * period / TICK), 1)
        step *= np.maximum(error / LARGE_ERROR, 1.0) ** 2
        same_gap = (estimate.reading.goal + estimate.reading.position - earlier[-1].position)[ARM]
        eased = goal.copy()
        eased[ARM] = np.minimum(np.maximum(goal[ARM], same_gap - step), same_gap + step)
        return eased
