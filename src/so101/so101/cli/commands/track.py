"""`so101 track`: follow a path from a file."""

from typing import Annotated

import typer

from so101.cli import options, recordings
from so101.cli.connection import Connection, Control
from so101.cli.destinations import ApproachOption, by_joint
from so101.session.output import progress
from so101.tasks.scoring import rms, tool_errors_mm
from so101.tasks.track import check_streaming, read_target, track
from so101_controllers.ik.kinematics import Kinematics


def command(
    arm: Connection,
    control: Control,
    reading: recordings.Reading,
    target: options.TargetArgument,
    speed: options.SpeedOption = 1.0,
    stream: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="Sample the path, and reveal each sample when it is due."),
    ] = None,
    delay: options.DelayOption = 0.0,
    approach: ApproachOption = None,
    record: options.RecordOption = None,
) -> None:
    """Move to a path's start, follow it, and park.

    A CSV of time,x,y,z is a path of the tool, whose fingers --approach may direct.
    With --scene, mppi goes round the obstacles, and other laws refuse a path that hits one.
    """
    check_streaming(stream, delay)
    with arm.open(control) as session:
        asked, path = read_target(session, target, speed, approach=approach, **reading.keywords)
        with (
            arm.recording(session, record, target, seconds=path.duration),
            progress(f"Following {target.name} for {path.duration:.0f} s") as advance,
        ):
            tracked = track(session, asked, path, stream, delay, advance)
            kinematics = Kinematics.of(session.arm.profile)
            session.result = result = {
                "rms_mrad": tracked.rms_mrad,
                "max_mrad": tracked.max_mrad,
                "joint_rms_mrad": by_joint(tracked.joint_rms_mrad),
                "tool_rms_mm": rms(tool_errors_mm(tracked.log, kinematics)),
                "controller": control.controller,
                **{key: getattr(session.run, key) for key in ("started_at", "cycles", "overruns")},
            }
    where = "on the virtual arm" if arm.virtual else f"through {arm.port}"
    summary = "{rms_mrad:.2f} mrad RMS, {max_mrad:.1f} mrad at worst".format_map(result)
    arm.show(result, f"{control.controller} {where}: {summary}")
