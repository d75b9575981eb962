"""The runs that `so101 bench` makes, as data, and how one is run. Any process can run any."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, product
from typing import Any

import numpy as np

from so101.session.errors import StoppedError
from so101.tasks.identify import identify
from so101.trials import feats
from so101.trials.paths import FAMILIES, make_path
from so101.trials.trial import run_trial
from so101_controllers.targets.basic import Target
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import SO101
from so101_description.servo.profile import Profile
from so101_hardware.setup.calibration import Calibration
from so101_hardware.virtual import DEFAULT_ARM, LockStepPort, named_arm, named_build
from so101_hardware.virtual.parameters import scaled

RATES = (30.0, 60.0, 100.0, 200.0)  # [Hz]
DELAYS = (0.0, 0.01, 0.02, 0.04)  # [s] of dead time that the profile does not know of
# Factors on the profile's stiffness, and on all of its other parameters.
MISTAKES = {
    "all -30%": (0.7, 0.7),
    "all +30%": (1.3, 1.3),
    "stiffness -30%, others +30%": (0.7, 1.3),
    "stiffness +30%, others -30%": (1.3, 0.7),
}
# States that an arm gets into after it was identified, and that arm.
CONDITIONS = {
    **dict.fromkeys(("drained", "warm", "laden"), DEFAULT_ARM),
    **dict.fromkeys(("weak", "hot", "loaded"), "nominal"),
}
# Each baseline again, with the gains that `tuning.tune` finds on arms around the typical one.
TUNED: dict[str, tuple[str, dict[str, float]]] = {
    "lead_tuned": ("lead", {"factor": 9.5}),
    "pi_tuned": ("pi", {"proportional": 1.0, "integral": 21.0}),
    "pi_fitted_tuned": ("pi_fitted", {"proportional": 1.2, "integral": 19.0}),
}
FORESIGHT = ("pd", "mppi")  # the laws that try the feats
HOLD_TIME, STILL_TIME, SWING_TIME = 3.0, 2.5, 1.5  # [s] a hold; after a path; the end of that


@dataclass(frozen=True)
class Case:
    study: str  # "ladder", "rate", "delay", "mistake" or "feat"
    controller: str
    arm: str
    path: str  # a family, an episode or a feat
    seed: int
    duration: float  # [s] of a family's path
    rate: float = 100.0
    delay: float = 0.0
    mistake: str = ""


def identified_as(arm: str) -> str:
    """The arm whose identified profile the controller gets."""
    return CONDITIONS.get(arm, arm)


def identify_arm(name: str, calibration: Calibration | None, model: str | None = None) -> Profile:
    return identify(
        LockStepPort(named_arm(name, calibration, model=model)), calibration, model
    ).profile


def plan_cases(
    controllers: Sequence[str],
    arms: Sequence[str],
    episodes: Sequence[str],
    seed: int,
    duration: float,
    sweeps: bool,
) -> list[Case]:
    """Every family on every arm, each with a path of its own; the episodes on the arms in turn."""
    pairs = [*product(FAMILIES, arms), *zip(episodes, cycle(arms))]
    cases = [
        Case("ladder", law, arm, path, 100 * seed + list(arms).index(arm), duration)
        for law, (path, arm) in product(controllers, pairs)
    ]
    for law in controllers if sweeps else ():
        base = Case("", law, DEFAULT_ARM, "point-to-point", 100 * seed + 50, duration)
        cases += [replace(base, study="rate", path="multisine", rate=rate) for rate in RATES]
        cases += [replace(base, study="delay", delay=delay) for delay in DELAYS]
        cases += [replace(base, study="mistake", mistake=mistake) for mistake in MISTAKES]
        if law in FORESIGHT:
            cases += [replace(base, study="feat", path=feat) for feat in ("dash", "obstacle")]
    return cases


def mistaken(profile: Profile, mistake: str) -> Profile:
    """The profile with one of MISTAKES, and no less sure of itself."""
    stiffness, other = MISTAKES[mistake]
    others = ("damping", "inertia", "dead_time", "dead_band", "friction", "load_friction")
    return scaled(profile, stiffness=stiffness, **dict.fromkeys((*others, "stribeck"), other))


def then_still(path: SampledTarget) -> SampledTarget:
    """The path, and STILL_TIME at its end."""
    time = np.append(path.time, path.duration + STILL_TIME)
    return SampledTarget(time, np.vstack([path.position, path.position[-1]]))


def run_case(
    case: Case,
    profile: Profile | None,
    calibration: Calibration | None = None,
    episode: SampledTarget | None = None,
) -> Mapping[str, Any]:
    """The case's scores, or under "stopped" the reason why the guard ended it."""
    spec = profile.spec if profile else SO101
    course = feats.obstacle_course(spec=spec) if case.path == "obstacle" else None
    settles = case.study in ("delay", "mistake")
    path: Target
    if case.path in FAMILIES:
        path = make_path(case.path, case.seed, HOLD_TIME if case.path == "hold" else case.duration)
        path = then_still(path) if settles else path
    else:
        path = episode or (course.path if course else feats.dash())
    true = named_build(case.arm).profile
    true = replace(true, joints=replace(true.joints, dead_time=true.joints.dead_time + case.delay))
    start = course.path.sample(0.0).position if course else "ready"
    virtual = named_arm(
        case.arm, calibration, true if case.delay else None, start=start, model=spec.model
    )
    told = mistaken(profile, case.mistake) if profile and case.mistake else profile
    # The watchdog would end a run with a wrong profile, or into the box, before it shows anything.
    scene, watched = course.scene if course else None, not (case.mistake or course)
    law, gains = TUNED.get(case.controller, (case.controller, None))
    try:
        trial = run_trial(law, virtual, path, told, case.rate, gains, scene, watched)
    except StoppedError as error:
        return {"stopped": str(error)}
    scores = trial.score()._asdict()
    if settles:
        scores["swing_mrad"] = trial.swing_mrad(SWING_TIME)
    if course:
        scores |= {"clearance_mm": course.clearance_mm(trial), "miss_mm": course.miss_mm(trial)}
    return scores
