"""Which guess stands at a checkpoint, and each arm's share of the pulls."""

import gymnasium as gym
import numpy as np
import pytest

from bestarm_gym import InputError, Policy, Pull, evaluate
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.bandit import Bandit

EXACT = {"means": [3, 2, 0], "sigma": 1e-9}


def test_a_batch_counts_the_guess_made_before_it():
    task = make_task("custom", {**EXACT, "shuffle": False, "checkpoints": [4, 10, 11, 12, 20, 99]})
    bandit = Bandit(task, 0, 0)
    bandit.fulfil(Pull([1, 2], 5, guess=2))  # passes 4, and ends at 10
    bandit.fulfil(Pull(0, 1))  # at 10 the empirical best is arm 1
    bandit.fulfil(Pull(1, 1))  # at 11 it is arm 0
    bandit.fulfil(Pull([1], 8, guess=2))  # passes 12, and ends at 20
    bandit.answer(1)
    row = bandit.record(0)
    assert np.frombuffer(row.regrets).tolist() == [3, 1, 0, 3, 1, 1]
    assert np.frombuffer(row.counts, np.int64).tolist() == [1, 14, 5]


@pytest.mark.filterwarnings("ignore:.*gave no answer")
@pytest.mark.parametrize("warm_start", [False, True])
@pytest.mark.parametrize("last", [5, 8, 9])
def test_a_batched_policy_has_the_curve_of_a_single_one(last, warm_start):
    def act(seen):
        """Pulls in turn, and answers arm 0 after `last` pulls, which may be past the budget."""
        counts = seen[..., 4:]
        return np.where(counts.sum(axis=-1) < last, counts.argmin(axis=-1), 4)[()]

    problem = {"means": [1, 0, 0, 0], "mode": "answer", "budget": 8, "warm_start": warm_start}
    problem["checkpoints"] = [2, 4, 5, 8]
    single, batched = (
        evaluate(Policy(act, batched=batched), "custom", problem, episodes=5).curve()
        for batched in (False, True)
    )
    assert single.equals(batched)


def test_counts_are_in_the_order_before_shuffling():
    for episode in range(5):
        bandit = Bandit(make_task("custom", EXACT), 0, episode)
        bandit.pull([0, 1, 2], bandit.instance.means.astype(int))
        assert np.frombuffer(bandit.record(0).counts, np.int64).tolist() == [3, 2, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"checkpoints": [0]}, "whole number from 1"),
        ({"checkpoints": [5, 11], "budget": 10}, "within the budget"),
        ({"checkpoints": 10, "max_pulls": 10}, "give a budget"),
        ({"checkpoints": range(1, 10**9)}, "10,000 at most"),
    ],
)
def test_checkpoints_that_cannot_be_met_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        make_task("alpha", arguments)


@pytest.mark.parametrize("form", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("mode", list(gym.vector.AutoresetMode))
def test_reveal_gives_the_means_of_the_episode_that_ended(mode, form):
    chosen = {"autoreset_mode": mode}
    chosen = {"vector_kwargs": chosen} if form == "sync" else chosen
    envs = gym.make_vec("bestarm_gym:BestArm/Custom-v0", 2, form, reveal=True, **EXACT, **chosen)
    envs.reset(seed=0)
    for arm in range(3):
        seen, *_, info = envs.step(np.array([arm, arm]))
        assert info["_means"].all()
    info = envs.step(np.array([3, 0]))[4]
    info = info.get("final_info", info)
    assert info["_means"][0]
    np.testing.assert_allclose(info["means"][0], seen[0, :3], atol=1e-6)
