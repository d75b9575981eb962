"""What the driver tells its node about the arm."""

import math
import statistics

import numpy as np

from so101_description.model.wheels import ideal_wheels
from so101_description.robot import JOINT_NAMES, Vector
from so101_description.ros.hardware_topics import STATE, Status
from so101_description.servo.reading import Reading
from so101_hardware.arm import Arm
from so101_hardware.base.wheeled import Base
from so101_hardware.guard import GuardState
from so101_hardware.ros.diagnostics import Diagnostics
from so101_hardware.ros.line import (
    Announcement,
    Latency,
    Line,
    Note,
    Sample,
    Setup,
    WheelSample,
    Written,
)

LATENCY_SAMPLES = 15  # goals, of which `hardware/latency` gives the median
HEALTH_PERIOD = 1.0  # [s]
_NAMES = np.array(JOINT_NAMES)


class Reporter:
    def __init__(self, line: Line, arm: Arm, setup: Setup) -> None:
        self._line, self._arm = line, arm
        self.diagnostics = Diagnostics(arm, setup.name, setup.period)
        self.reading = arm.read()  # the latest
        self.ending = False  # the node has had its signal
        self._status: Status | None = None
        self._goal_time = self._diagnosed_at = -math.inf
        self._latencies: list[float] = []

    def tell_reading(self, reading: Reading) -> None:
        self.reading, fresh = reading, reading.fresh
        if reading.goal_time > self._goal_time:  # the guard's own, or a limp arm's
            self._tell_goal(reading.goal, reading.goal_time)
        if self._arm.base:
            self._tell_wheels(self._arm.base)
        if fresh.any():  # a dead bus is silence, which is what the plugin looks for
            torque = reading.load * self._arm.profile.joints.torque_limit
            columns = _NAMES, reading.position, reading.velocity, torque
            self._line.tell(Sample(reading.time, *(column[fresh].tolist() for column in columns)))
            self.diagnostics.count_reading(reading.time, self._arm.port.now())

    def _tell_wheels(self, base: Base) -> None:
        ideal, now = ideal_wheels(base.spec), base.reading
        angle, speed = (
            ideal.speeds(base.wheels.twist(one)).tolist() for one in (now.angle, now.speed)
        )
        self._line.tell(WheelSample(now.time, list(base.spec.wheels), angle, speed))

    def tell_written(self, goal: Vector, answers: float) -> None:
        """Also tell the controller how long it takes from a reading until its goal is written."""
        now = self._arm.port.now()
        self._tell_goal(goal, now)
        if self.diagnostics.count_goal(answers, now):
            self._latencies.append(now - answers)
        if len(self._latencies) == LATENCY_SAMPLES:
            self._line.tell(Latency(statistics.median(self._latencies)))
            self._latencies.clear()

    def announce(self, refusal: str, force_budget: float | None) -> None:
        arm, before = self._arm, self._status
        fold = arm.guard.home.pose.tolist() if arm.state is GuardState.PARKING else None
        scale, state = arm.guard.speed_scale, arm.state.value
        self._status = status = Status(
            state, arm.reason, arm.holding_torque, force_budget, scale, refusal, fold, self.ending
        )
        if status != before:
            self._line.tell(Announcement(STATE, status.to_json()))
        is_news = before is not None and (state, status.reason) != (before.state, before.reason)
        if is_news or arm.port.now() - self._diagnosed_at > HEALTH_PERIOD:
            self._diagnosed_at = arm.port.now()
            self._line.tell(self.diagnostics.report(self.reading))
        if not is_news:
            return
        if arm.state is GuardState.FAULT:
            self._line.tell(Note("error", f"Fault, latched until `reset`: {status.reason}"))
        elif arm.state is GuardState.HOLDING:
            self._line.tell(Note("warning", f"Holding: {status.reason}"))
        elif arm.state is not GuardState.STARTING:
            self._line.tell(Note("info", f"The arm is {state}"))

    def _tell_goal(self, goal: Vector, written_at: float) -> None:
        self._goal_time = written_at
        self._line.tell(Written(written_at, goal.tolist()))
