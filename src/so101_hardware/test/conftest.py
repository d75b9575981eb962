"""The real driver on a virtual arm, in lock-step."""

import numpy as np
import pytest

from so101_hardware.arm import Arm
from so101_hardware.guard import GuardState
from so101_hardware.virtual import LockStepPort, VirtualArm


class Rig:
    """`arm` is the driver and `robot` the simulated arm. Goals are plain targets, as `direct`'s."""

    period = 0.01

    def __init__(self, robot=None, **options):
        self.robot = robot or VirtualArm()
        self.port = LockStepPort(self.robot)
        self.arm = Arm(self.port, self.robot.calibration, **options)

    def run(self, duration, goal=None, until=None):
        """Cycle with a goal, a function of time that gives one, or none. Returns true positions."""
        start, positions = self.port.now(), []
        while (now := self.port.now()) - start < duration and not (until and until()):
            self.reading = self.arm.read()
            if goal is not None:
                self.arm.write(goal(now - start) if callable(goal) else goal)
            self.port.sleep_until(now + self.period)
            positions.append(self.robot.true_position())
        return np.array(positions)

    def go_to(self, pose):
        """Enable, and settle with the goal at a pose."""
        self.arm.enable()
        distance = np.abs(pose - self.arm.read().position).max()
        self.run(distance + 0.8, np.array(pose, float))
        return self

    def park(self):
        self.arm.park()
        return self.run(30.0, until=lambda: self.arm.state is not GuardState.PARKING)


@pytest.fixture
def rig():
    return Rig
