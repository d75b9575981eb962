"""What the arm feels, as scripts, logs and datasets are given it."""

from typing import NamedTuple

from so101_controllers.laws.touch.grasp import grip_force
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate


class Forces(NamedTuple):
    """What the arm feels at its latest reading. The first three are estimates, and 0 when limp."""

    torque: Vector  # [N m] that each joint puts on its link, the arm's own weight included
    tool_force: Vector  # [N] that something else exerts on the tool, in the base's axes
    grip_force: float  # [N] with which each finger presses
    load: Vector  # each servo's drive duty, -1 to 1, signed like the joint
    temperature_c: Vector


def forces_of(estimate: Estimate, powered: bool = True) -> Forces:
    """A limp arm has no gap to tell a force by."""
    return Forces(
        powered * estimate.effort,
        powered * estimate.tool_force,
        powered * grip_force(estimate),
        estimate.reading.load,
        estimate.reading.temperature_c,
    )
