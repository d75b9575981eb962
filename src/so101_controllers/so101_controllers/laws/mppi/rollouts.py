"""The compiled heart of MPPI: hundreds of goal sequences through one servo's equation at a time.

The rigid body enters as a load and an inertia along the target, so each joint rolls out alone,
in float32, with one sample in each lane of the processor's vectors. Torques are divided by the
stiffness, which makes them gaps [rad]. Each joint also weighs its samples alone, so that it is
not judged by the others' luck. Costs that couple joints see the others on their latest plans.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from so101_controllers.laws.mppi.noise import Floats, Perturbations
from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.servo.equation import KICK_FILTER, band

HANDOVER_TIME = 0.04  # [s] over which the nominal goals pass from the first to the course's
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


class Servo(NamedTuple):
    """The joints as their first goals start to act. Each torque in it is a gap [rad]."""

    position: Vector
    velocity: Vector
    filtered_gap: Vector  # the state of `equation.kicked`
    setpoint: Vector  # which follows the goal no faster than `top_speed`
    top_speed: Vector
    first_goal: Vector  # of a rollout with no offsets
    last_goal: Vector
    goal_before: Vector  # the one that was written before the last
    lower: Vector  # of the range
    upper: Vector
    inertia: Vector  # this and the next eight are the equation's, as in `JointParameters`
    damping: Vector
    dead_band: Vector
    torque_limit: Vector
    friction: Vector
    load_friction: Vector
    stribeck: Vector
    stribeck_speed: Vector
    kick: Vector
    tolerance: Vector  # the error that costs nothing
    reluctance: Vector  # the cost of an offset, for each radian of it


class Step(NamedTuple):
    """The joints in each period. A goal is feedforward - stiffness q - damping v + its offset."""

    feedforward: Matrix
    load: Matrix
    target: Matrix  # at the period's end
    normal: Matrix  # [m/rad] see `Horizon.room`


SERVO_RECORD, STEP_RECORD = (np.dtype([(n, F) for n in kind._fields]) for kind in (Servo, Step))


def as_records(servos: Servo) -> NDArray[Any]:
    """One float32 record with the same names for each joint."""
    return np.array(servos, F).T.copy().view(SERVO_RECORD)[:, 0]


class Horizon(NamedTuple):
    """All that one cycle's rollouts take as given."""

    servos: NDArray[Any]  # (6,) records of `Servo`
    course: NDArray[Any]  # (6, steps) records of `Step`
    weights: Floats  # (6, 6) the tracking cost is errorᵀ weights error
    room: Floats  # (steps,) [m] to the nearest obstacle is room + normal · (position - target)


