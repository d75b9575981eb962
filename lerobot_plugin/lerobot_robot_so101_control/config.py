"""The robots' options."""

from dataclasses import dataclass, field
from pathlib import Path

from lerobot.robots import RobotConfig
from lerobot.robots.bi_so_follower import BiSOFollowerConfig
from lerobot.robots.lekiwi import LeKiwiConfig
from lerobot.robots.so_follower import SOFollowerConfig


@dataclass
class LoopOptions:
    """Those of our control loop."""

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
    # so101, so100, lekiwi or lekiwi100. Absent: the remembered robot's, or the profile's.
    model: str | None = None


@dataclass
class ArmOptions(LoopOptions, SOFollowerConfig):
    """Every option of the stock follower, those of the loop, and this."""

    # What to add to observation.state, of torque, tool_force, grip_force, load and temperature_c.
    forces: list[str] = field(default_factory=list)


@RobotConfig.register_subclass("so101_control")
@dataclass
class So101ControlConfig(RobotConfig, ArmOptions):
    """One arm."""


@RobotConfig.register_subclass("bi_so101_control")
@dataclass
class BiSo101ControlConfig(BiSOFollowerConfig):
    """Every option of `bi_so_follower`, with ours among each arm's, and these."""

    left_arm_config: ArmOptions = field(default_factory=ArmOptions)
    right_arm_config: ArmOptions = field(default_factory=ArmOptions)
    # A pair from `so101 pair add`, which gives both robots and the offset.
    pair: str | None = None
    # The right arm's base in the left one's frame: [x, y, z] in metres, and its yaw in radians.
    offset: list[float] | None = None


@RobotConfig.register_subclass("lekiwi_control")
@dataclass
class LeKiwiControlConfig(LoopOptions, LeKiwiConfig):
    """Every option of `lekiwi`, and those of the loop."""
