"""The arm for Python scripts: connect, move, track, stream, read. See docs/python-api.md."""

from so101.api.messages import State, Tracked
from so101.api.robot import Robot, connect
from so101.session.errors import StoppedError
from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES

__all__ = ["JOINT_NAMES", "Robot", "So101Error", "State", "StoppedError", "Tracked", "connect"]
