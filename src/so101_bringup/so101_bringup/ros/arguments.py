"""The launch arguments, each declared once, and checked before any process starts."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from launch import LaunchContext
from launch.actions import DeclareLaunchArgument

from so101_controllers.laws import LAWS, check_like
from so101_description.errors import So101Error
from so101_description.robot import RobotSpec, spec_of
from so101_description.servo.profile_file import profile_or_stock
from so101_hardware.setup.finding import find_port, robot_for
from so101_hardware.setup.pairs import seat_of
from so101_hardware.setup.robots import load_robot

USUAL_PORTS = ("/dev/ttyACM0", "/dev/ttyACM1")  # of a follower, and of a leader
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


def _argument(default: Any, description: str, *choices: str) -> Any:
    return field(default=default, metadata={"description": description, "choices": choices})


@dataclass(frozen=True)
class Arguments:
    """A new launch argument is one line here. Its type is that of its default."""

    robot: str = _argument("", "A robot from `so101 setup`. Empty: that of SO101_ROBOT, if any.")
    hardware_type: str = _argument(
        "auto", "What is behind the port. auto: real if a robot is named.", "auto", "mujoco", "real"
    )
    usb_port: str = _argument("", "The real arm's port. Empty: the robot's, or /dev/ttyACM0.")
    namespace: str = _argument("follower", "Of every node and topic.")
    frame_prefix: str = _argument("auto", "Of the tf frames. auto: NAMESPACE/, but not follower/.")
    origin: str = _argument("0 0 0 0", "Of the base in the frame `world`: x y z [m] and yaw [rad].")
    calibration: str = _argument("", "A LeRobot file or id. Empty: the one in the servos.")
    profile: str = _argument("", "The arm's profile. Empty: the stock one for the supply.")
    scene: str = _argument("", "A scene file with the table and obstacles.")
    meshes: str = _argument("", "A folder of the makers' meshes. Empty: primitives.")
    controller: str = _argument("pd", "The control law.", *LAWS)
    like: str = _argument("", "For mimic: a profile, a LeRobot dataset or an MJCF file.")
    spare_controllers: str = _argument("", "More laws, comma-separated, each with its own node.")
    use_ros2_control: bool = _argument(True, "false wires the controller node to the hardware.")
    rate: float = _argument(100.0, "[Hz] of readings and goals.")
    update_rate: int = _argument(1000, "[Hz] of the controller manager.")
    params_file: str = _argument("", "A ROS parameter file for any of the nodes and controllers.")
    use_watchdog: bool = _argument(True, "The arm moves only with the watchdog node's permit.")
    use_estimator: bool = _argument(True, "Start the estimator node.")
    use_planner: bool = _argument(True, "Start the planner node.")
    use_moveit: bool = _argument(False, "Start move_group and MoveIt Servo.")
    leader_robot: str = _argument("", "For teleop: a leader from `so101 setup --leader`.")
    leader_port: str = _argument("", "The leader's port. Empty: its robot's, or /dev/ttyACM1.")
    leader_calibration: str = _argument("", "For teleop: as `calibration`, of the leader.")
    stream_delay: float = _argument(0.0, "[s] to trail a leader or a stream by. 0 predicts.")
    use_sim_time: bool = _argument(False, "All nodes follow /clock, which a virtual arm publishes.")
    use_rviz: bool = _argument(False, "Open RViz.")
    record: bool = _argument(False, "Record targets, goals, readings and servo settings.")
    bag: str = _argument("", "The folder to record to. Empty: NAMESPACE_DATE_TIME.")
    sim_arm: str = _argument("typical", "Which virtual arm, as in `so101 sim --arm`.")
    sim_seed: int = _argument(0, "The seed of sim_arm:=lifelike or random.")
    sim_start: str = _argument("folded", "The virtual arm's first pose.")
    sim_viewer: bool = _argument(False, "Show the virtual arm in MuJoCo's window.")
    sim_imu: bool = _argument(False, "A virtual LeKiwi has an IMU, on the topic `imu`.")
    model: str = _argument(
        "", "so101, so100, lekiwi or lekiwi100. Empty: the robot's or profile's."
    )
    pair: str = _argument("", "For pair: one from `so101 pair add`. Empty: two virtual arms.")
    offset: str = _argument("", "For pair: the right base in the left's frame, as `origin`.")
    seat: str = _argument("", "Its place in a pair, which `robot` and pair.launch.py work out.")

    def __post_init__(self) -> None:
        for name in ("scene", "params_file"):
            if (file := getattr(self, name)) and not Path(file).is_file():
                raise So101Error(f"{name}:={file} does not exist; give a file")
        if unknown := set(self.spare_laws) - set(LAWS):
            raise So101Error(f"there is no controller {min(unknown)!r}; use {', '.join(LAWS)}")
        check_like(self.like, [self.controller, *self.spare_laws])
        if self.like and not Path(self.like).exists():
            raise So101Error(f"like:={self.like} does not exist; give a profile, dataset or model")
        if self.spare_laws and not self.use_ros2_control:
            raise So101Error("spare_controllers need ros2_control to switch them; leave one out")
        if self.use_moveit and not self.use_ros2_control:
            raise So101Error("MoveIt drives the arm through ros2_control; leave one of them out")
        if self.use_ros2_control and self.update_rate < self.rate:
            raise So101Error(f"update_rate:={self.update_rate} is below rate; use 500 to 1000")
        if self.record and self.bag and Path(self.bag).exists():
            raise So101Error(f"bag:={self.bag} exists already; give a new folder")
        if len(self.mount) != 4 or not math.isfinite(sum(self.mount)):
            raise So101Error(f"origin:={self.origin} is not four numbers; give 'X Y Z YAW'")

    @classmethod
    def declarations(cls, **defaults: Any) -> list[DeclareLaunchArgument]:
        return [
            DeclareLaunchArgument(
                entry.name,
                default_value=_text(defaults.get(entry.name, entry.default)),
                description=entry.metadata["description"],
                choices=entry.metadata["choices"] or None,
            )
            for entry in fields(cls)
        ]

    @classmethod
    def of(cls, context: LaunchContext) -> "Arguments":
        return cls.as_given(context).with_robot()

    @classmethod
    def as_given(cls, context: LaunchContext) -> "Arguments":
        values: dict[str, Any] = {}
        for entry in fields(cls):
            text = context.launch_configurations[entry.name]
            kind: Any = type(entry.default)
            try:
                value = _TRUTHS[text.lower()] if kind is bool else kind(text)
            except (KeyError, ValueError):
                example = f"{entry.name}:={_text(entry.default)}"
                raise So101Error(f"{entry.name}:={text} is not a value like {example}") from None
            # A shell does not expand the ~ in name:=~/file.
            values[entry.name] = str(Path(text).expanduser()) if text.startswith("~/") else value
        values["model"] = values["model"] and spec_of(values["model"]).model
        return cls(**values)

    def with_robot(self) -> "Arguments":
        """With the files of the robot that is named, and a `hardware_type` that is not auto."""
        robot = robot_for(self.robot or None, self.usb_port)
        kind = "real" if robot else "mujoco"
        chosen = replace(self, hardware_type=self.hardware_type.replace("auto", kind))
        if robot is None:
            return chosen
        robot.require("follower")
        seat = seat_of(robot.name, shared=chosen.hardware_type == "real")
        return replace(
            chosen,
            robot=robot.name,
            calibration=self.calibration or str(robot.calibration_file),
            profile=self.profile or str(robot.profile() or ""),
            scene=self.scene or str(robot.scene() or ""),
            model=robot.model_for(self.model) or "",
            seat=self.seat or (seat.to_json() if seat else ""),
        )

    def real_port(self) -> str:
        """Only the computer at the arm may ask, since this looks for the robot there."""
        return self.usb_port or (
            find_port(load_robot(self.robot)) if self.robot else USUAL_PORTS[0]
        )

    @cached_property
    def spec(self) -> RobotSpec:
        return profile_or_stock(self.profile, self.model or None).spec

    @property
    def prefix(self) -> str:
        """What starts the name of each of this arm's tf frames."""
        if self.frame_prefix != "auto":
            return self.frame_prefix
        name = self.namespace.strip("/")
        return "" if name in ("", "follower") else f"{name}/"

    @property
    def spare_laws(self) -> list[str]:
        return list(dict.fromkeys(self.spare_controllers.replace(",", " ").split()))

    @property
    def mount(self) -> list[float]:
        try:
            return [float(word) for word in self.origin.replace(",", " ").split()]
        except ValueError:
            return []


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
