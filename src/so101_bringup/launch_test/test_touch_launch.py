"""Impedance, guiding and the grip through ros2_control, on a simulated arm over a table."""

import json

import launch_pytest
import numpy as np
import pytest
from geometry_msgs.msg import Point, PoseStamped, WrenchStamped
from std_msgs.msg import String

from so101.trials.contact_bench import above_table
from so101_description.model.dynamics import ArmModel
from so101_description.ros import qos

MODEL = ArmModel()


@launch_pytest.fixture(scope="module")
def graph(describe, tmp_path_factory):
    scene = tmp_path_factory.mktemp("touch") / "table.yaml"
    scene.write_text("table: 0.0\n")
    return describe("arm", scene=scene, use_planner=False)


pytestmark = pytest.mark.launch(fixture=graph)


def pose(x, y, z):
    message = PoseStamped()
    message.header.frame_id = "world"
    message.pose.position = Point(x=x, y=y, z=z)
    return message


def test_impedance_presses_on_the_table_and_pd_takes_over_gently(operator):
    user, forces = operator(), []
    user.listen(WrenchStamped, "controller/tool_force", forces.append)
    user.wait_until_ready()
    user.move_to(above := above_table(0.22, 0.0, 0.02))
    x, y, z = MODEL.tool_position(above).tolist()

    user.publish("controller/target_pose", pose(x, y, z - 0.04))
    assert user.stays(), "pd must refuse a pose that nothing has checked"

    assert not user.set("controller", "controller", "impedance")
    user.wait(lambda: user.status.force_budget, "contact mode")
    assert "stably" in user.set("controller", "impedance.stiffness_z", 4000.0)
    assert not user.set("controller", "impedance.stiffness_z", 150.0)
    user.publish("controller/target_pose", pose(x, y, z - 0.04))
    user.sleep(3.0)
    assert user.status.state == "active"
    assert MODEL.tool_position(user.position)[2] == pytest.approx(z - 0.02, abs=0.004)
    felt = forces[-1].wrench.force
    assert (MODEL.tool_pose(user.position)[:3, :3] @ [felt.x, felt.y, felt.z])[2] > 1.0

    assert not user.set("controller", "controller", "pd")
    user.wait(lambda: user.status.force_budget is None, "the end of contact mode")
    assert user.stays() and user.status.state == "active"
    assert np.abs(user.series("target").position[-1] - user.position).max() < 0.02
    user.move_to(above)


def test_the_grip_reports_an_empty_jaw(operator):
    user, states = operator(), []
    user.listen(
        String, "controller/grip_state", lambda m: states.append(json.loads(m.data)), qos.LATCHED
    )
    user.wait_until_ready()
    assert not user.set("controller", "open_width", 0.025)
    assert user.trigger("controller/let_go").success
    user.wait(lambda: abs(user.position[5] - 0.134) < 0.02, "the jaw to open")
    assert user.trigger("controller/grip").success
    user.wait(lambda: states and states[-1]["state"] == "empty", "an empty grasp")
    assert user.trigger("controller/let_go").success
    user.wait(lambda: states[-1]["state"] == "open" and user.position[5] > 0.1, "the jaw to open")
