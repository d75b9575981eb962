"""The model alone, posed by sliders. No port is opened."""

from ament_index_python import get_packages_with_prefixes
from launch import Action, LaunchDescription

from so101_bringup.ros.arguments import Arguments
from so101_bringup.ros.launching import description, launch_description, node, rviz


def posing(arguments: Arguments) -> list[Action]:
    """Without windows, or without the sliders' package, the pose is zero."""
    has_sliders = arguments.use_rviz and "joint_state_publisher_gui" in get_packages_with_prefixes()
    publisher = "joint_state_publisher_gui" if has_sliders else "joint_state_publisher"
    return [
        node(arguments, publisher, publisher),
        *([rviz(arguments)] if arguments.use_rviz else []),
    ]


def generate_launch_description() -> LaunchDescription:
    return launch_description(description, posing, use_rviz=True)
