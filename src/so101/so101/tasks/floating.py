"""A leader arm that carries its own weight, and pushes back as the follower is pushed."""

import math

import numpy as np

from so101.session.output import say
from so101_controllers.controller import Controller
from so101_controllers.laws.touch.guide import Guide
from so101_controllers.targets.basic import HoldTarget
from so101_description.errors import So101Error
from so101_description.robot import JOINT_COUNT, Vector
from so101_description.servo.profile import LEADER_GEARS
from so101_description.servo.reading import Reading
from so101_hardware.arm import Arm

STALE = 0.1  # [s] after which a push that has not been renewed is dropped
STIFF = "warning: the leader's torque may still be on; `so101 release` with its port frees it."


class Floating:
    """The law `guide` behind the leader's own guard. Any trouble leaves the leader limp for good.

    Limp is safe for a leader: it is how one is used otherwise, and a hand is on it.
    """

    def __init__(self, leader: Arm, period: float) -> None:
        self._arm, self._target = leader, HoldTarget(leader.latest.position)
        profile = leader.profile
        profile = profile.with_gears(LEADER_GEARS) if profile.source == "stock" else profile
        self._controller = Controller("guide", profile, leader.limits, period)
        self._push, self._floats = (-math.inf, np.zeros(JOINT_COUNT)), False

    def start(self) -> None:
        """Turn the leader's torque on."""
        try:
            self._arm.enable()
        except (So101Error, OSError) as error:
            raise So101Error(f"the leader cannot float: {error}") from None
        self._arm.guard.set_contact(self._controller.law.force_budget)
        self._floats = True

    def push(self, torque: Vector) -> None:
        """[N m] on the hand, from any thread."""
        self._push = self._arm.port.now(), torque

    def answer(self, reading: Reading) -> None:
        """Take each of the leader's readings, in the thread that owns its port."""
        (given_at, torque), arm, law = self._push, self._arm, self._controller.law
        assert isinstance(law, Guide)
        if not self._floats:
            return
        law.push = torque * (reading.time - given_at < STALE)
        arm.write(self._controller.step(reading, self._target, 0.0))
        if not arm.state.moving:
            say(f"warning: the leader no longer floats, because {arm.reason}.")
            self.end()

    def end(self) -> None:
        """Turn the leader's torque off."""
        self._floats = False
        try:
            if self._arm.holding_torque:
                self._arm.release()
        except (So101Error, OSError):
            say(STIFF)
