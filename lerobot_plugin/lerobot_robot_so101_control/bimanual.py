"""LeRobot's two followers, each behind our loop, and each aware of the other."""

import logging
import tempfile
from dataclasses import fields
from pathlib import Path

from lerobot.robots.bi_so_follower import BiSOFollower
from lerobot.robots.so_follower import SOFollower

from lerobot_robot_so101_control.config import ArmOptions, BiSo101ControlConfig, So101ControlConfig
from lerobot_robot_so101_control.follower import So101Control
from so101_description.errors import So101Error

logger = logging.getLogger(__name__)


class BiSo101Control(BiSOFollower):
    """Its keys, cameras and calibration files are those of `bi_so_follower`."""

    config_class = BiSo101ControlConfig
    left_arm: SOFollower
    right_arm: SOFollower

    def __init__(self, config: BiSo101ControlConfig) -> None:
        # Every LeRobot command imports every plugin, and these imports take a second.
        from so101_description.pair.seat import PairError, Seat, as_offset
        from so101_description.servo.profile_file import profile_or_stock
        from so101_hardware.setup.finding import same_port
        from so101_hardware.setup.pairs import load_pair

        super().__init__(config)
        pair = load_pair(config.pair) if config.pair else None
        stock, options = (
            (self.left_arm, self.right_arm),
            (config.left_arm_config, config.right_arm_config),
        )
        robots = pair.robots if pair else (None, None)
        self.left_arm, self.right_arm = arms = [*map(_controlled, stock, options, robots)]
        self.cameras = {**self.left_arm.cameras, **self.right_arm.cameras}
        if same_port(*(arm.config.port for arm in arms)):
            raise PairError("both arms are on one port; give each its own")

        first, second = (arm.seat for arm in arms)
        known = first if first and second and first.board == second.board else None
        if known and known.side:
            raise PairError("those two robots are a pair the other way round; swap left and right")
        offset = as_offset(config.offset) if config.offset else known.offset if known else None
        if offset is None:
            logger.warning("Without --robot.offset or --robot.pair, nothing keeps the arms apart.")
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        board = known.board if known else str(Path(self._folder.name) / "board")
        for side, (arm, other) in enumerate(zip(arms, arms[::-1], strict=True)):
            model = profile_or_stock(other.config.profile, other.config.model).spec.model
            arm.seat = Seat(side, offset, board, model)


def _controlled(stock: SOFollower, options: ArmOptions, robot: str | None) -> So101Control:
    """A remembered robot has its own calibration, and any other has the stock arm's."""
    if options.forces:
        raise So101Error("forces are offered for one arm only; leave them out")
    values = {field.name: getattr(options, field.name) for field in fields(options)}
    values |= {"cameras": stock.config.cameras, "robot": options.robot or robot}
    if not values["robot"]:
        values |= {"id": stock.config.id, "calibration_dir": stock.config.calibration_dir}
    return So101Control(So101ControlConfig(**values))
