"""The planned move: check and plan before anything moves, follow, and see the arm arrive."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from so101.session.errors import StoppedError
from so101.session.loop import SETTLE_TIME, Session
from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.planning import Plan, Planner
from so101_controllers.planning.errand import SHIFTED, STOPPED_SHORT
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove
from so101_controllers.targets.trajectories import MotionLimits
from so101_controllers.targets.waypoints import within_range
from so101_description.clearance.scene import DEFAULT_MARGIN, Scene
from so101_description.errors import So101Error
from so101_description.robot import ARM, GRIPPER, JOINT_NAMES, Vector, named_pose
from so101_estimation.identification.zeros import tool_point

TOP_MOVE_SPEED = 4.0  # [rad/s] leaves the goals room to lead, under the guard's limit

# A pose's name, six angles [rad] with NaN for the joints that stay, or a place for the tool.
Destination = str | Vector | ToolTarget
Progress = Callable[[float], None]


class Arrival(NamedTuple):
    """Where a move ended, by the encoders."""

    plan: Plan
    joints: Vector  # [rad]
    position: Vector  # [m] of the tool
    error: float  # [m] from where the plan ends


def planner_for(
    session: Session,
    speed: float = 1.0,
    margin: float = DEFAULT_MARGIN,
    scene: Scene | None = None,
    tool_speed: float = MotionLimits.tool_speed,
) -> Planner:
    """For this arm, in `scene` or else the session's. `speed` [rad/s] is the fastest joint's."""
    if not 0.01 <= speed <= TOP_MOVE_SPEED:
        raise So101Error(f"the speed is {speed:g}; give 0.01 to {TOP_MOVE_SPEED:g} rad/s")
    profile, joints = session.arm.profile, session.arm.limits
    limits = MotionLimits(
        speed, tool_speed=tool_speed, profile=profile, joints=joints, tool_point=tool_point(profile)
    )
    return Planner(session.with_partner(scene or session.scene), limits, margin)


def plan_move(
    session: Session,
    end: Destination,
    speed: float = 1.0,
    *,
    line: bool = False,
    margin: float = DEFAULT_MARGIN,
    timeout: float = 5.0,
    leave_contact: bool = False,
    scene: Scene | None = None,
) -> Plan:
    """The way from where the arm is to `end`. Nothing moves.

    A named pose is fitted to the arm's range, and leaves a jaw that holds something alone.
    """
    planner, start, limits = (
        planner_for(session, speed, margin, scene),
        session.position,
        session.arm.limits,
    )
    leave = leave_contact or planner.only_rests(start)
    if isinstance(end, ToolTarget):
        if line:
            return planner.line(start, end, leave_contact=leave)
        return planner.plan(start, end, leave_contact=leave, timeout=timeout)
    if line:
        raise So101Error("a straight line needs a place for the tool to go to, not joint angles")
    pose = named_pose(end).clip(*limits) if isinstance(end, str) else end
    stays = np.isnan(pose)
    stays[GRIPPER] |= isinstance(end, str) and session.holds_object
    if stays[ARM].all():  # the jaw alone may move wherever the arm rests
        pose = np.where(stays, start, within_range(pose[None], ~stays, limits)[0])
        return Plan(QuinticMove.within(start, pose, speed), np.array([start, pose]))
    pose = np.where(stays, start.clip(*limits), pose)
    return planner.plan(start, pose, leave_contact=leave, timeout=timeout)


def move(
    session: Session,
    end: Destination,
    speed: float = 1.0,
    *,
    record: bool = False,
    on_progress: Progress | None = None,
    **planning: Any,
) -> Arrival:
    """Go to `end`, clear of the table and the scene, and settle. See `plan_move` for the rest."""
    return follow_plan(
        session, lambda _: plan_move(session, end, speed, **planning), record, on_progress
    )


def follow_plan(
    session: Session,
    plan_from: Callable[[Vector], Plan],
    record: bool = False,
    on_progress: Progress | None = None,
    settle: float = SETTLE_TIME,
) -> Arrival:
    """Follow what `plan_from` makes of the arm's pose, and stay at its end for `settle` [s].

    Raises:
        StoppedError: the arm did not get there, although nothing faulted.
    """
    plan, held = plan_from(session.position), session.holds_object
    session.engage()  # which may shift the arm, or find an earlier program's grip
    here = session.position
    if np.abs(here - plan.path[0]).max() > SHIFTED or session.holds_object != held:
        plan = plan_from(here)
    motion = Chain([plan.trajectory, HoldTarget(plan.end, settle)])
    session.follow(motion, on_progress=on_progress, record=record)

    joints, law = session.estimate.reading.position, session.controller.law
    kinematics = Kinematics.of(session.arm.profile)
    position, wanted = (kinematics.base_from_tool(q)[:3, 3] for q in (joints, plan.end))
    error = math.dist(position, wanted)
    must_arrive = law.corrects and not law.yields and law.force_budget is None
    if must_arrive and np.abs(joints - plan.end)[ARM].max() > STOPPED_SHORT:
        found = {
            "status": "stopped_short",
            "joints": dict(zip(JOINT_NAMES, joints.tolist(), strict=True)),
            "position": position.tolist(),
            "error_mm": 1000 * error,
        }
        message = f"the arm stopped {1000 * error:.0f} mm short; see what is in its way"
        raise StoppedError(message, found)
    return Arrival(plan, joints, position, error)
