"""The least that a pull can cost: a compiled loop that only draws a reward and adds it up."""

import numba
import numpy as np

from bestarm_gym.episodes.arguments import make_task


@numba.njit
def draw_and_add(rng, means, is_bernoulli, passes):
    counts = np.zeros(len(means), np.int64)
    sums = np.zeros(len(means))
    for _ in range(passes):
        for arm in range(len(means)):
            counts[arm] += 1
            if is_bernoulli:
                sums[arm] += rng.random() < means[arm]
            else:
                sums[arm] += means[arm] + 0.5 * rng.standard_normal()
    return sums.sum() + counts.sum()


class Floor:
    """A job that makes about so many pulls on a problem's arms, and does nothing else."""

    def __init__(self, problem, pulls):
        task = make_task(*problem)
        self.means = np.array(task.instance(0, 0).means)
        self.is_bernoulli = task.problem.noise == "bernoulli"
        self.passes = pulls // len(self.means)
        self.pulls = self.passes * len(self.means)

    def __call__(self):
        draw_and_add(np.random.default_rng(0), self.means, self.is_bernoulli, self.passes)
