"""The watchdog and estimator nodes as processes, over real DDS, against `so101 sim`."""

import signal
import sys
from contextlib import ExitStack

import numpy as np
import pytest

rclpy = pytest.importorskip("rclpy", reason="needs rclpy: run `make test-jazzy`")

# ruff: noqa: E402
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState, Range
from std_msgs.msg import Float64

from so101.trials.ros.probe import RosProbe
from so101.trials.ros.processes import Process, Simulator, fresh_domain
from so101_controllers.ros.trajectories import to_trajectory
from so101_controllers.targets.basic import QuinticMove
from so101_description.robot import named_pose

READY = named_pose("ready")
WALL = (
    "obstacles:\n- {name: wall, shape: box, position: [0.22, -0.14, 0.1], size: [0.2, 0.04, 0.3]}\n"
)


@pytest.fixture
def probe(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", fresh_domain())
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    rclpy.init()
    probe = RosProbe()
    yield probe
    probe.destroy_node()
    rclpy.shutdown()


@pytest.mark.realtime
def test_the_arm_moves_only_while_the_watchdog_allows_it(probe, tmp_path):
    heard = {}

    def note(topic, kind):
        probe.listen(kind, topic, lambda message: heard.update({topic: message}))

    def note_report(report):
        heard.update({status.name: status for status in report.status})

    note("estimator/joint_states", JointState)
    note("estimator/sigma", JointState)
    note("estimator/tool_force", WrenchStamped)
    note("estimator/payload", Float64)
    probe.listen(DiagnosticArray, "/diagnostics", note_report)
    (tmp_path / "wall.yaml").write_text(WALL)  # for the simulator alone: nothing else knows of it

    with ExitStack() as stack:

        def start(package, name, *words):
            command = [sys.executable, "-m", f"{package}.ros.{name}_node", "--ros-args"]
            command += ["-r", "__ns:=/follower", *words]
            return stack.enter_context(Process(command, tmp_path / f"{name}.log"))

        options = ("--start", "ready", "--scene", tmp_path / "wall.yaml")
        sim = stack.enter_context(Simulator(tmp_path, *options))
        start("so101_hardware", "hardware", "-p", f"port:={sim.port}", "-p", "permit_timeout:=0.5")
        start("so101_estimation", "estimator").wait_for("Estimating")
        start("so101_controllers", "controller").wait_for("The law is")
        probe.sleep(0.5)
        assert sim.servos_with_torque == 0

        watchdog = start("so101_estimation", "watchdog")
        watchdog.wait_for("Watching")
        probe.wait_for_state("active")
        probe.move_to(READY)
        probe.sleep(0.5)
        assert np.array(heard["estimator/joint_states"].position) == pytest.approx(READY, abs=0.01)
        assert 0 < max(heard["estimator/sigma"].position) < 0.005
        assert heard["estimator/tool_force"].header.frame_id == "base_link"
        assert abs(heard["estimator/payload"].data) < 0.2

        probe.send(to_trajectory(QuinticMove(READY, READY + np.eye(6)[0], 2.0)))
        probe.wait_for_state("fault")
        assert "clear the arm's way" in probe.status.reason
        assert sim.servos_with_torque == 6
        level = lambda: heard["/follower/watchdog"].level  # noqa: E731
        probe.wait(lambda: level() == DiagnosticStatus.ERROR, "the watchdog's report")
        assert probe.trigger("reset").success
        probe.wait_for_state("active")
        probe.move_to(READY)

        def at_distance(metres, scale):
            probe.publish("distance", Range(range=metres))
            return probe.status.speed_scale == pytest.approx(scale, abs=0.01)

        probe.wait(lambda: at_distance(0.65, 0.5), "half the speed")
        probe.wait_for_state("holding")  # the sensor has fallen silent
        probe.wait(lambda: at_distance(float("inf"), 1.0), "full speed")

        watchdog.signal(signal.SIGKILL)
        probe.wait(lambda: "no permit" in probe.status.reason, "the hold")
        assert probe.stays()
        assert sim.servos_with_torque == 6
