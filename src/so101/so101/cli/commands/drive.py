"""`so101 drive`: take a LeKiwi along a path on the floor."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from so101.cli.connection import Connection
from so101.session.loop import Session
from so101.session.output import progress, say
from so101.session.polling import CAMERA_PERIOD, SHUTTER_DELAY, polling
from so101.tasks.drive import USUAL_SPEED, drive, plan_drive, wheels_in
from so101.tasks.rehearsal import lend_an_imu
from so101.tasks.results import Driven
from so101.trials.driving import Filming, Trail, with_front_camera
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output
from so101_estimation.camera.device import open_camera
from so101_estimation.camera.markers import Marker, MarkerFinder, read_markers

MOST_LAPS = 100


def command(
    arm: Connection,
    path: Annotated[
        Path,
        typer.Argument(
            help="A CSV of x,y in metres, and perhaps a heading. The base starts at 0,0, facing x."
        ),
    ],
    speed: Annotated[float, typer.Option(help="The cruising speed, in m/s.")] = USUAL_SPEED,
    face: Annotated[
        bool, typer.Option("--face", help="Face along the path. Absent: keep the first heading.")
    ] = False,
    laps: Annotated[int, typer.Option(min=1, max=MOST_LAPS, help="How often to drive it.")] = 1,
    markers: Annotated[
        Path | None, typer.Option(help="A CSV of the room's markers, which correct the drift.")
    ] = None,
    camera: Annotated[
        str, typer.Option(help="The number or device of the camera that sees the markers.")
    ] = "0",
    camera_name: Annotated[
        str | None, typer.Option(help="Its name in the profile, if that has several cameras.")
    ] = None,
    virtual_imu: Annotated[
        bool | None, typer.Option("--virtual-imu", help="Give the virtual robot an IMU.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The report. Absent: PATH-drive.html.")] = None,
    record: Annotated[Path | None, typer.Option(help="Write the poses to this CSV.")] = None,
) -> None:
    """Drive a LeKiwi along a path, and write a report. It does not see obstacles or edges."""
    from so101.reports.drive_report import drive_report, write_trail  # Matplotlib is slow

    placed = read_markers(markers) if markers else {}
    out, inputs = out or Path(f"{path.stem}-drive.html"), [path, markers, *arm.files]
    check_output(out, FileKind.PAGE, inputs)
    if record:
        check_output(record, FileKind.TRAIL, [*inputs, out])
    senses = f"{',' if placed else ' and'} a gyro" * bool(virtual_imu) + " and markers" * bool(
        placed
    )
    runs: list[Driven] = []

    def truth() -> tuple[Any, Any] | None:
        if trail is None:
            return None
        poses = trail.at(runs[0].began + runs[0].time)
        return poses, np.where(np.isnan(runs[0].stray), np.nan, course.strays(poses))

    def save(stopped: str = "") -> None:
        if record:
            write_trail(record, runs[0], arm.virtual)
        drive_report(path.name, runs[0], senses, truth(), stopped).write(out)
        say(f"Wrote {out}" + (f" and {record}" if record else ""))

    try:
        with arm.on_wheels().open() as session, _filming(session, placed, camera, camera_name):
            course = plan_drive(session, path, speed, face, laps)
            trail = Trail(session) if session.virtual else None
            if virtual_imu:
                lend_an_imu(session)
            what = f"{course.length:.1f} m in about {course.duration:.0f} s"
            session.confirm(f"The base is about to drive {what}. Is the floor clear, with no edge?")
            with progress(f"Driving {what}") as advance:
                runs.append(drive(session, course, advance, runs.append))
            session.result = result = _result(session, runs[0], truth(), bool(placed))
    except So101Error as error:
        if runs:
            save(str(error))
        raise
    text = "Drove {length_m:.2f} m in {duration_s:.0f} s. By its own estimate it strayed "
    text += "{max_cm:.1f} cm at worst" + ", and in truth {true_max_cm:.1f} cm" * arm.virtual
    arm.show(result | {"report": str(out)}, text.format_map(result), save)


@contextmanager
def _filming(
    session: Session, markers: Mapping[int, Marker], device: str, name: str | None
) -> Iterator[None]:
    profile, (_, tracker) = session.arm.profile, wheels_in(session)
    with ExitStack() as stack:
        if markers and session.virtual:
            Filming(session, MarkerFinder(with_front_camera(profile), markers, name), markers)
        elif markers:
            finder = MarkerFinder(profile, markers, name)
            lens = finder.camera.intrinsics
            photograph = stack.enter_context(open_camera(device, (lens.width, lens.height)))

            def look() -> None:
                image = photograph()
                tracker.add_sightings(finder.find(image, session.arm.port.now() - SHUTTER_DELAY))

            stack.enter_context(polling(look, CAMERA_PERIOD, "the camera"))
        yield


def _result(
    session: Session, driven: Driven, truth: tuple[Any, Any] | None, has_markers: bool
) -> dict[str, Any]:
    result = {
        "length_m": driven.length,
        "duration_s": driven.time[-1],
        "rms_cm": driven.rms_cm,
        "max_cm": driven.max_cm,
        "pose": driven.pose[-1],
        "odometry": driven.odometry[-1],
    }
    if has_markers:
        result["sightings"] = seen = wheels_in(session)[1].sightings
        if not seen:
            say("warning: no marker was seen, so none has corrected the estimate.")
    if truth is not None:
        result |= {"true_pose": truth[0][-1], "true_max_cm": 100 * np.nanmax(truth[1])}
    return result
