"""Signs of trouble in the readings. Each must last a while, since single values are noisy."""

import math
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from so101_description.robot import GRIPPER, JOINT_NAMES
from so101_description.servo.reading import Reading
from so101_hardware.feetech.protocol import ServoAlarm
from so101_hardware.guard.carrying import STILL_SPEED
from so101_hardware.guard.envelope import Envelope
from so101_hardware.guard.limits import WARM_MARGIN_C, GuardLimits
from so101_hardware.setup.survey import alarm_text

NOISY_TIME = 0.25  # [s] voltage and temperature readings spike while a motor runs
ALARM_TIME = 0.03  # [s] two looks
OVERSPEED_FACTOR, OVERSPEED_MARGIN, OVERSPEED_TIME = 1.25, 1.0, 0.1  # -, [rad/s], [s]
STALL_SHARE, STALL_TIME = 0.95, 0.5  # of the torque limit; [s], a quarter of the servo's own timer
CONTACT_STALL_TIME = 5.0  # [s] in contact mode, where a hand may lean on the arm on purpose


class Severity(Enum):
    HOLD = auto()  # for as long as it lasts
    FAULT = auto()
    YIELD = auto()  # a fault in which the arm also stops pushing


class Trouble(NamedTuple):
    severity: Severity
    reason: str


class Health:
    def __init__(self, limits: GuardLimits, envelope: Envelope) -> None:
        self._limits, self._envelope = limits, envelope
        self._since: dict[Hashable, float] = {}

    def restart(self, reading: Reading) -> None:
        """Take what is wrong in this reading to have lasted already."""
        self._since = {key: -math.inf for key, _, _ in self.signs(reading)}

    def check(self, reading: Reading, driven: bool, in_contact: bool) -> Trouble | None:
        """The worst trouble that has lasted. `driven`: the goals come from outside the guard."""
        since, lasting = {}, []
        stall_time = CONTACT_STALL_TIME if in_contact else STALL_TIME
        for key, duration, trouble in self.signs(reading, stall_time if driven else None):
            since[key] = self._since.get(key, reading.time)
            if reading.time - since[key] >= duration:
                lasting.append(trouble)
        self._since = since
        return max(lasting, key=lambda trouble: trouble.severity.value, default=None)

    def signs(
        self, reading: Reading, stall_time: float | None = None
    ) -> Iterator[tuple[Hashable, float, Trouble]]:
        """What is wrong in this one reading: a key, how long [s] it may last, and the trouble."""
        limit_c = self._limits.temperature_c
        overspeed = OVERSPEED_FACTOR * self._limits.speed + OVERSPEED_MARGIN
        columns = (
            reading.temperature_c,
            reading.alarms,
            reading.velocity,
            reading.goal - reading.position,
            self._envelope.up,
            self._envelope.down,
        )
        rows = zip(*[column.tolist() for column in columns], strict=True)
        for joint, (heat, alarms, speed, gap, up, down) in enumerate(rows):
            name = JOINT_NAMES[joint]
            if heat >= limit_c - WARM_MARGIN_C:
                reason = f"{name} is at {heat:.0f} °C, and the limit is {limit_c:.0f} °C"
                reason += ": release the arm and let it cool"
                yield ("warm", joint), NOISY_TIME, Trouble(Severity.HOLD, reason)
                if heat >= limit_c:
                    yield ("hot", joint), NOISY_TIME, Trouble(Severity.FAULT, reason)
            if alarms:
                duration = NOISY_TIME if alarms == ServoAlarm.VOLTAGE else ALARM_TIME
                yield ("alarm", joint), duration, Trouble(Severity.FAULT, alarm_text(joint, alarms))
            if abs(speed) > overspeed:
                reason = f"{name} moves at {abs(speed):.1f} rad/s, and the limit is "
                reason += f"{self._limits.speed:g} rad/s: look for what pushed it"
                yield ("fast", joint), OVERSPEED_TIME, Trouble(Severity.FAULT, reason)
            straining = not -STALL_SHARE * down < gap < STALL_SHARE * up
            if straining and abs(speed) <= STILL_SPEED and stall_time and joint != GRIPPER:
                reason = f"{name} has stalled at its torque limit: clear what blocks it"
                yield ("stall", joint), stall_time, Trouble(Severity.YIELD, reason)
