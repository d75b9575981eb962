"""Measuring an arm through its port: excite it, fit it, and validate the fit."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from so101.session.opening import Session, open_session
from so101.session.saving import recording
from so101.tasks.laws import using
from so101_controllers.targets.basic import Setpoint
from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.robot import Matrix
from so101_description.servo.profile import Profile, ServoSettings
from so101_estimation.identification.conditions import Conditions
from so101_estimation.identification.excitation import DEFAULT_SECONDS, RATE, plan_excitation
from so101_estimation.identification.fit import Fit, fit_profile
from so101_estimation.identification.replay import Prediction, predict
from so101_estimation.identification.screening import FitError
from so101_estimation.logs import Log
from so101_hardware.feetech.port import Port
from so101_hardware.setup.calibration import Calibration

VALID_SHARE = 0.5  # on new motion, the model must at least halve the goal's error as a prediction


class GoalRows:
    """Rows as a target, each held for its period, so that a step stays a step."""

    def __init__(self, rows: Matrix, rate: float) -> None:
        self._rows, self._rate = rows, rate
        self.duration = len(rows) / rate

    def sample(self, time: float) -> Setpoint:
        row = min(max(round(time * self._rate), 0), len(self._rows) - 1)
        return Setpoint.at_rest(self._rows[row])


class Recording(NamedTuple):
    log: Log
    validation_time: float  # [s] rows from here on are kept from the fit


@dataclass(frozen=True)
class Identified:
    fit: Fit
    validation: Prediction
    log: Log

    @property
    def profile(self) -> Profile:
        return self.fit.profile


def identify(
    port: str | Port | None = None, calibration: Calibration | None = None, model: str | None = None
) -> Identified:
    """All of `so101 identify` with its defaults: `identify(LockStepPort(arm)).profile`."""
    return fit_and_validate(excite(port, calibration, model=model))


def excite(
    port: str | Port | None,
    calibration: str | Calibration | None = None,
    profile: Profile | None = None,
    *,
    seconds: float = DEFAULT_SECONDS,
    scene: Scene | None = None,
    ask: bool = False,
    save_to: Path | None = None,
    progress: Callable[[float], None] | None = None,
    model: str | None = None,
) -> Recording:
    """Connect, run `excitation`, and park. The log is streamed to `save_to`."""
    opening = open_session(
        port,
        calibration,
        profile,
        "direct",
        ask=ask,
        settings=ServoSettings(),
        scene=scene,
        model=model,
    )
    with opening as session, recording(session, save_to, seconds):
        return excitation(session, seconds, progress)


def excitation(
    session: Session,
    seconds: float = DEFAULT_SECONDS,
    on_progress: Callable[[float], None] | None = None,
) -> Recording:
    """Move the arm through its whole reach for up to `seconds`, with the firmware ramp off."""
    if session.controller.grip is not None:
        raise So101Error("the jaw must move to be measured, but it grips something; open it first")
    if session.arm.settings.i:
        raise So101Error(
            "the servos' integrator would hide their stiffness; connect with an I of 0"
        )
    plan = plan_excitation(
        session.arm.limits,
        seconds,
        session.with_partner(session.scene),
        spec=session.arm.profile.spec,
    )
    with unassisted(session):
        session.move_to(plan.goals[0], record=False)
        run = session.follow(GoalRows(plan.goals, RATE), on_progress=on_progress)
    return Recording(run.log, plan.validation_time)


@contextmanager
def unassisted(session: Session, ramp: int = 0) -> Iterator[None]:
    """To measure the servos: each target is sent as the goal, and the profile may be wrong."""
    checked, session.checks_profile = session.checks_profile, False
    try:
        with using(session, "direct", ramp=ramp):
            yield
    finally:
        session.checks_profile = checked


def fit_and_validate(
    recording: Recording,
    base: Profile | None = None,
    given: Conditions | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Identified:
    """Fit the first part of an excitation, and predict the rest from its goals.

    Raises:
        FitError: the fit failed, or does not predict the motion that it did not see.
    """
    log, split = recording.log, int(np.searchsorted(recording.log.time, recording.validation_time))
    fit = fit_profile([log.rows(slice(split))], base, given, progress)
    validation = predict(
        log.rows(slice(split, None)), fit.profile, fit.profile.settings.acceleration
    )
    if not validation.rms < VALID_SHARE * validation.goal_rms:
        raise FitError(
            f"the fit predicts new motion within only {1000 * validation.rms:.1f} mrad, and the "
            f"goal itself does within {1000 * validation.goal_rms:.1f}; check that the base is "
            "clamped and that nothing touched the arm, then run it again"
        )
    return Identified(fit, validation, log)


def unused_log_name(out: Path) -> Path:
    """Beside the profile `out`."""
    suffixes = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    names = (out.with_name(f"{out.stem}-log{suffix}.csv") for suffix in suffixes)
    return next(name for name in names if not name.exists())
