"""The arm's jerk where one chunk meets the next, and its delay: chunks whole, and row by row.

python -m so101.benchmarks.seams
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np

from so101.cli import tooling
from so101.session.output import console
from so101.trials.cases import identify_arm
from so101.trials.chunking import erring, roll_out
from so101.trials.paths import make_path
from so101.trials.virtual import virtual_session
from so101_description.servo.profile import Profile
from so101_description.system import usable_cores
from so101_hardware.virtual import DEFAULT_ARM, named_arm

SEEDS = range(3)
ERROR = 0.02  # [rad] of each chunk


def scores(
    profile: Profile, law: str, latency: float, whole: bool, error: float, seed: int
) -> list[float]:
    path, arm = make_path("multisine", seed), named_arm(DEFAULT_ARM)
    with virtual_session(arm, profile, controller=law) as session:
        session.move_to(path.unsmoothed(0.0), record=False)
        run = roll_out(session, arm, erring(path, seed, error), path.duration, latency, whole)
    return [run.jerk(), 1000 * run.delay(path)]


def line(profile: Profile, case: tuple[str, float]) -> list[str]:
    (single, lag), (whole, whole_lag), (floor, _) = (
        np.mean([scores(profile, *case, *way, seed) for seed in SEEDS], axis=0)
        for way in ((False, ERROR), (True, ERROR), (True, 0.0))
    )
    name = f"{case[0]}, {1000 * case[1]:.0f} ms a chunk"
    jerks = f"{single:.0f} / {whole:.0f} = {single / whole:.1f}"
    return [name, jerks, f"{floor:.0f}", f"{lag:.0f} / {whole_lag:.0f}"]


if __name__ == "__main__":
    cases = product(("direct", "mimic", "pd"), (0.0, 0.1, 0.25))
    with ProcessPoolExecutor(usable_cores()) as pool:
        lines = list(pool.map(partial(line, identify_arm(DEFAULT_ARM, None)), cases))
    header = ["row by row / whole", "jerk [rad/s³]", "if chunks agree", "delay [ms]"]
    console.print(tooling.table(header, lines))
