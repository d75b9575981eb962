"""A spring and damper between the target and the tool, or between the target and each joint."""

from dataclasses import dataclass

import numpy as np

from so101_controllers.laws.base import gain
from so101_controllers.laws.torque import Tracking
from so101_controllers.laws.touch.compliant import (
    CompliantGains,
    CompliantLaw,
    Effort,
    jaw_torque,
    share_within,
)
from so101_controllers.laws.touch.stability import joint_limits, require_stable
from so101_controllers.laws.touch.tool_spring import (
    AXES,
    SHORTEST_LEVER,
    ToolGains,
    ToolLaw,
    per_axis,
)
from so101_description.robot import ARM, JOINT_NAMES, Vector
from so101_estimation.estimator.estimate import Estimate


@dataclass(frozen=True)
class ImpedanceGains(ToolGains):
    stiffness_x: float = gain(200.0, 0.0, 5000.0, "[N/m] Along x")
    stiffness_y: float = gain(200.0, 0.0, 5000.0, "[N/m] Along y")
    stiffness_z: float = gain(200.0, 0.0, 5000.0, "[N/m] Along z")
    damping_x: float = gain(0.0, 0.0, 100.0, "[N s/m] Along x, beyond the servos' own")
    damping_y: float = gain(0.0, 0.0, 100.0, "[N s/m] Along y, beyond the servos' own")
    damping_z: float = gain(0.0, 0.0, 100.0, "[N s/m] Along z, beyond the servos' own")


class Impedance(ToolLaw):
    """force = stiffness * (target - tool) + damping * (target - tool)', along each axis."""

    gains: ImpedanceGains = ImpedanceGains()

    def check(self, gains: ImpedanceGains) -> None:  # type: ignore[override]
        super().check(gains)
        kinds = zip(("stiffness", "damping"), self._tool_limits, ("N/m", "N s/m"), strict=True)
        for kind, most, unit in kinds:
            for axis, value in zip(AXES, per_axis(gains, kind), strict=True):
                require_stable(f"{kind}_{axis}", value, 0.0, most, unit)

    def spring(self) -> tuple[Vector, Vector]:
        return per_axis(self.gains, "stiffness"), per_axis(self.gains, "damping")


@dataclass(frozen=True)
class JointImpedanceGains(CompliantGains):
    stiffness_shoulder_pan: float = gain(6.0, 0.0, 200.0, "[N m/rad]")
    stiffness_shoulder_lift: float = gain(6.0, 0.0, 200.0, "[N m/rad]")
    stiffness_elbow_flex: float = gain(6.0, 0.0, 200.0, "[N m/rad]")
    stiffness_wrist_flex: float = gain(6.0, 0.0, 200.0, "[N m/rad]")
    stiffness_wrist_roll: float = gain(6.0, 0.0, 200.0, "[N m/rad]")
    damping_shoulder_pan: float = gain(0.0, 0.0, 5.0, "[N m s/rad] Beyond the servo's own")
    damping_shoulder_lift: float = gain(0.0, 0.0, 5.0, "[N m s/rad] Beyond the servo's own")
    damping_elbow_flex: float = gain(0.0, 0.0, 5.0, "[N m s/rad] Beyond the servo's own")
    damping_wrist_flex: float = gain(0.0, 0.0, 5.0, "[N m s/rad] Beyond the servo's own")
    damping_wrist_roll: float = gain(0.0, 0.0, 5.0, "[N m s/rad] Beyond the servo's own")

    def per_joint(self, kind: str) -> Vector:
        return np.array([getattr(self, f"{kind}_{joint}") for joint in JOINT_NAMES[ARM]])


class JointImpedance(CompliantLaw):
    """torque = stiffness * (target - joint) + damping * (target - joint)', at each joint."""

    gains: JointImpedanceGains = JointImpedanceGains()

    def check(self, gains: JointImpedanceGains) -> None:
        limits, units = joint_limits(self.context), ("N m/rad", "N m s/rad")
        for kind, most, unit in zip(("stiffness", "damping"), limits, units, strict=True):
            for joint, value in enumerate(gains.per_joint(kind)):
                require_stable(f"{kind}_{JOINT_NAMES[joint]}", value, 0.0, most[joint], unit)

    def effort(self, estimate: Estimate, tracking: Tracking) -> Effort:
        spring = self.gains.per_joint("stiffness") * tracking.error[ARM]
        spring += self.gains.per_joint("damping") * tracking.speed_error[ARM]
        lever = estimate.jacobian[:3, ARM]
        inverse = np.linalg.inv(lever @ lever.T + SHORTEST_LEVER**2 * np.eye(3))
        force = inverse @ lever @ spring
        torque = jaw_torque(estimate, tracking)
        torque[ARM] = spring * share_within(force, self.gains.max_force)
        return Effort(torque, tracking.wanted.velocity)
