"""Serial devices as each system has them: their names, their use, and advice about them."""

import contextlib
import errno
import os
import re
import select
import struct
import subprocess
import sys
from functools import partial
from pathlib import Path
from time import perf_counter, sleep

import serial

from so101_hardware.feetech.port import WRITE_TIMEOUT, read_within
from so101_hardware.feetech.protocol import BAUD_RATES

if sys.platform == "win32":
    from so101_hardware.feetech.sockets import Listener

    FarEnd = Listener  # a COM port of one's own would take a driver
    POLL_PERIOD = 0.0002  # [s] a sleep has a fine timer of its own, which a driver's time-out lacks
    PLUG_IN = "plug in the arm's USB cable; if Device Manager shows no COM port, install its driver"

    class Device:
        """A COM port, which Windows lends to one program at a time."""

        carries_baud_rate, descriptor = True, -1

        def __init__(self, name: str, baud_rate: int) -> None:
            self._serial = serial.Serial(name, baud_rate, timeout=0, write_timeout=WRITE_TIMEOUT)

        def write(self, data: bytes) -> None:
            self._serial.write(data)

        def read(self, count: int, timeout: float) -> bytes:
            data, deadline = b"", perf_counter() + timeout
            while True:
                is_last = perf_counter() >= deadline  # before looking, in case we are held up
                data += self._serial.read(count - len(data))
                if is_last or len(data) == count:
                    return data
                sleep(POLL_PERIOD)

        def discard_input(self) -> None:
            self._serial.reset_input_buffer()

        def set_baud_rate(self, baud_rate: int) -> None:
            self._serial.baudrate = baud_rate

        def close(self) -> None:
            self._serial.close()

    def usual_name(name: str) -> str:
        r"""COM10 for com10, COM10: and \\.\COM10. pyserial adds the prefix that it needs."""
        found = re.fullmatch(r"(?:[\\/]{2}[.?][\\/])?(com\d+):?", name, re.IGNORECASE)
        return found[1].upper() if found else name

    identity_of = usual_name  # `realpath` would open the port

    def errno_of(error: OSError) -> int | None:
        """pyserial keeps only the text of the cause. A port that is in use is said to be denied."""
        causes = {"FileNotFoundError(": errno.ENOENT, "PermissionError(": errno.EBUSY}
        return next((number for text, number in causes.items() if text in str(error)), error.errno)

    def users_of(name: str) -> list[str]:
        return []

