"""An extended Kalman filter on the joint equation, fed with readings and the goals as written.

Besides each link's position and velocity it estimates where the rotor is within the gears' play,
the cogging, a disturbance torque, the payload, and the equation's own parameters, within the
profile's uncertainty.
"""

import numpy as np

from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, JOINT_COUNT, TICK, JointLimits, Matrix, Vector
from so101_description.servo.profile import Profile, ServoSettings
from so101_description.servo.reading import Reading
from so101_description.servo.residual import Residual
from so101_description.servo.simulation import resting_twist
from so101_estimation.estimator import kernel, layout
from so101_estimation.estimator.estimate import TORQUE_PART, Estimate
from so101_estimation.estimator.layout import (
    BLOCK,
    DISTURBANCE,
    PAYLOAD,
    POSITION,
    VELOCITY,
)
from so101_estimation.estimator.noise import ROUGHNESS, SURPRISE, Noise, add_noise, take_reading
from so101_estimation.estimator.prior import parameter_prior

LONGEST_SILENCE = 0.25  # [s] after this the motion is unknown, and starts afresh
INSTANT = 1e6  # [rad/s²] a ramp that only keeps to its top speed, as servos with a kick do
ROUNDING = 1e-15  # by which a variance of zero may come out negative
WILDEST = 1e6  # of the state's sum of squares, which no arm comes near
HISTORY = 64  # goals kept: 128 ms at 500 Hz
START_SIGMAS = {
    POSITION: TICK,
    VELOCITY: 0.1,
    layout.TWIST: 0.002,
    layout.ROTOR_SPEED: 0.1,
    layout.FILTERED_GAP: TICK,
    DISTURBANCE: 0.01,
    layout.LINK_DISTURBANCE: 0.0005,
}
DISTURBANCES = [DISTURBANCE, layout.LINK_DISTURBANCE]


class Filter:
    """Give it each reading with `take`. See `Estimator`."""

    def __init__(self, profile: Profile, limits: JointLimits | None) -> None:
        # Sums over the arm's joints in free motion: the way gone [rad], and the squared misses.
        self.travel = self.missed = 0.0
        self._touched = False
        self._profile = profile
        self._model, self._residual = ArmModel(spec=profile.spec), Residual.of(profile)
        unlimited = np.full(JOINT_COUNT, np.inf)
        self._limits = np.array(limits or (-unlimited, unlimited))
        self._x, self._covariance, self._bounds = parameter_prior(profile)
        self._terms = np.zeros((layout.TERM_COUNT, JOINT_COUNT))
        self._terms[layout.TORQUE_LIMIT] = profile.joints.torque_limit / profile.joints.stiffness
        self._terms[layout.STRIBECK_SPEED] = profile.joints.stribeck_speed
        self._terms[layout.COGGING] = profile.joints.cogging / profile.joints.stiffness
        self.use_ramp(profile.settings)
        self._blocks = self._x[:PAYLOAD].reshape(JOINT_COUNT, BLOCK).T
        self._history = np.zeros((HISTORY, JOINT_COUNT + 1))
        self._misfit = np.zeros((2, JOINT_COUNT))
        self._latency = 0.002  # [s] until it is measured: one read and one write on the wire
        self._time = -np.inf

    def use_ramp(self, settings: ServoSettings) -> None:
        kick = self._profile.joints.kick
        self._terms[layout.RAMP] = settings.ramp_acceleration or INSTANT * (kick > 0.0)

    def restart(self) -> None:
        """Forget motion and disturbance, as after a stop. What was learnt about the arm stays."""
        self._blocks[DISTURBANCES] = 0.0
        self._time = -np.inf

    def take(self, reading: Reading, usual: Noise, touching: bool) -> None:
        span = reading.time - self._time
        if not 0.0 <= span <= LONGEST_SILENCE:
            self._start(reading)
            span = 0.0
        elif reading.goal_time > self._history[0, JOINT_COUNT]:
            self._note_goal(reading)
        velocity = self._blocks[VELOCITY].copy()
        midway = self._blocks[POSITION] + 0.5 * span * velocity
        self._jacobian = jacobian = self._model.tool_jacobian(midway)
        mass, torque = self._model.dynamics(midway, velocity, self._terms[layout.ACCELERATION])
        if self._residual is not None:
            torque += self._residual.torque(midway, velocity)
        kernel.set_rigid_body(self._terms, mass, torque, jacobian)
        x, covariance, terms, history = self._x, self._covariance, self._terms, self._history
        if self._touched and not touching:  # or the next law would keep that force up
            self._blocks[DISTURBANCES] = 0.0
        self._touched = touching
        noise = np.array(usual.in_contact() if touching else usual)
        add_noise(x, covariance, self._bounds, self._limits, terms, self._misfit, noise, span)
        kernel.predict(x, covariance, terms, history, reading.time - span, max(span, 1e-6))
        if not touching:
            miss = ((reading.position - self._blocks[POSITION]) * reading.fresh)[ARM]
            self.missed += miss @ miss
            self.travel += span * sum(map(abs, velocity[ARM].tolist()))
        take_reading(
            x,
            covariance,
            self._bounds,
            self._misfit,
            noise,
            reading.position,
            reading.fresh,
            span,
        )
        # Wild readings can break the filter, which then starts again from the profile.
        if not (covariance.diagonal().min() > -ROUNDING and x @ x < WILDEST):
            self._misfit[:] = 0.0
            x[:], covariance[:], _ = parameter_prior(self._profile)
            self._start(reading)
        self._time = reading.time

    def estimate(self, reading: Reading, known_latency: float | None) -> Estimate:
        """From the `reading` that was last taken."""
        x, covariance, terms, history = self._x, self._covariance, self._terms, self._history
        latency = known_latency or self._latency
        ahead = kernel.look_ahead(
            x, terms, history, reading.time, self._blocks[layout.DEAD_TIME] + latency
        )
        return Estimate(
            reading,
            latency,
            self._jacobian,
            self._misfit[SURPRISE].copy(),
            np.sqrt(self._misfit[ROUGHNESS]),
            self._profile,
            self._blocks.copy(),
            float(x[PAYLOAD]),
            (covariance.diagonal().copy(), covariance.take(TORQUE_PART)),
            terms.copy(),
            ahead,
        )

    def forecast(self, span: float, coming: Matrix | None) -> Vector:
        history = self._history if coming is None else np.vstack([coming[::-1], self._history])
        spans = np.full(JOINT_COUNT, span)
        return kernel.look_ahead(self._x, self._terms, history, self._time, spans)[POSITION]

    def _start(self, reading: Reading) -> None:
        self._history[:, :JOINT_COUNT] = reading.goal
        self._history[:, JOINT_COUNT] = min(reading.goal_time, reading.time)
        self._terms[layout.SETPOINT] = reading.goal
        self._terms[layout.SETPOINT_SPEED] = self._terms[layout.ACCELERATION] = 0.0
        blocks, gap = self._blocks, reading.goal - reading.position
        dead_band = blocks[layout.DEAD_BAND]
        blocks[layout.FILTERED_GAP] = gap - np.clip(gap, -dead_band, dead_band)
        blocks[POSITION] = reading.position
        blocks[VELOCITY] = blocks[layout.ROTOR_SPEED] = reading.velocity
        weight = self._x[PAYLOAD] * self._model.payload_torque(reading.position)
        weight += self._model.gravity(reading.position)
        compliance = blocks[layout.GEAR_COMPLIANCE] * blocks[layout.COMPLIANCE]
        blocks[layout.TWIST] = resting_twist(weight, blocks[layout.PLAY], compliance)
        for entry, sigma in START_SIGMAS.items():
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
