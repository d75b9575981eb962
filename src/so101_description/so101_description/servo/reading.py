"""What the hardware reports each cycle."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from so101_description.robot import JOINT_COUNT, Mask, Vector


def _zeros() -> Vector:
    return np.zeros(JOINT_COUNT)


@dataclass(frozen=True, slots=True)
class Reading:
    """One sample of the six servos, and the goal that they had been sent by then.

    Nothing changes the arrays of a reading once it is made, so keeping one needs no copy.
    """

    time: float  # [s] when the servos were sampled, on the port's clock
    position: Vector  # [rad] whole ticks, with the profile's zero corrections applied
    goal: Vector  # [rad] the last goal as really written; the position while torque is off
    goal_time: float  # [s] when that goal was written
    velocity: Vector = field(default_factory=_zeros)  # [rad/s] the servo's own coarse figure
    load: Vector = field(default_factory=_zeros)  # drive duty, -1 to 1, signed like the joint
    voltage: Vector = field(default_factory=_zeros)  # [V]
    temperature_c: Vector = field(default_factory=_zeros)
    alarms: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(JOINT_COUNT, np.uint8))
    # False where a servo gave no valid reply: its entries then repeat the last good ones.
    fresh: Mask = field(default_factory=lambda: np.ones(JOINT_COUNT, np.bool_))
