"""The jaw: how hard it may squeeze, and whether it holds something."""

import math

from so101_description.robot import GRIPPER
from so101_description.servo.reading import Reading
from so101_hardware.guard.carrying import STILL_SPEED

BELOW_OVERLOAD = 0.8  # of the servo's overload threshold: the most effort that can be asked for
BACK_OFF_AT, BACK_OFF_TO = 0.92, 0.86  # of that threshold
BACK_OFF_TIME = 0.3  # [s] for a burst to die away through the ramp; the servo's timer allows 2
BURST, BURST_TIME = 2.5, 0.1  # times the cap, for [s], so that a free jaw can accelerate
STRAINING = 0.9  # of the cap
SQUEEZE_SHARE = 0.92  # of the cap: more than dead band and friction take, even in a worn jaw
LEAST_SQUEEZE = 0.05  # [rad] of gap; a lower cap would mistake friction for an object
MOST_SQUEEZE = 0.07  # [rad] of gap that counts as squeezing, however high the cap
THINNEST = 0.07  # [rad] from closed, about 5 mm: within this the fingers press on each other
SQUEEZE_TIME = 0.15  # [s]


class Jaw:
    def __init__(self, duty_gap: float, lead: float, closed: float, effort: float) -> None:
        self.effort = effort  # duty, 0 to 1
        self.may_burst = True
        self.overload = 0.25  # the servo's threshold, as a duty; LeRobot's value until it is read
        self.holds_object = False
        self._duty_gap, self._lead, self._closed = duty_gap, lead, closed
        self._trim = 1.0
        self._free_at = self._relaxed_at = -math.inf
        self._overloaded_at = math.inf

    def observe(self, reading: Reading) -> float:
        """Take a reading. Returns the largest gap [rad] that the jaw may now have at rest."""
        position, speed = float(reading.position[GRIPPER]), abs(float(reading.velocity[GRIPPER]))
        gap = float(reading.goal[GRIPPER]) - position
        still = speed <= STILL_SPEED
        # The duty per gap is known only from a re-creation of the firmware, so trust the servo.
        load = abs(float(reading.load[GRIPPER])) / self.overload
        if not still:
            self._trim = 1.0
        overloaded = still and load > BACK_OFF_AT
        self._overloaded_at = min(self._overloaded_at, reading.time) if overloaded else math.inf
        if reading.time - self._overloaded_at >= BACK_OFF_TIME:
            self._trim, self._overloaded_at = self._trim * BACK_OFF_TO / load, reading.time
        cap = min(self.effort, BELOW_OVERLOAD * self.overload) * self._duty_gap

        firm = self._trim * min(max(SQUEEZE_SHARE * cap, LEAST_SQUEEZE), MOST_SQUEEZE)
        squeezing = -gap >= firm and position > self._closed + THINNEST
        if not (squeezing and (still or self.holds_object)):
            self._free_at = reading.time
        self.holds_object = reading.time - self._free_at >= SQUEEZE_TIME

        cap *= self._trim
        if abs(gap) - self._lead * speed < STRAINING * cap:
            self._relaxed_at = reading.time
        bursting = self.may_burst and reading.time - self._relaxed_at < BURST_TIME
        return BURST * cap if bursting else cap
