import os
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from so101_hardware.feetech.serial_port import PortError, SerialPort, users_of


@pytest.fixture
def pty():
    wire, device = os.openpty()
    yield wire, os.ttyname(device)
    os.close(device)
    with suppress(OSError):
        os.close(wire)


def test_bytes_pass_both_ways_and_a_read_times_out(pty):
    wire, name = pty
    with closing(SerialPort(name)) as port:
        port.write(bytes(range(256)))
        assert os.read(wire, 300) == bytes(range(256))
        os.write(wire, b"\xff\r\n\x03stale")
        assert port.read(4, 5.0) == b"\xff\r\n\x03"
        port.discard_input()
        start = port.now()
        assert port.read(1, 0.02) == b"" and port.now() - start >= 0.02


def test_an_unplugged_or_closed_port_raises_os_error(pty):
    wire, name = pty
    with closing(SerialPort(name)) as port:
        os.close(wire)
        for use in (lambda: port.read(1, 1.0), lambda: port.write(b"x"), port.discard_input):
            with pytest.raises(OSError):
                use()
    with pytest.raises(OSError):
        port.write(b"x")


def test_the_port_is_free_again_once_closed(pty):
    with closing(SerialPort(pty[1])), pytest.raises(PortError, match="in use"):
        SerialPort(pty[1])
    SerialPort(pty[1]).close()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_program_that_takes_no_lock_is_found(pty):
    with open(pty[1], "rb") as device, subprocess.Popen(["sleep", "30"], stdin=device) as other:
        try:
            assert users_of(pty[1]) == [f"sleep (process {other.pid})"]
        finally:
            other.kill()


def test_a_missing_port_and_a_plain_file_are_named(tmp_path):
    with pytest.raises(PortError, match="ttyACM9 does not exist"):
        SerialPort(str(tmp_path / "ttyACM9"))
    (tmp_path / "file").touch()
    with pytest.raises(PortError, match="not a usable serial port"):
        SerialPort(str(tmp_path / "file"))
