"""From an estimate and a target to the arrays that the rollouts take."""

from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from so101_controllers.laws.base import LawContext
from so101_controllers.laws.feedforward import cancelled_disturbance, link_torque, past_friction
from so101_controllers.laws.mppi.gains import MppiGains
from so101_controllers.laws.mppi.rollouts import STEP_RECORD, Horizon, Servo, Tuning, as_records
from so101_controllers.laws.resting import STILL_SPEED
from so101_controllers.targets.basic import Chain, QuinticMove, Setpoint, Target, preview
from so101_description.robot import GRIPPER, JOINT_COUNT, Matrix, Vector
from so101_description.servo.equation import SMOOTHING_GAP
from so101_description.servo.profile import RAMP_TOP_SPEED
from so101_estimation.estimator.estimate import Estimate

SAMPLE_TIME = 0.03  # [s] between samples of the target, which are the dearest part of a step
LOAD_KNOTS = 3  # poses along the horizon at which the rigid body is evaluated
TOOL_LEVER = 0.2  # [m] a tool error counts as the angle that it spans at this distance
LEAST_JOINT_SHARE = 0.01  # keeps joints that do not move the tool on their targets
RESTING_SHARE = 0.5  # of pd's tolerance: an error that costs nothing at rest, or it would hunt
RELUCTANCE = 3.0  # an offset must gain about this many slacks of error, so play leaves pd alone
PLAY_SHARE = 0.25  # of the known play counts as slack: a rollout has one mass, and pd knows better
UNLIMITED = 1e3  # [rad/s] of a setpoint that jumps
FAR = 1e3  # [m] the room where there is no obstacle


def build_horizon(
    context: LawContext,
    gains: MppiGains,
    tuning: Tuning,
    estimate: Estimate,
    target: Target,
    time: float,
    steps: int,
    first_goal: Vector,
    goal_before: Vector,
    slack: Vector,
) -> Horizon:
    """The next `steps` periods, each joint's from when its next goal acts.

    With no offsets, a rollout starts with `first_goal`, and goes on with the feedforward goals
    and linear feedback. `goal_before` is the one that was written before the last. `slack` [rad]
    is the play in each joint, within which offsets would only rattle it.
    """
    joints, period, lead = estimate.joints, context.period, estimate.lead
    mean_lead = float(lead.sum()) / JOINT_COUNT
    times, between = _sampling(steps, period)
    sampled = np.concatenate(preview(target, time + mean_lead + times))
    wanted = (between @ sampled).reshape(3, steps, -1)
    _shift(wanted, lead - mean_lead)
    knots, spread = _knots(steps)
    loads = np.array([link_torque(context, estimate, Setpoint(*wanted[:, k])) for k in knots])
    loads -= estimate.link_inertia * wanted[2, knots] + cancelled_disturbance(estimate)

    compliance, goal = 1.0 / joints.stiffness, estimate.reading.goal
    slack = slack + PLAY_SHARE * joints.play
    top_speed = np.where(context.profile.joints.kick > 0.0, RAMP_TOP_SPEED, UNLIMITED)
    way = top_speed * lead
    is_still = np.abs(wanted[1, 0]) <= STILL_SPEED
    servos = Servo(
        position=estimate.position_ahead,
        velocity=estimate.velocity_ahead,
        filtered_gap=estimate.filtered_gap_ahead,
        setpoint=np.minimum(np.maximum(goal, estimate.setpoint - way), estimate.setpoint + way),
        top_speed=top_speed,
        first_goal=first_goal,
        last_goal=goal,
        goal_before=goal_before,
        lower=np.minimum(context.limits.lower, goal),
        upper=np.maximum(context.limits.upper, goal),
        inertia=(joints.inertia + estimate.link_inertia) * compliance,
        damping=joints.damping * compliance,
        dead_band=np.maximum(joints.dead_band - joints.startup, 0.0),  # that duty narrows the band
        torque_limit=joints.torque_limit * compliance,
        friction=joints.friction * compliance,
        load_friction=joints.load_friction,
        stribeck=joints.stribeck * compliance,
        stribeck_speed=joints.stribeck_speed,
        kick=joints.kick,
        tolerance=slack + RESTING_SHARE * gains.tolerance * is_still,
        reluctance=RELUCTANCE * slack,
    )
    records, course = as_records(servos), np.zeros((JOINT_COUNT, steps), STEP_RECORD)
    feedback = tuning.stiffness, tuning.damping, gains.slide_speed
    _fill_course(course, records, wanted, spread @ (loads * compliance), *feedback, period)
    weights = tracking_weights(estimate, gains.tool).astype(np.float32)
    room = np.full(steps, FAR, np.float32)
    return Horizon(records, course, weights, room)


