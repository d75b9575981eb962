"""Two arms side by side, told apart by namespace."""

import launch_pytest
import numpy as np
import pytest
from rclpy.time import Time
from tf2_ros import Buffer, TransformListener

from so101_description.model.dynamics import ArmModel
from so101_description.robot import TOOL_FRAME, is_folded, named_pose

READY = named_pose("ready")


@launch_pytest.fixture
def graph(describe):
    left = {"namespace": "left", "origin": "0 0.2 0 0"}
    right = {"namespace": "right", "origin": "0 -0.2 0 0", "use_watchdog": False}
    return describe("arm", left, right, use_planner=False, use_estimator=False, update_rate=500)


@pytest.mark.launch(fixture=graph)
def test_each_arm_has_its_own_topics_frames_and_stop(operator):
    left, right = operator("left"), operator("right")
    left.wait_until_ready()
    right.wait_until_ready()
    assert right.trigger("emergency_stop").success
    left.move_to(READY, speed=2.0)
    right.wait_for_state("fault")
    assert is_folded(right.position)

    frames = Buffer()
    listener = TransformListener(frames, left)
    for user, side in ((left, 0.2), (right, -0.2)):
        tool = f"{user.get_namespace()[1:]}/{TOOL_FRAME}"
        left.wait(lambda tool=tool: frames.can_transform("world", tool, Time()), tool)
        at = frames.lookup_transform("world", tool, Time()).transform.translation
        expected = ArmModel().tool_position(user.position) + np.array([0.0, side, 0.0])
        assert np.allclose([at.x, at.y, at.z], expected, atol=0.005)
    listener.unregister()
    assert right.trigger("reset").success  # or it would stay holding, and launch fail
