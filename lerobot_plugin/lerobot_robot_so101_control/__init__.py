"""`--robot.type=so101_control`: LeRobot's SO-101 follower, behind our control loop and guard."""

from lerobot_robot_so101_control.config import So101ControlConfig
from lerobot_robot_so101_control.follower import So101Control

__all__ = ["So101Control", "So101ControlConfig"]
