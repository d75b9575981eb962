"""`so101 release`: let go of an arm that was left holding."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from so101.cli import options
from so101.cli.tooling import ask
from so101.session.opening import open_port, open_session
from so101.session.output import emit
from so101_description.errors import So101Error
from so101_hardware.feetech.bus import Bus
from so101_hardware.setup.calibration import load_calibration
from so101_hardware.setup.servo_setup import release_servos
from so101_hardware.setup.survey import DEFAULT_IDS


def command(
    park: Annotated[
        bool, typer.Option("--park", help="Fold the arm first, with whatever the jaw holds.")
    ] = False,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Turn the torque off. An arm that is not folded falls, so support it, or use --park."""
    if park:
        _park(port, calibration, profile, yes)
    else:
        # Nothing is checked here: this must work on an arm that every other command refuses.
        known = load_calibration(calibration) if calibration else None
        with closing(open_port(port, known, None)) as line:
            question = "The arm goes limp, and falls unless it is folded. Is it supported? [y/N]"
            if port and not yes and ask(question) not in ("y", "yes"):
                raise So101Error("nothing was released, because there was no yes")
            release_servos(Bus(line), known.id.tolist() if known else DEFAULT_IDS)
    emit({"released": True, "parked": park}, "Torque is off.", as_json)


def _park(port: str | None, calibration: str | None, profile: Path | None, yes: bool) -> None:
    with open_session(port, calibration, profile, ask=not yes) as session:
        session.engage()
        session.arm.guard.parks_with_object = True
