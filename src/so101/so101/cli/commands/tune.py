"""`so101 tune`: gains that hold up on arms around a profile."""

from typing import Annotated

import typer

from so101.cli import options
from so101.cli.profile_edit import (
    EditedProfileOption,
    NewProfileVoltageOption,
    profile_to_edit,
    save_edited,
)
from so101.session.output import emit, progress
from so101_controllers.laws import GAINS_SECTION, tuned_gains
from so101_description.errors import So101Error

FIRST_SEED = 1_000_000  # far from the seeds that the benchmarks score
WIDEST_SPREAD = 2.0


def command(
    profile: EditedProfileOption,
    controller: options.ControllerOption = "pd",
    arms: Annotated[int, typer.Option(min=1, max=200, help="Virtual arms to try each on.")] = 12,
    candidates: Annotated[int, typer.Option(min=1, max=2000, help="Sets of gains to try.")] = 40,
    spread: Annotated[
        float, typer.Option(help="How far the arms differ from the profile. 0: not at all.")
    ] = 1.0,
    seed: Annotated[int, typer.Option(min=0, help="Of the arms, paths and candidates.")] = 0,
    voltage: NewProfileVoltageOption = None,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Search for gains in simulation, and save them in the profile. No real arm moves."""
    from so101.trials.tuning import tune  # MuJoCo is slow to import
    from so101_hardware.virtual.arms import SHAPED, shapes_arm

    if not 0.0 <= spread <= WIDEST_SPREAD:
        raise So101Error(f"--spread {spread:g} is out of range; give 0 to {WIDEST_SPREAD:g}")
    arm = profile_to_edit(profile, voltage, model=model)
    tuned_gains(arm, controller)  # a damaged section is refused before the work
    first = FIRST_SEED + 1000 * seed
    with progress(f"Tuning {controller} on {arms} virtual arms") as advance:
        tuned = tune(controller, arm, range(first, first + arms), candidates, spread, advance)
    section = {**(arm.sections.get(GAINS_SECTION) or {}), controller: tuned.gains}
    save_edited(profile, arm.with_section(GAINS_SECTION, section))
    gains = ", ".join(f"{name} {value:g}" for name, value in tuned.gains.items())
    text = f"Worst simulated cost: {tuned.default_cost:.2f} -> {tuned.cost:.2f} mrad, with {gains}"
    default = tuned.default_cost if tuned.default_cost < float("inf") else None
    result = {"gains": tuned.gains, "cost_mrad": tuned.cost, "default_cost_mrad": default}
    if shapes_arm(arm):
        result, text = {**result, "shaped_by_profile": True}, f"{text}\n{SHAPED}"
    emit(result, text, as_json, virtual=True)
