"""Model-predictive path integral control: sample goal sequences, and blend the cheapest."""

import math
from typing import NamedTuple

import numpy as np

from so101_controllers.laws.base import Law, LawContext
from so101_controllers.laws.mppi import rollouts
from so101_controllers.laws.mppi.detour import Detour
from so101_controllers.laws.mppi.gains import MppiGains
from so101_controllers.laws.mppi.horizon import build_horizon
from so101_controllers.laws.mppi.noise import BANKS, Floats, Perturbations, draw_samples
from so101_controllers.laws.mppi.rollouts import Horizon, Tuning
from so101_controllers.laws.mppi.route_search import route_poses
from so101_controllers.laws.mppi.surroundings import Surroundings
from so101_controllers.laws.pd import Pd
from so101_controllers.targets.basic import Target
from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_estimation.estimator.estimate import Estimate

LONGEST_STEP = 0.012  # [s] of the equation; half of the servo's quickest time constant
LEAST_NOISE = 0.004  # [rad] of the largest samples
MOST_OFFSET = 1.5  # [rad] more only saturates for longer
FADE_TIME = 0.05  # [s] over which the last plan's offsets fade once pd has taken over
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 1.6  # [s] under pd after a late step; doubles while they recur


class Outlook(NamedTuple):
    """Joint positions [rad] that the law expects, for display."""

    plan: Matrix  # (steps, 6)
    rollouts: Matrix  # (count, steps, 6) some of the samples
    route: Matrix  # (poses, 6) the detour ahead; empty while the target is followed


class Solved(NamedTuple):
    """One cycle's problem, and what came of it."""

    horizon: Horizon
    tuning: Tuning
    errors: Floats  # (6, steps) [rad] that the plan is expected to leave
    scales: Floats  # (6,) [rad] of the noise


class Mppi(Law):
    """The plan is each goal's offset from the nominal one, which is the feedforward under pd.

    Rollouts keep pd's feedback, so the last plan stays good when the estimate changes, and a plan
    of zeros, which is always among the samples, is pd itself.
    """

    detours = True
    gains: MppiGains = MppiGains()

    def __init__(self, context: LawContext) -> None:
        super().__init__(context)
        self._pd = Pd(context)
        self._sub_steps = math.ceil(context.period / LONGEST_STEP)
        self._banks: list[Perturbations] = []
        self._plan: Floats = np.zeros((JOINT_COUNT, 0), np.float32)
        scene = context.scene
        self._surroundings = Surroundings(scene, context.model.spec) if scene else None
        self.detour = Detour(context, self._surroundings) if self._surroundings else None
        self.reset()

    def reset(self) -> None:
        self._pd.reset()
        if self.detour:
            self.detour.reset()
        self._plan.fill(0.0)
        self._cycle = 0
        self.late_steps = 0  # since the last reset
        self._pause, self._paused_for = FIRST_PAUSE, 0.0
        self._goal_before: Vector | None = None
        self.latest: Solved | None = None

    @property
    def falling_back(self) -> bool:
        """Whether pd is in charge, because a step ran late."""
        return self._paused_for > 0.0

    def goal(self, estimate: Estimate, target: Target, time: float) -> Vector:
        context, gains = self.context, self.gains
        self._resize()
        deadline = context.clock() + gains.budget * context.period
        if self.detour:
            target = self.detour.steer(
                estimate, target, time, gains.margin, gains.detour_speed, self.falling_back
            )
        self._pd.gains = gains
        nominal = self._pd.goal(estimate, target, time)
        self._plan[:, :-1] = self._plan[:, 1:]
        self._paused_for -= context.period
        if not self.falling_back:
            plan = self._improved(estimate, target, time, nominal)
            if context.clock() <= deadline and np.isfinite(plan).all():
                self._plan, self._pause = plan, FIRST_PAUSE
            else:
                self.late_steps += 1
                self._paused_for, self._pause = self._pause, min(2.0 * self._pause, LONGEST_PAUSE)
        if self.falling_back:
            self._plan *= math.exp(-context.period / FADE_TIME)
            self.latest = None
        self._goal_before = estimate.reading.goal
        return nominal + self._plan[:, 0]

    def remarks(self) -> list[str]:
        remarks = []
        if self.detour and self.detour.cause:
            remarks.append(f"mppi left the path to keep {self.detour.cause} apart.")
        if self.detour and self.detour.route:
            remarks.append(
                "mppi was still off the path at the end: hold the last pose for longer, "
                "or if the way is shut, plan one with `so101 move`."
            )
        if self.late_steps:
            remarks.append(
                f"{self.late_steps} of mppi's steps ran late, and pd took over for a moment each "
                "time; if that is often, lower the rate."
            )
        return remarks

    def forecast(self, count: int = 12) -> Outlook | None:
        """The latest plan and `count` rollouts around it; None while pd is in charge."""
        if self.latest is None:
            return None
        horizon, tuning, errors, scales = self.latest
        kept, noise = self._banks[self._cycle % BANKS]
        some = Perturbations(kept[2 : 2 + count], noise[:, 2 : 2 + count].copy())
        paths = np.empty((JOINT_COUNT, len(some.kept), len(noise)), np.float32)
        for joint, scale in enumerate(scales.tolist()):
            plan = self._plan[joint]
            rollouts.roll_out(horizon, tuning, joint, plan, some, scale, errors, paths[joint])
        plan = (horizon.course["target"] + errors).T
        route = self.detour.route if self.detour else None
        return Outlook(
            plan.astype(np.float64),
            paths.transpose(1, 2, 0).astype(np.float64),
            route_poses(route.points) if route else np.empty((0, JOINT_COUNT)),
        )

    def _resize(self) -> None:
        steps = max(round(self.gains.horizon / self._sub_steps), 3)
        count = round(self.gains.samples)
        if not self._banks or self._banks[0].noise.shape != (steps, count):
            self._banks = draw_samples(count, steps)
            self._plan = np.zeros((JOINT_COUNT, steps), np.float32)
            self.latest = None

    def _improved(self, estimate: Estimate, target: Target, time: float, nominal: Vector) -> Floats:
        gains = self.gains
        tuning = Tuning(
            period=float(self.context.period),
            sub_steps=self._sub_steps,
            stiffness=gains.stiffness - 1.0,
            damping=float(gains.damping),
            reach=float(gains.reach),
            chatter=gains.chatter / self._sub_steps,  # at a low rate, most of it is the motion
            effort=float(gains.effort),
            temperature=float(gains.temperature),
            least_noise=LEAST_NOISE,
            noise_per_error=float(gains.exploration),
        )
        before = estimate.reading.goal if self._goal_before is None else self._goal_before
        plan = self._plan.copy()
        horizon = build_horizon(
            self.context,
            gains,
            tuning,
            estimate,
            target,
            time,
            plan.shape[1],
            nominal,
            before,
            self._pd.slack,
        )
        if self._surroundings:
            errors = self.latest.errors if self.latest else np.zeros_like(plan)
            self._surroundings.add_planes(horizon, errors, 0.5 * gains.margin)
        self._cycle += 1
        errors, scales = rollouts.improve(horizon, tuning, plan, self._banks[self._cycle % BANKS])
        self.latest = Solved(horizon, tuning, errors, scales)
        if self._cycle == 1:
            self.forecast()  # so that the dry cycle loads its kernel too
        return np.clip(plan, -MOST_OFFSET, MOST_OFFSET)
