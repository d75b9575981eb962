"""From a start and an end to a timed, checked trajectory, or to the reason why there is none."""

import math
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from so101_controllers.ik.solver import IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.planning.free_space import FreeSpace, escape
from so101_controllers.planning.search import SearchEffort, connect
from so101_controllers.targets.basic import Chain, Target
from so101_controllers.targets.trajectories import (
    MotionLimits,
    TrajectoryError,
    quintic,
    rounded,
    tool_line,
)
from so101_description.clearance.checks import Clearance, Contact
from so101_description.clearance.scene import DEFAULT_MARGIN, MAX_MARGIN, MIN_MARGIN, TABLE, Scene
from so101_description.errors import So101Error
from so101_description.robot import Matrix, Vector, as_pose, is_folded

MAX_TIMEOUT = 600.0  # [s]

_COMFORT = 2.0  # times the margin, which is tried first
_BRIEF, _THOROUGH = SearchEffort(edge=0.6, moves=400), SearchEffort(edge=0.25, moves=math.inf)
_MOST_ENDS = 8  # IK solutions that a search may end at
_DISTINCT = 0.3  # [rad] between them
_LINE_TRIES = 3  # of them that a straight line is steered towards
_CORNER_RADII = (0.4, 0.15, 0.05, 0.015)  # [rad] tried in turn
_CHECK_PERIOD = 0.01  # [s]
_MOST_CHECKS = 5000


class PlanningError(So101Error):
    """There is no safe motion. `result["status"]` says why, and `result["pair"]` what collides."""


class Plan(NamedTuple):
    """A motion that has been checked after timing."""

    trajectory: Target
    path: Matrix  # (n, 6) the trajectory at even times, first to last

    @property
    def end(self) -> Vector:
        return self.path[-1]


