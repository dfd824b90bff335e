"""What has been seen of each arm in one episode."""

import numpy as np

from bestarm_gym.arrays import Floats, Ints
from bestarm_gym.streams import stream


class Tally:
    def __init__(self, n_arms: int) -> None:
        self.counts: Ints = np.zeros(n_arms, np.int64)
        self.means: Floats = np.zeros(n_arms)
        """0 for an arm that has not been pulled."""
        # Means come from sums, so that equal records of successes tie exactly.
        self._sums: Floats = np.zeros(n_arms)

    def add_one(self, arm: int, reward: float) -> tuple[float, int]:
        """Returns the arm's new mean and count."""
        self.counts[arm] = count = self.counts.item(arm) + 1
        self._sums[arm] = total = self._sums.item(arm) + reward
        self.means[arm] = mean = total / count
        return mean, count

    def add_batch(self, arms: Ints, times: Ints, means: Floats) -> None:
        self.counts[arms] += times
        self._sums[arms] += means * times
        self.means[arms] = self._sums[arms] / self.counts[arms]

    def leaders(self) -> Ints:
        """The pulled arms with the highest mean; every arm, if none has been pulled."""
        return _leaders(self.means, self.counts)


def empirical_best(means: Floats, counts: Ints, seed: int, episode: int) -> int:
    """One of the leaders. The episode's own stream settles a tie."""
    leaders = _leaders(means, counts)
    if len(leaders) > 1:
        leaders = stream(seed, episode, "ties").permutation(leaders)
    return int(leaders[0])


def _leaders(means: Floats, counts: Ints) -> Ints:
    means = np.where(counts, means, -np.inf)
    return (means == means[means.argmax()]).nonzero()[0]
