"""The two halves of the launch on two hosts: network namespaces, joined by a virtual cable."""

import subprocess
import time

import numpy as np

from so101.trials.ros.processes import Simulator

ARM_SIDE, FAR_SIDE = "10.101.0.1", "10.101.0.2"  # they exist only within the two namespaces
# Fast DDS also talks through shared memory, so each host gets its own.
HOST = "ip link set lo up && mount -t tmpfs tmpfs /dev/shm && echo up && exec sleep infinity"
SLOW_TURN = """{trajectory: {joint_names: [shoulder_pan],
    points: [{positions: [1.5], time_from_start: {sec: 8}}]}}"""


def within(host):
    return [
        "nsenter",
        f"--target={host.pid}",
        "--user",
        "--net",
        "--mount",
        "--preserve-credentials",
    ]


def shell(host, script):
    subprocess.run([*within(host), "sh", "-ec", script], check=True)


def test_the_arm_follows_across_the_link_and_holds_when_it_is_cut(run, tmp_path):
    near = run("unshare", "--map-root-user", "--net", "--mount", "sh", "-c", HOST)
    near.wait_for("up\n")
    far = run(*within(near), "unshare", "--net", "--mount", "sh", "-c", HOST)
    far.wait_for("up\n")
    shell(near, f"ip link add near type veth peer name far netns {far.pid}")
    shell(near, f"ip address add {ARM_SIDE}/24 dev near; ip link set near up")
    shell(far, f"ip address add {FAR_SIDE}/24 dev far; ip link set far up")

    def ros2(host, peer, *command):
        return run(*within(host), "env", f"ROS_STATIC_PEERS={peer}", "ros2", *command)

    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    with Simulator(tmp_path) as sim:
        real = ("hardware_type:=real", f"usb_port:={sim.port}")
        hardware = ros2(near, FAR_SIDE, "launch", "so101_bringup", "hardware.launch.py", *real)
        control = ros2(
            far, ARM_SIDE, "launch", "so101_bringup", "control.launch.py", "use_planner:=false"
        )
        control.wait_for("activated gripper_controller")
        hardware.wait_for("The arm is active")
        action = "/follower/trajectory_controller/follow_joint_trajectory"
        kind = "control_msgs/action/FollowJointTrajectory"
        ros2(far, ARM_SIDE, "action", "send_goal", action, kind, SLOW_TURN)
        wait_until(lambda: sim.position[0] > 0.2)

        shell(far, "ip link set far down")
        cut_at = sim.position
        control.wait_for("No reading has come", timeout=20)
        wait_until(lambda: "Holding" in hardware.output.split("The arm is active")[-1])
        time.sleep(1.0)
        assert sim.servos_with_torque == 6 and np.abs(sim.position - cut_at).max() < 0.08
