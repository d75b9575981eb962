"""What `mppi` expects of the tool, as markers for RViz."""

import math

import numpy as np
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from so101_controllers.laws.mppi.law import Mppi
from so101_controllers.ros.driving import DrivingNode
from so101_description.robot import SO101, Matrix
from so101_description.ros import qos
from so101_description.ros.messages import to_point
from so101_estimation.estimator.estimate import Estimate

PERIOD = 0.1  # [s] between pictures
ROLLOUTS, POINTS = 8, 6  # shown, and along each: messages are slow to build
# Namespace: the line's width [m] and colour.
STYLES = {
    "mppi/plan": (0.003, ColorRGBA(r=1.0, g=0.55, b=0.0, a=1.0)),
    "mppi/rollouts": (0.001, ColorRGBA(r=0.35, g=0.7, b=0.95, a=0.7)),
    "mppi/detour": (0.002, ColorRGBA(r=0.85, g=0.45, b=0.7, a=1.0)),
}


class ForecastMarkers:
    """Publishes on `markers` while the law is mppi and something listens."""

    def __init__(self, node: DrivingNode) -> None:
        self._node, self._shown_at = node, -math.inf
        self._publisher = node.create_publisher(MarkerArray, "markers", qos.RELIABLE)
        node.observers.append(self._show)

    def _show(self, estimate: Estimate) -> None:
        law = self._node.controller.law
        if not isinstance(law, Mppi) or 0.0 <= estimate.time - self._shown_at < PERIOD:
            return
        self._shown_at = estimate.time
        if self._publisher.get_subscription_count() and (forecast := law.forecast(ROLLOUTS)):
            lines = [self._line("mppi/plan", 0, forecast.plan, 2 * POINTS)]
            lines += [self._line("mppi/detour", 0, forecast.route, 3 * POINTS)]
            for index, rollout in enumerate(forecast.rollouts):
                lines.append(self._line("mppi/rollouts", index, rollout, POINTS))
            self._publisher.publish(MarkerArray(markers=lines))

    def _line(self, name: str, index: int, poses: Matrix, points: int) -> Marker:
        """The tool's path through `poses`. It fades by itself once the law or the node is gone."""
        marker = Marker(ns=name, id=index, type=Marker.LINE_STRIP)
        marker.header.frame_id = f"{self._node.frame_prefix}{SO101.base_frame}"
        marker.scale.x, marker.color = STYLES[name]
        marker.lifetime.nanosec = round(5e9 * PERIOD)
        if len(poses) < 2:
            marker.action = Marker.DELETE
        else:
            tool = self._node.controller.context.model.tool_position
            rows = np.linspace(0, len(poses) - 1, min(points, len(poses))).round().astype(int)
            marker.points = [to_point(tool(q)) for q in poses[rows]]
        return marker
