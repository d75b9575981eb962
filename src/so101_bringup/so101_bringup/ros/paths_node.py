"""The tool's paths for RViz: where it is planned to go, was asked to be, and has been."""

from collections import deque
from time import monotonic, sleep

import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import JointState
from std_msgs.msg import ColorRGBA
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from so101_controllers.ros.trajectories import to_waypoints
from so101_controllers.targets.basic import Setpoint
from so101_controllers.targets.waypoints import through
from so101_description.model.dynamics import ArmModel
from so101_description.robot import JOINT_COUNT, MODELS, SO101, JointLimits, Vector, spec_of
from so101_description.ros import qos
from so101_description.ros.inbox import Inbox
from so101_description.ros.joint_order import by_joint
from so101_description.ros.messages import to_point
from so101_description.ros.node import So101Node

TRAILS = {"measured": "joint_states", "target": "target"}
PLANS = ("controller/joint_trajectory", "trajectory_controller/joint_trajectory")
# Red, green, blue, and the line's width [m].
STYLES = {
    "measured": (1.0, 0.25, 0.2, 0.003),
    "target": (0.2, 0.75, 1.0, 0.001),
    "planned": (0.3, 0.9, 0.3, 0.002),
}
SAMPLE_PERIOD, DRAW_PERIOD = 0.03, 0.25  # [s]
REDRAW_PERIOD = 2.0  # [s] when nothing changes, for an RViz that starts later
SPACING = 0.002  # [m] between a trail's points
PLAN_POINTS = 300
ANYWHERE = JointLimits(np.full(JOINT_COUNT, -np.pi), np.full(JOINT_COUNT, np.pi))


class PathsNode(So101Node):
    def __init__(self) -> None:
        super().__init__("paths")
        self._frame = (
            self.parameter("frame_prefix", "", "Of the arm's tf frames") + SO101.base_frame
        )
        length = self.parameter("trail_length", 1.0, "[m] of path that is kept", within=(0.01, 10))
        self._model = ArmModel(
            spec=spec_of(self.parameter("model", SO101.model, "Of the robot", choices=(*MODELS,)))
        )
        self._position = np.zeros(JOINT_COUNT)
        self._inboxes = {name: Inbox(self, JointState, topic) for name, topic in TRAILS.items()}
        self._lines: dict[str, deque[Point]] = {
            name: deque(maxlen=round(length / SPACING)) for name in TRAILS
        }
        self._tips = {name: np.full(3, np.inf) for name in TRAILS}
        self._markers = self.create_publisher(MarkerArray, "markers", qos.RELIABLE)
        for topic in PLANS:
            self.listen(JointTrajectory, topic, self._plan)
        self._is_changed, self._drawn_at = False, 0.0
        self.pace = self._sample

    def _sample(self) -> None:
        sleep(SAMPLE_PERIOD)
        self.attend()
        for name in TRAILS:
            self._extend(name)
        if monotonic() - self._drawn_at >= (DRAW_PERIOD if self._is_changed else REDRAW_PERIOD):
            self._is_changed, self._drawn_at = False, monotonic()
            self._draw()

    def _extend(self, name: str) -> None:
        if (message := self._inboxes[name].take()) is None:
            return
        position: Vector = by_joint(message.name, message.position, self._position)
        if name == "measured":
            self._position = position
        tip = self._model.tool_position(position)
        if np.linalg.norm(tip - self._tips[name]) >= SPACING:
            self._tips[name], self._is_changed = tip, True
            self._lines[name].append(to_point(tip))

    def _plan(self, message: JointTrajectory) -> None:
        line = self._lines["planned"] = deque[Point]()
        self._is_changed = True
        if message.points:
            start = Setpoint.at_rest(self._position)
            target = through(to_waypoints(message, 0.0), start, ANYWHERE, np.inf)
            for time in np.linspace(0.0, target.duration, PLAN_POINTS).tolist():
                line.append(to_point(self._model.tool_position(target.sample(time).position)))

    def _draw(self) -> None:
        markers = []
        for name, points in self._lines.items():
            red, green, blue, width = STYLES[name]
            marker = Marker(ns=name, type=Marker.LINE_STRIP, points=list(points))
            marker.action = Marker.ADD if len(points) > 1 else Marker.DELETE
            marker.header.frame_id = self._frame
            marker.scale.x, marker.color = width, ColorRGBA(r=red, g=green, b=blue, a=1.0)
            markers.append(marker)
        self._markers.publish(MarkerArray(markers=markers))


def main() -> None:
    PathsNode.main()


if __name__ == "__main__":
    main()
