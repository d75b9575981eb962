"""pair.launch.py: two SO-100s that face each other, with prefixes and one fault."""

import math

import launch_pytest
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from rclpy.time import Time
from std_msgs.msg import String
from tf2_ros import Buffer, TransformListener

from so101_description.model.dynamics import ArmModel
from so101_description.robot import SO100, TOOL_FRAME
from so101_description.ros import qos

APART = 0.5  # [m]


@launch_pytest.fixture
def graph(describe):
    lean = {"use_estimator": False, "use_watchdog": False, "update_rate": 200, "rate": 50}
    return describe("pair", model="so100", offset=f"{APART} 0 0 {math.pi}", **lean)


@pytest.mark.launch(fixture=graph)
def test_each_has_its_frames_plans_round_the_other_and_shares_its_fault(operator):
    left, right = operator("left"), operator("right")
    left.wait_until_ready()
    right.wait_until_ready()

    frames, tool = Buffer(), f"right/{TOOL_FRAME}"
    listener = TransformListener(frames, left)
    left.wait(lambda: frames.can_transform("left/base_link", tool, Time()), tool)
    at = frames.lookup_transform("left/base_link", tool, Time()).transform.translation
    x, y, z = ArmModel(spec=SO100).tool_position(right.position)
    assert np.allclose([at.x, at.y, at.z], [APART - x, -y, z], atol=0.003)
    listener.unregister()

    told, inside_it = [], PoseStamped()
    left.create_subscription(String, "planner/status", lambda m: told.append(m.data), qos.LATCHED)
    poses = left.create_publisher(PoseStamped, "planner/pose", 1)
    left.wait(lambda: told and poses.get_subscription_count(), "the planner")
    inside_it.pose.position.x, inside_it.pose.position.z = APART - 0.08, 0.11
    poses.publish(inside_it)
    left.wait(lambda: "the right arm" in told[-1], "the refusal", 60)

    assert right.trigger("emergency_stop").success
    left.wait_for_state("fault")
    assert right.trigger("reset").success and left.trigger("reset").success
