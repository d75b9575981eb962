"""Whether the jaw holds something, also when an earlier program closed it."""

import math
from collections.abc import Callable

from so101_description.robot import GRIPPER, Vector
from so101_description.servo.reading import Reading
from so101_hardware.arm import Arm
from so101_hardware.guard.jaw import THINNEST

PRESSED = 0.012  # [rad] of gap: a jaw that is found pressed this hard may be holding something
BLOCKED = 0.03  # [rad] a jaw this far short of its target has more than usual friction in its way
NOISE = 0.005  # [rad] three ticks
NUDGE, NUDGE_TIME = 0.025, 0.2  # [rad] of gap, about 3 N; [s] in which an empty jaw closes by it


class JawWatch:
    """The guard sees only a firm squeeze, and a grip that is declared to it."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._found: Reading | None = None  # at torque-on, if the jaw was pressed and still is
        self._shortfall = math.nan  # [rad] by which the jaw is wider than its last target

    @property
    def is_blocked(self) -> bool:
        return self._shortfall > BLOCKED

    @property
    def may_hold(self) -> bool:
        return self._arm.guard.object_in_jaw or self._found is not None or self.is_blocked

    def take_over(self, reading: Reading) -> None:
        """Take the first reading after torque-on."""
        position = reading.position[GRIPPER]
        is_open = position > self._arm.limits.lower[GRIPPER] + THINNEST
        self._found = reading if is_open and position - reading.goal[GRIPPER] > PRESSED else None
        self._shortfall = math.nan

    def keep(self, goal: Vector, wanted: Vector, reading: Reading, gripping: bool) -> Vector:
        """`goal`, in which a grip that was found lasts until the jaw is sent somewhere else."""
        self._shortfall = reading.position[GRIPPER] - wanted[GRIPPER]
        if (found := self._found) is None:
            return goal
        if gripping or abs(wanted[GRIPPER] - found.position[GRIPPER]) > 2 * NOISE:
            self._found = None
            return goal
        goal = goal.copy()
        goal[GRIPPER] = found.goal[GRIPPER]
        return goal

    def confirm(self, cycle: Callable[[], object]) -> None:
        """In a hold, tell the guard of a found grip. Friction looks like one until it is nudged."""
        arm, guard = self._arm, self._arm.guard
        if (found := self._found) is None or guard.object_in_jaw:
            return
        guard.hold_jaw_at(found.goal[GRIPPER] - NUDGE)
        until = arm.port.now() + NUDGE_TIME
        while arm.port.now() < until:
            cycle()
        guard.hold_jaw_at(found.goal[GRIPPER])
        guard.grasping = bool(arm.read().position[GRIPPER] > found.position[GRIPPER] - NOISE)
        self._found = found if guard.grasping else None

    def relax(self) -> None:
        """In a hold, take the gap off a jaw that is seen to be empty, for the next program."""
        if self._shortfall < NOISE and not self.may_hold:
            self._arm.guard.hold_jaw_at(self._arm.read().position[GRIPPER])
