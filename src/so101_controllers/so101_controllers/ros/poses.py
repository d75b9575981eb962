"""From a stamped pose to a target for the tool."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time

from so101_controllers.ik.tool_target import ToolTarget
from so101_description.model.frames import pose_from_rpy, pose_from_xyzw
from so101_description.robot import SO101, Matrix, Vector
from so101_description.ros.joint_order import MessageError
from so101_description.ros.messages import from_pose
from so101_description.ros.node import So101Node

if TYPE_CHECKING:
    from so101_controllers.ik.kinematics import Kinematics

ALL_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class PoseReader:
    """Reads poses in any frame that is fixed to the world or to a link.

    It gives its node the live parameter `orientation`.
    """

    def __init__(self, node: So101Node, frame_prefix: str) -> None:
        self._node, self._prefix = node, frame_prefix
        self._tf: Any = None
        self.spec = SO101  # its node sets this once the hardware node has told it
        self._orientation = node.parameter(
            "orientation",
            "free",
            "How much of a pose's orientation counts: none, its z axis, or all",
            choices=("free", "approach", "full"),
            on_change=lambda value: setattr(self, "_orientation", value),
        )
        if find_spec("tf2_ros"):  # bare rclpy lacks it, and then only the links are known frames
            from tf2_msgs.msg import TFMessage
            from tf2_ros import Buffer

            self._tf = Buffer()
            node.listen(TFMessage, "/tf_static", self._take_frames, ALL_LATCHED)

    def target(self, message: PoseStamped, joints: Vector, orientation: str = "") -> ToolTarget:
        """With the arm at `joints`. An `orientation` overrules the parameter."""
        orientation, at = orientation or self._orientation, message.pose.position
        given = pose_from_rpy([at.x, at.y, at.z])
        given = given if orientation == "free" else from_pose(message.pose)
        pose = self._base_from(message.header.frame_id, joints) @ given
        if orientation == "full":
            return ToolTarget.posed(pose)
        return ToolTarget.at(pose[:3, 3], pose[:3, 2] if orientation == "approach" else None)

    def _take_frames(self, message: Any) -> None:
        for transform in message.transforms:
            self._tf.set_transform_static(transform, self._node.get_name())

    @property
    def _kinematics(self) -> "Kinematics":
        from so101_controllers.ik.kinematics import Kinematics  # an idle planner does without

        return Kinematics(spec=self.spec)

    def _base_from(self, frame: str, joints: Vector) -> Matrix:
        frame = frame.lstrip("/") or f"{self._prefix}{SO101.base_frame}"
        for link in SO101.links:
            link_from_frame = np.eye(4)
            if frame != self._prefix + link:
                if not (self._tf and self._tf.can_transform(self._prefix + link, frame, Time())):
                    continue
                found = self._tf.lookup_transform(self._prefix + link, frame, Time()).transform
                at, turn = found.translation, found.rotation
                link_from_frame = pose_from_xyzw(
                    [at.x, at.y, at.z], [turn.x, turn.y, turn.z, turn.w]
                )
            return self._kinematics.transform(joints, SO101.base_frame, link) @ link_from_frame
        raise MessageError(
            f"the frame {frame!r} is not fixed to this arm or its world; "
            f"give the pose in {self._prefix}{SO101.base_frame}"
        )
