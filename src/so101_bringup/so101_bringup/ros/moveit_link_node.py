"""Gives MoveIt the scene and a state that it can start from, and passes on what Servo asks for."""

from typing import Any

import numpy as np
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene
from moveit_msgs.srv import ApplyPlanningScene
from sensor_msgs.msg import JointState
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from so101_bringup.ros.moveit import STATES, planning_range
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import TABLE, Box, Scene, Shape, Sphere
from so101_description.clearance.scene_file import load_scene
from so101_description.robot import GRIPPER, JOINT_NAMES, SO101, JointLimits, Vector, is_folded
from so101_description.ros import qos
from so101_description.ros.hardware_topics import SETTINGS, Settings
from so101_description.ros.joint_order import by_joint, joint_indices
from so101_description.ros.messages import to_pose
from so101_description.ros.node import So101Node

TABLE_SIZE = (1.2, 1.2, 0.1)  # [m] beyond the arm's reach
TABLE_ROOM = 0.002  # [m] under what lies on the table, since MoveIt starts from no contact


class MoveItLinkNode(So101Node):
    def __init__(self) -> None:
        super().__init__("moveit_link")
        self._prefix = self.parameter("frame_prefix", "", "Of the arm's tf frames")
        scene = self.parameter("scene", "", "A scene file. Empty: only a table at z = 0")
        self._scene = load_scene(scene) if scene else Scene()
        self._range: JointLimits | None = None
        self._pose: Vector | None = None
        self._spec = SO101
        self._states = self.create_publisher(JointState, STATES, qos.RELIABLE)
        self.listen(String, SETTINGS, self._take_settings, qos.LATCHED)
        self.react(JointState, "joint_states", self._take_state, qos.LATEST)
        self._apply = self.create_client(ApplyPlanningScene, "apply_planning_scene")
        self._trajectories = self.create_publisher(
            JointTrajectory, "trajectory_controller/joint_trajectory", qos.RELIABLE
        )
        self.listen(JointTrajectory, "servo_node/joint_trajectory", self._pass_on, qos.LATEST)
        self.pace = self._await_move_group

    def _take_settings(self, message: String) -> None:
        settings = Settings.from_json(message.data)
        self._range, self._spec = planning_range(settings.limits), settings.profile.spec

    def _take_state(self, state: JointState) -> None:
        """A parked arm lies on its stops, and MoveIt starts from no state outside its range."""
        if self._range is not None and sorted(state.name) == sorted(JOINT_NAMES):
            self._pose = np.clip(by_joint(state.name, state.position), *self._range)
            state.position = self._pose[joint_indices(state.name)].tolist()
            self._states.publish(state)

    def _await_move_group(self) -> None:
        self.idle()
        if self._pose is None or not self._apply.service_is_ready():
            return
        scene = self._planning_scene(self._pose)
        applied = self._apply.call_async(ApplyPlanningScene.Request(scene=scene))
        self.receive(5.0, applied.done)
        if applied.done() and applied.result().success:
            self.log.info("MoveIt has the scene")
            self.pace = self.idle

    def _planning_scene(self, pose: Vector) -> PlanningScene:
        scene, message = self._scene, PlanningScene(is_diff=True)
        message.robot_state.is_diff = True
        shapes = list(scene.obstacles)
        if (height := scene.table_height) is not None:
            if is_folded(pose):  # with rough zeros, an arm that lies on the table seems to be in it
                height = min(height, Clearance(spec=self._spec).lowest_point(pose))
            centre = height - TABLE_ROOM - 0.5 * TABLE_SIZE[2]
            shapes.append(Box(TABLE, (0.0, 0.0, centre), TABLE_SIZE))
        message.world.collision_objects = [self._object(one, SO101.base_frame) for one in shapes]
        if scene.held:
            held = AttachedCollisionObject(
                link_name=self._prefix + SO101.tool_frame,
                object=self._object(scene.held, SO101.tool_frame),
                touch_links=[self._prefix + link for link in SO101.links[-3:]],
            )
            message.robot_state.attached_collision_objects = [held]
        return message

    def _object(self, shape: Shape, link: str) -> CollisionObject:
        if isinstance(shape, Box):
            kind, dimensions = SolidPrimitive.BOX, list(shape.size)
        elif isinstance(shape, Sphere):
            kind, dimensions = SolidPrimitive.SPHERE, [shape.radius]
        else:
            kind, dimensions = SolidPrimitive.CYLINDER, [shape.height, shape.radius]
        found = CollisionObject(id=shape.name, primitive_poses=[to_pose(shape.pose)])
        found.primitives = [SolidPrimitive(type=kind, dimensions=list(map(float, dimensions)))]
        found.header.frame_id = self._prefix + link
        return found

    def _pass_on(self, path: Any) -> None:
        """Without the jaw, which would let go if it were sent to where it is."""
        if (jaw := JOINT_NAMES[GRIPPER]) in path.joint_names:
            column = path.joint_names.index(jaw)
            for values in (path.joint_names, *(point.positions for point in path.points)):
                del values[column]
        self._trajectories.publish(path)


def main() -> None:
    MoveItLinkNode.main()


if __name__ == "__main__":
    main()
