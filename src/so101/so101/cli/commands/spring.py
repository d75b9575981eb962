"""`so101 spring`: hold the tool on a spring that you can push against."""

from enum import StrEnum
from typing import Annotated

import numpy as np
import typer

from so101.cli import options
from so101.session.opening import open_session
from so101.session.output import emit
from so101.tasks.guide import check_duration, get_ready, hand_over, take_back
from so101.tasks.touch import check_gains
from so101_controllers.laws.touch.stability import tool_limits
from so101_controllers.laws.touch.tool_spring import axis_gains
from so101_description.clearance.scene import Triple
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate


class SpringLaw(StrEnum):
    IMPEDANCE = "impedance"
    ADMITTANCE = "admittance"


def command(
    stiffness: Annotated[float, typer.Option(help="[N/m] along every axis.")] = 200.0,
    per_axis: Annotated[
        Triple | None, typer.Option(metavar="X Y Z", help="[N/m] along each axis instead.")
    ] = None,
    damping: Annotated[float | None, typer.Option(help="[N s/m] Absent: the law's own.")] = None,
    tool_frame: Annotated[
        bool, typer.Option("--tool-frame", help="The axes are the tool's, not the base's.")
    ] = False,
    max_force: Annotated[float, typer.Option(help="[N] The most that it pushes back with.")] = 15.0,
    controller: Annotated[SpringLaw, typer.Option(help="The law.")] = SpringLaw.IMPEDANCE,
    duration: Annotated[float | None, typer.Option(help="[s] Absent: until Enter.")] = None,
    rate: options.RateOption = 100.0,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Hold the tool where it is on a spring, which gives when you push it."""
    check_duration(duration)
    gains = axis_gains("stiffness", per_axis or stiffness)
    gains |= {"tool_frame": float(tool_frame), "max_force": max_force}
    gains |= {} if damping is None else axis_gains("damping", damping)
    with open_session(port, calibration, profile, "pd", rate, ask=not yes) as session:
        check_gains(session, controller, gains)
        get_ready(session)
        context = session.controller.context
        origin, peaks = context.model.tool_position(session.position), np.zeros(2)

        def note(estimate: Estimate, _: Vector, __: float) -> None:
            away = context.model.tool_position(estimate.position) - origin
            np.maximum(peaks, np.linalg.norm([away, estimate.tool_force], axis=1), out=peaks)

        session.observers.append(note)
        hand_over(session, controller, gains, duration)
        session.result = result = {
            "furthest_mm": 1000.0 * peaks[0],
            "peak_force": peaks[1],
            "most_stable_stiffness": tool_limits(context)[0],
        }
        take_back(session)
    text = "pushed up to {furthest_mm:.0f} mm away, with up to {peak_force:.1f} N as estimated"
    emit(result, text.format_map(result) + (" (virtual arm)" if port is None else ""), as_json)
