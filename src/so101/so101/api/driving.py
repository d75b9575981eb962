"""The part of `Robot` that concerns its wheels."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from so101.api.control import Control
from so101.api.motion import waitable
from so101.session.polling import CAMERA_PERIOD, IMU_PERIOD, SHUTTER_DELAY, polling
from so101.tasks.results import Driven
from so101_estimation.base.results import BaseState

if TYPE_CHECKING:
    from so101_estimation.camera.board import Image


class Driving(Control):
    """Each method raises for a model without wheels."""

    def __init__(self, **options: Any) -> None:
        self._sensors = ExitStack()
        super().__init__(**options)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: object
    ) -> None:
        with self._sensors:
            super().__exit__(kind, error, trace)

    def read_base(self) -> BaseState:
        """Where a LeKiwi takes itself to be, how fast it moves, and how far it leans."""
        return self._caller.ask("read_base")

    @waitable
    def drive(
        self,
        path: str | Path | ArrayLike,
        speed: float = 0.2,
        *,
        face: bool = False,
        wait: bool = True,
    ) -> Driven:
        """Drive a LeKiwi to a place, or along a path: a CSV, or rows of x, y [m] and perhaps yaw.

        They count from where it was at `connect`, with x forward. Without a yaw [rad] it keeps its
        own, or with `face` it faces along the path. It does not see obstacles or edges.
        """
        return self._do("drive", locals())

    def drive_at(
        self, forward: float = 0.0, left: float = 0.0, turn: float = 0.0, duration: float = 0.25
    ) -> None:
        """Drive a LeKiwi at these m/s and rad/s for the next `duration` [s], and return at once.

        Call it again within that time, which is 1 s at most, to go on. The arm may move meanwhile.
        """
        self._sample("drive_at", twist=(forward, left, turn), lease=duration)

    def use_imu(self, read: Callable[[], tuple[ArrayLike, ArrayLike]] | None = None) -> None:
        """Correct a LeKiwi's heading by a gyro, and stop it before it tips. Call this at rest.

        A thread calls `read` up to 100 times a second. It returns three rates [rad/s] and three
        accelerations [m/s²], with x forward and z up. The virtual robot has its own, so give none.
        """

        def pass_on() -> None:
            if read and self.is_open:
                rates, acceleration = read()
                self._caller.result(self._caller.finish("imu", rates=rates, felt=acceleration))

        if read is None:
            return self._caller.ask("lend_imu")
        self._sensors.enter_context(polling(pass_on, IMU_PERIOD, "the IMU"))

    def use_markers(
        self,
        markers: str | Path,
        photograph: "Callable[[], Image] | None" = None,
        camera: str | None = None,
    ) -> None:
        """Correct a LeKiwi's pose by the markers that a CSV places in the room.

        A thread calls `photograph`, which returns a fresh image from the profile's fixed `camera`.
        The virtual robot renders its own, so give none.
        """
        from so101_estimation.camera.markers import MarkerFinder, read_markers  # slow to import

        placed = read_markers(markers)
        if photograph is None:
            return self._caller.ask("lend_markers", markers=placed, camera=camera)
        finder = MarkerFinder(self.profile, placed, camera)

        def pass_on() -> None:
            if self.is_open:
                image, now = photograph(), time.perf_counter()
                seen = finder.find(image, now - SHUTTER_DELAY)
                self._caller.result(self._caller.finish("sightings", seen=seen))

        self._sensors.enter_context(polling(pass_on, CAMERA_PERIOD, "the camera"))
