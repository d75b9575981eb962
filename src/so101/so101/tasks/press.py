"""Pressing on the table with a force, and wiping along it."""

import math

import numpy as np

from so101.session.loop import Session
from so101.session.output import say
from so101.tasks.guide import check_duration
from so101.tasks.laws import check_gains, observing, using
from so101.tasks.results import Pressed
from so101.tasks.touch import DOWN, HIGHEST, LOWEST, guarded_move, pointing_down, straight
from so101_controllers.laws.touch.sensing import felt_force
from so101_controllers.targets.basic import Chain, HoldTarget, Target
from so101_description.errors import So101Error
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate

LEAST_FORCE, MOST_FORCE = 0.5, 10.0  # [N]
SETTLE_TIME = 1.0  # [s] for the force to build up
SLOWEST, FASTEST = 0.005, 0.1  # [m/s]
LIFT = 0.02  # [m]
LIGHT_FORCE = 2.0  # [N] under which the usual search for the table would press harder than asked
GENTLY = {"speed": 0.01, "threshold": 1.0}  # [m/s], [N] of that search, then


def press(
    session: Session,
    force: float = 3.0,
    at: tuple[float, float] = (0.2, 0.0),
    wipe: tuple[float, float] | None = None,
    speed: float = 0.03,
    duration: float = 2.0,
) -> Pressed:
    """Find the table under `at` [m], press down with `force` [N], and rise again.

    It presses for `duration` [s], or while it slides by `wipe` [m] and back at `speed` [m/s].
    """
    check_duration(duration)
    if not LEAST_FORCE <= force <= MOST_FORCE:
        raise So101Error(f"the force is {force:g}; give {LEAST_FORCE:g} to {MOST_FORCE:g} N")
    if not SLOWEST <= speed <= FASTEST:
        raise So101Error(f"the speed is {speed:g}; give {SLOWEST:g} to {FASTEST:g} m/s")
    gains, forces = {"force_z": -force}, []
    check_gains(session, "hybrid", gains)
    start = pointing_down(session, *at, HIGHEST)
    straight(session, start, (0.0, 0.0, LOWEST - HIGHEST), speed)
    if wipe is not None:  # refuse a line that is out of reach before anything moves
        straight(session, start, (*wipe, -HIGHEST), speed)
    if session.arm.profile.source == "stock":
        say("Without a profile the force is rough. `so101 identify` measures one.")
    session.move_to(start)
    gently = GENTLY if force < LIGHT_FORCE else {}
    touch = guarded_move(session, DOWN, HIGHEST - LOWEST, retreat=False, **gently)
    if touch is None:
        session.move_to(start)
        raise So101Error(f"there is no table down to z = {LOWEST:g} m; choose another place")

    def note(estimate: Estimate, _: Vector, __: float) -> None:
        forces.append(felt_force(estimate, session.arm.profile)[2])

    strokes: list[Target] = [HoldTarget(touch.joints, duration)]
    if wipe is not None:
        out = straight(session, touch.joints, (*wipe, 0.0), speed)
        end = out.sample(math.inf).position
        strokes = [out, straight(session, end, (-wipe[0], -wipe[1], 0.0), speed)]
    lift = straight(session, touch.joints, (0.0, 0.0, LIFT), speed)
    with using(session, "hybrid", gains):
        session.hold(SETTLE_TIME)
        with observing(session, note):
            session.follow(Chain(strokes))
        law = session.controller.law
        law.gains = law.gains.updated({"force_z": 0.0})
        session.follow(Chain([lift, HoldTarget(lift.sample(math.inf).position, SETTLE_TIME)]))
    session.move_to(start)
    error = math.sqrt(np.mean((np.array(forces) - force) ** 2))
    return Pressed(float(np.mean(forces)), error, touch.point)
