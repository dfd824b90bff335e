"""Testing the stated scale of the rewards against the rewards. Every proof rests on it."""

import math

from bestarm_gym.inputs.checks import shown
from bestarm_gym.live.config import Config
from bestarm_gym.live.statistics import Stats

STATE_THE_SCALE = (
    "Bounds are assumed only for rewards of exactly 0 and 1. Give the least and the greatest "
    "reward that can occur, as in bounds=(0, 1), or on the command line bounds=0,1."
)

_FALSE_ALARMS = 1e-6
_ROUNDING_OF_SPREADS = 2.0  # a table may give a mean or a standard deviation to one digit


def reward_objection(config: Config, arm: int, reward: float) -> str | None:
    """Return why a single reward cannot be one of this experiment's, or None if it can."""
    return bounds_objection(config, arm, reward) or spread_objection(config, arm, Stats(1, reward))


def are_binary(stats: Stats) -> bool:
    """Whether rewards from 0 to 1 spread as only 0s and 1s do, but for a table's rounding."""
    widest = stats.pulls * stats.mean * (1 - stats.mean)
    return stats.squares >= 0.98 * widest - 1e-12 * stats.pulls  # a spread of NaN fails


def bounds_objection(config: Config, arm: int, value: float) -> str | None:
    """Return why a reward or a mean lies outside the bounds, or None if it does not."""
    low, high = config.limits
    rounding = 1e-12 * max(abs(low), abs(high))
    if low - rounding <= value <= high + rounding:
        return None
    start = f"{_arm(config, arm)} has a reward of {value:.12g}, outside {low:g} to {high:g}."
    if config.assumes_binary and config.noise is None:
        return f"{start} {STATE_THE_SCALE}"
    return (
        f"{start} Check its units, or give wider bounds: bounds=(LOW, HIGH) in Python, or "
        "bounds=LOW,HIGH in the command."
    )


def spread_objection(config: Config, arm: int, stats: Stats) -> str | None:
    """Return why no rewards within the bounds have this mean and spread, or None if some do."""
    low, high = config.limits
    widest = stats.pulls * max((stats.mean - low) * (high - stats.mean), 0)
    rounding = 1e-9 * stats.pulls * config.scale**2
    if stats.squares > _ROUNDING_OF_SPREADS * widest + rounding:
        return (
            f"{_arm(config, arm)} has a mean of {stats.mean:.4g} and a standard deviation of "
            f"{math.sqrt(stats.variance):.4g}, which no rewards from {low:g} to {high:g} have. "
            "Give the bounds of a single reward, not of a mean, as bounds=(low, high)."
        )
    if config.noise == "bernoulli" and stats.squares >= 0 and not are_binary(stats):
        return f"The rewards of {shown(config.arms[arm])} are not all 0 or 1, as noise= says."
    return None


def sigma_objection(config: Config, arm: int, squares: float, freedom: float) -> str | None:
    """Return why an arm's rewards refute the stated σ, or None if they do not.

    Args:
        config: The experiment's settings.
        arm: The arm's index.
        squares: The sum of its rewards' squared distances from the means of their batches.
        freedom: The number of those rewards, less the number of batches.
    """
    if config.sigma is None or freedom < 1:
        return None
    # The chi-squared tail bound of Laurent and Massart, which also holds for sub-Gaussian rewards.
    surprise = math.log(config.n_arms / _FALSE_ALARMS)
    if squares / config.sigma**2 <= freedom + 2 * math.sqrt(freedom * surprise) + 2 * surprise:
        return None
    return (
        f"The rewards of {shown(config.arms[arm])} have a standard deviation of "
        f"{math.sqrt(squares / freedom):.3g}, which refutes sigma={config.sigma:g}. Give a sigma "
        "at least as large as the standard deviation of a single reward."
    )


def _arm(config: Config, arm: int) -> str:
    return f"The arm {shown(config.arms[arm])}"
