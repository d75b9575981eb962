"""For commands that add a measurement to a profile."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from so101.session.output import say
from so101_description.errors import So101Error
from so101_description.servo.profile import Profile, stock_profile
from so101_description.servo.profile_file import check_profile_output, load_profile, save_profile

EditedProfileOption = Annotated[
    Path, typer.Option("--profile", help="The profile to update; the old file is kept as .bak.")
]
NewProfileVoltageOption = Annotated[
    float | None,
    typer.Option(
        "--voltage",
        min=4.0,
        max=15.0,
        help="The supply in volts, if the profile is new: it starts as stock.",
    ),
]


def profile_to_edit(
    path: Path, voltage: float | None, virtual: bool = False, model: str | None = None
) -> Profile:
    """The profile that a measurement is added to. A `virtual` one never enters a real profile."""
    check_profile_output(path, virtual)
    if path.exists():
        return load_profile(path).as_model(model)
    if voltage is None:
        raise So101Error(
            f"there is no profile {path}; make one with `so101 identify`, "
            "or add --voltage with the arm's supply to start from stock values"
        )
    return replace(stock_profile(voltage, model), virtual=virtual)


def save_edited(path: Path, profile: Profile, warnings: Iterable[str] = ()) -> None:
    backup = save_profile(path, profile)
    for warning in warnings:
        say(f"warning: {warning}")
    say(f"Saved in {path}" + (f"; the old file is {backup}." if backup else "."))
