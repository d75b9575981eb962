"""`so101 calibrate`: find each joint's range, and store it in the servos and in LeRobot's file."""

import math
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.table import Table

from so101.cli import options
from so101.cli.tooling import enter_was_pressed, live_table, table
from so101.session.interrupts import undisturbed
from so101.session.output import agrees, ask, emit, say
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output
from so101_description.robot import JOINT_NAMES, SO101, TICK, WRIST_ROLL, Vector
from so101_hardware.cycle import Cycle
from so101_hardware.feetech.bus import Bus
from so101_hardware.feetech.port import Port
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.setup.calibration import (
    Calibration,
    calibration_path,
    is_virtual,
    load_calibration,
)
from so101_hardware.setup.commissioning import USUAL_SPANS, Sweep, commit_calibration, require_limp
from so101_hardware.setup.survey import Survey, joint_names

PERIOD, SHOW_EVERY = 0.01, 10  # [s]; cycles
PAUSE = 4.0  # [s] with --yes, of no further travel once the ranges look complete
PATIENCE = 30.0  # [s] with --yes, of no further travel at all
PAUSE_TICKS = 10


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
        if path != Path(calibration).expanduser():  # LeRobot's folder, which may be new
            path.parent.mkdir(parents=True, exist_ok=True)
        check_output(path, FileKind.CALIBRATION)
    asking = bool(port) and not yes
    with closing(SerialPort(port) if port else _virtual_arm_in_a_hand()) as line:
        bus = Bus(line)
        survey = Survey(bus, adopted.id.tolist() if adopted else SO101.ids)
        survey.check()
        require_limp(survey)
        question = f"Replace the calibration in the servos on {line.name} with {path}?"
        if adopted and asking and not agrees(question):
            raise So101Error("nothing was written, because there was no yes")
        new = adopted or _sweep(line, survey.raw_calibration(), asking)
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
    cycle = Cycle(line, old)
    sweep = Sweep(old, cycle.read_all().position)
    ending = "press Enter" if asking else f"hold still for {PAUSE:g} s"
    say(f"Move each joint gently to both of its stops, then {ending}.")
    finished = enter_was_pressed if asking else _pause_detector(line, sweep)
    with live_table() as show:
        while not finished():
            for _ in range(SHOW_EVERY):
                line.sleep_until(line.now() + PERIOD)
                sweep.add(cycle.read().position)
                if cycle.silent:
                    raise So101Error(
                        f"{joint_names(cycle.silent)} stopped answering, so nothing was written; "
                        "check the cables, and calibrate again"
                    )
            show(_travel(sweep))
    new = sweep.calibration()
    if short := [j for j, done in enumerate(sweep.complete) if not done and j != WRIST_ROLL]:
        say(
            f"warning: {joint_names(short)} travelled less than on other arms. A joint's zero is "
            "the middle of its range, so calibrate again if it did not reach both stops."
        )
    if new.roll_is_unswept:
        say("wrist_roll did not go from stop to stop, so its zero is the pose in which it began.")
    return new


def _pause_detector(line: Port, sweep: Sweep) -> Callable[[], bool]:
    span, since = sweep.span, line.now()

    def paused() -> bool:
        nonlocal span, since
        if (sweep.span - span).max() > PAUSE_TICKS:
            span, since = sweep.span, line.now()
        return line.now() - since > (PAUSE if all(sweep.complete) else PATIENCE)

    return paused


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
    from so101_hardware.virtual import JointHand, LockStepPort, VirtualArm

    arm = VirtualArm(calibrated=False, start="zero")

    def to_both_stops(time: float) -> Vector:
        swing = 1.2 * np.sin(2 * np.pi * min(time / 12.0, 1.0))
        return swing * np.maximum(arm.stops.upper, -arm.stops.lower)

    arm.add(JointHand(to_both_stops))
    return LockStepPort(arm)
