"""The node beside a base's controller: it stamps `cmd_vel`, and fuses an IMU with the wheels."""

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from so101_description.model.frames import pose_from_rpy
from so101_description.model.wheels import SECTION
from so101_description.ros import hardware_topics, qos
from so101_description.ros.messages import seconds, to_pose, to_stamp
from so101_description.ros.node import So101Node
from so101_description.servo.profile import Profile
from so101_description.servo.reading import WheelReading
from so101_estimation.base.tracker import BaseTracker

PLANAR = np.ix_([0, 1, 5], [0, 1, 5])  # x, y and yaw, among the six of a covariance


class BaseNode(So101Node):
    def __init__(self) -> None:
        super().__init__("base")
        self._prefix = self.parameter("frame_prefix", "", "Of the robot's tf frames")
        self._profile: Profile | None = None
        self._tracker: BaseTracker | None = None
        self._stamped = self.create_publisher(TwistStamped, "cmd_vel_stamped", qos.RELIABLE)
        self._fused = self.create_publisher(Odometry, "odometry/filtered", qos.RELIABLE)
        self._faults = self.create_publisher(String, hardware_topics.FAULT, qos.RELIABLE)
        self.react(Twist, "cmd_vel", self._stamp, qos.LATEST)
        self.listen(String, hardware_topics.SETTINGS, self._connect, qos.LATCHED)
        self.listen(Imu, "imu", self._take_imu, qos_profile_sensor_data, is_stream=True)
        self.listen(JointState, hardware_topics.WHEELS, self._take_wheels, qos.LATEST)

    def _stamp(self, twist: Twist) -> None:
        """Nav2 and the teleoperation packages send it bare, and ros2_control wants its time."""
        message = TwistStamped(twist=twist)
        message.header.stamp = to_stamp(self.now())
        self._stamped.publish(message)

    def _connect(self, message: String) -> None:
        """The wheels that the hardware node shows are ideal: it has applied their calibration."""
        profile = hardware_topics.Settings.from_json(message.data).profile
        self._profile, self._tracker = profile.without_section(SECTION), None

    def _take_imu(self, message: Imu) -> None:
        if self._tracker:
            vectors = message.angular_velocity, message.linear_acceleration
            time = seconds(message.header.stamp) or self.now()
            self._tracker.add_imu(time, *((one.x, one.y, one.z) for one in vectors))

    def _take_wheels(self, message: JointState) -> None:
        if self._profile is None:
            return
        angle, speed, none = -np.array(message.position), -np.array(message.velocity), np.zeros(3)
        time = seconds(message.header.stamp)
        reading = WheelReading(time, angle, speed, none, none.astype(np.uint8), none == 0.0)
        self._tracker = self._tracker or BaseTracker(self._profile, reading)
        if alarm := self._tracker.update(reading):
            self._faults.publish(String(data=alarm))
        if self._fused.get_subscription_count():
            self._publish(self._tracker)

    def _publish(self, tracker: BaseTracker) -> None:
        state, message = tracker.state, Odometry(child_frame_id=f"{self._prefix}base_footprint")
        message.header.stamp, message.header.frame_id = to_stamp(state.time), f"{self._prefix}odom"
        x, y, yaw = state.pose
        message.pose.pose = to_pose(pose_from_rpy((x, y, 0.0), (0.0, 0.0, yaw)))
        message.pose.covariance.reshape(6, 6)[PLANAR] = tracker.localiser.pose_covariance
        twist = message.twist.twist
        twist.linear.x, twist.linear.y, twist.angular.z = state.velocity.tolist()
        self._fused.publish(message)


def main() -> None:
    BaseNode.main()


if __name__ == "__main__":
    main()
