"""`so101 grip`: close the gripper to a force, or open it."""

from typing import Annotated

import typer

from so101.cli import options
from so101.cli.connection import Connection, Control
from so101.cli.signatures import Earlier
from so101.tasks.grip import grip, open_gripper
from so101.tasks.results import Gripped
from so101_description.errors import So101Error
from so101_description.robot import is_folded


def command(
    arm: Connection,
    force: Annotated[
        float | None, typer.Option(help="The force of each pad, in newtons. Absent: 3.")
    ] = None,
    mass: Annotated[
        float | None, typer.Option(help="Instead, squeeze twice as hard as this many kg need.")
    ] = None,
    open_to: Annotated[
        float | None, typer.Option("--open", help="Instead, let go and open this wide, in metres.")
    ] = None,
    jaw_speed: Annotated[
        float, typer.Option(help="The speed at which the pads close, in m/s."), Earlier("--speed")
    ] = 0.02,
    virtual_object: Annotated[
        float, typer.Option(help="The width of what the virtual jaw is handed, in metres, or 0.")
    ] = 0.025,
    rate: options.RateOption = 100.0,
) -> None:
    """Close the jaw until it presses with a force, and report the width that it holds."""
    if sum(value is not None for value in (force, mass, open_to)) > 1:
        raise So101Error("--force, --mass and --open exclude each other; give one")
    with arm.open(Control(rate=rate)) as session:
        session.stay = not is_folded(session.position)
        if open_to is None:
            jaw = grip(session, force, mass, jaw_speed, virtual_object)
        else:
            jaw = Gripped("open", open_gripper(session, open_to), None)
        # Parking would drop the object, or close the jaw again.
        session.stay |= jaw.holding or open_to is not None
        session.result = result = jaw._asdict()
    if jaw.state == "empty":
        raise So101Error(
            "the jaw closed on nothing; open it, and put the object between the pads", result
        )
    held = f" with {jaw.force:.1f} N" if jaw.holding else ""
    arm.show(result, f"{jaw.state}: {1000 * jaw.width:.1f} mm{held}")
