"""`so101 learn`: what the physics misses, from logs or by repeating a path."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from so101.cli import options, recordings
from so101.cli.profile_edit import EditedProfileOption, save_edited
from so101.session.opening import open_session
from so101.session.output import emit, progress, say
from so101.session.saving import saving_afterwards
from so101.tasks.repeat import repeat
from so101.tasks.track import read_target
from so101_controllers.targets.sampled import SampledTarget
from so101_description.errors import So101Error
from so101_description.files import check_writable, replacing
from so101_description.robot import JOINT_NAMES
from so101_description.servo.profile_file import load_profile
from so101_estimation.identification.learning import learn_residual

command = typer.Typer(no_args_is_help=True, help="Learn what the fitted physics misses.")


@command.command()
def residual(
    logs: recordings.LogsArgument,
    profile: EditedProfileOption,
    calibration: options.CalibrationOption = None,
    episode: recordings.EpisodeOption = None,
    units: recordings.UnitsOption = None,
    namespace: recordings.NamespaceOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Add a small, bounded torque to a fitted profile, where it wins on held-out motion."""
    fitted = load_profile(profile)
    if fitted.source == "stock":
        raise So101Error(f"{profile} holds stock values; run `so101 identify` or `so101 fit` first")
    check_writable(profile)
    read = recordings.read_all(logs, episode, units, calibration, namespace)
    with progress(f"Learning from {sum(log.duration for log in read):.0f} s") as advance:
        learned = learn_residual(read, fitted, advance)
    if learned.kept.any():
        save_edited(profile, learned.profile, [])
    joints = {
        name: {"before_mrad": 1000 * before, "after_mrad": 1000 * after, "kept": kept}
        for name, before, after, kept in zip(
            JOINT_NAMES, learned.before, learned.after, learned.kept, strict=True
        )
        if np.isfinite(before)
    }
    lines = [
        f"{name:14} {row['before_mrad']:6.2f} -> {row['after_mrad']:6.2f} mrad held out: "
        + ("kept" if row["kept"] else "dropped")
        for name, row in joints.items()
    ]
    lines += [] if learned.kept.any() else ["Nothing won, so the profile is unchanged."]
    emit({"kept": learned.kept.any(), "joints": joints}, "\n".join(lines), as_json)


@command.command()
def path(
    target: options.TargetArgument,
    out: Annotated[Path, typer.Option(help="Write the best corrected path to this target CSV.")],
    repeats: Annotated[int, typer.Option(min=1, max=50, help="Runs after the plain one.")] = 5,
    controller: options.ControllerOption = "pd",
    rate: options.RateOption = 100.0,
    speed: options.SpeedOption = 1.0,
    episode: recordings.EpisodeOption = None,
    units: recordings.UnitsOption = None,
    namespace: recordings.NamespaceOption = None,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Repeat a path, and bend it by each run's error. `so101 track` follows the result."""
    recordings.check_output(out, [target, profile])
    errors: list[float] = []
    best: SampledTarget | None = None

    def save() -> None:
        if best is not None:
            with replacing(out) as draft:
                rows, header = np.column_stack([best.time, best.position]), ("time", *JOINT_NAMES)
                np.savetxt(draft, rows, "%.6f", ",", header=",".join(header), comments="")
            say(f"Wrote {out}")

    connect = open_session(port, calibration, profile, controller, rate, ask=not yes)
    with saving_afterwards(save), connect as session:
        _, asked = read_target(session, target, speed, episode, units, namespace)
        if not asked.duration:
            raise So101Error(f"{target} is one pose, not a path; give two rows or more")
        for followed, error in repeat(session, asked, repeats):
            say(f"Run {len(errors)} of {repeats}: {error:.2f} mrad RMS")
            best = followed if error < min(errors, default=np.inf) else best
            errors.append(error)
    text = f"From {errors[0]:.2f} to {min(errors):.2f} mrad RMS, in run {np.argmin(errors)}"
    emit({"path": str(out), "rms_mrad": errors}, text, as_json)
