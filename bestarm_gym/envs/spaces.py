"""The action and observation spaces of each mode."""

from typing import Any

import numpy as np
from gymnasium import spaces

from bestarm_gym.checks import MAX_PULLS
from bestarm_gym.task import Task

# The checkers warn of infinite bounds, and tight ones would give the means away.
_LARGEST = float(np.finfo(np.float32).max)


def action_space(task: Task) -> spaces.Space[Any]:
    n_arms, settings = task.family.n_arms, task.settings
    if settings.mode == "batch":
        # One action sampled from the space must stay under 2^62 pulls. Larger ones are taken too.
        most = settings.budget or MAX_PULLS // n_arms - 1
        pulls = spaces.MultiDiscrete(np.full(n_arms, most + 1))
        return spaces.Dict(pulls=pulls, answer=spaces.Discrete(n_arms + 1))
    sizes = {"sample": n_arms, "stop": n_arms + 1, "answer": 2 * n_arms}
    return spaces.Discrete(sizes[settings.mode])


def observation_space(task: Task) -> spaces.Space[Any]:
    n_arms = task.family.n_arms
    if task.settings.mode == "batch":
        return spaces.Dict(
            counts=spaces.Box(0, MAX_PULLS, (n_arms,), np.int64),
            means=spaces.Box(-_LARGEST, _LARGEST, (n_arms,), np.float64),
        )
    low = np.repeat(np.array([-_LARGEST, 0], np.float32), n_arms)
    high = np.repeat(np.array([_LARGEST, MAX_PULLS], np.float32), n_arms)
    return spaces.Box(low, high)
