"""The arm for Python scripts. `import so101` offers all of this, and more."""

from so101.api.connecting import connect
from so101.api.messages import State
from so101.api.motion import Motion
from so101.api.robot import Robot
from so101.session.errors import StoppedError
from so101.tasks.results import Tracked
from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES

__all__ = [
    "JOINT_NAMES",
    "Motion",
    "Robot",
    "So101Error",
    "State",
    "StoppedError",
    "Tracked",
    "connect",
]
