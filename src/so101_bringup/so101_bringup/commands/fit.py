"""`so101 fit`: a profile from recordings."""

from pathlib import Path
from typing import Annotated

import typer

from so101_bringup import options, recordings
from so101_bringup.output import emit, progress
from so101_bringup.reports.fit_summary import earlier_profile, fit_result, fit_text, save_fit
from so101_estimation.identification.conditions import Conditions
from so101_estimation.identification.fit import fit_profile
from so101_estimation.logs import read_logs


def command(
    logs: Annotated[
        list[Path], typer.Argument(help="Log CSVs or folders of them, LeRobot datasets, rosbags.")
    ],
    out: Annotated[Path, typer.Option(help="Write the profile here.")],
    profile: Annotated[
        Path | None,
        typer.Option(help="Keep this profile's zero corrections and sections. Absent: --out's."),
    ] = None,
    calibration: options.CalibrationOption = None,
    episode: recordings.EpisodeOption = None,
    units: recordings.UnitsOption = None,
    namespace: recordings.NamespaceOption = None,
    p: Annotated[int | None, typer.Option("--p", help="The servos' P gain, if not logged.")] = None,
    voltage: Annotated[float | None, typer.Option(help="The supply [V], if not logged.")] = None,
    acceleration: recordings.AccelerationOption = None,
    payload: recordings.PayloadOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Fit the joint equation to recordings of one arm."""
    given = Conditions(p, acceleration, voltage, payload)
    paths = [file for path in logs for file in _files_in(path)]
    recordings.check_output(out, paths)
    base, limits = earlier_profile(profile, out), recordings.limits_of(calibration)
    read = [log for path in paths for log in read_logs(path, episode, units, limits, namespace)]
    with progress(f"Fitting {sum(log.duration for log in read):.0f} s of motion") as advance:
        fit = fit_profile(read, base, given, advance)
    save_fit(out, fit)
    ramps = {log.name: ramp for log, ramp in zip(read, fit.ramps, strict=True)}
    lines = [
        f"Ramp {ramp or 'off'} in {_some([name for name in ramps if ramps[name] == ramp])}."
        for ramp in sorted({ramp for ramp in fit.ramps if ramp is not None})
    ]
    if not lines and acceleration is None:
        lines = ["The motion is too gentle to show the firmware ramp."]
    result = {"profile": str(out), **fit_result(fit), "ramps": ramps}
    emit(result, "\n".join([fit_text(fit), *lines]), as_json)


def _files_in(path: Path) -> list[Path]:
    """The CSV files of a plain folder; anything else stands for itself."""
    if not path.is_dir() or (path / "meta").is_dir() or (path / "metadata.yaml").is_file():
        return [path]
    return sorted(file for file in path.iterdir() if file.suffix.lower() == ".csv") or [path]


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
