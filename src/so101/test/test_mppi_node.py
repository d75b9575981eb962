"""mppi in the controller node, over real DDS, against `so101 sim`."""

import sys

import numpy as np
import pytest

rclpy = pytest.importorskip("rclpy", reason="needs rclpy: run `make test-jazzy`")

# ruff: noqa: E402
from visualization_msgs.msg import MarkerArray

from so101.trials.ros.probe import RosProbe
from so101.trials.ros.processes import Process, Simulator, fresh_domain
from so101_description.model.dynamics import ArmModel
from so101_description.robot import named_pose

pytestmark = pytest.mark.realtime


def node(folder, module, *parameters):
    words = [word for parameter in parameters for word in ("-p", parameter)]
    command = [sys.executable, "-m", module, "--ros-args", "-r", "__ns:=/follower", *words]
    return Process(command, folder / f"{module}.log")


def test_the_node_follows_under_mppi_and_shows_its_plan(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", fresh_domain())
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    rclpy.init()
    probe, heard, ready = RosProbe(), [], named_pose("ready")
    probe.listen(MarkerArray, "markers", heard.append)
    law = ("controller:=mppi", "frame_prefix:=left/", "mppi.budget:=1")
    try:
        with (
            node(tmp_path, "so101_controllers.ros.controller_node", *law) as controller,
            Simulator(tmp_path) as sim,
            node(tmp_path, "so101_hardware.ros.hardware_node", f"port:={sim.port}"),
        ):
            controller.wait_for("The law is mppi")
            probe.wait_for_state("active")
            assert probe.set("controller", "mppi.samples", 256) == ""
            probe.move_to(ready, speed=2.5)
            heard.clear()
            markers = probe.wait(lambda: heard, "markers")[0].markers
    finally:
        probe.destroy_node()
        rclpy.shutdown()
    (plan,) = (marker for marker in markers if marker.ns == "mppi/plan")
    end = plan.points[-1]
    assert np.allclose([end.x, end.y, end.z], ArmModel().tool_position(ready), atol=0.005)
    assert plan.header.frame_id == "left/base_link"
    assert sum(marker.ns == "mppi/rollouts" and len(marker.points) > 1 for marker in markers) == 8
