"""`so101 track` through a real-time port, on lifelike arms, with the stock profile.

    python -m so101.benchmarks.real_time TARGET [--arms 3] [-- OPTIONS OF TRACK]

Each arm is `so101 sim` in a process of its own. Errors are of its true angle, placed in time by
the `started_at` that `track` reports. Run it on an otherwise idle computer.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer

from so101.tasks.scoring import score
from so101.trials.paths import make_path
from so101.trials.ros.processes import Simulator
from so101.trials.virtual import virtual_session
from so101_description.robot import JOINT_COUNT
from so101_estimation.logs import read_log
from so101_hardware.virtual import DEFAULT_ARM, named_arm


def track(target: Path, seed: int, *options: str, arm: str = "lifelike") -> dict[str, Any]:
    """The command's result on that arm, with `true_rms_mrad` added."""
    given = options[options.index("--calibration") :][:2] if "--calibration" in options else ()
    with TemporaryDirectory() as name:
        folder = Path(name)
        with Simulator(folder, "--arm", arm, "--seed", seed, *given) as sim:
            result = sim.track(target, "--record", folder / "run.csv", *options)
            sim.signal()
            sim.wait()
        log = read_log(folder / "run.csv")
        truth = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1)
    when = result["started_at"] + log.time
    position = [np.interp(when, truth[:, 0], truth[:, 1 + joint]) for joint in range(JOINT_COUNT)]
    return result | {"true_rms_mrad": score(np.transpose(position), log.column("target")).rms_mrad}


def lock_step_speed() -> float:
    """Simulated seconds per second for the whole loop: `pd`, watchdog, guard, bus and MuJoCo."""
    path = make_path("multisine", 0, 60.0)
    with virtual_session(named_arm(DEFAULT_ARM)) as session:
        session.move_to(path.sample(0.0).position)
        began = time.perf_counter()
        session.follow(path)
        return path.duration / (time.perf_counter() - began)


def main(
    target: Path, options: Annotated[list[str] | None, typer.Argument()] = None, arms: int = 3
) -> None:
    extra = options or []
    print(f"Simulated. In lock-step at 100 Hz the loop runs at {lock_step_speed():.0f}x real time.")
    for seed in range(arms):
        direct = track(target, seed, "--controller", "direct", *extra)["true_rms_mrad"]
        pd = track(target, seed, *extra)["true_rms_mrad"]
        print(f"arm {seed}: direct {direct:.1f} mrad, pd {pd:.2f}, ratio {direct / pd:.0f}")
    for arm, rate in (
        ("typical", "200"),
        ("typical", "300"),
        ("typical", "auto"),
        ("nominal", "auto"),
    ):
        fast = track(target, 0, "--rate", rate, *extra, arm=arm)
        print(
            f"{arm} arm, --rate {rate}: pd {fast['true_rms_mrad']:.2f} mrad, "
            f"{fast['overruns']} overruns in {fast['cycles']} cycles"
        )


if __name__ == "__main__":
    typer.run(main)
