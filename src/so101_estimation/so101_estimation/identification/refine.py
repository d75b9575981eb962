"""Minimising the simulated error: Levenberg-Marquardt with a robust loss, bounds and a prior.

Each joint depends on few of the unknowns, so its normal equations are summed directly. A general
solver would factor a dense Jacobian of some 100 000 rows at every step.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from so101_description.robot import TICK, Mask, Matrix, Vector
from so101_estimation.identification.samples import Samples
from so101_estimation.identification.unknowns import PAYLOAD, SIZE, Prior, acting_on, to_variants

MAX_ITERATIONS = 20
# Errors that look like white noise still hide the model's own, so this many rows count as one.
LEAST_RUN = 8.0
LOCAL = 0.5  # how far a stretch's own error sets its weight; at 1, what fits badly is given up
OUTLIER = 3.0  # typical errors at which Cauchy's loss halves a row's weight
LEAST_ERROR = 0.4 * TICK  # [rad] a little over the error of rounding
# Relative falls of the cost that are not worth another step: while comparing models, and at last.
ROUGHLY, FINELY = 0.002, 0.0001

Errors: TypeAlias = dict[int, Vector]  # by joint, at every row


class FitNoise(NamedTuple):
    """One joint's errors: their typical size [rad] around each row, and rows per independent one.

    The size varies, as a real arm rings and rattles in fast motion. With one size for all rows,
    that motion would decide the friction, which slow motion shows far better.
    """

    size: Vector
    run: float

    @classmethod
    def of(cls, error: Vector, samples: Samples, joint: int) -> "FitNoise":
        scored, size = samples.scored[:, joint], np.full(len(error), LEAST_ERROR)
        for rows in samples.stretches:
            if (here := np.abs(error[rows][scored[rows]])).size:
                size[rows] = max(np.quantile(here, 0.8) / 1.28, LEAST_ERROR)  # 1.28 for a normal
        size = size**LOCAL * np.median(size[scored]) ** (1.0 - LOCAL)
        tamed = scored * error / size / (1.0 + (error / (OUTLIER * size)) ** 2)
        run = np.sum(np.bincount(samples.block, tamed) ** 2) / max(np.sum(tamed**2), 1e-18)
        return cls(size, max(float(run), LEAST_RUN))

    def losses(self, error: Vector) -> Vector:
        """Cauchy's loss, which is the squared error in units of `size` while that is small."""
        return OUTLIER**2 * np.log1p((error / (OUTLIER * self.size)) ** 2)

    def weights(self, error: Vector) -> Vector:
        return 1.0 / (self.run * (self.size**2 + (error / OUTLIER) ** 2))


@dataclass(frozen=True)
class Solution:
    x: Vector
    free: Mask
    information: Matrix  # of the data alone, over all unknowns
    covariance: Matrix  # with the prior; zero for unknowns that were not free

    @property
    def sigma(self) -> Vector:
        return np.sqrt(self.covariance.diagonal())


def errors_at(samples: Samples, x: Vector) -> Errors:
    """The simulated error of each joint that is being fitted, at every row."""
    return {
        joint: samples.errors(joint, to_variants(x[None, acting_on(joint)]))[:, 0]
        for joint in samples.joints
    }


def refine(
    samples: Samples,
    prior: Prior,
    start: Vector,
    free: Mask,
    rows: Mask,
    tolerance: float = ROUGHLY,
    patience: int = 0,
) -> Solution:
    """Improve the `free` entries of `start` on `rows`.

    It stops once more than `patience` steps in a row lower the cost by less than `tolerance`.
    """
    used = {joint: samples.scored[:, joint] & rows for joint in samples.joints}
    used = {joint: mask for joint, mask in used.items() if mask.any()}
    x, precision, damping = start.copy(), prior.precision(free), 1e-3
    errors, stalls = errors_at(samples, x), 0
    for _ in range(MAX_ITERATIONS):
        noise = {joint: FitNoise.of(errors[joint], samples, joint) for joint in used}
        information, by_block = _linearise(samples, prior, x, free, used, noise)
        curvature = information[np.ix_(free, free)] + precision
        slope = by_block.sum(axis=0)[free] + precision @ (x - prior.mean)[free]
        cost = _Cost(prior, free, precision, used, noise)
        before = after = cost(x, errors)
        for _ in range(4):
            trial = x.copy()
            room = (prior.lower - x)[free], (prior.upper - x)[free]
            trial[free] += _bounded_step(curvature, slope, damping, room)
            trial, trial_errors = cost.best_of((x, errors), (trial, errors_at(samples, trial)))
            if (trial_cost := cost(trial, trial_errors)) < before:
                x, errors, after, damping = trial, trial_errors, trial_cost, damping / 5
                break
            damping = max(8 * damping, 0.01)
        stalls = stalls + 1 if before - after < tolerance * before else 0
        if stalls > patience:
            break
    # The usual covariance, widened by how much the blocks of time disagree with each other.
    inverse, pulls = np.linalg.inv(curvature), by_block[:, free]
    covariance = np.zeros((SIZE, SIZE))
    covariance[np.ix_(free, free)] = inverse + inverse @ pulls.T @ pulls @ inverse
    return Solution(x, free, information, covariance)


