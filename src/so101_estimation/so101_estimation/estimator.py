"""An extended Kalman filter on the joint equation, fed with readings and the goals as written.

Besides position and velocity it estimates a disturbance torque per joint, the payload, and the
equation's own parameters, within the profile's uncertainty. That last part is what lets the stock
profile serve an arm that is half as stiff or twice as slow.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from so101_description.joints import JOINT_COUNT, TICK, JointLimits, Mask, Matrix, Vector
from so101_description.model import ArmModel
from so101_description.profile import Profile
from so101_description.reading import Reading
from so101_estimation import filter_kernel as kernel
from so101_estimation.estimate import Estimate
from so101_estimation.filter_kernel import (
    BLOCK,
    COMPLIANCE,
    DISTURBANCE,
    PAYLOAD,
    POSITION,
    SIZE,
    VELOCITY,
)
from so101_estimation.prior import parameter_prior

LONGEST_SILENCE = 0.25  # [s] after this the motion is unknown, and starts afresh
HISTORY = 64  # goals kept: 128 ms at 500 Hz
NEAR_STOP = 0.02  # [rad] this close to the end of its range, a joint may be resting on it
SURPRISE_TIME = 0.05  # [s] over which innovations are averaged


class Noise(NamedTuple):
    """How fast the filter lets each unknown change. Disturbances are in gap: torque / stiffness."""

    disturbance: float = 0.01  # [rad/√s]
    disturbance_per_speed: float = 0.01  # [rad/√s per rad/s] model error grows with speed
    disturbance_travel: float = 0.5  # [rad] of motion, over which a disturbance is forgotten
    alarm_gain: float = 25.0  # the most that surprise multiplies the disturbance's variance rate by
    payload: float = 0.02  # [kg/√s]
    parameter: float = 0.03  # [spreads between arms/√rad] of motion: heat, wear, the supply
    reading: float = 0.0002  # [rad] besides the rounding to ticks
    timing: float = 0.0003  # [s] of a reading's time stamp


class Estimator:
    """Call `update` with every reading while torque is on.

    With `limits`, a joint at the end of its range is taken to rest on its stop, and teaches the
    filter nothing about the arm. `noise` may be replaced at any time.
    """

    def __init__(
        self, profile: Profile, limits: JointLimits | None = None, noise: Noise | None = None
    ) -> None:
        self.noise = noise or Noise()
        self._profile = profile
        self._model = ArmModel()
        unlimited = np.full(JOINT_COUNT, np.inf)
        self._limits = np.array(limits or (-unlimited, unlimited))
        self._x, self._covariance, self._bounds = parameter_prior(profile)
        self._terms = np.zeros((kernel.TERM_COUNT, JOINT_COUNT))
        self._terms[kernel.TORQUE_LIMIT] = profile.joints.torque_limit / profile.joints.stiffness
        self._terms[kernel.STRIBECK_SPEED] = profile.joints.stribeck_speed
        self._terms[kernel.RAMP] = profile.settings.ramp_acceleration
        self._blocks = self._x[:PAYLOAD].reshape(JOINT_COUNT, BLOCK).T
        self._history = np.zeros((HISTORY, JOINT_COUNT + 1))
        self._surprise = np.ones(JOINT_COUNT)
        self._latency = 0.002  # [s] until it is measured: one read and one write on the wire
        self._time = -np.inf

    def restart(self) -> None:
        """Forget the motion, as after torque was off. What was learnt about the arm stays."""
        self._time = -np.inf

    def update(self, reading: Reading) -> Estimate:
        """The estimate at `reading.time`. Joints that are not fresh are predicted alone."""
        span = reading.time - self._time
        if not 0.0 <= span <= LONGEST_SILENCE:
            self._start(reading)
            span = 0.0
        elif reading.goal_time > self._history[0, JOINT_COUNT]:
            self._note_goal(reading)
        velocity = self._blocks[VELOCITY].copy()
        midway = self._blocks[POSITION] + 0.5 * span * velocity
        jacobian = self._model.tool_jacobian(midway)
        torque = self._model.inverse_dynamics(midway, velocity, self._terms[kernel.ACCELERATION])
        kernel.set_rigid_body(self._terms, self._model.mass_matrix(midway), torque, jacobian)
        x, covariance, terms, history = self._x, self._covariance, self._terms, self._history
        noise = tuple(map(float, self.noise))
        _add_noise(x, covariance, self._bounds, self._limits, self._surprise, noise, span)
        kernel.predict(x, covariance, terms, history, reading.time - span, max(span, 1e-9))
        _take_reading(
            x,
            covariance,
            self._bounds,
            self._surprise,
            noise,
            reading.position,
            reading.fresh,
            span,
        )
        self._time = reading.time
        ahead = kernel.look_ahead(x, terms, history, reading.time, self._latency)
        return Estimate(
            reading,
            self._latency,
            jacobian,
            self._surprise.copy(),
            self._profile,
            self._blocks.copy(),
            float(x[PAYLOAD]),
            covariance.copy(),
            terms.copy(),
            ahead,
        )

    def _start(self, reading: Reading) -> None:
        self._history[:, :JOINT_COUNT] = reading.goal
        self._history[:, JOINT_COUNT] = min(reading.goal_time, reading.time)
        self._terms[kernel.SETPOINT] = reading.goal
        self._terms[kernel.SETPOINT_SPEED] = self._terms[kernel.ACCELERATION] = 0.0
        self._blocks[POSITION], self._blocks[VELOCITY] = reading.position, reading.velocity
        for entry, sigma in ((POSITION, TICK), (VELOCITY, 0.1), (DISTURBANCE, 0.01)):
            where = np.arange(entry, PAYLOAD, BLOCK)
            self._covariance[where, :] = self._covariance[:, where] = 0.0
            self._covariance[where, where] = sigma**2

    def _note_goal(self, reading: Reading) -> None:
        self._history[1:] = self._history[:-1]
        self._history[0, :JOINT_COUNT] = reading.goal
        self._history[0, JOINT_COUNT] = reading.goal_time
        latency = reading.goal_time - self._time
        if latency >= 0.0:
            self._latency += 0.05 * (min(latency, self._latency + 0.005) - self._latency)


@njit(cache=True)
def _add_noise(
    x: Vector,
    cov: Matrix,
    bounds: Matrix,
    limits: Matrix,
    surprise: Vector,
    noise: tuple[float, ...],
    span: float,
) -> None:
    still, per_speed, travel, alarm_gain, payload, parameter = noise[:6]
    cov[PAYLOAD, PAYLOAD] += payload**2 * span
    for joint in range(JOINT_COUNT):
        first = joint * BLOCK
        position, speed = x[first + POSITION], abs(x[first + VELOCITY])
        at = first + DISTURBANCE
        kept = np.exp(-speed * span / travel)
        x[at] *= kept
        for other in range(SIZE):
            cov[at, other] *= kept
            cov[other, at] *= kept
        # Readings that keep defying the model mean a push or a knock, not another arm.
        alarm = min(max(surprise[joint] - 1.0, 1.0) ** 2, alarm_gain)
        if min(position - limits[0, joint], limits[1, joint] - position) < NEAR_STOP:
            alarm = max(alarm, alarm_gain)
        cov[at, at] += alarm * (still**2 + (per_speed * speed) ** 2) * span
        for at in range(first + COMPLIANCE, first + BLOCK):
            cov[at, at] += (parameter * bounds[2, at]) ** 2 * speed * span


@njit(cache=True)
def _take_reading(
    x: Vector,
    cov: Matrix,
    bounds: Matrix,
    surprise: Vector,
    noise: tuple[float, ...],
    position: Vector,
    fresh: Mask,
    span: float,
) -> None:
    for joint in range(JOINT_COUNT):
        if fresh[joint]:
            sigma = np.hypot(noise[6], noise[7] * x[joint * BLOCK + VELOCITY])
            innovation = kernel.correct(x, cov, joint, position[joint], sigma)
            weight = span / (span + SURPRISE_TIME)
            surprise[joint] += weight * (min(innovation**2, 100.0) - surprise[joint])
    # A parameter that left its range goes back together with all that is correlated with it.
    # Clipping it alone would let the others run away to make up for it.
    for at in range(SIZE):
        outside = x[at] - min(max(x[at], bounds[0, at]), bounds[1, at])
        if outside != 0.0:
            for other in range(SIZE):
                x[other] -= outside * cov[at, other] / cov[at, at]
    for at in range(SIZE):
        x[at] = min(max(x[at], bounds[0, at]), bounds[1, at])
