"""The characteristic time T* and the optimal weights w* of Garivier and Kaufmann (2016).

At the optimum every rival is equally hard to rule out. That leaves one unknown, so each solution
is a search for a single root, with work linear in the arms at each step.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from bestarm_gym import checks
from bestarm_gym.arrays import Floats
from bestarm_gym.checks import InputError
from bestarm_gym.theory.gap_sums import checked_means


def characteristic_time(means: ArrayLike, noise: str = "gaussian", sigma: ArrayLike = 0.5) -> float:
    """T*. `sigma` is for Gaussian noise: one number, or one an arm. Infinite on a tie for best."""
    return optimal_allocation(means, noise, sigma)[0]


def optimal_weights(means: ArrayLike, noise: str = "gaussian", sigma: ArrayLike = 0.5) -> Floats:
    """w*: the share of its pulls that an optimal agent gives each arm as δ goes to 0."""
    return optimal_allocation(means, noise, sigma)[1]


def lower_bound(
    means: ArrayLike, delta: float, noise: str = "gaussian", sigma: ArrayLike = 0.5
) -> float:
    """T*·kl(δ, 1−δ): no agent that keeps δ on every instance of this noise needs fewer pulls."""
    delta = checks.number("delta", delta, 0, 0.5, "()")
    return characteristic_time(means, noise, sigma) * delta_divergence(delta)


def delta_divergence(delta: float) -> float:
    """kl(δ, 1−δ)."""
    return (1 - 2 * delta) * (math.log1p(-delta) - math.log(delta))


def optimal_allocation(
    means: ArrayLike, noise: str = "gaussian", sigma: ArrayLike = 0.5
) -> tuple[float, Floats]:
    """T* and w* together."""
    means = checked_means(means)
    checks.choice("noise", noise, ["gaussian", "bernoulli"])
    best = means == means.max()
    if best.sum() > 1:
        return math.inf, best / best.sum()
    pulls = np.empty(len(means))  # those that bring one nat of evidence against every rival
    if noise == "bernoulli":
        if means.min() < 0 or means.max() > 1:
            raise InputError("Bernoulli means must lie in [0, 1].")
        pulls[best], pulls[~best] = _bernoulli_pulls(means.max(), means[~best])
    else:
        sigmas = np.asarray(sigma, np.float64)
        if sigmas.shape not in ((), means.shape) or not (np.isfinite(sigmas) & (sigmas >= 0)).all():
            raise InputError("sigma must be one number of 0 or more, or one such for each arm.")
        variances = np.broadcast_to(sigmas**2, means.shape)
        gaps = means.max() - means[~best]
        pulls[best], pulls[~best] = _gaussian_pulls(gaps, variances[best][0], variances[~best])
    total = float(pulls.sum())
    return total, pulls / total if total else best / 1.0


def _gaussian_pulls(gaps: Floats, best_variance: float, variances: Floats) -> tuple[float, Floats]:
    """Minimise N* + ΣN where σ*²/N* + σ²/N = Δ²/2 for each rival, over u = σ*²/N*."""
    from scipy.optimize import brentq

    unit = gaps.min() ** 2 / 2
    room = gaps**2 / 2 / unit

    def slope(u: float) -> float:
        return u * math.sqrt((variances / (room - u) ** 2).sum()) - math.sqrt(best_variance)

    if best_variance == 0:
        return 0.0, variances / room / unit
    top = 1 - 1e-15
    u = top if slope(top) <= 0 else brentq(slope, 0, top, xtol=1e-300, rtol=1e-14, maxiter=500)
    return best_variance / u / unit, variances / (room - u) / unit


def _bernoulli_pulls(best: float, rivals: Floats) -> tuple[float, Floats]:
    """Search on x, a rival's pulls for each pull of the best arm, as in their Theorem 5."""
    from scipy.optimize import brentq

    means, places, copies = np.unique(rivals, return_inverse=True, return_counts=True)

    def divergences(x: Floats, means: Floats) -> tuple[Floats, Floats]:
        """From the best arm and from the rival to their pooled mean."""
        fall = (best - means) * x / (1 + x)
        return _kl(best, -fall), _kl(means, (best - means) / (1 + x))

    def equalise(runner_up_x: float) -> tuple[float, Floats]:
        """The runner-up's evidence, and each rival's x that gives the same."""
        down, up = divergences(np.array([runner_up_x]), means[-1:])
        evidence = float(down[0] + runner_up_x * up[0])
        # Evidence is concave in x with slope `up`, so Newton's steps climb without overshooting.
        x = np.full(len(means), runner_up_x * 1e-9)
        for _ in range(100):
            down, up = divergences(x, means)
            x, before = np.maximum((evidence - down) / up, x / 100), x
            if (np.abs(x - before) <= 1e-9 * x).all():
                break
        return evidence, x

    def imbalance(log_x: float) -> float:
        down, up = divergences(equalise(math.exp(log_x))[1], means)
        return math.log((copies * down / up).sum())

    log_x = brentq(imbalance, -math.log(len(rivals)) - 3, 3, xtol=1e-11)
    evidence, x = equalise(math.exp(log_x))
    return 1 / evidence, x[places] / evidence


def _kl(p: float | Floats, shift: Floats) -> Floats:
    """kl(p, p + shift), as two terms of one sign, so that a tiny shift keeps its digits."""
    return _excess(p, shift) + _excess(1 - p, -shift)


def _excess(p: float | Floats, shift: Floats) -> Floats:
    """shift − p·ln(1 + shift/p)."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        r = shift / p
        series = r * r * (1 / 2 - r * (1 / 3 - r * (1 / 4 - r / 5)))
        return np.where(p == 0, shift, p * np.where(np.abs(r) < 1e-3, series, r - np.log1p(r)))
