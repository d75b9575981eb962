"""A stock robot with our loop in the place of its motor bus while it runs."""

import logging
from pathlib import Path
from typing import Any

from lerobot.robots import Robot
from lerobot.utils.constants import HF_LEROBOT_HOME
from lerobot.utils.decorators import check_if_already_connected

from lerobot_robot_so101_control.loop_bus import LoopBus
from lerobot_robot_so101_control.remembered import with_remembered
from so101 import StoppedError, connect

logger = logging.getLogger(__name__)


class Looped(Robot):
    """It comes before the stock class among a robot's bases, and leaves all the rest to that."""

    loop_bus = LoopBus
    bus: Any

    def __init__(self, config: Any) -> None:
        # Every LeRobot command imports every plugin, and these imports take a second.
        from so101_controllers.laws import check_like, law_class
        from so101_hardware.setup.pairs import seat_of

        check_like(config.like, [config.controller])
        config = with_remembered(config)
        super().__init__(config)
        self.seat = seat_of(config.robot) if config.robot else None
        self._stock_bus, self._settings = self.bus, law_class(config.controller).settings

    @check_if_already_connected
    def connect(self, calibrate: bool = True) -> None:
        """Calibrate if need be, open the cameras, and hold the arm where it is.

        Without `calibrate`, as under `lerobot-calibrate`, torque waits for the first action.
        """
        self.bus.connect()
        try:
            if calibrate and not self.is_calibrated:
                super().calibrate()
            for camera in self.cameras.values():
                camera.connect()
            if self.is_calibrated:
                self._start_loop()
                if calibrate:
                    self.bus.arm.engage()
        except BaseException:
            self._disconnect(park=False)
            raise
        logger.info(f"{self} connected.")

    def calibrate(self) -> None:
        """LeRobot's own procedure, for which the loop gives the port back."""
        if isinstance(self.bus, LoopBus):
            self._stop_loop(park=True)
            self.bus.connect()
        super().calibrate()

    def configure(self) -> None:
        """Nothing to do: the loop sets the servos up before it turns their torque on."""

    def disconnect(self) -> None:
        """Park and release the arm; or with `disable_torque_on_disconnect` false, leave it holding.

        Unlike the stock follower's, this also works once a camera has failed.
        """
        self._disconnect(park=self.config.disable_torque_on_disconnect)
        logger.info(f"{self} disconnected.")

    def _resume(self) -> None:
        """After a calibration. No action may reach the servos but through the guard."""
        if self.bus is self._stock_bus and self.bus.is_connected:
            self._start_loop()

    def _start_loop(self) -> None:
        config = self.config
        self.bus.disconnect(disable_torque=False)
        arm = connect(
            config.port,
            self.calibration_fpath,
            config.profile,
            config.controller,
            gains=config.gains,
            delay=config.delay,
            rate=config.rate,
            scene=config.scene,
            settings=self._settings,
            watchdog=config.watchdog,
            like=_on_disk(config.like),
            model=config.model,
            seat=self.seat,
        )
        self.bus = self.loop_bus(arm, self._stock_bus.motors, config.use_degrees)

    def _stop_loop(self, park: bool) -> None:
        loop, self.bus = self.bus, self._stock_bus
        try:
            loop.arm.close(park)
        except StoppedError as error:  # raising would cut LeRobot's own clean-up short
            logger.warning(str(error))

    def _disconnect(self, park: bool) -> None:
        if isinstance(self.bus, LoopBus):
            self._stop_loop(park)
        elif self.bus.is_connected:
            self.bus.disconnect(disable_torque=False)
        for camera in self.cameras.values():
            if camera.is_connected:
                camera.disconnect()


def _on_disk(like: str | None) -> Path | None:
    """A dataset's repo_id stands for the folder in which LeRobot keeps it."""
    if not like:
        return None
    path, kept = Path(like).expanduser(), HF_LEROBOT_HOME / like
    return kept if kept.exists() and not path.exists() else path
