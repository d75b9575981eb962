"""`so101 press`: press on the table with a force, and wipe along it."""

import math
from typing import Annotated

import numpy as np
import typer

from so101.cli import options
from so101.session.opening import open_session
from so101.session.output import emit, say
from so101.tasks import rehearsal as touch_scenes
from so101.tasks.guide import check_duration
from so101.tasks.touch import (
    DOWN,
    check_gains,
    guarded_move,
    pointing_down,
    straight,
    using,
)
from so101_controllers.laws.touch.sensing import felt_force
from so101_controllers.targets.basic import Chain, HoldTarget, Target
from so101_description.errors import So101Error
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate

HIGHEST, LOWEST = 0.04, -0.07  # [m] between which the table is looked for
SETTLE_TIME = 1.0  # [s] for the force to build up
SLOWEST, FASTEST = 0.005, 0.1  # [m/s]
LIFT = 0.02  # [m]


def command(
    force: Annotated[float, typer.Argument(help="[N] To press down with.")] = 3.0,
    at: Annotated[tuple[float, float], typer.Option(metavar="X Y", help="[m] Where.")] = (0.2, 0.0),
    wipe: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="DX DY", help="[m] Then slide this far and back, still pressing."),
    ] = None,
    speed: Annotated[float, typer.Option(help="[m/s] Of the wipe.")] = 0.03,
    duration: Annotated[float, typer.Option(help="[s] To press for, without --wipe.")] = 2.0,
    virtual_table: touch_scenes.TableOption = 0.0,
    virtual_stiffness: touch_scenes.StiffnessOption = 20_000.0,
    rate: options.RateOption = 100.0,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Find the table, and press on it with the fingertips under `hybrid` control."""
    check_duration(duration)
    if not 0.5 <= force <= 10.0:
        raise So101Error(f"the force is {force:g}; give 0.5 to 10 N")
    if not SLOWEST <= speed <= FASTEST:
        raise So101Error(f"--speed is {speed:g}; give {SLOWEST:g} to {FASTEST:g} m/s")
    world, gains = (
        touch_scenes.table_world(port, virtual_table, virtual_stiffness),
        {"force_z": -force},
    )
    with open_session(port, calibration, profile, "pd", rate, ask=not yes, world=world) as session:
        check_gains(session, "hybrid", gains)
        start, forces = pointing_down(session, *at, HIGHEST), []
        straight(session, start, (0.0, 0.0, LOWEST - HIGHEST), speed)
        if wipe:  # refuse a line that is out of reach before anything moves
            straight(session, start, (*wipe, -HIGHEST), speed)
        if session.arm.profile.source == "stock":
            say("Without a profile the force is rough. `so101 identify` measures one.")
        session.move_to(start)
        touch = guarded_move(session, DOWN, HIGHEST - LOWEST, retreat=False)
        if touch is None:
            session.move_to(start)
            raise So101Error(f"there is no table down to z = {LOWEST:g} m; check --at")

        def note(estimate: Estimate, _: Vector, __: float) -> None:
            forces.append(felt_force(estimate, session.arm.profile)[2])

        task: list[Target] = [HoldTarget(touch.joints, duration)]
        if wipe:
            out = straight(session, touch.joints, (*wipe, 0.0), speed)
            end = out.sample(math.inf).position
            task = [out, straight(session, end, (-wipe[0], -wipe[1], 0.0), speed)]
        lift = straight(session, touch.joints, (0.0, 0.0, LIFT), speed)
        with using(session, "hybrid", gains):
            session.hold(SETTLE_TIME)
            session.observers.append(note)
            session.follow(Chain(task), record=False)
            session.observers.remove(note)
            law = session.controller.law
            law.gains = law.gains.updated({"force_z": 0.0})
            session.follow(Chain([lift, HoldTarget(lift.sample(math.inf).position, SETTLE_TIME)]))
        session.move_to(start)
        session.result = result = {
            "force": np.mean(forces),
            "force_rms_error": math.sqrt(np.mean((np.array(forces) - force) ** 2)),
            "point": touch.point,
        }
    text = "pressed with {force:.1f} N, within {force_rms_error:.1f} N RMS, as estimated"
    emit(result, text.format_map(result) + (" (virtual arm)" if port is None else ""), as_json)
