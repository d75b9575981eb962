"""The gap that carries the arm's weight, learnt from the gaps that have just been carrying it.

The model alone can be wrong by a factor of three: stiffness differs between arms, and the
payload is unknown. A hold from the model alone would then sag or lunge. A profile can be wrong by
any factor, so holding and parking start from the softest servo, and never read the arm's profile.
"""

from collections import deque

import numpy as np

from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, GRIPPER, Vector, is_folded
from so101_description.servo.profile import Profile
from so101_description.servo.reading import Reading
from so101_hardware.guard.softest import softest_profile

SAMPLES = 100  # four seconds of the guard's slow steps
STILL_SPEED = 0.05  # [rad/s] under one count of the servo's speed
MOST_LOAD_FRICTION = 0.7  # of the drive; recordings of real arms show up to 0.69
GAP_NOISE = 0.02  # [rad] at rest, friction leaves the gap anywhere within about this
# How far each term of the gap may lie from the profile: the share of the links' weight, the
# payload [kg], the lead [s], friction with dead band [rad], inertia [s²], and load friction.
SPREAD = np.array([0.8, 0.2, 0.03, 0.02, 0.004, 0.15])
USUAL_LOAD_FRICTION = 0.2  # of the links' gap, where the profile itself has none
FIRST_SAMPLES = 3  # are never forgotten for a collision: a poor fit is better than none
HAND_LEVER = 0.1  # [m] the least at which a joint is taken to meet something
FORCE_SHARES = 0.6, 1.0  # of the softest gap, between which a fit is believed for the stiffness
SHORTEST_LEVER = 0.02  # [m] keeps the force estimate finite at singular poses
LEAST_SHARE, MOST_SHARE, MOST_PAYLOAD = 0.35, 3.0, 0.3  # what the published stiffnesses allow


