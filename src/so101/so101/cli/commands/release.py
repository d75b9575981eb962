"""`so101 release`: let go of an arm that was left holding."""

from typing import Annotated

import typer

from so101.cli.connection import Connection
from so101.session.output import agrees, emit
from so101.tasks.release import release, stop_wheels
from so101_description.errors import So101Error
from so101_hardware.feetech.serial_port import adapter_names

NOT_REAL = (
    "Without --port this concerns only the virtual arm. A real arm is as it was, and may still "
    "have torque: run `so101 release --port {}`"
)


def command(
    arm: Connection,
    park: Annotated[
        bool, typer.Option("--park", help="Fold the arm first, with whatever the jaw holds.")
    ] = False,
) -> None:
    """Turn the torque off. An arm that is not folded falls, so support it, or use --park."""
    if park:
        with arm.open() as session:
            session.engage()
            session.arm.guard.parks_with_object = True
    elif arm.port is not None:
        stop_wheels(arm.port)  # which cannot wait for an answer
        question = "The arm goes limp, and falls unless it is folded. Is it supported?"
        if not (arm.yes or agrees(question)):
            raise So101Error("nothing was released, because there was no yes")
        release(arm.port, arm.calibration, arm.model)
    if not arm.virtual:
        arm.show({"released": True, "parked": park}, "Torque is off.")
    elif adapters := adapter_names():  # the flag was forgotten, so a script must not go on
        raise So101Error(NOT_REAL.format(" or ".join(adapters)), {"released": False})
    else:
        result = {"released": True, "parked": park, "virtual": True}
        emit(result, NOT_REAL.format("PORT"), arm.as_json)
