"""Predicting a log's positions from its goals and its first position alone."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, JOINT_COUNT, TICK, Matrix, Vector
from so101_description.servo.profile import Profile, ProfileError
from so101_description.servo.residual import Residual
from so101_description.servo.simulation import (
    LEAD_IN,
    POSITION,
    VELOCITY,
    advance_arm,
    parameter_rows,
    setpoint_integral,
    state_at_rest,
)
from so101_estimation.identification.signals import bridged, check_replayable, without_pauses
from so101_estimation.logs import Log

RIGID_BODY_PERIOD = 0.021  # [s] the longest that M(q) and G(q) are held
RESTING_GAP = 0.06  # [rad] beyond what a profile says, that a joint at rest may show
STOP_DOUBT = 0.15  # [rad] by which an arm's own range may end short of the model's
FIT_SECTION = "fit"  # of a profile: how it was fitted


@dataclass(frozen=True)
class Prediction:
    """A replay beside its log. Errors [rad] are NaN where the log has no positions."""

    log: Log  # with the predicted positions
    profile: Profile  # as it was applied
    rms: float  # over the arm's joints
    goal_rms: float  # of the goal, taken as the prediction
    joint_rms: Vector


def predict(
    log: Log,
    profile: Profile,
    acceleration: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Prediction:
    """Predict a log's readings from its goals, under its own settings, and score that."""
    profile = profile_for_log(profile, log, acceleration)
    predicted, measured = replay(log, profile, progress), log.column("position")
    error = predicted.column("position") - measured
    goal_rms = arm_rms(log.column("goal") - measured)
    return Prediction(predicted, profile, arm_rms(error), goal_rms, rms_by_joint(error))


def fingerprint(log: Log) -> str:
    """A name for a log's goals that does not depend on its file."""
    goals = np.round(np.nan_to_num(log.column("goal"), nan=99.0), 5) + 0.0
    return hashlib.sha256(goals.tobytes()).hexdigest()[:12]


def profile_for_log(profile: Profile, log: Log, acceleration: int | None = None) -> Profile:
    """The profile under the settings with which a log was recorded.

    The ramp is `acceleration` if given, else what the profile's fit found in this very log, else
    the log's, else the profile's. Raises ProfileError if the settings cannot be reconciled.
    """
    settings = log.settings or profile.settings
    if acceleration is None:
        acceleration = _fit_record(profile)[0].get(fingerprint(log), settings.acceleration)
    return profile.for_settings(replace(settings, acceleration=acceleration), log.voltage)


def has_written_goals(log: Log) -> bool:
    """Whether the goals are whole ticks, as written, rather than what a recorder then truncated."""
    ticks = np.nan_to_num(np.diff(log.column("goal"), axis=0)) / TICK
    return bool(np.all(np.abs(ticks - np.round(ticks)) < 0.1))


def goal_offset(profile: Profile, log: Log) -> Vector:
    """[rad] what to add to a log's goals to get those that the servos received."""
    return np.zeros(JOINT_COUNT) if has_written_goals(log) else truncation_of(profile)


def truncation_of(profile: Profile) -> Vector:
    """[rad] by which the servos' goals differed from the recorded ones, as the fit found."""
    return _fit_record(profile)[1]


def setpoint_integrals(time: Vector, goal: Matrix, profile: Profile) -> Matrix:
    """`setpoint_integral` of each joint, one a row."""
    ramp, capped = profile.settings.ramp_acceleration, profile.joints.kick > 0.0
    return np.array(
        [setpoint_integral(time, goal[:, j], ramp, capped[j]) for j in range(JOINT_COUNT)]
    )


def _fit_record(profile: Profile) -> tuple[dict[str, int], Vector]:
    """The ramps by fingerprint and the goal offsets that the fit left in a profile."""
    record = profile.sections.get(FIT_SECTION, {})
    try:
        ramps = {str(name): int(ramp) for name, ramp in record.get("ramps", {}).items()}
        return ramps, np.zeros(JOINT_COUNT) + np.array(record.get("goal_offset", 0.0), float)
    except (AttributeError, TypeError, ValueError):
        raise ProfileError(f"the profile's `{FIT_SECTION}` section is damaged; delete it") from None


