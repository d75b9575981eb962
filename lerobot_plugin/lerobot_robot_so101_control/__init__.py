"""`--robot.type=so101_control`: LeRobot's SO-101 follower, behind our control loop and guard."""

try:
    from so101 import connect as _connect  # noqa: F401
except ImportError as error:
    raise ImportError(
        "the so101_control robot needs the `so101` package, which is not installed with it. In the "
        "checkout that holds `lerobot_plugin`, run `pip install .`; do not install it by name"
    ) from error

from lerobot_robot_so101_control.config import So101ControlConfig
from lerobot_robot_so101_control.follower import So101Control

__all__ = ["So101Control", "So101ControlConfig"]
