"""A script's arguments, checked and handed to the tasks. This runs in the loop's process."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from so101.api.messages import Request, State
from so101.session.loop import Session
from so101.session.output import say
from so101.tasks import (
    drive,
    grip,
    guide,
    move,
    pick,
    press,
    repeat,
    teleop,
    tool_path,
    touch,
    track,
)
from so101.tasks.identify import excitation
from so101.tasks.jog import Jog
from so101.tasks.play import play
from so101.tasks.rehearsal import lend_an_imu, virtual_base
from so101.tasks.results import Drawn, Driven, Learned, Played, Tracked
from so101.tasks.sequence_file import Sequence, load_sequence
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.targets.streams import Stream, as_rows
from so101_controllers.targets.waypoints import within_range
from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.model.frames import pose_from_rpy
from so101_description.robot import JOINT_NAMES, JointLimits, Matrix, Vector
from so101_estimation.camera.cube import CubePose

SAMPLES = ("stream", "stream_chunk")
# What a script's wrong argument raises, such as text for a number.
REFUSALS = (So101Error, OSError, TypeError, ValueError)


def as_refusal(error: Exception) -> So101Error:
    if isinstance(error, So101Error):
        return error
    prefix = "" if isinstance(error, OSError) else "an argument has the wrong type or shape: "
    return So101Error(f"{prefix}{error}")


def angles_of(angles: Any) -> Vector:
    """Six angles, or some by name, as a vector with NaN for the joints that are left out."""
    if not isinstance(angles, Mapping):
        given = values = as_rows(angles, ndim=1)
    elif unknown := [name for name in angles if name not in JOINT_NAMES]:
        raise So101Error(f"no joint is named {unknown[0]!r}; choose from {', '.join(JOINT_NAMES)}")
    else:
        values = as_rows([angles.get(name, np.nan) for name in JOINT_NAMES], ndim=1)
        given = values[[name in angles for name in JOINT_NAMES]]
    if np.isnan(given).any():
        raise So101Error("an angle is NaN; to leave a joint out, give the others by name")
    return values


def checked_sample(request: Request, limits: JointLimits, now: float) -> Request:
    """A sample or a chunk, ready for `push`. One that is refused must not turn the torque on."""
    values, when = request.arguments["values"], request.arguments["when"]
    if when is not None and not math.isfinite(when):
        raise So101Error(f"the time of a sample or a chunk is {when}; give a finite time, or none")
    is_chunk = request.name == "stream_chunk"
    rows = as_rows(values, ndim=2) if is_chunk else angles_of(values)[None]
    if is_chunk and np.isnan(rows).any():
        raise So101Error("an angle of the chunk is NaN; give all six in every row")
    within_range(rows, ~np.isnan(rows[0]), limits)
    request = request._replace(arguments={**request.arguments, "values": rows})
    if is_chunk:
        push(Stream(0.0, rows[0], limits), 0.0, request, now)
    return request


def push(stream: Stream, now: float, request: Request, read_at: float) -> None:
    """`now` [s] on the stream's clock is `read_at` on the arm's."""
    rows, when = request.arguments["values"], request.arguments["when"]
    when = None if when is None else now + when - read_at
    if request.name == "stream":
        stream.push(now, rows[0], when, max(read_at - request.came, 0.0))
    else:
        rate = request.arguments["rate"]
        stream.push_chunk(now, rows, 1.0 / rate if rate else math.inf, when)


def plan(session: Session, end: Any, **planning: Any) -> tuple[Vector, Matrix]:
    trajectory = move.plan_move(session, _destination(end), **planning).trajectory
    count = math.ceil(trajectory.duration / session.pacer.period) + 1
    times = np.linspace(0.0, trajectory.duration, count)
    return times, np.array([trajectory.sample(time).position for time in times])


def read_path(session: Session, **reading: Any) -> tuple[Vector, Matrix]:
    """The path that `track_together` would follow."""
    with session.together():
        path = track.read_target(session, **reading)[1]
    return path.time, path.position


def _lend_markers(session: Session, markers: Any, camera: str | None) -> None:
    from so101.trials.driving import Filming, with_front_camera  # slow to import
    from so101_estimation.camera.markers import MarkerFinder

    virtual_base(session)
    Filming(session, MarkerFinder(with_front_camera(session.arm.profile), markers, camera), markers)


def _destination(end: Any) -> move.Destination:
    return end if isinstance(end, str | ToolTarget) else angles_of(end)


def _move(session: Session, pose: Any, relative: bool, **planning: Any) -> None:
    end = _destination(pose)
    if relative:
        if isinstance(end, str | ToolTarget):
            raise So101Error("a relative move takes angles, or with `move_tool` a shift in metres")
        end = session.position + np.where(end == 0.0, np.nan, end)
    move.move(session, end, record=True, **planning)


def _move_tool(
    session: Session,
    position: ArrayLike,
    approach: ArrayLike | None,
    rpy: ArrayLike | None,
    relative: bool,
    **planning: Any,
) -> None:
    target = ToolTarget.at(position, approach)
    if relative:
        kept = touch.shifted(session, session.position, target.position)
        target = kept if approach is None else ToolTarget.at(kept.position, approach)
    if rpy is not None:
        if approach is not None:
            raise So101Error("`rpy` already fixes the approach; give only one of the two")
        target = ToolTarget.posed(pose_from_rpy(target.position, rpy))
    tool_path.move_tool(session, target, record=True, **planning)


def _track(
    session: Session, path: Any, stream: float | None, delay: float, **reading: Any
) -> Tracked:
    return track.track(session, *track.read_target(session, path, **reading), stream, delay)


def _learn_path(session: Session, path: Any, repeats: int, **reading: Any) -> Learned:
    return repeat.learn_path(session, track.read_target(session, path, **reading)[1], repeats)


def _pick_and_place(session: Session, cube: Any, place: Any, yaws: Any, size: float) -> None:
    start, end = (_cube(centre, yaw) for centre, yaw in zip((cube, place), yaws, strict=True))
    pick.pick_and_place(session, start, end, size)


def _pick(session: Session, cube: Any, size: float, yaw: float, leeway: float) -> None:
    pick.PickAndPlace(session, session.scene or Scene(), size).pick(_cube(cube, yaw), leeway)


def _place(session: Session, place: Any, size: float, yaw: float) -> None:
    steps = pick.PickAndPlace(session, session.scene or Scene(), size)
    steps.place(_cube(place, yaw))
    steps.withdraw(_cube(place, yaw))


def _cube(centre: Any, yaw: float) -> CubePose:
    return CubePose(ToolTarget.at(centre).position, float(yaw))


def _drive(session: Session, path: Any, speed: float, face: bool) -> Driven:
    return drive.drive(session, drive.plan_drive(session, path, speed, face))


def _track_together(session: Session, path: Any) -> Tracked:
    with session.together():
        return track.track(session, *track.read_target(session, path))


def _draw(session: Session, path: Any, text: str | None, dry_run: bool, **how: Any) -> Drawn:
    from so101.tasks.draw.reading import read_drawing  # slow to import
    from so101.tasks.draw.task import draw, sketch

    page, warnings = read_drawing(path, text)
    for warning in warnings:
        say(f"warning: {warning}.")
    law = "direct" if session.controller.name == "direct" else "pen"
    planned = sketch(session, page, law=law, **how)
    return planned.drawn if dry_run else draw(session, planned)


def _play(session: Session, path: Any, **how: Any) -> Played:
    return play(session, path if isinstance(path, Sequence) else load_sequence(Path(path)), **how)


def jog_velocities(joints: Any, tool: Any) -> tuple[Vector, Vector]:
    """[rad/s] of the six joints, and [m/s] of the tool."""
    of_tool = np.zeros(3) if tool is None else np.array(tool, np.float64).reshape(3)
    return np.nan_to_num(angles_of({} if joints is None else joints)), of_tool


def _jog(session: Session, jog: Jog) -> None:
    jog.run()


def _park(session: Session, with_object: bool) -> None:
    guard = session.arm.guard
    guard.parks_with_object = with_object
    try:
        session.park()
    finally:
        guard.parks_with_object = False
    session.controller.grip = None


def _engage(session: Session) -> None:
    session.hold(0.0)


def _giving_state(job: Callable[..., object]) -> Callable[..., type[State]]:
    def run(session: Session, **arguments: Any) -> type[State]:
        job(session, **arguments)
        return State  # the server fills it in

    return run


# Each takes the session and the script's arguments by name. These wait their turn but move nothing:
ERRANDS: dict[str, Callable[..., object]] = {
    "plan": plan,
    "read_path": read_path,
    "lend_imu": lend_an_imu,
    "lend_markers": _lend_markers,
}
MOTIONS: dict[str, Callable[..., object]] = {
    "engage": _engage,
    "move": _giving_state(_move),
    "move_tool": _giving_state(_move_tool),
    "track_tool": _giving_state(tool_path.track_tool),
    "pick_and_place": _giving_state(_pick_and_place),
    "pick": _giving_state(_pick),
    "place": _giving_state(_place),
    "drive": _drive,
    "track_together": _track_together,
    "park": _park,
    "track": _track,
    "learn_path": _learn_path,
    "touch": touch.guarded_move,
    "find_table": touch.find_table,
    "press": press.press,
    "draw": _draw,
    "play": _play,
    "jog": _jog,
    "guide": guide.guide,
    "spring": guide.spring,
    "grip": grip.grip,
    "open": grip.open_gripper,
    "teleop": partial(teleop.teleoperate, record=True),
    "identify": excitation,
}