else:
    import fcntl
    import termios
    import tty

    PLUG_IN = "plug in the arm's USB cable"
    _TCGETS2, _TERMIOS2_SIZE = 0x802C542A, 44  # Linux's ioctl that gives the baud rate as a number

    class Device:
        """Opened by pyserial. Reads and writes go straight to the descriptor, which is cheaper."""

        def __init__(self, name: str, baud_rate: int) -> None:
            # A simulator keeps its pty open, and a pty stays exclusive after its user is killed.
            is_adapter = not _is_pty(name)
            if is_adapter and users_of(name):  # LeRobot takes no lock, so look for it
                raise OSError(errno.EBUSY, "in use")
            # macOS sets a rate above 230400 with an ioctl that a pty refuses.
            self.carries_baud_rate = is_adapter or sys.platform == "linux"
            rate = baud_rate if self.carries_baud_rate else 38400
            self._serial = serial.Serial(name, rate, exclusive=True)
            self.descriptor = self._serial.fileno()
            if is_adapter:
                fcntl.ioctl(
                    self.descriptor, termios.TIOCEXCL
                )  # also keeps out programs that ignore locks
                with contextlib.suppress(ValueError, NotImplementedError):  # few drivers have it
                    self._serial.set_low_latency_mode(True)

        def write(self, data: bytes) -> None:
            while data:
                try:
                    data = data[os.write(self.descriptor, data) :]
                except BlockingIOError:
                    if not select.select((), (self.descriptor,), (), WRITE_TIMEOUT)[1]:
                        raise OSError(errno.ETIMEDOUT, "the port takes no more bytes") from None

        def read(self, count: int, timeout: float) -> bytes:
            return read_within(self.descriptor, partial(os.read, self.descriptor), count, timeout)

        def discard_input(self) -> None:
            try:
                self._serial.reset_input_buffer()
            except termios.error as error:
                raise OSError(*error.args) from None

        def set_baud_rate(self, baud_rate: int) -> None:
            self._serial.baudrate = baud_rate

        def close(self) -> None:
            self._serial.close()
            self.descriptor = -1  # the old number may be given to another file

    class FarEnd:
        """A simulator's end of a pty, whose `path` any serial program can open."""

        def __init__(self) -> None:
            self._wire, self._device = os.openpty()  # holding the device open keeps it alive
            self.path = os.ttyname(self._device)
            tty.setraw(self._device)
            if sys.platform == "linux":
                settings = termios.tcgetattr(self._device)
                settings[4] = settings[5] = termios.B1000000  # type: ignore[attr-defined]
                termios.tcsetattr(self._device, termios.TCSANOW, settings)
            os.set_blocking(self._wire, False)

        def receive(self, timeout: float) -> bytes:
            with contextlib.suppress(BlockingIOError):  # the client flushed what it had sent
                if select.select([self._wire], [], [], timeout)[0]:
                    return os.read(self._wire, 4096)
            return b""

        def send(self, data: bytes) -> None:
            with contextlib.suppress(BlockingIOError):  # nobody is reading
                os.write(self._wire, data)

        def baud_rate(self) -> int:
            """The rate that the client has set. Only Linux ptys keep one."""
            if sys.platform != "linux":
                return BAUD_RATES[0]
            settings = fcntl.ioctl(self._device, _TCGETS2, bytes(_TERMIOS2_SIZE))
            return int(struct.unpack_from("I", settings, _TERMIOS2_SIZE - 4)[0]) or BAUD_RATES[0]

        def close(self) -> None:
            os.close(self._wire)
            os.close(self._device)

    def usual_name(name: str) -> str:
        """macOS has each port twice. It lists the cu. name, so that one is opened and locked."""
        return re.sub(r"^/dev/tty\.", "/dev/cu.", name) if sys.platform == "darwin" else name

    def identity_of(name: str) -> str:
        """The same for all the names of one port."""
        return os.path.realpath(usual_name(name))

    def errno_of(error: OSError) -> int | None:
        return error.errno

    def users_of(name: str) -> list[str]:
        """The other processes that have a device open, as far as they are shown to this user."""
        users = _users_in_proc(name) if sys.platform == "linux" else _users_by_lsof(name)
        return [f"{program} (process {pid})" for pid, program in users if int(pid) != os.getpid()]

    def _users_in_proc(name: str) -> list[tuple[str, str]]:
        device, users = os.path.realpath(name), []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):  # it has ended, or is another user's
                files = set()
                for link in (process / "fd").iterdir():
                    with contextlib.suppress(FileNotFoundError):  # it has closed that one meanwhile
                        files.add(os.readlink(link))
                serves_it = any(file.endswith("/ptmx") for file in files) and _is_pty(device)
                if device in files and not serves_it:
                    users.append((process.name, (process / "comm").read_text().strip()))
        return users

    def _users_by_lsof(name: str) -> list[tuple[str, str]]:
        if _is_pty(name) or not os.path.exists(name):  # it would name the simulator, or nobody
            return []
        names = {name, name.replace("/dev/cu.", "/dev/tty.")}
        with contextlib.suppress(OSError):  # a search path without it
            listed = subprocess.run(["lsof", "-w", "-Fpc", "--", *names], capture_output=True)
            return re.findall(r"^p(\d+)\nc(.*)", os.fsdecode(listed.stdout), re.MULTILINE)
        return []

    def _is_pty(name: str) -> bool:
        return bool(re.match(r"/dev/(pts/|ttys\d)", os.path.realpath(name)))


def permission_remedy() -> str:
    if sys.platform != "linux":
        return "ask the computer's administrator for access to it"
    return (
        "run `sudo usermod -aG dialout $USER` and log in again, or install the udev rule that "
        "`so101 doctor --udev-rule` prints"
    )


def latency_remedy(port_name: str) -> str:
    if sys.platform == "win32":
        return (
            f"set the Latency Timer to 1 in Device Manager, under {port_name}'s advanced settings"
        )
    if sys.platform == "darwin":
        return "plug it in without a hub, or use an adapter without FTDI's latency timer"
    device = Path(port_name).resolve().name
    timer = f"/sys/bus/usb-serial/devices/{device if 'tty' in device else 'ttyUSB0'}/latency_timer"
    return f"write 1 to {timer} (the rule from `so101 doctor --udev-rule` does so for good)"
