"""The wheels' servos in speed mode: finding them, setting them up, and each cycle's traffic."""

import logging
from contextlib import suppress

import numpy as np

from so101_description.robot import LEKIWI, TICK, BaseSpec, ModelError, RobotSpec, Vector
from so101_description.servo.profile import ACCELERATION_UNIT
from so101_description.servo.reading import WheelReading
from so101_hardware.feetech import registers
from so101_hardware.feetech.bus import Bus, BusError
from so101_hardware.feetech.protocol import BROADCAST_ID, OVERHEAD, Instruction, frame, parse
from so101_hardware.guard.wheels import BRAKING
from so101_hardware.setup.servo_setup import PAUSE, SPEED_IN_TICKS, TURN

FIRST = registers.TORQUE_LIMIT.address  # which a reboot resets
LENGTH = registers.PRESENT_TEMPERATURE.address + 1 - FIRST
LONGEST_WAIT = 0.04  # [s] for the replies; above the 16 ms of an FTDI adapter's latency timer

logger = logging.getLogger(__name__)


def wheel_tables(bus: Bus, spec: BaseSpec) -> dict[int, bytearray]:
    """The control table of each wheel that answers, by its id."""
    return {servo_id: bus.read_table(servo_id) for servo_id in spec.ids if bus.ping(servo_id)}


def check_wheels(bus: Bus, spec: BaseSpec, tables: dict[int, bytearray]) -> None:
    named, port = dict(zip(spec.ids, spec.wheels, strict=True)), bus.port.name
    if not tables:
        raise ModelError(
            f"the model has wheels, but none answers on {port} (ids 7, 8 and 9). If this is an arm "
            "alone, give the model so101 or so100; otherwise check the wheels' cable"
        )
    if missing := [f"{name} (id {i})" for i, name in named.items() if i not in tables]:
        raise BusError(f"no answer from {', '.join(missing)} on {port}; check its cables")
    for servo_id, table in tables.items():
        if (model := registers.MODEL_NUMBER.of(table)) != registers.STS3215:
            raise BusError(f"{named[servo_id]} is model {model}; only the STS3215 is supported")


def is_turning(table: bytearray) -> bool:
    is_wheel = registers.OPERATING_MODE.of(table) == registers.SPEED_MODE
    return bool(
        is_wheel and registers.GOAL_VELOCITY.of(table) and registers.TORQUE_ENABLE.of(table)
    )


def check_no_wheels(bus: Bus, spec: RobotSpec) -> None:
    """For a model without wheels that was asked for by name."""
    assert LEKIWI.base is not None
    if all(
        bus.ping(servo_id, attempts=2, timeout=LONGEST_WAIT / 2) for servo_id in LEKIWI.base.ids
    ):
        wheeled = "lekiwi" if spec.xacro == LEKIWI.xacro else "lekiwi100"
        raise ModelError(
            f"the model is {spec.model}, but servos 7, 8 and 9 answer on {bus.port.name} too, as a "
            f"LeKiwi's wheels do; give the model {wheeled}, or none to use the arm alone"
        )


def stop_packet(spec: BaseSpec) -> bytes:
    """Sets every wheel's speed to zero."""
    return _speeds_packet(spec, np.zeros(len(spec.ids)))


def _speeds_packet(spec: BaseSpec, speeds: Vector) -> bytes:
    return _packet(spec, registers.GOAL_VELOCITY, np.rint(speeds / TICK))


def _packet(spec: BaseSpec, register: registers.Register, values: Vector) -> bytes:
    data = b"".join(bytes((i,)) + register.encode(n) for i, n in zip(spec.ids, values, strict=True))
    return frame(BROADCAST_ID, Instruction.SYNC_WRITE, bytes(register[:2]) + data)


def _ramp(spec: BaseSpec) -> int:
    return round(BRAKING / spec.radius / ACCELERATION_UNIT)


def release_wheels(bus: Bus, spec: BaseSpec) -> list[str]:
    """Zero the speeds and turn the torque off. Returns the wheels that do not confirm it."""
    bus.port.write(stop_packet(spec))
    failed = list(spec.wheels)
    for name, servo_id in zip(spec.wheels, spec.ids, strict=True):
        with suppress(BusError):
            bus.write(servo_id, registers.GOAL_VELOCITY, 0)  # which may turn the torque on
            bus.write(servo_id, registers.TORQUE_ENABLE, 0)
            failed.remove(name)
    return failed


def stop_runaway_wheels(bus: Bus) -> None:
    """Stop a LeKiwi that an earlier program has left driving. Nothing else is written to."""
    assert LEKIWI.base is not None
    for servo_id in LEKIWI.base.ids:
        with suppress(BusError):
            answers = bus.ping(servo_id, attempts=2, timeout=LONGEST_WAIT / 2)
            if answers and is_turning(bus.read_table(servo_id)):
                failed = ", ".join(release_wheels(bus, LEKIWI.base))
                outcome = f"{failed} may turn on" if failed else "they have now been stopped"
                logger.warning("An earlier program left the wheels turning; %s.", outcome)
                return


