"""The agents that choose their pulls by cost."""

import math

import numpy as np
import pytest

from bestarm_gym import Problem, Sample, evaluate, get_agent
from bestarm_gym.protocol.driver import drive
from bestarm_gym.sequential.engine import binding

GEOMETRIC = {
    "means": (0.9 * 9 ** (-np.arange(256) / 255)).tolist(),
    "noise": "bernoulli",
    "costs": [0.1] * 128 + [0.9] * 128,
    "budget": 1500,
}


def test_rationed_halving_succeeds_as_often_as_in_its_authors_records():
    result = evaluate("rationed-halving", "custom", GEOMETRIC, episodes=500)
    standard_error = math.hypot(0.015, math.sqrt(0.676 * 0.324 / 500))
    assert abs(result.success_rate - 0.676) < 3 * standard_error
    assert result.to_frame()["cost"].between(1500 - 0.9, 1500).all()


def test_rationed_halving_pulls_in_turn_until_each_ration_is_spent():
    arguments = {"means": [9, 0, 6, 3], "costs": [1, 2, 0.5, 1], "budget": 24, "shuffle": False}
    result = evaluate("rationed-halving", "custom", arguments, episodes=1)
    # Up to 12 − 2: two cycles and arm 0. Up to 24 − 2: eight cycles of arms 0 and 2.
    assert np.allclose(result.allocation * result.mean_pulls, [11, 2, 10, 2])


THREE = {"means": [1.5, 1, 0.5], "sigma": 1, "costs": [1, 0.1, 0.01]}


def test_chernoff_overlap_costs_what_a_plain_version_does():
    agent = get_agent("chernoff-overlap", threshold="heuristic")
    costs = evaluate(agent, "custom", {**THREE, "delta": 1e-6}, episodes=4000).to_frame()["cost"]
    assert abs(costs.mean() - 220) < 3 * math.hypot(1, costs.sem())


@pytest.mark.parametrize("means", [[0, 0, 0, -0.21], [0, -0.12, -0.24, -0.36]])
def test_chernoff_overlap_ends_on_ties_and_loses_no_more_than_the_slack(means):
    arguments = {"means": means, "costs": [9, 1, 0.1, 0.01], "epsilon": 0.2}
    result = evaluate("chernoff-overlap", "custom", arguments, episodes=100)
    assert (result.guarantee, result.unfinished, result.verdict) == ("proven", 0, "kept")


def test_an_arm_that_overlap_dropped_by_the_slack_returns_under_a_new_leader(monkeypatch):
    """Arm 1 is just behind arm 0. Arm 2 makes up for a bad first reward, and leads from its 7th."""
    monkeypatch.setattr(binding, "DISABLED", True)  # to compile would take longer than to play
    problem = Problem(3, delta=0.1, epsilon=0.5, sigma=0.5, costs=[1, 1, 400])
    search = get_agent("chernoff-overlap")(problem, np.random.default_rng(0))
    pulled = []

    def reward(pull):
        pulled.append(pull.arms)
        if pull.arms == 2:
            return Sample(-0.055 if pulled.count(2) == 1 else 0.01)
        return Sample(-0.01 * pull.arms)

    assert drive(search, reward) == 2
    takeover = np.flatnonzero(np.equal(pulled, 2))[6]
    assert 1 not in pulled[takeover - 20 : takeover]
    assert 1 in pulled[takeover:]


def test_track_and_stop_tracks_the_published_shares_in_cost():
    arguments = {**THREE, "delta": 1e-300}
    aware = evaluate(get_agent("track-and-stop", cost_aware=True), "custom", arguments, episodes=10)
    blind = evaluate("track-and-stop", "custom", arguments, episodes=10)
    assert aware.allocation == pytest.approx([0.227, 0.719, 0.053], abs=0.01)
    assert aware.mean_cost < blind.mean_cost


@pytest.mark.parametrize("k", [1, 2])
def test_ugape_under_a_budget_follows_a_plain_version(k):
    means = np.array([0.5, 0.4, 0.3, 0.2, 0.0])
    asked = {} if k == 1 else {"question": "top-k", "k": k}
    problem = Problem(5, budget=80, sigma=0.5, **asked)
    differs_from_the_last_j = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        search = get_agent("ugape", a=0.5)(problem, rng)
        counts = np.zeros(5)
        sums = np.zeros(5)
        history = []
        arm = next(search).arms
        for pull in range(1, 81):
            reward = rng.normal(means[arm], 0.5)
            counts[arm] += 1
            sums[arm] += reward
            try:
                arm = search.send(Sample(reward)).arms
            except StopIteration as stop:
                answer = np.ravel(stop.value)
            if pull < 5:
                continue
            upper = sums / counts + np.sqrt(0.5 / counts)
            lower = sums / counts - np.sqrt(0.5 / counts)
            index = np.array([np.sort(np.delete(upper, one))[-k] for one in range(5)]) - lower
            j, others = np.split(index.argsort(), [k])
            history.append((index[j].max(), sorted(j)))
            pair = [j[lower[j].argmin()], others[upper[others].argmax()]]
            assert pull == 80 or (arm in pair and counts[arm] == counts[pair].min())
        assert sorted(answer) == min(history)[1]
        differs_from_the_last_j += min(history)[1] != history[-1][1]
    assert differs_from_the_last_j
