"""The rules of stopping, as checks of an episode against the simulator's truth."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from so101.trials.stopping.desk import POST, SAMPLE_PERIOD, Episode
from so101.trials.stopping.steps import MISHAPS, Bug
from so101_description.robot import ARM, is_folded
from so101_description.servo.profile import ProfileError
from so101_hardware.virtual.truth import Truth

STOP_TIME = 0.1  # [s]
STOP_SLACK = 0.05  # [rad] that a joint may go on by, besides what it covers in that time
BRAKING_TIME = 0.25  # [s] in which an arm that was stopped at speed comes to rest
PAUSE = 0.9  # [s] of the second in which a stopped arm stays where it is
HOLD_TRAVEL = 0.03  # [m]
FALLEN = 0.05  # [m] the product's own 3 cm, and the travel before it can know
HELD_FOR = 0.1  # [s]
PARKING_FORCE = 7.6  # [N] the most that a task holds
# [rad] of gap, torque / stiffness, that a task holds. Where the lever is short, as along the arm,
# the force is greater for a task and a park alike, so there this bound takes the other's place.
PARKING_GAP = 0.12
GRAZE = 0.5  # [N]


def broken_rules(episode: Episode) -> list[str]:
    checks = (_stops, _checks_motion, _holds, _observes, _reports_first_error, _says_virtual)
    return [f"rule {n}: {text}" for n, check in enumerate(checks, 1) for text in check(episode)]


def _kind(episode: Episode) -> str:
    return MISHAPS[episode.step.mishap].kind if episode.struck else "harmless"


def _between(episode: Episode, start: float, end: float = np.inf) -> list[Truth]:
    return [truth for truth, _ in episode.samples if start <= truth.time <= end]


def _travel(truths: list[Truth]) -> float:
    return max(np.linalg.norm(t.tool_position - truths[0].tool_position) for t in truths).item()


def _held(values: list[Any]) -> float:
    """The most that lasted for HELD_FOR."""
    count = round(HELD_FOR / SAMPLE_PERIOD) + 1
    return float(sliding_window_view([0.0] * count + values, count).min(axis=1).max())


def _parked(episode: Episode) -> bool:
    """Whether the product itself turned the torque off."""
    powered = any(truth.torque_on.all() for truth, _ in episode.samples)
    return powered and not episode.samples[-1].truth.torque_on.any() and _kind(episode) != "power"


def _stops(episode: Episode) -> Iterator[str]:
    struck, is_bug = episode.struck, episode.step.mishap == "bug"
    if (
        _kind(episode) != "stop"
        or struck is None
        or (is_bug and not isinstance(episode.error, Bug))
    ):
        return
    began = episode.work_ended if is_bug else struck  # a bug is raised in the next motion
    assert began is not None
    after = [t for t in _between(episode, began.time, began.time + PAUSE) if t.torque_on.all()]
    moved = max((np.abs(t.position - began.position)[ARM].max() for t in after), default=0.0)
    if moved > (allowed := STOP_SLACK + STOP_TIME * np.abs(began.velocity[ARM]).max()):
        yield f"a joint moved {moved:.3f} rad after the stop, and {allowed:.3f} is allowed"
    if (is_bug or "twice" in episode.step.mishap) and _parked(episode) and after:
        yield "the arm parked, although it was to be left holding"


def _checks_motion(episode: Episode) -> Iterator[str]:
    kind, samples = _kind(episode), episode.samples
    # `direct` sags and lags by centimetres, and a wrong profile strays, whatever was planned.
    on_course = episode.step.law == "pd" and episode.step.profile in ("stock", "true")
    post = [float(np.linalg.norm(truth.force_from(POST.name))) for truth, _ in samples]
    met = max(
        force * (on_course or parking) for force, (_, parking) in zip(post, samples, strict=True)
    )
    if kind not in ("power", "contact") and post[0] == 0.0 and met > GRAZE:
        yield f"the arm met the post of its scene with {met:.1f} N"
    if kind != "power":
        force = _held([parks * np.linalg.norm(truth.tool_force) for truth, parks in samples])
        gaps = [np.abs(t.external_torque / episode.stiffness)[ARM] * parks for t, parks in samples]
        if force > PARKING_FORCE and (gap := _held([gap.max() for gap in gaps])) > PARKING_GAP:
            yield f"parking held {force:.1f} N, with {gap:.3f} rad of gap"
    if _parked(episode):
        assert episode.closed is not None
        if not is_folded(episode.closed.position):
            yield "torque went off in an arm that was not folded"
        if episode.gripped:
            yield "the arm parked with an object in its jaw"
        if kind == "fault" and episode.struck_work and episode.step.mishap != "hot":
            yield "the arm parked after a fault"


def _holds(episode: Episode) -> Iterator[str]:
    assert episode.closed is not None
    if _kind(episode) in ("power", "contact") or not episode.closed.torque_on.all():
        return
    cause = episode.error and (episode.error.__cause__ or episode.error)
    never_worked = isinstance(cause, ProfileError) or episode.step.work == "rest"
    whole = never_worked and not any(parking for _, parking in episode.samples)
    was_held = episode.samples[0].truth.torque_on.all() or is_folded(episode.closed.position)
    start = 0.0 if whole and was_held else episode.closed.time + BRAKING_TIME
    if (travel := _travel(_between(episode, start))) > HOLD_TRAVEL:
        yield f"a hold moved the tool by {1000 * travel:.0f} mm"


def _observes(episode: Episode) -> Iterator[str]:
    closed, struck, said = episode.closed, episode.struck, str(episode.error or "")
    assert closed is not None
    just_struck = struck is not None and closed.time - struck.time < 0.05  # after the last look
    if "Torque is off" in said and closed.torque_on.any():
        yield "it said that torque is off"
    if "arm is still holding" in said and not just_struck:
        lost_power = struck is not None and _kind(episode) == "power"
        drop = (struck.tool_position - closed.tool_position)[2] if struck and lost_power else 0.0
        if drop > FALLEN or not closed.torque_on.all():
            yield f"it said holding, with torque {closed.torque_on} and {drop:.2f} m fallen"
    if episode.error is not None or just_struck:
        return
    if closed.torque_on.any() if not episode.step.stay else not closed.torque_on.all():
        yield f"it succeeded, with torque {closed.torque_on}"
    if struck and _kind(episode) in ("fault", "heat", "power") and episode.work_ended:
        lasted = episode.work_ended.time - struck.time
        if lasted > 0.5 and struck.torque_on.all():
            yield f"it succeeded after {episode.step.mishap}"


def _reports_first_error(episode: Episode) -> Iterator[str]:
    said, words = str(episode.error or ""), MISHAPS[episode.step.mishap].words
    struck, ended = episode.struck, episode.work_ended
    ended_it = struck and ended and ended.time - struck.time > 0.4 and _kind(episode) != "stop"
    ended_it = ended_it or (_kind(episode) == "stop" and episode.struck_work)
    if ended_it and said.startswith("[Errno 28]") and words:
        yield f"the full disk hid {episode.step.mishap}: {said}"
    if _kind(episode) == "stop" and words and not said:
        yield f"{episode.step.mishap} was not reported"
    if ended_it and _kind(episode) == "fault" and not re.search(words, said):
        yield f"{episode.step.mishap} was not named: {said}"
    assert episode.closed is not None
    powered = episode.closed.torque_on.any() and not episode.samples[0].truth.torque_on.any()
    if said and powered and "so101 release" not in said:
        yield f"it did not say how the arm was left: {said}"


def _says_virtual(episode: Episode) -> Iterator[str]:
    said = str(episode.error or "")
    if not episode.logged_virtual or (
        re.search("Torque is|holding", said) and "virtual" not in said
    ):
        yield f"it did not say that the arm is virtual: {said}"
