"""The bus's bytes over TCP, named as pyserial names it: socket://HOST:PORT."""

import errno
import select
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from so101_hardware.feetech.port import WRITE_TIMEOUT, read_within
from so101_hardware.feetech.protocol import BAUD_RATES

CONNECT_TIMEOUT = 5.0  # [s] Windows tries for two before it reports a refusal
TURNED_AWAY = 0.1  # [s] within which a listener that has a client hangs up on another
CHUNK = 4096  # [byte]


def is_url(name: str) -> bool:
    return name.startswith("socket://")


class Client:
    """pyserial's own leaves Nagle's algorithm on, which holds a request back behind a goal."""

    carries_baud_rate = False

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if not (parts.hostname and parts.port):
            raise ValueError("write it as socket://HOST:PORT")
        self._socket = socket.create_connection((parts.hostname, parts.port), CONNECT_TIMEOUT)
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._socket.settimeout(WRITE_TIMEOUT)
            self.read(1, TURNED_AWAY)
        except OSError:
            self.close()
            raise OSError(errno.EBUSY, "in use") from None

    @property
    def descriptor(self) -> int:
        return self._socket.fileno()

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self, count: int, timeout: float) -> bytes:
        if (descriptor := self.descriptor) < 0:
            raise OSError(errno.EBADF, "the port is closed")
        return read_within(descriptor, self._socket.recv, count, timeout)

    def discard_input(self) -> None:
        while len(self.read(CHUNK, 0.0)) == CHUNK:
            pass

    def set_baud_rate(self, baud_rate: int) -> None:
        """A socket has none."""

    def close(self) -> None:
        self._socket.close()


class Listener:
    """A simulator's end, for one client at a time and only from this computer."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self._clients: list[socket.socket] = []  # none or one
        self.path = "socket://{}:{}".format(*self._listener.getsockname())

    def receive(self, timeout: float) -> bytes:
        ready = select.select([self._listener, *self._clients], [], [], timeout)[0]
        if ready == [self._listener]:  # only now, for the last client may be about to leave
            self._accept()
        elif ready:
            with suppress(ConnectionError):  # it was killed
                if data := self._clients[0].recv(CHUNK):
                    return data
            self._clients.pop().close()
        return b""

    def send(self, data: bytes) -> None:
        with suppress(BlockingIOError, ConnectionError):  # nobody is reading
            for client in self._clients:
                client.send(data)

    def baud_rate(self) -> int:
        return BAUD_RATES[0]

    def close(self) -> None:
        for end in (self._listener, *self._clients):
            end.close()

    def _accept(self) -> None:
        with suppress(BlockingIOError, ConnectionError):  # it has gone again
            client = self._listener.accept()[0]
            if self._clients:
                client.close()
                return
            self._clients.append(client)
            client.setblocking(False)
            with suppress(OSError):  # macOS refuses this once the client has gone
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
