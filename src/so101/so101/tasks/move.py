"""A script's moves and paths: checked and planned before anything moves, then followed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from so101.api.messages import Tracked
from so101.session.loop import SETTLE_TIME, Session
from so101.tasks.scoring import score_log
from so101.tasks.track import TOP_SPEED_SHARE, check_speed, feasible_path, with_held_joints
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.planning import Plan, Planner
from so101_controllers.planning.errand import SHIFTED
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove, Target
from so101_controllers.targets.streams import as_rows
from so101_controllers.targets.trajectories import MotionLimits
from so101_controllers.targets.waypoints import within_range
from so101_description.errors import So101Error
from so101_description.robot import ARM, JOINT_NAMES, Matrix, Vector, named_pose
from so101_estimation.identification.zeros import tool_point
from so101_estimation.logs import read_path

TOP_MOVE_SPEED = 4.0  # [rad/s] leaves the goals room to lead, under the guard's limit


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


def move(session: Session, pose: Any, speed: float) -> None:
    limits = session.arm.limits
    end = named_pose(pose).clip(*limits) if isinstance(pose, str) else angles_of(pose)

    if np.isnan(end[ARM]).all():  # the jaw alone may move wherever the arm rests
        _check_move_speed(speed)
        start = session.position
        whole = np.where(np.isnan(end), start, within_range(end[None], ~np.isnan(end), limits)[0])
        _follow(session, QuinticMove.within(start, whole, speed), whole)
        return

    def plan(planner: Planner, start: Vector) -> Plan:
        whole = np.where(np.isnan(end), start.clip(*limits), end)
        return planner.plan(start, whole, leave_contact=planner.only_rests(start))

    _go(session, plan, speed)


def move_tool(
    session: Session, position: ArrayLike, approach: ArrayLike | None, speed: float, line: bool
) -> None:
    target = ToolTarget.at(position, approach)

    def plan(planner: Planner, start: Vector) -> Plan:
        way = planner.line if line else planner.plan
        return way(start, target, leave_contact=planner.only_rests(start))

    _go(session, plan, speed)


def track(
    session: Session, path: Any, speed: float, episode: int | None, units: str | None
) -> Tracked:
    check_speed(speed)
    arm, name = session.arm, str(path) if isinstance(path, Path) else "the path"
    time, rows = (
        read_path(path, episode, units, arm.limits) if isinstance(path, Path) else _table(path)
    )
    asked = with_held_joints(time / speed, rows, session.position)
    feasible = feasible_path(asked, arm.limits, TOP_SPEED_SHARE * arm.guard.limits.speed, name)
    session.check_path(feasible.position)
    log = session.track(feasible, asked.unsmoothed).log
    return Tracked(*score_log(log), log)


def _table(path: Any) -> tuple[Vector, Matrix]:
    try:
        time, rows = np.array(path[0], np.float64), as_rows(path[1], ndim=2)
    except (TypeError, ValueError, LookupError):
        raise So101Error("a path is a file, or a pair: times and rows of six angles") from None
    if time.shape != (len(rows),) or not np.isfinite(time).all() or (np.diff(time) <= 0.0).any():
        raise So101Error(f"the path has {len(rows)} rows; give as many times, each after the last")
    if (np.isnan(rows).any(axis=0) != np.isnan(rows).all(axis=0)).any():
        raise So101Error("a joint of the path is NaN in some rows; give it in all rows or in none")
    return time, rows


def _go(session: Session, plan_from: Callable[[Planner, Vector], Plan], speed: float) -> None:
    _check_move_speed(speed)
    arm = session.arm
    tip = tool_point(arm.profile)
    limits = MotionLimits(speed, profile=arm.profile, joints=arm.limits, tool_point=tip)
    planner = Planner(session.scene, limits)
    plan = plan_from(planner, session.position)
    session.engage()
    if np.abs((here := session.position) - plan.path[0]).max() > SHIFTED:
        plan = plan_from(planner, here)
    _follow(session, plan.trajectory, plan.end)


def _follow(session: Session, motion: Target, end: Vector) -> None:
    session.follow(Chain([motion, HoldTarget(end, SETTLE_TIME)]), record=False)


def _check_move_speed(speed: float) -> None:
    if not 0.01 <= speed <= TOP_MOVE_SPEED:
        raise So101Error(f"the speed is {speed:g}; give 0.01 to {TOP_MOVE_SPEED:g} rad/s")
