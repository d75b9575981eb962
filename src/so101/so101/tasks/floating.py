"""A leader arm that carries its own weight, and pushes back as the follower is pushed."""

import math
from contextlib import suppress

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
STILL, STILL_TIME, LONGEST_SINKING = 0.02, 0.3, 4.0  # [rad] in [s] counts as rest, and [s]
STIFF = "warning: the leader's torque is on; support it, and run `so101 release` with its port."


class Floating:
    """The law `guide` behind the leader's guard. A hand may have left it, so it is not dropped."""

    def __init__(self, leader: Arm, period: float) -> None:
        self._arm, self._target = leader, HoldTarget(leader.latest.position)
        profile = leader.profile
        profile = profile.with_gears(LEADER_GEARS) if profile.source == "stock" else profile
        self._controller = Controller("guide", profile, leader.limits, period)
        self._push = -math.inf, np.zeros(JOINT_COUNT)
        self.trouble = ""  # why its guard holds it instead

    def start(self) -> None:
        """Turn the leader's torque on."""
        try:
            self._arm.enable()
        except (So101Error, OSError) as error:
            raise So101Error(f"the leader cannot float: {error}") from None
        self._arm.guard.set_contact(self._controller.law.force_budget)

    def push(self, torque: Vector) -> None:
        """[N m] on the hand, from any thread."""
        self._push = self._arm.port.now(), torque

    def answer(self, reading: Reading) -> None:
        """Take each of the leader's readings, in the thread that owns its port."""
        (given_at, torque), arm, law = self._push, self._arm, self._controller.law
        assert isinstance(law, Guide)
        if not self.trouble:
            law.push = torque * (reading.time - given_at < STALE)
            arm.write(self._controller.step(reading, self._target, 0.0))
            self.trouble = "" if arm.state.moving else arm.reason

    def end(self) -> None:
        """Let the leader sink against its motors' own braking, and turn its torque off at rest."""
        is_limp = not self._arm.holding_torque
        try:
            if not (is_limp or self.trouble) and self._sink():
                with suppress(So101Error, OSError):
                    self._arm.release()
                    is_limp = True
        finally:  # a second Ctrl-C may cut the sinking short
            if not is_limp:
                say(STIFF)

    def _sink(self) -> bool:
        """Returns whether its guard let it."""
        say("Letting the leader sink, which takes a few seconds.")
        arm, port = self._arm, self._arm.port
        began = moved_at = port.now()
        rests_at = arm.read().position
        while port.now() < min(moved_at + STILL_TIME, began + LONGEST_SINKING):
            port.sleep_until(port.now() + self._controller.context.period)
            arm.write(position := arm.read().position)
            if not arm.state.moving:
                return False
            if np.abs(position - rests_at).max() > STILL:
                rests_at, moved_at = position, port.now()
        return True
