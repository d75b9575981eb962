"""A real serial port, held by one process at a time."""

import errno
from contextlib import ExitStack
from time import perf_counter, sleep
from typing import NamedTuple

from so101_description.errors import So101Error
from so101_description.system import fine_timers
from so101_hardware.feetech import devices, sockets
from so101_hardware.feetech.devices import users_of
from so101_hardware.feetech.protocol import BAUD_RATES


class PortError(So101Error):
    """The serial port is missing, forbidden or in use."""


class SerialPort:
    """A Port on a serial device, or on a socket://HOST:PORT such as a simulator's.

    A line that cannot tell its far end the baud rate stays at the usual one: at any other, no servo
    hears what is written.
    """

    virtual = False

    def __init__(self, name: str, baud_rate: int = BAUD_RATES[0]) -> None:
        self.name = name = devices.usual_name(name)
        try:
            line = sockets.Client(name) if sockets.is_url(name) else devices.Device(name, baud_rate)
        except (OSError, ValueError) as error:
            raise PortError(_why_not_open(name, error)) from None
        self._line, self._is_heard = line, line.carries_baud_rate or baud_rate == BAUD_RATES[0]
        self._held = ExitStack()
        self._held.callback(line.close)
        self._held.enter_context(fine_timers())

    @property
    def descriptor(self) -> int:
        return self._line.descriptor

    def write(self, data: bytes) -> None:
        if self._is_heard:
            self._line.write(data)

    def read(self, count: int, timeout: float) -> bytes:
        return self._line.read(count, timeout)

    def discard_input(self) -> None:
        self._line.discard_input()

    def set_baud_rate(self, baud_rate: int) -> None:
        if self._line.carries_baud_rate:
            self._line.set_baud_rate(baud_rate)
        else:
            self._is_heard = baud_rate == BAUD_RATES[0]

    def now(self) -> float:
        return perf_counter()

    def sleep_until(self, time: float) -> None:
        sleep(max(time - perf_counter(), 0.0))

    def close(self) -> None:
        self._held.close()


class Adapter(NamedTuple):
    port: str
    model: str = ""  # vendor and product, as 1a86:55d3
    serial: str = ""
    description: str = ""


def adapters() -> list[Adapter]:
    """The USB serial adapters that are plugged in."""
    from serial.tools.list_ports import comports

    return sorted(
        Adapter(
            one.device, f"{one.vid:04x}:{one.pid:04x}", one.serial_number or "", one.description
        )
        for one in comports()
        if one.vid is not None
    )


def adapter_names() -> list[str]:
    return [adapter.port for adapter in adapters()]


def _why_not_open(name: str, error: OSError | ValueError) -> str:
    cause = devices.errno_of(error) if isinstance(error, OSError) else None
    if cause in (errno.EAGAIN, errno.EBUSY):
        user = " and ".join(users_of(name)) or "another program"
        return (
            f"{name} is in use by {user}; stop that first, since two programs cannot share the bus"
        )
    if sockets.is_url(name):
        return f"{name} cannot be reached ({error}); start `so101 sim`, and use the port it prints"
    if cause == errno.ENOENT:
        found = ", ".join(adapter_names())
        remedy = f"did you mean {found}?" if found else devices.PLUG_IN
        return f"the port {name} does not exist; {remedy}"
    if cause == errno.EACCES:
        return f"you have no permission to open {name}; {devices.permission_remedy()}"
    return f"{name} is not a usable serial port ({error}); `so101 doctor` lists the ports"
