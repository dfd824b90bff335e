"""Sieve: PRISM's idea without PRISM's constants. docs/sieve.md has the proof.

Each challenger is compared with a leader, whose fresh pulls all challengers share. An answer is
wrong only if the best arm loses its own comparison, so δ is not divided among the arms.

Rewards are in units of σ. The proof rests on `_Ledger` and on the test in step 4. The rest
decides what to pull before each batch, and changes only the cost.
"""

import math

import numpy as np

from bestarm_agents.mixture import boundary
from bestarm_agents.ranking import best
from bestarm_gym import Problem, Pull, agent
from bestarm_gym.arrays import Bools, Floats, Ints
from bestarm_gym.checks import MAX_PULLS
from bestarm_gym.protocol import Search


@agent(setting="fixed-confidence", guarantee="proven")
def sieve(problem: Problem, rng: np.random.Generator) -> Search:
    """Test all arms against one leader in a few dozen batches, near the lower bound."""
    n, delta, epsilon = problem.n_arms, problem.delta, problem.epsilon / problem.sigma
    if n == 1:
        return 0
    first = (yield Pull(np.arange(n))).means
    origin = first.max()  # sums of rewards far from 0 would round the gaps away
    ledger = _Ledger((first - origin) / problem.sigma)
    spent = float(n)
    returns_at = np.zeros(n)  # an arm is in the race once `spent` has reached this
    asleep = np.zeros(n, bool)  # out of the race, but only under this leader
    leader = -1

    while len(race := np.flatnonzero(returns_at <= spent)) > 1:
        # (1) The leader has the highest mean, less a margin for luck.
        pulls = ledger.pulls[race]
        means = ledger.rewards[race] / pulls
        luck = np.sqrt(math.log(len(race)) / pulls)
        place = best(means - 0.7 * luck + (race == leader) * (epsilon / 2), rng)
        if race[place] != leader:
            leader = int(race[place])
            if epsilon:
                ledger.credit[:] = returns_at[asleep] = asleep[:] = 0
                continue
        outlook = means[place] - luck[place]

        # (2) The challengers, and their pulls: the fewer, the nearer an arm is to going out.
        arms = race[_are_due(means, pulls, place, spent)]
        held = ledger.pulls[arms]
        progress = ledger.forecast(arms, outlook, epsilon) / boundary(ledger.variance[arms], delta)
        growth = np.where(progress < 1, np.clip(0.6 * (1 - progress), 0.05, 1), 0)
        growth[returns_at[arms] > 0] = 1
        times = np.ceil(growth * held)

        # (3) A poor leader wastes the debt that is settled with it, so small debts wait.
        pulls[place] = 0
        settles = (progress >= 0.7) | (held >= 0.15 * _norm(pulls))
        debts = (ledger.debt[arms] + times)[settles]
        leader_times = math.ceil(max(_norm(times), _norm(debts), 1))

        batch, counts = np.append(arms, leader), np.append(times, leader_times)
        batch, counts = batch[counts > 0], counts[counts > 0]
        sample = yield Pull(batch, np.minimum(counts, MAX_PULLS).astype(np.int64))
        rewards = (sample.means - origin) / problem.sigma
        ledger.record(batch, counts, rewards)
        returns_at[arms] = returns_at[leader] = 0
        arms = arms[settles]
        ledger.settle(arms, rewards[-1], leader_times)

        # (4) Test those that settled.
        bar = boundary(ledger.variance[arms], delta)
        scores = ledger.payments[arms] - ledger.rewards[arms]
        progress = (scores + epsilon * ledger.credit[arms]) / bar
        out = progress >= 1
        asleep[arms], asleep[leader] = out & (scores < bar), False

        # (5) An arm that is out returns if the race drags on.
        spent += counts.sum()
        retired = spent - ledger.pulls[race].sum() + ledger.pulls[arms[out]].sum()
        wait = 40 * retired * np.minimum(progress[out], 1000) ** 8
        returns_at[arms[out]] = np.maximum(wait, 2 * spent)
    return leader


class _Ledger:
    def __init__(self, first: Floats) -> None:
        self.rewards = first
        self.pulls = np.ones_like(first)
        self.debt = np.ones_like(first)
        self.variance = np.ones_like(first)
        self.payments = np.zeros_like(first)
        self.credit = np.zeros_like(first)

    def record(self, arms: Ints, times: Floats, means: Floats) -> None:
        self.rewards[arms] += times * means
        self.pulls[arms] += times
        self.debt[arms] += times
        self.variance[arms] += times

    def settle(self, arms: Ints, leader_mean: float, leader_times: float) -> None:
        debts = self.debt[arms]
        self.payments[arms] += debts * leader_mean
        self.variance[arms] += debts**2 / leader_times
        self.credit[arms] += debts
        self.debt[arms] = 0

    def forecast(self, arms: Ints, leader_mean: float, epsilon: float) -> Floats:
        debts = self.debt[arms]
        score = self.payments[arms] - self.rewards[arms] + debts * leader_mean
        return score + epsilon * (self.credit[arms] + debts)


def _are_due(means: Floats, pulls: Floats, leader: int, spent: float) -> Bools:
    ranked = np.sort(np.delete(means, leader))[::-1]
    lowest_rank = (0.6 * spent / pulls) ** 2 / len(ranked)
    due = means >= ranked[np.minimum(lowest_rank, len(ranked) - 1).astype(np.intp)]
    due[leader] = False
    return due


def _norm(values: Floats) -> float:
    return math.sqrt((values * values).sum())
