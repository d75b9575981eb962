"""The geometry and statics of a grasp between two pads."""

import math

import numpy as np
from numpy.typing import ArrayLike

from so101_description.errors import So101Error
from so101_description.model.dynamics import GRAVITY
from so101_description.robot import GRIPPER
from so101_estimation.estimator.estimate import Estimate

# [m] From the URDF: the jaw's hinge from the fixed pad's face, the moving pad's face from the
# hinge, and how far along the jaw that pad starts and ends.
HINGE_OFFSET, FACE_OFFSET = 0.0281, 0.0123
PAD_HEEL, PAD_TIP = 0.068, 0.082
WIDEST = 0.08  # [m] beyond this the pads no longer face each other
PAD_FRICTION = 0.5  # printed plastic on wood or card; a cautious guess


def width_at(angle: float) -> float:
    """[m] of the thickest flat object that fits between the pads at a jaw angle [rad]."""
    along = PAD_HEEL if angle > 0.0 else PAD_TIP
    return HINGE_OFFSET - FACE_OFFSET * math.cos(angle) + along * math.sin(angle)


def angle_for(width: float) -> float:
    """The jaw angle [rad] at which the pads are `width` [m] apart: the inverse of `width_at`."""
    if not 0.0 <= width <= WIDEST:
        raise So101Error(f"the jaw cannot open to {width:g} m; give 0 to {WIDEST:g} m")
    along = PAD_HEEL if width > width_at(0.0) else PAD_TIP
    reach = math.hypot(along, FACE_OFFSET)
    return math.atan2(FACE_OFFSET, along) + math.asin((width - HINGE_OFFSET) / reach)


def lever_at(angle: float) -> float:
    """[m] The jaw's torque per newton of squeeze: the slope of `width_at`."""
    along = PAD_HEEL if angle > 0.0 else PAD_TIP
    return FACE_OFFSET * math.sin(angle) + along * math.cos(angle)


def grip_force(estimate: Estimate) -> float:
    """[N] with which each pad presses, as estimated."""
    return max(float(estimate.disturbance[GRIPPER]), 0.0) / lever_at(estimate.position[GRIPPER])


def squeeze_for(
    mass: float, friction: float = PAD_FRICTION, acceleration: float = 0.0, safety: float = 2.0
) -> float:
    """The force [N] of each pad that keeps `mass` [kg] from sliding out between them.

    Two pads carry 2 * friction * force. `acceleration` [m/s²] adds to gravity.
    """
    if not (0.0 <= mass < math.inf and 0.0 < friction < math.inf):
        raise So101Error(f"give a mass of 0 or more and a friction above 0, not {mass}, {friction}")
    if not (0.0 <= acceleration < math.inf and 1.0 <= safety < math.inf):
        raise So101Error(
            f"give an acceleration of 0 or more and a safety of 1 or more, "
            f"not {acceleration}, {safety}"
        )
    return safety * mass * (GRAVITY + acceleration) / (2.0 * friction)


def is_antipodal(points: ArrayLike, normals: ArrayLike, friction: float = PAD_FRICTION) -> bool:
    """Whether squeezing two points holds an object: their line lies within both friction cones.

    `points` and `normals` have a row for each contact. Normals point out of the object.
    """
    at, outward = np.asarray(points, np.float64), np.asarray(normals, np.float64)
    if at.shape != outward.shape or at.shape not in ((2, 2), (2, 3)):
        raise So101Error("give two points and two normals, each of two or three numbers")
    lines = at - at[::-1]
    lengths = np.linalg.norm(lines, axis=1) * np.linalg.norm(outward, axis=1)
    if not (np.isfinite(lengths).all() and lengths.all() and friction >= 0.0):
        raise So101Error(
            "give two different points, normals that are not zero, and a friction of 0 or more"
        )
    cosines = (lines * outward).sum(axis=1) / lengths
    return bool((cosines >= math.cos(math.atan(friction)) - 1e-12).all())
