"""Measuring a base's wheels: it drives short runs, and a person measures where each one ends."""

from collections.abc import Callable

import numpy as np

from so101.session.loop import Session
from so101.tasks.drive import drive, plan_drive, wheels_in
from so101_description.errors import So101Error
from so101_description.model.wheels import is_plausible, turning
from so101_description.robot import BaseSpec, Vector
from so101_description.servo.reading import WheelReading
from so101_estimation.base.calibration import Run, WheelFit, fit_wheels, routes

SHORTEST, LONGEST = 0.5, 5.0  # [m] of a run's way out


def mark_of(base: BaseSpec) -> Vector:
    """[m] where the back wheel touches the floor, which is easy to mark."""
    return np.array([-base.distance, 0.0])


def calibrate_base(
    session: Session,
    length: float,
    prepare: Callable[[int, int], None],
    measure: Callable[[bool], Vector],
) -> WheelFit:
    """`prepare` is told the number of each run and their count, and marks the floor.

    `measure` then gives how far [m] the mark has moved: forward and left if the run came back, and
    otherwise its distance alone.
    """
    base, tracker = wheels_in(session)
    if not SHORTEST <= length <= LONGEST:
        raise So101Error(f"the length is {length:g}; give {SHORTEST:g} to {LONGEST:g} m")
    angles: list[Vector] = []

    def note(reading: WheelReading) -> str:
        angles.append(reading.angle)
        return ""

    runs, planned = [], routes(length, base.wheels.is_holonomic)
    base.watchers.append(note)
    try:
        for number, route in enumerate(planned, 1):
            prepare(number, len(planned))
            session.wait(lambda: True)  # it may have been set straight by hand
            start, angles[:] = tracker.state.pose, angles[-1:]
            drive(session, plan_drive(session, start + route @ turning(start[2]).T))
            runs.append(Run(np.array(angles), measure(not route[-1].any())))
    finally:
        base.watchers.remove(note)
    fit = fit_wheels(base.wheels, runs, mark_of(base.spec))
    if not is_plausible(fit.wheels, base.spec):
        raise So101Error("those wheels are far from a LeKiwi's; see that you gave centimetres")
    return fit
