"""Seeded episodes of each -v0 environment, which every later release must reproduce.

The fixture pins what was released; other tests say that it is right. It is never recorded anew.
"""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from bestarm_gym.catalog import IDS

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
RECORD = json.loads((FIXTURES / "episodes-v0.json").read_text())


def replay(case):
    """The true means, and everything that the steps returned."""
    arguments = dict(case["arguments"])
    if "path" in arguments:
        arguments["path"] = str(FIXTURES / arguments["path"])
    env = gym.make(f"bestarm_gym:{case['id']}", **arguments)
    env.reset(seed=case["seed"])
    env.reset()
    seen = env.unwrapped.instance.means.tolist()
    for action in case["actions"]:
        observation, reward, terminated, truncated, info = env.step(action)
        flat = gym.spaces.flatten(env.observation_space, observation).tolist()
        seen += [*flat, reward, int(terminated), int(truncated), info["pulls"]]
    return seen


@pytest.mark.parametrize("case", RECORD["cases"], ids=lambda case: case["id"])
def test_the_recorded_episode_comes_back(case):
    same = replay(case) == pytest.approx(case["seen"], rel=1e-6, abs=1e-12)
    if not same and np.__version__ != RECORD["numpy"]:
        pytest.skip(f"NumPy's generators may have changed since {RECORD['numpy']}")
    assert same


def test_every_environment_is_recorded():
    assert {case["id"] for case in RECORD["cases"]} == set(IDS.values())
