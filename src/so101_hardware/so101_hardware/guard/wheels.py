"""The guard of a base. It takes twists, readings and time, and returns the wheels' speeds."""

import math
from collections.abc import Iterator

import numpy as np

from so101_description.model.wheels import Wheels
from so101_description.robot import BaseSpec, Vector
from so101_description.servo.reading import WheelReading
from so101_hardware.guard.health import ALARM_TIME, NOISY_TIME
from so101_hardware.guard.limits import GuardError, GuardLimits
from so101_hardware.setup.survey import alarm_names

# None of these has been tried on a real base.
ACCELERATION, BRAKING = 0.4, 1.5  # [m/s²] as asked; and at a stop, or when no twist comes
ARM_OUT_SPEED, ARM_OUT_TURNING = 0.12, 0.5  # [m/s], [rad/s] unless the arm is folded
LONGEST_LEASE = 1.0  # [s]
FURTHEST_ASKED = 2.0, 10.0  # [m/s], [rad/s] beyond which a twist is in another unit
LONGEST_GAP = 0.2  # [s] between cycles, after which the keeper has stopped the wheels
# A wheel is silent after so many requests in a row, which the others answer. When none answers, the
# computer may only be busy: the base brakes after the first time [s], and faults after the second.
SILENT_MISSES, BLIND_TIME, BUS_SILENCE = 5, 0.1, 0.5
ASTRAY, ASTRAY_TIME = 1.5, 0.3  # [rad/s] between a wheel's speed and its goal, for so long [s]
STILL = np.zeros(3)


def check_twist(twist: Vector, lease: float) -> None:
    fastest, quickest = FURTHEST_ASKED
    if not (math.hypot(*twist[:2]) <= fastest and abs(twist[2]) <= quickest):
        raise GuardError(
            "the base cannot drive at {:g} and {:g} m/s and turn at {:g} rad/s; give metres and "
            "radians a second, not millimetres or degrees".format(*twist)
        )
    if not 0.0 < lease <= LONGEST_LEASE:
        raise GuardError(
            f"a velocity cannot hold for {lease:g} s; give up to {LONGEST_LEASE:g} s, and repeat it"
        )


class WheelGuard:
    """Any thread may `accept` and `halt`. The port's own calls `check` and `step` in each cycle."""

    def __init__(self, spec: BaseSpec, wheels: Wheels, limits: GuardLimits) -> None:
        self._spec, self._wheels, self._limits = spec, wheels, limits
        self._metric = np.array([1.0, 1.0, wheels.distance])  # makes all of a twist m/s
        self._asked = STILL, -math.inf  # a twist, and until when it holds
        self.twist = STILL  # as last allowed
        self._stepped_at = -math.inf
        self._misses = np.zeros(len(spec.wheels), np.int64)
        self._unanswered_since = math.inf
        self._since: dict[str, float] = {}

    def accept(self, twist: Vector, time: float, lease: float) -> None:
        """Aim at a twist for `lease` [s]. One that is refused stops the base."""
        self._asked = STILL, -math.inf
        check_twist(twist, lease)
        self._asked = twist, time + lease

    def halt(self) -> None:
        """Forget the twist. The servos' own ramp brakes the base."""
        self._asked, self.twist = (STILL, -math.inf), STILL

    def step(self, time: float, arm_is_out: bool, speed_scale: float = 1.0) -> Vector:
        """[rad/s] of each wheel. Every limit scales them together, so the base keeps its way."""
        (twist, until), dt = self._asked, time - self._stepped_at
        self._stepped_at = time
        if dt > LONGEST_GAP:
            self.twist, dt = STILL, 0.0
        is_led = time <= min(until, self._unanswered_since + BLIND_TIME) and speed_scale > 0.0
        twist = speed_scale * twist / self._excess(twist, arm_is_out) if is_led else STILL
        change = math.hypot(*self._metric * (twist - self.twist))
        most = (ACCELERATION if is_led else BRAKING) * dt
        self.twist = twist if change <= most else self.twist + (twist - self.twist) * most / change
        return self._wheels.speeds(self.twist)

    def check(self, reading: WheelReading, powered: bool) -> str:
        """What is wrong with a wheel, if anything has been for long enough."""
        is_heard = bool(reading.fresh.any())
        self._misses = np.where(reading.fresh, 0, self._misses + is_heard)
        self._unanswered_since = math.inf if is_heard else min(self._unanswered_since, reading.time)
        since, lasting = {}, ""
        for key, duration, reason in self._signs(reading, powered):
            since[key] = self._since.get(key, reading.time)
            lasting = lasting or reason * (reading.time - since[key] >= duration)
        self._since = since
        return lasting

    def _excess(self, twist: Vector, arm_is_out: bool) -> float:
        shares = [1.0, np.abs(self._wheels.speeds(twist)).max() / self._spec.top_speed]
        if arm_is_out:
            shares += [math.hypot(*twist[:2]) / ARM_OUT_SPEED, abs(twist[2]) / ARM_OUT_TURNING]
        return float(max(shares))

    def _signs(self, reading: WheelReading, powered: bool) -> Iterator[tuple[str, float, str]]:
        goals = self._wheels.speeds(self.twist)
        remedy = "if a wheel still turns, switch the power off. Then check the cables"
        if not reading.fresh.any():
            yield "silence", BUS_SILENCE, f"no wheel answers any more: {remedy} and the battery"
            return
        for wheel, name in enumerate(self._spec.wheels):
            if self._misses[wheel] >= SILENT_MISSES:
                yield f"{name} is silent", ALARM_TIME, f"{name} stopped answering: {remedy}"
            if bits := int(reading.alarms[wheel]):
                reason = f"{name}'s servo raises its {alarm_names(bits)} alarm: check the supply"
                yield f"{name} is alarmed", ALARM_TIME, f"{reason}, and that it turns freely"
            if (heat := reading.temperature_c[wheel]) >= self._limits.temperature_c:
                yield f"{name} is hot", NOISY_TIME, f"{name} is at {heat:.0f} °C: let it cool"
            if powered and abs(reading.speed[wheel] - goals[wheel]) > ASTRAY:
                speeds = f"{reading.speed[wheel]:.1f} rad/s, not {goals[wheel]:.1f}"
                reason = f"{name} turns at {speeds}: clear what blocks it, and check the battery"
                yield f"{name} is astray", ASTRAY_TIME, reason
