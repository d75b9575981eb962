"""The half of arm.launch.py that can run on another computer than the arm's."""

from launch import LaunchDescription

from so101_bringup.ros.launching import AWAY_FROM_THE_ARM, launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description(*AWAY_FROM_THE_ARM)
