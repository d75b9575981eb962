"""`so101 calibrate`: find each joint's range, and store it in the servos and in LeRobot's file."""

import math
from contextlib import closing
from typing import Annotated

import numpy as np
import typer
from rich.table import Table

from so101.cli import options
from so101.cli.tooling import enter_was_pressed, live_table, table
from so101.session.interrupts import undisturbed
from so101.session.output import agrees, ask, emit, say
from so101.tasks.calibrate import PAUSE, check_destination, limp_calibration, sweep_ranges
from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES, TICK, Vector
from so101_hardware.feetech.bus import Bus
from so101_hardware.feetech.port import Port
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.setup.calibration import (
    Calibration,
    calibration_path,
    is_virtual,
    load_calibration,
)
from so101_hardware.setup.commissioning import USUAL_SPANS, Sweep, commit_calibration


def command(
    calibration: Annotated[
        str, typer.Option("--calibration", help="The file to write, or the arm's LeRobot id.")
    ],
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Store the existing file in the servos instead.")
    ] = False,
    leader: options.LeaderOption = False,
    port: options.PortOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Record each joint's range while you move the limp arm by hand."""
    role = "leader" if leader else "follower"
    path = calibration_path(calibration, role)
    adopted = load_calibration(path) if adopt else None
    if adopted and port and is_virtual(path):
        say(f"warning: {path} was made on the virtual arm, and fits no real one.")
    if not adopted:
        if port is None and path.exists() and not is_virtual(path):
            raise So101Error(f"without --port this calibrates the virtual arm; {path} is kept")
        check_destination(path, calibration)
    asking = bool(port) and not yes
    with closing(SerialPort(port) if port else _virtual_arm_in_a_hand()) as line:
        bus = Bus(line)
        old = limp_calibration(bus, adopted)
        question = f"Replace the calibration in the servos on {line.name} with {path}?"
        if adopted and asking and not agrees(question):
            raise So101Error("nothing was written, because there was no yes")
        new = adopted or _sweep(line, old, asking)
        with undisturbed():
            backup = commit_calibration(bus, new, None if adopted else path, virtual=not port)
            kept = f" The old file is {backup}." if backup else ""
            text = (
                f"The servos now hold {path}.{kept} Fold the arm, and switch their power off and "
                "on before you use it."
            )
            result = {"file": str(path), "backup": backup and str(backup), **new.to_dict()}
            emit(result, text, as_json, virtual=port is None)


def _sweep(line: Port, old: Calibration, asking: bool) -> Calibration:
    if asking:
        ask("Put each joint near the middle of its range, wrist_roll above all. Then press Enter.")
    ending = "press Enter" if asking else f"hold still for {PAUSE:g} s"
    say(f"Move each joint gently to both of its stops, then {ending}.")
    with live_table() as show:
        finished = enter_was_pressed if asking else None
        return sweep_ranges(line, old, finished, lambda sweep: show(_travel(sweep)))


def _travel(sweep: Sweep) -> Table:
    rows = [
        (name, f"{math.degrees(span * TICK):.0f}", f"{math.degrees(usual * TICK):.0f}", mark)
        for name, span, usual, complete in zip(
            JOINT_NAMES, sweep.span, USUAL_SPANS, sweep.complete, strict=True
        )
        for mark in ["enough" if complete else "go on"]
    ]
    return table(("joint", "travel °", "usual °", ""), rows)


def _virtual_arm_in_a_hand() -> Port:
    from so101_hardware.virtual import DEFAULT_ARM, JointHand, LockStepPort, named_arm

    arm = named_arm(DEFAULT_ARM, calibrated=False, start="zero")

    def to_both_stops(time: float) -> Vector:
        swing = 1.2 * np.sin(2 * np.pi * min(time / 12.0, 1.0))
        return swing * np.maximum(arm.stops.upper, -arm.stops.lower)

    arm.add(JointHand(to_both_stops))
    return LockStepPort(arm)
