"""The node that takes a pose, or a handle dragged in RViz, shows a plan to it and runs it."""

import json
import time
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from interactive_markers import InteractiveMarkerServer
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import InteractiveMarkerFeedback, MarkerArray

from so101_controllers.ros import planner_markers as drawn
from so101_controllers.ros.poses import PoseReader
from so101_controllers.targets.basic import Target
from so101_description.clearance.scene import DEFAULT_MARGIN, MAX_MARGIN, MIN_MARGIN, Scene
from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.model.bodies import bodies_of
from so101_description.pair.board import Board
from so101_description.pair.seat import Seat
from so101_description.robot import ARM, JOINT_COUNT, Vector
from so101_description.ros import qos
from so101_description.ros.hardware_topics import READINGS, SETTINGS, STATE, Settings, Status
from so101_description.ros.inbox import Inbox
from so101_description.ros.joint_order import by_joint
from so101_description.ros.node import So101Node
from so101_estimation.identification.zeros import tool_point

if TYPE_CHECKING:
    from so101_controllers.planning.errand import Errand
    from so101_controllers.planning.planner import Planner

STEP_PERIOD, DRAW_PERIOD = 0.1, 1.0  # [s]
SILENCE = 1.0  # [s] without a whole reading, after which the arm's pose is unknown
BUSY = ("planning", "planned", "moving")


