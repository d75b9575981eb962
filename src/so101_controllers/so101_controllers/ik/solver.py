"""Bounded inverse kinematics: joint angles for a tool target, or the reason why there are none."""

import math
import time
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from so101_controllers.ik.kernel import ITERATIONS_PER_ATTEMPT, guess, search
from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.ik.tool_target import ToolTarget
from so101_description.errors import So101Error
from so101_description.model.chain import joint_placements
from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, SO101, JointLimits, Matrix, RobotSpec, Vector, as_pose
from so101_description.servo.profile import Profile
from so101_estimation.identification import zeros

POSITION_TOLERANCE = 1e-4  # [m]
ANGLE_TOLERANCE = 1e-3  # [rad] under a tick

_TABLE_SIZE = 2048  # poses from which guesses and restarts come
_BATCH = 16  # attempts between readings of the clock: under a millisecond
_NO_TRACE = np.empty(0)


class IkStatus(StrEnum):
    SOLVED = "solved"
    UNREACHABLE = "unreachable"  # even without joint limits
    LIMITED_BY_JOINTS = "limited_by_joints"
    STALLED = "stalled"  # a solution may exist, but every attempt stopped short of it
    OUT_OF_BUDGET = "out_of_budget"


@dataclass(frozen=True)
class IkBudget:
    """When a search gives up."""

    iterations: int = 8000
    seconds: float = 1.0
    restarts: int = 100

    def __post_init__(self) -> None:
        if not (self.iterations >= 1 and self.seconds >= 0 and self.restarts >= 0):
            raise So101Error(f"{self} allows no search; it needs an iteration, and nothing below 0")


DEFAULT_BUDGET = IkBudget()


class IkResult(NamedTuple):
    """A solution or, with any other status, the closest pose found. Always within the limits."""

    status: IkStatus
    joints: Vector  # [rad] the gripper is as it was in the present pose
    residual: float  # [m] by forward kinematics, as is the next
    angle_residual: float  # [rad]
    trace: Vector  # [m] the weighted residual at each iteration; it leaps up at a restart
    limiting: tuple[str, ...] = ()  # the joints whose limits stand in the way

    @property
    def iterations(self) -> int:
        return len(self.trace)

    @property
    def solved(self) -> bool:
        return self.status is IkStatus.SOLVED

    def explain(self) -> str:
        """For a failure: its cause, the miss and a remedy."""
        miss = f"the closest pose misses by {1000 * self.residual:.1f} mm"
        remedy = "choose a point nearer the middle of the workspace (in metres; x is forward)"
        if self.angle_residual > ANGLE_TOLERANCE:
            miss += f" and {math.degrees(self.angle_residual):.1f}°"
            remedy = "leave the direction free, or point the fingers within the arm's own plane"
            if self.status is IkStatus.LIMITED_BY_JOINTS:
                remedy += " (straight down, they reach only points near the table)"
        return {
            IkStatus.SOLVED: "solved",
            IkStatus.UNREACHABLE: f"the target is unreachable: {miss}; {remedy}",
            IkStatus.LIMITED_BY_JOINTS: (
                f"the target lies past the limit of {' and '.join(self.limiting)}: {miss}; {remedy}"
            ),
            IkStatus.STALLED: f"IK stalled: {miss}; allow more restarts",
            IkStatus.OUT_OF_BUDGET: f"IK ran out of budget: {miss}; allow more iterations or time",
        }[self.status]


