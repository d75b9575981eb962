"""The controller node's side of touch: pose targets, contact mode, the felt force, the grip."""

import json
import math

from geometry_msgs.msg import PoseStamped, Vector3, WrenchStamped
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from std_msgs.msg import String

from so101_controllers.ik.solver import IkSolver
from so101_controllers.laws.touch.aiming import aim
from so101_controllers.laws.touch.grasp import WIDEST, angle_for
from so101_controllers.laws.touch.grip import LEAST_FORCE, Grip, GripState
from so101_controllers.ros.driving import DrivingNode
from so101_controllers.ros.poses import PoseReader
from so101_controllers.targets.basic import HoldTarget
from so101_controllers.targets.director import JAW
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, TOOL_FRAME
from so101_description.ros import qos
from so101_description.ros.messages import to_stamp
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.identification.zeros import tool_point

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
            self._solver = IkSolver(context.limits, tool_point(context.profile))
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


class Gripper:
    """The services `~/grip` and `~/let_go`, and `~/grip_state`."""

    def __init__(self, node: DrivingNode, hardware: AsyncParameterClient) -> None:
        self._node, self._hardware, self._told = node, hardware, "open"
        self._force = node.parameter(
            "grip_force",
            3.0,
            "[N] Of each pad, from the next ~/grip on",
            within=(LEAST_FORCE, 30.0),
            on_change=lambda value: setattr(self, "_force", value),
        )
        self._width = node.parameter(
            "open_width",
            0.05,
            "[m] Between the pads after ~/let_go",
            within=(0.0, WIDEST),
            on_change=lambda value: setattr(self, "_width", value),
        )
        self._state = node.create_publisher(String, "~/grip_state", qos.LATCHED)
        node.offer("~/grip", self._grip)
        node.offer("~/let_go", self._let_go)
        node.observers.append(self._watch)

    def _grip(self) -> str:
        self._node.time_for_target()
        controller = self._node.controller
        controller.grip = Grip(controller.context, self._force)
        return f"closing to {self._force:g} N; grip_state tells how it ends"

    def _let_go(self) -> str:
        self._send_jaw(angle_for(self._width))
        self._node.controller.grip = None
        return "opening"

    def _send_jaw(self, angle: float) -> None:
        now = self._node.time_for_target()
        pose = self._node.director.sample(now).position.copy()
        pose[GRIPPER] = angle
        self._node.director.follow(
            HoldTarget(pose.clip(*self._node.link.settings.limits)), now, JAW
        )

    def _watch(self, estimate: Estimate) -> None:
        node = self._node
        grip, driving = node.controller.grip, node.drives and node.link.status.moving
        # A jaw that is not driven would seem to have met something.
        if grip and not driving and not (grip.holds and node.link.status.torque_on):
            grip = node.controller.grip = None
        if (state := grip.state.value if grip else "open") != self._told:
            if GripState.HOLDING in (state, self._told):
                holds = state == GripState.HOLDING
                self._hardware.set_parameters([Parameter("grasping", value=holds)])
            if grip and driving and grip.state is not GripState.CLOSING:
                self._send_jaw(float(estimate.position[GRIPPER]))
            width = grip.width if grip and grip.holds else None
            self._state.publish(String(data=json.dumps({"state": state, "width": width})))
            self._told = state
