"""The node whose permit the hardware node needs. If it falls silent, the arm holds."""

import math

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import JointState, Range
from std_msgs.msg import Float64, String

from so101_description.clearance.scene_file import load_scene
from so101_description.robot import Vector
from so101_description.ros import hardware_link, qos
from so101_description.ros.inbox import Inbox
from so101_description.ros.messages import by_joint, seconds, to_stamp
from so101_description.ros.node import So101Node
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.ros.estimating import EstimatingLink
from so101_estimation.watchdog import Watchdog

FRESH_TARGET = 0.1  # [s] an older target is nobody's any more, as after a switch of controllers
PERMIT_PERIOD = 0.035  # [s] an unchanged permit is repeated this often


class WatchdogNode(So101Node):
    def __init__(self) -> None:
        super().__init__("watchdog")
        scene = self.parameter("scene", "", "A scene file. Empty: a table under the base")
        self._scene = load_scene(scene) if scene else None
        text = "Whether the arm must keep near `target`. False for a law that dodges obstacles"
        self._checks_following = self.parameter("check_following", True, text)
        text = "Hold until `distance` gives a reading. Otherwise that starts with its first message"
        self._needs_distance = self.parameter("require_distance", False, text)
        self._permits = self.create_publisher(Float64, hardware_link.PERMIT, qos.RELIABLE)
        self._faults = self.create_publisher(String, hardware_link.FAULT, qos.RELIABLE)
        self._collisions = self.create_publisher(String, hardware_link.COLLISION, qos.RELIABLE)
        self._report = self.create_publisher(DiagnosticArray, "/diagnostics", qos.RELIABLE)
        self._targets = Inbox(self, JointState, "target")
        self._distances = Inbox(self, Range, "distance")
        self._target: JointState | None = None
        self._watchdog: Watchdog | None = None
        self._scale, self._permitted_at, self._raised = 0.0, -math.inf, ""
        self._link = EstimatingLink(self, self._watch, self._connect)
        self.create_timer(1.0, self._diagnose)

    def _connect(self, settings: hardware_link.Settings) -> None:
        self._watchdog = Watchdog(settings.profile, settings.limits, self._scene)
        if self._needs_distance:
            self._watchdog.note_distance(0.0, -math.inf)
        self.log.info("Watching")

    def _watch(self, estimate: Estimate) -> None:
        assert self._watchdog is not None
        watchdog, status, now = self._watchdog, self._link.status, estimate.time
        if distance := self._distances.take():
            watchdog.note_distance(distance.range, now)
        if status.state in ("off", "fault"):  # the guard latches an alarm from here on
            watchdog.reset()
        elif status.moving:
            watchdog.check(estimate, self._followed(now), status.force_budget is not None)
        elif status.state == "parking" and status.force_budget is None:
            watchdog.check_parking(estimate)
        if status.state != "fault":
            self._raised = watchdog.alarm.reason if watchdog.alarm else ""
        if alarm := watchdog.alarm:  # again at each reading, until the hardware node has heard it
            (self._collisions if alarm.yielding else self._faults).publish(
                String(data=alarm.reason)
            )
            return
        scale = watchdog.speed_scale(now)
        if scale != self._scale or not 0.0 <= now - self._permitted_at < PERMIT_PERIOD:
            self._permits.publish(Float64(data=scale))
            self._scale, self._permitted_at = scale, now

    def _followed(self, now: float) -> Vector | None:
        """The target, if the arm should be at it. One that is being slowed down need not be."""
        self._target = target = self._targets.take() or self._target
        free = self._checks_following and self._link.status.state == "active" and self._scale == 1
        if target is None or not free or now - seconds(target.header.stamp) > FRESH_TARGET:
            return None
        return by_joint(target.name, target.position)

    def _diagnose(self) -> None:
        if self._watchdog is None:
            level, message = DiagnosticStatus.STALE, "no word from the hardware node yet"
        elif self._raised:
            level, message = DiagnosticStatus.ERROR, self._raised
        elif self._scale < 1.0:
            level, message = DiagnosticStatus.WARN, "someone is near, or `distance` is silent"
        else:
            level, message = DiagnosticStatus.OK, "all clear"
        status = DiagnosticStatus(
            level=level,
            name=self.get_fully_qualified_name(),
            message=message,
            values=[KeyValue(key="speed_scale", value=f"{self._scale:.2f}")],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = to_stamp(self.now())
        self._report.publish(report)


def main() -> None:
    WatchdogNode.main()


if __name__ == "__main__":
    main()
