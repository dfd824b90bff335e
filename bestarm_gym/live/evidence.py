"""The sums and boundaries of the batch test, in the letters of docs/algorithms/batch-test.md.

Two arms are compared only within a batch, so whatever moves all arms alike cancels. Rewards are in
units of `Config.scale` here, and higher is better.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bestarm_gym.live.config import Config
from bestarm_gym.live.statistics import Batches
from bestarm_gym.numerics.arrays import Floats
from bestarm_gym.theory.mixture import Mixture, bernstein_boundary

# The weights peak at a gap of σ/10, and keep a floor for gaps of any size.
_LAMBDAS = 2 ** (2 - np.arange(67) / 2)
_SUB_GAUSSIAN = Mixture(_LAMBDAS, _LAMBDAS**2 / 2, 1 / (16 + (np.arange(67) - 10) ** 2) + 1 / 500)

_SMALL_BATCH = 200
_FITTING_STEPS = 10


@dataclass(frozen=True)
class Lead:
    """How far one arm is ahead of another. Each array runs over arms, or over batch entries."""

    score: Floats
    """S: the difference between the sums of equally many of their rewards."""
    variance: Floats
    """V: what the test charges for the variance of S."""
    matched: Floats
    """W: how many rewards of each arm S compares."""

    def beyond(self, gap: float) -> Floats:
        """Return what is left of the score once a gap of this size is taken off."""
        return self.score - gap * self.matched


class Rewards:
    """The means in a set of batches, and the spread that the test charges for each."""

    def __init__(self, config: Config, data: Batches) -> None:
        self.means = config.oriented(data.means) / config.scale
        self.spreads = data.counts if config.sigma else _measured_spreads(config, data)
        self.variances = self.spreads / data.counts**2


class Evidence:
    """The comparisons between the arms.

    Args:
        config: The experiment's settings.
        data: The results. A call that failed counts as the worst reward.
        hopeful: The same with the best reward for each call that failed, if any did. An arm is
            ahead of another only by as much as its own worst is above the other's best.
    """

    def __init__(self, config: Config, data: Batches, hopeful: Batches | None = None) -> None:
        self.config = config
        self.data = data
        self.pulls = data.sum_by_arm(data.counts, config.n_arms)
        self._worst = Rewards(config, data)
        self._best = self._worst if hopeful is None else Rewards(config, hopeful)

    def leads_by_batch(self, arm: int, *, is_ahead: bool = True) -> Lead:
        """Return how far `arm` is ahead of each entry in that entry's batch, or behind it."""
        data = self.data
        own = self._worst if is_ahead else self._best
        others = self._best if is_ahead else self._worst
        entries = slice(*data.arms.searchsorted([arm, arm + 1]))

        def in_same_batch(values: Floats) -> Floats:
            by_batch = np.zeros(data.n_batches)
            by_batch[data.batches[entries]] = values[entries]
            return by_batch[data.batches]

        matched = np.minimum(data.counts, in_same_batch(data.counts))
        matched[entries] = 0
        score = matched * (in_same_batch(own.means) - others.means)
        variance = matched**2 * (in_same_batch(own.variances) + others.variances)
        return Lead(score if is_ahead else -score, variance, matched)

    def leads(self, arm: int, *, is_ahead: bool = True) -> Lead:
        """Return how far `arm` is ahead of each arm over all batches, or behind it."""
        lead = self.leads_by_batch(arm, is_ahead=is_ahead)
        columns = (lead.score, lead.variance, lead.matched)
        return Lead(*(self.data.sum_by_arm(column, self.config.n_arms) for column in columns))

    def boundary(self, variances: Floats, delta: float) -> Floats:
        """Return the least score S at which the mixture F(S, V) reaches 1/delta."""
        if self.config.sigma:
            return _SUB_GAUSSIAN.boundary(np.maximum(variances, 1), delta)
        return bernstein_boundary(variances, delta)

    def intervals(self) -> tuple[Floats, Floats]:
        """Return each arm's interval in the user's units. All hold with probability 1 − δ."""
        config = self.config
        data = self.data
        pulls = np.maximum(self.pulls, 1)
        means = data.sum_by_arm(data.counts * data.means, config.n_arms) / pulls
        spreads = data.sum_by_arm(self._worst.spreads, config.n_arms)
        radii = self.boundary(spreads, config.delta / (2 * config.n_arms)) * config.scale / pulls
        radii[self.pulls == 0] = np.inf
        low, high = config.limits
        if config.sigma and config.bounds is None:
            low = -np.inf
            high = np.inf
        return np.maximum(means - radii, low), np.minimum(means + radii, high)

    @cached_property
    def effects(self) -> Floats:
        """Each arm's mean less that of its batches, or −∞ if it has never met another arm.

        This is a least-squares fit of arm plus batch. Plain means would mislead under drift, since
        the arms' shares change. It only ranks the arms, and no guarantee rests on it.
        """
        data = self.data
        n_arms = self.config.n_arms
        weights = data.counts * (np.bincount(data.batches)[data.batches] > 1)
        arm_weights = data.sum_by_arm(weights, n_arms)
        batch_weights = np.maximum(np.bincount(data.batches, weights), 1)
        effects = np.zeros(n_arms)
        for _ in range(_FITTING_STEPS):
            residuals = self._worst.means - effects[data.arms]
            levels = np.bincount(data.batches, weights * residuals) / batch_weights
            residuals = self._worst.means - levels[data.batches]
            effects = data.sum_by_arm(weights * residuals, n_arms) / np.maximum(arm_weights, 1)
        return np.where(arm_weights > 0, effects, -np.inf)


def _measured_spreads(config: Config, data: Batches) -> Floats:
    """Return q for bounded rewards: Σ(Y − c)² for centres c that were known before each Y."""
    counts = data.counts
    means = (data.means - config.limits[0]) / config.scale
    # No rewards in [0, 1] spread more than 0s and 1s, which serves where the table did not say.
    widest = counts * np.maximum(means * (1 - means), 0)
    squares = np.where(np.isnan(data.squares), widest, data.squares / config.scale**2)

    earlier_pulls = data.running_sums(counts) - counts
    earlier_sums = data.running_sums(counts * means) - counts * means
    misses = (means - (earlier_sums + 0.5) / (earlier_pulls + 1)) ** 2
    around_the_past = squares + counts * misses

    # A large batch centres each reward on the mean of those before it, averaged over every
    # order. That needs no past, and follows any drift. The harmonic sum is under 1 + ln m.
    sizes = np.maximum(counts, 2)
    around_itself = squares * (1 + 1 / sizes + (1 + np.log(sizes - 1)) / (sizes - 1)) + misses
    is_large = counts > np.clip(earlier_pulls, 1, _SMALL_BATCH)
    return np.where(is_large, around_itself, around_the_past)
