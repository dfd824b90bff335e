"""The lower bound that a run's pulls are measured against."""

import numpy as np

from bestarm_gym.instances import Arms, Empirical, Instance
from bestarm_gym.task import Task
from bestarm_gym.theory.allocation import lower_bound

MOST_INSTANCES = 1000


def bound_applies(task: Task) -> bool:
    settings = task.settings
    exact_family = not isinstance(task.family.noise, Empirical)
    return exact_family and not settings.budget and not settings.epsilon and settings.delta < 0.5


def mean_lower_bound(task: Task, seed: int, episodes: int) -> float | None:
    """T*·kl(δ, 1−δ), or None where that is no bound.

    Where each episode draws its own gaps, it is the mean over the first 1,000 episodes at most.
    """
    if not bound_applies(task):
        return None
    count = 1 if isinstance(task.family, Arms) else min(episodes, MOST_INSTANCES)
    bounds = [_bound(task.instance(seed, episode), task) for episode in range(count)]
    return float(np.mean(bounds))


def _bound(instance: Instance, task: Task) -> float:
    means = np.empty_like(instance.means)
    means[instance.origin] = instance.means
    noise = instance.noise
    return lower_bound(means, task.settings.delta, noise.name, noise.deviations(means))
