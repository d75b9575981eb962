"""For commands that add a measurement to a profile."""

from pathlib import Path
from typing import Annotated

import typer

from so101.session.output import say
from so101_description.errors import So101Error
from so101_description.files import check_writable
from so101_description.servo.profile import Profile, stock_profile
from so101_description.servo.profile_file import load_profile, save_profile

EditedProfileOption = Annotated[
    Path, typer.Option("--profile", help="The profile to update; the old file is kept as .bak.")
]
NewProfileVoltageOption = Annotated[
    float | None,
    typer.Option(
        "--voltage",
        min=4.0,
        max=15.0,
        help="Supply [V], if the profile is new: it starts as stock.",
    ),
]


def profile_to_edit(path: Path, voltage: float | None) -> Profile:
    check_writable(path)
    if path.exists():
        return load_profile(path)
    if voltage is None:
        raise So101Error(
            f"there is no profile {path}; make one with `so101 identify`, "
            "or add --voltage with the arm's supply to start from stock values"
        )
    return stock_profile(voltage)


def save_edited(path: Path, profile: Profile, warnings: list[str]) -> None:
    backup = save_profile(path, profile)
    for warning in warnings:
        say(f"warning: {warning}")
    say(f"Saved in {path}" + (f"; the old file is {backup}." if backup else "."))
