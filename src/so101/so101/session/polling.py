"""Reading a sensor over and over, beside the loop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from so101.session.output import say

IMU_PERIOD, CAMERA_PERIOD = 0.01, 0.1  # [s] of rest between two readings
SHUTTER_DELAY = 0.05  # [s] by which a webcam's image is older than its arrival; a guess


@contextmanager
def polling(read: Callable[[], object], period: float, sensor: str) -> Iterator[None]:
    """Call `read` now, where its error is raised, and then from a thread, where it is only said."""
    ended = threading.Event()

    def run() -> None:
        try:
            while not ended.wait(period):
                read()
        except Exception as error:
            if not ended.is_set():
                say(f"warning: {sensor} is no longer read: {error}")

    read()
    thread = threading.Thread(target=run, name=f"so101 {sensor}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(1.0)
