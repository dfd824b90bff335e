import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from bestarm_gym import InputError
from bestarm_gym.episodes.arguments import make_task


def draws(env, episodes, **arguments):
    task = make_task(f"{env}-v0", arguments)
    return np.array([task.instance(0, episode).means for episode in range(episodes)])


@pytest.mark.parametrize(
    ("env", "arguments", "means"),
    [
        ("alpha", {"n_arms": 5, "alpha": 2, "best_mean": 3}, [3, 3 - 1 / 16, 2.75, 3 - 9 / 16, 2]),
        ("alpha", {"n_arms": 3, "alpha": 0}, [1, 0, 0]),
        ("sparse", {"n_arms": 3, "gap": 0.25}, [1, 0.75, 0.75]),
        ("adversarial-gap", {"n_arms": 6, "hardness": 200}, [1, 0.9, 0.8, 0.8, 0.8, 0.8]),
        ("adversarial-gap", {}, [1, 0.9] + [1 - math.sqrt(0.08)] * 8),
        ("adversarial-gap", {"n_arms": 2, "hardness": 100}, [1, 0.9]),
        ("custom", {}, [0.5, 0.45, 0.43, 0.4]),
        ("custom", {"means": np.array([2, 1])}, [2, 1]),
    ],
)
def test_means(env, arguments, means):
    assert sorted(draws(env, 1, **arguments)[0], reverse=True) == pytest.approx(means)


def test_the_best_arm_is_anywhere_alike():
    places = draws("alpha", 3000, n_arms=5).argmax(axis=1)
    assert stats.chisquare(np.bincount(places)).pvalue > 1e-4


def test_a_range_of_alpha_is_drawn_uniformly():
    second = np.sort(draws("alpha", 1000, alpha=[0.3, 0.6]))[:, -2]
    alphas = np.log(1 - second) / np.log(1 / 9)
    assert stats.kstest(alphas, stats.uniform(0.3, 0.3).cdf).pvalue > 1e-4


def test_the_offset_shifts_all_means_alike():
    means = np.sort(draws("sparse", 1000, n_arms=2, offset=3))
    assert np.diff(means) == pytest.approx(0.5)
    assert stats.kstest(means[:, 1], stats.uniform(-2, 6).cdf).pvalue > 1e-4


def test_random_means_have_the_law_of_rejection_sampling():
    ours = np.sort(draws("random", 3000, n_arms=4, low=-1, high=2, min_gap=0.9))
    plain = np.sort(np.random.default_rng(0).uniform(-1, 2, (20_000, 4)))
    plain = plain[plain[:, 3] - plain[:, 2] >= 0.9]
    assert (ours[:, 3] - ours[:, 2]).min() >= 0.9
    for rank in range(4):
        assert stats.ks_2samp(ours[:, rank], plain[:, rank]).pvalue > 1e-4


@pytest.mark.parametrize(
    ("env", "arguments", "message"),
    [
        ("Alpha", {"delta": 0}, r"delta must be a number in \(0, 1\)"),
        ("Alpha", {"delta": 1}, "delta"),
        ("Alpha", {"delta": math.nan}, "delta"),
        ("Alpha", {"delta": "0.1"}, "delta"),
        ("Alpha", {"alpha": -0.1}, r"alpha must be a number in \[0, 100\]"),
        ("Alpha", {"alpha": [0.6, 0.3]}, r"\[low, high\]"),
        ("Alpha", {"alpha": 30}, "vanish"),
        ("Alpha", {"n_arms": 1}, "n_arms must be a whole number from 2 to 10,000,000"),
        ("Alpha", {"n_arms": 10**12}, "10,000,000"),
        ("Alpha", {"n_arms": 2.5}, "n_arms"),
        ("Alpha", {"n_arms": True}, "n_arms"),
        ("Alpha", {"sigma": 0}, "sigma"),
        ("Alpha", {"best_mean": 10**400}, "best_mean"),
        ("Alpha", {"offset": 1e17}, "offset must be at most"),
        ("Alpha", {"budget": 0}, "budget"),
        ("Alpha", {"epsilon": -1}, "epsilon"),
        ("Alpha", {"max_steps": "many"}, "max_steps"),
        ("Alpha", {"narms": 5}, "Did you mean 'n_arms'"),
        ("Alpha", {"mode": "bach"}, "Did you mean 'batch'"),
        ("Alpha", {"noise": "Bernouli"}, "Did you mean 'bernoulli'"),
        ("Alpha", {"noise": "bernoulli", "best_mean": 0.9}, r"\[0, 1\].*best_mean"),
        ("Alpha", {"noise": "bernoulli", "offset": 1}, "offset"),
        ("Alpha", {"noise": "bernoulli", "sigma": 1}, "sigma"),
        ("Sparse", {"gap": 0}, "tied for best.*epsilon"),
        ("Random", {"min_gap": 2}, "min_gap"),
        ("Random", {"low": 1, "high": 0}, "high"),
        ("Custom", {"means": [0.5]}, "means"),
        ("Custom", {"means": [0.5, math.nan]}, r"means\[1\]"),
        ("Custom", {"means": [0.5, "a"]}, r"means\[1\]"),
        ("Custom", {"means": [0.5, 1.2], "noise": "bernoulli"}, r"\[0, 1\]"),
        ("Custom", {"means": [1, 1, 0]}, "2 arms are tied for best.*epsilon"),
        ("Custom", {"means": [1, 0], "sigma": [1, 1, 1]}, "sigma has 3"),
        ("Table", {}, "path"),
    ],
)
def test_wrong_arguments_are_refused_when_the_environment_is_made(env, arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make(f"bestarm_gym:BestArm/{env}-v0", **arguments)