class PlannerNode(So101Node):
    def __init__(self) -> None:
        super().__init__("planner")
        declare = self.parameter
        self._prefix = declare("frame_prefix", "", "Of the arm's tf frames")
        scene = declare("scene", "", "A scene file. Empty: only a table at z = 0")
        self._scene = load_scene(scene) if scene else Scene()
        self._margin = declare(
            "margin", DEFAULT_MARGIN, "[m] of room to keep", within=(MIN_MARGIN, MAX_MARGIN)
        )
        self._speed = declare("max_speed", 1.0, "[rad/s] of any joint", within=(0.01, 4.0))
        self._execute = declare(
            "execute",
            True,
            "false: only show each plan, until the service ~/execute is called",
            on_change=partial(setattr, self, "_execute"),
        )
        seat = declare("seat", "", "Its place in a pair, as the launch files give it")
        self._seat = Seat.from_json(seat) if seat else None
        self._poses = PoseReader(self, self._prefix)
        self._settings: Settings | None = None
        self._errand: Errand | None = None
        self._arm, self._tip = Status(), np.zeros(3)
        self._position, self._read_at = np.zeros(JOINT_COUNT), -np.inf
        self._dragged, self._handle_at = False, np.full(3, np.inf)
        self._readings = Inbox(self, JointState, READINGS)

        self._trajectories = self.create_publisher(
            JointTrajectory, "controller/joint_trajectory", qos.RELIABLE
        )
        self._status = self.create_publisher(String, "~/status", qos.LATCHED)
        self._markers = self.create_publisher(MarkerArray, "markers", qos.RELIABLE)
        self._handles = InteractiveMarkerServer(self, "planner/handle")
        self.listen(String, SETTINGS, self._connect, qos.LATCHED)
        self.listen(String, STATE, self._take_state, qos.LATCHED)
        self.listen(PoseStamped, "~/pose", self._request)
        self.offer("~/execute", self._run_plan)
        self.offer("~/stop", self._stop)
        self.create_timer(DRAW_PERIOD, self._draw)
        self.pace = self._step

    def _connect(self, message: String) -> None:
        self._settings, self._errand = Settings.from_json(message.data), None
        self._tip, self._poses.spec = (
            tool_point(self._settings.profile),
            self._settings.profile.spec,
        )
        self._report({"status": "idle", "message": "Waiting for a pose"})

    def _take_state(self, message: String) -> None:
        self._arm = Status.from_json(message.data)
        if self._arm.state == "holding" and self._errand is not None:
            self._errand.note_pause()

    def _ready_errand(self) -> "Errand":
        """Loaded on first use, so that an arm which is never sent a pose is spared 130 MB."""
        from so101_controllers.planning.errand import Errand
        from so101_controllers.planning.planner import Planner
        from so101_controllers.targets.trajectories import MotionLimits

        if self._settings is None or not np.isfinite(self._read_at):
            raise So101Error("the hardware node has not been heard yet; wait for it")
        if self._errand is None:
            (profile, joints, *_), tip = self._settings, self._tip
            limits = MotionLimits(self._speed, profile=profile, joints=joints, tool_point=tip)
            planner = Planner(self._scene, limits, self._margin)
            self._errand = Errand(planner, self._send, self._report, self.now)
        return self._errand

    def _around_other_arm(self, planner: "Planner", seat: Seat) -> "Planner":
        from so101_description.pair.geometry import other_arm_of

        if (other := other_arm_of(seat, planner.clearance.spec)) is None:
            return planner
        with closing(Board(seat)) as board:
            scene = other.added_to(self._scene, board.read(), time.perf_counter())
        return type(planner)(scene, planner.limits, self._margin)

    def _request(
        self, message: PoseStamped | InteractiveMarkerFeedback, orientation: str = ""
    ) -> None:
        try:
            errand = self._ready_errand()
            if self._seat:
                errand.planner = self._around_other_arm(errand.planner, self._seat)
            errand.request(self._poses.target(message, self._position, orientation), self._execute)
        except So101Error as error:
            self._report({"status": "refused", "message": f"Refused: {error}"})

    def _take_drag(self, feedback: InteractiveMarkerFeedback) -> None:
        if feedback.event_type == feedback.MOUSE_DOWN:
            self._dragged = True
        elif feedback.event_type == feedback.MOUSE_UP:
            self._dragged, self._handle_at = False, np.full(3, np.inf)
            self._request(feedback, "free")

    def _run_plan(self) -> str:
        self._ready_errand().execute()
        return "Running the plan"

    def _stop(self) -> str:
        self._ready_errand().stop()
        return "Stopping"

    def _step(self) -> None:
        if self._errand is None:  # there is nothing to stop, so each reading need not wake it
            time.sleep(STEP_PERIOD)
        else:
            self.idle(STEP_PERIOD)
        self.attend()
        message, errand = self._readings.take(), self._errand
        if message is not None and len(message.name) == JOINT_COUNT:
            self._position, self._read_at = by_joint(message.name, message.position), self.now()
        if errand is not None:
            errand.update(self._position, self._hindrance())

    def _hindrance(self) -> str:
        if self.now() - self._read_at > SILENCE:
            return "no readings are coming; see the hardware node"
        if not self._trajectories.get_subscription_count():
            return "no controller node is listening; start one"
        if self._arm.state not in ("starting", "active", "holding"):
            return f"its state is {self._arm.state} ({self._arm.reason or 'see hardware/state'})"
        return ""

    def _send(self, trajectory: Target | None) -> None:
        """The arm's joints only, so that the jaw keeps its grip."""
        from so101_controllers.ros.trajectories import MOST_POINTS, to_trajectory

        if trajectory is None:
            self._trajectories.publish(JointTrajectory())
        else:
            step = max(0.04, 10 * trajectory.duration / MOST_POINTS)
            self._trajectories.publish(to_trajectory(trajectory, step, ARM))

    def _report(self, status: dict[str, Any]) -> None:
        self.log.info(status["message"])
        self._status.publish(String(data=json.dumps(status)))
        self._draw()

    def _draw(self) -> None:
        """Again and again, since RViz may start at any time. An idle handle stays at the tool."""
        errand = self._errand
        busy = errand is not None and errand.status in BUSY
        if self._markers.get_subscription_count():
            poses = errand.plan.path if errand and errand.plan and busy else np.empty((0, 6))
            path = np.array([self._tool(q) for q in [*poses[:-1:5], *poses[-1:]]])
            markers = drawn.scene_markers(self._scene, self._prefix)
            self._markers.publish(
                MarkerArray(markers=[*markers, drawn.plan_marker(path, self._prefix)])
            )
        tool = self._tool(self._position)
        moved = np.linalg.norm(tool - self._handle_at) > 0.002
        if moved and np.isfinite(self._read_at) and not (busy or self._dragged):
            self._handle_at = tool
            handle = drawn.handle_marker(tool, self._prefix)
            self._handles.insert(handle, feedback_callback=self._take_drag)
            self._handles.applyChanges()

    def _tool(self, q: Vector) -> Vector:
        return bodies_of(self._poses.spec).tool_pose(q)[:3] @ [*self._tip, 1.0]


def main() -> None:
    PlannerNode.main()


if __name__ == "__main__":
    main()
