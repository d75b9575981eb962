"""The guarded move: advance until the tool meets something, stop, and say where."""

import cmath
import math

import numpy as np
from numpy.typing import ArrayLike

from so101.session.loop import Session
from so101.session.output import say
from so101.tasks.laws import using
from so101.tasks.results import Table, Touch
from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.ik.solver import IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.laws.touch.stability import tool_limits
from so101_controllers.laws.touch.threshold import ForceThreshold
from so101_controllers.laws.touch.tool_spring import axis_gains
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove, Target
from so101_controllers.targets.trajectories import MotionLimits, tool_line
from so101_description.clearance.checks import Clearance
from so101_description.errors import So101Error
from so101_description.model.frames import pose_from_rpy
from so101_description.robot import GRIPPER, Vector, named_pose
from so101_estimation.identification.zeros import tool_point

STIFFNESS = 400.0  # [N/m] of the impedance that makes the move, if the arm can render it
SPARE_FORCE = 4.0  # [N] that the move may press with, beyond its threshold
SLOWEST, FASTEST = 0.005, 0.05  # [m/s] slower, the joints stick; faster, the impact is hard
LEAST_THRESHOLD, MOST_THRESHOLD = 0.5, 10.0  # [N]
LONGEST = 0.4  # [m]
DOWN = (0.0, 0.0, -1.0)
SETTLE_TIME = 0.3  # [s]
RETREAT_SPEED = 0.3  # [rad/s]
HIGHEST, LOWEST = 0.04, -0.07  # [m] between which the table is looked for
POINTS = ((0.19, 0.0), (0.23, -0.07), (0.23, 0.07))  # [m] where the fingers can point down


def check_guarded_move(distance: float, speed: float, threshold: float) -> None:
    """Raise unless a guarded move can work with these."""
    for name, value, least, most, unit in (
        ("distance", distance, 0.001, LONGEST, "m"),
        ("speed", speed, SLOWEST, FASTEST, "m/s"),
        ("threshold", threshold, LEAST_THRESHOLD, MOST_THRESHOLD, "N"),
    ):
        if not least <= value <= most:
            raise So101Error(f"the {name} is {value:g}; give {least:g} to {most:g} {unit}")


def shifted(session: Session, start: Vector, shift: ArrayLike) -> ToolTarget:
    """The tool's place at the pose `start`, moved by `shift` [m], with its tilt kept."""
    pose = Kinematics.of(session.arm.profile).base_from_tool(start)
    end = pose[:3, 3] + np.asarray(shift, np.float64)
    # The fingers stay in the arm's vertical plane, so they turn with it about shoulder_pan.
    before, after = (
        complex(*(point[:2] - session.arm.profile.spec.pan_axis)) * cmath.exp(1j * start[0])
        for point in (pose[:3, 3], end)
    )
    # With the wrist rolled, the tool is beside that plane, and stays as far from it.
    ahead = math.copysign(math.sqrt(max(abs(after) ** 2 - before.imag**2, 0.0)), before.real)
    turn = pose_from_rpy(np.zeros(3), (0, 0, cmath.phase(after * complex(ahead, -before.imag))))
    return ToolTarget.at(end, (turn @ pose)[:3, 2])


def straight(session: Session, start: Vector, shift: ArrayLike, speed: float) -> Target:
    """From the pose `start`, move the tool by `shift` [m] at `speed` [m/s], with its tilt kept."""
    arm = session.arm
    tip = tool_point(arm.profile)
    limits = MotionLimits(tool_speed=speed, profile=arm.profile, joints=arm.limits, tool_point=tip)
    return tool_line(start, shifted(session, start, shift), limits, towards=start)


def guarded_move(
    session: Session,
    direction: ArrayLike,
    distance: float,
    speed: float = 0.02,
    threshold: float = 1.5,
    retreat: bool = True,
) -> Touch | None:
    """Advance along `direction` until the force passes `threshold` [N]; None if it never does.

    The move is straight, `distance` [m] at most, and made under `impedance`. Afterwards the
    tool goes back to its start, or without `retreat` rests where it is.
    """
    check_guarded_move(distance, speed, threshold)
    way = ToolTarget.at(np.zeros(3), direction).pose[:3, 2]
    start, controller = session.position, session.controller
    line = straight(session, start, distance * way, speed)
    stiffness = min(STIFFNESS, tool_limits(controller.context)[0])
    gains = {**axis_gains("stiffness", stiffness), "max_force": threshold + SPARE_FORCE}
    with using(session, "impedance", gains):
        watch = ForceThreshold(way, speed, threshold)
        end = HoldTarget(line.sample(math.inf).position, SETTLE_TIME)
        session.follow(Chain([line, end]), until=watch)
        joints = session.estimate.position.copy()
        rest = start if retreat else joints
        back = [QuinticMove.within(joints, start, RETREAT_SPEED)] if retreat else []
        session.follow(Chain([*back, HoldTarget(rest, SETTLE_TIME)]), record=False)
    point = Kinematics.of(session.arm.profile).base_from_tool(joints)[:3, 3]
    return Touch(point, joints, watch.force) if watch.force > threshold else None


def pointing_down(session: Session, x: float, y: float, height: float) -> Vector:
    """The joints that have the fingers straight down over (x, y), their tips at `height` [m].

    Raises:
        So101Error: that is out of reach.
    """
    arm, clearance = session.arm, Clearance(spec=session.arm.profile.spec)
    solver, z = IkSolver.of(arm.profile, arm.limits), height
    q = named_pose("ready").clip(*arm.limits)
    q[GRIPPER] = session.position[GRIPPER]
    for _ in range(2):  # the second time, allowing for the fingertips beyond the tool point
        found = solver.solve(ToolTarget.at((x, y, z), DOWN), q)
        if not found.solved:
            raise So101Error(
                f"the fingers cannot point down at ({x:g}, {y:g}, {height:g}) m; choose a point "
                "13 to 28 cm from the base, and near the table"
            )
        q = found.joints
        z += height - clearance.lowest_point(q)
    return q


def find_table(
    session: Session,
    at: tuple[float, float] | None = None,
    highest: float = HIGHEST,
    lowest: float = LOWEST,
    speed: float = 0.02,
    threshold: float = 1.5,
) -> Table:
    """Touch the table under `at` [m], or else at three points, between two heights [m]."""
    if not highest > lowest:
        raise So101Error(f"the highest z, {highest:g} m, must lie above the lowest, {lowest:g} m")
    check_guarded_move(highest - lowest, speed, threshold)
    starts = [pointing_down(session, x, y, highest) for x, y in (POINTS if at is None else [at])]
    for start in starts:  # refuse a line that is out of reach before anything moves
        straight(session, start, (0.0, 0.0, lowest - highest), speed)
    touched, clearance = [], Clearance(spec=session.arm.profile.spec)
    for start in starts:
        session.move_to(start)
        touch = guarded_move(session, DOWN, highest - lowest, speed, threshold)
        if touch is None:
            raise So101Error(
                f"nothing was met down to z = {lowest:g} m; go lower, or lower the threshold"
            )
        touched.append([*touch.point[:2], clearance.lowest_point(touch.joints)])
        say("Touched ({:.3f}, {:.3f}) m at z = {:.4f} m".format(*touched[-1]))
    points, tilt = np.array(touched), None
    if at is None:
        normal = np.cross(points[1] - points[0], points[2] - points[0])
        tilt = math.degrees(math.atan2(math.hypot(*normal[:2]), abs(normal[2])))
    return Table(float(points[:, 2].mean()), tilt, points)
