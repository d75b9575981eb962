"""Smooth noise, drawn once: drawing it takes ten times as long as rolling it out."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from so101_description.robot import Matrix

Floats: TypeAlias = NDArray[np.float32]

BANKS = 8  # sets of samples, used in turn
SIZE_RANGE = 50.0  # from the largest sample to the smallest
BUMPS = 2  # in each sample


class Perturbations(NamedTuple):
    """Sample k is `kept[k] * plan + scale * noise[:, k]`, in offsets from the nominal goals."""

    kept: Floats  # (samples,)
    noise: Floats  # (steps, samples)


def bumps(rng: Generator, count: int, steps: int, reach: Matrix | float) -> Matrix:
    """(count, steps): bell curves of height 1, centred within the first `reach` steps."""
    centre = rng.uniform(-0.1, 1.0, (count, 1)) * reach
    width = np.maximum(rng.uniform(0.1, 0.5, (count, 1)) * reach, 0.7)
    return np.exp(-0.5 * np.minimum(np.square((np.arange(steps) - centre) / width), 80.0))


def log_uniform(rng: Generator, low: float, high: float, count: int) -> Matrix:
    """(count, 1)."""
    return np.exp(rng.uniform(np.log(low), np.log(high), (count, 1)))


def draw_samples(count: int, steps: int) -> list[Perturbations]:
    """Banks of `count` samples, in opposite pairs, of many sizes and lengths.

    Short ones at the start refine the next goals, and long ones reshape the whole plan. The first
    sample is the last plan as it stands, and the second the nominal goals alone.
    """
    rng, pairs = np.random.default_rng(0), (count + 1) // 2
    banks = []
    for _ in range(BANKS):
        reach = log_uniform(rng, min(3.0, steps), steps, pairs)
        noise = sum(
            rng.normal(size=(pairs, 1)) * bumps(rng, pairs, steps, reach) for _ in range(BUMPS)
        )
        noise *= log_uniform(rng, 1.0 / SIZE_RANGE, 1.0, pairs)
        noise = np.stack([noise, -noise], axis=1).reshape(-1, steps)[:count]
        kept = np.where(rng.random(count) < 0.25, rng.uniform(0.0, 1.2, count), 1.0)
        noise[:2], kept[:2] = 0.0, (1.0, 0.0)
        noise[np.abs(noise) < 1e-6] = 0.0  # their squares would be denormal, which is slow
        banks.append(
            Perturbations(kept.astype(np.float32), np.ascontiguousarray(noise.T, np.float32))
        )
    return banks
