"""What a trajectory may ask of an arm, and slowing one down until it asks no more."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.targets.basic import Setpoint, Target
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import JOINT_NAMES, JointLimits, Matrix, Vector, as_pose
from so101_description.servo.profile import Profile, stock_profile

# Shares of the profile's torque limit, which is the drive at full duty.
DRIVE_SHARE = 0.8  # with back-EMF; the rest is left to the control law
TORQUE_SHARE = 0.55  # after back-EMF: about the servo's rated stall torque
HEADROOM = 1.02  # slower than the samples demand, for peaks that fall between them
MIN_LIMIT, MAX_LIMIT = 1e-3, 1e4  # outside these, a limit is a slip of the pen


class TrajectoryError(So101Error):
    """No trajectory can do this within the limits."""


@dataclass(frozen=True)
class MotionLimits:
    """Limits for every joint. The profile adds its torque limit, back-EMF, friction and payload."""

    speed: float = 1.5  # [rad/s] chosen for an arm that works next to hands, as are the next two
    acceleration: float = 4.0  # [rad/s²]
    tool_speed: float = 0.4  # [m/s]
    profile: Profile = field(default_factory=stock_profile)
    joints: JointLimits = field(default_factory=lambda: ArmModel().limits)
    tool_point: ArrayLike = (0.0, 0.0, 0.0)  # [m] in gripper_frame_link

    def __post_init__(self) -> None:
        for name in ("speed", "acceleration", "tool_speed"):
            require_limit(name.replace("_", " "), getattr(self, name))

    @cached_property
    def model(self) -> ArmModel:
        return ArmModel.of(self.profile)

    @cached_property
    def kinematics(self) -> Kinematics:
        return Kinematics(self.tool_point, self.profile.spec)

    def require_within(self, angles: ArrayLike, what: str) -> Vector:
        """`angles` as a pose, or a TrajectoryError if a joint is outside its range."""
        q, (lower, upper) = as_pose(angles), self.joints
        for joint in np.flatnonzero((q < lower - 1e-9) | (q > upper + 1e-9)):
            raise TrajectoryError(
                f"{what} has {JOINT_NAMES[joint]} at {q[joint]:.3f} rad, outside its range of "
                f"{lower[joint]:.3f} to {upper[joint]:.3f}; give angles in radians, within it"
            )
        return q

    def tool_speeds(self, position: Matrix, velocity: Matrix) -> Vector:
        """[m/s] at each row."""
        jacobians = np.array([self.kinematics.jacobian(q)[:3] for q in position])
        return np.linalg.norm(np.einsum("nij,nj->ni", jacobians, velocity), axis=1)

    def slowing(self, position: Matrix, velocity: Matrix, acceleration: Matrix) -> float:
        """By what factor these samples of a motion must take longer; under 1 if they have room."""
        gravity = np.array([self.model.gravity(q) for q in position])
        rigid = np.array(list(map(self.model.inverse_dynamics, position, velocity, acceleration)))
        inertial = rigid - gravity + self.profile.joints.inertia * acceleration
        return max(
            np.abs(velocity).max() / self.speed,
            math.sqrt(np.abs(acceleration).max() / self.acceleration),
            self.tool_speeds(position, velocity).max() / self.tool_speed,
            self.slowing_for_torque(np.abs(gravity), np.abs(inertial), np.abs(velocity)),
        )

    def slowing_for_torque(self, gravity: Matrix, inertial: Matrix, speed: Matrix) -> float:
        """The least k for which gravity + inertial / k² + damping * speed / k + friction fits.

        All are taken as pulling the same way, and friction grows with the drive.
        """
        joints = self.profile.joints
        usable = joints.torque_limit * (1.0 - joints.load_friction)
        steady = gravity + joints.friction + joints.stribeck
        spare = TORQUE_SHARE * joints.torque_limit - steady
        spare_drive = DRIVE_SHARE * usable - steady
        for joint in np.flatnonzero((np.minimum(spare, spare_drive) <= 0).any(axis=0)):
            raise TrajectoryError(
                f"{JOINT_NAMES[joint]} would need {steady[:, joint].max():.2f} N m just to carry "
                "the arm and its payload, which leaves no torque to move with; "
                "lighten the payload, or stay nearer the base"
            )
        viscous = joints.damping * speed
        by_drive = (viscous + np.sqrt(viscous**2 + 4 * inertial * spare_drive)) / (2 * spare_drive)
        return float(max(by_drive.max(), np.sqrt(inertial / spare).max()))


class Slowed:
    """A target that takes `factor` times as long."""

    def __init__(self, target: Target, factor: float) -> None:
        self._target, self._factor = target, factor
        self.duration = factor * target.duration

    def sample(self, time: float) -> Setpoint:
        inner = self._target.duration if time >= self.duration else time / self._factor
        position, velocity, acceleration = self._target.sample(inner)
        return Setpoint(position, velocity / self._factor, acceleration / self._factor**2)


def require_limit(name: str, value: float) -> None:
    if not MIN_LIMIT <= value <= MAX_LIMIT:
        raise TrajectoryError(
            f"the {name} limit is {value:g}; give a number from {MIN_LIMIT:g} to {MAX_LIMIT:g}"
        )
