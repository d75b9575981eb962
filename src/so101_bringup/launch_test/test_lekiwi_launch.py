"""A LeKiwi under the stock omni wheel controller, judged by the simulator's truth."""

import math
import time

import launch_pytest
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.time import Time
from sensor_msgs.msg import Imu
from tf2_ros import Buffer, TransformListener

from so101_description.model.wheels import seen_from
from so101_description.robot import LEKIWI


@launch_pytest.fixture(scope="module")
def graph(describe):
    lean = {"use_planner": False, "use_estimator": False, "update_rate": 500}
    return describe("arm", model="lekiwi", sim_imu=True, **lean)


class Driver:
    def __init__(self, user):
        self.user, self.poses = user, {}
        user.wait_until_ready()
        user.wait(lambda: "base_controller" in user.active_controllers(), "the base's controller")
        for topic in ("odom", "odometry/filtered"):
            user.create_subscription(Odometry, topic, lambda m, t=topic: self.note(t, m.pose), 1)
        user.create_subscription(
            PoseStamped, "mujoco/true_pose", lambda m: self.note("truth", m), 1
        )
        self.bare = user.create_publisher(Twist, "cmd_vel", 1)
        self.stamped = user.create_publisher(TwistStamped, "cmd_vel_stamped", 1)
        user.wait(lambda: len(self.poses) == 3 and self.bare.get_subscription_count(), "odometry")

    def note(self, name, message):
        at, turn = message.pose.position, message.pose.orientation
        self.poses[name] = np.array([at.x, at.y, 2 * math.atan2(turn.z, turn.w)])

    def pause(self, seconds):
        until = time.monotonic() + seconds
        self.user.wait(lambda: time.monotonic() > until, "a pause")

    def drive(self, seconds, x=0.0, y=0.0, turn=0.0, stamped=False):
        """Returns the true way from where it was, once it stands again."""
        start, twist = self.poses["truth"], Twist()
        twist.linear.x, twist.linear.y, twist.angular.z = x, y, turn
        for _ in range(round(seconds / 0.05)):
            if stamped:
                self.stamped.publish(TwistStamped(twist=twist))
            else:
                self.bare.publish(twist)
            self.pause(0.05)
        self.pause(1.5)
        return seen_from(start, self.poses["truth"])


@pytest.mark.launch(fixture=graph)
def test_cmd_vel_drives_it_until_it_times_out_and_odom_and_tf_follow(operator):
    base = Driver(operator())
    ahead, aside, turned = (
        base.drive(2, x=0.15),
        base.drive(1, y=0.1, stamped=True),
        base.drive(1, turn=0.5),
    )
    assert ahead[0] > 0.25 and np.abs(ahead[1:]).max() < 0.03
    assert aside[1] > 0.08 and abs(aside[0]) < 0.01 and turned[2] > 0.4
    assert np.abs(base.drive(0)).max() < 0.001  # nobody sent a stop
    for topic in ("odom", "odometry/filtered"):
        assert base.poses[topic] == pytest.approx(base.poses["truth"], abs=0.025)

    frames = Buffer()
    listener = TransformListener(frames, base.user)
    base.user.wait(lambda: frames.can_transform("odom", "gripper_frame_link", Time()), "the frames")
    at = frames.lookup_transform("odom", "base_footprint", Time()).transform.translation
    assert [at.x, at.y] == pytest.approx(base.poses["odom"][:2], abs=0.002)
    mount = frames.lookup_transform("base_footprint", "base_link", Time()).transform.translation
    assert [mount.x, mount.y, mount.z] == pytest.approx(LEKIWI.base.mount)
    listener.unregister()


@pytest.mark.launch(fixture=graph)
def test_an_emergency_stop_and_a_lean_each_lock_the_wheels_until_the_reset(operator):
    base = Driver(user := operator())
    assert user.trigger("emergency_stop").success
    assert np.abs(base.drive(1, x=0.15)).max() < 0.001
    assert user.trigger("reset").success and base.drive(1, x=-0.15)[0] < -0.1

    imu, tipping = user.create_publisher(Imu, "imu", 1), Imu()
    tipping.angular_velocity.y, tipping.linear_acceleration.z = 3.0, 9.81
    user.wait(imu.get_subscription_count, "the base's node")
    for _ in range(30):
        imu.publish(tipping)
        base.pause(0.01)
    user.wait_for_state("fault")
    assert np.abs(base.drive(3, x=0.15)).max() < 0.001
    assert user.trigger("reset").success


@pytest.mark.launch(fixture=graph)
def test_after_a_release_it_waits_for_enable(operator):
    base = Driver(user := operator())
    assert user.trigger("release").success
    assert np.abs(base.drive(1, x=0.15)).max() < 0.001
    assert user.trigger("enable").success and base.drive(1, x=0.15)[0] > 0.1
