"""The follower's options."""

from dataclasses import dataclass, field
from pathlib import Path

from lerobot.robots import RobotConfig
from lerobot.robots.so_follower import SOFollowerConfig


@RobotConfig.register_subclass("so101_control")
@dataclass
class So101ControlConfig(RobotConfig, SOFollowerConfig):
    """Every option of the stock follower, and these."""

    # The serial port. Absent: the remembered robot's.
    port: str = ""
    # A robot from `so101 setup`, whose port and files are used where none are given. Absent: the
    # one that has the name of `id`, or that SO101_ROBOT names, unless `port` has another arm.
    robot: str | None = None
    # The control law. "direct" keeps the stock follower's lag, and "mimic" that of another arm.
    controller: str = "pd"
    # The arm that "mimic" moves like: a profile, an MJCF file, or a dataset's folder or repo_id.
    like: str | None = None
    # Values for the law's gains, by name: --robot.gains='{NAME: VALUE}'.
    gains: dict[str, float] = field(default_factory=dict)
    # The arm's profile, from `so101 identify`. Absent: the stock one for the supply voltage.
    profile: Path | None = None
    # Seconds to trail the actions by. 0 predicts; 0.07 only joins actions that come at 30 Hz.
    delay: float = 0.0
    # Cycles of the control loop a second.
    rate: float = 100.0
    # A scene file, whose table and obstacles the arm stops short of.
    scene: Path | None = None
    # Whether the arm stops when it meets something. The guard's limits hold either way.
    watchdog: bool = True
    # What to add to observation.state, of torque, tool_force, grip_force, load and temperature_c.
    forces: list[str] = field(default_factory=list)
