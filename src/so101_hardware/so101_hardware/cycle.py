"""The control cycle's traffic: one sync read and one sync write, with little work per byte.

A reply does not say which request it answers, only how long it is. So a request that was not fully
answered retires its length for a while, and the next ones start at a lower address. A late reply
then has the wrong length, and is dropped.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from so101_description.joints import JOINT_COUNT, TICK, Vector
from so101_description.reading import Reading
from so101_hardware import registers
from so101_hardware.calibration import Calibration, Integers
from so101_hardware.port import Port
from so101_hardware.protocol import BROADCAST_ID, HEADER, OVERHEAD, Instruction, frame, parse

LAST_ADDRESS = 70
AUDIT_PERIOD = 0.04  # [s] between reads that include TORQUE_LIMIT, which a reboot resets
SPARE_LENGTHS = 8
LATE_WINDOW = 0.25  # [s] how long a missing reply may still turn up
LONGEST_WAIT = 0.04  # [s] for replies; above the 16 ms of an FTDI adapter's latency timer
SILENCE = 0.055  # [s] without a reply, while others answer, before a servo counts as silent
SILENT_MISSES = 5  # and this many requests; slow loops make up the number at once
BUS_SILENCE = 0.3  # [s] without any reply: more than a busy host's pauses
TOP_SPEED = 16_000  # [tick/s] 25 rad/s, twice a leader arm's no-load speed; more is a bad sample
JUMP_TICKS = 40  # allowed on top of that
SLOW_ROUND_TRIP = 0.006  # [s] the wire takes 1.6 ms, and a good adapter adds 0.2 ms
USABLE_SHARE = 0.7  # of a period that a read may take, leaving time to compute and write
TURN = registers.TICKS_PER_TURN


@dataclass
class BusStatistics:
    requests: int = 0
    missed_replies: int = 0  # lost, late, damaged or impossible
    round_trip: float = 0.0  # [s] of a sync read, averaged over about the last ten


def overrun_remedy(port_name: str, statistics: BusStatistics, rate: float) -> str:
    """Why cycles at `rate` [Hz] come late, and what to do."""
    took = f"a read of the servos takes {1000 * statistics.round_trip:.1f} ms"
    if statistics.round_trip > SLOW_ROUND_TRIP:
        return (
            f"{took}, which points to the USB adapter's latency timer: run `echo 1 | sudo tee "
            f"/sys/bus/usb-serial/devices/{Path(port_name).resolve().name}/latency_timer`, install "
            "the rule from `so101 doctor --udev-rule`, or use a --rate of "
            f"{USABLE_SHARE / statistics.round_trip:.0f} or less"
        )
    if statistics.round_trip * rate > USABLE_SHARE:
        return f"{took}: use a --rate of {USABLE_SHARE / statistics.round_trip:.0f} or less"
    if statistics.missed_replies > 0.01 * statistics.requests:
        return f"{statistics.missed_replies} replies were lost: check the cables and the supply"
    return f"{took}, so the computer is too busy: close other programs, or lower --rate"


class _Request:
    """A sync read from `address` to LAST_ADDRESS, and the layout of its replies."""

    def __init__(self, ids: bytes, address: int) -> None:
        self.length = length = LAST_ADDRESS + 1 - address
        self.size = OVERHEAD + length
        self.packet = frame(BROADCAST_ID, Instruction.SYNC_READ, bytes((address, length)) + ids)
        self.heads = [HEADER + bytes((servo_id, length + 2)) for servo_id in ids]
        self.audits = address <= registers.TORQUE_LIMIT.address
        # Position, velocity, load, voltage, temperature and alarms are the same last 15 bytes.
        self.unpack = struct.Struct(f"<{length - 15}x3H2BxB5x").unpack_from
        self.canary = registers.TORQUE_LIMIT.address - address


class Cycle:
    """Reads the six servos into Readings and writes their goals, in radians."""

    def __init__(
        self, port: Port, calibration: Calibration, zero_correction: Vector | float = 0.0
    ) -> None:
        self.port = port
        self.statistics = BusStatistics()
        self.silent: list[int] = []  # joints that have stopped answering
        self.rebooted: list[int] = []  # joints whose canary was gone in the last read
        self.canaries: Sequence[int] | None = None  # each TORQUE_LIMIT as it was set
        self._ids = ids = bytes(calibration.id.tolist())
        self._plain = _Request(ids, registers.PRESENT_POSITION.address)
        self._spares = [
            _Request(ids, registers.TORQUE_LIMIT.address - n) for n in range(SPARE_LENGTHS)
        ]
        self._spare = 0
        self._missed_at = self._audited_at = -math.inf
        self._patience = LONGEST_WAIT

        self._step = step = calibration.direction * TICK
        self._origin = zero_correction - calibration.zero_ticks * step  # the angle at tick 0
        ones = np.ones(JOINT_COUNT)
        self._units = np.array([step, step, calibration.direction / 1000, ones / 10, ones, ones])
        self._lowest, self._highest = calibration.range_min * ones, calibration.range_max * ones
        middles = (calibration.range_min + calibration.range_max) // 2
        self._rows = [(middle, 0, 0, 0, 0, 0) for middle in middles.tolist()]
        self._heard_at = [-math.inf] * JOINT_COUNT
        self._misses = [0] * JOINT_COUNT
        self._doubted = [False] * JOINT_COUNT
        self._pack_goals = struct.Struct("<2B" + "".join("BH" for _ in ids)).pack
        self._goal_fields = [registers.GOAL_POSITION.address, 2]
        self._goal_fields += [field for servo_id in ids for field in (servo_id, 0)]

    def read(self, goal: Vector | None = None, goal_time: float = 0.0) -> Reading:
        """Sample the servos. `goal` is the last one written, or None while torque is off."""
        self.rebooted = []
        time, fresh = self._poll()
        self.silent = []
        if not all(fresh):
            time, fresh = self._chase(time, fresh)
        return self.reading(time, fresh, goal, goal_time)

    def reading(
        self, time: float, fresh: list[bool], goal: Vector | None, goal_time: float
    ) -> Reading:
        """The last good sample of each servo."""
        table = np.array(self._rows, np.float64).T * self._units
        position = table[0] + self._origin
        if goal is None:
            goal, goal_time = position, time
        velocity, load, voltage, temperature = table[1].copy(), table[2], table[3], table[4]
        alarms = table[5].astype(np.uint8)
        return Reading(
            time, position, goal, goal_time, velocity, load, voltage, temperature, alarms,
            np.array(fresh),
        )  # fmt: skip

    def write(self, goal: Vector) -> Vector:
        """Send finite goals; return them as the servos take them: whole ticks, within range."""
        ticks = self.to_ticks(goal)
        self._goal_fields[3::2] = map(int, ticks.tolist())
        data = self._pack_goals(*self._goal_fields)
        self.port.write(frame(BROADCAST_ID, Instruction.SYNC_WRITE, data))
        return self.to_radians(ticks)

    def to_ticks(self, goal: Vector) -> Vector:
        ticks = np.rint((goal - self._origin) / self._step)
        return np.minimum(np.maximum(ticks, self._lowest), self._highest)

    def to_radians(self, ticks: Vector | Integers) -> Vector:
        return ticks * self._step + self._origin

    def _chase(self, time: float, fresh: list[bool]) -> tuple[float, list[bool]]:
        """Ask again for servos that are overdue, until they answer or count as silent."""
        answered = any(fresh)
        for _ in range(SILENT_MISSES):
            limit = self.port.now() - (SILENCE if answered else BUS_SILENCE)
            overdue = [j for j in range(JOINT_COUNT) if not fresh[j] and self._heard_at[j] < limit]
            self.silent = [j for j in overdue if self._misses[j] >= SILENT_MISSES or not any(fresh)]
            if self.silent or not overdue:
                break
            time, again = self._poll()
            answered = any(again)
            fresh = [before or now for before, now in zip(fresh, again, strict=True)]
        return time, fresh

    def _poll(self) -> tuple[float, list[bool]]:
        port, time = self.port, self.port.now()
        request = self._plain
        if time - self._missed_at < LATE_WINDOW:
            port.discard_input()
            request = self._spares[self._spare]
        elif self.canaries and time - self._audited_at >= AUDIT_PERIOD:
            request, self._audited_at = self._spares[self._spare], time
        port.write(request.packet)
        replies = self._collect(request, time)
        self.statistics.requests += 1
        if None in replies:
            self._missed_at = time
            self._spare = (self._spare + 1) % SPARE_LENGTHS
        else:
            took, statistics = port.now() - time, self.statistics
            statistics.round_trip += (took - statistics.round_trip) / min(statistics.requests, 10)
            self._patience = min(max(1.5 * took + 0.002, 0.9 * self._patience), LONGEST_WAIT)
        fresh = [self._take(joint, request, data, time) for joint, data in enumerate(replies)]
        if not all(fresh):
            self.statistics.missed_replies += fresh.count(False)
            for joint in range(JOINT_COUNT):
                self._misses[joint] += not fresh[joint] and any(fresh)
        return time, fresh

    def _collect(self, request: _Request, asked_at: float) -> Sequence[bytes | None]:
        """Each servo's data bytes, or None."""
        port, size = self.port, request.size
        total, deadline = JOINT_COUNT * size, asked_at + self._patience
        stream = port.read(total, self._patience)
        if not stream:  # the adapter or the host is slow, rather than one servo
            deadline = asked_at + LONGEST_WAIT
            stream = port.read(total, max(deadline - port.now(), 0.0))
        if len(stream) == total:
            frames = [stream[start : start + size] for start in range(0, total, size)]
            # The header's two 0xFF and a checksum that is right leave this in the low byte.
            sums = [sum(reply) & 0xFF for reply in frames]
            if sums == [0xFD] * JOINT_COUNT and [reply[:4] for reply in frames] == request.heads:
                return [reply[5:] for reply in frames]
        found: dict[int, bytes] = {}
        tail = b""
        while stream:
            packets, tail = parse(tail + stream, request.length)
            found.update((packet.id, packet.data) for packet in packets)
            wanted = size * sum(servo_id not in found for servo_id in self._ids) - len(tail)
            left = deadline - port.now()
            if self._ids[-1] in found or wanted <= 0 or left < -LONGEST_WAIT:
                break
            stream = port.read(wanted, max(left, 0.0))
        return [found.get(servo_id) for servo_id in self._ids]

    def _take(self, joint: int, request: _Request, data: bytes | None, time: float) -> bool:
        """Keep a reply's values, unless there are none or they are impossible."""
        if data is None:
            return False
        ticks, speed, load, voltage, temperature, alarms = request.unpack(data)
        last, elapsed = self._rows[joint][0], time - self._heard_at[joint]
        # Signed by hand, and counted on from the last sample so that the 4095/0 seam is no jump.
        change = ((0x8000 - ticks if ticks & 0x8000 else ticks) - last + TURN // 2) % TURN
        change -= TURN // 2
        if abs(change) > TOP_SPEED * elapsed + JUMP_TICKS and not self._doubted[joint]:
            self._doubted[joint] = True  # one damaged frame in 256 has a checksum that fits
            return False
        if speed & 0x7FFF > TOP_SPEED:  # a servo that differences across the seam
            speed = self._rows[joint][1]
        elif speed & 0x8000:
            speed = 0x8000 - speed
        load = -(load & 0x3FF) if load & 0x400 else load & 0x3FF
        self._rows[joint] = (last + change, speed, load, voltage, temperature, alarms)
        self._heard_at[joint], self._misses[joint], self._doubted[joint] = time, 0, False
        if request.audits and self.canaries:
            canary = data[request.canary] | data[request.canary + 1] << 8
            if canary != self.canaries[joint]:
                self.rebooted.append(joint)
        return True
