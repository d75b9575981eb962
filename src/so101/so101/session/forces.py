"""What the arm feels, as scripts, logs and datasets are given it."""

from so101.session.snapshot import Forces
from so101_controllers.laws.touch.grasp import grip_force
from so101_estimation.estimator.estimate import Estimate


def forces_of(estimate: Estimate, powered: bool = True) -> Forces:
    """A limp arm has no gap to tell a force by."""
    return Forces(
        powered * estimate.effort,
        powered * estimate.tool_force,
        powered * grip_force(estimate),
        estimate.reading.load,
        estimate.reading.temperature_c,
    )
