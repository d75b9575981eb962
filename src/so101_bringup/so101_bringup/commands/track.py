"""`so101 track`: follow a path from a file."""

from pathlib import Path
from typing import Annotated

import typer

from so101_bringup import options
from so101_bringup.loop import Run, Session
from so101_bringup.output import emit, progress, say
from so101_bringup.paths import check_speed, feasible_path, with_held_joints
from so101_bringup.scoring import score_log
from so101_bringup.session import open_session
from so101_bringup.streaming import DelayOption, check_stream_rate, track_as_stream
from so101_controllers.streams import check_delay
from so101_description.errors import So101Error
from so101_description.joints import JOINT_NAMES
from so101_description.scene_file import load_scene
from so101_estimation.logs import Units, check_writable, read_path, write_log

TOP_SPEED_SHARE = 0.9  # of the guard's speed limit, which leaves the goals room to lead
NOTABLE_OVERRUNS = 0.01  # share of cycles


def command(
    target: Annotated[
        Path, typer.Argument(help="A target CSV, a log CSV, a LeRobot dataset or a rosbag.")
    ],
    controller: options.ControllerOption = "pd",
    rate: options.RateOption = 100.0,
    speed: Annotated[float, typer.Option(help="Play the path this many times as fast.")] = 1.0,
    stream: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="Sample the path, and reveal each sample when it is due."),
    ] = None,
    delay: DelayOption = 0.0,
    episode: Annotated[int | None, typer.Option(help="Which episode of a dataset.")] = None,
    units: Annotated[Units | None, typer.Option(help="The unit of the file's angles.")] = None,
    namespace: Annotated[str | None, typer.Option(help="Which arm of a rosbag.")] = None,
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
    check_speed(speed)
    check_delay(delay)
    if stream is not None:
        check_stream_rate(stream)
    elif delay:
        raise So101Error("--delay only applies to a stream; add --stream HZ, or leave it out")
    if record is not None:
        check_writable(record)
        if record.resolve() == target.resolve():
            raise So101Error(f"--record would overwrite the target {target}; give another file")
        if scene and record.resolve() == scene.resolve():
            raise So101Error(f"--record would overwrite the scene {scene}; give another file")
    session, world = None, load_scene(scene) if scene else None
    try:
        with open_session(
            port, calibration, profile, controller, rate, ask=not yes, scene=world
        ) as session:
            arm = session.arm
            time, rows = read_path(target, episode, units, arm.limits, namespace)
            asked = with_held_joints(time / speed, rows, session.position)
            top_speed = TOP_SPEED_SHARE * arm.guard.limits.speed
            path = feasible_path(asked, arm.limits, top_speed, str(target))
            session.check_path(path.position)
            with progress(f"Following {target.name} for {path.duration:.0f} s") as advance:
                if stream is None:
                    run = session.track(path, asked.unsmoothed, advance)
                else:
                    run = track_as_stream(session, path, stream, delay, asked.unsmoothed, advance)
            session.result = result = _result(session, run)
    finally:  # once the arm is safe, and also for a run that was stopped
        if record is not None and session and session.run and len(session.run.recorder):
            write_log(record, session.run.log)
            say(f"Wrote {record}")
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
