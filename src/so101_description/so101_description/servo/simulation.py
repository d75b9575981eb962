"""The joint equation integrated over a recording: one joint for fitting, the arm for replay.

Both take their parameters as rows in PARAMETER_NAMES order, and read the setpoint from its
running integral. The mean over a step is then exact for any dead time, so a goal's hold is
simulated and never becomes part of the dead time, and the result is smooth in the dead time.
"""

import math

import numpy as np
from numba import njit

from so101_description.robot import Mask, Matrix, Vector
from so101_description.servo.equation import (
    band,
    drive_torque,
    friction_magnitude,
    kicked,
    ramp_step,
    torque_at,
    velocity_step,
)
from so101_description.servo.profile import PARAMETER_NAMES, RAMP_TOP_SPEED, JointParameters

GRID = 0.002  # [s] between entries of a setpoint's integral
LEAD_IN = 0.3  # [s] of the first goal before the first row; longer than any dead time
MAX_STEP = 0.0055  # [s] a fifth of the fastest time constant, inertia / damping

(
    STIFFNESS,
    DAMPING,
    INERTIA,
    DEAD_TIME,
    DEAD_BAND,
    FRICTION,
    LOAD_FRICTION,
    STRIBECK,
    STRIBECK_SPEED,
    TORQUE_LIMIT,
    KICK,
    STARTUP,
    PLAY,
    GEAR_COMPLIANCE,
    COGGING,
) = range(len(PARAMETER_NAMES))
POSITION, VELOCITY, ACCELERATION, FILTERED = range(4)  # the rows of a state


def parameter_rows(joints: JointParameters) -> Matrix:
    """One row per joint, as the kernels take them."""
    return np.column_stack([getattr(joints, name) for name in PARAMETER_NAMES])


def state_at_rest(position: Vector, goal: Vector, joints: JointParameters) -> Matrix:
    """A state for `advance_arm`."""
    still = np.zeros_like(position)
    return np.array([position, still, still, torque_at(goal - position, joints) / joints.stiffness])


def setpoint_integral(time: Vector, goal: Vector, acceleration: float, capped: bool) -> Vector:
    """The running integral of one servo's setpoint, every GRID from LEAD_IN before `time[0]`.

    Each goal holds from its time to the next. `acceleration` [rad/s²] is the ramp's, or 0.
    A `capped` setpoint keeps to the ramp's top speed even with the ramp off.
    """
    edges = np.concatenate([[0.0], time[1:] - time[0] + LEAD_IN, [time[-1] - time[0] + 1.0]])
    grid = GRID * np.arange(math.ceil((edges[-2] + LEAD_IN) / GRID))
    integral = np.interp(grid, edges, np.concatenate([[0.0], np.cumsum(goal * np.diff(edges))]))
    return _ramped(integral, acceleration) if acceleration > 0.0 or capped else integral


@njit(cache=True)
def _ramped(goal_integral: Vector, acceleration: float) -> Vector:
    integral = np.zeros(len(goal_integral))
    setpoint, speed = goal_integral[1] / GRID, 0.0
    for i in range(1, len(integral)):
        goal = (goal_integral[i] - goal_integral[i - 1]) / GRID
        if acceleration > 0.0:
            setpoint, speed = ramp_step(setpoint, speed, goal, acceleration, RAMP_TOP_SPEED, GRID)
        else:
            setpoint = goal - band(goal - setpoint, RAMP_TOP_SPEED * GRID)
        integral[i] = integral[i - 1] + GRID * setpoint
    return integral


@njit(cache=True, inline="always")
def _integral_at(integral: Vector, clock: float) -> float:
    place = min(max(clock / GRID, 0.0), len(integral) - 1.000001)
    index = int(place)
    return integral[index] + (place - index) * (integral[index + 1] - integral[index])


@njit(cache=True, inline="always")
def mean_setpoint(integral: Vector, clock: float, dt: float) -> float:
    """The setpoint's mean over `dt` around `clock` [s], which counts from the integral's start."""
    late, early = _integral_at(integral, clock + 0.5 * dt), _integral_at(integral, clock - 0.5 * dt)
    return (late - early) / dt


