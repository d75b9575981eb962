"""The virtual arm behind a serial port. Only its true state, for scoring, is on a topic."""

import os
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState

from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.model.frames import pose_from_rpy
from so101_description.robot import MODELS, NAMED_POSES, Vector, named_pose
from so101_description.ros import qos
from so101_description.ros.messages import joint_state, to_pose, to_stamp
from so101_description.ros.node import IDLE_WAIT, So101Node
from so101_description.servo.profile_file import load_profile
from so101_hardware import virtual
from so101_hardware.feetech.serial_port import users_of
from so101_hardware.setup.calibration import load_calibration
from so101_hardware.virtual.arms import SHAPED, shapes_arm
from so101_hardware.virtual.chassis import VirtualBase
from so101_hardware.virtual.watching import show

WAVE_SIZE = np.array([0.5, 0.2, 0.2, 0.3, 0.6, 0.15])  # [rad] of a virtual leader's joints
WAVE_FREQUENCY = np.array([0.15, 0.23, 0.19, 0.27, 0.13, 0.31])  # [Hz]

CLOCK_PERIOD = 0.004  # [s] under use_sim_time, ros2_control cannot run faster than this
WINDOW_TIME = 30.0  # [s] to open or close


class MujocoNode(So101Node):
    def __init__(self) -> None:
        super().__init__("mujoco")
        link = self.parameter("port", "", "A symlink to make to the port. Empty: none")
        self._period = 1.0 / self.parameter("rate", 50.0, "[Hz] of the true state", within=(1, 500))
        viewer = self.parameter("viewer", False, "Show the arm in MuJoCo's window")
        self._arm = arm = self._build()
        self._truth = self.create_publisher(JointState, "~/true_state", qos.RELIABLE)
        self._imu = None
        if self.parameter("imu", False, "Publish the IMU of a robot on wheels"):
            self._imu = self.create_publisher(Imu, "imu", qos.RELIABLE)
        self._pose = self.create_publisher(PoseStamped, "~/true_pose", qos.RELIABLE)
        self._ticks = None
        if self.get_parameter("use_sim_time").value and not self.get_parameter("leader").value:
            self._ticks = self.create_publisher(Clock, "/clock", qos.RELIABLE)
        self._shown_at = 0.0
        self._ended, self._stack = threading.Event(), ExitStack()
        if viewer:
            self._open_window()
        self._server = self._stack.enter_context(virtual.PtyServer(arm, on_error=self._ended.set))
        if link:
            Path(link).symlink_to(self._server.path)
            self._stack.callback(Path(link).unlink, missing_ok=True)
        self.pace = self._publish_truth
        self.log.info(f"The virtual arm is limp and listening on {self._server.path}")

    def finish(self) -> None:
        """A real arm keeps its power while it parks, so wait for the port's user to end."""
        while users_of(self._server.path) and not self._ended.is_set():
            until = time.monotonic() + 5 * IDLE_WAIT
            while time.monotonic() < until:
                self._publish_truth()

    def close(self) -> None:
        self._ended.set()
        self._stack.close()
        for thread in threading.enumerate():  # the window's, which must not outlive the interpreter
            if thread.daemon:
                thread.join(WINDOW_TIME)

    def _open_window(self) -> None:
        """Opening it stalls this process, so that is over before the port appears."""
        if not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
            raise So101Error("the viewer needs a display, and there is none; leave it out")
        is_open = threading.Event()
        arguments = self._arm, self._ended, is_open.set
        threading.Thread(target=show, args=arguments, daemon=True).start()
        if not is_open.wait(WINDOW_TIME):
            raise So101Error("MuJoCo's window did not open; check OpenGL, or leave the viewer out")

    def _build(self) -> virtual.VirtualArm:
        declare = self.parameter
        name = declare("arm", virtual.DEFAULT_ARM, "Which arm", choices=virtual.ALL_NAMES)
        seed = declare("seed", 0, "The seed of a lifelike or random arm", within=(0, 2**31))
        start = declare("start", "folded", "Its first pose", choices=("folded", *NAMED_POSES))
        calibration = declare("calibration", "", "The LeRobot file or id that it is built to match")
        file = declare("profile", "", "It shapes the default arm. Others take only its voltage")
        scene = declare("scene", "", "A scene file with a table and obstacles. Empty: neither")
        model = declare("model", "", "Of the robot. Empty: the profile's", choices=("", *MODELS))
        if declare("leader", False, "Be a leader arm, which a hand waves about the pose `ready`"):
            ranges = load_calibration(calibration, "leader") if calibration else None
            return virtual.virtual_leader(_wave, ranges)
        profile = load_profile(file).as_model(model or None) if file else None
        world = virtual.World()
        if scene:
            loaded = load_scene(scene)
            world = virtual.World(loaded.table_height, obstacles=loaded.obstacles)
        ranges = load_calibration(calibration) if calibration else None
        options = {"start": None if start == "folded" else start, "world": world, "seed": seed}
        options["model"] = profile.spec.model if profile else model
        if name == virtual.DEFAULT_ARM:
            if shapes_arm(profile):
                self.log.warning(SHAPED)
            return virtual.rehearsal_arm(ranges, profile, **options)
        return virtual.named_arm(
            name, ranges, None, rated_voltage=profile.voltage if profile else None, **options
        )

    def _publish_truth(self) -> None:
        if self._ended.wait(CLOCK_PERIOD if self._ticks else self._period):
            raise So101Error("the simulation has failed")
        elapsed = time.monotonic() - self._server.epoch
        if self._ticks:
            self._ticks.publish(Clock(clock=to_stamp(elapsed)))
        if elapsed - self._shown_at < self._period:
            return
        self._shown_at, epoch = elapsed, 0.0 if self._ticks else self.now() - elapsed
        if self._truth.get_subscription_count():
            truth = self._arm.truth()
            stamp = epoch + truth.time
            self._truth.publish(joint_state(stamp, truth.position, truth.velocity, truth.drive))
        if self._arm.base:
            self._publish_base(self._arm.base, epoch)

    def _publish_base(self, base: VirtualBase, epoch: float) -> None:
        x, y, yaw = base.pose
        pose = PoseStamped(pose=to_pose(pose_from_rpy((x, y, 0.0), (0.0, 0.0, yaw))))
        pose.header.stamp = to_stamp(epoch + base.time)
        self._pose.publish(pose)
        if self._imu:
            sample, message = base.read_imu(), Imu()
            message.header.stamp, message.orientation_covariance[0] = (
                to_stamp(epoch + sample.time),
                -1,
            )
            rates, felt = message.angular_velocity, message.linear_acceleration
            rates.x, rates.y, rates.z = sample.rates.tolist()
            felt.x, felt.y, felt.z = sample.acceleration.tolist()
            self._imu.publish(message)


def _wave(time: float) -> Vector:
    return named_pose("ready") + WAVE_SIZE * np.sin(2 * np.pi * WAVE_FREQUENCY * time)


def main() -> None:
    MujocoNode.main()


if __name__ == "__main__":
    main()
