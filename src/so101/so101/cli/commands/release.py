"""`so101 release`: let go of an arm that was left holding."""

from contextlib import closing
from typing import Annotated

import typer

from so101.cli.connection import Connection
from so101.session.opening import open_port
from so101.session.output import agrees, emit
from so101_description.errors import So101Error
from so101_description.robot import SO101
from so101_hardware.feetech.bus import Bus
from so101_hardware.feetech.serial_port import adapter_names
from so101_hardware.setup.calibration import load_calibration
from so101_hardware.setup.servo_setup import release_servos

NOT_REAL = (
    "Without --port only the virtual arm was released. A real arm is as it was, and may still "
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
    else:
        # Nothing is checked here: this must work on an arm that every other command refuses.
        known = load_calibration(arm.calibration) if arm.calibration else None
        with closing(open_port(arm.port, known, None)) as line:
            question = "The arm goes limp, and falls unless it is folded. Is it supported?"
            if not (arm.virtual or arm.yes or agrees(question)):
                raise So101Error("nothing was released, because there was no yes")
            release_servos(Bus(line), known.id.tolist() if known else SO101.ids)
    if not arm.virtual:
        arm.show({"released": True, "parked": park}, "Torque is off.")
    elif adapters := adapter_names():  # the flag was forgotten, so a script must not go on
        raise So101Error(NOT_REAL.format(" or ".join(adapters)), {"released": False})
    else:
        result = {"released": True, "parked": park, "virtual": True}
        emit(result, NOT_REAL.format("PORT"), arm.as_json)
