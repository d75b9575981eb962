"""`so101 teleop` on real episodes against LeRobot's way, and its feedback against a rigid table.

python -m so101.benchmarks.teleoperation DATASET --calibration FILE
"""

import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from so101.benchmarks.streams import run_stream
from so101.cli import options, tooling
from so101.session.output import console
from so101.tasks.scoring import chatter_mrad, score
from so101.trials.cases import identify_arm
from so101.trials.ladder import read_episodes
from so101.trials.leading import LETS_GO, against_a_wall, lead, lifelike_leader
from so101_controllers.laws.touch.stability import WORKING_POSE
from so101_controllers.targets.sampled import SampledTarget
from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, Matrix
from so101_description.servo.profile import LEADER_GEARS, Profile
from so101_description.system import usable_cores
from so101_hardware.setup.calibration import Calibration, load_calibration
from so101_hardware.virtual import DEFAULT_ARM, named_arm, virtual_leader

RUN_UP = 1.5  # [s] for which the hand waits, while the follower catches up


def on_episode(profile: Profile, ranges: Calibration, episode: SampledTarget) -> list[str]:
    """LeRobot's way and `pd` at 30 Hz are given the path that the leader truly took."""
    start = episode.unsmoothed(0.0)
    leader = virtual_leader(lambda time: episode.unsmoothed(time - RUN_UP), ranges)
    follower = named_arm(DEFAULT_ARM, ranges, start=start)
    led = lead(leader, follower, RUN_UP + episode.duration, profile)
    scored = led.time >= RUN_UP
    path = SampledTarget(led.time[scored], led.leader[scored].clip(*ranges.limits))
    ours = score(led.follower[scored], path.position).rms_mrad
    direct, slow = (
        run_stream(law, path, 30.0, profile, ranges, arm=DEFAULT_ARM) for law in ("direct", "pd")
    )
    errors = direct.rms_mrad, slow.rms_mrad, ours, direct.rms_mrad / ours
    chatter = direct.chatter_mrad, slow.chatter_mrad, chatter_mrad(led.goal[scored])
    return [f"{value:.1f}" for value in (*errors, *chatter)]


def on_wall(profile: Profile, case: tuple[bool, bool, float, int]) -> list[float]:
    measured, stock_gears, stiffness, seed = case
    leader = lifelike_leader(WORKING_POSE, LEADER_GEARS if stock_gears else 1.0, seed=seed)
    known = profile if measured else None
    led, felt = against_a_wall(leader, DEFAULT_ARM, known, stiffness, feedback=1.0)
    held = (led.time > LETS_GO - 1.0) & (led.time < LETS_GO)
    free = led.time > LETS_GO
    forces = led.force[:, 2].max(), led.force[held, 2].mean(), -felt[-500:, 2].mean()
    moved = math.dist(*(ArmModel().tool_position(pose) for pose in led.leader[free][[0, -1]]))
    return [*forces, swing_mrad(led.leader[held]), swing_mrad(led.leader[free]), 1000 * moved]


def swing_mrad(rows: Matrix) -> float:
    """How far a joint goes against its own net motion, at most."""
    steps = np.diff(rows[:, ARM], axis=0)
    return 500.0 * float((np.abs(steps).sum(axis=0) - np.abs(steps.sum(axis=0))).max())


def main(
    dataset: Annotated[Path, typer.Argument(help="Real episodes, played at half speed.")],
    calibration: options.CalibrationOption = None,
) -> None:
    ranges = load_calibration(calibration or "")
    episodes = read_episodes(dataset, ranges, None, 0.5)
    profile = identify_arm(DEFAULT_ARM, None)
    cases = list(product((True, False), (True, False), (150.0, 600.0, 2000.0), range(2)))
    with ProcessPoolExecutor(usable_cores()) as pool:
        rows = pool.map(partial(on_episode, profile, ranges), episodes.values())
        lines = [[name, *row] for name, row in zip(episodes, rows, strict=True)]
        walls = np.array(list(pool.map(partial(on_wall, profile), cases)))
    header = "direct, 30 Hz", "pd, 30 Hz", "teleop"
    console.print(
        tooling.table(["mrad", *header, "ratio", *(f"chatter: {h}" for h in header)], lines)
    )
    measures = (
        "peak N",
        "pressing N",
        "on the hand N",
        "held swing mrad",
        "free swing mrad",
        "rise mm",
    )
    for name, values in zip(measures, walls.T, strict=True):
        console.print(f"{name}: {values.min():.1f} to {values.max():.1f} in {len(cases)} cases")


if __name__ == "__main__":
    typer.run(main)
