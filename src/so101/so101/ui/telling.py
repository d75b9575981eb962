"""A snapshot, in the words and the units of the page."""

import math
from typing import Any

import numpy as np

from so101.session.snapshot import Snapshot
from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.laws.touch.grasp import width_at
from so101_description.robot import GRIPPER, JOINT_NAMES, SO101, Vector

STOPPED = "the motion was stopped"  # the guard's reason, when it does not know who did that
MOVING_SPEED = 0.1  # [rad/s] above the noise of the servos' own figure
DRIVING_SPEED = 0.02  # [m/s] or [rad/s] of a base, above the flicker of its encoders


def setting(snapshot: Snapshot) -> dict[str, Any]:
    """What stays the same while a page is open."""
    kind = "arm" if snapshot.spec == SO101 else snapshot.spec.name
    arm = f"{'Virtual' if snapshot.simulated else 'Real'} {kind}"
    arm += f" on {snapshot.port}" if snapshot.port else ""
    lower, upper = (_rounded(np.degrees(end), 0) for end in snapshot.limits)
    return {
        "arm": arm,
        "virtual": snapshot.simulated,
        "joints": JOINT_NAMES,
        "wheels": snapshot.base is not None,
        "lower_deg": lower,
        "upper_deg": upper,
    }


def state(snapshot: Snapshot, kinematics: Kinematics, doing: str, stopped: str) -> dict[str, Any]:
    """`doing` is the work that the page asked for, and `stopped` why it last ended some."""
    reading, base = snapshot.reading, snapshot.base
    tone, title, why = _condition(snapshot, doing, stopped)
    return {
        "tone": tone,
        "title": title,
        "why": why,
        "time": reading.time,
        "angle_deg": _rounded(np.degrees(reading.position), 1),
        "tool_mm": _rounded(1000 * kinematics.base_from_tool(reading.position)[:3, 3], 1),
        "jaw_mm": round(1000 * max(width_at(float(reading.position[GRIPPER])), 0.0), 1),
        "force": round(float(np.linalg.norm(snapshot.tool_force)), 1),
        "error_mrad": _rounded(1000 * (reading.position - snapshot.target), 1),
        "load_percent": _rounded(100 * reading.load, 1),
        "temperature_c": _rounded(reading.temperature_c, 0),
        "voltage": _rounded(reading.voltage, 1),
        "base": base and [*_rounded(100 * base.pose[:2], 0), round(math.degrees(base.pose[2]))],
    }


def _condition(snapshot: Snapshot, doing: str, stopped: str) -> tuple[str, str, str]:
    held = " The jaw holds something." * snapshot.holds_object
    if snapshot.status == "fault":
        how = "holding" if snapshot.powered else "torque off"
        return "fault", f"Fault, {how}", f"{sentence(snapshot.reason)} Look at it, then reset."
    if snapshot.base and np.abs(snapshot.base.velocity).max() > DRIVING_SPEED:
        return "moving", "Driving", "It does not see obstacles or edges." + held
    if snapshot.unwell:
        title = "Parking" if snapshot.status == "parking" else "Holding"
        return "fault", title, sentence(snapshot.unwell) + held
    if doing and snapshot.status in ("off", "holding"):
        return "moving", doing, "The arm stands still while that is worked out."
    if snapshot.status == "off":
        return "off", "Off", "The torque is off, and the arm is limp. A motion turns it on."
    if snapshot.status == "parking":
        return "moving", "Parking", "It folds, and then turns its torque off."
    if snapshot.status == "holding":
        reason = stopped if stopped and snapshot.reason == STOPPED else snapshot.reason
        return "holding", "Holding", sentence(reason or "an earlier program left it so") + held
    if snapshot.law == "guide":
        return "moving", "Floating", "Move it by hand." + held
    way = " This is LeRobot's way." * (snapshot.law == "direct")
    if doing or len(snapshot.plan) or np.abs(snapshot.reading.velocity).max() > MOVING_SPEED:
        return "moving", doing or "Moving", f"The torque is on.{way}{held}"
    return "holding", "Holding", f"It keeps to its target, with the torque on.{way}{held}"


def sentence(text: str) -> str:
    """A joint's name keeps its spelling."""
    text = text.rstrip(".") + "."
    return text if text.startswith(JOINT_NAMES) else text[:1].upper() + text[1:]


def _rounded(values: Vector, digits: int) -> list[float]:
    return list(np.round(values, digits).tolist())
