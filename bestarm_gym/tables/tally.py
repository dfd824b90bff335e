"""Reduce observations to each arm's distinct rewards, their counts, and an exact mean."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from bestarm_gym.arrays import Floats, Ints
from bestarm_gym.instances import Empirical

_EXACT = 2.0**53  # floats hold every integer up to here


def tally(arms: Ints, rewards: Floats) -> Empirical:
    """`arms` has a number for each reward, and leaves out no number below its greatest."""
    sizes = np.bincount(arms)
    # One sort of packed integers is several times quicker than an argsort.
    order = arms << 32
    order |= np.arange(len(arms))
    order.sort()
    order &= 2**32 - 1
    rewards = rewards[order]
    del order
    bounds = np.append(0, sizes.cumsum())
    for start, end in pairwise(bounds.tolist()):
        rewards[start:end].sort()
    is_new = np.append(True, rewards[1:] != rewards[:-1])
    is_new[bounds[:-1]] = True
    firsts = np.flatnonzero(is_new)
    counts = np.diff(firsts, append=len(rewards))
    return Empirical(rewards[firsts], counts, firsts.searchsorted(bounds))


def tally_counts(rewards: Floats, counts: Ints) -> Empirical:
    """`counts` has a row for each arm and a column for each reward, which need not be distinct."""
    distinct, which = np.unique(rewards, return_inverse=True)
    merged = counts @ (which[:, None] == np.arange(len(distinct)))
    arms, columns = np.nonzero(merged)
    starts = arms.searchsorted(np.arange(len(counts) + 1))
    return Empirical(distinct[columns], merged[arms, columns], starts)


def observations(noise: Empirical) -> Ints:
    return np.add.reduceat(noise.counts, noise.starts[:-1])


def exact_means(noise: Empirical) -> Floats:
    """Means in which arms that tie on paper tie exactly: 0.1 and 0.2 with 0.15 and 0.15."""
    sizes, starts = observations(noise), noise.starts[:-1]
    largest = max(1.0, float(np.abs(noise.values).max()))
    for scale in (10.0**digits for digits in range(16)):
        if scale * largest * sizes.max() >= _EXACT:
            break
        if _are_whole(noise.values[:1000], scale) and _are_whole(noise.values, scale):
            sums = np.add.reduceat(np.rint(noise.values * scale) * noise.counts, starts)
            return sums / (sizes * scale)
    terms = noise.values * noise.counts
    means = np.add.reduceat(terms, starts) / sizes
    rounding = 1e-13 * np.add.reduceat(np.abs(terms), starts) / sizes
    for arm in _nearly_tied(means, rounding):
        span = slice(noise.starts[arm], noise.starts[arm + 1])
        pairs = zip(noise.values[span].tolist(), noise.counts[span].tolist(), strict=True)
        means[arm] = sum(Fraction(repr(value)) * count for value, count in pairs) / int(sizes[arm])
    return means


def _are_whole(values: Floats, scale: float) -> bool:
    return np.array_equal(np.rint(values * scale) / scale, values)


def _nearly_tied(means: Floats, rounding: Floats) -> Ints:
    """The arms in each run of means that differ, but by no more than their rounding."""
    order = means.argsort()
    steps = np.diff(means[order])
    close = steps <= rounding[order[1:]] + rounding[order[:-1]]
    runs = np.append(0, (~close).cumsum())
    return order[np.isin(runs, runs[1:][close & (steps > 0)])]