class Carrying:
    """gap = share * G(q) / kp + payload * P(q) / kp + lead * v + inertia * a
          + (friction + load friction * |G(q)| / kp) * sign(v)

    Samples cost nothing to keep. They are fitted only when a hold needs them.
    """

    def __init__(self, profile: Profile, model: ArmModel) -> None:
        self.profile, joints = profile, profile.joints
        self._zero_error: Vector | None = None  # set where the profile is not the arm's own
        self._model, self._stiffness = model, joints.stiffness
        passed_on = 1.0 - np.minimum(joints.load_friction, MOST_LOAD_FRICTION)
        self.lifting_loss = 1.0 / passed_on  # the drive that it takes to give out a torque of 1
        lag = self.lifting_loss * joints.damping / joints.stiffness
        self.lead = lag + joints.dead_time  # [s] of gap per speed
        self.stiction = joints.friction / joints.stiffness + joints.dead_band  # [rad] of gap
        inertia = joints.inertia / joints.stiffness + self.lead * joints.dead_time
        motion = [self.lead[ARM].mean(), self.stiction[ARM].mean(), inertia[ARM].mean()]
        load_friction = joints.load_friction[ARM].mean() or USUAL_LOAD_FRICTION
        self._share = 0.0 if profile.settings.i else 1.0  # a servo's integrator takes the weight
        self._prior = np.array([self._share, self._share * profile.payload, *motion, load_friction])
        self._fit = self._prior
        self._samples: deque[Reading] = deque(maxlen=SAMPLES)

    @classmethod
    def unprofiled(cls, profile: Profile, model: ArmModel) -> "Carrying":
        """One that takes nothing from `profile` but the supply and the servos' settings."""
        carrying = cls(softest_profile(profile), model)
        carrying._zero_error = profile.zero_correction
        return carrying

    def add(self, reading: Reading) -> None:
        """Keep a sample of an arm that touches nothing. A folded one lies on itself."""
        if not is_folded(reading.position):
            self._samples.append(reading)

    def fit(self, until: float) -> None:
        """Learn from the samples up to a time [s], and forget the later ones."""
        while len(self._samples) > FIRST_SAMPLES and self._samples[-1].time > until:
            self._samples.pop()
        if not self._samples:
            return
        time = np.array([sample.time for sample in self._samples])[:, None]
        gap = np.array([sample.goal - sample.position for sample in self._samples])
        speed = np.array([sample.velocity for sample in self._samples])
        weights = np.array([self.weights(sample.position) for sample in self._samples])
        sliding = np.sign(speed) * (np.abs(speed) > STILL_SPEED)
        change = np.zeros_like(speed)
        change[:-1] = np.diff(speed, axis=0) / np.maximum(np.diff(time, axis=0), 1e-3)
        links, payload = weights[:, 0], weights[:, 1]
        terms = np.stack([links, payload, speed, sliding, change, sliding * np.abs(links)], axis=-1)
        age = time[-1] - time  # a payload comes and goes, so recent samples count for more
        noise = GAP_NOISE * (1.0 + np.abs(speed) + 0.1 * np.abs(change)) * (1.0 + 2.0 * age)
        rows = (terms * SPREAD / noise[..., None])[:, ARM].reshape(-1, len(SPREAD))
        misfit = ((gap - terms @ self._prior) / noise)[:, ARM].ravel()
        step = np.linalg.solve(rows.T @ rows + np.eye(len(SPREAD)), rows.T @ misfit)
        self._fit = self._prior + SPREAD * step

    def gap(self, position: Vector) -> Vector:
        """[rad] that carries the arm at rest there, as of the last fit. None for the jaw."""
        links, payload = self.weights(position)
        least, most = _bounds(links, payload, self._share)
        gap = np.minimum(np.maximum(self._fit[0] * links + self._fit[1] * payload, least), most)
        gap[GRIPPER] = 0.0
        return gap

    @property
    def fitted_lead(self) -> float:
        """[s] of gap per speed, as of the last fit, within what servos are known to have."""
        return float(np.clip(self._fit[2], 0.4 * self._prior[2], 1.4 * self._prior[2]))

    def bounds(self, position: Vector) -> tuple[Vector, Vector]:
        """The least and most gap [rad] that any arm, with any payload, may need there."""
        return _bounds(*self.weights(position))

    def weights(self, position: Vector) -> tuple[Vector, Vector]:
        """The gaps [rad] that the profile gives for the links, and for a payload of 1 kg."""
        position = position if self._zero_error is None else position - self._zero_error
        return (
            self._model.gravity(position) / self._stiffness,
            self._model.payload_torque(position) / self._stiffness,
        )

    def within_force(self, goal: Vector, reading: Reading, budget: float) -> Vector:
        """Scale what a goal adds to weight, speed and friction to `budget` [N] at the tool."""
        position = reading.position
        extra = goal - position - self.gap(position) - self.lead * reading.velocity
        pushing = extra - np.minimum(np.maximum(extra, -self.stiction), self.stiction)
        pushing[GRIPPER] = 0.0
        lever = self._model.tool_jacobian(position)[:3]
        inverse = lever @ lever.T + SHORTEST_LEVER**2 * np.eye(3)
        force = np.linalg.norm(np.linalg.solve(inverse, lever @ (self._stiffness * pushing)))
        return goal if force <= budget else goal - pushing * (1.0 - budget / force)

    def pushing_gap(self, position: Vector, force: float) -> Vector:
        """[rad] with which each joint alone makes `force` [N] at the tool, as of the last fit."""
        levers = np.linalg.norm(self._model.tool_jacobian(position)[:3], axis=0)
        share = min(max(self._fit[0], FORCE_SHARES[0]), FORCE_SHARES[1])
        return force * np.maximum(levers, HAND_LEVER) * share / self._stiffness


def _bounds(links: Vector, payload: Vector, share: float = 1.0) -> tuple[Vector, Vector]:
    ends = LEAST_SHARE * share * links, MOST_SHARE * (links + MOST_PAYLOAD * payload)
    return np.minimum(*ends), np.maximum(*ends)
