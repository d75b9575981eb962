"""The compiled heart of MPPI: hundreds of goal sequences through one servo's equation at a time.

The rigid body enters as a load and an inertia along the target, so each joint rolls out alone,
in float32, with one sample in each lane of the processor's vectors. Torques are divided by the
stiffness, which makes them gaps [rad]. Each joint also weighs its samples alone, so that it is
not judged by the others' luck. Costs that couple joints see the others on their latest plans.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from so101_controllers.laws.mppi.noise import Floats, Samples
from so101_description.robot import JOINT_COUNT
from so101_description.servo.equation import KICK_FILTER, band

# Columns of `Horizon.servos`. The state is that at which the first goal starts to act.
POSITION, VELOCITY, LAST_GOAL, GOAL_BEFORE, LOWER, UPPER = range(6)
INERTIA, DAMPING, DEAD_BAND, TORQUE_LIMIT = range(6, 10)
FRICTION, LOAD_FRICTION, STRIBECK, STRIBECK_SPEED = range(10, 14)
KICK, FILTERED_GAP, FIRST_GOAL, TOLERANCE, RELUCTANCE = range(14, 19)
# Rows of `Horizon.course`. A goal is FEEDFORWARD - stiffness * q - damping * v + its offset.
FEEDFORWARD, LOAD, TARGET, NORMAL = range(4)

HANDOVER_TIME = 0.04  # [s] over which the nominal goals pass from FIRST_GOAL to those above
BARRIER = 1000.0  # the cost of crossing a limit, over that of an equal tracking error
OBSTACLE_LEVER = 0.2  # [m] turns a depth in an obstacle into an angle
BLOCK = 512  # samples rolled out together, so that their state stays in the nearest cache
NEGLIGIBLE = 10.0  # temperatures above the best cost, from which a sample has no weight
F = np.float32


class Tuning(NamedTuple):
    period: float  # [s]
    sub_steps: int  # of the equation in a period
    stiffness: float  # the feedback within a rollout, beyond the servo's own
    damping: float  # [s]
    reach: float  # [rad] the gap that the guard allows, besides that for load and speed
    chatter: float  # weight of the goals' second difference
    effort: float  # weight of the offsets
    temperature: float  # as a share of what the best sample gains on the last plan
    least_noise: float  # [rad]
    noise_per_error: float


class Horizon(NamedTuple):
    """All that one cycle's rollouts take as given."""

    servos: Floats  # (6, 19)
    course: Floats  # (6, 4, steps)
    weights: Floats  # (6, 6) the tracking cost is errorᵀ weights error
    room: Floats  # (steps,) [m] to the nearest obstacle is room + NORMAL · (position - TARGET)


@njit(cache=True, fastmath=True, error_model="numpy")
def roll_out(
    horizon: Horizon,
    tuning: Tuning,
    joint: int,
    plan: Floats,
    samples: Samples,
    scale: float,
    errors: Floats,
    paths: Floats,
) -> Floats:
    """The cost of each sample for one joint, while the others keep their `errors` (6, steps).

    `paths` (n, steps) receives the positions of the first n samples, at the end of each step.
    """
    servo, course = horizon.servos[joint], horizon.course[joint]
    lower, upper, lag = servo[LOWER], servo[UPPER], servo[DAMPING]
    dead_band, torque_limit = servo[DEAD_BAND], servo[TORQUE_LIMIT]
    friction, load_friction, stribeck = servo[FRICTION], servo[LOAD_FRICTION], servo[STRIBECK]
    stiffness, damping, reach = F(tuning.stiffness), F(tuning.damping), F(tuning.reach)
    chatter, effort, size = F(tuning.chatter**2), F(tuning.effort**2), F(scale)
    weight, tolerance, barrier = horizon.weights[joint, joint], servo[TOLERANCE], F(BARRIER)
    reluctance = servo[RELUCTANCE]
    dt = F(tuning.period / tuning.sub_steps)
    half, fading = F(0.5) * dt, F(1.0) / servo[STRIBECK_SPEED]
    momentum = max(servo[INERTIA] - half * lag, F(0.0))  # as in `equation.velocity_step`
    mobility, coasting = F(1.0) / (momentum + lag * dt), lag + F(0.5 * tuning.period)
    # `equation.kicked` over a step, and the part of it that `feedforward.goal_for` takes back.
    filtering = F(-math.expm1(-dt / KICK_FILTER))
    kick, midway = servo[KICK] * filtering / dt, F(0.5 * tuning.period)
    unkick = F(
        1.0 - 1.0 / (1.0 - servo[KICK] * math.expm1(-2 * midway / KICK_FILTER) / (2 * midway))
    )

    def nominal(feedforward: F, q: F, v: F, filtered: F) -> F:
        goal = feedforward - stiffness * q - damping * v
        return goal - unkick * (band(goal - q - midway * v, dead_band) - filtered)  # type: ignore[arg-type]

    start = nominal(course[FEEDFORWARD, 0], servo[POSITION], servo[VELOCITY], servo[FILTERED_GAP])
    costs = np.zeros(len(samples.kept), F)
    for first in range(0, len(costs), BLOCK):
        cost, kept = costs[first : first + BLOCK], samples.kept[first : first + BLOCK]
        count = len(cost)
        q, v = np.full(count, servo[POSITION]), np.full(count, servo[VELOCITY])
        goal = np.full(count, servo[LAST_GOAL])
        change = np.full(count, servo[LAST_GOAL] - servo[GOAL_BEFORE])
        filtered = np.full(count, servo[FILTERED_GAP])
        for step in range(len(plan)):
            fade = math.exp(-0.5 * min(step * tuning.period / HANDOVER_TIME, 6.0) ** 2)
            handover = F(fade * (servo[FIRST_GOAL] - start))
            noise, planned = samples.noise[step, first : first + BLOCK], plan[step]
            feedforward, load = course[FEEDFORWARD, step], course[LOAD, step]
            for k in range(count):
                offset = kept[k] * planned + size * noise[k]
                asked = nominal(feedforward, q[k], v[k], filtered[k]) + handover + offset
                easy = q[k] + load + coasting * v[k]
                asked = min(max(min(max(asked, easy - reach), easy + reach), lower), upper)
                jerk = asked - goal[k] - change[k]
                goal[k], change[k] = asked, asked - goal[k]
                cost[k] += chatter * jerk * jerk + abs(offset) * (effort * abs(offset) + reluctance)

            for _ in range(tuning.sub_steps):
                for k in range(count):
                    beyond = band(goal[k] - q[k] - half * v[k], dead_band)
                    drive = beyond + kick * (beyond - filtered[k])
                    drive = min(max(drive, -torque_limit), torque_limit)
                    filtered[k] += filtering * (beyond - filtered[k])
                    x = abs(v[k]) * fading  # exp does not vectorise; this series is within 1%
                    grown = F(1.0) + x * (F(1.0) + x * (F(0.44) + x * F(0.27)))
                    dry = friction + load_friction * abs(drive) + stribeck / grown
                    after = band(momentum * v[k] + (drive - load) * dt, dry * dt) * mobility
                    q[k] += half * (v[k] + after)
                    v[k] = after

            target, pull, room = course[TARGET, step], F(0.0), horizon.room[step]
            for other in range(JOINT_COUNT):
                if other != joint:
                    pull += horizon.weights[joint, other] * errors[other, step]
                    room += horizon.course[other, NORMAL, step] * errors[other, step]
            pull, room = pull / weight, room / F(OBSTACLE_LEVER)
            normal = course[NORMAL, step] / F(OBSTACLE_LEVER)
            for k in range(count):
                error = q[k] - target
                outside = q[k] - min(max(q[k], lower), upper)
                inside = min(room + normal * error, F(0.0))
                wrong = band(error + pull, tolerance)
                cost[k] += weight * wrong * wrong
                cost[k] += barrier * (outside * outside + inside * inside)
            for k in range(min(len(paths) - first, count)):
                paths[first + k, step] = q[k]
    return costs


