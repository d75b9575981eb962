"""The parts of the graph. Each takes the launch arguments and returns its processes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml
from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, OpaqueFunction
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from so101_bringup.ros import moveit
from so101_bringup.ros.arguments import Arguments
from so101_bringup.ros.law_needs import needs_of
from so101_bringup.ros.processes import end_launch, fail_at_the_end, node, parameter_file, scratch
from so101_bringup.ros.urdf import urdf_of
from so101_bringup.ros.wheels import wheel_nodes
from so101_description.robot import JointLimits
from so101_description.ros import hardware_topics
from so101_description.servo.profile_file import load_profile

# [s] Launch ends a child 5 s after Ctrl-C, and kills it after 10. Parking can take longer.
PARKING_TIME = "60"
STARTUP_TIME = 120.0  # [s] the first start on a computer compiles its kernels
PERMIT_TIMEOUT = 0.25  # [s] as long as the guard waits for a goal
GHOST_COLOUR = "0.2 0.75 1 1"
ACTIVE = (
    "joint_state_broadcaster",
    "goal_controller",
    "trajectory_controller",
    "gripper_controller",
)
INACTIVE = ("forward_controller", "stock_trajectory_controller", "stock_gripper_controller")
RECORDED = (
    hardware_topics.READINGS,
    hardware_topics.GOALS,
    hardware_topics.SETTINGS,
    hardware_topics.STATE,
    "target",
    "joint_states",
)

Part = Callable[[Arguments], list[Action]]


def launch_description(*parts: Part, **defaults: Any) -> LaunchDescription:
    """A launch file of these parts. `defaults` replace those of `Arguments`."""

    def start(context: LaunchContext) -> list[Action]:
        arguments = Arguments.of(context)
        return [action for part in parts for action in part(arguments)]

    return LaunchDescription([*Arguments.declarations(**defaults), OpaqueFunction(function=start)])


def hardware(arguments: Arguments, role: str = "follower") -> list[Action]:
    """The hardware node; and, unless the arm is real, the virtual one behind its port."""
    simulated = arguments.hardware_type == "mujoco"
    common = {
        "port": str(scratch() / "port") if simulated else arguments.real_port(),
        "calibration": arguments.calibration,
        "profile": arguments.profile,
        "scene": arguments.scene,
        "model": arguments.model,
    }
    servo = needs_of(arguments.controller).registers
    driver = {
        **common,
        **{f"servo.{register}": value for register, value in servo.items()},
        "role": role,
        "seat": arguments.seat,
        "virtual": simulated,
        "rate": arguments.rate,
        "permit_timeout": PERMIT_TIMEOUT if arguments.use_watchdog else 0.0,
        "port_timeout": STARTUP_TIME if simulated else 0.0,
        "publish_joint_states": role == "leader" or not arguments.use_ros2_control,
    }
    virtual = {
        **common,
        "arm": arguments.sim_arm,
        "seed": arguments.sim_seed,
        "start": arguments.sim_start,
        "viewer": arguments.sim_viewer,
        "leader": role == "leader",
        "imu": arguments.sim_imu,
    }
    vital = {"sigterm_timeout": PARKING_TIME, "on_exit": end_launch}
    nodes = [node(arguments, "so101", "hardware_node", driver, **vital)]
    if simulated:
        nodes.append(node(arguments, "so101_hardware", "mujoco_node", virtual, **vital))
    return nodes


def description(arguments: Arguments) -> list[Action]:
    """robot_description and the tf tree."""
    parameters = {
        "robot_description": urdf_of(arguments, arguments.prefix),
        "publish_frequency": 2.0 * arguments.rate,  # a ceiling: every joint state gets through
    }
    return [node(arguments, "robot_state_publisher", "robot_state_publisher", parameters)]


def control(arguments: Arguments) -> list[Action]:
    """The controller nodes, and ros2_control around them."""
    common = {"use_ros2_control": arguments.use_ros2_control, "scene": arguments.scene}
    common |= {"frame_prefix": arguments.prefix, "stream_delay": arguments.stream_delay}
    laws = {"controller": arguments.controller} | {law: law for law in arguments.spare_laws}
    nodes = [
        node(
            arguments,
            "so101_controllers",
            "controller_node",
            common | {"controller": law, "like": arguments.like if law == "mimic" else ""},
            name=name,
            on_exit=fail_at_the_end,
        )
        for name, law in laws.items()
    ]
    if not arguments.use_ros2_control:
        return list(nodes)
    later, settings = _ros2_control(arguments), scratch() / "settings.json"

    def start(event: ProcessExited, context: LaunchContext) -> list[Node]:
        if event.returncode or context.is_shutdown:
            return []
        if not arguments.use_moveit:
            return later
        limits = hardware_topics.Settings.from_json(settings.read_text(encoding="utf-8")).limits
        return later + _moveit(arguments, limits)

    awaited = {"settings_file": str(settings) * arguments.use_moveit}
    return [*nodes, node(arguments, "so101_bringup", "awaiting_node", awaited, on_exit=start)]


def companions(arguments: Arguments) -> list[Action]:
    """The nodes that run beside the controller."""
    frames = {"frame_prefix": arguments.prefix}
    nodes: list[Action] = []
    if arguments.use_watchdog:
        laws = map(needs_of, (arguments.controller, *arguments.spare_laws))
        dodges = bool(arguments.scene) and any(law.detours for law in laws)
        watching = {"scene": arguments.scene, "check_following": not dodges}
        watching |= frames | {"host_estimator": arguments.use_estimator}
        vital = {"sigterm_timeout": PARKING_TIME, "on_exit": fail_at_the_end}
        nodes.append(node(arguments, "so101_estimation", "watchdog_node", watching, **vital))
    elif arguments.use_estimator:
        nodes.append(node(arguments, "so101_estimation", "estimator_node", frames))
    if arguments.use_planner:
        planning = frames | {"scene": arguments.scene, "seat": arguments.seat}
        nodes.append(node(arguments, "so101_controllers", "planner_node", planning))
    if arguments.profile and {"cameras", "tool_point"} & set(
        load_profile(arguments.profile).sections
    ):
        cameras = frames | {"profile": arguments.profile}
        nodes.append(node(arguments, "so101_estimation", "camera_node", cameras))
    return nodes


def recording(arguments: Arguments) -> list[Action]:
    """With `record`, an MCAP bag that `so101 fit`, `replay` and `track` read."""
    if not arguments.record:
        return []
    names = [name for name in arguments.namespace.split("/") if name]
    folder = arguments.bag or "_".join([*names, time.strftime("%Y%m%d_%H%M%S")])
    topics = ["/".join(["", *names, topic]) for topic in RECORDED]
    record = ["ros2", "bag", "record", "--storage", "mcap", "--disable-keyboard-controls"]
    record += ["--use-sim-time"] * arguments.use_sim_time
    return [
        ExecuteProcess(cmd=[*record, f"--output={folder}", "--topics", *topics], output="screen")
    ]


def view(arguments: Arguments) -> list[Action]:
    return (
        [*drawing(arguments), rviz(arguments)]
        if arguments.use_rviz and not arguments.use_moveit
        else []
    )


def drawing(arguments: Arguments) -> list[Action]:
    """For RViz: a ghost of the arm at its target, and the tool's paths."""
    ghost = ElementTree.fromstring(urdf_of(arguments, f"{arguments.prefix}ghost/"))
    for colour in ghost.iter("color"):
        colour.set("rgba", GHOST_COLOUR)
    return [
        node(
            arguments,
            "robot_state_publisher",
            "robot_state_publisher",
            {"robot_description": ElementTree.tostring(ghost, "unicode")},
            name="ghost_state_publisher",
            remappings=[("joint_states", "target"), ("robot_description", "ghost_description")],
        ),
        node(
            arguments,
            "so101_bringup",
            "paths_node",
            {"frame_prefix": arguments.prefix, "model": arguments.spec.model},
        ),
    ]


