"""The compiled steps of the estimator's extended Kalman filter.

Torques here are divided by the joint's stiffness, which makes them gaps [rad]: positions reveal
only those ratios. The state holds one block per joint, and then the payload.
"""

import math

import numpy as np
from numba import njit

from so101_description.robot import JOINT_COUNT, TICK, Matrix, Vector
from so101_description.servo.equation import (
    band,
    friction_magnitude,
    kicked,
    ramp_step,
    velocity_step,
)
from so101_description.servo.profile import RAMP_TOP_SPEED

POSITION, VELOCITY, DISTURBANCE = 0, 1, 2
COMPLIANCE, DAMPING, INERTIA, FRICTION, LOAD_FRICTION, STRIBECK = range(3, 9)
DEAD_BAND, DEAD_TIME, KICK = range(9, 12)
BLOCK = 12
PAYLOAD = JOINT_COUNT * BLOCK  # [kg]
SIZE = PAYLOAD + 1
IS_PARAMETER = (np.arange(SIZE) % BLOCK >= COMPLIANCE).astype(np.float64)

# Rows of `terms`, which holds per joint all that a prediction takes as given.
LINK_INERTIA, LINK_TORQUE, PAYLOAD_INERTIA, PAYLOAD_TORQUE, PAYLOAD_WEIGHT = range(5)
TORQUE_LIMIT, STRIBECK_SPEED, RAMP = range(5, 8)
SETPOINT, SETPOINT_SPEED, FILTERED_GAP, ACCELERATION = range(8, 12)  # carried from cycle to cycle
TERM_COUNT = 12

GRAVITY = 9.81  # [m/s²]
OUTLIER = 2.5  # standard deviations
SUB_STEP = 0.0025  # [s] a tenth of the servo's quickest time constant


@njit(cache=True)
def set_rigid_body(terms: Matrix, mass: Matrix, torque: Vector, jacobian: Matrix) -> None:
    """Split the rigid body into each joint's own inertia and the rest, per kg for the payload.

    `torque` is the inverse dynamics at the last cycle's accelerations, which is how joints couple.
    """
    for joint in range(JOINT_COUNT):
        terms[LINK_INERTIA, joint] = mass[joint, joint]
        terms[LINK_TORQUE, joint] = torque[joint] - mass[joint, joint] * terms[ACCELERATION, joint]
        terms[PAYLOAD_WEIGHT, joint] = terms[PAYLOAD_TORQUE, joint] = GRAVITY * jacobian[2, joint]
        for other in range(JOINT_COUNT):
            shared = 0.0
            for axis in range(3):
                shared += jacobian[axis, joint] * jacobian[axis, other]
            if other == joint:
                terms[PAYLOAD_INERTIA, joint] = shared
            else:
                terms[PAYLOAD_TORQUE, joint] += shared * terms[ACCELERATION, other]


@njit(cache=True)
def _goal_during(history: Matrix, joint: int, start: float, dt: float) -> tuple[float, float]:
    """The mean goal over a sub-step, and its mean slope. Rows: six goals, time; newest first."""
    row = 0
    while row < len(history) - 1 and history[row, JOINT_COUNT] > start + dt:
        row += 1
    goal = history[row, joint]
    if row == len(history) - 1 or history[row, JOINT_COUNT] <= start:
        return goal, 0.0
    jump = goal - history[row + 1, joint]
    return goal - jump * (history[row, JOINT_COUNT] - start) / dt, jump / dt


@njit(cache=True)
def _excess(z: float) -> tuple[float, float]:
    """For a unit normal X: the mean of max(z + X, 0), and the chance that z + X > 0."""
    if abs(z) > 6.0:
        return max(z, 0.0), 1.0 if z > 0.0 else 0.0
    chance = 0.5 * math.erfc(-z / math.sqrt(2.0))
    return z * chance + math.exp(-0.5 * z * z) / math.sqrt(2.0 * math.pi), chance


@njit(cache=True)
def _loads(x: Vector, terms: Matrix, joint: int) -> tuple[float, float]:
    """The inertia [kg m²] and torque [N m] that links and payload put on a joint."""
    inertia = terms[LINK_INERTIA, joint] + max(x[PAYLOAD], 0.0) * terms[PAYLOAD_INERTIA, joint]
    return inertia, terms[LINK_TORQUE, joint] + x[PAYLOAD] * terms[PAYLOAD_TORQUE, joint]