class IkSolver:
    """IK within `limits` (default: the URDF's). Deterministic; use one per thread.

    It knows nothing of collisions: to move the arm, give the target to a `Planner`.
    """

    def __init__(
        self,
        limits: JointLimits | None = None,
        tool_point: ArrayLike = (0.0, 0.0, 0.0),
        spec: RobotSpec = SO101,
    ) -> None:
        self.spec = spec
        self._limits = np.array(limits or ArmModel(spec=spec).limits, dtype=np.float64)
        self.limits = lower, upper = JointLimits(*self._limits)
        self.kinematics = Kinematics(tool_point, spec)
        self._placements = joint_placements(spec)
        self._placements[-1] = self._placements[-1] @ self.kinematics.frame_from_tool
        # Rows 0 and 1 are for the present pose and the best guess. Some of the rest lie on the
        # limits, near which solutions are the hardest to find.
        fractions = np.random.default_rng(0).uniform(-0.1, 1.1, (_TABLE_SIZE, len(lower)))
        self._starts: Matrix = (lower + fractions * (upper - lower)).clip(lower, upper)
        poses = np.array([self.kinematics.base_from_tool(q) for q in self._starts])
        table = np.hstack([self._starts[:, :4], poses[:, :3, 2], poses[:, :3, 3]])
        self._table = np.ascontiguousarray(table.T, np.float32)
        self._trace = np.empty(_BATCH * 2 * ITERATIONS_PER_ATTEMPT)
        self.solve(ToolTarget.at((0.2, 0.0, 0.1)))  # compile now, not within a time budget

    @classmethod
    def of(cls, profile: Profile, limits: JointLimits | None = None) -> Self:
        """For the robot that a profile describes, and its measured tool."""
        return cls(limits, zeros.tool_point(profile), profile.spec)

    def solve(
        self,
        target: ToolTarget,
        present: Vector | None = None,
        preferred: Vector | None = None,
        budget: IkBudget = DEFAULT_BUDGET,
    ) -> IkResult:
        """Search from `present` (default: "ready"), then from restarts.

        It returns the solution nearest to `preferred`, which is `present` unless given. Success
        is confirmed by placing the tool anew, not by the search's own measure of its error.
        """
        deadline = time.perf_counter() + budget.seconds
        present = self.spec.pose("ready") if present is None else as_pose(present)
        preferred = present if preferred is None else as_pose(preferred)
        q = self._starts[0] = present.copy()
        guess(self._table, target.pose, target.weights, preferred, self._starts[1])
        starts = self._starts[: 1 + budget.restarts]
        trace, residual = _NO_TRACE, math.inf
        for first in range(0, len(starts), _BATCH):
            left = budget.iterations - len(trace)
            if first and (left == 0 or time.perf_counter() > deadline):
                return self._result(IkStatus.OUT_OF_BUDGET, target, q, trace)
            batch = starts[first : first + _BATCH]
            more, residual = self._search(target, batch, q, preferred, residual, left)
            trace = np.concatenate([trace, more]) if first else more
            result = self._result(IkStatus.SOLVED, target, q, trace)
            if _confirmed(result.residual, result.angle_residual):
                return result
        return self._diagnose(target, q, trace, budget)

    def solutions(self, target: ToolTarget, present: Vector, restarts: int = 100) -> list[Vector]:
        """Many confirmed solutions, nearest to `present` first, for a caller to choose from."""
        present = as_pose(present)
        self._starts[0] = present
        guess(self._table, target.pose, target.weights, present, self._starts[1])
        found = []
        for start, preferred in product(self._starts[: 1 + restarts], (present, None)):
            q = present.copy()
            self._search(target, start[None], q, preferred)
            if _confirmed(*self._errors(target, q)):
                found.append(q)
        return sorted(found, key=lambda q: math.dist(q, present))

    def follow(self, target: ToolTarget, present: Vector) -> Vector | None:
        """The solution that one descent from `present` finds: for small steps along a path."""
        q = as_pose(present)
        self._search(target, q[None].copy(), q)
        return q if _confirmed(*self._errors(target, q)) else None

    def _search(
        self,
        target: ToolTarget,
        starts: Matrix,
        best: Vector,
        preferred: Vector | None = None,
        least: float = math.inf,
        iterations: int | None = None,
        limits: Matrix | None = None,
    ) -> tuple[Vector, float]:
        """Improve `best` in place; return the trace and the weighted residual."""
        *axis_weights, _ = target.weights.tolist()
        tolerance = min([POSITION_TOLERANCE, *[w * ANGLE_TOLERANCE for w in axis_weights if w]])
        used, least = search(
            self._placements,
            self._limits if limits is None else limits,
            target.pose,
            target.weights,
            tolerance,
            starts,
            starts[0] if preferred is None else preferred,
            preferred is not None,
            best,
            least,
            self._trace[:iterations],
        )
        return self._trace[:used].copy(), least

    def _diagnose(
        self, target: ToolTarget, closest: Vector, trace: Vector, budget: IkBudget
    ) -> IkResult:
        """Tell why nothing was found, by searching again without the joint limits."""
        q, left = closest.copy(), budget.iterations - len(trace)
        unlimited = self._limits + np.array([[-math.inf], [math.inf]])
        more, _ = self._search(target, self._starts[:_BATCH], q, iterations=left, limits=unlimited)
        trace = np.concatenate([trace, more])
        if not _confirmed(*self._errors(target, q)):
            status = IkStatus.UNREACHABLE if len(more) < left else IkStatus.OUT_OF_BUDGET
            return self._result(status, target, closest, trace)
        lower, upper = self.limits
        limiting = np.minimum(closest - lower, upper - closest)[ARM] < 1e-9
        if not limiting.any() and budget.restarts >= _BATCH:
            limiting = ((q - lower) % math.tau > upper - lower)[ARM]
        names = tuple(self.spec.joints[joint] for joint in np.flatnonzero(limiting))
        status = IkStatus.LIMITED_BY_JOINTS if names else IkStatus.STALLED
        return self._result(status, target, closest, trace)._replace(limiting=names)

    def _result(self, status: IkStatus, target: ToolTarget, q: Vector, trace: Vector) -> IkResult:
        return IkResult(status, q, *self._errors(target, q), trace)

    def _errors(self, target: ToolTarget, q: Vector) -> tuple[float, float]:
        return target.errors(self.kinematics.base_from_tool(q))


def _confirmed(distance: float, angle: float) -> bool:
    return distance <= POSITION_TOLERANCE and angle <= ANGLE_TOLERANCE
