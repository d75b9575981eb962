"""`--robot.type=so101_control`: LeRobot's SO-101 follower, behind our control loop and guard."""

import sys

try:
    from so101 import connect as _connect  # noqa: F401
except ImportError as error:
    raise ImportError(
        "the so101_control robot needs the `so101` package, which is not installed with it. In the "
        "checkout that holds `lerobot_plugin`, run `pip install .`; do not install it by name"
    ) from error

from lerobot_robot_so101_control.bimanual import BiSo101Control
from lerobot_robot_so101_control.config import (
    BiSo101ControlConfig,
    LeKiwiControlConfig,
    So101ControlConfig,
)
from lerobot_robot_so101_control.follower import So101Control
from lerobot_robot_so101_control.lekiwi import LeKiwiControl

__all__ = [
    "BiSo101Control",
    "BiSo101ControlConfig",
    "LeKiwiControl",
    "LeKiwiControlConfig",
    "So101Control",
    "So101ControlConfig",
]

# `lerobot-rollout` has imported this, which would cost every other command seconds. Before 0.7 it
# takes no strategy but its own.
if "lerobot.rollout" in sys.modules and "lerobot.inference" in sys.modules:
    from lerobot_robot_so101_control import chunks  # noqa: F401
