"""The stock follower behind our loop, with forces and whole chunks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from lerobot.robots.so_follower import SOFollower
from lerobot.utils.decorators import check_if_not_connected

from lerobot_robot_so101_control.config import So101ControlConfig
from lerobot_robot_so101_control.forces import ForceKeys
from lerobot_robot_so101_control.loop_bus import LoopBus
from lerobot_robot_so101_control.looped import Looped


class So101Control(Looped, SOFollower):
    """Keys, cameras, `max_relative_target`, calibration and motor set-up are all inherited.

    So is `name`, which selects the folder of calibration files and a dataset's robot type.
    """

    config_class = So101ControlConfig

    def __init__(self, config: So101ControlConfig) -> None:
        self._forces = ForceKeys(config.forces)
        # If set, it gives the actions to follow each one that is sent, and their rate.
        self.upcoming: Callable[[], tuple[list[dict[str, float]], float]] | None = None
        self._previewed: Sequence[Mapping[str, float]] = []
        super().__init__(config)
        self._settings = replace(
            self._settings,
            p=config.position_p_coefficient,
            i=config.position_i_coefficient,
            d=config.position_d_coefficient,
        )

    @cached_property
    def observation_features(self) -> dict[str, type | tuple[int, ...]]:
        return {**super().observation_features, **dict.fromkeys(self._forces.keys, float)}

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
