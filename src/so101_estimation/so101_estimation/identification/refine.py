"""Minimising the simulated error: Levenberg-Marquardt with a robust loss, bounds and a prior.

Each joint depends on few of the unknowns, so its normal equations are summed directly. A general
solver would factor a dense Jacobian of some 100 000 rows at every step.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from so101_description.joints import TICK, Mask, Matrix, Vector
from so101_estimation.identification.samples import Samples
from so101_estimation.identification.unknowns import SIZE, Prior, acting_on, to_variants

OUTLIER = 3.0  # typical errors at which Cauchy's loss halves a row's weight
LEAST_ERROR = 0.4 * TICK  # [rad] a little over the error of rounding
CONVERGED = 0.002  # relative fall of the cost that is not worth another step


class Noise(NamedTuple):
    """One joint's errors: their typical size [rad], and the rows per independent one."""

    size: float
    run: float

    @classmethod
    def of(cls, error: Vector, block: Vector) -> "Noise":
        size = max(float(np.quantile(np.abs(error), 0.8)) / 1.28, LEAST_ERROR)  # 1.28: a normal's
        tamed = error / (1.0 + (error / (OUTLIER * size)) ** 2)
        run = np.sum(np.bincount(block, tamed) ** 2) / max(np.sum(tamed**2), 1e-18)
        return cls(size, max(float(run), 1.0))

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


def errors_at(samples: Samples, x: Vector) -> dict[int, Vector]:
    """The simulated error of each joint that is being fitted, at every row."""
    return {
        joint: samples.errors(joint, to_variants(x[None, acting_on(joint)]))[:, 0]
        for joint in samples.joints
    }


def refine(
    samples: Samples, prior: Prior, start: Vector, free: Mask, rows: Mask, iterations: int = 12
) -> Solution:
    """Improve the `free` entries of `start` on `rows`."""
    used = {joint: samples.scored[:, joint] & rows for joint in samples.joints}
    used = {joint: mask for joint, mask in used.items() if mask.any()}
    x, precision, damping = start.copy(), prior.precision(free), 1e-3

    def cost(x: Vector, errors: dict[int, Vector]) -> float:
        away = (x - prior.mean)[free]
        data = sum(noise[j].losses(errors[j][used[j]]).sum() / noise[j].run for j in used)
        return data + away @ precision @ away

    errors = errors_at(samples, x)
    for _ in range(iterations):
        noise = {j: Noise.of(errors[j][mask], samples.block[mask]) for j, mask in used.items()}
        information, by_block = _linearise(samples, prior, x, free, used, noise)
        curvature = information[np.ix_(free, free)] + precision
        slope = by_block.sum(axis=0)[free] + precision @ (x - prior.mean)[free]
        before = after = cost(x, errors)
        for _ in range(4):
            trial = x.copy()
            room = (prior.lower - x)[free], (prior.upper - x)[free]
            trial[free] += _bounded_step(curvature, slope, damping, room)
            trial_errors = errors_at(samples, trial)
            if (trial_cost := cost(trial, trial_errors)) < before:
                x, errors, after, damping = trial, trial_errors, trial_cost, damping / 5
                break
            damping = max(8 * damping, 0.01)
        if before - after < CONVERGED * before:
            break
    # A sandwich over blocks of time, as neighbouring rows share their errors.
    inverse, pulls = np.linalg.inv(curvature), by_block[:, free]
    covariance = np.zeros((SIZE, SIZE))
    covariance[np.ix_(free, free)] = inverse @ (pulls.T @ pulls + precision) @ inverse
    return Solution(x, free, information, covariance)


def _linearise(
    samples: Samples,
    prior: Prior,
    x: Vector,
    free: Mask,
    used: dict[int, Mask],
    noise: dict[int, Noise],
) -> tuple[Matrix, Matrix]:
    """Gauss-Newton's matrix, and half the cost's gradient from each block of time."""
    information = np.zeros((SIZE, SIZE))
    by_block = np.zeros((samples.block[-1] + 1, SIZE))
    for joint, mask in used.items():
        acting = acting_on(joint)
        varied = free[acting]
        which, steps = acting[varied], prior.step[acting[varied]]
        nudges = np.vstack([np.zeros(len(acting)), np.diag(prior.step[acting])[varied]])
        errors = samples.errors(joint, to_variants(x[acting] + nudges))[mask]
        jacobian = (errors[:, 1:] - errors[:, :1]) / steps
        weighted = jacobian * noise[joint].weights(errors[:, 0])[:, None]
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