def mean_setpoints(integral: Vector, clock: Matrix, dt: float) -> Matrix:
    """`mean_setpoint` at many times."""
    grid = GRID * np.arange(len(integral))
    late, early = (np.interp(clock + side * dt, grid, integral) for side in (0.5, -0.5))
    return (late - early) / dt


@njit(cache=True, inline="always")
def _step_joint(
    p: Matrix, i: int, state: Matrix, setpoint: float, load: float, link_inertia: float, dt: float
) -> None:
    """Advance column i of `state` by one step, with row i of the parameters."""
    velocity, beyond = state[VELOCITY, i], band(setpoint - state[POSITION, i], p[i, DEAD_BAND])
    beyond, state[FILTERED, i] = kicked(beyond, state[FILTERED, i], p[i, KICK], dt)
    drive = drive_torque(beyond, p[i, STIFFNESS], 0.0, p[i, TORQUE_LIMIT])
    friction = friction_magnitude(
        drive, velocity, p[i, FRICTION], p[i, LOAD_FRICTION], p[i, STRIBECK], p[i, STRIBECK_SPEED]
    )
    inertia = p[i, INERTIA] + link_inertia
    state[VELOCITY, i] = velocity_step(velocity, drive - load, friction, p[i, DAMPING], inertia, dt)
    state[ACCELERATION, i] = (state[VELOCITY, i] - velocity) / dt
    state[POSITION, i] += state[VELOCITY, i] * dt


@njit(cache=True, fastmath=True, error_model="numpy")
def simulate_joint(
    variants: Matrix,
    clock: Vector,
    integral: Vector,
    load: Matrix,
    link_inertia: Matrix,
    measured: Matrix,
    restart: Mask,
) -> Matrix:
    """One joint's position at each row (n, k), for k variants of its parameters side by side.

    `load` (n, k) is the torque that the rest of the arm puts on it, and `link_inertia` (n, k) its
    entry of M(q). At each row of `restart` it is set to `measured`: (n, 2), position and velocity.
    """
    count = len(variants)
    result = np.empty((len(clock), count))
    state = np.zeros((4, count))
    for row in range(len(clock)):
        if row == 0 or restart[row]:
            for i in range(count):
                state[POSITION, i], state[VELOCITY, i] = measured[row, 0], measured[row, 1]
                gap = mean_setpoint(integral, clock[row], GRID) - measured[row, 0]
                state[FILTERED, i] = band(gap, variants[i, DEAD_BAND])
        else:
            steps = math.ceil((clock[row] - clock[row - 1]) / MAX_STEP)
            dt = (clock[row] - clock[row - 1]) / steps
            for step in range(steps):
                now, part = clock[row - 1] + step * dt, step / steps
                for i in range(count):
                    setpoint = mean_setpoint(integral, now - variants[i, DEAD_TIME], dt)
                    torque = load[row - 1, i] + part * (load[row, i] - load[row - 1, i])
                    _step_joint(variants, i, state, setpoint, torque, link_inertia[row, i], dt)
        for i in range(count):
            result[row, i] = state[POSITION, i]
    return result


@njit(cache=True, error_model="numpy")
def advance_arm(
    parameters: Matrix,
    integrals: Matrix,
    mass: Matrix,
    bias: Vector,
    driven: Mask,
    start: float,
    end: float,
    state: Matrix,
) -> None:
    """Move `state` from clock `start` to `end`.

    `mass` is M(q) and `bias` is C v + G, both held meanwhile. Joints that are not `driven` stay
    put. Each joint feels the latest accelerations of the others, a Gauss-Seidel sweep per step.
    """
    steps = math.ceil((end - start) / MAX_STEP)
    dt = (end - start) / steps
    for step in range(steps):
        for i in range(len(driven)):
            if not driven[i]:
                continue
            load = bias[i]
            for other in range(len(driven)):
                if other != i:
                    load += mass[i, other] * state[ACCELERATION, other]
            setpoint = mean_setpoint(integrals[i], start + step * dt - parameters[i, DEAD_TIME], dt)
            _step_joint(parameters, i, state, setpoint, load, mass[i, i], dt)
