"""The part of the graph that drives a base."""

from launch_ros.actions import Node

from so101_bringup.ros.arguments import Arguments
from so101_bringup.ros.processes import fail_at_the_end, node, parameter_file

CONTROLLER = "base_controller"
TOPICS = {"cmd_vel": "cmd_vel_stamped", "odom": "odom"}  # the controller's own, and where they go


def wheel_nodes(arguments: Arguments, files: list[str], words: list[str]) -> list[Node]:
    """`files` and `words` are what every spawner is given. There are none without wheels."""
    if (base := arguments.spec.base) is None:
        return []
    parameters = {
        "wheel_names": list(base.wheels),
        "wheel_offset": base.bearings[0],
        "wheel_radius": base.radius,
        "robot_radius": base.distance,
        "odom_frame_id": f"{arguments.prefix}odom",
        "base_frame_id": f"{arguments.prefix}base_footprint",
    }
    files = [files[0], parameter_file({f"/**/{CONTROLLER}": parameters}), *files[1:]]
    remaps = " ".join(f"-r ~/{own}:={topic}" for own, topic in TOPICS.items())
    words = [CONTROLLER, *words, f"--controller-ros-args={remaps}"]
    words += [word for file in files for word in ("--param-file", file)]
    vital = {"on_exit": fail_at_the_end}
    namespace = arguments.namespace or "/"
    return [
        Node(
            package="controller_manager",
            executable="spawner",
            namespace=namespace,
            arguments=words,
            **vital,
        ),
        node(
            arguments, "so101_estimation", "base_node", {"frame_prefix": arguments.prefix}, **vital
        ),
    ]
