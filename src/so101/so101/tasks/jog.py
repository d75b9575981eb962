"""Jogging: the arm moves for as long as a velocity keeps being given."""

import math
from typing import NamedTuple

import numpy as np

from so101.session.loop import Session
from so101.tasks.laws import observing
from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.targets.jog import TOP_SPEED, TOP_TOOL_SPEED, JogTarget
from so101_description.clearance.checks import Clearance
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, JOINT_COUNT, Vector
from so101_estimation.estimator.estimate import Estimate

LEASE = 0.09  # [s] for which a velocity holds: with the ramp, the arm stands within 0.2 s
SQUEEZE = 0.08  # [rad] past an object, at which a closing jaw's target stays


class Push(NamedTuple):
    joints: Vector  # [rad/s]
    tool: Vector  # [m/s] along the base's axes
    time: float  # [s] when it was given, on the arm's clock


NO_PUSH = Push(np.zeros(JOINT_COUNT), np.zeros(3), -math.inf)


class Jog:
    """Any thread may `push`. The session's thread calls `run`, which ends when pushes do."""

    def __init__(self, session: Session) -> None:
        self._session, self._push = session, NO_PUSH
        kinematics = Kinematics.of(session.arm.profile)
        self._target = JogTarget(
            session.arm.limits, Clearance(session.scene, spec=session.arm.profile.spec), kinematics
        )

    @property
    def hindrance(self) -> str:
        return self._target.hindrance

    def push(self, joints: Vector, tool: Vector, time: float) -> bool:
        """Returns whether that asks for any motion."""
        if not (np.abs(joints).max() <= TOP_SPEED and math.hypot(*tool) <= TOP_TOOL_SPEED):
            raise So101Error(
                f"a jog is too fast; give up to {TOP_SPEED:g} rad/s for a joint, and "
                f"{TOP_TOOL_SPEED:g} m/s for the tool"
            )
        self._push = Push(joints, tool, time) if joints.any() or tool.any() else NO_PUSH
        return self._push is not NO_PUSH

    def run(self) -> None:
        session, target, resting = self._session, self._target, False
        session.engage()
        start = session.position
        target.restart(start)

        def steer(estimate: Estimate, wanted: Vector, now: float) -> None:
            nonlocal resting
            push = self._push if estimate.time - self._push.time < LEASE else NO_PUSH
            joints = push.joints.copy()
            if joints[GRIPPER] > 0.0:
                session.controller.grip = None
            elif wanted[GRIPPER] < estimate.position[GRIPPER] - SQUEEZE:
                joints[GRIPPER] = 0.0
            target.steer(now + 0.5 * float(estimate.lead.mean()), joints, push.tool)
            resting = push is NO_PUSH and target.rests_at(now)

        with observing(session, steer):
            session.follow(target, until=lambda _: resting)
