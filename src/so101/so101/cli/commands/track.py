"""`so101 track`: follow a path from a file."""

from pathlib import Path
from typing import Annotated

import typer

from so101.cli import options, recordings
from so101.session.loop import Run, Session
from so101.session.opening import open_session
from so101.session.output import emit, progress, say
from so101.session.saving import recorded
from so101.tasks.scoring import score_log
from so101.tasks.stream import DelayOption, check_stream_rate, track_as_stream
from so101.tasks.track import read_target
from so101_controllers.targets.streams import check_delay
from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES

NOTABLE_OVERRUNS = 0.01  # share of cycles


def command(
    target: options.TargetArgument,
    controller: options.ControllerOption = "pd",
    rate: options.RateOption = 100.0,
    speed: options.SpeedOption = 1.0,
    stream: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="Sample the path, and reveal each sample when it is due."),
    ] = None,
    delay: DelayOption = 0.0,
    episode: recordings.EpisodeOption = None,
    units: recordings.UnitsOption = None,
    namespace: recordings.NamespaceOption = None,
    scene: Annotated[
        Path | None,
        typer.Option(
            help="A scene file. mppi goes round its obstacles; other laws refuse to hit one."
        ),
    ] = None,
    record: Annotated[Path | None, typer.Option(help="Write the run to this log CSV.")] = None,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Move to a path's start, follow it, and park."""
    check_delay(delay)
    if stream is not None:
        check_stream_rate(stream)
    elif delay:
        raise So101Error("--delay only applies to a stream; add --stream HZ, or leave it out")
    if record is not None:
        recordings.check_output(record, [target, scene, profile])
    world = load_scene(scene) if scene else None
    connect = open_session(port, calibration, profile, controller, rate, ask=not yes, scene=world)
    with recorded(connect, record) as session:
        asked, path = read_target(session, target, speed, episode, units, namespace)
        with progress(f"Following {target.name} for {path.duration:.0f} s") as advance:
            if stream is None:
                run = session.track(path, asked.unsmoothed, advance)
            else:
                run = track_as_stream(session, path, stream, delay, asked.unsmoothed, advance)
        session.result = result = _result(session, run)
    where = "on the virtual arm" if port is None else f"through {port}"
    summary = "{rms_mrad:.2f} mrad RMS, {max_mrad:.1f} mrad at worst".format_map(result)
    emit(result, f"{controller} {where}: {summary}", as_json)


def _result(session: Session, run: Run) -> dict[str, object]:
    log, rate = run.log, 1.0 / session.pacer.period
    if run.overruns > NOTABLE_OVERRUNS * run.cycles:
        say(f"{run.overruns} of {run.cycles} cycles overran: {session.arm.overrun_remedy(rate)}")
    for remark in session.controller.law.remarks():
        say(remark)
    error_mrad = 1000.0 * (log.column("position") - log.column("target"))
    return {
        **score_log(log)._asdict(),
        "joint_rms_mrad": dict(zip(JOINT_NAMES, (error_mrad**2).mean(axis=0) ** 0.5, strict=True)),
        "controller": session.controller.name,
        "started_at": run.started_at,
        "cycles": run.cycles,
        "overruns": run.overruns,
    }
