"""The controller node: the loop that drives the arm, and all that gives it targets or shows it."""

from so101_controllers.ros.driving import DrivingNode
from so101_controllers.ros.forecast import ForecastMarkers
from so101_controllers.ros.inputs import StreamInput, take_trajectories
from so101_controllers.ros.touch import ToolTopics


class ControllerNode(DrivingNode):
    def __init__(self) -> None:
        super().__init__()
        for extend in (take_trajectories, StreamInput, ToolTopics, ForecastMarkers):
            extend(self)  # each adds its subscriptions, parameters and observers


def main() -> None:
    ControllerNode.main()


if __name__ == "__main__":
    main()