class WheelServos:
    """The constructor only reads."""

    def __init__(self, bus: Bus, spec: BaseSpec) -> None:
        self._bus, self._spec = bus, spec
        tables = wheel_tables(bus, spec)
        check_wheels(bus, spec, tables)
        self.rebooted: list[str] = []  # as the last read found
        self._canaries: list[int] | None = None
        self._ticks = np.array([registers.PRESENT_POSITION.of(table) for table in tables.values()])
        self._values = np.zeros((4, len(spec.ids)))  # angle, speed, temperature and alarms
        self._heard_at = np.full(len(spec.ids), bus.port.now())
        self._patience = LONGEST_WAIT
        # One write of the ramp may not hold, so it goes before all speeds. One packet of both would
        # span the goal position, which a wheel that has rebooted would run to.
        ramps = np.full(len(spec.ids), _ramp(spec))
        self._ramp_packet = _packet(spec, registers.ACCELERATION, ramps)
        asked = bytes((FIRST, LENGTH, *spec.ids))
        self._request = frame(BROADCAST_ID, Instruction.SYNC_READ, asked)

    def configure(self) -> None:
        """Speed mode at speed zero, until the next power-off. Nothing is stored."""
        bus, canaries, ramp = self._bus, [], _ramp(self._spec)
        for servo_id in self._spec.ids:
            table = bus.read_table(servo_id)
            canaries.append((registers.MAX_TORQUE.of(table) or registers.FULL_DUTY) - 1)
            phase = registers.PHASE.of(table) & ~registers.MULTI_TURN_FEEDBACK | SPEED_IN_TICKS
            wanted = {
                registers.LOCK: 1,
                registers.RESPONSE_LEVEL: 1,
                registers.GOAL_VELOCITY: 0,
                registers.PHASE: phase,
                registers.OPERATING_MODE: registers.SPEED_MODE,
                registers.TORQUE_LIMIT: canaries[-1],
                registers.MAX_ACCELERATION: ramp,
            }
            for register, value in wanted.items():
                if register.address < len(table) and register.of(table) != value:
                    bus.write(servo_id, register, value)
            bus.port.sleep_until(bus.port.now() + PAUSE)
            bus.write(servo_id, registers.ACCELERATION, ramp)
            bus.write(servo_id, registers.TORQUE_ENABLE, 1)
        self._canaries = canaries

    def release(self) -> list[str]:
        self._canaries = None
        return release_wheels(self._bus, self._spec)

    def write(self, speeds: Vector) -> None:
        """[rad/s]. Nobody acknowledges them."""
        self._bus.port.write(self._ramp_packet + _speeds_packet(self._spec, speeds))

    def read(self) -> WheelReading:
        port, ids = self._bus.port, self._spec.ids
        port.discard_input()  # a late reply would pass for this one
        time, fresh, self.rebooted = port.now(), np.zeros(len(ids), np.bool_), []
        port.write(self._request)
        replies = parse(port.read(len(ids) * (OVERHEAD + LENGTH), self._patience), LENGTH)[0]
        for reply in (reply for reply in replies if reply.id in ids):
            self._take(wheel := ids.index(reply.id), bytes(FIRST) + reply.data, reply.code, time)
            fresh[wheel] = True
        if fresh.all():
            self._patience = min(2.0 * (port.now() - time) + 0.004, LONGEST_WAIT)
        elif not fresh.any():  # the adapter or the computer may have become slow
            self._patience = LONGEST_WAIT
        angle, speed, heat, alarms = self._values.copy()
        angle += speed * np.minimum(time - self._heard_at, LONGEST_WAIT)
        return WheelReading(time, angle, speed, heat, alarms.astype(np.uint8), fresh)

    def _take(self, wheel: int, table: bytes, alarms: int, time: float) -> None:
        """A reading wraps at each turn, so the wheel is taken to have gone the shorter way."""
        ticks = registers.PRESENT_POSITION.of(table)
        step = (ticks - self._ticks[wheel] + TURN // 2) % TURN - TURN // 2
        self._ticks[wheel], self._heard_at[wheel] = ticks, time
        angle, speed = self._values[0, wheel] + step * TICK, registers.PRESENT_VELOCITY.of(table)
        self._values[:, wheel] = (
            angle,
            speed * TICK,
            registers.PRESENT_TEMPERATURE.of(table),
            alarms,
        )
        if self._canaries and registers.TORQUE_LIMIT.of(table) != self._canaries[wheel]:
            self.rebooted.append(self._spec.wheels[wheel])
