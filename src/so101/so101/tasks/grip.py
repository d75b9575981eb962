"""Closing and opening the gripper within a session."""

from so101.session.loop import Session
from so101_controllers.laws.touch.grasp import angle_for
from so101_controllers.laws.touch.grip import Grip, GripState
from so101_controllers.targets.basic import Chain, HoldTarget, QuinticMove
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER

LONGEST_CLOSING = 40.0  # [s] the whole range at the slowest speed takes 25
JAW_SPEED = 1.5  # [rad/s]
SETTLE_TIME = 0.3  # [s]


def close_gripper(session: Session, force: float, speed: float = 0.02) -> Grip:
    """Close at `speed` [m/s] until the pads press with `force` [N], or meet.

    While the result `holds`, it keeps the jaw through every later motion, whatever their targets
    say, and its `state` and `width` stay up to date. `open_gripper` ends it.
    """
    controller = session.controller
    grip = Grip(controller.context, force, speed)
    pose = session.position
    controller.grip = grip
    session.follow(
        HoldTarget(pose, LONGEST_CLOSING),
        until=lambda _: grip.state is not GripState.CLOSING,
        record=False,
    )
    if grip.state is GripState.CLOSING:
        raise So101Error("the jaw never came to rest; see whether something keeps moving it")
    if not grip.holds:
        controller.grip = None
    return grip


def open_gripper(session: Session, width: float) -> None:
    """Let go, and move the pads `width` [m] apart, or as near that as the jaw's range allows."""
    start = session.position.copy()
    end = start.copy()
    lower, upper = (limit[GRIPPER] for limit in session.arm.limits)
    end[GRIPPER] = min(max(angle_for(width), lower), upper)
    session.controller.grip = None
    motion = QuinticMove.within(start, end, JAW_SPEED)
    session.follow(Chain([motion, HoldTarget(end, SETTLE_TIME)]), record=False)
