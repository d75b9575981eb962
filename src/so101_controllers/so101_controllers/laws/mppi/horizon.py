"""From an estimate and a target to the arrays that the rollouts take."""

from functools import cache
from itertools import pairwise

import numpy as np

from so101_controllers.laws.base import LawContext
from so101_controllers.laws.feedforward import cancelled_disturbance, motion_torque, with_friction
from so101_controllers.laws.mppi.gains import MppiGains
from so101_controllers.laws.mppi.rollouts import Horizon, Servo, Step, Tuning, as_records
from so101_controllers.laws.resting import STILL_SPEED
from so101_controllers.targets.basic import Chain, QuinticMove, Setpoint, Target, preview
from so101_description.robot import GRIPPER, JOINT_COUNT, Matrix, Vector
from so101_description.servo.equation import SMOOTHING_GAP
from so101_estimation.estimator.estimate import Estimate

SAMPLE_TIME = 0.03  # [s] between samples of the target, which are the dearest part of a step
LOAD_KNOTS = 3  # poses along the horizon at which the rigid body is evaluated
TOOL_LEVER = 0.2  # [m] a tool error counts as the angle that it spans at this distance
LEAST_JOINT_SHARE = 0.01  # keeps joints that do not move the tool on their targets
RESTING_SHARE = 0.5  # of pd's tolerance: an error that costs nothing at rest, or it would hunt
RELUCTANCE = 3.0  # an offset must gain about this many slacks of error, so play leaves pd alone
PLAY_SHARE = 0.25  # of the known play counts as slack: a rollout has one mass, and pd knows better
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
    wanted = Setpoint(*(between @ sampled).reshape(3, steps, -1)).shifted(lead - mean_lead)
    onset, end = wanted.shifted(-0.5 * period), wanted.shifted(0.5 * period)

    inertia = joints.inertia + estimate.link_inertia
    own = inertia * wanted.acceleration + joints.damping * wanted.velocity
    knots, spread = _knots(steps)
    torques = [motion_torque(context, estimate, Setpoint(*(a[k] for a in wanted))) for k in knots]
    load = spread @ (np.array(torques) - own[knots]) - cancelled_disturbance(estimate)

    way = np.tanh(wanted.velocity / gains.slide_speed)
    dead_band = np.maximum(joints.dead_band - joints.startup, 0.0)  # that duty narrows the band
    gaps = with_friction(estimate, load + own, wanted.velocity, way) / joints.stiffness
    goals = wanted.position + gaps + dead_band * np.tanh(gaps / SMOOTHING_GAP)
    goals += tuning.stiffness * onset.position + tuning.damping * onset.velocity

    slack = slack + PLAY_SHARE * joints.play
    compliance = 1.0 / joints.stiffness
    course = Step(goals, load * compliance, end.position, normal=np.zeros(goals.shape))
    is_still = np.abs(wanted.velocity[0]) <= STILL_SPEED
    servos = Servo(
        position=estimate.position_ahead,
        velocity=estimate.velocity_ahead,
        filtered_gap=estimate.filtered_gap_ahead,
        first_goal=first_goal,
        last_goal=estimate.reading.goal,
        goal_before=goal_before,
        lower=np.minimum(context.limits.lower, estimate.reading.goal),
        upper=np.maximum(context.limits.upper, estimate.reading.goal),
        inertia=inertia * compliance,
        damping=joints.damping * compliance,
        dead_band=dead_band,
        torque_limit=joints.torque_limit * compliance,
        friction=joints.friction * compliance,
        load_friction=joints.load_friction,
        stribeck=joints.stribeck * compliance,
        stribeck_speed=joints.stribeck_speed,
        kick=joints.kick,
        tolerance=slack + RESTING_SHARE * gains.tolerance * is_still,
        reluctance=RELUCTANCE * slack,
    )
    weights = tracking_weights(estimate, gains.tool).astype(np.float32)
    room = np.full(steps, FAR, np.float32)
    return Horizon(as_records(servos), as_records(course), weights, room)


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
