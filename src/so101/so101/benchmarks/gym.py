"""What a step of each environment costs, against the bare `mj_step` calls within it.

python -m so101.benchmarks.gym
"""

import copy
from statistics import median
from time import perf_counter

import gymnasium
import mujoco
import numpy as np

import so101.gym  # noqa: F401
from so101.gym.arms import RATE
from so101_hardware.virtual.motor import STEP

EPISODES = 30


def costs(env: gymnasium.Env, seed: int) -> tuple[float, float, float]:
    """[s] of a reset, of a step, and of as many `mj_step` calls on copies of its states."""
    began = perf_counter()
    env.reset(seed=seed)
    reset, plant = perf_counter() - began, env.unwrapped.arm.arm._plant  # type: ignore[attr-defined]
    actions = np.random.default_rng(seed).uniform(-1.0, 1.0, (60, 6)).astype(np.float32)
    stepped, states = 0.0, []
    for action in actions:
        began = perf_counter()
        env.step(action)
        stepped += perf_counter() - began
        states.append(plant.data.qpos.copy())
    data, bare = copy.copy(plant.data), 0.0
    for state in states:
        data.qpos[:], data.qvel[:] = state, 0.0
        began = perf_counter()
        for _ in range(16):
            mujoco.mj_step(plant.model, data)
        bare += (perf_counter() - began) / (16 * STEP * RATE)
    return reset, stepped / len(actions), bare / len(actions)


if __name__ == "__main__":
    for name in ("so101/Reach-v0", "so101/Lift-v0"):
        env = gymnasium.make(name)
        runs = [costs(env, seed) for seed in range(EPISODES)]
        reset, step, bare = map(median, zip(*runs, strict=True))
        print(
            f"{name}: a step takes {1e6 * step:.0f} µs, and its mj_step calls {1e6 * bare:.0f}: "
            f"{step / bare:.2f} times. A reset takes {1000 * reset:.0f} ms"
        )
