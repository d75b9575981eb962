"""`so101 calibrate-base`: measure a LeKiwi's wheels with a tape."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from so101.cli.connection import Connection
from so101.cli.profile_edit import save_edited
from so101.session.output import ask, say
from so101.tasks.calibrate_base import calibrate_base
from so101.trials.driving import Tape
from so101_description.errors import So101Error
from so101_description.model.wheels import with_wheels
from so101_description.robot import Vector
from so101_description.servo.profile_file import check_profile_output, load_profile

MARK = "Mark the floor where the back wheel touches it, and press Enter."
CAME_BACK = "How many cm ahead of the mark is that wheel, and how many to its left, as in 2.5 -1?"
WENT_ON = "How many cm is that wheel from the mark?"


def command(
    arm: Connection,
    out: Annotated[
        Path | None,
        typer.Option(help="The profile to put them in. Absent: --profile, or the robot's."),
    ] = None,
    length: Annotated[float, typer.Option(help="How far each run goes, in metres.")] = 1.5,
) -> None:
    """Drive four short runs, and fit the wheels' radii and track to what you measure.

    The base needs --length of clear floor ahead of it and to its left.
    """
    if (out := out or arm.profile) is None:
        raise So101Error("the wheels are kept in a profile; give --out FILE, which may be new")
    check_profile_output(out, arm.virtual)
    kept = load_profile(out).as_model(arm.on_wheels().model) if out.exists() else arm.known
    with arm.on_wheels().open() as session:
        session.confirm(f"The base drives {length:g} m ahead and to its left. Is that floor clear?")
        tape = Tape(session) if arm.virtual else None
        steps = (tape.prepare, tape.measure) if tape else (_prepare, _measure)
        fit = calibrate_base(session, length, *steps)
        profile = kept or replace(session.arm.profile, virtual=arm.virtual)
    profile = replace(
        profile, spec=session.arm.profile.spec, virtual=profile.virtual or arm.virtual
    )
    result = {
        "profile": str(out),
        "radii": fit.wheels.radii,
        "distance": fit.wheels.distance,
        "miss_before_cm": 100 * fit.miss_before,
        "miss_cm": 100 * fit.miss,
    }
    radii = ", ".join(f"{1000 * radius:.2f}" for radius in fit.wheels.radii)
    text = (
        f"The wheels' radii are {radii} mm, {1000 * fit.wheels.distance:.1f} mm from the middle. "
        "Odometry missed the tape by {miss_before_cm:.1f} cm RMS, and now by {miss_cm:.1f} cm."
    )
    arm.show(
        result, text.format_map(result), lambda: save_edited(out, with_wheels(profile, fit.wheels))
    )


def _prepare(number: int, count: int) -> None:
    ask(f"Run {number} of {count}. {MARK}", skippable=False)


def _measure(came_back: bool) -> Vector:
    count = 2 if came_back else 1
    while True:
        answer = ask(CAME_BACK if came_back else WENT_ON, skippable=False)
        numbers = re.findall(r"[-+]?\d*[.,]?\d+", answer.replace("−", "-").replace(", ", " "))
        if len(numbers) == count and not re.search("[a-z]", answer.replace("cm", "")):
            return np.array([float(number.replace(",", ".")) for number in numbers]) / 100
        say(f"Give {'two numbers' if came_back else 'one number'}, in centimetres.")
