"""How far changed arms are from a reference on the same actions, under `direct` and `mimic`.

python -m so101.benchmarks.mimicking DATASET --calibration FILE [--mjcf FILE]
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from so101.cli import options, tooling
from so101.session.output import console
from so101.trials.cases import identify_arm
from so101.trials.ladder import read_episodes
from so101.trials.mimicking import apart_mrad, as_dataset, in_mujoco, streamed
from so101.trials.paths import MOVING_FAMILIES, make_path
from so101_controllers.targets.sampled import SampledTarget
from so101_description.servo.profile import Profile
from so101_description.system import usable_cores
from so101_estimation.identification.fit import fit_profile
from so101_hardware.setup.calibration import Calibration, load_calibration
from so101_hardware.virtual import named_arm
from so101_hardware.virtual.export import export_mjcf

REFERENCE = "typical"
# An arm, and the one whose profile it is given: most have changed since they were measured.
ARMS = {
    "laden": "typical",
    "warm": "typical",
    "drained": "typical",
    "sticky": "sticky",
    "loaded": "nominal",
}


def row(
    arm: str,
    profile: Profile,
    likes: dict[str, Profile | Path],
    paths: list[SampledTarget],
    calibration: Calibration,
) -> list[str]:
    cells, pairs = [], []
    for path in paths:
        reference, own = (streamed(named_arm(name, calibration), path) for name in (REFERENCE, arm))
        pairs.append((path, reference, own))
    for like in likes.values():
        direct, mimic = [], []
        for path, reference, own in pairs:
            wanted = reference.column("position")
            if isinstance(like, Path):
                wanted = in_mujoco(like, path, reference.time)
            direct.append(apart_mrad(own, wanted))
            mimic.append(
                apart_mrad(streamed(named_arm(arm, calibration), path, profile, like), wanted)
            )
        cells.append(f"{fmean(direct):.1f} / {fmean(mimic):.1f}")
    return cells


def main(
    dataset: Annotated[Path, typer.Argument(help="Real episodes, played at half speed.")],
    calibration: options.CalibrationOption = None,
    mjcf: Annotated[Path | None, typer.Option(help="Absent: `so101 export`'s model.")] = None,
) -> None:
    """The reference's dataset is fitted from five of the episodes, and two others are scored."""
    ranges = load_calibration(calibration or "")
    episodes = list(read_episodes(dataset, ranges, None, 0.5).values())
    groups = {
        "paths": [make_path(family, 0) for family in MOVING_FAMILIES],
        "episodes": episodes[5:],
    }
    with ProcessPoolExecutor(usable_cores()) as pool, tempfile.TemporaryDirectory() as folder:
        names = list(dict.fromkeys(ARMS.values()))
        profiles = dict(
            zip(names, pool.map(identify_arm, names, [ranges] * len(names)), strict=True)
        )
        demonstrations = [streamed(named_arm(REFERENCE, ranges), path) for path in episodes[:5]]
        if mjcf is None:
            (mjcf := Path(folder, "arm.xml")).write_text(export_mjcf(profiles[REFERENCE]))
        likes: dict[str, Profile | Path] = {
            "profile": profiles[REFERENCE],
            "dataset": fit_profile([as_dataset(log) for log in demonstrations]).profile,
            "MJCF": mjcf,
        }
        jobs = {
            f"{arm}, {group}": pool.submit(row, arm, profiles[told], likes, paths, ranges)
            for arm, told in ARMS.items()
            for group, paths in groups.items()
        }
        lines = [[name, *job.result()] for name, job in jobs.items()]
    console.print(tooling.table(["direct / mimic [mrad], like a", *likes], lines), width=120)


if __name__ == "__main__":
    typer.run(main)
