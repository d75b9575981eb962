"""One controller, one virtual arm, one path: run it in lock-step and score the true angle."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from so101.tasks.scoring import chatter_mrad, score
from so101.trials.virtual import virtual_session
from so101_controllers.controller import Controller
from so101_controllers.targets.basic import Target
from so101_controllers.targets.sampled import SampledTarget
from so101_description.clearance.scene import Scene
from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, SO101, Matrix, RobotSpec, Vector
from so101_description.servo.profile import Profile, ServoSettings
from so101_description.system import work_time
from so101_estimation.estimator.estimate import Estimate
from so101_hardware.virtual import VirtualArm


class TrialScore(NamedTuple):
    """Errors are of the true angle, over the five arm joints."""

    rms_mrad: float
    max_mrad: float
    tool_rms_mm: float
    chatter_mrad: float  # see `scoring.chatter_mrad`
    step_ms: float  # the median CPU time of estimator and law; the one figure that is not seeded


class Trial(NamedTuple):
    """A row for each cycle, from the path's time 0 on."""

    time: Vector
    target: Matrix
    position: Matrix  # true
    goal: Matrix  # as written
    step_time: Vector  # [s]
    spec: RobotSpec = SO101

    def score(self) -> TrialScore:
        tool = ArmModel(spec=self.spec).tool_position
        misses = [tool(q) - tool(aim) for q, aim in zip(self.position, self.target, strict=True)]
        return TrialScore(
            *score(self.position, self.target),
            tool_rms_mm=1000.0 * float(np.sqrt(np.square(misses).sum(axis=1).mean())),
            chatter_mrad=chatter_mrad(self.goal),
            step_ms=1000.0 * float(np.median(self.step_time)),
        )

    def swing_mrad(self, last: float) -> float:
        """How far the worst joint goes back on itself in the `last` seconds. Creep counts as 0."""
        tail = self.position[self.time >= self.time[-1] - last, ARM]
        travel = np.abs(np.diff(tail, axis=0)).sum(axis=0)
        return 500.0 * float(np.max(travel - np.abs(tail[-1] - tail[0])))


def run_trial(
    controller: str,
    virtual: VirtualArm,
    path: Target,
    profile: Profile | None = None,
    rate: float = 100.0,
    gains: Mapping[str, float] | None = None,
    scene: Scene | None = None,
    watched: bool = True,
    settings: ServoSettings | None = None,
) -> Trial:
    """Move a fresh arm to the path's start and follow the path, through driver and guard.

    `profile` is what the controller is told (None: the stock one). The arm is not parked.
    Unless `watched`, a wrong profile is neither refused nor taken for a collision.

    Raises:
        StoppedError: the guard or the watchdog stopped the run.
    """
    with virtual_session(
        virtual,
        profile,
        controller=controller,
        rate=rate,
        gains=gains,
        scene=scene,
        settings=settings,
    ) as session:
        if not watched:
            session.watchdog, session.checks_profile = None, False
        positions: list[Vector] = []
        observing, deciding = (_timed(session.controller, step) for step in ("observe", "goal"))

        def watch(estimate: Estimate, wanted: Vector, time: float) -> None:
            # The arm has moved on while its reading crossed the wire.
            truth = virtual.truth()
            positions.append(truth.position - (truth.time - estimate.time) * truth.velocity)

        session.observers.append(watch)
        run = session.track(path, path.unsmoothed if isinstance(path, SampledTarget) else None)
    log, rows = run.log, slice(-run.cycles, None)
    return Trial(
        log.time - log.time[0],
        log.column("target"),
        np.array(positions[rows]),
        log.column("goal"),
        np.add(observing[rows], deciding[rows]),
        virtual.profile.spec,
    )


def _timed(controller: Controller, method: str) -> list[float]:
    """A list that gets the CPU time [s] of each later call of that method."""
    call: Callable[..., object] = getattr(controller, method)
    times = []

    def timed(*arguments: Any) -> object:
        began = work_time()
        result = call(*arguments)
        times.append(work_time() - began)
        return result

    setattr(controller, method, timed)
    return times
