"""The stock follower, with our loop in the place of its motor bus while it runs."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lerobot.robots.so_follower import SOFollower
from lerobot.utils.constants import HF_LEROBOT_HOME
from lerobot.utils.decorators import check_if_already_connected, check_if_not_connected

from lerobot_robot_so101_control.config import So101ControlConfig
from lerobot_robot_so101_control.forces import ForceKeys
from lerobot_robot_so101_control.loop_bus import LoopBus
from lerobot_robot_so101_control.remembered import with_remembered
from so101 import StoppedError, connect

logger = logging.getLogger(__name__)


class So101Control(SOFollower):
    """Keys, cameras, `max_relative_target`, calibration and motor set-up are all inherited.

    So is `name`, which selects the folder of calibration files and a dataset's robot type.
    """

    config_class = So101ControlConfig

    def __init__(self, config: So101ControlConfig) -> None:
        # Every LeRobot command imports every plugin, and this import takes a second.
        from so101_controllers.laws import check_like, law_class

        check_like(config.like, [config.controller])
        self._forces = ForceKeys(config.forces)
        # If set, it gives the actions to follow each one that is sent, and their rate.
        self.upcoming: Callable[[], tuple[list[dict[str, float]], float]] | None = None
        self._previewed: Sequence[Mapping[str, float]] = []
        config = with_remembered(config)
        super().__init__(config)
        self._stock_bus = self.bus  # type: ignore[has-type]
        self._settings = replace(
            law_class(config.controller).settings,
            p=config.position_p_coefficient,
            i=config.position_i_coefficient,
            d=config.position_d_coefficient,
        )

    @cached_property
    def observation_features(self) -> dict[str, type | tuple[int, ...]]:
        return {**super().observation_features, **dict.fromkeys(self._forces.keys, float)}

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

    def get_observation(self) -> dict[str, object]:
        self._resume()
        return {**super().get_observation(), **self._forces.read(self.bus.arm)}

    def send_action(self, action: Mapping[str, float]) -> dict[str, float]:
        self._resume()
        later, fps = self.upcoming() if self.upcoming else ([], 0.0)
        known, self._previewed = self._previewed, later
        if known and list(known) == [action, *later]:
            return dict(action)
        if later:
            self.send_action_chunk([action, *later], fps)
            return dict(action)
        return super().send_action(action)

    @check_if_not_connected
    def send_action_chunk(
        self, actions: Sequence[Mapping[str, float]], fps: float, age: float = 0.0
    ) -> None:
        """Give a policy's whole chunk, whose first action was due `age` [s] ago, as preview."""
        self._resume()
        rows = [
            {
                key.removesuffix(".pos"): value
                for key, value in action.items()
                if key.endswith(".pos")
            }
            for action in actions
        ]
        self.bus.write_chunk(rows, fps, age)

    def drop_chunk(self) -> None:
        """Give up the rest of a chunk, which would run on, and hold the arm where it is."""
        self._previewed = []
        if isinstance(self.bus, LoopBus):
            self.bus.arm.stop()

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
        )
        self.bus = LoopBus(arm, self._stock_bus.motors, config.use_degrees)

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