def rviz(arguments: Arguments) -> Node:
    """Its topics are relative, so one configuration serves any namespace."""
    config = get_package_share_path("so101_description") / "rviz" / "arm.rviz"
    words = ["-d", str(config), *["-f", f"{arguments.prefix}odom"] * bool(arguments.spec.base)]
    return node(arguments, "rviz2", "rviz2", arguments=words, output="log")


# All that need not be on the computer at the arm.
AWAY_FROM_THE_ARM = (description, control, companions, recording, view)


def _ros2_control(arguments: Arguments) -> list[Node]:
    files = [str(get_package_share_path("so101_bringup") / "config" / "controllers.yaml")]
    spares = _spare_chains(arguments.spare_laws, Path(files[0]))
    if spares:
        entries = spares | {"goal_controller": {"spare_nodes": arguments.spare_laws}}
        files.append(parameter_file({f"/**/{name}": entry for name, entry in entries.items()}))
    files += [arguments.params_file] if arguments.params_file else []
    options = [word for file in files for word in ("--param-file", file)]
    words = ["--service-call-timeout", f"{STARTUP_TIME + 5:g}", "--switch-timeout", "20"]
    wheels = wheel_nodes(arguments, files, words)
    for name in (ACTIVE[0], *INACTIVE, *spares, *ACTIVE[1:]):
        words += ["--controller", name, *options, *([] if name in ACTIVE else ["--inactive"])]
    # By name, or each controller in that process would also take this for its own rate.
    rate = parameter_file({"/**/controller_manager": {"update_rate": arguments.update_rate}})
    manager = {"files": [files[0], rate], "on_exit": fail_at_the_end}
    return [
        node(arguments, "controller_manager", "ros2_control_node", None, **manager),
        Node(
            package="controller_manager",
            executable="spawner",
            namespace=arguments.namespace or "/",
            arguments=words,
            on_exit=fail_at_the_end,
        ),
        *wheels,
    ]


