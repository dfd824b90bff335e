"""Steps a second of 1,024 copies of a 10-arm environment, as ratios in one run.

    python benchmarks/vector.py

Actions are random, and the time includes every reset. The targets are 1.5 times CartPole's native
vector form and 30 times `SyncVectorEnv` over our single environment.
"""

import time

import gymnasium as gym
import numpy as np

COPIES = 1024
ROUNDS = 15  # each side is timed in turn, and its best round counts
ALPHA = "bestarm_gym:BestArm/Alpha-v0"
CASES = {
    "defaults (mode=stop)": {},
    "budget=60 mode=sample": {"budget": 60, "mode": "sample"},
    "mode=sample (GLR test)": {"mode": "sample"},
    "mode=answer": {"mode": "answer"},
    "budget=60 mode=sample observation=features": {
        "budget": 60,
        "mode": "sample",
        "observation": "features",
    },
}


def steps_a_second(envs: gym.vector.VectorEnv, steps: int) -> float:
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(steps, COPIES))
    envs.reset(seed=0)
    envs.step(actions[0])  # compiles
    start = time.process_time()
    for row in actions:
        envs.step(row)
    return steps * COPIES / (time.process_time() - start)


def main() -> None:
    cartpole = gym.make_vec("CartPole-v1", COPIES)
    print(f"{'':44}{'steps/s':>12}{'× CartPole':>12}{'× Sync':>9}")
    for name, arguments in CASES.items():
        native = gym.make_vec(ALPHA, COPIES, **arguments)
        sync = gym.make_vec(ALPHA, COPIES, vectorization_mode="sync", **arguments)
        rounds = [
            (steps_a_second(native, 1200), steps_a_second(cartpole, 1200)) for _ in range(ROUNDS)
        ]
        ours, theirs = np.max(rounds, axis=0)
        singles = steps_a_second(sync, 60)
        print(f"{name:44}{ours:12,.0f}{ours / theirs:12.2f}{ours / singles:9.0f}")


if __name__ == "__main__":
    main()
