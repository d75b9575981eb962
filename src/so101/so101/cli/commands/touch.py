"""`so101 touch`: measure the table with guarded moves."""

import math
from typing import Annotated, Any

import numpy as np
import typer

from so101.cli import options
from so101.session.opening import open_session
from so101.session.output import emit, say
from so101.tasks import rehearsal as touch_scenes
from so101.tasks.touch import DOWN, check_guarded_move, guarded_move, pointing_down, straight
from so101_description.clearance.checks import Clearance
from so101_description.errors import So101Error
from so101_description.robot import Matrix

# [m] A triangle where the fingers can point down, from well above the base's plane to below it.
POINTS = ((0.19, 0.0), (0.23, -0.07), (0.23, 0.07))


def command(
    at: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="X Y", help="Touch this one point [m]. Absent: three, for the tilt."),
    ] = None,
    highest: Annotated[float, typer.Option(help="[m] The fingertips start at this z.")] = 0.04,
    lowest: Annotated[float, typer.Option(help="[m] They give up at this z.")] = -0.07,
    speed: Annotated[float, typer.Option(help="[m/s] On the way down.")] = 0.02,
    threshold: Annotated[float, typer.Option(help="[N] That counts as a touch.")] = 1.5,
    virtual_table: touch_scenes.TableOption = 0.0,
    virtual_stiffness: touch_scenes.StiffnessOption = 20_000.0,
    rate: options.RateOption = 100.0,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Find the table by touch, and report its height in the arm's own frame."""
    if not highest > lowest:
        raise So101Error(f"--highest {highest:g} must lie above --lowest {lowest:g}, in metres")
    check_guarded_move(highest - lowest, speed, threshold)
    world = touch_scenes.table_world(port, virtual_table, virtual_stiffness)
    with open_session(port, calibration, profile, "pd", rate, ask=not yes, world=world) as session:
        starts = [pointing_down(session, x, y, highest) for x, y in ([at] if at else POINTS)]
        for start in starts:  # refuse a line that is out of reach before anything moves
            straight(session, start, (0.0, 0.0, lowest - highest), speed)
        points, clearance = [], Clearance()
        for start in starts:
            session.move_to(start)
            touch = guarded_move(session, DOWN, highest - lowest, speed, threshold)
            if touch is None:
                raise So101Error(
                    f"nothing was met down to z = {lowest:g} m; lower --lowest or --threshold"
                )
            points.append([*touch.point[:2], clearance.lowest_point(touch.joints)])
            say("Touched ({:.3f}, {:.3f}) m at z = {:.4f} m".format(*points[-1]))
        session.result = result = _table(np.array(points))
    text = f"table: {result['table_height']:.4f} m"
    if result["tilt_deg"] is not None:
        text += f", tilted by {result['tilt_deg']:.1f}°"
    emit(result, text + (" (virtual arm)" if port is None else ""), as_json)


def _table(points: Matrix) -> dict[str, Any]:
    tilt = None
    if len(points) > 1:
        normal = np.cross(points[1] - points[0], points[2] - points[0])
        tilt = math.degrees(math.atan2(math.hypot(*normal[:2]), abs(normal[2])))
    return {"table_height": points[:, 2].mean(), "tilt_deg": tilt, "points": points}
