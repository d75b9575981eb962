"""Identify random virtual arms through their port, then track paths on them with `pd`.

python -m so101.benchmarks.identification [SEED ...]
"""

import argparse
import math
from dataclasses import replace
from time import process_time

import numpy as np

from so101.tasks.identify import identify
from so101.trials.paths import MOVING_FAMILIES, make_path
from so101.trials.trial import run_trial
from so101_description.robot import ARM
from so101_description.servo.profile import Profile
from so101_estimation.identification.budget import error_budget
from so101_estimation.identification.replay import arm_rms, profile_for_log
from so101_estimation.logs import Log
from so101_hardware.virtual import LockStepPort, Mechanics, VirtualArm, random_profile

PAYLOAD = 0.2  # [kg] that the controller is not told about
BACKLASH = math.radians(0.5)
MECHANICS = (  # in turn, by seed
    *[("rigid", Mechanics())] * 4,
    ("backlash", Mechanics(backlash=BACKLASH)),
    ("gear play", Mechanics(gear_play=BACKLASH)),
    ("4 Hz mode", Mechanics(flex_frequency=4.0)),
    ("5 Hz mode", Mechanics(flex_frequency=5.0)),
    ("backlash, mode", Mechanics(backlash=BACKLASH, flex_frequency=4.5)),
    ("gear play, mode", Mechanics(gear_play=BACKLASH, flex_frequency=4.5)),
)
HEADER = (
    "seed  mechanics        lag [%]  dead time [ms]  validation  budget [%]  CPU [s]  "
    f"pd on {', '.join(MOVING_FAMILIES)}, then with {1000 * PAYLOAD:.0f} g [mrad]"
)


def budget_miss(log: Log, profile: Profile) -> float:
    """By what fraction the budget's terms, without the unexplained rest, miss the error's RMS."""
    budget = error_budget(log, profile_for_log(profile, log))
    return arm_rms(budget.explained) / arm_rms(budget.error) - 1.0


def measure(seed: int) -> str:
    """One row. Lag and dead time are the worst errors among the five arm joints."""
    (name, mechanics), true = MECHANICS[seed % len(MECHANICS)], random_profile(seed)
    began = process_time()
    found = identify(LockStepPort(VirtualArm(None, true, mechanics=mechanics, seed=seed)))
    spent, fitted = process_time() - began, found.profile.joints
    lag = (fitted.damping / fitted.stiffness) / (true.joints.damping / true.joints.stiffness) - 1.0
    dead_time = fitted.dead_time - true.joints.dead_time
    errors = [
        run_trial(
            "pd",
            VirtualArm(None, replace(true, payload=load), mechanics=mechanics, start="ready"),
            make_path(family, seed),
            found.profile,
        ).score()
        for load in (0.0, PAYLOAD)
        for family in MOVING_FAMILIES
    ]
    unseen = found.log.rows(found.log.time >= found.validation.log.time[0])
    return (
        f"{seed:4}  {name:15}  {100 * np.abs(lag[ARM]).max():7.1f}  "
        f"{1000 * np.abs(dead_time[ARM]).max():14.1f}  {1000 * found.validation.rms:10.2f}  "
        f"{100 * budget_miss(unseen, found.profile):z10.1f}  {spent:7.1f}  "
        + " ".join(f"{error.rms_mrad:5.2f}" for error in errors)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", default=range(len(MECHANICS)))
    seeds = parser.parse_args().seeds
    print(HEADER)
    for seed in seeds:
        print(measure(seed), flush=True)


if __name__ == "__main__":
    main()
