"""The other arm as a profile describes it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from so101_description.compiling import kernel
from so101_description.model.dynamics import ArmModel
from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.servo.equation import ramp_step
from so101_description.servo.profile import LEROBOT_SETTINGS, RAMP_TOP_SPEED, Profile
from so101_description.servo.residual import Residual
from so101_description.servo.simulation import (
    GRID,
    POSITION,
    VELOCITY,
    advance_arm,
    parameter_rows,
    state_at_rest,
)
from so101_estimation.identification.replay import truncation_of


def with_lerobots_ramp(profile: Profile) -> Profile:
    """`identify` measures with the firmware ramp off, and LeRobot turns it on."""
    ramp = profile.settings.acceleration or LEROBOT_SETTINGS.acceleration
    return replace(profile, settings=replace(profile.settings, acceleration=ramp))


class ProfileTwin:
    """The joint equation, with a profile's parameters, payload and firmware ramp."""

    step = GRID

    def __init__(self, profile: Profile) -> None:
        self._profile, self._model = profile, ArmModel.of(profile)
        self._parameters, self._residual = parameter_rows(profile.joints), Residual.of(profile)
        self._goal_shift = profile.zero_correction + truncation_of(profile)
        self._memory = math.ceil(profile.joints.dead_time.max() / GRID) + 2  # in steps
        self._driven, self._still = np.ones(JOINT_COUNT, np.bool_), np.zeros(JOINT_COUNT)

    def place(self, position: Vector) -> None:
        position = position + self._profile.zero_correction
        weight = self._model.gravity(position)
        self._state = state_at_rest(position, position, self._profile.joints, weight)
        self._ramp = np.array([position, self._still])  # the setpoint and its speed
        self._integrals = np.outer(position, GRID * np.arange(self._memory + 1))
        self._bodies: tuple[Matrix, Vector] | None = None

    def advance(self, steps: int, goal: Vector) -> Vector:
        if steps:
            mass, bias = self._bodies or self._rigid_bodies(0.5 * steps * GRID)
            integrals = np.empty((JOINT_COUNT, self._memory + 1 + steps))
            ramp = self._profile.settings.ramp_acceleration
            _extend(self._integrals, self._ramp, goal + self._goal_shift, ramp, integrals)
            span = self._memory * GRID, (self._memory + steps) * GRID
            advance_arm(self._parameters, integrals, mass, bias, self._driven, *span, self._state)
            self._integrals = integrals[:, steps:].copy()
        return self._state[POSITION] - self._profile.zero_correction

    def save(self) -> Any:
        self._bodies = self._rigid_bodies(0.02)
        return self._state.copy(), self._ramp.copy(), self._integrals

    def restore(self, state: Any) -> None:
        self._state, self._ramp, self._integrals = state
        self._bodies = None

    def _rigid_bodies(self, ahead: float) -> tuple[Matrix, Vector]:
        velocity = self._state[VELOCITY]
        position = self._state[POSITION] + ahead * velocity
        mass, bias = self._model.dynamics(position, velocity, self._still)
        if self._residual is not None:
            bias += self._residual.torque(position, velocity)
        return mass, bias


@kernel
def _extend(past: Matrix, ramp: Matrix, goal: Vector, acceleration: float, result: Matrix) -> None:
    """Fill `result` with the setpoints' running integrals: the `past` ones, and on from there."""
    known = past.shape[1]
    for joint in range(JOINT_COUNT):
        for i in range(known):
            result[joint, i] = past[joint, i] - past[joint, 0]
        setpoint, speed = ramp[0, joint], ramp[1, joint]
        for i in range(known, result.shape[1]):
            setpoint, speed = ramp_step(
                setpoint, speed, goal[joint], acceleration, RAMP_TOP_SPEED, GRID
            )
            result[joint, i] = result[joint, i - 1] + GRID * setpoint
        ramp[0, joint], ramp[1, joint] = setpoint, speed
