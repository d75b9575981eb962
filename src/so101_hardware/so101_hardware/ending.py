"""The arm's side of ending work, for a session and the hardware node alike."""

import shlex
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from so101_description.robot import JOINT_COUNT
from so101_hardware.arm import Arm
from so101_hardware.feetech.port import is_virtual
from so101_hardware.guard import GuardState
from so101_hardware.setup.survey import joint_names

PAUSE_BEFORE_PARKING = 1.0  # [s] after Ctrl-C, for a second one
FALLEN = 0.03  # [m] a tool that is this far below where its hold began has not been held


class Condition(NamedTuple):
    """How the servos themselves say that the arm is left."""

    text: str
    limp: bool = False  # every servo has confirmed that its torque is off
    holding: bool = False  # every one has confirmed its torque, and the arm has not fallen


def condition_of(arm: Arm) -> Condition:
    """Secure the arm, and then ask each servo."""
    arm.secure()
    condition = _of_joints(arm)
    if arm.base and arm.base.doubt:
        return Condition(f"{arm.base.doubt}. {condition.text}")
    if arm.base and arm.base.has_driven:
        return condition._replace(text=f"The base has stopped. {condition.text}")
    return condition


def _of_joints(arm: Arm) -> Condition:
    torque = arm.torque_states()
    port = "" if is_virtual(arm.port) else f" --port {shlex.quote(arm.port.name)}"
    support = f"support it, then run `so101 release{port}`"
    silent, off = ([j for j in range(JOINT_COUNT) if torque[j] is state] for state in (None, False))
    if len(silent) == JOINT_COUNT:
        return Condition(
            "No servo answers. Without power the arm has fallen, and with power it keeps its last "
            f"goals: {support} once the servos answer, or switch the power off"
        )
    if len(off) == JOINT_COUNT:
        return Condition("Torque is off", limp=True)
    doubts = [f"{joint_names(silent)} gives no answer, and may be limp"] if silent else []
    doubts += [f"{joint_names(off)} has no torque"] if off else []
    if (drop := arm.guard.drop) > FALLEN:
        doubts.insert(0, f"The arm has fallen by {np.round(100 * drop):.0f} cm")
        return Condition(f"{'; '.join(doubts)}. Torque is on where it now lies: {support}")
    if doubts:
        others = "; the other joints are still holding" if True in torque else ""
        return Condition(f"Part of the arm is not held: {'; '.join(doubts)}{others}: {support}")
    return Condition(f"The arm is still holding: {support}", holding=True)


def wind_down(
    arm: Arm,
    cycle: Callable[[], object],
    start_parking: Callable[[], None],
    tell: Callable[[str], None],
    stopped_by: Callable[[], str | None],
    insisted: Callable[[], bool],
) -> None:
    """Park and release, or else leave the arm holding, with the cause in `arm.reason`.

    A stop, before the park or during it, holds the arm at once and earns one pause, in which a
    second Ctrl-C calls the park off.
    """
    paused = False

    def is_interrupted() -> bool:
        return insisted() or (not paused and stopped_by() is not None)

    while arm.holding_torque and arm.state is not GuardState.FAULT:
        if insisted():
            arm.hold("a second stop called the park off")
            return
        if is_interrupted() and not arm.guard.object_in_jaw:
            arm.hold(f"stopped by {stopped_by()}")
            paused, until = True, arm.port.now() + PAUSE_BEFORE_PARKING
            tell("Stopped. The arm parks in a second; press Ctrl-C again to leave it holding.")
            while arm.port.now() < until and not insisted():
                cycle()
            continue
        start_parking()
        while arm.state is GuardState.PARKING and not is_interrupted():
            cycle()
        if arm.state is not GuardState.PARKING:
            return
        arm.hold(f"stopped by {stopped_by()}")
        paused |= arm.guard.object_in_jaw
