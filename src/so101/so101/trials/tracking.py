"""Two controllers on one path."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from so101.tasks.scoring import Score, score_log
from so101.trials.virtual import virtual_session
from so101_controllers.targets.basic import QuinticMove, preview
from so101_controllers.targets.sampled import SampledTarget
from so101_description.model.dynamics import ArmModel
from so101_description.robot import SO101, Matrix, RobotSpec
from so101_estimation.logs import Log
from so101_hardware.virtual import DEFAULT_ARM, named_arm

MIDDLE = np.array([0.0, -0.25, 0.1, 0.45, 0.0, 0.3])  # [rad]
ONCE_A_LAP = np.array([0.55, 0.0, 0.0, 0.0, 0.6, 0.25])  # [rad] amplitudes
TWICE_A_LAP = np.array([0.0, 0.14, 0.1, 0.12, 0.0, 0.0])
MOVING, RESTING = 7.0, 1.0  # [s]


class DemoRun(NamedTuple):
    """One controller's run. The tool's positions [m] follow from the readings."""

    controller: str
    log: Log
    score: Score
    tool: Matrix
    tool_target: Matrix

    @property
    def tool_error_mm(self) -> Matrix:
        return 1000 * np.linalg.norm(self.tool - self.tool_target, axis=1)

    @property
    def tool_rms_mm(self) -> float:
        return float(np.sqrt(np.mean(self.tool_error_mm**2)))


def figure_of_eight() -> SampledTarget:
    """From rest up to 1 rad/s and back to rest, so that friction, lag and sag all show."""
    time = np.linspace(0.0, MOVING + RESTING, 801)
    phase = preview(QuinticMove(np.zeros(1), np.array([2 * np.pi]), MOVING), time)[0]
    return SampledTarget(
        time, MIDDLE + ONCE_A_LAP * np.sin(phase) + TWICE_A_LAP * np.sin(2 * phase)
    )


def run_controller(
    controller: str, on_progress: Callable[[float], None], spec: RobotSpec = SO101
) -> DemoRun:
    """Unfold a fresh virtual arm, follow the path with the stock profile, and park."""
    path, model = figure_of_eight(), ArmModel(spec=spec)
    with virtual_session(
        named_arm(DEFAULT_ARM, model=spec.model), parks=True, controller=controller
    ) as session:
        log = session.track(path, path.unsmoothed, on_progress).log
    tool, target = (
        np.array([model.tool_position(q) for q in log.column(kind)])
        for kind in ("position", "target")
    )
    return DemoRun(controller, log, score_log(log), tool, target)
