"""The error budget: which terms of the joint equation a log's tracking error is made of."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, JOINT_COUNT, Matrix, Vector
from so101_description.servo.equation import KICK_FILTER, torque_at
from so101_description.servo.profile import Profile
from so101_description.servo.simulation import LEAD_IN, mean_setpoints, setpoint_integral
from so101_estimation.identification.replay import goal_offset, replay, setpoint_integrals
from so101_estimation.identification.signals import (
    Motion,
    bridged,
    gravity_along,
    split_dynamics,
    typical_period,
    without_pauses,
)
from so101_estimation.logs import Log, LogError

UNEXPLAINED, CONTROLLER = "unexplained", "controller"
NEGLIGIBLE = 2e-4  # [rad] RMS; a further term that stays under this joins the unexplained rest
ALWAYS_LISTED = (
    *("gravity", "damping", "dry friction", "inertia", "coupling"),
    *("dead band", "dead time", "goal hold"),
)


@dataclass(frozen=True)
class Budget:
    """Signals (n, 6) in radians, NaN where the log has no reading. The parts sum to the error."""

    error: Matrix  # the target, or else the goal, less the position
    parts: dict[str, Matrix]  # the last is UNEXPLAINED

    @property
    def explained(self) -> Matrix:
        """The error that the profile predicts from the goals alone."""
        return self.error - self.parts[UNEXPLAINED]

    def shares(self, joints: slice | int = ARM) -> dict[str, float]:
        """Each cause's RMS over that of all causes added up: from 0 to 1, and 1 in all.

        The controller's correction is no cause, and has no share. Causes are not weighed against
        the error, since a good controller leaves one that is far smaller than any of them.
        """
        sizes = {name: math.sqrt(np.nansum(p[:, joints] ** 2)) for name, p in self.parts.items()}
        if CONTROLLER in sizes:
            sizes[CONTROLLER] = 0.0
        total = max(sum(sizes.values()), 1e-18)
        return {name: size / total for name, size in sizes.items()}

    @property
    def uncorrected(self) -> Matrix:
        """The goal less the position, which is what the causes add up to."""
        return self.error - self.parts.get(CONTROLLER, 0.0)


def error_budget(log: Log, profile: Profile) -> Budget:
    """Replay a log, and read each term off the replay. `profile` must hold for the log.

    No term is fitted to the measured error, so the unexplained rest is a real test of the profile.
    """
    scored = log.has("goal") & log.has("position")
    if not scored.any() or len(log) < 10:
        raise LogError(
            f"{log.name} needs at least ten rows with a joint's goal and position for a report; "
            "record a run with `so101 track --record`"
        )
    log = without_pauses(log)
    predicted, measured = replay(log, profile).column("position"), log.column("position")
    goal = bridged(log.time, log.column("goal"), hold=True)
    target = np.where(np.isfinite(log.column("target")), log.column("target"), goal)
    written = goal + goal_offset(profile, log)
    setpoint, timing = _timing_parts(log, written, profile)
    position = bridged(log.time, np.where(log.has("goal"), predicted, measured))
    parts = {
        **_servo_parts(log, setpoint - position, position, profile),
        **timing,
        "truncated goals": goal - written,
        CONTROLLER: target - goal,
    }
    known = np.where(scored & np.isfinite(measured), 0.0, np.nan)
    listed = [*ALWAYS_LISTED, *(name for name in parts if name not in ALWAYS_LISTED)]
    parts = {
        name: parts[name] + known
        for name in listed
        if name in ALWAYS_LISTED or np.sqrt(np.mean(parts[name][:, scored] ** 2)) > NEGLIGIBLE
    }
    error = target - measured + known
    return Budget(error, {**parts, UNEXPLAINED: error - sum(parts.values())})


def _timing_parts(log: Log, goal: Matrix, profile: Profile) -> tuple[Matrix, dict[str, Matrix]]:
    """The setpoint, as a mean over each row's period, and the steps from the goal to it."""
    period, clock = typical_period(log.time), log.time - log.time[0] + LEAD_IN
    plain = [setpoint_integral(log.time, column, 0.0, False) for column in goal.T]
    delay = profile.joints.dead_time + log.goal_delay

    def means(integrals: Matrix | list[Vector], delay: Vector) -> Matrix:
        pairs = zip(integrals, delay, strict=True)
        return np.column_stack([mean_setpoints(one, clock - late, period) for one, late in pairs])

    held, delayed = means(plain, np.zeros(JOINT_COUNT)), means(plain, delay)
    setpoint = means(setpoint_integrals(log.time, goal, profile), delay)
    return setpoint, {
        "goal hold": goal - held,
        "dead time": held - delayed,
        "firmware ramp": delayed - setpoint,
    }


def _servo_parts(log: Log, gap: Matrix, position: Matrix, profile: Profile) -> dict[str, Matrix]:
    """What the gap between setpoint and position is spent on."""
    joints, model, period = profile.joints, ArmModel.of(profile), typical_period(log.time)
    slopes = np.pad(
        np.diff(position, axis=0) / np.diff(log.time)[:, None], ((1, 1), (0, 0)), "edge"
    )
    motion = Motion(
        position + profile.zero_correction - log.zero_correction,
        0.5 * (slopes[1:] + slopes[:-1]),
        np.diff(slopes, axis=0) / np.gradient(log.time)[:, None],
    )
    link_inertia, load = split_dynamics(model, motion)
    gravity = gravity_along(model, motion.position)
    torques = {
        "gravity": gravity,
        "damping": joints.damping * motion.velocity,
        "inertia": (joints.inertia + link_inertia) * motion.acceleration,
        "coupling": load - gravity,
    }
    beyond = gap - np.clip(gap, -joints.dead_band, joints.dead_band)
    kept = math.exp(-period / KICK_FILTER)
    rate = lfilter([1.0 - kept], [1.0, -kept], np.gradient(beyond, log.time, axis=0), axis=0)
    asked = beyond + joints.kick * rate
    drive = torque_at(asked, replace(joints, dead_band=np.zeros(JOINT_COUNT)))
    # A stuck joint's friction is whatever balances it, so it is taken from the balance throughout.
    torques["dry friction"] = drive - sum(torques.values())
    return {
        **{name: torque / joints.stiffness for name, torque in torques.items()},
        "dead band": gap - beyond,
        "derivative kick": beyond - asked,
        "torque limit": asked - drive / joints.stiffness,
    }
