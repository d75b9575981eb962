"""Gains by random search, for the worst of several virtual arms around a profile."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from so101.session.errors import StoppedError
from so101.trials.paths import MOVING_FAMILIES, make_path
from so101.trials.trial import run_trial
from so101_controllers.laws import LAWS, law_class
from so101_controllers.laws.base import Gains
from so101_controllers.targets.sampled import SampledTarget
from so101_description.errors import So101Error
from so101_description.robot import JOINT_COUNT
from so101_description.servo.profile import Profile
from so101_hardware.virtual import VirtualArm, rehearsal_build

VARIED = (
    *("stiffness", "damping", "inertia", "dead_band", "friction", "stribeck", "load_friction"),
    *("kick", "startup", "play", "gear_compliance", "cogging"),
)
MOST_LOAD_FRICTION = 0.9  # at 1, no drive could move a joint
# At a spread of 1: the factor by which each of VARIED may be off, and the most that is added.
FACTOR, EXTRA_DEAD_TIME, GEAR_PLAY, PAYLOAD = 1.3, 0.015, 0.012, 0.2  # -, [s], [rad], [kg]
CHATTER_WEIGHT = 0.05  # mrad of error that one mrad of goal chatter is worth
PATH_TIME = 3.0  # [s]
FIRST_STEP, LAST_STEP = 0.8, 0.25  # standard deviation of a gain's logarithm, as the search narrows


@dataclass(frozen=True)
class Tuned:
    gains: dict[str, float]
    cost: float  # [mrad] on the worst arm
    default_cost: float


def arm_around(profile: Profile, seed: int, spread: float) -> VirtualArm:
    """A virtual arm that differs from `profile` as heat, wear, a load and a slow link would."""
    centre, mechanics = rehearsal_build(profile)
    rng, joints = np.random.default_rng(seed), centre.joints

    def draw() -> np.ndarray:
        """From -1 to 1, half of it shared by the joints."""
        return 0.5 * (rng.uniform(-1, 1) + rng.uniform(-1, 1, JOINT_COUNT))

    changed = {name: getattr(joints, name) * FACTOR ** (spread * draw()) for name in VARIED}
    delay, play, payload = spread * rng.uniform(0.0, [EXTRA_DEAD_TIME, GEAR_PLAY, PAYLOAD])
    changed["dead_time"] = joints.dead_time + delay
    changed["load_friction"] = changed["load_friction"].clip(max=MOST_LOAD_FRICTION)
    if not joints.geared.any():  # the profile has no play to vary, but any real arm has some
        mechanics = replace(mechanics, gear_play=play)
    true = replace(centre, joints=replace(joints, **changed), payload=centre.payload + payload)
    return VirtualArm(None, true, start=_path(seed).position[0], mechanics=mechanics, seed=seed)


def cost(law: str, gains: dict[str, float], profile: Profile, seed: int, spread: float) -> float:
    """[mrad] RMS error plus a share of the chatter, on one arm and path; inf if it is stopped."""
    try:
        virtual = arm_around(profile, seed, spread)
        score = run_trial(law, virtual, _path(seed), profile, gains=gains, watched=False).score()
    except StoppedError:
        return math.inf
    return score.rms_mrad + CHATTER_WEIGHT * score.chatter_mrad


def tune(
    law: str,
    profile: Profile,
    seeds: Sequence[int],
    candidates: int,
    spread: float = 1.0,
    progress: Callable[[float], None] = lambda _: None,
) -> Tuned:
    """Search for the gains of `law` that do best on the worst of several arms around `profile`.

    Each candidate is drawn near the best so far, and dropped at the first arm that beats it.
    """
    best, names = _tunable(law), law_class(law).tunable
    rng = np.random.default_rng(list(seeds))
    costs = {seed: cost(law, _values(best, names), profile, seed, spread) for seed in seeds}
    default_cost = max(costs.values())
    for done, step in enumerate(np.geomspace(FIRST_STEP, LAST_STEP, candidates), 1):
        candidate, found = _near(best, names, step, rng), {}
        for seed in sorted(costs, key=costs.__getitem__, reverse=True):  # the hardest arm first
            found[seed] = cost(law, _values(candidate, names), profile, seed, spread)
            if found[seed] >= max(costs.values()):
                break
        else:
            best, costs = candidate, found
        progress(done / candidates)
    if not math.isfinite(max(costs.values())):
        raise So101Error("with every candidate the guard stopped some arm; give a smaller --spread")
    return Tuned(_values(best, names), max(costs.values()), default_cost)


def _path(seed: int) -> SampledTarget:
    return make_path(MOVING_FAMILIES[seed % len(MOVING_FAMILIES)], seed, PATH_TIME)


def _tunable(law: str) -> Gains:
    if not law_class(law).tunable:
        choices = ", ".join(name for name in LAWS if law_class(name).tunable)
        raise So101Error(f"{law} has no tracking gains to tune; choose one of {choices}")
    return law_class(law).gains


def _values(gains: Gains, names: Sequence[str]) -> dict[str, float]:
    return {name: getattr(gains, name) for name in names}


def _near(gains: Gains, names: Sequence[str], step: float, rng: np.random.Generator) -> Gains:
    ranges = {entry.name: entry.metadata["range"] for entry in fields(gains)}
    drawn = {name: getattr(gains, name) * rng.lognormal(0.0, step) for name in names}
    return gains.updated(
        {n: float(np.clip(float(f"{v:.3g}"), *ranges[n])) for n, v in drawn.items()}
    )
