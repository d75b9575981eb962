"""What the estimator believes about the arm at one reading."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from so101_description.robot import ARM, JOINT_COUNT, TICK, Matrix, Vector
from so101_description.servo.profile import JointParameters, Profile
from so101_description.servo.reading import Reading
from so101_estimation.estimator import kernel

# [N] The tool force's prior. It only matters along a direction that no joint can feel.
FORCE_PRIOR = 30.0
RESTING_SPEED = 0.02  # [rad/s]


@dataclass(eq=False)
class Estimate:
    """The filter's state in SI units. Every `_sigma` is one standard deviation."""

    reading: Reading
    latency: float  # [s] from a reading to the write of its goal, as measured
    jacobian: Matrix  # the tool's, at this pose
    surprise: Vector  # the recent mean square of the innovations, which is near 1 if all is well
    roughness: Vector  # [rad] RMS of the readings' motion that no model explains, such as play
    _profile: Profile
    _blocks: Matrix  # a row per entry of the kernel's block, a column per joint
    payload: float  # [kg] at the tool, the profile's included; a push up or down looks like one
    _covariance: Matrix
    _terms: Matrix
    _ahead: Matrix

    @property
    def time(self) -> float:
        return self.reading.time

    @property
    def position(self) -> Vector:
        """[rad] finer than a tick while the joint moves."""
        return self._blocks[kernel.POSITION]

    @property
    def velocity(self) -> Vector:
        return self._blocks[kernel.VELOCITY]

    @property
    def acceleration(self) -> Vector:
        """[rad/s²] by the model, over the last cycle."""
        return self._terms[kernel.ACCELERATION]

    @property
    def lead(self) -> Vector:
        """[s] from this reading until the next goal makes torque: latency plus dead time."""
        return self._blocks[kernel.DEAD_TIME] + self.latency

    @property
    def position_ahead(self) -> Vector:
        """[rad] `lead` from now, where the goals already under way will have taken the arm."""
        return self._ahead[0]

    @property
    def velocity_ahead(self) -> Vector:
        return self._ahead[1]

    @property
    def filtered_gap_ahead(self) -> Vector:
        """[rad] the state of the servo's derivative term by then: see `equation.kicked`."""
        return self._ahead[2]

    @property
    def link_inertia(self) -> Vector:
        """[kg m²] that links and payload put on each joint; the rotor's is in `joints`."""
        payload = max(self.payload, 0.0) * self._terms[kernel.PAYLOAD_INERTIA]
        return self._terms[kernel.LINK_INERTIA] + payload

    @property
    def payload_weight(self) -> Vector:
        """[N m] that each joint needs to carry one more kilogram at the tool."""
        return self._terms[kernel.PAYLOAD_WEIGHT]

    @cached_property
    def joints(self) -> JointParameters:
        """The profile's parameters, as refined by the motion seen so far."""
        stiffness = 1.0 / self._blocks[kernel.COMPLIANCE]
        torques = self._blocks * stiffness
        return JointParameters(
            stiffness=stiffness,
            damping=torques[kernel.DAMPING],
            inertia=torques[kernel.INERTIA],
            dead_time=self._blocks[kernel.DEAD_TIME],
            dead_band=self._blocks[kernel.DEAD_BAND],
            friction=torques[kernel.FRICTION],
            load_friction=self._blocks[kernel.LOAD_FRICTION],
            stribeck=torques[kernel.STRIBECK],
            stribeck_speed=self._terms[kernel.STRIBECK_SPEED],
            torque_limit=self._terms[kernel.TORQUE_LIMIT] * stiffness,
            kick=self._blocks[kernel.KICK],
        )

    @cached_property
    def disturbance(self) -> Vector:
        """[N m] acting on each joint that neither the arm nor `payload` explains."""
        return self._blocks[kernel.DISTURBANCE] / self._blocks[kernel.COMPLIANCE]

    @cached_property
    def external_torque(self) -> Vector:
        """[N m] from outside: `disturbance`, and the weight of a payload beyond the profile's."""
        unannounced = self.payload - self._profile.payload
        return self.disturbance - unannounced * self.payload_weight

    @property
    def tool_force(self) -> Vector:
        """[N] on the tool, in the base's axes, that best explains `external_torque`."""
        return self._force[0]

    @property
    def position_sigma(self) -> Vector:
        """A joint at rest repeats one reading, which the filter would count as many."""
        resting = np.exp(-np.abs(self.velocity) / RESTING_SPEED)
        return np.maximum(self._sigma(kernel.POSITION), resting * TICK / np.sqrt(12.0))

    @property
    def velocity_sigma(self) -> Vector:
        return self._sigma(kernel.VELOCITY)

    @property
    def disturbance_sigma(self) -> Vector:
        return self._sigma(kernel.DISTURBANCE) / self._blocks[kernel.COMPLIANCE]

    @property
    def payload_sigma(self) -> float:
        return float(np.sqrt(self._covariance[kernel.PAYLOAD, kernel.PAYLOAD]))

    @property
    def external_torque_sigma(self) -> Vector:
        return np.sqrt(np.diagonal(self._torque_covariance))

    @property
    def tool_force_sigma(self) -> Vector:
        return np.sqrt(np.diagonal(self._force[1]))

    def _sigma(self, entry: int) -> Vector:
        return np.sqrt(np.diagonal(self._covariance)[entry : kernel.PAYLOAD : kernel.BLOCK])

    @cached_property
    def _torque_covariance(self) -> Matrix:
        joint = np.arange(JOINT_COUNT)
        stiffness = 1.0 / self._blocks[kernel.COMPLIANCE]
        slope = np.zeros((JOINT_COUNT, kernel.SIZE))
        slope[joint, joint * kernel.BLOCK + kernel.DISTURBANCE] = stiffness
        slope[joint, joint * kernel.BLOCK + kernel.COMPLIANCE] = -self.disturbance * stiffness
        slope[:, kernel.PAYLOAD] = -self.payload_weight
        return slope @ self._covariance @ slope.T

    @cached_property
    def _force(self) -> tuple[Vector, Matrix]:
        """Weighted least squares on torque = Jᵀ force: a joint that sticks counts for less."""
        lever = self.jacobian[:3, ARM]
        weighted = lever / np.diagonal(self._torque_covariance)[ARM]
        covariance = np.linalg.inv(weighted @ lever.T + np.eye(3) / FORCE_PRIOR**2)
        return covariance @ (weighted @ self.external_torque[ARM]), np.asarray(
            covariance, np.float64
        )
