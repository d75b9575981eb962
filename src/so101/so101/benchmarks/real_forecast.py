"""How well the estimator predicts a recorded arm 100 ms ahead, beside holding the last speed.

python -m so101.benchmarks.real_forecast [--profile PROFILE] LOG...
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from so101_description.servo.profile import Profile, stock_profile
from so101_description.servo.profile_file import load_profile
from so101_estimation.estimator.kalman import Estimator
from so101_estimation.estimator.offline import estimates
from so101_estimation.identification.replay import arm_rms, profile_for_log
from so101_estimation.logs import Log, read_log

SPAN = 0.1  # [s]
SPEED_ROWS = (1, 2, 3, 5)  # over which the last speed is taken; each log gets the best of them


class Misses(NamedTuple):
    """RMS [mrad] over the arm's joints, against the later reading."""

    coming_goals: float  # the estimator, told the goals of the next 100 ms, as a law knows them
    past_goals: float  # the estimator, if the last goal is held
    last_speed: float
    last_position: float


def misses(log: Log, profile: Profile) -> Misses:
    profile = profile_for_log(profile, log)
    estimator, time, position = Estimator(profile), log.time, log.column("position")
    shift = profile.zero_correction - log.zero_correction
    goals = np.column_stack([np.nan_to_num(log.column("goal") + shift), time + log.goal_delay])
    steps = max(round(SPAN / float(np.median(np.diff(time)))), 1)
    rows = np.arange(max(SPEED_ROWS), len(log) - steps)
    told, held = [], []
    for row, _ in enumerate(estimates(log, profile, estimator)):
        if rows[0] <= row <= rows[-1]:
            span = float(time[row + steps] - time[row])
            told.append(estimator.forecast(span, goals[row : row + steps]) - shift)
            held.append(estimator.forecast(span, goals[row : row + 1]) - shift)
    now, later, spans = position[rows], position[rows + steps], time[rows + steps] - time[rows]
    coasting = (
        now + (now - position[rows - back]) * (spans / (time[rows] - time[rows - back]))[:, None]
        for back in SPEED_ROWS
    )
    return Misses(
        1000 * arm_rms(told - later),
        1000 * arm_rms(held - later),
        1000 * min(arm_rms(guess - later) for guess in coasting),
        1000 * arm_rms(now - later),
    )


def main(logs: list[Path], profile: Path | None = None) -> None:
    arm = load_profile(profile) if profile else stock_profile()
    rows = [(path.stem, misses(read_log(path), arm)) for path in logs]
    rows.append(("median", Misses(*np.median([row for _, row in rows], axis=0))))
    print(f"{'RMS [mrad]':22}", *(f"{name:>14}" for name in Misses._fields))
    for name, row in rows:
        print(f"{name:22}", *(f"{value:14.2f}" for value in row))


if __name__ == "__main__":
    typer.run(main)