@njit(cache=True)
def _shift(wanted: Matrix, delay: Vector) -> None:
    """`Setpoint.shifted` in place, for rows of (3, steps, 6)."""
    for step in range(wanted.shape[1]):
        for joint in range(JOINT_COUNT):
            gained = delay[joint] * wanted[2, step, joint]
            wanted[0, step, joint] += delay[joint] * (wanted[1, step, joint] + 0.5 * gained)
            wanted[1, step, joint] += gained


@njit(cache=True, fastmath=True)
def _fill_course(
    course: NDArray[Any],
    servos: NDArray[Any],
    wanted: Matrix,
    loads: Matrix,
    stiffness: float,
    damping: float,
    slide_speed: float,
    period: float,
) -> None:
    """Each step's feedforward, load and target, from the target in the step's middle."""
    half = 0.5 * period
    for joint in range(JOINT_COUNT):
        servo = servos[joint]
        friction = servo.friction, servo.load_friction, servo.stribeck, servo.stribeck_speed
        for step in range(course.shape[1]):
            q, v, a = wanted[0, step, joint], wanted[1, step, joint], wanted[2, step, joint]
            gap = loads[step, joint] + servo.inertia * a + servo.damping * v
            gap = past_friction(gap, v, np.tanh(v / slide_speed), *friction)
            goal = q + gap + servo.dead_band * np.tanh(gap / SMOOTHING_GAP)
            goal += stiffness * (q - half * (v - 0.5 * half * a)) + damping * (v - half * a)
            course[joint, step].feedforward, course[joint, step].load = goal, loads[step, joint]
            course[joint, step].target = q + half * (v + 0.5 * half * a)


def tracking_weights(estimate: Estimate, tool_share: float) -> Matrix:
    """(6, 6) that mixes the joints' squared errors with the tool's, linearised at this pose."""
    lever = estimate.jacobian[:3] / TOOL_LEVER
    weights = tool_share * (lever.T @ lever)
    weights.flat[:: JOINT_COUNT + 1] += max(1.0 - tool_share, LEAST_JOINT_SHARE)
    weights[GRIPPER, GRIPPER] = 1.0
    return weights


@cache
def _sampling(steps: int, period: float) -> tuple[Vector, Matrix]:
    """When [s] to sample the target, and the matrix from those setpoints to each step's middle.

    Setpoints are stacked as all positions, all velocities, all accelerations. Quintics join them.
    """
    stride = max(int(SAMPLE_TIME / period + 1e-6), 1)
    count = (steps - 1) // stride + 2
    units = np.eye(3 * count).reshape(3, count, -1)
    ends = [Setpoint(*units[:, k]) for k in range(count)]
    joined = Chain([QuinticMove(a, b, stride * period) for a, b in pairwise(ends)])
    between = np.concatenate(preview(joined, period * np.arange(steps, dtype=np.float64)))
    return period * (stride * np.arange(count) + 0.5), between


@cache
def _knots(steps: int) -> tuple[list[int], Matrix]:
    """Some steps, and the (steps, knots) matrix that interpolates between them."""
    knots = sorted({round(k) for k in np.linspace(0, steps - 1, LOAD_KNOTS)})
    spread = [np.interp(np.arange(steps), knots, unit) for unit in np.eye(len(knots))]
    return knots, np.column_stack(spread)
