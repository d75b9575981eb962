"""From an estimate and a target to the arrays that the rollouts take."""

from functools import cache

import numpy as np

from so101_controllers.feedforward import cancelled_disturbance, motion_torque, with_friction
from so101_controllers.laws.base import LawContext
from so101_controllers.mppi import rollouts
from so101_controllers.mppi.rollouts import Horizon, Tuning
from so101_controllers.targets import Setpoint, Target, preview
from so101_description.equation import gap_for
from so101_description.joints import GRIPPER, JOINT_COUNT, Matrix, Vector
from so101_estimation.estimate import Estimate

LOAD_KNOTS = 4  # poses along the horizon at which the rigid body is evaluated
HANDOVER_TIME = 0.04  # [s] over which the nominal goals pass from pd's own to its linear part
TOOL_LEVER = 0.2  # [m] a tool error counts as the angle that it spans at this distance
LEAST_JOINT_SHARE = 0.01  # keeps joints that do not move the tool on their targets
FAR = 1e3  # [m] the room where there is no obstacle


def build_horizon(
    context: LawContext,
    estimate: Estimate,
    target: Target,
    time: float,
    steps: int,
    tuning: Tuning,
    first_goal: Vector,
    goal_before: Vector,
    slide_speed: float,
    tool_share: float,
) -> Horizon:
    """The next `steps` periods, each joint's from when its next goal acts.

    With no offsets, a rollout starts with `first_goal`, and goes on with the feedforward goals
    and linear feedback. `goal_before` is the one that was written before the last.
    """
    joints, period, lead = estimate.joints, context.period, estimate.lead
    mean_lead = float(lead.sum()) / JOINT_COUNT
    midway = time + mean_lead + period * (np.arange(steps) + 0.5)
    wanted = Setpoint(*preview(target, midway)).shifted(lead - mean_lead)
    onset, end = wanted.shifted(-0.5 * period), wanted.shifted(0.5 * period)

    inertia = joints.inertia + estimate.link_inertia
    own = inertia * wanted.acceleration + joints.damping * wanted.velocity
    knots, spread = _knots(steps)
    torques = [motion_torque(context, estimate, Setpoint(*(a[k] for a in wanted))) for k in knots]
    load = spread @ (np.array(torques) - own[knots]) - cancelled_disturbance(estimate)

    way = np.tanh(wanted.velocity / slide_speed)
    goals = wanted.position + gap_for(
        with_friction(estimate, load + own, wanted.velocity, way), joints
    )
    goals += tuning.stiffness * onset.position + tuning.damping * onset.velocity
    feedback = tuning.stiffness * estimate.position_ahead + tuning.damping * estimate.velocity_ahead
    goals += _handover(steps, period) * (first_goal + feedback - goals[0])

    compliance = 1.0 / joints.stiffness
    course = np.zeros((JOINT_COUNT, 4, steps), np.float32)
    course[:, rollouts.FEEDFORWARD] = goals.T
    course[:, rollouts.LOAD] = (load * compliance).T
    course[:, rollouts.TARGET] = end.position.T
    servos = [  # in the order of the kernel's columns
        estimate.position_ahead,
        estimate.velocity_ahead,
        estimate.reading.goal,
        goal_before,
        np.minimum(context.limits.lower, estimate.reading.goal),
        np.maximum(context.limits.upper, estimate.reading.goal),
        inertia * compliance,
        joints.damping * compliance,
        joints.dead_band,
        joints.torque_limit * compliance,
        joints.friction * compliance,
        joints.load_friction,
        joints.stribeck * compliance,
        joints.stribeck_speed,
    ]
    weights = tracking_weights(estimate, tool_share).astype(np.float32)
    room = np.full(steps, FAR, np.float32)
    return Horizon(np.array(servos, np.float32).T.copy(), course, weights, room)


def tracking_weights(estimate: Estimate, tool_share: float) -> Matrix:
    """(6, 6) that mixes the joints' squared errors with the tool's, linearised at this pose."""
    lever = estimate.jacobian[:3] / TOOL_LEVER
    weights = tool_share * (lever.T @ lever)
    weights.flat[:: JOINT_COUNT + 1] += max(1.0 - tool_share, LEAST_JOINT_SHARE)
    weights[GRIPPER, GRIPPER] = 1.0
    return weights


@cache
def _knots(steps: int) -> tuple[list[int], Matrix]:
    """Some steps, and the (steps, knots) matrix that interpolates between them."""
    knots = sorted({round(k) for k in np.linspace(0, steps - 1, LOAD_KNOTS)})
    spread = [np.interp(np.arange(steps), knots, unit) for unit in np.eye(len(knots))]
    return knots, np.column_stack(spread)


@cache
def _handover(steps: int, period: float) -> Matrix:
    return np.exp(-0.5 * np.square(np.arange(steps) * period / HANDOVER_TIME))[:, None]
