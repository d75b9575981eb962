"""A session on a virtual arm whose true forces are traced. They score it, and steer nothing."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from so101.session.loop import Session
from so101.trials.virtual import virtual_session
from so101_controllers.ik.solver import IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.laws import law_class
from so101_controllers.targets.basic import HoldTarget
from so101_description.clearance.checks import Clearance
from so101_description.model.dynamics import ArmModel
from so101_description.robot import GRIPPER, Matrix, Vector, named_pose
from so101_description.servo.profile import Profile
from so101_hardware.virtual import VirtualArm, World


def pose_at(x: float, y: float, z: float, tilt: float = 0.5 * math.pi, jaw: float = 0.0) -> Vector:
    """The joints that put the tool there, with the fingers `tilt` [rad] below the horizontal."""
    model, start = ArmModel(), named_pose("ready")
    solver = IkSolver(model.limits)
    heading = -solver.solve(ToolTarget.at((x, y, z)), start).joints[0]
    level = math.cos(tilt)
    approach = (level * math.cos(heading), level * math.sin(heading), -math.sin(tilt))
    q = solver.solve(ToolTarget.at((x, y, z), approach), start).joints.copy()
    q[GRIPPER] = jaw
    return q


def above_table(x: float, y: float, height: float) -> Vector:
    """Pointing down, with the fingertips `height` [m] above z = 0."""
    beyond = 0.03 - Clearance().lowest_point(pose_at(x, y, 0.03))
    return pose_at(x, y, height + beyond)


class Trace(NamedTuple):
    """The truth at each cycle, and what the estimator made of it."""

    time: Vector  # [s] from the first row
    position: Matrix  # [rad]
    tool: Matrix  # [m]
    force: Matrix  # [N] on the arm
    felt: Matrix  # [N] the estimate of that
    goal: Matrix  # [rad]


class ContactTrial:
    """A session on a virtual arm, whose truth is traced."""

    def __init__(self, session: Session, arm: VirtualArm) -> None:
        self.session, self.arm = session, arm

    def trace(self, action: Callable[[], object]) -> Trace:
        rows = []

        def note(estimate: Any, *_: object) -> None:
            truth = self.arm.truth()
            forces = truth.tool_force, estimate.tool_force
            rows.append(
                (truth.time, truth.position, truth.tool_position, *forces, estimate.reading.goal)
            )

        self.session.observers.append(note)
        action()
        self.session.observers.remove(note)
        time, *columns = map(np.array, zip(*rows, strict=True))
        return Trace(time - time[0], *columns)


@dataclass(frozen=True)
class Bench:
    """One kind of virtual arm, and the profile that its controller is given."""

    profile: Profile | None
    build: Callable[..., VirtualArm] = VirtualArm  # takes `start` and `world`

    @contextmanager
    def trial(
        self,
        law: str,
        start: Vector,
        gains: Mapping[str, float] | None = None,
        world: World | None = None,
    ) -> Iterator[ContactTrial]:
        """The arm, settled at `start` under `pd` and then handed to `law`."""
        virtual, settings = self.build(start=start, world=world), law_class(law).settings
        virtual.drive_to(start, settings)  # a limp arm would fall while its servos are set up
        with virtual_session(virtual, self.profile, settings=settings) as session:
            session.follow(HoldTarget(start, 0.6), record=False)
            session.controller.use(law, gains)
            session.hold(0.2)
            yield ContactTrial(session, virtual)
