"""`so101 identify`: measure this arm."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from so101.cli import options, recordings
from so101.reports.fit_summary import earlier_profile, fit_result, fit_text, save_fit
from so101.session.output import emit, progress, say
from so101.tasks.identify import excite, fit_and_validate
from so101_description.clearance.scene_file import load_scene
from so101_estimation.identification.conditions import Conditions
from so101_estimation.identification.excitation import DEFAULT_SECONDS


def command(
    out: Annotated[Path, typer.Option(help="Write the profile here.")],
    record: Annotated[
        Path | None, typer.Option(help="Write the log here. Absent: a new CSV beside the profile.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="Excite for at most this long.")] = DEFAULT_SECONDS,
    scene: Annotated[Path | None, typer.Option(help="The table and obstacles to avoid.")] = None,
    payload: recordings.PayloadOption = None,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Excite the arm, fit its profile, and validate the fit. The arm needs its whole reach."""
    given, base = Conditions(payload=payload), earlier_profile(profile, out)
    record = record or _unused_log_name(out)
    recordings.check_output(record, [out, profile, scene])
    try:
        with progress(f"Exciting the arm for up to {seconds:.0f} s") as advance:
            recording = excite(
                port,
                calibration,
                base if profile else None,
                seconds=seconds,
                scene=load_scene(scene) if scene else None,
                ask=not yes,
                save_to=record,
                progress=advance,
            )
    finally:
        if record.exists():
            say(f"The log is in {record}; `so101 fit` can read it")
    with progress("Fitting") as advance:
        found = fit_and_validate(recording, base, given, advance)
    save_fit(out, found.fit)
    result = {
        "profile": str(out),
        "log": str(record),
        "seconds": found.log.duration,
        "validation_rms_mrad": 1000 * found.validation.rms,
        "goal_rms_mrad": 1000 * found.validation.goal_rms,
        **fit_result(found.fit),
    }
    verdict = (
        "On motion that it did not fit, the profile predicts the arm within "
        "{validation_rms_mrad:.2f} mrad RMS; the goal is {goal_rms_mrad:.1f} off."
    )
    emit(result, f"{fit_text(found.fit)}\n{verdict.format_map(result)}", as_json)


def _unused_log_name(out: Path) -> Path:
    suffixes = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    names = (out.with_name(f"{out.stem}-log{suffix}.csv") for suffix in suffixes)
    return next(name for name in names if not name.exists())
