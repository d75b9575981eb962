"""A base at full speed whose program is killed or frozen, through a port in real time."""

import pytest

from so101.trials.browsing import served_arm
from so101.trials.runaway import run_away, wait
from so101_hardware.base.keeper import _open_and_stop
from so101_hardware.base.servos import stop_packet
from so101_hardware.feetech import registers
from so101_hardware.virtual import named_arm

pytestmark = [pytest.mark.realtime, pytest.mark.posix("signals")]


@pytest.mark.parametrize(
    ("front", "name"),
    [("command", "SIGKILL"), ("command", "SIGSTOP"), ("command", "SIGINT"), ("script", "SIGKILL")],
)
def test_the_base_stands_within_10_cm(front, name):
    distance, speed = run_away(front, name)
    assert distance < 0.1 and speed < 0.001


def test_a_keeper_that_cannot_share_the_port_opens_it():
    robot = named_arm("typical", model="lekiwi")
    wheel = robot.base.servos[0]
    wheel[registers.OPERATING_MODE], wheel[registers.GOAL_VELOCITY] = 1, 1000
    with served_arm(robot) as server:
        _open_and_stop(server.path, stop_packet(robot.profile.spec.base))
        wait(lambda: not wheel[registers.GOAL_VELOCITY])
