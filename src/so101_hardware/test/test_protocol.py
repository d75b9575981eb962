import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from so101_hardware.feetech import registers
from so101_hardware.feetech.protocol import (
    MAX_PACKET,
    Instruction,
    Packet,
    frame,
    from_sign_magnitude,
    parse,
    to_sign_magnitude,
)

packets = st.builds(Packet, st.integers(0, 254), st.integers(0, 255), st.binary(max_size=20))
# Rich in header bytes, small lengths and whole frames, which uniform bytes would hardly ever give.
streams = st.lists(
    st.sampled_from([b"\xff", b"\xff\xff", b"\x01", b"\x02", b"\x04"])
    | st.binary(max_size=8)
    | packets.map(lambda packet: frame(*packet)),
    max_size=30,
).map(b"".join)


def test_frames_are_those_of_feetechs_sdk():
    assert frame(1, Instruction.PING).hex(" ") == "ff ff 01 02 01 fb"
    offset = bytes([31]) + registers.HOMING_OFFSET.encode(-1000)
    assert frame(2, Instruction.WRITE, offset).hex(" ") == "ff ff 02 05 03 1f e8 0b e3"


def test_an_alarm_leaves_the_data_valid():
    assert parse(bytes.fromhex("ff ff 06 04 20 00 08 cd")) == ([Packet(6, 0x20, b"\x00\x08")], b"")


@settings(max_examples=200)
@given(streams, st.none() | st.integers(0, 20))
@example(b"\xff" * 300, None)
def test_the_parser_takes_only_valid_frames_from_any_bytes(stream, length):
    found, tail = parse(stream, length)
    assert stream.endswith(tail) and len(tail) < MAX_PACKET
    rest = stream
    for packet in found:
        assert length in (None, len(packet.data))
        _, separator, rest = rest.partition(frame(*packet))
        assert separator


@given(streams, st.integers(1, 9))
def test_the_parser_does_not_care_how_the_bytes_are_cut_up(stream, size):
    found, tail = [], b""
    for start in range(0, len(stream), size):
        more, tail = parse(tail + stream[start : start + size])
        found += more
    assert found == parse(stream)[0]


def test_any_flipped_bit_loses_that_reply_and_no_other():
    replies = [Packet(servo_id, 0, bytes(range(servo_id, servo_id + 15))) for servo_id in (1, 2, 3)]
    stream = b"".join(frame(*reply) for reply in replies)
    for bit in range(21 * 8, 42 * 8):
        damaged = bytearray(stream)
        damaged[bit // 8] ^= 1 << bit % 8
        assert parse(bytes(damaged), 15)[0] == [replies[0], replies[2]]


@pytest.mark.parametrize("sign_bit", [10, 11, 15])
def test_sign_and_magnitude_up_to_the_edge(sign_bit):
    most = 2**sign_bit - 1
    assert to_sign_magnitude(-1, sign_bit) == 2**sign_bit + 1
    for value in (-most, 0, most):
        assert from_sign_magnitude(to_sign_magnitude(value, sign_bit), sign_bit) == value
    for value in (-most - 1, most + 1):
        with pytest.raises(ValueError):
            to_sign_magnitude(value, sign_bit)