def _moveit(arguments: Arguments, limits: JointLimits) -> list[Node]:
    """With this arm's own range, which only the hardware node knows."""
    config = get_package_share_path("so101_bringup") / "config" / "moveit"
    robot = moveit.robot_parameters(config, arguments.prefix, limits)

    def files(*names: str) -> list[str]:
        parameters = robot.copy()
        for name in names:
            parameters |= moveit.read(config / f"{name}.yaml")
        return [parameter_file({"/**": parameters})]

    linking = {"scene": arguments.scene, "frame_prefix": arguments.prefix}
    urdf = urdf_of(arguments, arguments.prefix)
    chain = {"robot_description": moveit.as_one_chain(urdf, arguments.prefix, arguments.spec)}
    planning = {
        "files": files("move_group", "moveit_controllers"),
        "remappings": [("joint_states", moveit.STATES)],
    }
    nodes = [
        node(arguments, "moveit_ros_move_group", "move_group", None, **planning),
        node(arguments, "moveit_servo", "servo_node", chain, files=files("servo")),
        node(arguments, "so101_bringup", "moveit_link_node", linking),
    ]
    if arguments.use_rviz:
        layout = ["-d", str(config / "moveit.rviz")]
        nodes.append(node(arguments, "rviz2", "rviz2", files=files(), arguments=layout))
    return nodes


def _spare_chains(laws: list[str], usual: Path) -> dict[str, dict[str, Any]]:
    """The parameters of each law's own goal, trajectory and gripper controllers, by name."""
    chains, text = {}, usual.read_text(encoding="utf-8")
    for law in laws:
        entries = yaml.safe_load(text.replace(" goal_controller/", f" {law}_goal_controller/"))
        for name in ACTIVE[1:]:
            chains[f"{law}_{name}"] = entries[f"/**/{name}"]["ros__parameters"]
        chains[f"{law}_goal_controller"]["node"] = law
    return chains
