"""The topics on which the controller node takes targets."""

from typing import TYPE_CHECKING

import numpy as np
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from so101_controllers.ros.trajectories import to_waypoints
from so101_controllers.sampled_target import SampledTarget
from so101_controllers.targets import HoldTarget
from so101_controllers.waypoints import through, within_range
from so101_description.joints import JOINT_COUNT, JOINT_NAMES
from so101_description.ros import qos
from so101_description.ros.messages import by_joint, seconds

if TYPE_CHECKING:
    from so101_controllers.ros.controller_node import ControllerNode


def take_trajectories(node: "ControllerNode") -> None:
    """`~/joint_trajectory`: laws see all of it coming. One without points stops the arm."""
    SampledTarget(np.arange(2.0), np.zeros((2, JOINT_COUNT)))  # compiles now, not in the loop

    def follow(message: JointTrajectory) -> None:
        now, settings = node.time_for_target(), node.link.settings
        if not message.points:
            node.director.stop(now)
            return
        stamp = seconds(message.header.stamp)
        waypoints = to_waypoints(message, node.link.arm_time(stamp) - now if stamp else 0.0)
        start = node.director.sample(now)
        target = through(waypoints, start, settings.limits, settings.speed_limit)
        # Reading a long message takes a while, which one that starts on arrival need not lose.
        begins = node.time_for_target()
        node.director.follow(target, begins, waypoints.joints, origin=now if stamp else begins)

    node.listen(JointTrajectory, "~/joint_trajectory", follow)


def take_streams(node: "ControllerNode") -> None:
    """`~/joint_stream`: single positions, such as a leader arm's. Each is blended into."""

    def follow(message: JointState) -> None:
        now = node.time_for_target()
        position = by_joint(message.name, message.position, absent=0.0)
        joints = np.isin(JOINT_NAMES, message.name)
        position = within_range(position[None], joints, node.link.settings.limits)[0]
        node.director.follow(HoldTarget(position), now, joints)

    node.listen(JointState, "~/joint_stream", follow, qos.LATEST)
