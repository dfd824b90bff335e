"""The Bayes-optimal policy for a few coins whose means are independent and uniform on [0, 1].

A state holds each coin's successes s and failures f, so that coin's posterior is Beta(s+1, f+1).

1. With the budget spent, a state's value is the highest posterior chance that a coin is the best.
2. Before that, a pull succeeds with probability (s+1)/(s+f+2). A state's value is that of the pull
   whose two outcomes have the highest mean value.
3. Take that pull, and in the end answer the coin that is likeliest to be the best.

No agent errs less on average over that prior. On any one set of coins another may.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import betainc
from scipy.stats import beta

from bestarm_gym import InputError, Problem, Pull, agent
from bestarm_gym.protocol import Floats, Ints, Search

MAX_BUDGETS = {1: 80, 2: 80, 3: 36, 4: 26, 5: 22, 6: 20}
"""The largest budget for each number of coins. Each has about a million states."""

# A coin's record packs s and f into the one number s × _SUCCESS + f. No f reaches _SUCCESS, so
# `divmod` unpacks it. A pull adds one of these two to the record.
_SUCCESS = max(MAX_BUDGETS.values()) + 1
_FAILURE = 1


@agent(setting="fixed-budget", noises=["bernoulli"], feedback=["independent"])
def bayes_optimal(problem: Problem, rng: np.random.Generator) -> Search:
    """Play the exact best policy for up to 6 coins with uniform priors, under a small budget.

    It has no options.

    Example:
        >>> from bestarm_gym import evaluate
        >>> coins = {"means": [0, 1, 0], "noise": "bernoulli", "budget": 8}
        >>> evaluate(bayes_optimal, "custom", coins, episodes=5).success_rate
        1.0
    """
    if problem.epsilon or problem.costs is not None or problem.max_rounds is not None:
        raise InputError(
            "It is exact only with no epsilon, no costs and no max_rounds. "
            "Leave them out, or use sequential-halving."
        )
    budget = int(problem.budget or 0)
    solution = solve(problem.n_arms, budget)

    arms = rng.permutation(problem.n_arms).tolist()  # so that ties go to a random coin
    records = [0] * problem.n_arms
    for pulls in range(budget):
        arm = solution.choice(pulls, records, arms)
        sample = yield Pull(arm)
        records[arm] += _SUCCESS if sample.means.item() else _FAILURE
    return solution.choice(budget, records, arms)


@dataclass(frozen=True)
class Solution:
    """The best policy. The coins are alike, so a state is their records in increasing order.

    Attributes:
        keys: For each number of pulls, the `_keys` of its states, in increasing order.
        choices: For each of those states, the coin to pull or, at the end, to answer. It is given
            as an index into the state's sorted records.
        error: The policy's probability of a wrong answer, over the prior.
    """

    keys: list[Ints]
    choices: list[Ints]
    error: float

    def choice(self, pulls: int, records: list[int], arms: list[int]) -> int:
        """Return the best coin to pull or to answer. Of equal coins, `arms` decides.

        Args:
            pulls: The number of pulls so far.
            records: The record of each coin.
            arms: All the coins, in the order that settles ties.
        """
        in_order = sorted(arms, key=records.__getitem__)
        row = self.keys[pulls].searchsorted(_keys(np.array([records])))
        return in_order[self.choices[pulls][row].item()]


@lru_cache(maxsize=4)
def solve(n_arms: int, budget: int) -> Solution:
    """Find the best policy by dynamic programming.

    Args:
        n_arms: The number of coins.
        budget: The number of pulls.

    Example:
        >>> round(solve(2, 1).error, 4)
        0.3333
    """
    if not 1 <= budget <= MAX_BUDGETS.get(n_arms, 0):
        limits = ", ".join(f"{most} on {coins}" for coins, most in MAX_BUDGETS.items() if coins > 1)
        raise InputError(
            f"A budget of {budget:,} on {n_arms:,} coins has too many states to solve. "
            f"The largest budgets are {limits}. For more, use learned."
        )
    states = [np.zeros((1, n_arms), np.int64)]
    for _ in range(budget):
        states.append(_next_states(states[-1]))
    keys = [_keys(layer) for layer in states]

    values = _chances_of_best(states[budget])  # (1)
    choices = [_first_best(values)]
    for pulls in reversed(range(budget)):  # (2)
        values = _values_of_pulls(states[pulls], keys[pulls + 1], values.max(axis=1))
        choices.insert(0, _first_best(values))
    chance_of_success = float(values.max())  # The only state left is the one before any pull.
    return Solution(keys, choices, error=1 - chance_of_success)


def _first_best(values: Floats) -> Ints:
    """Return each row's first best coin. Rounding differs by machine, so it settles no tie."""
    is_best = values >= values.max(axis=1, keepdims=True) - 1e-12
    return is_best.argmax(axis=1)


def _values_of_pulls(states: Ints, next_keys: Ints, next_values: Floats) -> Floats:
    """Return the value of pulling each coin, with a row for each state."""
    successes, failures = np.divmod(states, _SUCCESS)
    chances = (successes + 1) / (successes + failures + 2)
    values = np.empty(states.shape)
    for coin in range(states.shape[1]):
        if_success = next_values[next_keys.searchsorted(_keys(_after(states, coin, _SUCCESS)))]
        if_failure = next_values[next_keys.searchsorted(_keys(_after(states, coin, _FAILURE)))]
        values[:, coin] = chances[:, coin] * if_success + (1 - chances[:, coin]) * if_failure
    return values


def _chances_of_best(states: Ints) -> Floats:
    """Return each coin's posterior chance of being the best, with a row for each state.

    That is the integral of its density times the others' distribution functions. The product is a
    polynomial, so Gauss-Legendre quadrature is exact.
    """
    records, places = np.unique(states, return_inverse=True)
    places = places.reshape(states.shape)
    successes, failures = np.divmod(records, _SUCCESS)
    degree = (successes + failures).max() + states.shape[1]
    nodes, weights = np.polynomial.legendre.leggauss(degree // 2 + 1)

    chances = np.zeros(states.shape)
    for mean, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        density = beta.pdf(mean, successes + 1, failures + 1)[places]
        below = betainc(successes + 1, failures + 1, mean)[places]
        for coin in range(states.shape[1]):
            others_below = np.delete(below, coin, axis=1).prod(axis=1)
            chances[:, coin] += weight * density[:, coin] * others_below
    return chances


def _next_states(states: Ints) -> Ints:
    """List the states that one more pull can reach, in the order of their keys."""
    reached = []
    for coin in range(states.shape[1]):
        reached.append(_after(states, coin, _SUCCESS))
        reached.append(_after(states, coin, _FAILURE))
    candidates = np.concatenate(reached)
    _, firsts = np.unique(_keys(candidates), return_index=True)
    return candidates[firsts]


def _after(states: Ints, coin: int, outcome: int) -> Ints:
    """Return the states after a pull of this coin ends in `_SUCCESS` or `_FAILURE`."""
    changed = states.copy()
    changed[:, coin] += outcome
    changed.sort(axis=1)
    return changed


def _keys(states: Ints) -> Ints:
    """Give each state one number, which ignores the order of the coins.

    Its digits are the coins' successes and failures. Within `MAX_BUDGETS`, it fits in 63 bits.
    """
    n_arms = states.shape[1]
    successes, failures = np.divmod(np.sort(states, axis=1), _SUCCESS)
    base = MAX_BUDGETS[n_arms] + 1
    digit_pairs = successes * base + failures
    place_values = (base * base) ** np.arange(n_arms)
    return digit_pairs @ place_values
