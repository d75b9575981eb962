"""A spring and damper at the tool, mapped to the joints through Jᵀ."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.laws.base import Gains, LawContext, gain
from so101_controllers.laws.torque import Tracking
from so101_controllers.laws.touch.compliant import (
    CompliantGains,
    CompliantLaw,
    Effort,
    jaw_torque,
    share_within,
)
from so101_controllers.laws.touch.stability import joint_limits, require_stable, tool_limits, usage
from so101_description.errors import So101Error
from so101_description.robot import ARM, JOINT_NAMES, Matrix, Vector
from so101_estimation.estimator.estimate import Estimate

AXES = "xyz"
WRIST_FLEX = JOINT_NAMES.index("wrist_flex")
TILTING_JOINTS = 3  # shoulder_lift, elbow_flex and wrist_flex are parallel
SHORTEST_LEVER = 0.005  # [m] keeps the Jacobian's inverse finite at singular poses
_IDENTITY = np.eye(3)


@dataclass(frozen=True)
class ToolGains(CompliantGains):
    tool_frame: float = gain(0.0, 0.0, 1.0, "0: x, y and z are the base's axes. 1: the tool's")
    posture: float = gain(6.0, 0.0, 100.0, "[N m/rad] On the motions that leave the tool in place")
    tilt_stiffness: float = gain(0.0, 0.0, 50.0, "[N m/rad] About the axis of wrist_flex")
    roll_stiffness: float = gain(0.0, 0.0, 50.0, "[N m/rad] About the fingers")


def per_axis(gains: Gains, name: str) -> Vector:
    """The gains `name`_x, `name`_y and `name`_z."""
    return np.array([getattr(gains, f"{name}_{axis}") for axis in AXES])


def axis_gains(name: str, values: ArrayLike) -> dict[str, float]:
    """The gains `name`_x, `name`_y and `name`_z, from one value or three."""
    each = np.broadcast_to(values, 3).tolist()
    return {f"{name}_{axis}": float(value) for axis, value in zip(AXES, each, strict=True)}


class Tool(NamedTuple):
    """The tool against its target, along the chosen axes."""

    axes: Matrix  # columns in the base frame
    error: Vector  # [m] target less tool
    stiffness: Vector  # [N/m] as rendered in this pose


class ToolLaw(CompliantLaw):
    """A subclass chooses the spring. The posture acts in the null space of the tool's position.

    Five joints give the tool two rotations: its tilt within the arm's vertical plane, and its
    roll about the fingers. Turning the fingers out of that plane cannot be controlled.
    """

    gains: ToolGains = ToolGains()

    def __init__(self, context: LawContext) -> None:
        self._kinematics = Kinematics.of(context.profile)
        self._stiffest, self._most_damped = joint_limits(context)
        self._tool_limits = tool_limits(context)
        super().__init__(context)

    def check(self, gains: ToolGains) -> None:
        if gains.tool_frame not in (0.0, 1.0):
            raise So101Error(f"gain tool_frame is {gains.tool_frame:g}; give 0 (base) or 1 (tool)")
        most = float(self._stiffest.min())
        require_stable("posture", gains.posture, 0.0, most, "N m/rad")
        most -= gains.posture
        require_stable("tilt_stiffness", gains.tilt_stiffness, 0, most / TILTING_JOINTS, "N m/rad")
        require_stable("roll_stiffness", gains.roll_stiffness, 0.0, most, "N m/rad")

    @abstractmethod
    def spring(self) -> tuple[Vector, Vector]:
        """The stiffness [N/m] and the damping [N s/m] beyond the servos' own, along each axis."""

    def anchor(self, estimate: Estimate, tool: Tool) -> tuple[Vector, Vector]:
        """Once a cycle: how far [m] the spring's end lies from the target, and its speed [m/s]."""
        return np.zeros(3), np.zeros(3)

    def effort(self, estimate: Estimate, tracking: Tracking) -> Effort:
        gains, here = self.gains, estimate.position_ahead
        pose = self._kinematics.base_from_tool(here)
        aim = self._kinematics.base_from_tool(here + tracking.error)
        jacobian = self._kinematics.jacobian(here)[:, ARM]
        axes = aim[:3, :3] if gains.tool_frame else _IDENTITY
        lever = axes.T @ jacobian[:3]
        turns = np.array([jacobian[3:, WRIST_FLEX], pose[:3, 2]]) @ jacobian[3:]

        # A stretched arm has longer levers than the working pose, and must be softer to be stable.
        stiffness, damping = self.spring()
        wanted = np.array([*stiffness, gains.tilt_stiffness, gains.roll_stiffness])
        stable = wanted / max(usage(np.vstack([lever, turns]), wanted, self._stiffest), 1.0)
        if damping.any():
            damping = damping / max(usage(lever, damping, self._most_damped), 1.0)

        tool = Tool(axes, (aim[:3, 3] - pose[:3, 3]) @ axes, stable[:3])
        offset, offset_rate = self.anchor(estimate, tool)
        force = tool.stiffness * (tool.error + offset)
        force += damping * (lever @ tracking.speed_error[ARM] + offset_rate)
        force *= share_within(force, gains.max_force)
        inverse = np.linalg.solve(lever @ lever.T + SHORTEST_LEVER**2 * _IDENTITY, lever)
        error = tracking.error[ARM]
        torque, velocity = jaw_torque(estimate, tracking), tracking.wanted.velocity.copy()
        torque[ARM] = force @ lever + (stable[3:] * (turns @ error)) @ turns
        torque[ARM] += gains.posture * (error - (inverse @ error) @ lever)
        velocity[ARM] += offset_rate @ inverse
        return Effort(torque, velocity)
