"""How stiff and how damped a spring the host can render through a servo, from the profile.

The servo's own spring kp acts at once. The host cancels it and adds its own K and B, but the
part T of its delay that the estimator fails to predict makes these late:

    I q'' + d q' + kp q + (K - kp) q(t - T) + B q'(t - T) = 0

A late spring takes (K - kp) T from the damping d, so K < kp + d / T. A late damper turns into
a spring and rings once B T nears the inertia I. Friction and the links' inertia only help.
"""

import math

import numpy as np

from so101_controllers.laws.base import LawContext
from so101_description.errors import So101Error
from so101_description.robot import ARM, Matrix, Vector

# [rad] The tool 25 cm out, 10 cm up and pointing 60° down. Limits for the tool are stated here.
WORKING_POSE = np.array([0.0, -0.47, 0.42, 1.1, 0.0, 0.0])
UNPREDICTED_SHARE, UNPREDICTED_DELAY = 0.5, 0.005  # of dead time and period; [s] more. Chosen


def joint_limits(context: LawContext) -> tuple[Vector, Vector]:
    """The most stiffness [N m/rad] and added damping [N m s/rad] for each of the arm's joints."""
    joints = context.profile.joints
    delay = UNPREDICTED_SHARE * (joints.dead_time + joints.kick + context.period)
    delay += UNPREDICTED_DELAY
    return (joints.stiffness + joints.damping / delay)[ARM], (joints.inertia / delay)[ARM]


def tool_limits(context: LawContext) -> tuple[float, float]:
    """The most stiffness [N/m] and added damping [N s/m] at the tool, in the working pose."""
    lever = context.model.tool_jacobian(WORKING_POSE)[:3, ARM]
    stiffness, damping = (1.0 / usage(lever, np.ones(3), most) for most in joint_limits(context))
    return stiffness, damping


def usage(rows: Matrix, gains: Vector, most: Vector) -> float:
    """The share of the joints' limits `most` that `gains` along the Jacobian's `rows` take."""
    scaled = rows * np.sqrt(gains[:, None] / most)
    return float(np.linalg.eigvalsh(scaled @ scaled.T)[-1])


def require_stable(name: str, value: float, least: float, most: float, unit: str) -> None:
    if not least <= value <= most:
        low, high = math.ceil(100 * least) / 100, math.floor(100 * most) / 100
        raise So101Error(
            f"gain {name} is {value:g}, which this arm cannot render stably by its profile; "
            f"keep it from {low:.4g} to {high if high < 100 else int(high):.4g} {unit}"
        )
