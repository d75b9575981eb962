"""Running the benchmark's cases on all cores, and summing them up."""

import multiprocessing
import signal
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from dataclasses import asdict
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any, TypeAlias

from so101.tasks.track import TOP_SPEED_SHARE, feasible_path, with_held_joints
from so101.trials.cases import Case, identified_as, identify_arm, run_case
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import named_pose
from so101_description.servo.profile import Profile
from so101_description.system import MOST_WORKERS
from so101_estimation.logs import Units, read_logs
from so101_estimation.logs.read import as_path
from so101_hardware.guard import GuardLimits
from so101_hardware.setup.calibration import Calibration

Row: TypeAlias = Mapping[str, Any]  # a case's fields and its scores

LEAST_ERROR = 0.01  # [mrad or mm] so that one lucky hold cannot pull a geometric mean to zero


def read_episodes(
    file: Path, calibration: Calibration, units: Units | None, speed: float, **reading: Any
) -> dict[str, SampledTarget]:
    """Each episode of a recording, as `so101 track` would follow it. `reading` is `read_logs`'s."""
    episodes = {}
    for log in read_logs(file, units=units, calibration=calibration, **reading):
        time, rows = as_path(log)
        asked = with_held_joints(time / speed, rows, named_pose("ready"))
        name = log.name.removeprefix(f"{file}, ") if log.name != str(file) else "episode 0"
        episodes[name] = feasible_path(
            asked, calibration.limits, TOP_SPEED_SHARE * GuardLimits().speed, name
        )
    return episodes


def run_cases(
    cases: Sequence[Case],
    calibration: Calibration,
    episodes: Mapping[str, SampledTarget],
    profile: Profile | None,
    jobs: int,
    on_progress: Callable[[float], None],
    model: str | None = None,
) -> list[Row]:
    """A row for each case. Without a `profile` for them all, the arms are identified first."""
    context = multiprocessing.get_context("spawn")  # a fork would copy other threads' locks
    leave_ctrl_c = (signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(min(jobs, MOST_WORKERS), context, signal.signal, leave_ctrl_c)
    try:
        arms = [] if profile else sorted({identified_as(case.arm) for case in cases})
        identified = {arm: pool.submit(identify_arm, arm, calibration, model) for arm in arms}
        runs: dict[Future[Mapping[str, Any]], Case] = {}
        for case in cases:
            told = profile or identified[identified_as(case.arm)].result()
            runs[pool.submit(run_case, case, told, calibration, episodes.get(case.path))] = case
        for done, run in enumerate(as_completed(runs), 1):
            run.result()  # a failure ends the benchmark now
            on_progress(done / len(runs))
        return [{**asdict(case), **run.result()} for run, case in runs.items()]
    finally:
        pool.shutdown(cancel_futures=True)


def select(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def typical(rows: Sequence[Row], score: str = "rms_mrad") -> float | None:
    """The geometric mean of a score; None if any of the runs was stopped."""
    if not rows or any("stopped" in row for row in rows):
        return None
    return geometric_mean(max(row[score], LEAST_ERROR) for row in rows)


def summarise(rows: Sequence[Row]) -> dict[str, dict[str, Any]]:
    """Each controller's scores over the ladder, best first."""
    summary = {}
    for controller in dict.fromkeys(row["controller"] for row in rows):
        own = select(rows, study="ladder", controller=controller)
        finished = [row for row in own if "stopped" not in row]
        whole = len(finished) == len(own)
        summary[controller] = {
            "rms_mrad": typical(own),
            "max_mrad": max(row["max_mrad"] for row in own) if whole else None,
            "tool_rms_mm": typical(own, "tool_rms_mm"),
            "chatter_mrad": fmean(row["chatter_mrad"] for row in own) if whole else None,
            "step_ms": median(row["step_ms"] for row in own) if whole else None,
            "stopped": len(own) - len(finished),
        }
    return dict(sorted(summary.items(), key=lambda item: item[1]["rms_mrad"] or float("inf")))
