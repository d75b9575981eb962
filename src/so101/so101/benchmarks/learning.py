"""The residual, iterative learning and tuning, on virtual arms.

python -m so101.benchmarks.learning [residual] [repeat] [tune]
"""

import sys
from collections.abc import Callable

import numpy as np

from so101.tasks.identify import identify
from so101.tasks.repeat import repeat
from so101.trials.paths import MOVING_FAMILIES, make_path
from so101.trials.trial import run_trial
from so101.trials.tuning import cost, tune
from so101.trials.virtual import virtual_session
from so101_description.servo.profile import Profile
from so101_estimation.identification.learning import learn_residual
from so101_hardware.virtual import LockStepPort, Mechanics, VirtualArm, named_arm
from so101_hardware.virtual.plant import Plant

FRESH_ARMS = 100


def _cables_and_gears(plant: Plant, time: float) -> None:
    """A cable's pull, a ripple from the last gear, and a tight spot. The sizes are guesses."""
    position, velocity = plant.data.qpos[plant.joints], plant.data.qvel[plant.joints]
    tight = 0.12 * np.exp(-(((position - 0.1) / 0.15) ** 2))
    ripple = 0.1 * np.sin(12.0 * position + np.arange(len(position)))
    plant.joint_torque -= 0.08 * position + ripple + tight * np.tanh(velocity / 0.05)


def uneven_arm() -> VirtualArm:
    arm = VirtualArm()
    arm.add(_cables_and_gears)
    return arm


ARMS: dict[str, Callable[[], VirtualArm]] = {
    "uneven": uneven_arm,
    "gear play": lambda: VirtualArm(mechanics=Mechanics(gear_play=0.012)),
    "flexible": lambda: named_arm("flexible"),
}


def closed_loop_mrad(arm: Callable[[], VirtualArm], profile: Profile) -> float:
    """`pd`'s true RMS error over the moving families."""
    trials = [run_trial("pd", arm(), make_path(family, 7), profile) for family in MOVING_FAMILIES]
    return float(np.mean([trial.score().rms_mrad for trial in trials]))


def repeated_mrad(arm: VirtualArm, profile: Profile, family: str = "multisine") -> list[float]:
    """The readings' RMS error in a plain run and five repeats, after one run to warm up."""
    path = make_path(family, 7, 5.0)
    with virtual_session(arm, profile) as session:
        session.track(path)
        return [error for _, error in repeat(session, path, 5)]


def compare_tuning(profile: Profile) -> None:
    searches = {
        "default": {},
        "one arm": tune("pd", profile, range(3), 40, spread=0.0).gains,
        "randomised": tune("pd", profile, range(12), 40).gains,
    }
    for name, gains in searches.items():
        costs = [cost("pd", gains, profile, 1000 + seed, 1.0) for seed in range(FRESH_ARMS)]
        print(f"{name} gains: worst {max(costs):.2f} mrad, median {np.median(costs):.2f}; {gains}")


def main(studies: list[str]) -> None:
    print("Simulated, in mrad RMS.")
    for name, arm in ARMS.items() if {"residual", "repeat"} & set(studies) else ():
        found = identify(LockStepPort(arm()))
        if "residual" in studies:
            learned = learn_residual([found.log], found.profile)
            before, after = (closed_loop_mrad(arm, p) for p in (found.profile, learned.profile))
            print(f"{name}: pd {before:.2f} -> {after:.2f}, {learned.kept.sum()} residuals kept")
        for family in MOVING_FAMILIES if "repeat" in studies else ():
            errors = repeated_mrad(arm(), found.profile, family)
            print(f"{name}, {family} repeated:", *(f"{error:.2f}" for error in errors))
    if "tune" in studies:
        compare_tuning(identify().profile)


if __name__ == "__main__":
    main(sys.argv[1:] or ["residual", "repeat", "tune"])
