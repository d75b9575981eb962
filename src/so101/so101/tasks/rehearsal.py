"""What the virtual arm meets when a command that touches is run without a port."""

import math
from typing import TYPE_CHECKING, cast

from so101.session.loop import Session
from so101.tasks.drive import wheels_in
from so101_controllers.laws.touch.grasp import angle_for
from so101_description.errors import So101Error

if TYPE_CHECKING:  # MuJoCo is slow to import
    from so101_hardware.virtual import LockStepPort, VirtualArm
    from so101_hardware.virtual.chassis import VirtualBase

HAND_SECONDS = 4.0
HAND_RADIUS = 0.02  # [m]


def virtual_arm(session: Session) -> "VirtualArm | None":
    """The arm behind a lock-step port, to set a scene with."""
    return cast("LockStepPort", session.arm.port).arm if session.virtual else None


def virtual_base(session: Session) -> "VirtualBase":
    arm = virtual_arm(session)
    if arm is None or arm.base is None:
        raise So101Error("only a virtual robot on wheels, without a port, has simulated sensors")
    return arm.base


def lend_an_imu(session: Session) -> None:
    """Read the virtual base's IMU in every cycle."""
    base, (wheeled, tracker) = virtual_base(session), wheels_in(session)

    def read(_: object) -> str:
        tracker.add_imu(*base.read_imu())
        return ""

    read(None)
    wheeled.watchers.insert(0, read)


def lend_a_hand(session: Session) -> None:
    """On a virtual arm, a scripted hand leads the tool once round a circle, and lets go."""
    if arm := virtual_arm(session):
        from so101_hardware.virtual import Hand

        def circle(time: float) -> tuple[float, float, float]:
            angle = math.pi * (1.0 - math.cos(math.pi * time / HAND_SECONDS))
            return 0.0, HAND_RADIUS * math.sin(angle), HAND_RADIUS * (1.0 - math.cos(angle))

        arm.add(Hand(circle, duration=HAND_SECONDS))


def put_in_jaw(session: Session, width: float) -> None:
    """On a virtual arm whose jaw is open, something `width` [m] wide stops it from closing."""
    if (arm := virtual_arm(session)) and width:
        arm.block("gripper", lower=angle_for(width))
