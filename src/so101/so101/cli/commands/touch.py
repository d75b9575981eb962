"""`so101 touch`: measure the table with guarded moves."""

from typing import Annotated

import typer

from so101.cli import options
from so101.cli.connection import Connection, Control
from so101.cli.signatures import Earlier
from so101.tasks.touch import HIGHEST, LOWEST, find_table


def command(
    arm: Connection,
    at: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="X Y", help="Where to touch, in metres. Absent: at three points."),
    ] = None,
    highest: Annotated[
        float, typer.Option(help="The height at which the fingertips start, in metres.")
    ] = HIGHEST,
    lowest: Annotated[
        float, typer.Option(help="The height at which they give up, in metres.")
    ] = LOWEST,
    tool_speed: Annotated[
        float, typer.Option(help="The tool's speed on the way down, in m/s."), Earlier("--speed")
    ] = 0.02,
    threshold: Annotated[
        float, typer.Option(help="The force that counts as a touch, in newtons.")
    ] = 1.5,
    virtual_table: options.VirtualTableOption = None,
    virtual_stiffness: options.VirtualStiffnessOption = None,
    rate: options.RateOption = 100.0,
) -> None:
    """Find the table by touch, and report its height and tilt in the arm's own frame."""
    with arm.open(Control(rate=rate), arm.table_world(virtual_table, virtual_stiffness)) as session:
        table = find_table(session, at, highest, lowest, tool_speed, threshold)
        session.result = result = table._asdict()
    tilt = "" if table.tilt_deg is None else f", tilted by {table.tilt_deg:.1f}°"
    arm.show(result, f"table: {table.table_height:.4f} m{tilt}")
