"""What is told of a base. Scripts import this, so nothing here is slow."""

from typing import NamedTuple

from so101_description.robot import Vector


class BaseState(NamedTuple):
    """A pose is x and y [m] and yaw [rad] on the floor, from where the robot was at `connect`."""

    time: float  # [s] on the arm's clock
    pose: Vector  # by the wheels, and by any IMU and markers
    odometry: Vector  # by the wheels alone
    velocity: Vector  # [m/s] forward and to the left, and [rad/s] of turning
    tilt: float | None  # [rad] from upright; None without an IMU
