"""Playing a taught sequence."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from so101.session.loop import Session
from so101.session.output import say
from so101.tasks.grip import close_gripper, open_gripper
from so101.tasks.move import move, planner_for
from so101.tasks.results import Played
from so101.tasks.sequence_file import Sequence, SequenceError
from so101_controllers.laws.touch.grip import Grip
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import DEFAULT_MARGIN, Scene
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, Vector, is_folded, named_pose

MOST_REPEATS = 10_000
PAST_STOP = 0.05  # [rad] that a hand can press a joint beyond its calibrated range
LOWEST_TAUGHT = 0.07  # [m] under the model's table, where rough zeros may put the real one


def play(session: Session, sequence: Sequence, speed: float = 1.0, repeats: int = 1) -> Played:
    """Do the steps in order, `repeats` times. Every one is checked before anything moves.

    A pose sets the jaw too, until the first grip or open. From then on only those move it.
    """
    if not sequence.steps:
        raise SequenceError("the sequence has no steps; add some")
    if not (isinstance(repeats, int) and 1 <= repeats <= MOST_REPEATS):
        raise SequenceError(
            f"a sequence cannot be played {repeats} times; give 1 to {MOST_REPEATS}"
        )
    if sequence.virtual and not session.simulated:
        say("warning: these poses were taught on the virtual arm; watch the first run.")
    poses = {to: _pose(session, sequence, to) for action, to in sequence.steps if action == "move"}
    tables = {name: _table_under(session, name, poses[name]) for name in sequence.taught & {*poses}}
    _rehearse(session, sequence, poses, tables, speed)
    at = ""
    began, empty, poses_set_jaw = session.arm.port.now(), 0, not session.holds_object
    for _ in range(repeats):
        for action, value in sequence.steps:
            poses_set_jaw &= action in ("move", "wait")
            if action == "move":
                pose = poses[value] if poses_set_jaw else np.append(poses[value][:GRIPPER], np.nan)
                move(session, pose, speed, scene=_scene(session, tables, at, value), record=True)
                at = value
            elif action == "wait":
                session.hold(value)
            elif action == "open":
                open_gripper(session, value)
            elif not close_gripper(session, value).holds:
                say("The jaw closed on nothing.")
                empty += 1
    return Played(repeats * len(sequence.steps), session.arm.port.now() - began, empty)


def _pose(session: Session, sequence: Sequence, name: str) -> Vector:
    """A pose that was taught folded lies on the arm itself, so "rest" stands in for it."""
    pose = np.array(sequence.poses[name], float) if name in sequence.poses else named_pose(name)
    if is_folded(pose):
        pose[1:4] = named_pose("rest")[1:4]
    inside = pose.clip(*session.arm.limits)
    return inside if name not in sequence.poses or np.abs(pose - inside).max() < PAST_STOP else pose


def _table_under(session: Session, name: str, pose: Vector) -> float:
    """[m] The table is no higher than the arm was when it was taught, whatever the model says."""
    scene = session.scene or Scene()
    lowest = Clearance(scene, spec=session.arm.profile.spec).lowest_point(pose)
    if scene.table_height is None or not 0.0 < scene.table_height - lowest < LOWEST_TAUGHT:
        return math.inf
    say(f"{name} was taught {1000 * (scene.table_height - lowest):.0f} mm under the model's table.")
    return lowest - 0.1 * DEFAULT_MARGIN


def _scene(session: Session, tables: dict[str, float], *ends: str) -> Scene:
    """For a move between two poses, by their names."""
    scene, lowest = session.scene or Scene(), min(tables.get(end, math.inf) for end in ends)
    return scene if lowest == math.inf else replace(scene, table_height=lowest)


def _rehearse(
    session: Session,
    sequence: Sequence,
    poses: dict[str, Vector],
    tables: dict[str, float],
    speed: float,
) -> None:
    here, at, tried = session.position, "", set()
    for number, (action, value) in enumerate(sequence.steps, 1):
        with _blaming(f"step {number}, {action} {value}"):
            if action == "move" and value not in tried:
                planner = planner_for(session, speed, scene=_scene(session, tables, at, value))
                here = planner.plan(here, poses[value], leave_contact=planner.only_rests(here)).end
                tried.add(at := value)
            elif action == "grip":
                Grip(session.controller.context, value)


@contextmanager
def _blaming(step: str) -> Iterator[None]:
    try:
        yield
    except So101Error as error:
        raise SequenceError(f"{step}: {error}", error.result) from None