@njit(cache=True)
def _step_servo(
    own: Vector,
    terms: Matrix,
    history: Matrix,
    joint: int,
    time: float,
    dt: float,
    q: float,
    v: float,
) -> tuple[float, float, float]:
    """Run the firmware for a sub-step. Returns the drive, the friction and the setpoint's speed."""
    firmware = terms[:, joint]
    goal, goal_slope = _goal_during(history, joint, time - own[DEAD_TIME], dt)
    setpoint, speed = ramp_step(
        firmware[SETPOINT], firmware[SETPOINT_SPEED], goal, firmware[RAMP], RAMP_TOP_SPEED, dt
    )
    beyond = band(setpoint - q - 0.5 * dt * v, own[DEAD_BAND])
    drive, firmware[FILTERED_GAP] = kicked(beyond, firmware[FILTERED_GAP], own[KICK], dt)
    firmware[SETPOINT], firmware[SETPOINT_SPEED] = setpoint, speed
    drive = min(max(drive, -firmware[TORQUE_LIMIT]), firmware[TORQUE_LIMIT])
    dry = friction_magnitude(
        drive, v, own[FRICTION], own[LOAD_FRICTION], own[STRIBECK], firmware[STRIBECK_SPEED]
    )
    return drive, dry, speed if firmware[RAMP] > 0.0 else goal_slope


@njit(cache=True, fastmath=True)
def _move_joint(
    x: Vector, cov: Matrix, terms: Matrix, history: Matrix, joint: int, start: float, span: float
) -> Matrix:
    """Advance one joint. Returns d(position, velocity) / d(its block, payload) at the start.

    Sticking makes the velocity a dead zone of the momentum, with no slope inside it. The step
    therefore takes that dead zone's mean and mean slope over the state's uncertainty: a joint
    that stays still tells the filter that friction was enough, and one that slips that it was not.
    """
    first = joint * BLOCK
    own = x[first : first + BLOCK]
    index = np.arange(first, first + BLOCK + 1)
    index[BLOCK] = PAYLOAD
    slope = np.zeros((4, BLOCK + 1))
    d_position, d_velocity, d_push, d_hold = slope[0], slope[1], slope[2], slope[3]
    d_position[POSITION] = d_velocity[VELOCITY] = 1.0
    link_inertia, load = _loads(x, terms, joint)
    inertia = own[INERTIA] + own[COMPLIANCE] * link_inertia
    steps = max(math.ceil(span / SUB_STEP - 1e-6), 1)
    dt = span / steps
    kept = max(inertia - 0.5 * own[DAMPING] * dt, 0.0)
    moved = kept + own[DAMPING] * dt
    q, v = own[POSITION], own[VELOCITY]
    for step in range(steps):
        filtered = terms[FILTERED_GAP, joint]
        drive, dry, speed = _step_servo(own, terms, history, joint, start + step * dt, dt, q, v)
        push = kept * v + dt * (drive - own[COMPLIANCE] * load + own[DISTURBANCE])

        gain = dt if 0.0 < abs(drive) < terms[TORQUE_LIMIT, joint] else 0.0
        side = math.copysign(1.0, drive)
        for k in range(BLOCK + 1):
            d_push[k] = -gain * (d_position[k] + (0.5 * dt + own[KICK]) * d_velocity[k])
        d_push[DEAD_BAND] -= gain * side
        d_push[KICK] += gain * (terms[FILTERED_GAP, joint] - filtered) / dt
        d_push[DEAD_TIME] -= gain * speed
        for k in range(BLOCK + 1):
            d_hold[k] = own[LOAD_FRICTION] * side * d_push[k]
            d_push[k] += kept * d_velocity[k]
        d_push[DISTURBANCE] += dt
        d_push[COMPLIANCE] -= dt * load
        d_push[BLOCK] -= dt * own[COMPLIANCE] * terms[PAYLOAD_TORQUE, joint]
        d_hold[FRICTION] += dt
        d_hold[LOAD_FRICTION] += dt * abs(drive)
        d_hold[STRIBECK] += dt * math.exp(-abs(v) / terms[STRIBECK_SPEED, joint])

        way, variance = math.copysign(1.0, push), 1e-20
        for row in range(BLOCK + 1):
            for column in range(BLOCK + 1):
                margin = (d_push[row] - way * d_hold[row]) * (d_push[column] - way * d_hold[column])
                variance += margin * cov[index[row], index[column]]
        spread = math.sqrt(max(variance, 1e-20))
        forward, p_forward = _excess((push - dt * dry) / spread)
        backward, p_backward = _excess((-push - dt * dry) / spread)
        after = spread * (forward - backward) / moved

        for k in range(BLOCK + 1):
            d_push[k] = (p_forward + p_backward) * d_push[k] - (p_forward - p_backward) * d_hold[k]
        change = (p_forward + p_backward) * v - after
        d_push[DAMPING] -= 0.5 * dt * ((p_forward + p_backward) * v + after)
        d_push[INERTIA] += change
        d_push[COMPLIANCE] += change * link_inertia
        if x[PAYLOAD] > 0.0:
            d_push[BLOCK] += change * own[COMPLIANCE] * terms[PAYLOAD_INERTIA, joint]
        for k in range(BLOCK + 1):
            d_position[k] += 0.5 * dt * (d_velocity[k] + d_push[k] / moved)
            d_velocity[k] = d_push[k] / moved
        q, v = q + 0.5 * dt * (v + after), after
    terms[ACCELERATION, joint] = (v - own[VELOCITY]) / span
    own[POSITION], own[VELOCITY] = q, v
    return slope