def replay(log: Log, profile: Profile, progress: Callable[[float], None] | None = None) -> Log:
    """The log with predicted positions. `profile` must hold for it: see `profile_for_log`.

    The arm starts at rest. A joint without goals stays where it starts, or at zero.
    """
    check_replayable(log)
    driven, time = log.has("goal"), without_pauses(log).time
    to_model = profile.zero_correction - log.zero_correction
    goal = bridged(log.time, log.column("goal"), hold=True)
    first = np.where(log.has("position"), bridged(log.time, log.column("position"))[0], goal[0])
    goal += to_model + goal_offset(profile, log)
    model, parameters = ArmModel.of(profile), parameter_rows(profile.joints)
    first, still = first + to_model, np.zeros(JOINT_COUNT)
    goal = _as_received(goal, first, model, profile)
    integrals = setpoint_integrals(time, goal, profile)
    state = state_at_rest(first, goal[0], profile.joints, model.gravity(first))
    residual = Residual.of(profile)
    position = np.tile(state[POSITION], (len(log), 1))
    clock = (time - time[0] + LEAD_IN - log.goal_delay).tolist()
    for row in range(1, len(log)):
        pieces = math.ceil((clock[row] - clock[row - 1]) / RIGID_BODY_PERIOD)
        span = (clock[row] - clock[row - 1]) / pieces
        for piece in range(pieces):
            start, velocity = clock[row - 1] + piece * span, state[VELOCITY]
            midway = state[POSITION] + 0.5 * span * velocity
            mass, bias = model.mass_matrix(midway), model.inverse_dynamics(midway, velocity, still)
            if residual is not None:
                bias += residual.torque(midway, velocity)
            advance_arm(parameters, integrals, mass, bias, driven, start, start + span, state)
        position[row] = state[POSITION]
        if progress and row % 2000 == 0:
            progress(row / len(log))
    predicted = np.where(driven, position - to_model, np.nan)
    kept = {kind: log.columns[kind] for kind in ("target", "goal") if kind in log.columns}
    return replace(log, columns={**kept, "position": predicted}, forces={})


def _as_received(goal: Matrix, first: Vector, model: ArmModel, profile: Profile) -> Matrix:
    """The goals, allowing for a `first` pose that the first of them cannot be holding.

    At the end of its range such a joint rests on its stop, as under a leader that goes further.
    Elsewhere that goal is new, and the firmware's ramp has yet to follow it.
    """
    joints, gap = profile.joints, goal[0] - first
    held = (np.abs(model.gravity(first)) + joints.friction) / (1.0 - joints.load_friction)
    far = np.abs(gap) > held / joints.stiffness + RESTING_GAP
    at_top = far & (gap > 0.0) & (first > model.limits.upper - STOP_DOUBT)
    at_bottom = far & (gap < 0.0) & (first < model.limits.lower + STOP_DOUBT)
    goal = np.clip(goal, np.where(at_bottom, first, -np.inf), np.where(at_top, first, np.inf))
    goal[0] = np.where(far, first, goal[0])
    return goal


def rms_by_joint(error: Matrix) -> Vector:
    """The RMS of each column, leaving out NaN; NaN for a column of nothing else."""
    count = np.isfinite(error).sum(axis=0)
    return np.sqrt(np.nansum(error**2, axis=0) / np.where(count > 0, count, np.nan))


def arm_rms(error: Matrix) -> float:
    """The RMS over those of the five arm joints that have values, or else the gripper's."""
    chosen = error[:, ARM] if np.isfinite(error[:, ARM]).any() else error
    return float(rms_by_joint(chosen.reshape(-1, 1))[0])
