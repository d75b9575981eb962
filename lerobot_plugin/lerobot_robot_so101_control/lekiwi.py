"""LeRobot's LeKiwi behind our loop, whose guard owns the wheels too."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from lerobot.motors import MotorCalibration
from lerobot.robots.lekiwi import LeKiwi

from lerobot_robot_so101_control.config import LeKiwiControlConfig
from lerobot_robot_so101_control.loop_bus import LoopBus
from lerobot_robot_so101_control.looped import Looped
from so101.session.errors import StoppedError
from so101_description.model.wheels import Wheels, base_of
from so101_description.robot import JOINT_NAMES, LEKIWI, TICK, ModelError, spec_of

PREFIX = "arm_"
LEASE = 0.5  # [s] for which an action drives the base: as long as LeRobot's own host waits


class WheeledBus(LoopBus):
    """LeRobot turns a twist into the speeds of ideal wheels, and this turns them back."""

    def sync_read(self, register: str, *_: Any, **__: Any) -> dict[str, float]:
        if register != "Present_Velocity":
            return {PREFIX + name: value for name, value in super().sync_read(register).items()}
        base = base_of(self.arm.profile)
        ticks = Wheels.nominal(base).speeds(self.arm.read_base().velocity) / TICK
        return dict(zip(base.wheels, ticks.tolist(), strict=True))

    def sync_write(self, register: str, values: Mapping[str, float], **_: Any) -> None:
        if register == "Goal_Velocity":
            base = base_of(self.arm.profile)
            twist = Wheels.nominal(base).twist(TICK * np.array([values[n] for n in base.wheels]))
            self.arm.drive_at(*twist.tolist(), duration=LEASE)
        elif values:
            super().sync_write(register, {n.removeprefix(PREFIX): v for n, v in values.items()})


class LeKiwiControl(Looped, LeKiwi):
    """Its keys, cameras and calibration files are those of `lekiwi`."""

    config_class, loop_bus = LeKiwiControlConfig, WheeledBus

    def __init__(self, config: LeKiwiControlConfig) -> None:
        super().__init__(config)
        self.config: LeKiwiControlConfig = replace(
            self.config, model=self.config.model or LEKIWI.model
        )
        if not spec_of(self.config.model).base:
            raise ModelError(
                f"the model {self.config.model} has no wheels; give lekiwi or lekiwi100"
            )

    def get_observation(self) -> dict[str, object]:
        self._resume()
        return super().get_observation()

    def send_action(self, action: Mapping[str, float]) -> dict[str, float]:
        self._resume()
        return super().send_action(action)

    def stop_base(self) -> None:
        """After a fault it has stopped already."""
        if isinstance(self.bus, LoopBus):
            with suppress(StoppedError):
                self.bus.arm.drive_at()

    def _load_calibration(self, fpath: Path | None = None) -> None:
        """The file of `so101 setup` has the arm alone, under its plain names."""
        super()._load_calibration(fpath)
        if set(self.calibration) == set(JOINT_NAMES) and LEKIWI.base:
            wheels = zip(LEKIWI.base.wheels, LEKIWI.base.ids, strict=True)
            self.calibration: dict[str, MotorCalibration] = {
                **{PREFIX + name: entry for name, entry in self.calibration.items()},
                **{name: MotorCalibration(servo_id, 0, 0, 0, 4095) for name, servo_id in wheels},
            }
