"""What each arm of a pair tells the other, through a small file that both have in memory.

Nobody ever waits: a post carries a checksum, and one that is half written is passed over. It stays
after its writer has ended, and then says where that arm was left.
"""

import mmap
import zlib
from pathlib import Path

import numpy as np

from so101_description.pair.seat import Seat
from so101_description.robot import JOINT_COUNT, named_pose

WAY_ROWS = 24
POST = np.dtype(
    [
        ("time", "f8"),  # [s] of the reading. All times are on the clock that the two ports share
        ("position", "f8", JOINT_COUNT),
        ("velocity", "f8", JOINT_COUNT),
        ("driven", "?"),  # goals or a park are moving it
        ("faulted_at", "f8"),  # of its latest fault; 0 if it has had none
        ("reason", "S400"),
        ("ready_at", "f8"),  # since when it waits to start a path together; 0 if it does not
        ("way", "f8", (WAY_ROWS, JOINT_COUNT)),  # along the motion that it is making
        ("way_times", "f8", WAY_ROWS),  # by when it will have passed each; 0 for no row
    ]
)
SLOT = POST.itemsize + 4


def blank_post() -> np.void:
    """That of an arm which has never been heard, and is taken to lie folded."""
    post = np.zeros(1, POST)[0]
    post["position"] = named_pose("rest")
    return post


class Board:
    def __init__(self, seat: Seat) -> None:
        if seat.board is None:
            self._memory = mmap.mmap(-1, 2 * SLOT)
        else:
            Path(seat.board).parent.mkdir(parents=True, exist_ok=True)
            with open(seat.board, "a+b") as file:
                if file.seek(0, 2) < 2 * SLOT:
                    file.truncate(2 * SLOT)
                self._memory = mmap.mmap(file.fileno(), 2 * SLOT)
        self._own, self._other = (
            slice(n * SLOT, (n + 1) * SLOT) for n in (seat.side, 1 - seat.side)
        )
        self._last = blank_post()

    def write(self, post: np.void) -> None:
        self._memory[self._own] = (data := post.tobytes()) + _checksum(data)

    def read(self) -> np.void:
        """The other arm's latest whole post."""
        slot = self._memory[self._other]
        if _checksum(slot[:-4]) == slot[-4:]:
            self._last = np.frombuffer(slot[:-4], POST)[0]
        return self._last

    def close(self) -> None:
        self._memory.close()


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")
