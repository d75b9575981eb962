"""`so101 probe`: one joint's step response, sag and stiffness at chosen gains."""

from itertools import product
from pathlib import Path
from typing import Annotated, cast

import typer

from so101.cli import destinations
from so101.cli.connection import Connection
from so101.session.interrupts import undisturbed
from so101.session.opening import open_port
from so101.session.output import say
from so101.session.saving import saving_if_stopped
from so101.tasks.probe import Probe, check_probe, probe
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output
from so101_description.robot import JOINT_NAMES
from so101_description.servo.profile import ServoSettings
from so101_hardware.setup.calibration import load_calibration

MOST_SETTINGS = 6  # each takes about 20 s
Gains = list[int] | None


def command(
    arm: Connection,
    joint: Annotated[str, typer.Argument(help=", ".join(JOINT_NAMES))],
    p: Annotated[
        Gains,
        typer.Option("--p", "-P", help="The servos' P gain. Repeat it to compare. Absent: 16."),
    ] = None,
    i: Annotated[Gains, typer.Option("--i", "-I", help="Their I gain. Absent: 0.")] = None,
    d: Annotated[Gains, typer.Option("--d", "-D", help="Their D gain. Absent: 32.")] = None,
    step: Annotated[
        float,
        typer.Option(
            parser=destinations.angle, metavar="ANGLE", help="The step, in radians or as 5deg."
        ),
    ] = 0.1,
    out: Annotated[Path | None, typer.Option(help="The page. Absent: probe-JOINT.html.")] = None,
) -> None:
    """Measure one joint at each combination of P, I and D, then restore the servos' gains."""
    from so101.reports.probe_report import figures_of, probe_report, table_of
    from so101_hardware.virtual import LockStepPort  # MuJoCo and Matplotlib are slow to import

    if joint not in JOINT_NAMES:
        raise So101Error(f"no joint is named {joint!r}; choose from {', '.join(JOINT_NAMES)}")
    usual = ServoSettings()
    gains = product(p or [usual.p], i or [usual.i], d or [usual.d])
    combinations = [ServoSettings(*three) for three in dict.fromkeys(gains)]
    if len(combinations) > MOST_SETTINGS:
        raise So101Error(f"that is {len(combinations)} combinations; give at most {MOST_SETTINGS}")
    for settings in combinations:
        check_probe(settings, step)
    index, out = JOINT_NAMES.index(joint), out or Path(f"probe-{joint}.html")
    check_output(out, FileKind.PAGE, arm.files)
    ranges = load_calibration(arm.calibration) if arm.calibration else None
    known, scene = arm.known, arm.surroundings
    world = arm.table_world(None, None) if scene else None
    device = (
        arm.port or cast(LockStepPort, open_port(None, ranges, known, world, model=arm.model)).arm
    )

    probes: list[Probe] = []

    def save() -> None:
        if probes:
            probe_report(index, step, probes, arm.port).write(out)
            say(f"Wrote {out}")

    with saving_if_stopped(undisturbed()(save)):
        for settings in combinations:
            say(f"Probing {joint} at P {settings.p}, I {settings.i}, D {settings.d}")
            ask = not (arm.yes or probes)
            probes.append(
                probe(device, index, settings, step, ranges, known, ask, scene, arm.model, arm.seat)
            )
    say("The servos' gains are as they were.")
    runs = [
        {"p": one.settings.p, "i": one.settings.i, "d": one.settings.d, **figures_of(one)}
        for one in probes
    ]
    lines = [
        f"{row[0]:24}" + "".join(f"{cell:>19}" for cell in row[1:]) for row in table_of(probes)
    ]
    arm.show({"joint": joint, "report": str(out), "runs": runs}, "\n".join(lines), save)
