"""`so101 grip`: close the gripper to a force, or open it."""

from typing import Annotated

import typer

from so101.cli import options
from so101.session.opening import open_session
from so101.session.output import emit
from so101.tasks.grip import close_gripper, open_gripper
from so101.tasks.rehearsal import put_in_jaw
from so101_controllers.laws.touch.grasp import WIDEST, angle_for, squeeze_for, width_at
from so101_controllers.laws.touch.grip import LEAST_FORCE, Grip
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, is_folded

DEFAULT_FORCE = 3.0  # [N]
SPARE_WIDTH = 0.01  # [m] by which the virtual jaw opens beyond its object


def command(
    force: Annotated[float | None, typer.Option(help="[N] Of each pad. Absent: 3.")] = None,
    mass: Annotated[
        float | None, typer.Option(help="[kg] Instead: squeeze twice as hard as this weight needs.")
    ] = None,
    open_to: Annotated[
        float | None, typer.Option("--open", help="[m] Instead: let go, and open this wide.")
    ] = None,
    speed: Annotated[float, typer.Option(help="[m/s] At which the pads close.")] = 0.02,
    virtual_object: Annotated[
        float, typer.Option(help="Without --port: the width [m] of what is in the jaw, or 0.")
    ] = 0.025,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Close the jaw until it presses with a force, and report the width that it holds."""
    if sum(value is not None for value in (force, mass, open_to)) > 1:
        raise So101Error("--force, --mass and --open exclude each other; give one")
    for width in (open_to or 0.0, virtual_object):
        angle_for(width)
    if mass is not None:
        force = max(squeeze_for(mass), LEAST_FORCE)
    force = DEFAULT_FORCE if force is None else force
    with open_session(port, calibration, profile, ask=not yes) as session:
        session.stay = not is_folded(session.position)
        if open_to is not None:
            open_gripper(session, open_to)
            state, width = "open", width_at(float(session.estimate.position[GRIPPER]))
            session.stay = True  # parking would close the jaw again
        else:
            Grip(session.controller.context, force, speed)  # refuses before anything moves
            if port is None:
                open_gripper(session, min(virtual_object + SPARE_WIDTH, WIDEST))
                put_in_jaw(session, virtual_object)
            grip = close_gripper(session, force, speed)
            state, width = grip.state.value, grip.width
            session.stay |= grip.holds
        session.result = result = {"state": state, "width": width, "force": None}
    if state == "empty":
        raise So101Error(
            "the jaw closed on nothing; open it, and put the object between the pads", result
        )
    text = f"{state}: {1000 * width:.1f} mm"
    if state == "holding":
        result["force"], text = force, f"{text} with {force:.1f} N"
    emit(result, text + (" (virtual arm)" if port is None else ""), as_json)
