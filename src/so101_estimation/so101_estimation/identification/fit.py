"""From recordings to a profile."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from so101_description.robot import JOINT_NAMES, SO101, Mask, RobotSpec, spec_of
from so101_description.servo import residual
from so101_description.servo.profile import Profile, ServoSettings, stock_profile
from so101_estimation.identification.conditions import Conditions, shared_conditions, thinned
from so101_estimation.identification.linear_start import linear_start
from so101_estimation.identification.outcome import profile_from
from so101_estimation.identification.plausibility import (
    check_goals_were_sent,
    doubts,
    unexplained_joints,
)
from so101_estimation.identification.refine import FINELY, refine
from so101_estimation.identification.replay import FIT_SECTION, fingerprint, has_written_goals
from so101_estimation.identification.samples import GRAVITY_ZEROS, Samples
from so101_estimation.identification.screening import REMEDY, FitError, screen, without_catch_up
from so101_estimation.identification.selection import GEARS, Search
from so101_estimation.identification.signals import without_pauses
from so101_estimation.identification.unknowns import PAYLOAD, SIZE, Prior, entries
from so101_estimation.logs import Log


@dataclass(frozen=True)
class Fit:
    """A profile, and how it was arrived at."""

    profile: Profile
    ramps: tuple[int | None, ...]  # each log's acceleration register; None if it does not show
    scores: dict[str, dict[str, float]]  # by question, each answer's held-out error [rad]
    chosen: dict[str, str]  # by question, the answer that was kept
    scale: str  # what turned ratios into newton metres
    notes: tuple[str, ...]
    left_out: tuple[str, ...] = ()  # the joints that were not fitted, and take after the others


def fit_profile(
    logs: Sequence[Log],
    base: Profile | None = None,
    given: Conditions | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Fit:
    """Fit the joint equation to recordings of one arm.

    `base` is the arm's earlier profile: its further sections and its zero corrections carry
    over, and those from geometry are never refitted. `given` is what the logs do not record.
    The profile is virtual if any log is.

    Raises:
        FitError: the logs cannot support a profile.
    """
    notes: list[str] = []
    given = given or Conditions()
    logs = [without_catch_up(log, notes) for log in logs]
    usable = screen(logs, notes)
    return _fit([without_pauses(log) for log in logs], usable, base, given, progress, notes)


def _fit(
    logs: Sequence[Log],
    usable: Sequence[Mask],
    base: Profile | None,
    given: Conditions,
    progress: Callable[[float], None],
    earlier_notes: Sequence[str],
) -> Fit:
    notes = list(earlier_notes)
    settings, voltage = shared_conditions(logs, given, notes)
    if base is not None and residual.SECTION in base.sections:
        notes.append("The learned residual corrected the old fit; run `so101 learn residual` anew.")
    stock = _starting_profile(logs, base, settings, voltage, given)
    prior = Prior(stock)
    stated = [given.acceleration_of(log) for log in logs]
    pieces, origin = thinned(logs, notes)
    samples = Samples(pieces, [usable[i] for i in origin], [stated[i] for i in origin], stock.spec)
    if not samples.joints:
        raise FitError(f"the arm is folded or on its stops throughout; {REMEDY}")
    samples.set_loads(stock.zero_correction, stock.payload)
    progress(0.1)

    start, free = linear_start(samples, prior), np.arange(SIZE) < PAYLOAD
    for name in ("stribeck", "stribeck_speed", "kick", "startup", *GEARS, "cogging"):
        free[entries(name)] = False
    free[entries("felt_inertia")[1:]] = False
    free[entries("offset")] = not all(has_written_goals(log) for log in logs)
    search = Search(samples, prior, refine(samples, prior, start, free, ~samples.held_out), origin)
    ramps = [search.choose_ramps] if given.acceleration is None else []
    steps = [*ramps, search.choose_servo, search.choose_gears, *ramps, search.choose_friction]
    for done, step in enumerate(steps, 2):
        progress(done / (len(steps) + 5))
        step()
    progress(0.7)
    search.choose_gravity(_open_gravity(logs, stock, given, notes))
    if search.solution.free[PAYLOAD:].any():  # the earlier choices may have stood in for it
        search.choose_servo()
        search.choose_friction()
    progress(0.9)

    x = search.solution.x
    prior.expect_no_load_speed(x)
    prior.expect_likeness(x)
    search.solution = refine(
        samples, prior, x, search.solution.free, samples.block >= 0, FINELY, patience=1
    )
    x = search.solution.x
    if unexplained := unexplained_joints(samples, x):
        usable = [mask & ~np.isin(JOINT_NAMES, list(unexplained)) for mask in usable]
        notes = [f"{name} is left out, as it {fault}" for name, fault in unexplained.items()]
        return _fit(logs, usable, base, given, progress, [*earlier_notes, *notes])

    found: list[int | None] = [None] * len(logs)
    for piece, index in enumerate(origin):
        if ramps and search.ramp_shown[piece]:
            found[index] = samples.ramps[piece]
    votes = Counter(ramp for ramp in found if ramp is not None)
    usual = max([stated[0], *votes], key=lambda ramp: votes[ramp])  # a tie goes to the stated one
    settings = replace(settings, acceleration=usual)
    if any(
        log.settings and ramp not in (None, log.settings.acceleration)
        for log, ramp in zip(logs, found, strict=True)
    ):
        notes.append("The servos' ramp was not the one that the log states; it was fitted instead.")
    if len(set(found) - {None}) > 1:
        notes.append("The firmware ramp differs between the logs; each was fitted with its own.")
    profile, scale = profile_from(search, replace(stock, settings=settings))
    if not all(log.has("load").any() for log in logs):  # as in our own logs, whose goals are true
        check_goals_were_sent(profile, samples.joints)
    notes += doubts(profile, samples.joints)
    left_out = tuple(name for joint, name in enumerate(JOINT_NAMES) if joint not in samples.joints)
    if left_out:
        notes.append(f"Not fitted, and so taken after the other joints: {', '.join(left_out)}.")
    record = {
        "models": search.chosen,
        "scale": scale,
        "goal_offset": [round(float(offset), 6) for offset in x[entries("offset")]],
        "ramps": {
            fingerprint(log): ramp
            for log, ramp in zip(logs, found, strict=True)
            if ramp is not None and ramp != (log.settings or settings).acceleration
        },
    }
    profile = profile.with_section(FIT_SECTION, record)
    return Fit(profile, tuple(found), search.scores, search.chosen, scale, tuple(notes), left_out)


def _starting_profile(
    logs: Sequence[Log],
    base: Profile | None,
    settings: ServoSettings,
    voltage: float | None,
    given: Conditions,
) -> Profile:
    """Stock joints under the logs' conditions, with all that carries over from `base`."""
    stock = stock_profile(voltage or 7.4).with_p(settings.p)
    stock = replace(
        stock,
        settings=settings,
        voltage=voltage or stock.voltage,
        voltage_known=voltage is not None,
        payload=given.payload or 0.0,
        spec=_robot_of(logs, base),
        virtual=any(log.virtual for log in logs),
        zero_correction=logs[0].zero_correction,
        zero_source=tuple("gravity" if zero else "none" for zero in logs[0].zero_correction),
    )
    if base is None:
        return stock
    stock = replace(stock, sections=base.without_section(residual.SECTION).sections)
    if base.virtual and not stock.virtual:  # the virtual arm's zeros say nothing of a real one
        return stock
    known = (np.array(base.zero_source) != "none") | (base.zero_correction != 0.0)
    return replace(
        stock,
        zero_correction=np.where(known, base.zero_correction, stock.zero_correction),
        zero_source=tuple(np.where(known, base.zero_source, stock.zero_source).tolist()),
        uncertainty={k: v for k, v in base.uncertainty.items() if k == "zero_correction"},
    )


def _robot_of(logs: Sequence[Log], base: Profile | None) -> RobotSpec:
    """A log's file tells only the arm, so an earlier profile of that arm may add the wheels."""
    told = [spec_of(log.model) for log in logs if log.model]
    if base and (not told or (told[0].xacro == base.spec.xacro and not told[0].base)):
        return base.spec
    return told[0] if told else SO101


def _open_gravity(logs: Sequence[Log], stock: Profile, given: Conditions, notes: list[str]) -> Mask:
    """Which of the payload and the three zeros may be fitted."""
    present = np.all([log.has("position") for log in logs], axis=0)
    if absent := [JOINT_NAMES[joint] for joint in GRAVITY_ZEROS if not present[joint]]:
        notes.append(
            f"No positions for {', '.join(absent)}: gravity is worked out with them at zero, so "
            "the stiffness of the other joints is only as right as that is."
        )
    zeros = [stock.zero_source[joint] != "geometry" for joint in GRAVITY_ZEROS]
    return np.array([given.payload is None, *zeros]) & (not absent)
