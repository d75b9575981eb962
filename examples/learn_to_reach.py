"""Learn to reach in `so101/Reach-v0`, by random search over a linear policy. It needs Gymnasium.

Give a serial port as the argument, and what was learnt then runs three times on that arm.
"""

import sys

import gymnasium
import numpy as np

import so101.gym  # noqa: F401 (this registers the environments)


def episode(env: gymnasium.Env, weights: np.ndarray, seed: int) -> tuple[float, float]:
    """The sum of the rewards, and how far [m] from its point the tool ends."""
    observation, _ = env.reset(seed=seed)
    total, over = 0.0, False
    while not over:
        to_point, pan = observation[-3:], observation[0]
        ahead = np.array([[np.cos(pan), -np.sin(pan), 0], [np.sin(pan), np.cos(pan), 0], [0, 0, 1]])
        action = np.tanh(weights @ ahead @ to_point / 0.1)
        observation, reward, _, over, _ = env.step(action)
        total += float(reward)
    return total, float(np.linalg.norm(observation[-3:]))


def report(name: str, env: gymnasium.Env, weights: np.ndarray, episodes: int = 20) -> float:
    distance = np.median([episode(env, weights, 1000 + seed)[1] for seed in range(episodes)])
    print(f"{name}: the tool ends {1000 * distance:.0f} mm from its point")
    return float(distance)


env, random = gymnasium.make("so101/Reach-v0"), np.random.default_rng(0)  # a new arm each episode
weights = np.zeros((6, 3))
before = report("Before learning", env, weights)
for turn in range(30):
    tries = random.normal(size=(6, *weights.shape))
    rewards = np.array(
        [[episode(env, weights + 0.2 * way * one, turn)[0] for way in (1, -1)] for one in tries]
    )
    better = (rewards[:, 0] - rewards[:, 1]) / rewards.std()
    weights += 0.1 * np.tensordot(better, tries, 1) / len(tries)
after = report("After learning", env, weights)

if __name__ == "__main__" and len(sys.argv) > 1:
    with gymnasium.make("so101/Reach-v0", port=sys.argv[1]) as arm:
        report("On the arm", arm, weights, episodes=3)
