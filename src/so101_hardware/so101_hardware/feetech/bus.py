"""Single transactions with servos: checked, retried, and slow enough to be sure."""

from collections.abc import Iterable

from so101_description.errors import So101Error
from so101_hardware.feetech import registers
from so101_hardware.feetech.port import Port
from so101_hardware.feetech.protocol import (
    BROADCAST_ID,
    LAST_ID,
    MAX_PACKET,
    OVERHEAD,
    Instruction,
    Packet,
    frame,
    parse,
    wire_time,
)
from so101_hardware.feetech.registers import Register

REPLY_TIMEOUT = 0.05  # [s] as LeRobot waits; three times an FTDI adapter's default latency
ATTEMPTS = 5  # with 2 % of replies lost, one transaction in 300 million fails
TURNAROUND = 0.001  # [s] for a servo to start its reply, with the longest return delay
USUAL_IDS = 13  # a scan asks those below this twice, in case a reply is lost
TABLE_PARTS = ((0, 40), (40, 31))  # address and count of what every edition of the table has


class BusError(So101Error):
    """A servo does not answer, or does not take a value."""


class Bus:
    """Set-up traffic. The control cycle has its own path, `cycle.Cycle`."""

    def __init__(self, port: Port) -> None:
        self.port = port
        self.retries = 0
        self._short_tables: set[int] = set()  # ids, so that each is waited for only once

    def ping(self, servo_id: int, attempts: int = ATTEMPTS, timeout: float = REPLY_TIMEOUT) -> bool:
        return self._ask(servo_id, Instruction.PING, b"", 0, attempts, timeout) is not None

    def scan(self, baud_rate: int) -> list[int]:
        """Switch to a baud rate, and return the ids that answer there.

        Each ping waits only for the wire, not for the adapter, and the replies are sorted out last.
        """
        port, stream = self.port, b""
        port.set_baud_rate(baud_rate)
        port.discard_input()
        for servo_id in [*range(LAST_ID + 1), *range(USUAL_IDS)]:
            port.write(frame(servo_id, Instruction.PING))
            port.sleep_until(port.now() + 2 * wire_time(OVERHEAD, baud_rate) + TURNAROUND)
            stream += port.read(MAX_PACKET, 0.0)
        stream += port.read(MAX_PACKET, REPLY_TIMEOUT)
        heard = {packet.id for packet in parse(stream, 0)[0]}
        return [servo_id for servo_id in sorted(heard) if self.ping(servo_id)]

    def read(self, servo_id: int, register: Register) -> int:
        return register.decode(self.read_bytes(servo_id, register.address, register.size))

    def read_bytes(self, servo_id: int, address: int, count: int) -> bytes:
        reply = self._ask(servo_id, Instruction.READ, bytes((address, count)), count)
        if reply is None:
            raise BusError(f"servo {servo_id} does not answer; check its cables and the supply")
        return reply.data

    def read_table(self, servo_id: int) -> bytearray:
        """An image of a servo's control table, for `Register.of`.

        Of the factory registers from 80 on it holds only MAX_ACCELERATION, and it ends before them
        if the servo does not answer there.
        """
        table = bytearray().join(self.read_bytes(servo_id, *part) for part in TABLE_PARTS)
        if servo_id in self._short_tables:
            return table
        address, size, _ = registers.MAX_ACCELERATION
        if reply := self._ask(servo_id, Instruction.READ, bytes((address, size)), size):
            return table.ljust(address, b"\0") + reply.data
        self.read(servo_id, registers.ID)  # raises if the servo itself has gone
        self._short_tables.add(servo_id)
        return table

    def write(self, servo_id: int, register: Register, value: int) -> None:
        """Write a register and read it back: an acknowledgement may be lost, late or turned off."""
        for _ in range(ATTEMPTS):
            self.send(servo_id, register, value)
            if (found := self.read(servo_id, register)) == value:
                return
        raise BusError(
            f"servo {servo_id} keeps {found} in register {register.address} when given {value}; "
            "switch its power off and on, and run `so101 doctor`"
        )

    def send(self, servo_id: int, register: Register, value: int) -> None:
        """Write a register once, unchecked: for the id and baud rate, which change who answers."""
        data = bytes((register.address,)) + register.encode(value)
        self._ask(servo_id, Instruction.WRITE, data, 0, attempts=1)

    def sync_write(self, register: Register, values: Iterable[tuple[int, int]]) -> None:
        """Write (id, value) pairs in one packet, which nobody acknowledges."""
        data = bytes((register.address, register.size))
        data += b"".join(bytes((servo_id,)) + register.encode(value) for servo_id, value in values)
        self.port.write(frame(BROADCAST_ID, Instruction.SYNC_WRITE, data))

    def _ask(
        self,
        servo_id: int,
        instruction: Instruction,
        data: bytes,
        length: int,
        attempts: int = ATTEMPTS,
        timeout: float = REPLY_TIMEOUT,
    ) -> Packet | None:
        for attempt in range(attempts):
            self.retries += attempt > 0
            self.port.discard_input()
            self.port.write(frame(servo_id, instruction, data))
            if reply := self._await(servo_id, length, timeout):
                if attempt:  # that may have been the earlier reply, late: let its twin go by
                    self._await(servo_id, length, timeout)
                return reply
        return None

    def _await(self, servo_id: int, length: int, timeout: float) -> Packet | None:
        deadline, tail = self.port.now() + timeout, b""
        while chunk := self.port.read(OVERHEAD + length - len(tail), timeout):
            packets, tail = parse(tail + chunk, length)
            if reply := next((packet for packet in packets if packet.id == servo_id), None):
                return reply
            if (timeout := deadline - self.port.now()) <= 0:
                break
        return None
