"""`so101 learn`: what the physics misses, from logs or by repeating a path."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from so101.cli import options, recordings
from so101.cli.connection import Connection, Control
from so101.cli.profile_edit import EditedProfileOption, save_edited
from so101.cli.results import deliver
from so101.cli.signatures import expanded
from so101.session.interrupts import undisturbed
from so101.session.output import progress, say
from so101.session.saving import saving_if_stopped
from so101.tasks.repeat import MOST_REPEATS, learn_path
from so101.tasks.results import Learned
from so101.tasks.track import read_target
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output
from so101_description.robot import JOINT_NAMES
from so101_description.servo.profile_file import check_profile_output, load_profile
from so101_estimation.identification.learning import learn_residual
from so101_estimation.logs import write_path

command = typer.Typer(no_args_is_help=True, help="Learn what the fitted physics misses.")


@command.command()
@expanded
def residual(
    source: recordings.Source,
    logs: recordings.LogsArgument,
    profile: EditedProfileOption,
    as_json: options.JsonOption = False,
) -> None:
    """Add a small, bounded torque to a fitted profile, where it wins on held-out motion."""
    fitted = load_profile(profile).as_model(source.model)
    if fitted.source == "stock":
        raise So101Error(f"{profile} holds stock values; run `so101 identify` or `so101 fit` first")
    read = source.read_all(logs)
    virtual = any(log.virtual for log in read)
    check_profile_output(profile, virtual)
    with progress(f"Learning from {sum(log.duration for log in read):.0f} s") as advance:
        learned = learn_residual(read, fitted, advance)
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
    if left_out := [name for name in JOINT_NAMES if name not in joints]:
        lines.append(f"Left out, as no log shows them following goals: {', '.join(left_out)}.")
    lines += [] if learned.kept.any() else ["Nothing won, so the profile is unchanged."]
    result, text = {"kept": learned.kept.any(), "joints": joints}, "\n".join(lines)

    def save() -> None:
        if learned.kept.any():
            save_edited(profile, learned.profile)

    deliver(save, result, text, as_json, virtual)


@command.command()
@expanded
def path(
    arm: Connection,
    control: Control,
    reading: recordings.Reading,
    target: options.TargetArgument,
    out: Annotated[Path, typer.Option(help="Write the best corrected path to this target CSV.")],
    repeats: Annotated[
        int, typer.Option(min=1, max=MOST_REPEATS, help="Runs after the plain one.")
    ] = 5,
    speed: options.SpeedOption = 1.0,
) -> None:
    """Repeat a path, and bend it by each run's error. `so101 track` follows the result."""
    check_output(out, FileKind.PATH, [target, control.like, *arm.files])
    so_far: list[Learned] = []

    def save() -> None:
        if so_far:
            write_path(out, so_far[-1].time, so_far[-1].position, arm.virtual)
            say(f"Wrote {out}")

    with saving_if_stopped(undisturbed()(save)), arm.open(control) as session:
        _, asked = read_target(session, target, speed, **reading.keywords)
        errors = learn_path(session, asked, repeats, so_far.append).rms_mrad
        session.result = result = {"path": str(out), "rms_mrad": errors}
    text = f"From {errors[0]:.2f} to {min(errors):.2f} mrad RMS, in run {np.argmin(errors)}"
    arm.show(result, text, save)
