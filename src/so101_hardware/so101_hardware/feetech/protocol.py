"""Feetech's wire format: framing, checksum and sign-magnitude numbers.

Requests and replies share one frame, `FF FF id length code data checksum`. `code` is the
instruction in a request and the alarm byte in a reply. There is no byte stuffing.
"""

from enum import IntEnum, IntFlag
from typing import NamedTuple

HEADER = b"\xff\xff"
BROADCAST_ID = 0xFE
LAST_ID = 253
OVERHEAD = 6  # bytes of a frame that are not data
MAX_PACKET = 250  # bytes; the cap in Feetech's SDK
BAUD_RATES = (1_000_000, 500_000, 250_000, 128_000, 115_200, 76_800, 57_600, 38_400)  # by code


class Instruction(IntEnum):
    PING = 0x01
    READ = 0x02
    WRITE = 0x03
    REG_WRITE = 0x04
    ACTION = 0x05
    RESET = 0x06
    SYNC_READ = 0x82
    SYNC_WRITE = 0x83


class ServoAlarm(IntFlag):
    """The status byte of every reply. An alarm does not make the reply's data invalid."""

    VOLTAGE = 0x01
    ANGLE_SENSOR = 0x02
    TEMPERATURE = 0x04
    CURRENT = 0x08
    OVERLOAD = 0x20


class Packet(NamedTuple):
    id: int
    code: int
    data: bytes


def wire_time(count: int, baud_rate: int = BAUD_RATES[0]) -> float:
    """[s] that `count` bytes take, each with its start and stop bit."""
    return 10 * count / baud_rate


def checksum(body: bytes) -> int:
    """The check byte of a frame's `body`: everything from the id to the last data byte."""
    return ~sum(body) & 0xFF


def frame(servo_id: int, code: int, data: bytes = b"") -> bytes:
    """A whole packet, ready for the wire."""
    body = bytes((servo_id, len(data) + 2, code)) + data
    return HEADER + body + bytes((checksum(body),))


def parse(stream: bytes, length: int | None = None) -> tuple[list[Packet], bytes]:
    """The valid packets in `stream`, and the unfinished tail that more bytes may complete.

    Noise and damaged frames are skipped. Give `length`, the number of data bytes, where it is
    known: a damaged length byte then cannot swallow the packets behind it.
    """
    packets: list[Packet] = []
    done = 0
    while (start := stream.find(HEADER, done)) >= 0:
        if len(stream) < start + 4:
            return packets, stream[start:]
        servo_id, size = stream[start + 2], stream[start + 3] - 2
        plausible = 0 <= size <= MAX_PACKET - OVERHEAD if length is None else size == length
        done = start + 1
        if servo_id > BROADCAST_ID or not plausible:
            continue
        end = start + OVERHEAD + size
        if len(stream) < end:
            return packets, stream[start:]
        if checksum(stream[start + 2 : end - 1]) == stream[end - 1]:
            packets.append(Packet(servo_id, stream[start + 4], stream[start + 5 : end - 1]))
            done = end
    return packets, HEADER[:1] if stream.endswith(HEADER[:1], done) else b""


def to_sign_magnitude(value: int, sign_bit: int) -> int:
    """Encode a signed number. The servos never use two's complement."""
    if abs(value) >> sign_bit:
        raise ValueError(f"{value} does not fit in {sign_bit} bits and a sign")
    return abs(value) | (value < 0) << sign_bit


def from_sign_magnitude(word: int, sign_bit: int) -> int:
    magnitude = word & ((1 << sign_bit) - 1)
    return -magnitude if word >> sign_bit & 1 else magnitude