class Planner:
    """Plans in one scene (default: a table at z = 0). Use one per thread.

    Paths keep `margin` [m] from the table and obstacles, except near an end that is itself closer.
    """

    def __init__(
        self,
        scene: Scene | None = None,
        limits: MotionLimits | None = None,
        margin: float = DEFAULT_MARGIN,
    ) -> None:
        if not MIN_MARGIN <= margin <= MAX_MARGIN:
            raise PlanningError(f"the margin is {margin:g} m; give {MIN_MARGIN} to {MAX_MARGIN} m")
        self.limits, self.margin = limits or MotionLimits(), margin
        self.clearance = Clearance(scene, spec=self.limits.profile.spec)
        self.solver = IkSolver(self.limits.joints, self.limits.tool_point, self.clearance.spec)
        # This compiles now, and not within a search's time.
        anywhere = self.solver.spec.pose("ready")
        FreeSpace(self.clearance, margin, [anywhere]).allows(anywhere, anywhere)

    def plan(
        self,
        start: ArrayLike,
        end: ArrayLike | ToolTarget,
        *,
        leave_contact: bool = False,
        timeout: float = 5.0,
        seed: int = 0,
    ) -> Plan:
        """Go from the joint angles `start` to other angles, or to a tool target.

        A start in collision is refused, unless the arm is only folded on itself and the table, or
        `leave_contact` is set: it then first moves out. The same seed gives the same plan.

        Raises:
            PlanningError: an end is unreachable or in collision, or no path was found in time.
            TrajectoryError: the end is outside the joints' range, or too heavy to hold.
        """
        if not 0 < timeout <= MAX_TIMEOUT:
            raise PlanningError(
                f"the timeout is {timeout:g} s; give above 0, up to {MAX_TIMEOUT:g}"
            )
        start = as_pose(start)
        clear = self._way_out(start, leave_contact)
        ends = self._ends(clear, end, start)
        deadline = time.perf_counter() + timeout
        for free, waypoints in self._paths(clear, ends, deadline, seed):
            for trajectory in self._timings(waypoints):
                plan = Plan(trajectory, _sampled(trajectory))
                if free.first_contact(plan.path) is None:
                    return self._after_leaving(start, clear, plan)
        raise self._no_path(timeout)

    def route(self, start: Vector, end: Vector, timeout: float = 5.0) -> list[Vector]:
        """The corners of a clear way, untimed, between poses that may each lie on something."""
        first, last = self._way_out(start, True), self._way_out(end, True)
        for _, waypoints in self._paths(first, [last], time.perf_counter() + timeout, seed=0):
            return [start, *waypoints, end]
        raise self._no_path(timeout)

    def _no_path(self, timeout: float) -> PlanningError:
        return PlanningError(
            f"found no path within {timeout:g} s that keeps {1000 * self.margin:g} mm clear; "
            "move an obstacle or the end, or allow a smaller margin or more time",
            {"status": "no_path"},
        )

    def line(self, start: ArrayLike, target: ToolTarget, *, leave_contact: bool = False) -> Plan:
        """As `plan`, but the tool goes straight, and a line that is blocked is refused."""
        start = as_pose(start)
        clear = self._way_out(start, leave_contact)
        failures: list[PlanningError] = []
        for towards in [*self._ends(clear, target, start)[:_LINE_TRIES], None]:
            try:
                trajectory = tool_line(clear, target, self.limits, self.solver, towards)
            except TrajectoryError as error:
                failures.append(PlanningError(str(error), {"status": "line_out_of_reach"}))
                continue
            path = _sampled(trajectory)
            contact = self.clearance.collision(path[-1])
            free = FreeSpace(self.clearance, self.margin, [clear, path[-1]])
            if not (contact := contact or free.first_contact(path)):
                return self._after_leaving(start, clear, Plan(trajectory, path))
            blocked = f"the straight line is blocked: {contact}; plan a way round instead"
            failures.append(PlanningError(blocked, {"status": "line_blocked", "pair": contact[:2]}))
        raise failures[0]

    def only_rests(self, q: Vector) -> bool:
        """Whether q touches no obstacle. A real arm that seems to be in itself or in the table
        only has other zeros than the model, so for its readings this may set `leave_contact`.
        """
        obstacles = {shape.name for shape in self.clearance.scene.obstacles}
        return not any(contact.second in obstacles for contact in self.clearance.contacts(q))

    def _way_out(self, start: Vector, leave_contact: bool) -> Vector:
        """`start`, or a pose close to it that is within range and touches nothing."""
        contacts = self.clearance.contacts(start)
        for contact in contacts:
            lies_on = contact[:2] in self.clearance.spec.folded_pairs or contact.second == TABLE
            resting = is_folded(start) and lies_on
            if not (resting or leave_contact):
                raise _refusal("start", contact, "correct the scene, or pass --leave-contact")
        if not contacts and np.array_equal(start, start.clip(*self.limits.joints)):
            return start
        if np.abs(start - start.clip(*self.limits.joints)).max() > _DISTINCT:
            self.limits.require_within(start, "the start")
        clear = escape(self.clearance, start, self.limits.joints)
        if clear is None:
            contact = self.clearance.nearest(start)
            raise _refusal("start", contact, "no short move frees it, so move the arm by hand")
        return clear

    def _ends(self, clear: Vector, end: ArrayLike | ToolTarget, start: Vector) -> list[Vector]:
        """Distinct collision-free poses that will do as the end, best first."""
        if not isinstance(end, ToolTarget):
            candidates = [self.limits.require_within(end, "the end").clip(*self.limits.joints)]
        elif (result := self.solver.solve(end, clear)).solved:
            candidates = [result.joints, *self.solver.solutions(end, clear)]
            if not any(self.clearance.collision(q) is None for q in candidates):
                candidates += self.solver.solutions(end, clear, restarts=1000)
        else:
            found = {"status": result.status.value, "residual_mm": 1000 * result.residual}
            raise PlanningError(result.explain(), found)

        def cost(q: Vector) -> float:
            """Distance [rad], and up to a radian more for a lack of room."""
            tight = self.clearance.collision(q, _COMFORT * self.margin)
            lack = 1.0 - tight.distance / (_COMFORT * self.margin) if tight else 0.0
            return math.dist(q, start) + lack

        ends: list[Vector] = []
        for q in sorted((q for q in candidates if not self.clearance.collision(q)), key=cost):
            if len(ends) < _MOST_ENDS and all(math.dist(q, other) > _DISTINCT for other in ends):
                ends.append(q)
        if not ends:
            least = max(map(self.clearance.nearest, candidates), key=lambda found: found.distance)
            raise _refusal("end", least, "choose another end, or correct the scene")
        return ends

    def _paths(
        self, start: Vector, ends: list[Vector], deadline: float, seed: int
    ) -> Iterator[tuple[FreeSpace, Matrix]]:
        """Waypoints with room to spare if that is easy, then with the margin itself."""
        stages = (
            (_COMFORT * self.margin, ends[:1], _BRIEF),
            (self.margin, ends, _THOROUGH),
        )
        for margin, choices, effort in stages:
            free = FreeSpace(self.clearance, margin, [start, *choices])
            if end := [q for q in choices if free.allows(start, q)][:1]:
                yield free, np.array([start, *end])
                continue
            path = connect(free, self.limits.joints, start, choices, deadline, effort, seed)
            if path is not None:
                yield free, path

    def _timings(self, waypoints: Matrix) -> Iterator[Target]:
        """Ever tighter corners, and last a stop at each, which stays exactly on the path."""
        for radius in _CORNER_RADII:
            yield rounded(waypoints, self.limits, radius)
        yield Chain([quintic(a, b, self.limits) for a, b in pairwise(waypoints)])

    def _after_leaving(self, start: Vector, clear: Vector, plan: Plan) -> Plan:
        if clear is start:
            return plan
        trajectory = Chain([quintic(start, clear, self.limits), plan.trajectory])
        return Plan(trajectory, _sampled(trajectory))


def _sampled(trajectory: Target) -> Matrix:
    count = min(math.ceil(trajectory.duration / _CHECK_PERIOD), _MOST_CHECKS) + 2
    times = np.linspace(0.0, trajectory.duration, count).tolist()
    return np.array([trajectory.sample(time).position for time in times])


def _refusal(which: str, contact: Contact, remedy: str) -> PlanningError:
    found = {"status": f"{which}_in_collision", "pair": contact[:2]}
    return PlanningError(f"the {which} is in collision: {contact}; {remedy}", found)
