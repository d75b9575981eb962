"""The node that publishes the estimate: joints, their error bars, tool force and payload."""

from geometry_msgs.msg import Vector3, WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from so101_description.robot import SO101
from so101_description.ros import qos
from so101_description.ros.messages import joint_state, to_stamp
from so101_description.ros.node import So101Node
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.ros.estimating import EstimatingLink


class EstimatorNode(So101Node):
    def __init__(self) -> None:
        super().__init__("estimator")
        self._frame = (
            self.parameter("frame_prefix", "", "Before each frame's name") + SO101.base_frame
        )
        topics = {
            "~/joint_states": (JointState, _joints),
            "~/sigma": (JointState, _sigma),
            "~/tool_force": (WrenchStamped, self._force),
            "~/payload": (Float64, lambda estimate: Float64(data=estimate.payload)),
        }
        self._outputs = [
            (self.create_publisher(kind, topic, qos.RELIABLE), convert)
            for topic, (kind, convert) in topics.items()
        ]
        self._link = EstimatingLink(self, self._publish, lambda _: self.log.info("Estimating"))

    def _publish(self, estimate: Estimate) -> None:
        for publisher, convert in self._outputs:
            if publisher.get_subscription_count():
                publisher.publish(convert(estimate))

    def _force(self, estimate: Estimate) -> WrenchStamped:
        message = WrenchStamped()
        message.header.stamp, message.header.frame_id = to_stamp(estimate.time), self._frame
        x, y, z = estimate.tool_force.tolist()
        message.wrench.force = Vector3(x=x, y=y, z=z)
        return message


def _joints(estimate: Estimate) -> JointState:
    """The effort is the external torque."""
    values = estimate.position, estimate.velocity, estimate.external_torque
    return joint_state(estimate.time, *values)


def _sigma(estimate: Estimate) -> JointState:
    sigmas = estimate.position_sigma, estimate.velocity_sigma, estimate.external_torque_sigma
    return joint_state(estimate.time, *sigmas)


def main() -> None:
    EstimatorNode.main()


if __name__ == "__main__":
    main()
