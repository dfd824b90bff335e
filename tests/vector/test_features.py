"""The observations for learning, and reward shaping."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import norm

from bestarm_gym.envs.features.episode import EpisodeFeatures
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.arm_stats import ArmStats
from bestarm_gym.episodes.bandit import Bandit

ALPHA = "bestarm_gym:BestArm/Alpha-v0"


def features(means, counts, **settings):
    arm_stats = ArmStats(len(means))
    arm_stats.means[:], arm_stats.counts[:] = means, counts
    task = make_task("alpha-v0", {"n_arms": len(means), "observation": "features", **settings})
    seen = EpisodeFeatures(Bandit(task, 0, 0), arm_stats).observe(sum(counts))
    return seen[:-5].reshape(-1, 6), seen[-5:]


def test_features_are_the_documented_formulas():
    arms, episode = features([0.5, 1.0, 0.0], [4, 4, 1], budget=36)
    near, far = 0.5 / (0.5 * math.sqrt(1 / 4 + 1 / 4)), 1 / (0.5 * math.sqrt(1 / 4 + 1))
    expected = [
        [-0.5, math.log(2), 0.5, near / 2, 1, 0],
        [0.5, math.log(2), 0.5, near / 2, 0, 1],
        [-1, 0, 1, far / 2, math.exp(2 * (near - far)), 0],
    ]
    np.testing.assert_allclose(arms, expected, atol=1e-6)
    balance = math.log(4 / math.sqrt(17))
    np.testing.assert_allclose(
        episode[[0, 2, 3, 4]], [0.75, near / 2, math.log(2), balance], atol=1e-6
    )
    odds = sum(norm.cdf(-z) / norm.cdf(z) for z in (near, far))
    assert episode[1] == pytest.approx(1 / (1 + odds), abs=1e-3)


def test_features_of_the_top_k_set_each_arm_against_the_other_side():
    arms, episode = features([0.5, 1.0, 0.0, -0.5], [4] * 4, question="top-k", k=2, budget=32)
    gaps = np.array([0.5, 1.0, -0.5, -1.0])
    z = np.abs(gaps) / (0.5 * math.sqrt(1 / 2))
    expected = [gaps, z / 2, np.exp(2 * (z[0] - z)), [1, 1, 0, 0]]
    np.testing.assert_allclose(arms.T[[0, 3, 4, 5]], expected, atol=1e-6)
    np.testing.assert_allclose(episode[[0, 2, 4]], [0.5, z[0] / 2, 0], atol=1e-6)


def test_features_above_a_level_measure_from_it():
    arms, _ = features([0.5, 1.0, 0.0], [4, 1, 9], question="above", level=0.25)
    np.testing.assert_allclose(
        arms.T[[0, 3, 5]], [[0.25, 0.75, -0.25], [0.5, 0.75, 0.75], [1, 1, 0]]
    )


def test_the_way_left_is_measured_to_the_threshold():
    _, episode = features([1.0, 0.0], [2, 2], mode="sample", threshold="heuristic", delta=0.05)
    assert episode[0] == pytest.approx(1 - 2 / math.sqrt(2 * math.log((1 + math.log(4)) / 0.05)))


@pytest.mark.parametrize("epsilon", [0, 0.3])
def test_features_ignore_a_shift_and_follow_the_arms(epsilon):
    rng = np.random.default_rng(0)
    for _ in range(60):
        counts = rng.integers(0, 3, 5)  # so with unpulled arms, ties and twins
        means = rng.integers(-2, 2, 5) / 4 * (counts > 0)
        order = rng.permutation(5)
        arms, episode = features(means, counts, epsilon=epsilon)
        shifted = (means + 7) * (counts > 0)
        moved, same = features(shifted[order], counts[order], epsilon=epsilon)
        np.testing.assert_allclose(moved, arms[order], atol=1e-6)
        np.testing.assert_allclose(same, episode, atol=1e-6)


def test_features_stay_within_their_bounds_at_the_extremes():
    arms, episode = features([1e30, -1e30, 0.0], [2**60, 1, 0], sigma=1e-30, mode="sample")
    assert np.abs([*arms.ravel(), *episode]).max() == 5


def test_last_shows_the_arm_and_its_reward():
    last, stats = gym.make(ALPHA, n_arms=3, observation="last"), gym.make(ALPHA, n_arms=3)
    assert last.reset(seed=1)[0].tolist() == [0, 0, 0, 0]
    stats.reset(seed=1)
    for arm in (2, 0):
        assert last.step(arm)[0].tolist() == [*np.eye(3)[arm], stats.step(arm)[0][arm]]


@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "sample", "budget": 20},
        {"mode": "sample", "threshold": "heuristic", "warm_start": True},
        {"mode": "sample", "max_steps": 12},
        {"mode": "stop", "warm_start": True},
    ],
    ids=str,
)
def test_shaping_cancels_over_an_episode(settings):
    def rewards(shaping):
        env = gym.make(ALPHA, n_arms=3, shaping=shaping, **settings)
        env.reset(seed=0)
        actions, steps = [0, 1, 2] * 4 + [env.action_space.n - 1] + [0, 1, 2] * 999, []
        while not env.unwrapped.bandit.status:
            steps.append(env.step(actions[len(steps)])[1])
        return np.array(steps)

    plain, shaped = rewards(0), rewards(3)
    assert shaped.sum() == pytest.approx(plain.sum(), abs=1e-12)
    assert np.abs(shaped - plain).max() > 0.1
