"""Fitting the rule for coins by evolution strategies (Salimans et al. 2017).

A coin's reward is 0 or 1, so an episode has no gradient. Instead, pairs of opposite changes to the
weights play the same problems with the same tosses, and the weights move towards the better.
"""

import numba
import numpy as np
import numpy.typing as npt
import torch

from bestarm_agents.network import coins
from bestarm_agents.network.compiled import Floats
from train_learned.problems import log_uniform

TEST_SIZES = (2, 4, 30, 100)
"""The numbers of coins on which the rule is scored, and so is never trained."""

_PAIRS = 12
_PROBLEMS = 400  # in each update
_SPREAD = 0.15  # of the changes
_LEARNING_RATE = 0.04


def draw_problem(rng: np.random.Generator) -> tuple[Floats, int]:
    """Draw the means of some coins from a random Beta law, and a budget."""
    n_arms = TEST_SIZES[0]
    while n_arms in TEST_SIZES:
        # Most problems are small, since an episode's time grows as the square of its coins.
        n_arms = round(3 * (coins.MAX_ARMS / 3) ** (rng.random() ** 2))
    a, b = log_uniform(rng, 0.5, 4, 2)
    pulls_an_arm = log_uniform(rng, 2, coins.MAX_PULLS_AN_ARM, 1).item()
    return rng.beta(a, b, n_arms), round(pulls_an_arm * n_arms)


def credits(candidates: Floats, rng: np.random.Generator, problems: int) -> Floats:
    """Return the mean credit of each set of weights, on the same new problems.

    An answer of rank r earns 1/r². Among many coins the best is seldom found, and a credit for
    the best alone would say little about the weights.
    """
    total = np.zeros(len(candidates))
    for _ in range(problems):
        means, budget = draw_problem(rng)
        tosses = rng.random((len(means), budget)) < means[:, None]
        answers = _answers(candidates, tosses)
        ranks = (means >= means[answers, None]).sum(axis=1)
        total += 1 / ranks**2
    return total / problems


def train_for_coins(updates: int = 300, seed: int = 0) -> Floats:
    """Return the weights at the end of one run of Adam, at a rate that falls to 0."""
    rng = np.random.default_rng(seed)
    weights = np.zeros((coins.EPISODE_FEATURES, coins.ARM_FEATURES))
    weights[0, 0] = -1.0  # it starts by pulling the coin whose place is most in doubt
    parameter = torch.from_numpy(weights)  # which shares its memory with `weights`
    optimizer = torch.optim.Adam([parameter], maximize=True)
    for update in range(updates):
        changes = _SPREAD * rng.standard_normal((_PAIRS, *weights.shape))
        credit = credits(np.concatenate([weights + changes, weights - changes]), rng, _PROBLEMS)
        gains = credit[:_PAIRS] - credit[_PAIRS:]
        parameter.grad = torch.from_numpy(np.tensordot(gains, changes, 1))
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - update / updates)
        optimizer.step()
    return weights


@numba.njit(error_model="numpy")
def _answers(candidates: Floats, tosses: npt.NDArray[np.bool_]) -> npt.NDArray[np.int64]:
    """Play an episode with each set of weights. `tosses` has each coin's results in a row."""
    n_arms, budget = tosses.shape
    answers = np.empty(len(candidates), np.int64)
    for candidate, weights in enumerate(candidates):
        counts = np.ones(n_arms, np.int64)
        successes = tosses[:, 0].astype(np.float64)
        for pulls in range(n_arms, budget):
            arm = coins.next_coin(weights, successes, counts, pulls, budget)
            successes[arm] += tosses[arm, counts[arm]]
            counts[arm] += 1
        answers[candidate] = coins.posterior_means(successes, counts).argmax()
    return answers
