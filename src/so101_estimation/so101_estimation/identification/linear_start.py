"""A first estimate by linear least squares, which needs no starting point of its own."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.optimize import lsq_linear

from so101_description.robot import Vector
from so101_description.servo.simulation import mean_setpoints
from so101_estimation.identification.samples import Samples
from so101_estimation.identification.unknowns import Prior, entries

SMOOTHING = 0.025  # [s] standard deviation of the filter, which passes up to about 5 Hz
SLIDING_SPEED = 0.05  # [rad/s] slower rows may be stuck, and then obey no equation
DEAD_TIMES = np.arange(0.0, 0.1, 0.005)  # [s]
ROW_NOISE = 0.03  # [rad] a row's error, inflated as neighbours share theirs; weighs the prior
# Between the stock servo and the one that is furthest from it, so that either is within reach.
MIDWAY = {"load_friction": 0.3, "dead_band": 0.003}
LEFT_OUT = ("kick", "play", "gear_compliance", "cogging")  # until the data asks for them


def linear_start(samples: Samples, prior: Prior) -> Vector:
    """Solve  gap = lag v + inertia a + load / stiffness + drag sign(v)  for each joint.

    Both sides pass the same filter, which keeps the equation true while it removes the ticks'
    noise. The dead time is the one with the least residual; drag is friction and dead band.
    """
    x = prior.mean.copy()
    for name, value in MIDWAY.items():
        x[entries(name)] = value
    width = SMOOTHING / samples.period
    for joint in samples.joints:
        position, velocity, acceleration = (part[:, joint] for part in samples.motion)
        load = samples.load[:, joint] + samples.link_inertia[:, joint] * acceleration
        terms = np.column_stack([velocity, acceleration, load, np.sign(velocity)])
        sliding = samples.scored[:, joint] & (np.abs(velocity) > SLIDING_SPEED)
        rows = minimum_filter1d(sliding, 2 * round(width) + 1)
        if rows.sum() < 20:
            continue
        then = samples.clock[:, None] - DEAD_TIMES
        gaps = mean_setpoints(samples.integrals[joint], then, samples.period) - position[:, None]
        terms, gaps = (gaussian_filter1d(side, width, axis=0)[rows] for side in (terms, gaps))

        lag, inertia, stiffness, friction, band, delay = (
            entries(name)[joint]
            for name in ("damping", "inertia", "stiffness", "friction", "dead_band", "dead_time")
        )
        compliance, drag = np.exp(-x[stiffness]), x[friction] + x[band]
        mean = np.array([x[lag], x[inertia], compliance, drag])
        pull = ROW_NOISE / np.array([*prior.spread[[lag, inertia]], 0.5 * compliance, drag])
        matrix = np.vstack([terms, np.diag(pull)])
        solutions = [
            lsq_linear(matrix, np.concatenate([gap, pull * mean]), (0.25 * mean, 6 * mean), "bvls")
            for gap in gaps.T
        ]
        doubt = 0.5 * (ROW_NOISE * (DEAD_TIMES - x[delay]) / prior.spread[delay]) ** 2
        best = np.argmin(doubt + [solution.cost for solution in solutions])
        x[lag], x[inertia], compliance, found = solutions[best].x
        x[stiffness], x[delay] = -np.log(compliance), DEAD_TIMES[best]
        x[[friction, band]] *= found / drag
        x[[lag, inertia, friction]] *= 1.0 - x[entries("load_friction")[joint]]  # its share
    x = np.clip(x, prior.lower, prior.upper)
    for name in LEFT_OUT:
        x[entries(name)] = 0.0
    return x
