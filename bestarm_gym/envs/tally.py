"""What has been seen of each arm in one episode."""

import numpy as np

from bestarm_gym.arrays import Floats, Ints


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
        means = np.where(self.counts > 0, self.means, -np.inf)
        return np.flatnonzero(means == means.max())
