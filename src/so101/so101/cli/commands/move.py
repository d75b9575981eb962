"""`so101 move`: go to a point, a named pose or joint angles, without hitting anything."""

from typing import Annotated, Any

import numpy as np
import typer

from so101.cli import destinations, options
from so101.cli.connection import Connection, Control
from so101.session.output import progress
from so101.tasks.move import Destination, follow_plan, plan_move
from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.planning import DEFAULT_MARGIN, Plan
from so101_description.robot import JOINT_COUNT, NAMED_POSES, Vector, is_folded


def command(
    arm: Connection,
    control: Control,
    where: Annotated[
        list[str],
        typer.Argument(
            help="X Y Z in metres; a pose's name (ready, rest, zero); five or six angles, as 0.5 "
            "or 30deg; or joints, as elbow_flex=30deg.",
            autocompletion=destinations.pose_words,
        ),
    ],
    approach: destinations.ApproachOption = None,
    rpy: destinations.RpyOption = None,
    line: Annotated[bool, typer.Option("--line", help="Move the tool straight there.")] = False,
    margin: Annotated[
        float, typer.Option(help="The room to keep all the way, in metres.")
    ] = DEFAULT_MARGIN,
    max_speed: destinations.MaxSpeedOption = 1.0,
    timeout: Annotated[float, typer.Option(help="Seconds to search for a way.")] = 5.0,
    leave_contact: Annotated[
        bool, typer.Option("--leave-contact", help="Move out of an obstacle that it starts in.")
    ] = False,
    park: options.ParkOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only plan; nothing moves.")] = False,
    record: options.RecordOption = None,
) -> None:
    """Plan a collision-free move and make it. The arm then holds, unless it ends folded."""
    words = destinations.words_of(where)
    end: Destination
    if destinations.is_point(words) or approach or rpy or line:
        end = destinations.read_tool_target(words, approach, rpy)
    elif " ".join(words).lower() in NAMED_POSES:
        end = words[0].lower()
    else:
        end = destinations.read_pose(words, np.full(JOINT_COUNT, np.nan))

    def plan_from(_: Vector) -> Plan:
        return plan_move(
            session,
            end,
            max_speed,
            line=line,
            margin=margin,
            timeout=timeout,
            leave_contact=leave_contact,
        )

    text = "{status}: ({position[0]:z.4f}, {position[1]:z.4f}, {position[2]:z.4f}) m"
    text += " in {duration_s:.1f} s"
    with arm.open(control) as session, arm.recording(session, record):
        if dry_run:
            plan = plan_from(session.position)
            pose = Kinematics.of(session.arm.profile).base_from_tool(plan.end)
            joints, position = plan.end, pose[:3, 3]
            result: dict[str, Any] = {"status": "planned"}
        else:
            with progress("Moving", at_once=False) as advance:
                arrival = follow_plan(session, plan_from, record=True, on_progress=advance)
            plan, joints, position = arrival.plan, arrival.joints, arrival.position
            result = {"status": "arrived", "error_mm": 1000 * arrival.error}
            text += ", {error_mm:.1f} mm off by the encoders"
            session.stay = not park and (isinstance(end, ToolTarget) or not is_folded(plan.end))
        session.result = result = result | {
            "joints": destinations.by_joint(joints),
            "position": position.tolist(),
            "duration_s": plan.trajectory.duration,
        }
    arm.show(result, text.format_map(result))


command.context_settings = destinations.NEGATIVE_NUMBERS  # type: ignore[attr-defined]
