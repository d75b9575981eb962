"""Record, train and run. What FOLDER already holds of the first two is used again.

.venv-lerobot-0.7.1/bin/python -m so101.benchmarks.policy FOLDER
"""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import typer
from scipy.stats import binomtest

from so101.benchmarks.policy.running import Attempt, attempt
from so101.benchmarks.policy.teaching import record, train
from so101.cli import tooling
from so101.session.output import console
from so101.tasks.scoring import rms
from so101.trials.cases import identify_arm
from so101_description.system import usable_cores
from so101_estimation.identification.fit import fit_profile
from so101_estimation.logs import read_logs
from so101_hardware.setup.calibration import default_calibration
from so101_hardware.virtual import DEFAULT_ARM

# An arm, and the one whose profile it is given. The first made the demonstrations.
ARMS = {DEFAULT_ARM: DEFAULT_ARM, "laden": DEFAULT_ARM, "warm": DEFAULT_ARM, "loaded": "nominal"}
WAYS = {  # the law, whether it is given chunks whole, and how many of their actions
    "direct": ("direct", False, 30),
    "mimic": ("mimic", False, 30),
    "mimic, chunks whole": ("mimic", True, 30),
    "mimic, asked as often": ("mimic", False, 19),
    "pd": ("pd", False, 30),
}


def cells(attempts: list[Attempt], first: list[Attempt]) -> list[str]:
    """`first` are those for the same cubes on the arm that made the demonstrations."""
    lifted = sum(one.lifted for one in attempts)
    low, high = binomtest(lifted, len(attempts)).proportion_ci(method="wilson")
    apart = [
        rms(np.linalg.norm(one.tool - other.tool, axis=1))
        for one, other in zip(attempts, first, strict=True)
        if one.tool is not None and other.tool is not None
    ]
    return [
        f"{lifted} of {len(attempts)}",
        f"{100 * low:.0f} to {100 * high:.0f} %",
        str(sum(one.tool is None for one in attempts)),
        f"{1000 * np.median(apart):.1f}",
        f"{np.nanmedian([one.jerk for one in attempts]):.0f}",
    ]


def main(folder: Path, episodes: int = 50, steps: int = 4000, attempts: int = 40) -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "dataset").exists():
        record(folder, episodes)
    if not (folder / "trained").exists():
        train(folder, steps)
    policy = folder / "trained" / "checkpoints" / "last" / "pretrained_model"
    like = fit_profile(read_logs(folder / "recorded", limits=default_calibration().limits)).profile
    profiles = {name: identify_arm(name, None) for name in set(ARMS.values())}
    lines, first = [], list[Attempt]()
    with ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("spawn")) as pool:
        for arm, told in ARMS.items():
            for way, (law, whole, used) in WAYS.items():
                how = profiles[told], law, like if law == "mimic" else None, whole, used
                runs = list(pool.map(partial(attempt, policy, arm, *how), range(attempts)))
                first = first or runs
                lines.append([f"{arm}, {way}", *cells(runs, first)])
    header = ["", "lifted", "95 % interval", "stopped", "off the first [mm]", "jerk [rad/s³]"]
    console.print(tooling.table(header, lines), width=140)


if __name__ == "__main__":
    typer.run(main)
