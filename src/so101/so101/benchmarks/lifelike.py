"""`pd` on arms that behave like real ones: the headline errors, the firmware's levers, an hour.

python -m so101.benchmarks.lifelike errors | levers | sampling | hour
"""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import count, cycle

import numpy as np
import typer

from so101.session.errors import StoppedError
from so101.tasks.identify import identify
from so101.trials.feats import dash
from so101.trials.paths import FAMILIES, MOVING_FAMILIES, make_path
from so101.trials.trial import TrialScore, run_trial
from so101.trials.virtual import virtual_session
from so101_description.servo.profile import Profile, ServoSettings, stock_profile
from so101_hardware.virtual import (
    ARM_NAMES,
    DEFAULT_ARM,
    LockStepPort,
    VirtualArm,
    named_arm,
    named_build,
)
from so101_hardware.virtual.parameters import scaled

SEEDS = range(5)  # of arms and paths; the laws were tuned on 100 and up
PAYLOAD, PATH_TIME = 0.2, 8.0  # [kg], [s]
# Factors on the servo's true parameters, which the stock profile is told of too.
LEVERS: dict[str, dict[str, float]] = {
    "as it is": {},
    "D 0": {"kick": 0.01},
    "D 64": {"kick": 2.0},
    "no dead zone": {"dead_band": 0.0},
    "no start-up duty": {"startup": 0.0},
}
app = typer.Typer()


@cache
def identified(name: str, seed: int = 0) -> Profile:
    return identify(LockStepPort(named_arm(name, seed=seed))).profile


def drawn(seed: int, payload: float = 0.0, **factors: float) -> VirtualArm:
    true, mechanics = named_build("lifelike", seed=seed)
    true = replace(scaled(true, **factors), payload=payload)
    return VirtualArm(None, true, mechanics=mechanics, seed=seed)


def show(title: str, scores: list[TrialScore]) -> None:
    errors, chatter = np.array([(score.rms_mrad, score.chatter_mrad) for score in scores]).T
    figures = math.sqrt(np.mean(errors**2)), errors.min(), errors.max(), chatter.mean()
    print(
        "{:34}{:6.2f} mrad ({:.2f} to {:.2f}), chatter {:.2f}".format(title, *figures), flush=True
    )


def runs(
    arm: Callable[[int], VirtualArm],
    profile: Callable[[int], Profile | None] = lambda _: None,
    families: tuple[str, ...] = MOVING_FAMILIES,
    law: str = "pd",
    rate: float = 100.0,
    settings: ServoSettings | None = None,
) -> list[TrialScore]:
    return [
        run_trial(
            law,
            arm(seed),
            make_path(family, seed, PATH_TIME),
            profile(seed),
            rate,
            settings=settings,
        ).score()
        for seed in SEEDS
        for family in families
    ]


@app.command()
def errors() -> None:
    """The true error on five drawn arms, and with the stock profile on the slow-servo arms."""

    def own(seed: int) -> Profile:
        return identified("lifelike", seed)

    show("direct", runs(drawn, law="direct"))
    show("no profile", runs(drawn))
    show("identified", runs(drawn, own))
    show("identified, 200 g unannounced", runs(lambda seed: drawn(seed, PAYLOAD), own))
    show("no profile, creeping", runs(drawn, families=("creep",)))
    show("identified, creeping", runs(drawn, own, ("creep",)))
    show("no profile, random arms", runs(lambda seed: named_arm("random", seed=seed)))
    for name in ARM_NAMES:
        paths = (make_path(family, 0, PATH_TIME) for family in MOVING_FAMILIES)
        show(f"no profile, {name}", [run_trial("pd", named_arm(name), p).score() for p in paths])


@app.command()
def levers() -> None:
    """What other firmware settings and loop rates would gain, with the stock profile."""
    families = ("point-to-point", "multisine", "creep")
    for title, factors in LEVERS.items():
        told = scaled(stock_profile(), **factors)
        show(title, runs(lambda seed: drawn(seed, **factors), lambda _: told, families))  # noqa: B023
    logging.disable(logging.WARNING)  # each run would say that its profile is rescaled
    for p in (24, 32):
        show(f"P {p}", runs(drawn, families=families, settings=ServoSettings(p=p)))
    for rate in (30.0, 200.0, 300.0):
        show(f"{rate:g} Hz", runs(drawn, families=families, rate=rate))


@app.command()
def sampling() -> None:
    """`mppi` against `pd` and against its number of samples, where the servos saturate and not."""
    profile = identified(DEFAULT_ARM)
    laws = [("pd", None), *(("mppi", {"samples": n}) for n in (16, 64, 512, 4096))]
    for title, path in (("dash", dash()), ("multisine", make_path("multisine", 0, PATH_TIME))):
        for law, gains in laws:
            trial = run_trial(law, named_arm(DEFAULT_ARM), path, profile, gains=gains)
            show(f"{title}, {law} {gains or ''}", [trial.score()])


@app.command()
def hour(minutes: float = 60.0) -> None:
    """Count false alarms: twelve sessions, in which every kind of path follows the last."""
    arms = [("loose", 0), ("sticky", 0), ("strong", 0), *(("lifelike", seed) for seed in (1, 2, 3))]
    paths, seeds, alarms, total = cycle(FAMILIES), count(1000), 0, 0.0
    for name, seed in arms:
        for profile in (None, identified(name, seed)):
            arm, outcome = named_arm(name, seed=seed), "no alarm"
            try:
                with virtual_session(arm, profile, parks=True) as session:
                    while arm.time < 60.0 * minutes / (2 * len(arms)):
                        session.track(make_path(next(paths), number := next(seeds), PATH_TIME))
                        arm.set_payload(PAYLOAD * (number % 7 < 2))
            except StoppedError as error:
                alarms, outcome = alarms + 1, str(error)
            total += arm.time
            told = "identified" if profile else "no profile"
            print(f"{name} {seed}, {told}, {arm.time:.0f} s: {outcome}", flush=True)
    print(f"{alarms} alarms in {total / 60:.0f} simulated minutes.")


if __name__ == "__main__":
    app()
