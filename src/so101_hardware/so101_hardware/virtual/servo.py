"""One virtual servo's control table: what reads, writes and power cycles do to it."""

import math
import random
from collections import Counter
from collections.abc import Mapping
from typing import Protocol

from so101_description.robot import TICK, Vector
from so101_description.servo.profile import HIGH_VOLTAGE
from so101_hardware.feetech import registers as reg
from so101_hardware.feetech.registers import Register
from so101_hardware.virtual.firmware import Firmware
from so101_hardware.virtual.motor import DUTY_MODE, FIRMWARE_FACTS, SPEED_MODE, Motors, queue_goal

RECENTRE = 128  # written to TORQUE_ENABLE, makes the present pose read 2048
_GOAL, _TORQUE = reg.GOAL_POSITION.address, reg.TORQUE_ENABLE.address
_OFFSET_RANGE = 2047


class Mechanism(Protocol):
    """What a servo turns: an arm, or wheels."""

    motors: Motors

    @property
    def time(self) -> float: ...

    def sample(self) -> None: ...

    def shaft_position(self) -> Vector: ...


class VirtualServo:
    """The servo of one joint. `servo[register]` looks at its table without a packet.

    Attributes:
        silent: It neither hears nor answers, as with a broken data wire. Its torque stays on.
        eeprom_writes: By address, how many writes have been stored, and so worn the memory.
    """

    def __init__(
        self, plant: Mechanism, joint: int, encoder_zero: float, firmware: Firmware, seed: int = 0
    ) -> None:
        """`encoder_zero` is the encoder's own count, before the offset, at joint angle zero."""
        self.firmware = firmware
        self.silent = False
        self.awake_at = 0.0  # [s] on the arm's clock; infinite while it has no power
        self.eeprom_writes: Counter[int] = Counter()
        self.table = plant.motors["table"][joint, : reg.TABLE_SIZE].data
        self._plant, self._joint, self._encoder_zero = plant, joint, encoder_zero
        self.motor = plant.motors[joint]
        for name in FIRMWARE_FACTS:
            self.motor[name] = getattr(firmware, name)
        if firmware.derivative_on_gap and not self.motor["kick"]:
            self.motor["kick"] = firmware.derivative_time
        self.motor["duty_sign_bit"] = firmware.duty_sign_bit
        self._factory = bytes(firmware.factory_table(self.motor["rated_voltage"] > HIGH_VOLTAGE))
        self._stored = bytearray(self._factory)
        self._staged = b""
        self._has_goal = False
        self._random, self._written_at = random.Random(f"{seed} {joint}"), -math.inf
        self.power_up()

    def __getitem__(self, register: Register) -> int:
        self._plant.sample()
        return self._value(register)

    def __setitem__(self, register: Register, value: int) -> None:
        """Write a register as a packet would."""
        self.write(register.address, register.encode(value))

    @property
    def turns(self) -> int:
        """How often the count has crossed the 4095/0 seam, upwards less downwards."""
        return int((self._turned() + self.motor["origin"] + 0.5) // reg.TICKS_PER_TURN)

    @property
    def ramp(self) -> int:
        """The acceleration [100 ticks/s²] that is really in effect; 0 if the ramp is off."""
        return int(self.motor["acceleration"])

    def store(self, values: Mapping[Register, int]) -> None:
        """Put values in the EEPROM as an earlier owner would have, and restart. Counts no wear."""
        for register, value in values.items():
            self._stored[register.span] = register.encode(value)
        self.power_up()

    def jitter_voltage(self, deviations: float) -> None:
        """Disturb the latest sample of the supply, as switching the motor's current does."""
        noise = deviations * self.firmware.voltage_noise * abs(self.motor["duty"])
        place = reg.PRESENT_VOLTAGE.address
        self.table[place] = min(max(self.table[place] + round(10 * noise), 0), 255)

    def power_down(self) -> None:
        self.table[_TORQUE] = 0
        self.awake_at = math.inf

    def power_up(self, awake_at: float = 0.0) -> None:
        """Start afresh from the EEPROM. Whatever was written under LOCK is lost."""
        self.table[:] = self._stored
        self.table[reg.TORQUE_LIMIT.span] = self.table[reg.MAX_TORQUE.span]
        self.awake_at, self._staged, self._has_goal = awake_at, b"", False
        self._apply_offset(turns=0)
        self._latch_acceleration()
        self._hold_here()

    def reset(self) -> None:
        """Restore the factory settings, all but the ID."""
        self._stored[:] = self._factory
        self.store({reg.ID: self._value(reg.ID)})

    def stage(self, data: bytes) -> None:
        """Keep an address and its bytes until `act`."""
        self._staged = data
        self.table[reg.STAGED_WRITE.address] = 1

    def act(self) -> None:
        staged, self._staged = self._staged, b""
        self.table[reg.STAGED_WRITE.address] = 0
        if staged:
            self.write(staged[0], staged[1:])

    def write(self, address: int, data: bytes) -> None:
        table = self.table
        written_before, self._written_at = self._written_at, self._plant.time
        if address == _GOAL and len(data) == 2:  # the write of every cycle, kept quick
            table[_GOAL : _GOAL + 2] = data
            self._take_goal()
            return
        was_on, old_mode = table[_TORQUE] == 1, self._value(reg.OPERATING_MODE)
        old_offset, locked = self._value(reg.HOMING_OFFSET), self._value(reg.LOCK)
        span = range(address, min(address + len(data), reg.TABLE_SIZE))
        for place, byte in zip(span, data, strict=False):
            if not reg.is_read_only(place):
                table[place] = byte
                if reg.is_eeprom(place) and not locked:
                    self._stored[place] = byte
                    self.eeprom_writes[place] += 1

        def wrote(register: Register) -> bool:
            return register.address in span or register.address + register.size - 1 in span

        mode = self._value(reg.OPERATING_MODE)
        if mode != old_mode:
            for register in (reg.TORQUE_ENABLE, reg.ACCELERATION, reg.GOAL_VELOCITY):
                table[register.span] = register.encode(0)
            self._latch_acceleration()
        elif wrote(reg.ACCELERATION):
            paused = self._written_at - written_before >= self.firmware.ramp_pause
            if not locked or (paused and self._random.random() < self.firmware.ramp_holds):
                self._latch_acceleration()
        if self._value(reg.HOMING_OFFSET) != old_offset:
            self._apply_offset(self.turns if self.firmware.turns_survive_offset else 0)
        if table[_TORQUE] == RECENTRE:
            table[_TORQUE] = was_on
            self._recentre()
        if (mode == SPEED_MODE and wrote(reg.GOAL_VELOCITY)) or (
            mode == DUTY_MODE and wrote(reg.GOAL_TIME)
        ):
            table[_TORQUE] = 1
        if table[_TORQUE] == 1 and not was_on:
            self._hold_here()
            if self._has_goal and self.firmware.resumes_old_goal and not wrote(reg.GOAL_POSITION):
                self._take_goal()
        if wrote(reg.GOAL_POSITION):
            self._take_goal()

    def _value(self, register: Register) -> int:
        return register.decode(bytes(self.table[register.span]))

    def _take_goal(self) -> None:
        self._has_goal = True
        if self.table[_TORQUE] != 1:
            if not self.firmware.goal_turns_torque_on:
                return
            self.table[_TORQUE] = 1
            self._hold_here()
        queue_goal(self._plant.motors, self._joint, self._plant.time)

    def _turned(self) -> float:
        """Ticks from joint angle zero."""
        return float(self.motor["direction"] * self._plant.shaft_position()[self._joint] / TICK)

    def _hold_here(self) -> None:
        motor = self.motor
        here = math.floor(self._turned() + motor["origin"] + 0.5) * TICK
        motor["goal"] = motor["setpoint"] = here
        motor["setpoint_speed"] = motor["integral"] = motor["slow_error"] = 0.0
        motor["goals_taken"] = motor["goals_written"]

    def _encoder(self) -> int:
        return math.floor(self._turned() + self._encoder_zero + 0.5) % reg.TICKS_PER_TURN

    def _apply_offset(self, turns: int) -> None:
        """Count from the offset, and take the joint to be in this turn. The goal is not moved."""
        motor, offset = self.motor, self._value(reg.HOMING_OFFSET)
        motor["origin"] = self._encoder_zero - offset
        motor["origin"] += (turns - self.turns) * reg.TICKS_PER_TURN
        if not self.firmware.wraps_offset:
            unwrapped = self._encoder() - offset
            motor["shown_offset"] = unwrapped - unwrapped % reg.TICKS_PER_TURN

    def _recentre(self) -> None:
        self[reg.HOMING_OFFSET] = max(self._encoder() - reg.TICKS_PER_TURN // 2, -_OFFSET_RANGE)
        self._apply_offset(turns=0)
        self._hold_here()

    def _latch_acceleration(self) -> None:
        asked, most = self._value(reg.ACCELERATION), self._value(reg.MAX_ACCELERATION)
        default = most * self._value(reg.ACCELERATION_MULTIPLIER)
        self.motor["acceleration"] = min(asked, most or asked) if asked else default
