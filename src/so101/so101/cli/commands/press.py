"""`so101 press`: press on the table with a force, and wipe along it."""

from typing import Annotated

import typer

from so101.cli import options
from so101.cli.connection import Connection, Control
from so101.cli.signatures import Earlier
from so101.tasks.press import press


def command(
    arm: Connection,
    newtons: Annotated[float, typer.Argument(metavar="FORCE", help="The same as --force.")] = 3.0,
    force: Annotated[
        float | None, typer.Option(help="The force to press with, in newtons. Absent: 3.")
    ] = None,
    at: Annotated[
        tuple[float, float], typer.Option(metavar="X Y", help="Where to touch, in metres.")
    ] = (0.2, 0.0),
    wipe: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="DX DY", help="Slide this far and back while pressing, in metres."),
    ] = None,
    tool_speed: Annotated[
        float, typer.Option(help="The tool's speed in the wipe, in m/s."), Earlier("--speed")
    ] = 0.03,
    duration: Annotated[float, typer.Option(help="Seconds to press for, without --wipe.")] = 2.0,
    virtual_table: options.VirtualTableOption = None,
    virtual_stiffness: options.VirtualStiffnessOption = None,
    rate: options.RateOption = 100.0,
) -> None:
    """Find the table, and press on it with the fingertips under `hybrid` control."""
    force = newtons if force is None else force
    with arm.open(Control(rate=rate), arm.table_world(virtual_table, virtual_stiffness)) as session:
        session.result = result = press(session, force, at, wipe, tool_speed, duration)._asdict()
    text = "pressed with {force:.1f} N, within {force_rms_error:.1f} N RMS, as estimated"
    arm.show(result, text.format_map(result))
