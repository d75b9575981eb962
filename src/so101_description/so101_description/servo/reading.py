"""What the hardware reports each cycle."""

from dataclasses import dataclass, field
from typing import NamedTuple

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


class WheelReading(NamedTuple):
    """The last good sample of each wheel's servo."""

    time: float  # [s] on the port's clock
    angle: Vector  # [rad] since the port was opened, over any number of turns
    speed: Vector  # [rad/s] as the servos report it, in steps of 0.08
    temperature_c: Vector
    alarms: NDArray[np.uint8]
    fresh: Mask  # which of them answered this time


class ImuReading(NamedTuple):
    """Along the base's axes: x forward, y left and z up."""

    time: float  # [s] on the port's clock
    rates: Vector  # [rad/s]
    acceleration: Vector  # [m/s²] which at rest is 9.81 upward
