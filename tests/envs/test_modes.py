"""The rules of each mode."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize, special

from bestarm_gym import InputError


def started(seed=0, **arguments):
    arguments = {"means": [1, 0, 0], "noise": "bernoulli", **arguments}
    env = gym.make("bestarm_gym:BestArm/Custom-v0", **arguments)
    env.reset(seed=seed)
    return env, int(env.unwrapped.instance.means.argmax())


def test_stop_answers_the_empirical_best():
    env, best = started(pull_cost=0.25)
    env.step(best), env.step((best + 1) % 3)
    observation, *rest = env.step(best)
    assert observation.reshape(2, 3)[:, best].tolist() == [1, 2]
    assert rest == [-0.25, False, False, {"pulls": 3, "is_success": False, "failed": False}]
    assert env.step(3)[1:] == (1, True, False, {"pulls": 3, "is_success": True, "failed": False})
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)


def test_an_arm_never_pulled_is_not_the_empirical_best():
    env, best = started(means=[-5, -9], noise="gaussian")
    env.step(best)
    assert env.step(2)[4]["is_success"]


def test_tied_leaders_are_answered_alike():
    first_arm_right = []
    for seed in range(900):
        env, best = started(seed)
        if best == 0:
            first_arm_right.append(env.step(3)[4]["is_success"])
    assert abs(np.mean(first_arm_right) - 1 / 3) < 4 * math.sqrt(2 / 9 / len(first_arm_right))


@pytest.mark.parametrize("mode", ["sample", "stop"])
def test_a_spent_budget_terminates(mode):
    env, best = started(mode=mode, budget=2, max_pulls=2, max_steps=2)
    assert env.step(best)[2:4] == (False, False)
    assert env.step(best)[1:4] == (0.999, True, False)


def test_the_agent_may_spend_the_budget_and_then_answer():
    env, best = started(mode="answer", budget=1)
    assert env.unwrapped.action_masks().all()
    assert env.step(0)[2:4] == (False, False)
    assert env.unwrapped.action_masks().tolist() == [False] * 3 + [True] * 3
    assert env.step(3 + best)[1:3] == (1, True)


@pytest.mark.parametrize(
    ("mode", "pull"), [("answer", 0), ("batch", {"pulls": [1, 0, 0], "answer": 3})]
)
def test_a_pull_past_the_budget_is_not_made(mode, pull):
    env, _ = started(mode=mode, budget=1)
    env.step(pull)
    assert env.step(pull)[1:] == (0, True, False, {"pulls": 1, "is_success": False, "failed": True})


@pytest.mark.parametrize("cap", ["max_steps", "max_pulls"])
def test_a_cap_truncates_and_forces_no_answer(cap):
    env, best = started(**{cap: 2})
    assert env.step(best)[2:4] == (False, False)
    info = {"pulls": 2, "is_success": False, "failed": False}
    assert env.step(best)[1:] == (-0.001, False, True, info)


@pytest.mark.parametrize(("epsilon", "right"), [(0.1, True), (0.0999, False)])
def test_a_gap_of_exactly_epsilon_is_right(epsilon, right):
    env, best = started(means=[0.8, 0.7], mode="answer", epsilon=epsilon)
    assert env.step(2 + (1 - best))[4]["is_success"] is right


def test_batches_are_counted_exactly_and_pooled():
    env, best = started(means=[1, 0], noise="gaussian", mode="batch")
    first = env.step({"pulls": [1, 3], "answer": 2})[0]["means"]
    observation, _, terminated, _, info = env.step({"pulls": [2**60, 0], "answer": best})
    assert observation["counts"].tolist() == [2**60 + 1, 3]
    assert observation["means"] == pytest.approx(
        [env.unwrapped.instance.means[0], first[1]], abs=1e-8
    )
    assert (terminated, info["is_success"], info["pulls"]) == (True, True, 2**60 + 4)


@pytest.mark.parametrize(
    "pulls", [[2**62] * 3, [2**61, 2**61, 0], [10**30, 0, 0], [math.inf, 0, 0]]
)
def test_an_episode_is_unfinished_at_two_to_the_62(pulls):
    env, _ = started(mode="batch")
    *_, truncated, info = env.step({"pulls": pulls, "answer": 3})
    assert (truncated, info["pulls"]) == (True, 0)


@pytest.mark.parametrize(
    ("mode", "action"),
    [
        *[("stop", action) for action in (-1, 4, 1.0, None)],
        ("sample", 3),
        ("batch", 0),
        ("batch", {"pulls": [1, 1], "answer": 3}),
        ("batch", {"pulls": [1, -1, 0], "answer": 3}),
        ("batch", {"pulls": [1, 0.5, 0], "answer": 3}),
        ("batch", {"pulls": [1, 1, 1], "answer": 4}),
    ],
)
def test_a_bad_action_raises_and_pulls_nothing(mode, action):
    env, _ = started(mode=mode)
    with pytest.raises(InputError):
        env.step(action)
    assert env.unwrapped.bandit.pulls == 0


def kl(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def plain_threshold(threshold, noise, t, n=2, delta=0.1):
    if threshold == "heuristic":
        return math.log((1 + math.log(t)) / delta)
    if noise == "bernoulli":
        return math.log(2 * t * n / delta)
    lam = np.linspace(0.5001, 0.9999, 2000)
    g = 2 * lam - 2 * lam * np.log(4 * lam) + np.log(special.zeta(2 * lam)) - np.log(1 - lam) / 2
    return 2 * ((g + math.log(n / delta) / 2) / lam).min() + 4 * math.log(4 + math.log(t / 2))


def plain_glr(means, counts, noise, epsilon):
    a = means.argmax()

    def against(b):
        if noise == "gaussian":
            return (means[a] - means[b] + epsilon) ** 2 / (0.5 * (1 / counts[a] + 1 / counts[b]))
        return optimize.minimize_scalar(
            lambda m: counts[a] * kl(means[a], m) + counts[b] * kl(means[b], m + epsilon),
            bounds=(0, 1 - epsilon),
        ).fun

    return min(against(b) for b in range(len(means)) if b != a)


@pytest.mark.parametrize("epsilon", [0, 0.1])
@pytest.mark.parametrize("noise", ["gaussian", "bernoulli"])
@pytest.mark.parametrize("threshold", ["proven", "heuristic"])
def test_the_sample_mode_stops_when_a_plain_glr_test_does(threshold, noise, epsilon):
    arguments = {"noise": noise, "threshold": threshold, "epsilon": epsilon}
    for seed in range(3):
        env, _ = started(seed, means=[0.8, 0.2, 0.1], mode="sample", **arguments)
        t, terminated = 0, False
        while not terminated:
            observation, _, terminated, _, _ = env.step(t % 3)
            t += 1
            means, counts = observation.astype(float).reshape(2, 3)
            statistic = plain_glr(means, counts, noise, epsilon) if t >= 3 else -math.inf
            assert terminated == (statistic > plain_threshold(threshold, noise, t))
