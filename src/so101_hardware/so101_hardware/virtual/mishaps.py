"""Faults written as text, KIND[:JOINT][=VALUE][@SECONDS], for the command line and launch files."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from so101_hardware.feetech import registers as reg
from so101_hardware.virtual.arm import VirtualArm, joint_index
from so101_hardware.virtual.faults import SimulationError, require_within
from so101_hardware.virtual.hands import Push

POLL_PERIOD = 0.01  # [s] between looks at whether the torque has come on
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_FORM = re.compile(rf"([a-z-]+)(?::(\w+))?(?:=({_NUMBER}(?:,{_NUMBER})*))?(?:@({_NUMBER}))?")


def _obstruct(arm: VirtualArm, joint: str, angle: float) -> None:
    is_below = arm.true_position()[joint_index(joint)] <= angle
    arm.block(joint, **{"upper" if is_below else "lower": angle})


def _reflash(arm: VirtualArm, joint: str, minor: float) -> None:
    arm.servo(joint).store({reg.FIRMWARE_MINOR: int(minor)})


def _push(arm: VirtualArm, _: None, *values: float) -> None:
    arm.add(Push(np.array(values[:3]), duration=values[3]))


class _Kind(NamedTuple):
    usage: str  # says whether it takes a joint: ":JOINT" must be given, "[:JOINT]" may be
    action: Callable[..., Any]  # of the arm, the joint and the values
    ranges: tuple[tuple[float, float], ...] = ()  # of the values


_KINDS = {
    "silent": _Kind("silent:JOINT", VirtualArm.silence),
    "reboot": _Kind("reboot[:JOINT]", VirtualArm.reboot),
    "brown-out": _Kind("brown-out[:JOINT]=SECONDS", lambda a, j, s: a.brown_out(s, j), ((0, 1e4),)),
    "unplug": _Kind("unplug", lambda arm, _: arm.unplug()),
    "voltage": _Kind("voltage=VOLTS", lambda arm, _, volts: arm.set_voltage(volts), ((1, 25),)),
    "heat": _Kind("heat[:JOINT]=CELSIUS", lambda a, j, c: a.set_temperature(c, j), ((-20, 150),)),
    "overload": _Kind("overload:JOINT", VirtualArm.trip_overload),
    "obstacle": _Kind("obstacle:JOINT=RADIANS", _obstruct, ((-3.2, 3.2),)),
    "firmware": _Kind("firmware:JOINT=MINOR", _reflash, ((0, 254),)),
    "push": _Kind("push=FX,FY,FZ,SECONDS", _push, (*[(-100, 100)] * 3, (0, 1e6))),
}
FAULT_USAGE = ", ".join(kind.usage for kind in _KINDS.values())


def schedule_fault(arm: VirtualArm, text: str) -> None:
    """Cause a fault now, or with "@SECONDS" that long after the arm or its wheels get torque."""
    match = _FORM.fullmatch(text.strip().lower())
    if not match or match[1] not in _KINDS:
        raise SimulationError(
            f"cannot read the fault {text!r}; write one of {FAULT_USAGE}, then optionally @SECONDS"
        )
    kind, joint = _KINDS[match[1]], match[2]
    if joint is not None:
        arm.servo(joint_index(joint) if kind.action is _obstruct else joint)  # refuses a wrong name
    values = [float(value) for value in match[3].split(",")] if match[3] else []
    takes_joint, needs_joint = ":JOINT" in kind.usage, kind.usage.startswith(f"{match[1]}:")
    if len(values) != len(kind.ranges) or not (needs_joint <= (joint is not None) <= takes_joint):
        raise SimulationError(f"cannot read the fault {text!r}; write it as {kind.usage}")
    for value, (low, high) in zip(values, kind.ranges, strict=True):
        require_within(f"a value of the fault {text!r}", value, low, high)

    def happen() -> None:
        kind.action(arm, joint, *values)

    if match[4] is None:
        happen()
        return
    delay = float(match[4])
    require_within(f"the time of the fault {text!r}", delay, 0.0, 1e6, "s")

    groups = arm.servos, arm.base.servos if arm.base else []

    def await_torque() -> None:
        if any(servos and all(one[reg.TORQUE_ENABLE] for one in servos) for servos in groups):
            arm.at(arm.time + delay, happen)
        else:
            arm.at(arm.time + POLL_PERIOD, await_torque)

    await_torque()
