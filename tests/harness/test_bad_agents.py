import itertools
import os
import sys

import gymnasium as gym
import numpy as np
import pytest

from bestarm_gym import InputError, Policy, Pull, evaluate

pytestmark = pytest.mark.filterwarnings("ignore:.*gave no answer")


def asking(request, answer=0):
    def agent(problem, rng):
        yield request
        return answer

    return agent


@pytest.mark.parametrize(
    ("agent", "status", "reason"),
    [
        (asking(Pull(10)), "failed", "pulled arm 10"),
        (asking(Pull([0, -1])), "failed", "pulled arm -1"),
        (asking(Pull([0.0, 1.0])), "failed", "integers"),
        (asking(Pull(np.ones(10, bool))), "failed", "integers"),
        (asking(Pull([[0, 1]])), "failed", "flat"),
        (asking(Pull([0, 1], -2)), "failed", "negative"),
        (asking(Pull([0, 1], [1, -(10**30)])), "failed", "negative"),
        (asking(Pull([0, 1], 1.5)), "failed", "fractional"),
        (asking(Pull([0, 1], np.nan)), "failed", "whole numbers"),
        (asking(Pull([0, 1], [1, 2, 3])), "failed", "one for each arm"),
        (asking(Pull(np.arange(8), 2**61)), "unfinished", "2^62"),
        (asking(Pull(0, 10**40)), "unfinished", "2^62"),
        (asking(3), "failed", "must yield a Pull"),
        (asking(Pull(0), None), "failed", "no arm"),
        (asking(Pull(0), 1.0), "failed", "answered arm 1.0"),
        (asking(Pull(0), -1), "failed", "answered arm -1"),
        (lambda *_: 1 / 0, "failed", "ZeroDivisionError"),
        (lambda *_: sys.exit(), "failed", "SystemExit"),
        (Policy(lambda _: 11), "failed", "0 to 10"),
    ],
)
def test_a_mistake_loses_the_episode_and_five_end_the_run(agent, status, reason):
    with pytest.warns(UserWarning, match="not run further"):
        result = evaluate(agent, "alpha", episodes=1000)
    assert list(result.to_frame().status) == [status] * 5
    assert reason in result.first_reason
    assert (result.success_rate, result.error_rate, result.verdict) == (0, 1, "undecided")


def test_whole_floats_are_pulls():
    assert evaluate(asking(Pull([0, 1], np.ceil([1.5, 2.5]))), "alpha").mean_pulls == 5


@pytest.mark.parametrize(("times", "status"), [(5, "finished"), (6, "failed")])
def test_the_budget_is_a_hard_limit(times, status):
    frame = evaluate(asking(Pull([0, 1], times)), "alpha", {"budget": 11}, episodes=1).to_frame()
    assert (frame.status[0], frame.pulls[0]) == (status, 10 * (status == "finished"))


@pytest.mark.parametrize(
    ("pull", "arguments", "rounds"),
    [
        (Pull(0), {}, 200_001),
        (Pull([]), {"budget": 5}, 200_001),
        (Pull(np.arange(100_000), 0), {"n_arms": 100_000}, 2100),
        (Pull(np.arange(1000), 0), {"n_arms": 1000, "noise": "bernoulli"}, 40_020),
        (Pull(0, 2), {"max_steps": 7}, 7),
        (Pull(0, 2), {"max_pulls": 7}, 3),
    ],
)
def test_an_agent_that_never_stops_is_cut_off(pull, arguments, rounds):
    def endless(problem, rng):
        while True:
            yield pull

    frame = evaluate(endless, "alpha", arguments, episodes=1).to_frame()
    assert (frame.status[0], frame.rounds[0]) == ("unfinished", rounds)


def test_the_other_episodes_keep_their_results():
    def flaky(problem, rng):
        yield Pull(0)
        if rng.random() < 0.3:
            raise KeyError("oops")
        return 0

    result = evaluate(flaky, "alpha", episodes=400)
    assert abs(result.failed - 120) < 4 * (400 * 0.21) ** 0.5
    assert result.episodes == 400
    assert 'raise KeyError("oops")' in result.first_reason
    assert "generators.py" not in result.first_reason


def sometimes(misbehave):
    def agent(problem, rng):
        yield Pull(0)
        if rng.integers(4) == 0:
            misbehave()
        return 0

    return agent


def spin():
    while True:
        try:
            sum(range(1000))
        except Exception:
            continue


@pytest.mark.parametrize(
    ("misbehave", "episodes", "status", "reason"),
    [
        (lambda: os._exit(3), 14, "failed", "killed its worker"),
        (spin, 8, "unfinished", "Timed out after 0.5 s"),
        (lambda: sum(itertools.repeat(0)), 4, "unfinished", "Timed out after 0.5 s"),
    ],
)
def test_a_stuck_or_deadly_agent_loses_only_its_own_episodes(misbehave, episodes, status, reason):
    culprits = evaluate(sometimes(lambda: 1 / 0), "alpha", episodes=episodes).to_frame()
    expected = culprits.status.replace("failed", status)
    assert 0 < (expected == status).sum() < episodes
    result = evaluate(sometimes(misbehave), "alpha", episodes=episodes, timeout=0.5)
    assert list(result.to_frame().status) == list(expected)
    assert reason in result.first_reason


@pytest.mark.parametrize(
    ("agent", "env", "arguments", "message"),
    [
        ("prism", "alpha", {"env_kwargs": {"budget": 100}}, "fixed-confidence"),
        ("prsim", "alpha", {}, "Did you mean 'prism'"),
        ("prism", "BestArm/Alpah-v0", {}, "Did you mean 'alpha'"),
        ("prism", "alpha", {"agent_kwargs": {"calibrat": True}}, "Did you mean 'calibrate'"),
        ("prism", "alpha", {"agent_kwargs": {"calibrate": "no"}}, "true or false"),
        ("prism", "alpha", {"episodes": 0}, "episodes"),
        ("prism", "alpha", {"seed": -1}, "seed"),
        ("prism", "alpha", {"jobs": 0}, "jobs"),
        ("prism", "alpha", {"timeout": 0}, "timeout"),
        ("missing.py:agent", "alpha", {}, "no agent file"),
        ("math:agent", "alpha", {}, "defines nothing called"),
        (lambda observation: 0, "alpha", {}, "Policy"),
        ("prism", gym.make("BestArm/Alpha-v1", max_episode_steps=3), {}, "no wrapper"),
    ],
)
def test_refusals_before_the_run(agent, env, arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(agent, env, **arguments)
