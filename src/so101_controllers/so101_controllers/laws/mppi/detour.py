"""A way round whatever the target is about to hit.

The rollouts see 0.3 s, too little to choose a side of an obstacle. So where the target is not
clear, they follow a route instead: a slow, smooth spline that is sampled anew each cycle, 2.4 s
ahead. Every route is clear to its end and ends at rest, so the arm waits if there is no way on.
"""

from functools import cache

import numpy as np

from so101_controllers.laws.base import LawContext
from so101_controllers.laws.mppi import route_search
from so101_controllers.laws.mppi.noise import bumps, log_uniform
from so101_controllers.laws.mppi.route_search import KNOT_TIME, POINTS, Proposals
from so101_controllers.laws.mppi.surroundings import Surroundings
from so101_controllers.targets.basic import QuinticMove, Setpoint, Target
from so101_description.robot import ARM, GRIPPER, JOINT_COUNT, Matrix
from so101_estimation.estimator.estimate import Estimate

WATCH_TIMES = 0.08 * np.arange(1, 19)  # [s] ahead, at which the target is checked
FAR_OFF = 0.35  # [rad] from the target, beyond which a dash to it would take an unchecked way
OFF_ROUTE = 0.08  # [rad] from a route, beyond which it starts again from where the arm is
REJOIN_DISTANCE, REJOIN_TIME = 0.1, 0.5  # [rad], [s]
PROPOSALS, BANKS = 128, 64  # in a cycle; sets of them
CHECKS = 90  # poses in a cycle


class Route:
    """A cubic B-spline, as a target. Its first span begins at `start` [s]."""

    def __init__(self, points: Matrix, start: float) -> None:
        self.points, self.start = points, start
        self.duration = np.inf
        self._scale = np.array([[1.0], [KNOT_TIME], [KNOT_TIME**2]])

    def sample(self, time: float) -> Setpoint:
        span, phase = divmod(min(max((time - self.start) / KNOT_TIME, 0.0), POINTS), 1.0)
        four = self.points.take(range(int(span), int(span) + 4), axis=0, mode="clip")
        return Setpoint(*(route_search.spline_weights(phase) @ four / self._scale))

    def advance(self, time: float) -> None:
        """Drop the spans that are over. The route grows at its end, at rest."""
        while time >= self.start + KNOT_TIME:
            self.points[:-1] = self.points[1:]
            self.start += KNOT_TIME


class _Rejoining:
    """A target plus an offset that dies away from `start` [s] on."""

    def __init__(self, target: Target, offset: Setpoint, start: float) -> None:
        self.target, self.start, self.duration = target, start, target.duration
        self._offset = QuinticMove(offset, np.zeros(JOINT_COUNT), REJOIN_TIME)

    def sample(self, time: float) -> Setpoint:
        parts = zip(self.target.sample(time), self._offset.sample(time - self.start), strict=True)
        return Setpoint(*(whole + offset for whole, offset in parts))


