"""The virtual base: three servos that turn omni wheels on a floor, and an IMU."""

import math
from dataclasses import dataclass

import numpy as np

from so101_description.model.dynamics import GRAVITY
from so101_description.model.wheels import Wheels
from so101_description.robot import BaseSpec, Vector
from so101_description.servo.reading import ImuReading
from so101_hardware.feetech import registers as reg
from so101_hardware.virtual import tyres
from so101_hardware.virtual.faults import require_within
from so101_hardware.virtual.firmware import Firmware
from so101_hardware.virtual.imu import VirtualImu
from so101_hardware.virtual.mjcf import FLOATING
from so101_hardware.virtual.motor import STEP, sample_motors, step_motors
from so101_hardware.virtual.plant import Plant
from so101_hardware.virtual.servo import VirtualServo

SLIP_LENGTH = 0.02  # [m] of rolling, over which a wheel's random slip stays alike
SLIP_STEPS = 5  # of the physics between its changes


@dataclass(frozen=True)
class Running:
    """How a base differs from its model, and its floor. All is chosen, and nothing measured."""

    radius_error: float = 0.005  # the share by which a wheel's radius may be off
    distance_error: float = 0.02  # and the wheels' distance from the middle
    slip: float = 0.005  # the standard deviation of a wheel's slip, beside what its load causes
    friction: float = 0.7
    ramp: tuple[float, float] = (0.0, 0.0)  # the x [m] from which the floor rises, and how [rad]

    def __post_init__(self) -> None:
        for name in ("radius_error", "distance_error", "slip"):
            require_within(f"the base's {name.replace('_', ' ')}", getattr(self, name), 0.0, 0.1)
        require_within("the floor's friction", self.friction, 0.01, 2.0)
        require_within("the ramp's slope", self.ramp[1], -1.0, 1.0, "rad")


class VirtualBase:
    """Its servos are like that of the arm's first joint, but without play.

    Attributes:
        wheels: The true radii and distance.
    """

    def __init__(
        self, plant: Plant, spec: BaseSpec, running: Running, firmware: Firmware, seed: int
    ) -> None:
        self._physics = physics = plant.physics
        self._random, self._slip = np.random.default_rng([seed, 1]), running.slip
        *errors, offset = self._random.uniform(-1.0, 1.0, len(spec.wheels) + 1)
        radii = spec.radius * (1.0 + running.radius_error * np.array(errors))
        distance = spec.distance * (1.0 + running.distance_error * offset)
        self.wheels = Wheels.omni(spec.bearings, distance, radii)
        self._tyres = np.zeros((len(radii), 5))
        self._tyres[:, :3] = np.column_stack([spec.bearings, self.wheels.levers, radii])
        weight = GRAVITY * physics.model.body_subtreemass[physics.model.body_rootid[plant.tool]]
        sag, (start, angle) = weight / len(radii) / tyres.STIFFNESS, running.ramp
        self._floor = np.array([running.friction, sag, start, math.tan(angle)])

        first = physics.model.joint(spec.wheels[0]).id
        data, self._own = physics.data, slice(first, first + len(radii))
        body = slice(0, len(FLOATING))
        self._body = data.qpos[body], data.qvel[body], data.qfrc_applied[body]
        self.motors = motors = np.repeat(plant.motors[:1], len(radii))
        motors["dof"], motors["gear_dof"] = range(first, first + len(radii)), -1
        motors["play"] = motors["gear_compliance"] = 0.0
        motors["direction"], motors["random"] = 1.0, motors["random"] + np.arange(1, len(radii) + 1)
        self.servos = [
            VirtualServo(self, wheel, self._random.uniform(0, reg.TICKS_PER_TURN), firmware, seed)
            for wheel in range(len(radii))
        ]
        for servo, servo_id in zip(self.servos, spec.ids, strict=True):
            servo.store({reg.ID: servo_id})
        self._imu, self._torques = VirtualImu(seed), np.zeros(len(radii))
        self._move(0.0)  # which compiles
        physics.movers.append(self._move)

    @property
    def time(self) -> float:
        return self._physics.time

    @property
    def pose(self) -> Vector:
        """The true x and y [m] and yaw [rad], from where the base began."""
        return self._coordinates()[[0, 1, 3]]

    @property
    def speed(self) -> float:
        """[m/s] over the floor."""
        return math.hypot(*self._body[1][:2])

    @property
    def tilt(self) -> float:
        """[rad] from upright."""
        return math.acos(np.cos(self._coordinates()[4:]).prod())

    def read_imu(self) -> ImuReading:
        with self._physics.lock:
            return self._imu.sample(self.time, self._coordinates(), self._body[1])

    def shaft_position(self) -> Vector:
        data = self._physics.data
        return np.asarray(data.qpos[self._own] - self._physics.ahead * data.qvel[self._own])

    def sample(self) -> None:
        data = self._physics.data
        sample_motors(self.motors, data.qpos, data.qvel, self._physics.ahead)

    def _coordinates(self) -> Vector:
        with self._physics.lock:
            return np.asarray(self._body[0] - self._physics.ahead * self._body[1])

    def _move(self, now: float) -> None:
        model, data, (pose, rates, force) = self._physics.model, self._physics.data, self._body
        speeds = data.qvel[self._own]
        if not self._physics.steps % SLIP_STEPS:
            kept = np.exp(-SLIP_STEPS * STEP * np.abs(speeds) * self.wheels.radii / SLIP_LENGTH)
            new = self._slip * np.sqrt(1.0 - kept**2) * self._random.normal(size=len(speeds))
            self._tyres[:, tyres.SLIP] = kept * self._tyres[:, tyres.SLIP] + new
        tyres.add_tyre_forces(pose, rates, speeds, self._tyres, self._floor, force, self._torques)
        self.motors["external_torque"] = self._torques
        outputs = data.qfrc_applied, model.dof_frictionloss, model.dof_armature
        step_motors(self.motors, now, data.qpos, data.qvel, *outputs)
