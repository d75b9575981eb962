"""An extended Kalman filter on the joint equation, fed with readings and the goals as written.

Besides position and velocity it estimates a disturbance torque per joint, the payload, and the
equation's own parameters, within the profile's uncertainty. That last part is what lets the stock
profile serve an arm that is half as stiff or twice as slow.
"""

import numpy as np

from so101_description.model.dynamics import ArmModel
from so101_description.robot import JOINT_COUNT, TICK, JointLimits
from so101_description.servo.equation import torque_at
from so101_description.servo.profile import Profile
from so101_description.servo.reading import Reading
from so101_description.servo.residual import Residual
from so101_estimation.estimator import kernel
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.estimator.kernel import (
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
HISTORY = 64  # goals kept: 128 ms at 500 Hz


class Estimator:
    """Call `update` with every reading while torque is on.

    With `limits`, a joint at the end of its range is taken to rest on its stop, and teaches the
    filter nothing about the arm. Set `touching` while contact is meant. That and `noise` may be
    changed at any time.
    """

    def __init__(
        self, profile: Profile, limits: JointLimits | None = None, noise: Noise | None = None
    ) -> None:
        self.noise = noise or Noise()
        self.touching = self._touched = False
        self._profile = profile
        self._model, self._residual = ArmModel(), Residual.of(profile)
        unlimited = np.full(JOINT_COUNT, np.inf)
        self._limits = np.array(limits or (-unlimited, unlimited))
        self._x, self._covariance, self._bounds = parameter_prior(profile)
        self._terms = np.zeros((kernel.TERM_COUNT, JOINT_COUNT))
        self._terms[kernel.TORQUE_LIMIT] = profile.joints.torque_limit / profile.joints.stiffness
        self._terms[kernel.STRIBECK_SPEED] = profile.joints.stribeck_speed
        kick = profile.joints.kick
        self._terms[kernel.RAMP] = profile.settings.ramp_acceleration or INSTANT * (kick > 0.0)
        self._blocks = self._x[:PAYLOAD].reshape(JOINT_COUNT, BLOCK).T
        self._history = np.zeros((HISTORY, JOINT_COUNT + 1))
        self._misfit = np.zeros((2, JOINT_COUNT))
        # [s] from a reading to its goal. Readings alone cannot show more than a period of that.
        self.known_latency: float | None = None
        self._latency = 0.002  # [s] until it is measured: one read and one write on the wire
        self._time = -np.inf

    def restart(self) -> None:
        """Forget motion and disturbance, as after a stop. What was learnt about the arm stays."""
        self._blocks[DISTURBANCE] = 0.0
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
        if self._residual is not None:
            torque += self._residual.torque(midway, velocity)
        kernel.set_rigid_body(self._terms, self._model.mass_matrix(midway), torque, jacobian)
        x, covariance, terms, history = self._x, self._covariance, self._terms, self._history
        if self._touched and not self.touching:  # or the next law would keep that force up
            self._blocks[DISTURBANCE] = 0.0
        self._touched = self.touching
        noise = np.array(self.noise.in_contact() if self.touching else self.noise)
        add_noise(x, covariance, self._bounds, self._limits, self._misfit, noise, span)
        kernel.predict(x, covariance, terms, history, reading.time - span, max(span, 1e-9))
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
        self._time = reading.time
        latency = self.known_latency or self._latency
        ahead = kernel.look_ahead(x, terms, history, reading.time, latency)
        return Estimate(
            reading,
            latency,
            jacobian,
            self._misfit[SURPRISE].copy(),
            np.sqrt(self._misfit[ROUGHNESS]),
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
        drive = torque_at(reading.goal - reading.position, self._profile.joints)
        self._terms[kernel.FILTERED_GAP] = drive / self._profile.joints.stiffness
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
