"""`so101 ik`: joint angles for a point. Nothing moves."""

import math
from typing import Annotated, Any

import typer

from so101.cli import destinations, options
from so101.cli.signatures import Earlier
from so101.session.output import emit, say
from so101_controllers.ik.solver import IkSolver
from so101_description.clearance.chassis import usual_scene
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import JointLimits, named_pose
from so101_description.servo.profile_file import profile_or_stock
from so101_hardware.setup.calibration import load_calibration


def command(
    point: Annotated[
        list[str], typer.Argument(metavar="X Y Z", help="In metres: x forward, y left, z up.")
    ],
    approach: destinations.ApproachOption = None,
    rpy: destinations.RpyOption = None,
    start: Annotated[
        str,
        typer.Option(help="The present pose: a name, or angles as 0,0,0.5,60deg,0."),
        Earlier("--from"),
    ] = "ready",
    scene: options.SceneOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    trace: Annotated[bool, typer.Option(help="Add each iteration's residual to --json.")] = False,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Find the joint angles that put the tool at a point, or say why there are none."""
    target = destinations.read_tool_target(destinations.words_of(point), approach, rpy)
    present = destinations.read_pose(destinations.words_of([start]), named_pose("ready"))
    arm = profile_or_stock(profile, model)
    clearance = Clearance(load_scene(scene) if scene else usual_scene(arm.spec), spec=arm.spec)
    limits = ArmModel.of(arm).limits
    if calibration is not None:
        lower, upper = load_calibration(calibration).limits
        limits = JointLimits(lower + arm.zero_correction, upper + arm.zero_correction)

    solver = IkSolver.of(arm, limits)
    found = solver.solve(target, present)
    q = found.joints
    if found.solved and clearance.collision(q):
        q = next((q for q in solver.solutions(target, present) if not clearance.collision(q)), q)
    contact = clearance.collision(q)
    pose = solver.kinematics.base_from_tool(q)
    distance, angle = target.errors(pose)
    result: dict[str, Any] = {
        "status": found.status.value,
        "joints": destinations.by_joint(q),
        "residual_mm": 1000 * distance,
        "residual_mrad": 1000 * angle,
        "iterations": found.iterations,
        "position": pose[:3, 3].tolist(),
        "manipulability": solver.kinematics.manipulability(q),
        "collision": contact and list(contact[:2]),
    }
    if trace:
        result["trace_mm"] = (1000 * found.trace).tolist()
    if not found.solved:
        if math.hypot(*target.position) > 1.0:
            say("Coordinates are in metres, and the arm reaches under half a metre.")
        raise So101Error(found.explain(), result)
    if contact:
        say(f"Every pose found at this point collides, so `so101 move` will refuse it: {contact}.")
    rows = [f"{name:<14}{angle:8.4f} rad" for name, angle in result["joints"].items()]
    summary = f"solved to {1000 * distance:.3f} mm in {found.iterations} iterations"
    emit(result, "\n".join([*rows, summary]), as_json)


command.context_settings = destinations.NEGATIVE_NUMBERS  # type: ignore[attr-defined]
