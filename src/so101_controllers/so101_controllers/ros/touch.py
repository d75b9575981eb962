"""The controller node's side of touch: pose targets, contact mode and the felt force."""

import math

from geometry_msgs.msg import PoseStamped, Vector3, WrenchStamped
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient

from so101_controllers.ik.solver import IkSolver
from so101_controllers.laws.touch.aiming import aim
from so101_controllers.ros.driving import DrivingNode
from so101_controllers.ros.gripper import Gripper
from so101_controllers.ros.poses import PoseReader
from so101_controllers.targets.director import JAW
from so101_description.errors import So101Error
from so101_description.robot import TOOL_FRAME
from so101_description.ros import qos
from so101_description.ros.messages import to_stamp
from so101_estimation.estimator.estimate import Estimate

FORCE_PERIOD, RETRY_PERIOD = 0.05, 0.3  # [s]


class ToolTopics:
    """`~/target_pose` in, `~/tool_force` out, and the hardware's contact mode kept in step."""

    def __init__(self, node: DrivingNode) -> None:
        self._node, self._poses = node, PoseReader(node, node.frame_prefix)
        self._hardware = AsyncParameterClient(node, "hardware")
        self._solver = IkSolver()  # compiles now, not in the loop
        self._solves_for: object = None
        self._budget: float | None = None  # as last asked of the hardware
        self._asked_at = self._shown_at = -math.inf
        self._speed = node.parameter(
            "pose_speed",
            0.05,
            "[m/s] Of the tool's target, on its way to a pose",
            within=(0.005, 0.5),
            on_change=lambda value: setattr(self, "_speed", value),
        )
        self._force = node.create_publisher(WrenchStamped, "~/tool_force", qos.RELIABLE)
        node.listen(PoseStamped, "~/target_pose", self._follow)
        node.observers += [self._keep_contact_mode, self._show_force]
        Gripper(node, self._hardware)

    def _follow(self, message: PoseStamped) -> None:
        node = self._node
        now, controller = node.time_for_target(), node.controller
        if not controller.law.yields:
            raise So101Error(
                f"nothing checks the way there, and {controller.name} does not yield; set the "
                "parameter controller to impedance, or send the pose to planner/pose"
            )
        if self._solves_for is not (context := controller.context):
            self._solver = IkSolver.of(context.profile, context.limits)
            self._poses.spec = context.profile.spec
            self._solves_for, now = context, node.time_for_target()
        target = self._poses.target(message, controller.estimate.position)
        move = aim(self._solver, node.director.sample(now), target, self._speed)
        node.director.follow(move, now, ~JAW)

    def _keep_contact_mode(self, estimate: Estimate) -> None:
        """A budget that somebody else has set is left alone, unless this law needs its own."""
        node = self._node
        wanted = node.controller.law.force_budget if node.drives else None
        found = node.link.status.force_budget
        if wanted is None and found != self._budget:
            self._budget = None
        elif wanted != found and not 0.0 <= estimate.time - self._asked_at < RETRY_PERIOD:
            self._hardware.set_parameters([Parameter("force_budget", value=wanted or 0.0)])
            self._budget, self._asked_at = wanted or self._budget, estimate.time

    def _show_force(self, estimate: Estimate) -> None:
        if 0.0 <= estimate.time - self._shown_at < FORCE_PERIOD:
            return
        self._shown_at = estimate.time
        if self._force.get_subscription_count() and self._node.link.status.torque_on:
            axes = self._node.controller.context.model.tool_pose(estimate.position)[:3, :3]
            x, y, z = (estimate.tool_force @ axes).tolist()
            message = WrenchStamped()
            message.header.stamp = to_stamp(estimate.time)
            message.header.frame_id = self._node.frame_prefix + TOOL_FRAME
            message.wrench.force = Vector3(x=x, y=y, z=z)
            self._force.publish(message)
