"""The compiled rules, held to the single environment step by step."""

import numpy as np
import pytest

from bestarm_gym.envs.env import BestArmEnv
from bestarm_gym.envs.vector import kernels, state
from bestarm_gym.envs.vector.copies import Copies
from bestarm_gym.envs.vector.side_by_side import draw_rewards, resets_of
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.bandit import Bandit
from bestarm_gym.episodes.catalog import IDS

FAMILIES = {
    "gaussian": ("alpha", {"n_arms": 4, "alpha": [0.1, 0.4], "offset": 2}),
    "unequal sigmas": ("custom", {"means": [1, 0.2, 0], "sigma": [0.1, 0.5, 0.3]}),
    "bernoulli": ("custom", {"means": [0.9, 0.3, 0.1], "noise": "bernoulli"}),
    "table": ("table", None),
    "drawn sigmas": ("uneven", {"offset": 1}),
    "own noise": ("bounded", {}),
    "items": ("items", {"n_items": 3}),
    "linear": ("linear", {"dimension": 3, "angle": 1.2, "theta": [1, -0.2, 0.3]}),
    "drawn linear": ("plane", {}),
}
SETTINGS = [
    {"mode": "sample"},
    {"mode": "sample", "threshold": "heuristic", "epsilon": 0.2, "observation": "features"},
    {"mode": "sample", "threshold": "heuristic", "warm_start": True, "shaping": 2},
    {"mode": "sample", "threshold": "mixture", "warm_start": True},
    {"mode": "sample", "budget": 9, "observation": "features", "shaping": 1},
    {"mode": "sample", "budget": 9, "max_pulls": 9, "warm_start": True},
    {"mode": "sample", "max_steps": 7, "warm_start": True, "shaping": 1},
    {"mode": "stop", "observation": "last", "epsilon": 0.7},
    {"mode": "stop", "budget": 8, "max_pulls": 6, "observation": "last", "warm_start": True},
    {"mode": "answer", "budget": 3, "shaping": 1, "pull_cost": 0.1},
    {"mode": "answer", "budget": 3, "max_steps": 3},
    {"mode": "sample", "question": "top-k", "k": 2, "epsilon": 0.3, "threshold": "heuristic"},
    {"mode": "sample", "question": "above", "level": 0.6, "epsilon": 0.2, "warm_start": True},
    {"mode": "sample", "threshold": "mixture", "epsilon": 0.2},
    {"mode": "stop", "question": "top-k", "k": 2, "observation": "features", "shaping": 1},
    {"mode": "stop", "question": "above", "level": 0.45, "observation": "features", "shaping": 1},
]


@pytest.fixture
def uncompiled(monkeypatch):
    """Runs the kernels as plain Python."""
    for name, function in vars(kernels).items():
        if hasattr(function, "py_func") and name != "question_in":
            monkeypatch.setattr(kernels, name, function.py_func)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("kind", FAMILIES)
def test_copies_do_what_the_single_environment_does(
    kind, settings, table_arguments, family, request
):
    if "linear" in kind and ("question" in settings or settings.get("threshold") == "mixture"):
        request.getfixturevalue("uncompiled")  # each of these would compile for many seconds
    name, arguments = FAMILIES[kind]
    env = name if name in IDS else family(name)
    task = make_task(env, {**(table_arguments if arguments is None else arguments), **settings})
    env, copies, row = BestArmEnv(task), Copies(task, 3), np.array([1])
    rng = np.random.default_rng(0)
    chances = np.where(np.arange(copies.n_actions) < copies.n_arms, 1, 0.3)
    for episode in range(3 if task.settings.tested else 12):
        observation, _ = env.reset(seed=5, options={"episode": episode})
        twin = Bandit(task, 5, episode)
        copies.start(row, resets_of(copies, [twin]))
        np.testing.assert_array_equal(copies.observe(row)[0], observation)

        while not env.bandit.status:
            np.testing.assert_array_equal(copies.action_masks(row)[0], env.action_masks())
            action = rng.choice(copies.n_actions, p=chances / chances.sum())
            observation, reward, terminated, truncated, info = env.step(action)
            actions = np.array([action])
            if copies.draws_in_python:
                variates = draw_rewards(copies, [None, twin], row, actions)
            else:
                variates = copies.draw_variates(twin.rng, 1)
            (own_reward,) = copies.step(row, actions, variates)
            status = copies.state.status[1]
            np.testing.assert_array_equal(copies.observe(row)[0], observation)
            assert observation in env.observation_space
            assert copies.state.pulls[1] == info["pulls"]
            assert (status != state.RUNNING) == (terminated or truncated)
            assert (status == state.CAPPED) == truncated
            assert (status == state.OVERSPENT) == info["failed"]
            means, counts = twin.feedback.estimate(env.arm_stats.means, env.arm_stats.counts)
            ties = len(set(zip(means.round(9), counts > 0, strict=True))) < copies.n_arms
            passed = task.settings.tested and info["pulls"] != task.caps.budget
            by_lot = terminated and ties and not passed and settings["mode"] != "answer"
            if not by_lot:
                assert (status == state.RIGHT) == info["is_success"]
                assert own_reward == pytest.approx(reward, abs=1e-12)
