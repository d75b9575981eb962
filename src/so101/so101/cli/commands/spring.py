"""`so101 spring`: hold the tool on a spring that you can push against."""

from enum import StrEnum
from typing import Annotated

import typer

from so101.cli import options
from so101.cli.connection import Connection, Control
from so101.tasks.guide import spring
from so101_description.clearance.scene import Triple


class SpringLaw(StrEnum):
    IMPEDANCE = "impedance"
    ADMITTANCE = "admittance"


def command(
    arm: Connection,
    stiffness: Annotated[float, typer.Option(help="The spring along every axis, in N/m.")] = 200.0,
    per_axis: Annotated[
        Triple | None, typer.Option(metavar="X Y Z", help="Instead, along each axis, in N/m.")
    ] = None,
    damping: Annotated[
        float | None, typer.Option(help="The damper, in N s/m. Absent: the law's own.")
    ] = None,
    tool_frame: Annotated[
        bool, typer.Option("--tool-frame", help="The axes are the tool's, not the base's.")
    ] = False,
    max_force: Annotated[
        float, typer.Option(help="The most that it pushes back with, in newtons.")
    ] = 15.0,
    controller: Annotated[SpringLaw, typer.Option(help="The control law.")] = SpringLaw.IMPEDANCE,
    duration: options.UntilEnterOption = None,
    rate: options.RateOption = 100.0,
) -> None:
    """Hold the tool where it is on a spring, which gives when you push it."""
    with arm.open(Control(rate=rate)) as session:
        along = per_axis or stiffness
        sprung = spring(session, along, damping, tool_frame, max_force, controller, duration)
        session.result = result = sprung._asdict()
    text = "pushed up to {furthest_mm:.0f} mm away, with up to {peak_force:.1f} N as estimated"
    arm.show(result, text.format_map(result))
