"""arm.launch.py, following a leader arm. Both are simulated unless hardware_type:=real."""

from dataclasses import replace
from pathlib import Path

from launch import Action, LaunchDescription
from launch_ros.actions import SetRemap

from so101_bringup.ros.arguments import Arguments
from so101_bringup.ros.launching import AWAY_FROM_THE_ARM, hardware, launch_description
from so101_description.errors import So101Error


def leader(arguments: Arguments) -> list[Action]:
    """The leader's hardware node, beside the follower's namespace. Its readings are the stream."""
    ports = {Path(port).resolve() for port in (arguments.usb_port, arguments.leader_port)}
    if arguments.hardware_type == "real" and len(ports) == 1:
        raise So101Error("usb_port and leader_port are one port; give each arm its own")
    *parents, name = arguments.namespace.strip("/").split("/")
    if name == "leader":
        raise So101Error("namespace is the follower's, and `leader` is taken; give another")
    namespace = "/".join(["", *parents, "leader"])
    own = replace(
        arguments,
        namespace=namespace,
        usb_port=arguments.leader_port,
        calibration=arguments.leader_calibration,
        profile="",
        scene="",
        sim_viewer=False,
    )
    stream = SetRemap("controller/joint_stream", f"{namespace}/joint_states")
    return [*hardware(own, role="leader"), stream]


def generate_launch_description() -> LaunchDescription:
    return launch_description(leader, hardware, *AWAY_FROM_THE_ARM, use_ros2_control=False)
