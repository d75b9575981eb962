"""A real serial port, held by one process at a time."""

import contextlib
import errno
import fcntl
import os
import select
import termios
from pathlib import Path
from time import monotonic, sleep

import serial

from so101_description.errors import So101Error
from so101_hardware.feetech.protocol import BAUD_RATES

WRITE_TIMEOUT = 0.1  # [s] a packet leaves in 2 ms; a port that takes no bytes for this long is dead


class PortError(So101Error):
    """The serial port is missing, forbidden or in use."""


class SerialPort:
    """A Port on pyserial. Reads and writes go straight to the descriptor, which is cheaper."""

    virtual = False

    def __init__(self, name: str, baud_rate: int = BAUD_RATES[0]) -> None:
        self.name = name
        # A simulator keeps its own pty open, and a pty stays exclusive after its user is killed.
        is_adapter = not os.path.realpath(name).startswith("/dev/pts/")
        if is_adapter and users_of(name):  # LeRobot takes no lock, so look for it
            raise PortError(_in_use(name))
        try:
            self._serial = serial.Serial(name, baud_rate, exclusive=True)
        except serial.SerialException as error:
            raise PortError(_why_not_open(name, error)) from None
        self._fd = self._serial.fileno()
        if is_adapter:
            fcntl.ioctl(self._fd, termios.TIOCEXCL)  # also keeps out programs that ignore locks
            with contextlib.suppress(ValueError, NotImplementedError):  # only some drivers have it
                self._serial.set_low_latency_mode(True)

    def write(self, data: bytes) -> None:
        while data:
            try:
                data = data[os.write(self._fd, data) :]
            except BlockingIOError:
                if not select.select((), (self._fd,), (), WRITE_TIMEOUT)[1]:
                    raise OSError(errno.ETIMEDOUT, "the port takes no more bytes") from None

    def read(self, count: int, timeout: float) -> bytes:
        data = b""
        deadline = monotonic() + timeout
        while select.select((self._fd,), (), (), max(timeout, 0.0))[0]:
            chunk = os.read(self._fd, count - len(data))
            if not chunk:
                raise OSError(errno.ENODEV, "the device has gone")
            data += chunk
            if len(data) == count:
                break
            timeout = deadline - monotonic()
        return data

    def discard_input(self) -> None:
        try:
            self._serial.reset_input_buffer()
        except termios.error as error:
            raise OSError(*error.args) from None

    def set_baud_rate(self, baud_rate: int) -> None:
        self._serial.baudrate = baud_rate

    def now(self) -> float:
        return monotonic()

    def sleep_until(self, time: float) -> None:
        sleep(max(time - monotonic(), 0.0))

    def close(self) -> None:
        self._serial.close()
        self._fd = -1  # the old number may be given to another file


def users_of(name: str) -> list[str]:
    """The other processes that have a device open, as far as Linux shows them to this user."""
    device, users = os.path.realpath(name), []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended, or is another user's
            files = {os.readlink(link) for link in (process / "fd").iterdir()}
            serves_it = any(file.endswith("/ptmx") for file in files) and "/pts/" in device
            if device in files and not serves_it and int(process.name) != os.getpid():
                users.append(f"{(process / 'comm').read_text().strip()} (process {process.name})")
    return users


def adapter_names() -> list[str]:
    """The USB serial adapters that are plugged in."""
    from serial.tools.list_ports import comports

    return sorted(port.device for port in comports() if port.vid is not None)


def _in_use(name: str) -> str:
    user = " and ".join(users_of(name)) or "another program"
    return f"{name} is in use by {user}; stop that first, since two programs cannot share the bus"


def _why_not_open(name: str, error: serial.SerialException) -> str:
    if error.errno in (errno.EAGAIN, errno.EBUSY):
        return _in_use(name)
    if error.errno == errno.ENOENT:
        found = ", ".join(adapter_names())
        remedy = f"did you mean {found}?" if found else "plug in the arm's USB cable"
        return f"the port {name} does not exist; {remedy}"
    if error.errno == errno.EACCES:
        return (
            f"you have no permission to open {name}; run `sudo usermod -aG dialout $USER` and log "
            "in again, or install the udev rule that `so101 doctor --udev-rule` prints"
        )
    return f"{name} is not a usable serial port ({error}); `so101 doctor` lists the ports"
