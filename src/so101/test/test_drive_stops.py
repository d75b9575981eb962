"""A base at full speed whose program is killed or frozen, through a port in real time."""

import math
import os
import signal
import subprocess
import sys
import time

import pytest

from so101.trials.browsing import served_arm
from so101_hardware.base.keeper import _open_and_stop
from so101_hardware.base.servos import stop_packet
from so101_hardware.feetech import registers
from so101_hardware.virtual import named_arm

pytestmark = [pytest.mark.realtime, pytest.mark.posix("signals")]

SCRIPT = "import so101, sys; so101.connect(sys.argv[1], model='lekiwi').drive([(20, 0)], 0.3)"


def wait(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize(
    ("front", "name"),
    [("command", "SIGKILL"), ("command", "SIGSTOP"), ("command", "SIGINT"), ("script", "SIGKILL")],
)
def test_the_base_stands_within_10_cm(tmp_path, front, name):
    robot = named_arm("typical", model="lekiwi")
    (tmp_path / "far.csv").write_text("x,y\n20,0\n")
    with served_arm(robot) as server:
        command = ["-m", "so101", "drive", "far.csv", "--speed", "0.3", "--yes", "--port"]
        words = [sys.executable, *(command if front == "command" else ["-c", SCRIPT]), server.path]
        with subprocess.Popen(words, cwd=tmp_path, start_new_session=True) as program:
            try:
                wait(lambda: robot.base.speed > 0.26 and robot.base.pose[0] > 0.2)
                start = robot.base.pose
                os.killpg(program.pid, getattr(signal, name))  # a script's loop is in its group
                until = robot.time + 1.5
                wait(lambda: robot.time > until)
                assert robot.base.speed < 0.001
                assert math.dist(robot.base.pose[:2], start[:2]) < 0.1
            finally:
                program.kill()


def test_a_keeper_that_cannot_share_the_port_opens_it():
    robot = named_arm("typical", model="lekiwi")
    wheel = robot.base.servos[0]
    wheel[registers.OPERATING_MODE], wheel[registers.GOAL_VELOCITY] = 1, 1000
    with served_arm(robot) as server:
        _open_and_stop(server.path, stop_packet(robot.profile.spec.base))
        wait(lambda: not wheel[registers.GOAL_VELOCITY])
