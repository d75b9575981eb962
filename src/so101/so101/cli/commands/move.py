"""`so101 move`: go to a point, a named pose or joint angles, without hitting anything."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from so101.cli import destinations, options
from so101.session.loop import Session
from so101.session.opening import StoppedError, open_session
from so101.session.output import emit, progress
from so101.session.saving import save_run
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.planning import DEFAULT_MARGIN, Plan, Planner, PlanningError
from so101_controllers.planning.errand import SETTLE_TIME, SHIFTED, STOPPED_SHORT
from so101_controllers.targets.basic import Chain, HoldTarget
from so101_controllers.targets.trajectories import MotionLimits
from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.robot import ARM, GRIPPER, Vector, is_folded, named_pose
from so101_estimation.identification.zeros import tool_point
from so101_estimation.logs import check_writable

TOP_SPEED = 4.0  # [rad/s] leaves the goals room to lead, under the guard's limit


def command(
    where: Annotated[
        list[str],
        typer.Argument(
            help="X Y Z in metres; a pose's name (ready, rest, zero); five or six angles in "
            "radians; or joints as elbow_flex=0.5."
        ),
    ],
    approach: destinations.ApproachOption = None,
    rpy: destinations.RpyOption = None,
    line: Annotated[bool, typer.Option("--line", help="Move the tool straight there.")] = False,
    scene: destinations.SceneOption = None,
    margin: Annotated[float, typer.Option(help="Room [m] to keep all the way.")] = DEFAULT_MARGIN,
    max_speed: Annotated[float, typer.Option(help="Of any joint [rad/s].")] = 1.0,
    timeout: Annotated[float, typer.Option(help="Give up the search after this [s].")] = 5.0,
    leave_contact: Annotated[
        bool, typer.Option("--leave-contact", help="Move out of an obstacle that it starts in.")
    ] = False,
    park: Annotated[bool, typer.Option("--park", help="Then fold and turn torque off.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only plan; nothing moves.")] = False,
    record: Annotated[Path | None, typer.Option(help="Write the move to this log CSV.")] = None,
    controller: options.ControllerOption = "pd",
    rate: options.RateOption = 100.0,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Plan a collision-free move and make it. The arm then holds, unless it ends folded."""
    words = destinations.words_of(where)
    target = None
    if destinations.is_point(words) or approach or rpy or line:
        target = destinations.read_tool_target(words, approach, rpy)
    if not 0.01 <= max_speed <= TOP_SPEED:
        raise So101Error(f"--max-speed is {max_speed:g}; give 0.01 to {TOP_SPEED:g} rad/s")
    layout = load_scene(scene) if scene else None
    if record is not None:
        check_writable(record)
        if scene and record.resolve() == scene.resolve():
            raise So101Error(f"--record would overwrite the scene {scene}; give another file")

    world = None
    if port is None and layout is not None:
        from so101_hardware.virtual import World  # MuJoCo is slow to import

        world = World(layout.table_height, obstacles=layout.obstacles)

    with open_session(
        port, calibration, profile, controller, rate, ask=not yes, scene=layout, world=world
    ) as session:
        arm = session.arm
        tip = tool_point(arm.profile)
        limits = MotionLimits(max_speed, profile=arm.profile, joints=arm.limits, tool_point=tip)
        planner = Planner(layout, limits, margin)

        def plan_from(start: Vector) -> Plan:
            leave = leave_contact or planner.only_rests(start)
            if line and target is not None:
                return planner.line(start, target, leave_contact=leave)
            end = _joint_end(words, start, planner) if target is None else target
            return planner.plan(start, end, leave_contact=leave, timeout=timeout)

        plan = plan_from(session.position)
        result: dict[str, Any] = {"status": "planned", **_describe(plan.end, planner)}
        if not dry_run:
            session.engage()
            if np.abs((here := session.position) - plan.path[0]).max() > SHIFTED:
                plan = plan_from(here)
            _run(session, plan, record)
            session.result = result = _arrival(session, plan, planner, target)
            session.stay = not is_folded(plan.end) or target is not None
            if park:
                _fold(session, planner, plan.path[0], timeout)
        result["duration_s"] = plan.trajectory.duration

    x, y, z = result["position"]
    text = f"{result['status']}: ({x:.4f}, {y:.4f}, {z:.4f}) m in {result['duration_s']:.1f} s"
    if not dry_run:
        text += f", {result['error_mm']:.1f} mm off by the encoders"
    emit(result, text + (" (virtual arm)" if port is None else ""), as_json)


def _joint_end(words: list[str], start: Vector, planner: Planner) -> Vector:
    """Joints left out stay, as does a jaw that holds something. Named poses fit the arm's range."""
    end = destinations.read_pose(words, start.clip(*planner.limits.joints))
    if words[0].isalpha():
        end = end.clip(*planner.limits.joints)
        if planner.clearance.scene.held:
            end[GRIPPER] = start.clip(*planner.limits.joints)[GRIPPER]
    return end


def _run(session: Session, plan: Plan, record: Path | None) -> None:
    try:
        with progress(f"Moving for {plan.trajectory.duration:.1f} s") as advance:
            motion = Chain([plan.trajectory, HoldTarget(plan.end, SETTLE_TIME)])
            session.follow(motion, on_progress=advance)
    finally:
        save_run(record, session.run)


def _describe(q: Vector, planner: Planner) -> dict[str, Any]:
    position = planner.limits.kinematics.base_from_tool(q)[:3, 3]
    return {"joints": destinations.by_joint(q), "position": position.tolist()}


def _arrival(
    session: Session, plan: Plan, planner: Planner, target: ToolTarget | None
) -> dict[str, Any]:
    q = session.arm.read().position
    wanted = target.position if target else _describe(plan.end, planner)["position"]
    result = {"status": "arrived", **_describe(q, planner)}
    result["error_mm"] = 1000 * math.dist(result["position"], wanted)
    if np.abs(q - plan.end)[ARM].max() > STOPPED_SHORT and session.controller.law.corrects:
        raise StoppedError(
            f"the arm stopped {result['error_mm']:.0f} mm short; see what is in its way",
            {**result, "status": "stopped_short"},
        )
    return result


def _fold(session: Session, planner: Planner, found: Vector, timeout: float) -> None:
    """Plan the way back too, since parking by itself only tries a few simple routes."""
    rest = named_pose("rest").clip(*planner.limits.joints)
    rest[GRIPPER] = session.position[GRIPPER]
    if is_folded(found):
        rest[0] = found[0]
    try:
        back = planner.plan(session.position, rest.clip(*planner.limits.joints), timeout=timeout)
    except PlanningError as error:
        raise StoppedError(f"the arm arrived, but cannot fold: {error}", session.result) from None
    _run(session, back, None)
    session.stay = False


command.context_settings = destinations.NEGATIVE_NUMBERS  # type: ignore[attr-defined]
