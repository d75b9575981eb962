"""Streams on the default virtual arm: `pd` against `direct`, as `so101 track --stream` runs them.

python -m so101.benchmarks.streams PROFILE [--dataset FOLDER --calibration FILE]
"""

from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from so101.cli import options, tooling
from so101.session.output import console
from so101.tasks.scoring import chatter_mrad, score_log
from so101.tasks.stream import track_as_stream
from so101.trials.paths import MOVING_FAMILIES, make_path
from so101.trials.virtual import virtual_session
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import ARM, Matrix
from so101_description.servo.profile import Profile
from so101_description.servo.profile_file import load_profile
from so101_estimation.logs import Units, read_logs
from so101_hardware.setup.calibration import Calibration, default_calibration, load_calibration
from so101_hardware.virtual import DEFAULT_ARM, named_arm


class StreamScore(NamedTuple):
    """Over the five arm joints. Steps are the largest from one cycle to the next."""

    rms_mrad: float
    asked_step: float  # [N m] of the torque that the goals ask for: stiffness times gap
    drive_step: float  # [N m] of the true drive, which `direct`'s firmware ramp smooths
    chatter_mrad: float


def run_stream(
    law: str,
    path: SampledTarget,
    rate: float,
    profile: Profile | None,
    calibration: Calibration | None = None,
    delay: float = 0.0,
    arm: str = "nominal",
) -> StreamScore:
    """Stream `path` at `rate` [Hz] to a fresh arm that starts on it."""
    virtual = named_arm(arm, calibration, start=path.unsmoothed(0.0))
    drives = []
    with virtual_session(virtual, profile, controller=law) as session:
        session.observers.append(lambda *_: drives.append(virtual.truth().drive))
        run = track_as_stream(session, path, rate, delay)
    log, stiffness = run.log, session.arm.profile.joints.stiffness
    return StreamScore(
        score_log(log).rms_mrad,
        _largest_step(stiffness * (log.column("goal") - log.column("position"))),
        _largest_step(np.array(drives[-run.cycles :])),
        chatter_mrad(log.column("goal")),
    )


def _largest_step(torque: Matrix) -> float:
    return float(np.abs(np.diff(torque[:, ARM], axis=0)).max())


def main(
    profile: Annotated[Path, typer.Argument(help="From `so101 identify` on the virtual arm.")],
    rate: Annotated[float, typer.Option(help="Samples a second.")] = 30.0,
    delay: options.DelayOption = 0.0,
    seeds: Annotated[int, typer.Option(help="Paths of each family.")] = 3,
    dataset: Annotated[Path | None, typer.Option(help="Also its episodes, at half speed.")] = None,
    units: Units | None = None,
    calibration: options.CalibrationOption = None,
) -> None:
    fitted = load_profile(profile)
    ranges = load_calibration(calibration) if calibration else default_calibration()
    paths = {f"{kind} {n}": make_path(kind, n) for kind in MOVING_FAMILIES for n in range(seeds)}
    for number, log in enumerate(read_logs(dataset, None, units, ranges.limits) if dataset else []):
        rows = np.clip(log.column("goal"), *ranges.limits)
        paths[f"episode {number}"] = SampledTarget(2.0 * log.time, rows)
    lines = []
    for name, path in paths.items():
        direct = run_stream("direct", path, rate, fitted, ranges, arm=DEFAULT_ARM)
        ours = run_stream("pd", path, rate, fitted, ranges, delay, DEFAULT_ARM)
        pairs = zip(direct, ours, strict=True)
        lines.append([name, *(f"{a:.3g} / {b:.3g} = {a / b:.1f}" for a, b in pairs)])
    console.print(tooling.table(["direct / pd", *StreamScore._fields], lines), width=120)


if __name__ == "__main__":
    typer.run(main)