@dataclass(frozen=True)
class _Cost:
    prior: Prior
    free: Mask
    precision: Matrix
    used: dict[int, Mask]
    noise: dict[int, FitNoise]

    def __call__(self, x: Vector, errors: Errors) -> float:
        return self._of_prior(x) + sum(self._of_joint(joint, errors) for joint in self.used)

    def best_of(
        self, old: tuple[Vector, Errors], new: tuple[Vector, Errors]
    ) -> tuple[Vector, Errors]:
        """`new`, with `old` for each joint that it made worse: one's sticking must not stop all."""
        (x, errors), (old_x, old_errors) = new, old
        for joint in () if self.free[PAYLOAD:].any() else self.used:
            undone = x.copy()
            undone[acting_on(joint)] = old_x[acting_on(joint)]
            gain = self._of_joint(joint, errors) - self._of_joint(joint, old_errors)
            if gain + self._of_prior(x) - self._of_prior(undone) > 0.0:
                x, errors = undone, {**errors, joint: old_errors[joint]}
        return x, errors

    def _of_joint(self, joint: int, errors: Errors) -> float:
        noise = self.noise[joint]
        return float(noise.losses(errors[joint])[self.used[joint]].sum()) / noise.run

    def _of_prior(self, x: Vector) -> float:
        away = (x - self.prior.mean)[self.free]
        return float(away @ self.precision @ away)


def _linearise(
    samples: Samples,
    prior: Prior,
    x: Vector,
    free: Mask,
    used: dict[int, Mask],
    noise: dict[int, FitNoise],
) -> tuple[Matrix, Matrix]:
    """Gauss-Newton's matrix, and half the cost's gradient from each block of time."""
    information = np.zeros((SIZE, SIZE))
    by_block = np.zeros((samples.block[-1] + 1, SIZE))
    for joint, mask in used.items():
        acting = acting_on(joint)
        varied = free[acting]
        which, nudges = acting[varied], np.eye(len(acting))[varied]
        up, down = (
            np.minimum(prior.step, room)[which] for room in (prior.upper - x, x - prior.lower)
        )
        nudges = np.vstack([np.zeros(len(acting)), up[:, None] * nudges, -down[:, None] * nudges])
        errors = samples.errors(joint, to_variants(x[acting] + nudges))
        weights, errors = noise[joint].weights(errors[:, 0])[mask], errors[mask]
        jacobian = np.subtract(*np.hsplit(errors[:, 1:], 2)) / (up + down)
        weighted = jacobian * weights[:, None]
        information[np.ix_(which, which)] += weighted.T @ jacobian
        blocks, firsts = np.unique(samples.block[mask], return_index=True)
        by_block[np.ix_(blocks, which)] += np.add.reduceat(weighted * errors[:, :1], firsts)
    return information, by_block


def _bounded_step(
    curvature: Matrix, slope: Vector, damping: float, room: tuple[Vector, Vector]
) -> Vector:
    scale = np.sqrt(curvature.diagonal())
    root = cholesky(curvature / np.outer(scale, scale) + damping * np.eye(len(scale)))
    wanted = -solve_triangular(root, slope / scale, trans="T")
    return lsq_linear(root, wanted, (room[0] * scale, room[1] * scale), "bvls").x / scale