class Detour:
    """Decides each cycle what the arm follows: the target, a route, or the way back."""

    def __init__(self, context: LawContext, surroundings: Surroundings) -> None:
        self._surroundings, self._limits = surroundings, np.array(context.limits)
        self.reset()
        still = np.tile(self._limits.mean(axis=0), (POINTS, 1))
        self._floors = surroundings.floors(route_search.route_poses(still), 0.0)
        Route(still, 0.0).sample(0.0)
        self._search(still, 3, still, 1.0, 1)  # compiles now, not at the first obstacle

    def reset(self) -> None:
        self.route: Route | None = None
        self.cause = ""  # of the latest detour: the two bodies that would have met
        self._rejoining: _Rejoining | None = None
        self._cycle, self._origin = 0, 0.0

    def steer(
        self,
        estimate: Estimate,
        target: Target,
        time: float,
        margin: float,
        speed: float,
        hurried: bool,
    ) -> Target:
        """What to follow now, on the target's clock. `hurried` shortens the search."""
        origin = estimate.time - time  # changes when a new target starts its own clock
        for piece in (self.route, self._rejoining):
            if piece is not None:
                piece.start += self._origin - origin
        self._origin = origin

        fixed = 4  # the points that shape the present span
        if self.route is None:
            followed = self._followed(target, time)
            if self._is_clear(estimate, followed, time):
                return followed
        # An arm that was pushed or held back has left the route that was checked.
        if self.route is None or _distance(estimate, self.route, time) > OFF_ROUTE:
            self.route, self._rejoining, fixed = self._braking(estimate, time), None, 3
            self._floors = self._surroundings.floors(
                route_search.route_poses(self.route.points), margin
            )
        elif rejoining := self._way_back(estimate, self.route, target, time):
            self.route, self._rejoining = None, rejoining
            return rejoining

        self.route.advance(time)
        times = self.route.start + KNOT_TIME * np.arange(-1, POINTS - 1)
        wanted = np.array([target.sample(at).position for at in times.tolist()])
        self._search(self.route.points, fixed, wanted, speed, CHECKS // 4 if hurried else CHECKS)
        return self.route

    def _followed(self, target: Target, time: float) -> Target:
        if self._rejoining is None or time >= self._rejoining.start + REJOIN_TIME:
            self._rejoining = None
            return target
        self._rejoining.target = target
        return self._rejoining

    def _is_clear(self, estimate: Estimate, target: Target, time: float) -> bool:
        ahead = [target.sample(at).position for at in (time + WATCH_TIMES).tolist()]
        if pair := self._surroundings.first_hit(np.array([estimate.position, *ahead])):
            self.cause = " and ".join(pair)
            return False
        return _distance(estimate, target, time) < FAR_OFF

    def _braking(self, estimate: Estimate, time: float) -> Route:
        """A route that starts as the arm moves now, and stops."""
        steps = np.minimum(np.arange(-1, POINTS - 1), 1)[:, None]
        return Route(estimate.position + steps * KNOT_TIME * estimate.velocity, time)

    def _way_back(
        self, estimate: Estimate, route: Route, target: Target, time: float
    ) -> _Rejoining | None:
        parts = zip(route.sample(time), target.sample(time), strict=True)
        offset = Setpoint(*(own - wanted for own, wanted in parts))
        if (np.abs(offset.position) + KNOT_TIME * np.abs(offset.velocity)).max() > REJOIN_DISTANCE:
            return None
        rejoining = _Rejoining(target, offset, time)
        return rejoining if self._is_clear(estimate, rejoining, time) else None

    def _search(
        self, points: Matrix, fixed: int, wanted: Matrix, speed: float, checks: int
    ) -> None:
        self._cycle += 1
        route_search.search(
            self._surroundings.geometry,
            self._floors,
            points,
            fixed,
            wanted,
            self._limits,
            speed * KNOT_TIME,
            _proposals()[self._cycle % BANKS],
            checks,
        )


def _distance(estimate: Estimate, target: Target, time: float) -> float:
    return float(np.abs(target.sample(time).position - estimate.position)[ARM].max())


@cache
def _proposals() -> list[Proposals]:
    """Small nudges that polish a route, and wide arcs around the direct one that find new ways."""
    rng, banks = np.random.default_rng(0), []
    for _ in range(BANKS):
        noise = np.zeros((PROPOSALS, POINTS, JOINT_COUNT))
        for _ in range(2):
            way = rng.normal(size=(PROPOSALS, GRIPPER)) * (rng.random((PROPOSALS, GRIPPER)) < 0.6)
            shape = bumps(rng, PROPOSALS, POINTS - 3, POINTS - 3.0)
            noise[:, 3:, ARM] += shape[:, :, None] * way[:, None, :]
        wide = rng.random(PROPOSALS) < 0.5
        sizes = log_uniform(rng, 0.2, 1.0, PROPOSALS), log_uniform(rng, 0.005, 0.3, PROPOSALS)
        noise *= np.where(wide[:, None], *sizes)[:, :, None]
        pull = np.where(wide, 1.0, rng.random(PROPOSALS) ** 4)
        noise[0], pull[0] = 0.0, 1.0  # the direct route itself
        banks.append(Proposals(pull, noise))
    return banks
