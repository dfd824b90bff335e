"""Reduce observations to each arm's distinct rewards, their counts, and an exact mean."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import scipy.sparse

from bestarm_gym.arrays import Floats, Ints
from bestarm_gym.instances import Empirical
from bestarm_gym.tables.labels import Codes

_EXACT = 2.0**53  # floats hold every integer up to here


def tally(arms: Codes, rewards: Floats, n_arms: int) -> Empirical:
    """`arms` has a number for each reward, and every arm has a reward."""
    # Transposing a sparse row is a counting sort: several times quicker than an argsort.
    ends = np.array([0, len(arms)], dtype=arms.dtype)
    by_arm = scipy.sparse.csr_array((rewards, arms, ends), shape=(1, n_arms)).tocsc()
    rewards, bounds = by_arm.data, by_arm.indptr.astype(np.int64)
    for start, end in pairwise(bounds.tolist()):
        rewards[start:end].sort()
    is_new = np.ones(len(rewards) + 1, dtype=bool)
    np.not_equal(rewards[1:], rewards[:-1], out=is_new[1:-1])
    is_new[bounds] = True
    if is_new.all():
        return Empirical(rewards, np.ones(len(rewards), dtype=np.int64), bounds)
    firsts = np.flatnonzero(is_new)
    return Empirical(rewards[firsts[:-1]], np.diff(firsts), firsts.searchsorted(bounds))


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
    largest = np.maximum(np.abs(noise.values[starts]), np.abs(noise.values[noise.starts[1:] - 1]))
    for scale in (10.0**digits for digits in range(16)):
        if scale * max(1.0, largest.max()) * sizes.max() >= _EXACT:
            break
        if _scaled(noise.values[:1000], scale) is not None:
            whole = _scaled(noise.values, scale)
            if whole is not None:
                whole *= noise.counts
                return np.add.reduceat(whole, starts) / (sizes * scale)
    means = np.add.reduceat(noise.values * noise.counts, starts) / sizes
    for arm in _nearly_tied(means, rounding=1e-14 * largest):
        span = slice(noise.starts[arm], noise.starts[arm + 1])
        pairs = zip(noise.values[span].tolist(), noise.counts[span].tolist(), strict=True)
        means[arm] = sum(Fraction(repr(value)) * count for value, count in pairs) / int(sizes[arm])
    return means


def _scaled(values: Floats, scale: float) -> Floats | None:
    """The values as whole numbers of 1/scale, if that is what they are."""
    whole = values * scale
    np.rint(whole, out=whole)
    return whole if np.array_equal(whole / scale, values) else None


def _nearly_tied(means: Floats, rounding: Floats) -> Ints:
    """The arms in each run of means that differ, but by no more than their rounding."""
    order = means.argsort()
    steps = np.diff(means[order])
    close = steps <= rounding[order[1:]] + rounding[order[:-1]]
    runs = np.append(0, (~close).cumsum())
    return order[np.isin(runs, runs[1:][close & (steps > 0)])]
