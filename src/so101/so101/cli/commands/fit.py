"""`so101 fit`: a profile from recordings."""

from pathlib import Path
from typing import Annotated

import typer

from so101.cli import options, recordings
from so101.cli.profile_edit import save_edited
from so101.cli.results import deliver
from so101.reports.fit_summary import fit_result, fit_text
from so101.session.output import progress
from so101_description.servo.profile_file import check_profile_output, earlier_profile
from so101_estimation.identification.conditions import Conditions
from so101_estimation.identification.fit import fit_profile


def command(
    source: recordings.Source,
    logs: recordings.LogsArgument,
    out: Annotated[Path, typer.Option(help="Write the profile here.")],
    profile: Annotated[
        Path | None,
        typer.Option(help="Keep this profile's zero corrections and sections. Absent: --out's."),
    ] = None,
    p: Annotated[
        int | None, typer.Option("--p", "-P", help="The servos' P gain, if not logged.")
    ] = None,
    voltage: Annotated[
        float | None, typer.Option(help="The supply in volts, if not logged.")
    ] = None,
    acceleration: recordings.AccelerationOption = None,
    payload: recordings.PayloadOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Fit the joint equation to recordings of one arm."""
    given = Conditions(p, acceleration, voltage, payload)
    check_profile_output(out, False, recordings.files_in(logs))
    read = source.read_all(logs)
    virtual = any(log.virtual for log in read)
    base = earlier_profile(profile, out, virtual)
    with progress(f"Fitting {sum(log.duration for log in read):.0f} s of motion") as advance:
        fit = fit_profile(read, base, given, advance)
    ramps = {log.name: ramp for log, ramp in zip(read, fit.ramps, strict=True)}
    lines = [
        f"Ramp {ramp or 'off'} in {_some([name for name in ramps if ramps[name] == ramp])}."
        for ramp in sorted({ramp for ramp in fit.ramps if ramp is not None})
    ]
    if not lines and acceleration is None:
        lines = ["The motion is too gentle to show the firmware ramp."]
    result = {"profile": str(out), **fit_result(fit), "ramps": ramps}
    text = "\n".join([fit_text(fit), *lines])
    deliver(lambda: save_edited(out, fit.profile), result, text, as_json, virtual)


def _some(names: list[str]) -> str:
    return "; ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
