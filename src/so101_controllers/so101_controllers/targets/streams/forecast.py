"""The curve through the latest samples, and on past them.

Each of a bank of models is ordinary kriging with the variogram l·sqrt(l² + τ²) - l² and a nugget:
the speed is correlated over about `l` seconds, and each sample has noise. That needs no even
spacing, and interpolates and extrapolates alike. The models are averaged by how well each has
foreseen the latest samples, so a smooth path is extrapolated far and a noisy one is filtered.
"""

from collections import deque

import numpy as np

from so101_description.robot import ARM, JOINT_COUNT, TICK, Mask, Matrix, Vector

# Tuned on seeds 100 and 101 of the benchmark's paths and on two teleoperated episodes. The optimum
# is flat.
WINDOW = 14  # samples
CORRELATION_TIMES = np.array([0.02, 0.06, 0.15, 0.35, 0.8])  # [s]
NOISE_TIMES = np.array([0.0001, 0.0006, 0.002, 0.006, 0.02])  # [s] noise over typical speed
MEMORY = 0.97  # share of a model's squared misses that is kept from one sample to the next
SHARPNESS = 8.0  # a model's weight is its squared misses to the minus this
PRIOR_MISS = 2.0 * TICK  # [rad] misses far below this tell no models apart

_L = CORRELATION_TIMES[:, None, None]
# Close samples are best foreseen by a model that falls short a dead time on, and passes on each
# step of an encoder. Only these may forecast from them.
_SMOOTH = np.outer(CORRELATION_TIMES >= 0.35, NOISE_TIMES >= 0.006)[..., None]


def _variogram(lag: Matrix) -> Matrix:
    return _L * np.sqrt(_L**2 + lag**2) - _L**2


class Forecast:
    """Add samples in the order of their times; then `at` answers for any time."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=WINDOW)
        self._rows = np.zeros((0, JOINT_COUNT))
        self._misses = np.zeros((len(CORRELATION_TIMES), len(NOISE_TIMES), JOINT_COUNT))
        self._coefficients = np.zeros((len(CORRELATION_TIMES), 1, JOINT_COUNT))

    @property
    def since(self) -> float:
        """[s] the time of the oldest sample that is kept."""
        return self._times[0]

    def clear(self) -> None:
        """Forget the samples, but not which models suit their source."""
        self._times.clear()
        self._rows = self._rows[:0]

    def add(self, time: float, position: Vector, leapt: Mask, dense: bool = False) -> None:
        """Take a sample. The joints that `leapt` are taken to have always been there."""
        self._times.append(time)
        self._rows = np.vstack([np.where(leapt, position, self._rows[1 - WINDOW :]), position])
        self._knots, count = np.array(self._times), len(self._times)
        system = np.ones((*self._misses.shape[:2], count + 1, count + 1))
        system[..., :-1, :-1] = _variogram(self._knots[:, None] - self._knots)[:, None]
        system[..., range(count), range(count)] = -(NOISE_TIMES[:, None] ** 2)
        system[..., -1, -1] = 0.0
        known = np.zeros((1, 1, count + 1, JOINT_COUNT + 1))
        known[..., :-1, :-1], known[..., -2, -1] = self._rows - position, 1.0
        solved = np.linalg.solve(system, known)
        if count > 2:  # kriging's leave-one-out identity: what each model missed this sample by
            missed = solved[..., -2, :-1] / solved[..., -2, -1:]
            self._misses = MEMORY * self._misses + missed**2
        self._coefficients = (self._weights(dense)[:, :, None] * solved[..., :-1]).sum(axis=1)

    def at(self, times: Vector) -> Matrix:
        """Position, velocity and acceleration, of shape (3, len(times), 6)."""
        lag = times[:, None] - self._knots
        root = np.sqrt(_L**2 + lag**2)
        bases = np.array([_L * root - _L**2, _L * lag / root, (_L / root) ** 3])
        curve = (bases @ self._coefficients[:, :-1]).sum(axis=1)
        curve[0] += self._rows[-1] + self._coefficients[:, -1].sum(axis=0)
        return curve

    def _weights(self, dense: bool) -> Matrix:
        # The joints share a source, so each one's misses say something about the others.
        misses = self._misses + self._misses[..., ARM].mean(axis=-1, keepdims=True) + PRIOR_MISS**2
        misses = np.where(_SMOOTH, misses, np.inf) if dense else misses
        weights = (misses / misses.min(axis=(0, 1))) ** -SHARPNESS
        return weights / weights.sum(axis=(0, 1))
