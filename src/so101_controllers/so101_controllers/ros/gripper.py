"""The controller node's side of the grip."""

import json

from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from std_msgs.msg import String

from so101_controllers.laws.touch.grasp import WIDEST, angle_for
from so101_controllers.laws.touch.grip import LEAST_FORCE, Grip, GripState
from so101_controllers.ros.driving import DrivingNode
from so101_controllers.targets.basic import HoldTarget
from so101_controllers.targets.director import JAW
from so101_description.robot import GRIPPER
from so101_description.ros import qos
from so101_estimation.estimator.estimate import Estimate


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
