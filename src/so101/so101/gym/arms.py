"""What an environment drives: a simulated arm that is drawn for each episode, or one on a port."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from so101_description.robot import JOINT_COUNT, TICK, JointLimits, RobotSpec, Vector, spec_of
from so101_description.servo.profile import LEROBOT_SETTINGS, Profile
from so101_hardware.setup.calibration import Calibration
from so101_hardware.virtual import VirtualArm, World, rehearsal_build
from so101_hardware.virtual.lifelike import Build, lifelike_build, varied

if TYPE_CHECKING:
    from so101.api import Robot

RATE = 30  # [Hz] of steps, as LeRobot's
SETTLING = 0.3  # [s] in which a simulated arm sags, before its episode


class Simulated:
    """The virtual arm's servos and mechanism under LeRobot's settings, without bus or guard."""

    arm: VirtualArm

    def __init__(
        self,
        calibration: Calibration | None,
        profile: Profile | None,
        randomize: bool,
        model: str | None = None,
    ) -> None:
        self.spec = profile.as_model(model).spec if profile else spec_of(model)
        self._calibration, self._drawn, self._varied = calibration, randomize, profile is not None
        true, mechanics = rehearsal_build(profile)
        self._build = Build(replace(true, zero_correction=np.zeros(JOINT_COUNT)), mechanics)

    def start(self, pose: Vector, world: World, random: np.random.Generator) -> JointLimits:
        seed, build = int(random.integers(2**31)), self._build
        if self._drawn:
            build = varied(build, seed) if self._varied else lifelike_build(seed)
        self.arm = VirtualArm(
            self._calibration,
            build.profile,
            start=pose,
            world=world,
            mechanics=build.mechanics,
            seed=seed,
            model=self.spec.model,
        )
        self.arm.drive_to(pose, replace(LEROBOT_SETTINGS, p=build.profile.settings.p))
        self.arm.advance(SETTLING)
        return self.arm.calibration.limits

    def send(self, goal: Vector) -> None:
        self.arm.drive_to(goal)
        self.arm.advance(self.arm.time + 1.0 / RATE)

    def read(self) -> Vector:
        return TICK * np.rint(self.arm.true_position() / TICK)

    def close(self) -> None:
        """There is nothing to release."""


class Connected:
    """An arm behind its guard and watchdog. Its port is opened by the first episode."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = {"controller": "direct", **options}
        self._robot: Robot | None = None
        self._due = 0.0

    @property
    def robot(self) -> "Robot":
        from so101.api import connect

        self._robot = self._robot or connect(**self._options)
        return self._robot

    @property
    def spec(self) -> RobotSpec:
        return self.robot.profile.spec

    def start(self, pose: Vector, world: World, random: np.random.Generator) -> JointLimits:
        self.robot.move(pose.clip(*self.robot.limits))
        return self.robot.limits

    def send(self, goal: Vector) -> None:
        """Steps keep to their beat, unless one comes late."""
        now = time.perf_counter()
        self._due = (self._due if now - self._due < 0.5 / RATE else now) + 1.0 / RATE
        self.robot.stream(goal)
        self.robot.sleep(max(self._due - time.perf_counter(), 0.0))

    def read(self) -> Vector:
        return self.robot.read().position

    def close(self) -> None:
        robot, self._robot = self._robot, None
        if robot is not None:
            robot.close()
