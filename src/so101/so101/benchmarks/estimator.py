"""The estimator against the simulated truth, with a profile from `identify`.

python -m so101.benchmarks.estimator
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from so101.tasks.identify import identify
from so101.trials.paths import MOVING_FAMILIES, make_path
from so101.trials.virtual import virtual_session
from so101_description.robot import ARM, TICK, Matrix, Vector
from so101_description.servo.profile import Profile
from so101_estimation.estimator.estimate import Estimate
from so101_hardware.virtual import (
    DEFAULT_ARM,
    Faults,
    VirtualArm,
    named_arm,
    named_build,
)

MOVING = 0.02  # [rad/s]
PAYLOAD = 0.1  # [kg]


class Accuracy(NamedTuple):
    """RMS over the arm joints while they move. `covered`: the share of errors within 2 sigma."""

    position_mrad: float
    rounding_mrad: float
    velocity: float  # [rad/s]
    differencing: float  # [rad/s]
    position_covered: float
    velocity_covered: float
    torque_covered: float
    payload: float  # [kg] at the end
    payload_sigma: float


def measure(arm: VirtualArm, profile: Profile, family: str, seed: int = 0) -> Accuracy:
    """Follow a path under `pd`, and hold each estimate against the truth at its own time."""
    estimates: list[Estimate] = []
    truths: list[Matrix] = []
    unannounced = arm.profile.payload - profile.payload

    def watch(estimate: Estimate, _: Vector, __: float) -> None:
        truth = arm.truth()
        late = truth.time - estimate.time  # the arm moved on while its reading crossed the wire
        velocity = truth.velocity - late * estimate.acceleration
        position = truth.position - 0.5 * late * (truth.velocity + velocity)
        estimates.append(estimate)
        truths.append(np.array([position, velocity, -unannounced * estimate.payload_weight]))

    with virtual_session(arm, profile) as session:
        session.observers.append(watch)
        cycles = session.track(make_path(family, seed)).cycles
    estimates, truth = estimates[-cycles:], np.array(truths[-cycles:])[..., ARM]

    def series(*names: str) -> Matrix:
        return np.array([[getattr(each, name)[ARM] for name in names] for each in estimates])

    error = series("position", "velocity", "external_torque") - truth
    covered = np.abs(error) <= 2 * series(
        "position_sigma", "velocity_sigma", "external_torque_sigma"
    )
    reading = np.array([each.reading.position[ARM] for each in estimates])
    differenced = np.diff(reading, axis=0, prepend=reading[:1]) / session.pacer.period
    moving = np.abs(truth[:, 1]) > MOVING

    def rms(values: Matrix) -> float:
        return float(np.sqrt(np.mean(values[moving] ** 2)))

    return Accuracy(
        1000 * rms(error[:, 0]),
        1000 * rms(reading - truth[:, 0]),
        rms(error[:, 1]),
        rms(differenced - truth[:, 1]),
        float(covered[:, 0].mean()),
        float(covered[:, 1].mean()),
        float(covered[:, 2].mean()),
        estimates[-1].payload,
        estimates[-1].payload_sigma,
    )


def main() -> None:
    profile, typical = identify().profile, partial(named_arm, DEFAULT_ARM, start="ready")
    laden = replace(named_build(DEFAULT_ARM).profile, payload=PAYLOAD)
    print(f"Simulated. Plain rounding gives {1000 * TICK / np.sqrt(12):.3f} mrad.")
    print(f"{'':26}", *Accuracy._fields)
    for family in MOVING_FAMILIES:
        arms = {
            "": typical(),
            " +100 g": typical(profile=laden),
            " 5% lost": typical(faults=Faults(lost=0.05)),
        }
        for name, arm in arms.items():
            figures = zip(Accuracy._fields, measure(arm, profile, family), strict=True)
            print(f"{family + name:26}", *(f"{value:{len(field)}.3f}" for field, value in figures))


if __name__ == "__main__":
    main()
