"""The half of arm.launch.py that runs at the arm, on a Raspberry Pi for one."""

from launch import LaunchDescription

from so101_bringup.ros.launching import hardware, launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description(hardware)
