"""RViz on an arm that is already running."""

from launch import LaunchDescription

from so101_bringup.ros.launching import launch_description, view


def generate_launch_description() -> LaunchDescription:
    return launch_description(view, use_rviz=True)
