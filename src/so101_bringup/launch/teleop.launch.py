"""arm.launch.py, following a leader arm. Both are simulated unless a real arm is named."""

from dataclasses import replace

from launch import Action, LaunchDescription
from launch_ros.actions import SetRemap

from so101_bringup.ros.arguments import USUAL_PORTS, Arguments
from so101_bringup.ros.launching import AWAY_FROM_THE_ARM, hardware, launch_description
from so101_description.errors import So101Error
from so101_hardware.setup.finding import leader_of, same_port


def leader(arguments: Arguments) -> list[Action]:
    """The leader's hardware node, beside the follower's namespace. Its readings are the stream."""
    port, calibration = arguments.leader_port, arguments.leader_calibration
    is_real = arguments.hardware_type == "real"
    if arguments.leader_robot:
        port, file = leader_of(arguments.leader_robot, port if is_real else USUAL_PORTS[1])
        calibration = calibration or file
    port = port or USUAL_PORTS[1]
    if is_real and same_port(arguments.real_port(), port):
        raise So101Error("usb_port and leader_port are one port; give each arm its own")
    *parents, name = arguments.namespace.strip("/").split("/")
    if name == "leader":
        raise So101Error("namespace is the follower's, and `leader` is taken; give another")
    namespace = "/".join(["", *parents, "leader"])
    own = replace(
        arguments,
        namespace=namespace,
        usb_port=port,
        calibration=calibration,
        profile="",
        scene="",
        model="",
        seat="",
        sim_viewer=False,
    )
    stream = SetRemap("controller/joint_stream", f"{namespace}/joint_states")
    return [*hardware(own, role="leader"), stream]


def generate_launch_description() -> LaunchDescription:
    return launch_description(leader, hardware, *AWAY_FROM_THE_ARM, use_ros2_control=False)
