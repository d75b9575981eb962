"""`so101 guide`: move the arm by hand, and record the path."""

from typing import Annotated

import typer

from so101.cli import options
from so101.cli.connection import Connection, Control
from so101.tasks.guide import guide


def command(
    arm: Connection,
    record: options.RecordOption = None,
    duration: options.UntilEnterOption = None,
    payload: Annotated[
        float, typer.Option(help="The mass that you will put into the jaw, in kg.")
    ] = 0.0,
    friction: Annotated[
        float, typer.Option(help="The share of friction to help with. Lower it if the arm creeps.")
    ] = 0.6,
    rate: options.RateOption = 100.0,
) -> None:
    """Let the arm float, so that you can move it by hand. `so101 track` replays its log."""
    with arm.open(Control(rate=rate)) as session, arm.recording(session, record):
        guided = guide(session, duration, payload, friction)
        session.result = result = {
            "duration_s": guided.log.duration,
            "range_rad": guided.range_rad,
            "record": record and str(record),
        }
    text = "guided for {duration_s:.1f} s, by up to {range_rad:.2f} rad"
    arm.show(result, text.format_map(result))