@njit(cache=True, fastmath=True)
def predict(
    x: Vector, cov: Matrix, terms: Matrix, history: Matrix, start: float, span: float
) -> None:
    """Carry the state and its covariance `span` [s] on from `start`. Adds no process noise."""
    rows = np.empty((2, SIZE))
    for joint in range(JOINT_COUNT):
        slope = _move_joint(x, cov, terms, history, joint, start, span)
        first = joint * BLOCK
        for moving in range(2):  # only the position's and the velocity's rows change
            for column in range(SIZE):
                rows[moving, column] = slope[moving, BLOCK] * cov[PAYLOAD, column]
            for k in range(BLOCK):
                for column in range(SIZE):
                    rows[moving, column] += slope[moving, k] * cov[first + k, column]
        for moving in range(2):
            for column in range(SIZE):
                cov[first + moving, column] = cov[column, first + moving] = rows[moving, column]
        for moving in range(2):
            for other in range(moving + 1):
                both = rows[moving, PAYLOAD] * slope[other, BLOCK]
                for k in range(BLOCK):
                    both += rows[moving, first + k] * slope[other, k]
                cov[first + moving, first + other] = cov[first + other, first + moving] = both


@njit(cache=True, fastmath=True)
def correct(
    x: Vector,
    cov: Matrix,
    joint: int,
    reading: float,
    noise: float,
    trust: float,
    payload_trust: float,
) -> float:
    """Take in that the position, with `noise` [rad] added, lies within the tick of `reading`.

    The update matches the mean and variance of the prediction cut off at the tick's edges. A
    repeated reading therefore does not pull a slow joint to the middle of its tick, and a change
    of reading places it at the edge. Returns the innovation in standard deviations.

    The equation's parameters take only the share `trust` of their correction, and less of an
    outlier's (a Schmidt update): what the model cannot explain must not rewrite the model.
    The payload likewise takes the share `payload_trust`.
    """
    at = joint * BLOCK + POSITION
    variance = cov[at, at] + noise * noise
    sigma = math.sqrt(variance)
    innovation = reading - x[at]
    near, far = (abs(innovation) - 0.5 * TICK) / sigma, (abs(innovation) + 0.5 * TICK) / sigma
    if near > 8.0 or sigma > 10.0 * TICK:  # the limits of the expressions below
        shift, kept = max(near, 0.0), 0.0
    else:
        mass = 0.5 * (math.erfc(near / math.sqrt(2.0)) - math.erfc(far / math.sqrt(2.0)))
        at_near = math.exp(-0.5 * near * near) / (math.sqrt(2.0 * math.pi) * mass)
        at_far = math.exp(-0.5 * far * far) / (math.sqrt(2.0 * math.pi) * mass)
        shift = at_near - at_far
        kept = max(1.0 + near * at_near - far * at_far - shift * shift, 0.0)
    surprise = innovation / math.sqrt(variance + TICK * TICK / 12.0)
    column = cov[at].copy()
    ordinary = 1.0 / max((surprise / OUTLIER) ** 4, 1.0)
    withheld = column * IS_PARAMETER * (1.0 - ordinary * trust)
    withheld[PAYLOAD] = column[PAYLOAD] * (1.0 - ordinary * payload_trust)
    gained = (1.0 - kept) / variance
    for row in range(SIZE):
        x[row] += (column[row] - withheld[row]) * math.copysign(shift, innovation) / sigma
        for other in range(SIZE):
            cov[row, other] -= gained * (
                column[row] * column[other] - withheld[row] * withheld[other]
            )
    return surprise


@njit(cache=True)
def look_ahead(x: Vector, terms: Matrix, history: Matrix, now: float, latency: float) -> Matrix:
    """Position, velocity and filtered gap when a goal written `latency` [s] from now first acts."""
    ahead, terms = np.empty((3, JOINT_COUNT)), terms.copy()
    for joint in range(JOINT_COUNT):
        own = x[joint * BLOCK : (joint + 1) * BLOCK]
        link_inertia, load = _loads(x, terms, joint)
        inertia = own[INERTIA] + own[COMPLIANCE] * link_inertia
        steps = max(math.ceil((own[DEAD_TIME] + latency) / SUB_STEP), 1)
        dt = max(own[DEAD_TIME] + latency, 1e-9) / steps
        q, v = own[POSITION], own[VELOCITY]
        for step in range(steps):
            drive, dry, _ = _step_servo(own, terms, history, joint, now + step * dt, dt, q, v)
            torque = drive - own[COMPLIANCE] * load + own[DISTURBANCE]
            after = velocity_step(v, torque, dry, own[DAMPING], inertia, dt)
            q, v = q + 0.5 * dt * (v + after), after
        ahead[0, joint], ahead[1, joint], ahead[2, joint] = q, v, terms[FILTERED_GAP, joint]
    return ahead
