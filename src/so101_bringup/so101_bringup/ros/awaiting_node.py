"""Ends once the controller node answers readings. Launch starts ros2_control after that.

The plugins would wait for their nodes themselves, but the controller manager cannot be interrupted
while they do.
"""

from sensor_msgs.msg import JointState

from so101_description.ros import qos
from so101_description.ros.node import So101Node

REMINDER_PERIOD = 20.0  # [s]


class AwaitingNode(So101Node):
    def __init__(self) -> None:
        super().__init__("awaiting")
        self.listen(JointState, "controller/goals", self._end, qos.LATEST)
        reminder = "Waiting for the hardware and controller nodes; a first start compiles"
        self.create_timer(REMINDER_PERIOD, lambda: self.log.info(reminder))

    def _end(self, _: JointState) -> None:
        self.stopping = True


def main() -> None:
    AwaitingNode.main()


if __name__ == "__main__":
    main()
