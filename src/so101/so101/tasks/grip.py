"""Closing and opening the gripper within a session."""

from so101.session.loop import Session
from so101.tasks.rehearsal import put_in_jaw
from so101.tasks.results import Gripped
from so101_controllers.laws.touch.grasp import WIDEST, angle_for, squeeze_for, width_at
from so101_controllers.laws.touch.grip import LEAST_FORCE, Grip, GripState
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER

LONGEST_CLOSING = 40.0  # [s] the whole range at the slowest speed takes 25
JAW_SPEED = 1.5  # [rad/s]
SETTLE_TIME = 0.3  # [s]
DEFAULT_FORCE = 3.0  # [N]
SPARE_WIDTH = 0.01  # [m] by which the virtual jaw opens beyond its object


def grip(
    session: Session,
    force: float | None = None,
    mass: float | None = None,
    speed: float = 0.02,
    virtual_object: float | None = None,
) -> Gripped:
    """Close with `force` [N], or twice as hard as `mass` [kg] needs, and say what is held.

    A virtual arm first opens, and is handed something `virtual_object` [m] wide, if that is given.
    """
    if mass is not None:
        if force is not None:
            raise So101Error("a force and a mass exclude each other; give one")
        force = max(squeeze_for(mass), LEAST_FORCE)
    force = DEFAULT_FORCE if force is None else force
    Grip(session.controller.context, force, speed)  # refuses before anything moves
    if session.virtual and virtual_object is not None:
        angle_for(virtual_object)
        open_gripper(session, min(virtual_object + SPARE_WIDTH, WIDEST))
        put_in_jaw(session, virtual_object)
    closed = close_gripper(session, force, speed)
    return Gripped(closed.state.value, closed.width, force if closed.holds else None)


def close_gripper(session: Session, force: float, speed: float = 0.02) -> Grip:
    """Close at `speed` [m/s] until the pads press with `force` [N], or meet.

    While the result `holds`, it keeps the jaw through every later motion, whatever their targets
    say, and its `state` and `width` stay up to date. `open_gripper` ends it.
    """
    controller = session.controller
    grip = Grip(controller.context, force, speed)
    pose = session.position
    controller.grip = grip
    try:
        session.follow(
            HoldTarget(pose, LONGEST_CLOSING), until=lambda _: grip.state is not GripState.CLOSING
        )
    finally:
        if not grip.holds:  # a jaw that was stopped must not close on with the next motion
            controller.grip = None
    if grip.state is GripState.CLOSING:
        raise So101Error("the jaw never came to rest; see whether something keeps moving it")
    return grip


def open_gripper(session: Session, width: float) -> float:
    """Let go, and move the pads `width` [m] apart, within their range. Returns their width."""
    start = session.position.copy()
    end = start.copy()
    lower, upper = (limit[GRIPPER] for limit in session.arm.limits)
    end[GRIPPER] = min(max(angle_for(width), lower), upper)
    session.controller.grip = None
    motion = QuinticMove.within(start, end, JAW_SPEED)
    session.follow(Chain([motion, HoldTarget(end, SETTLE_TIME)]))
    return width_at(float(session.estimate.position[GRIPPER]))
