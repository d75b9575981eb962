"""The time of an `mppi` step on one core, beside pytorch-mppi and mujoco.rollout.

python -m so101.benchmarks.mppi_speed
"""

import importlib.util
import json
from collections.abc import Callable, Mapping
from time import perf_counter

import numpy as np
import typer

from so101.benchmarks import mppi_peers
from so101.session.output import say
from so101.trials.feats import obstacle_course
from so101.trials.paths import make_path
from so101.trials.virtual import virtual_session
from so101_controllers.laws.mppi.law import Mppi
from so101_controllers.targets.basic import Target
from so101_description.clearance.scene import Scene
from so101_estimation.estimator.estimate import Estimate
from so101_hardware.virtual import DEFAULT_ARM, named_arm

SAMPLES, STEPS = 512, 30
FACTORS = (1, 2, 5, 10)
ROUNDS = 4  # the contestants take turns, so that each meets the same machine


class Rerun:
    """The estimates of a run on the virtual arm, for a law to answer again against the clock."""

    def __init__(self, path: Target, scene: Scene | None = None) -> None:
        self._path, self._cycles = path, list[tuple[Estimate, float]]()
        with virtual_session(named_arm(DEFAULT_ARM), controller="mppi", scene=scene) as session:
            self.controller = session.controller
            session.move_to(path.sample(0.0).position)
            session.observers.append(lambda estimate, _, at: self._cycles.append((estimate, at)))
            session.follow(path)

    def times(self, gains: Mapping[str, float], count: int | None = None) -> list[float]:
        """[s] of each whole step: preview, model, nominal goals, rollouts, costs and blend."""
        self.controller.use("mppi", gains)
        goal = self.controller.law.goal
        return [_timed(goal, estimate, self._path, at) for estimate, at in self._cycles[:count]]


def _timed(function: Callable[..., object], *arguments: object) -> float:
    began = perf_counter()
    function(*arguments)
    return perf_counter() - began


def _summary(times: list[float]) -> dict[str, float]:
    median, worst = 1000.0 * np.percentile(times, [50, 99])
    return {"median_ms": round(float(median), 3), "p99_ms": round(float(worst), 3)}


def main() -> None:
    """Time 512 rollouts of 30 steps, then up to ten times the samples and the horizon."""
    size = {"samples": SAMPLES, "horizon": STEPS}
    free, course = Rerun(make_path("multisine", 0, 4.0)), obstacle_course()
    detouring = Rerun(course.path, course.scene)
    law = free.controller.law
    assert isinstance(law, Mppi) and law.latest is not None
    peers = {"mujoco.rollout": mppi_peers.mujoco_step(law.context.profile, SAMPLES, STEPS)}
    if importlib.util.find_spec("pytorch_mppi"):
        peers["pytorch-mppi"] = mppi_peers.pytorch_step(law.latest, SAMPLES)
    else:
        say("pytorch-mppi is not installed, so it is left out; `pip install pytorch-mppi` adds it")

    times: dict[str, list[float]] = {name: [] for name in ("mppi", "mppi on a detour", *peers)}
    for _ in range(ROUNDS):
        times["mppi"] += free.times(size)
        times["mppi on a detour"] += detouring.times(size)
        for name, step in peers.items():
            times[name] += [_timed(step) for _ in range(6)][1:]
    result: dict[str, object] = {name: _summary(spent) for name, spent in times.items()}
    ours = np.median(times["mppi"])
    result["times_faster"] = {name: round(np.median(times[name]) / ours, 1) for name in peers}
    for gain, usual in size.items():
        result[f"median_ms_by_{gain}"] = {
            factor * usual: _summary(free.times({**size, gain: factor * usual}, 200))["median_ms"]
            for factor in FACTORS
        }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    typer.run(main)
