"""The arm's node: readings out, goals in. Its driver process owns the port and runs the guard."""

import math
import threading
import time
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String

from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES, MODELS
from so101_description.ros import hardware_topics as topics
from so101_description.ros import qos
from so101_description.ros.messages import seconds, to_stamp
from so101_description.ros.node import IDLE_WAIT, So101Node
from so101_description.servo.profile import ServoSettings
from so101_hardware.guard.limits import GuardLimits
from so101_hardware.ros import line
from so101_hardware.ros.driver_process import GONE, DriverProcess

CLOCK_STEP = 0.1  # [s] ROS time has been set, as on a Raspberry Pi that finds its time server
FRESH_EFFORT = 0.5  # [s] for which an estimate of the effort stands
SLOW_SERVICES = ("reset", "park", "release", "enable")


class HardwareNode(So101Node):
    driver_module = "so101_hardware.ros.driver"

    def __init__(self) -> None:
        super().__init__("hardware")
        setup, publisher = self._setup(), self.create_publisher
        self._clock_offset = self.now() - time.perf_counter()  # [s] from the port's clock
        self._readings = publisher(JointState, topics.READINGS, qos.RELIABLE)
        self._joint_states = None
        self._effort: dict[str, float] = {}
        self._effort_at = -math.inf
        if self.parameter("publish_joint_states", True, "False where ros2_control publishes them"):
            self._joint_states = publisher(JointState, "joint_states", qos.RELIABLE)
            self.react(JointState, topics.EFFORT, self._take_effort, qos.LATEST)
        self._goals = publisher(JointState, topics.GOALS, qos.RELIABLE)
        self._wheels = publisher(JointState, topics.WHEELS, qos.RELIABLE)
        self._latency = publisher(Float64, topics.LATENCY, qos.RELIABLE)
        self._report = publisher(DiagnosticArray, "/diagnostics", qos.RELIABLE)
        self._latched = {
            topic: publisher(String, topic, qos.LATCHED)
            for topic in (topics.STATE, topics.SETTINGS)
        }
        contact = self._declare_contact()
        self.driver = driver = DriverProcess(self.driver_module, setup, self.hear)
        greeting = driver.connected.result()
        for name, value in contact.items():
            driver.notify(f"set_{name}", value)

        self.react(JointState, topics.COMMANDS, self._take_command, qos.LATEST)
        self.react(JointState, topics.WHEEL_COMMANDS, self._turn_wheels, qos.LATEST)
        self.react(Float64, topics.PERMIT, lambda m: driver.notify("permit", m.data), qos.LATEST)
        self.react(String, topics.FAULT, lambda m: driver.notify("fault", m.data, False))
        self.react(String, topics.COLLISION, lambda m: driver.notify("fault", m.data, True))
        self.offer("emergency_stop", self._stop)
        # A service keeps its executor until it answers, and permits and stops must not wait.
        self._desk = So101Node(f"{self.get_name()}_services", self.get_namespace())
        for name in SLOW_SERVICES:
            self._desk.offer(name, partial(self._ask, name))
        self._clerk = threading.Thread(target=self._serve_slowly, daemon=True)
        self._clerk.start()
        self.log.info(greeting)

    def work(self) -> None:
        super().work()
        self._follow_clock()
        if self.driver.has_ended:
            raise So101Error(GONE)

    def finish(self) -> None:
        ending = self.driver.ask("end")
        while not ending.done():
            super().work()
            if self.insisted:
                self.driver.notify("insist")
        self.log.info(ending.result())

    def close(self) -> None:
        self.driver.close()
        self._clerk.join()
        self._desk.destroy_node()

    def hear(self, word: Any) -> None:
        """Publish a word of the driver's. This runs on the thread that listens to it."""
        match word:
            case line.Sample():
                self._publish_sample(word)
            case line.WheelSample(read_at, names, position, velocity):
                message = JointState(name=names, position=position, velocity=velocity)
                message.header.stamp = self._stamp(read_at)
                self._wheels.publish(message)
            case line.Written(written_at, goal):
                message = JointState(name=JOINT_NAMES, position=goal)
                message.header.stamp = self._stamp(written_at)
                self._goals.publish(message)
            case line.Latency(latency):
                self._latency.publish(Float64(data=latency))
            case line.Announcement(topic, text):
                self._latched[topic].publish(String(data=text))
            case line.Health():
                self._publish_health(word)
            case line.Note("error", text):  # rclpy gives each line of code one severity
                self.log.error(text)
            case line.Note("warning", text):
                self.log.warning(text)
            case line.Note(_, text):
                self.log.info(text)

    def _setup(self) -> line.Setup:
        declare, usual, servo = self.parameter, GuardLimits(), ServoSettings()
        settings = ServoSettings(
            declare("servo.p", servo.p, "The servos' P register", within=(1, 254)),
            declare("servo.i", servo.i, "The servos' I register", within=(0, 254)),
            declare("servo.d", servo.d, "The servos' D register", within=(0, 254)),
            declare("servo.acceleration", 0, "The firmware ramp; 0 is off", within=(0, 254)),
        )
        torque = declare("torque_limit", 0.0, "[N m] 0: the servos' rating", within=(0, 10))
        permit = declare("permit_timeout", 0.0, "[s] 0: no permit is needed", within=(0, 5))
        limits = GuardLimits(
            speed=declare("speed_limit", usual.speed, "[rad/s] of any joint", within=(0.01, 10)),
            torque=torque or None,
            temperature_c=declare(
                "temperature_limit_c", usual.temperature_c, "[°C] a fault", within=(30, 70)
            ),
            goal_timeout=declare(
                "goal_timeout", usual.goal_timeout, "[s] then the arm holds", within=(0.02, 2)
            ),
            permit_timeout=permit or None,
        )
        return line.Setup(
            declare("port", "/dev/ttyACM0", "The arm's serial port"),
            declare("port_timeout", 0.0, "[s] to wait for it to appear", within=(0, 600)),
            declare("role", "follower", "A leader is only read", choices=("follower", "leader")),
            declare("calibration", "", "A LeRobot file or id. Empty: the servos' own"),
            declare("profile", "", "The arm's profile. Empty: the stock one for the supply"),
            declare("scene", "", "A scene file with the table and obstacles, for parking"),
            settings,
            limits,
            1.0 / declare("rate", 100.0, "[Hz] of readings", within=(10, 250)),
            declare("virtual", False, "Whether a simulated arm is behind the port"),
            self.get_fully_qualified_name(),
            declare("model", "", "Of the robot. Empty: the profile's", choices=("", *MODELS)),
            declare("seat", "", "Its place in a pair, as the launch files give it"),
        )

    def _declare_contact(self) -> dict[str, Any]:
        def declare(name: str, default: Any, text: str, **rule: Any) -> tuple[str, Any]:
            def change(value: Any) -> None:
                self.driver.notify(f"set_{name}", value)

            return name, self.parameter(name, default, text, on_change=change, **rule)

        budget = "[N] Contact mode: the most that the tool presses with. 0 leaves that mode"
        effort = "A strict cap on the jaw's duty. 0: the guard's usual one"
        grasping = "The jaw holds something, too lightly for the guard to notice: do not park"
        return dict(
            [
                declare("force_budget", 0.0, budget, within=(0, 50)),
                declare("jaw_effort", 0.0, effort, within=(0, 1)),
                declare("grasping", False, grasping),
            ]
        )

    def _serve_slowly(self) -> None:
        while not self.driver.has_ended:
            self._desk.receive(IDLE_WAIT)

    def _stop(self) -> str:
        self.driver.notify("halt")  # a notice does not wait for the work in hand
        return self._ask("emergency_stop")

    def _ask(self, service: str) -> str:
        return str(self.driver.ask(service).result())

    def _take_command(self, message: JointState) -> None:
        answers = seconds(message.header.stamp) - self._clock_offset
        self.driver.send(line.Command(answers, message.name, message.position.tolist()))

    def _turn_wheels(self, message: JointState) -> None:
        self.driver.notify("turn_wheels", message.name, message.velocity.tolist())

    def _take_effort(self, message: JointState) -> None:
        self._effort = dict(zip(message.name, message.effort, strict=False))
        self._effort_at = time.perf_counter()

    def _follow_clock(self) -> None:
        before, ros_time, after = time.perf_counter(), self.now(), time.perf_counter()
        is_exact = after - before < 0.001  # or this thread was paused in between
        if is_exact and abs(ros_time - after - self._clock_offset) > CLOCK_STEP:
            self._clock_offset = ros_time - after

    def _stamp(self, port_time: float) -> Any:
        return to_stamp(max(port_time + self._clock_offset, 0.0))

    def _publish_sample(self, sample: line.Sample) -> None:
        message = JointState(
            name=sample.names,
            position=sample.position,
            velocity=sample.velocity,
            effort=sample.effort,
        )
        message.header.stamp = self._stamp(sample.time)
        self._readings.publish(message)
        if self._joint_states is not None:
            if sample.time - self._effort_at < FRESH_EFFORT:
                message.effort = list(map(self._effort.get, sample.names, sample.effort))
            self._joint_states.publish(message)

    def _publish_health(self, health: line.Health) -> None:
        report = DiagnosticArray()
        report.header.stamp = to_stamp(self.now())
        report.status = [
            DiagnosticStatus(
                level=bytes([level]),
                name=name,
                message=message,
                hardware_id=health.port,
                values=[KeyValue(key=key, value=value) for key, value in values.items()],
            )
            for level, name, message, values in health.findings
        ]
        self._report.publish(report)


def main() -> None:
    HardwareNode.main()


if __name__ == "__main__":
    main()