@njit(cache=True, fastmath=True)
def _blend(plan: Floats, samples: Samples, scale: float, costs: Floats, temperature: float) -> None:
    """Replace `plan` with the samples' mean, weighted by exp(-cost / temperature)."""
    best = costs[0]
    for cost in costs:
        best = min(best, cost)
    heat = temperature * (costs[0] - best)
    if not heat > 0.0:
        return
    weights = np.zeros(len(costs), F)
    total = kept = F(0.0)
    for k in range(len(costs)):
        if costs[k] - best < NEGLIGIBLE * heat:
            weights[k] = np.exp((best - costs[k]) / heat)
            total += weights[k]
            kept += weights[k] * samples.kept[k]
    for step in range(len(plan)):
        noise = F(0.0)
        for k in range(len(costs)):
            noise += weights[k] * samples.noise[step, k]
        planned = (kept * plan[step] + scale * noise) / total
        plan[step] = planned if abs(planned) > 1e-9 else 0.0


@njit(cache=True)
def improve(
    horizon: Horizon, tuning: Tuning, plan: Floats, samples: Samples
) -> tuple[Floats, Floats]:
    """One MPPI update of `plan` (6, steps), in place. Returns its errors and the noise's scales."""
    steps = plan.shape[1]
    errors, scales = np.zeros((JOINT_COUNT, steps), F), np.zeros(JOINT_COUNT, F)
    path, unseen = np.empty((1, steps), F), np.empty((0, steps), F)
    as_planned = Samples(np.ones(1, F), np.zeros((steps, 1), F))
    for sampling in (False, True):
        for joint in range(JOINT_COUNT):
            own, scale = plan[joint], np.float64(scales[joint])
            if sampling:
                costs = roll_out(horizon, tuning, joint, own, samples, scale, errors, unseen)
                _blend(own, samples, scale, costs, tuning.temperature)
            roll_out(horizon, tuning, joint, own, as_planned, 0.0, errors, path)
            for step in range(steps):
                errors[joint, step] = path[0, step] - horizon.course[joint, TARGET, step]
        if not sampling:
            _size_noise(horizon, tuning, errors, scales)
    return errors, scales


@njit(cache=True)
def _size_noise(horizon: Horizon, tuning: Tuning, errors: Floats, scales: Floats) -> None:
    """The noise grows with what is left to gain, so a good plan is not shaken."""
    for step in range(errors.shape[1]):
        room = horizon.room[step]
        for joint in range(JOINT_COUNT):
            room += horizon.course[joint, NORMAL, step] * errors[joint, step]
        for joint in range(JOINT_COUNT):
            pull = 0.0
            for other in range(JOINT_COUNT):
                pull += horizon.weights[joint, other] * errors[other, step]
            wrong = max(abs(pull) / horizon.weights[joint, joint], -room / OBSTACLE_LEVER)
            scales[joint] = max(scales[joint], tuning.least_noise + tuning.noise_per_error * wrong)
