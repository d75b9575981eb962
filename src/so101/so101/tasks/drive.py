"""Driving a base along a path on the floor."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from so101.session.errors import StoppedError
from so101.session.loop import Session
from so101.session.output import say
from so101.tasks.results import Driven
from so101_controllers.driving.course import Course, checked_rows, plan_course
from so101_controllers.driving.pursuit import Pursuit
from so101_description.errors import So101Error
from so101_description.model.wheels import base_of
from so101_description.robot import Matrix, is_folded
from so101_estimation.base.results import BaseState
from so101_estimation.base.tracker import BaseTracker
from so101_estimation.logs.floor_tables import first_in_degrees, read_floor_path
from so101_hardware.base.wheeled import Base
from so101_hardware.guard.wheels import ARM_OUT_SPEED

USUAL_SPEED, SLOWEST, FASTEST = 0.2, 0.02, 2.0  # [m/s]; beyond the last, it is in another unit
GYRO_REST = 1.5  # [s] of standing, in which the gyro's bias shows
PATIENCE = 10.0  # [s] without getting further


def wheels_in(session: Session) -> tuple[Base, BaseTracker]:
    """Raises for a robot without wheels."""
    base_of(session.arm.profile)
    assert session.arm.base is not None and session.tracker is not None
    return session.arm.base, session.tracker


def plan_drive(
    session: Session,
    path: Path | ArrayLike,
    speed: float = USUAL_SPEED,
    face: bool = False,
    laps: int = 1,
) -> Course:
    """`path` is a CSV, or rows of x, y and perhaps a heading. Nothing moves."""
    base, tracker = wheels_in(session)
    if not SLOWEST <= speed <= FASTEST:
        raise So101Error(f"the speed is {speed:g}; give {SLOWEST:g} to {FASTEST:g} m/s")
    rows = read_floor_path(path) if isinstance(path, Path) else _in_radians(path)
    top = base.spec.top_speed / np.abs(base.wheels.speeds((1.0, 0.0, 0.0))).max()  # straight ahead
    if not is_folded(session.position) and speed > ARM_OUT_SPEED:
        say(f"The arm is not folded, so the base keeps to {ARM_OUT_SPEED:g} m/s.")
        top = ARM_OUT_SPEED
    elif speed > top:
        say(f"The wheels allow {top:.2f} m/s, so the base keeps to that.")
    return plan_course(
        tracker.state.pose, np.tile(rows, (laps, 1)), base.wheels, min(speed, top), face
    )


def _in_radians(path: ArrayLike) -> Matrix:
    rows = checked_rows(path)
    for row in first_in_degrees(*rows.T) if rows.shape[1] == 3 else []:
        raise So101Error(f"the heading {rows[row, 2]:g} looks like degrees; give radians")
    return rows


def drive(
    session: Session,
    course: Course,
    on_progress: Callable[[float], None] | None = None,
    on_stop: Callable[[Driven], None] | None = None,
) -> Driven:
    """Follow a course to its end. If that fails, `on_stop` is given what was driven."""
    base, tracker = wheels_in(session)
    pursuit, states, reached = Pursuit(course, base.wheels), list[BaseState](), list[int]()
    with session.interrupts.deferred():
        base.enable()
    gained_at = sets_off = session.arm.port.now() + GYRO_REST * (
        tracker.has_imu and not base.has_driven
    )

    def steer() -> bool:
        nonlocal gained_at
        state = tracker.state
        if state.time < sets_off:
            return False
        base.drive(pursuit.twist(state.pose, state.velocity))
        gained_at = state.time if reached and pursuit.index > reached[-1] else gained_at
        states.append(state)
        reached.append(pursuit.index)
        if state.time - gained_at > PATIENCE:
            raise StoppedError(f"the base has got no further for {PATIENCE:g} s; see what holds it")
        if on_progress:
            on_progress(pursuit.index / len(course.points))
        return pursuit.done and not base.is_moving

    try:
        session.wait(steer)
    except BaseException:
        if on_stop and states:
            on_stop(_driven(course, states, reached))
        raise
    return _driven(course, states, reached)


def _driven(course: Course, states: list[BaseState], reached: list[int]) -> Driven:
    time, pose, odometry, velocity = (np.array(part) for part in [*zip(*states, strict=True)][:4])
    on_path = np.array(reached) >= min(course.first, reached[-1])
    stray = np.where(on_path, course.strays(pose), np.nan)
    figures = 100 * math.sqrt(np.nanmean(stray**2)), 100 * float(np.nanmax(stray)), course.length
    speed = np.hypot(*velocity[:, :2].T)
    return Driven(*figures, time - time[0], pose, odometry, stray, speed, course.path, time[0])