@njit(cache=True, fastmath=True, error_model="numpy")
def roll_out(
    horizon: Horizon,
    tuning: Tuning,
    joint: int,
    plan: Floats,
    samples: Perturbations,
    scale: float,
    errors: Floats,
    paths: Floats,
) -> Floats:
    """The cost of each sample for one joint, while the others keep their `errors` (6, steps).

    `paths` (n, steps) receives the positions of the first n samples, at the end of each step.
    """
    servo, course = horizon.servos[joint], horizon.course[joint]
    lower, upper, lag = servo.lower, servo.upper, servo.damping
    dead_band, torque_limit = servo.dead_band, servo.torque_limit
    friction, load_friction, stribeck = servo.friction, servo.load_friction, servo.stribeck
    stiffness, damping, reach = F(tuning.stiffness), F(tuning.damping), F(tuning.reach)
    chatter, effort, size = F(tuning.chatter**2), F(tuning.effort**2), F(scale)
    weight, tolerance, barrier = horizon.weights[joint, joint], servo.tolerance, F(BARRIER)
    reluctance = servo.reluctance
    dt = F(tuning.period / tuning.sub_steps)
    half, fading = F(0.5) * dt, F(1.0) / servo.stribeck_speed
    momentum = max(servo.inertia - half * lag, F(0.0))  # as in `equation.velocity_step`
    mobility, stride = F(1.0) / (momentum + lag * dt), servo.top_speed * dt
    loss = F(1.0) / (F(1.0) - load_friction)  # the guard allows for the gears' friction too
    coasting, reach = loss * lag + F(0.5 * tuning.period), loss * reach
    # `equation.kicked` over a step, and the part of it that `feedforward.goal_for` takes back.
    filtering = F(-math.expm1(-dt / KICK_FILTER))
    kick, midway = servo.kick * filtering / dt, F(0.5 * tuning.period)
    unkick = F(
        1.0 - 1.0 / (1.0 - servo.kick * math.expm1(-2 * midway / KICK_FILTER) / (2 * midway))
    )

    def nominal(feedforward: F, q: F, v: F, filtered: F) -> F:
        goal = feedforward - stiffness * q - damping * v
        return goal - unkick * (band(goal - q - midway * v, dead_band) - filtered)  # type: ignore[arg-type]

    start = nominal(course[0].feedforward, servo.position, servo.velocity, servo.filtered_gap)
    costs = np.zeros(len(samples.kept), F)
    for first in range(0, len(costs), BLOCK):
        cost, kept = costs[first : first + BLOCK], samples.kept[first : first + BLOCK]
        count = len(cost)
        q, v = np.full(count, servo.position), np.full(count, servo.velocity)
        goal = np.full(count, servo.last_goal)
        change = np.full(count, servo.last_goal - servo.goal_before)
        filtered, setpoint = np.full(count, servo.filtered_gap), np.full(count, servo.setpoint)
        for step in range(len(plan)):
            fade = math.exp(-0.5 * min(step * tuning.period / HANDOVER_TIME, 6.0) ** 2)
            handover = F(fade * (servo.first_goal - start))
            noise, planned = samples.noise[step, first : first + BLOCK], plan[step]
            feedforward, load = course[step].feedforward, course[step].load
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
                    setpoint[k] = goal[k] - band(goal[k] - setpoint[k], stride)
                    beyond = band(setpoint[k] - q[k] - half * v[k], dead_band)
                    drive = beyond + kick * (beyond - filtered[k])
                    drive = min(max(drive, -torque_limit), torque_limit)
                    filtered[k] += filtering * (beyond - filtered[k])
                    x = abs(v[k]) * fading  # exp does not vectorise; this series is within 1%
                    grown = F(1.0) + x * (F(1.0) + x * (F(0.44) + x * F(0.27)))
                    dry = friction + load_friction * abs(drive) + stribeck / grown
                    after = band(momentum * v[k] + (drive - load) * dt, dry * dt) * mobility
                    q[k] += half * (v[k] + after)
                    v[k] = after

            target, pull, room = course[step].target, F(0.0), horizon.room[step]
            for other in range(JOINT_COUNT):
                if other != joint:
                    pull += horizon.weights[joint, other] * errors[other, step]
                    room += horizon.course[other, step].normal * errors[other, step]
            pull, room = pull / weight, room / F(OBSTACLE_LEVER)
            normal = course[step].normal / F(OBSTACLE_LEVER)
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
def _blend(
    plan: Floats, samples: Perturbations, scale: float, costs: Floats, temperature: float
) -> None:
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
    horizon: Horizon, tuning: Tuning, plan: Floats, samples: Perturbations
) -> tuple[Floats, Floats]:
    """One MPPI update of `plan` (6, steps), in place. Returns its errors and the noise's scales."""
    steps = plan.shape[1]
    errors, scales = np.zeros((JOINT_COUNT, steps), F), np.zeros(JOINT_COUNT, F)
    path, unseen = np.empty((1, steps), F), np.empty((0, steps), F)
    as_planned = Perturbations(np.ones(1, F), np.zeros((steps, 1), F))
    for sampling in (False, True):
        for joint in range(JOINT_COUNT):
            own, scale = plan[joint], np.float64(scales[joint])
            if sampling:
                costs = roll_out(horizon, tuning, joint, own, samples, scale, errors, unseen)
                _blend(own, samples, scale, costs, tuning.temperature)
            roll_out(horizon, tuning, joint, own, as_planned, 0.0, errors, path)
            for step in range(steps):
                errors[joint, step] = path[0, step] - horizon.course[joint, step].target
        if not sampling:
            _size_noise(horizon, tuning, errors, scales)
    return errors, scales


@njit(cache=True)
def _size_noise(horizon: Horizon, tuning: Tuning, errors: Floats, scales: Floats) -> None:
    """The noise grows with what is left to gain, so a good plan is not shaken."""
    for step in range(errors.shape[1]):
        room = horizon.room[step]
        for joint in range(JOINT_COUNT):
            room += horizon.course[joint, step].normal * errors[joint, step]
        for joint in range(JOINT_COUNT):
            pull = 0.0
            for other in range(JOINT_COUNT):
                pull += horizon.weights[joint, other] * errors[other, step]
            wrong = max(abs(pull) / horizon.weights[joint, joint], -room / OBSTACLE_LEVER)
            scales[joint] = max(scales[joint], tuning.least_noise + tuning.noise_per_error * wrong)
