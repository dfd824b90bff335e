"""The generalised likelihood ratio (GLR) test that the leader is best, and its thresholds.

The test stops once the leader's evidence against every rival exceeds the threshold. The scalar
functions use only `math`, so that numba compiles the very code that the environments run.
"""

import math
from functools import lru_cache

from bestarm_gym import checks
from bestarm_gym.protocol import Problem
from bestarm_gym.settings import THRESHOLDS

HEURISTIC, PROVEN_BERNOULLI, PROVEN_SUB_GAUSSIAN = range(3)


def kl(p: float, q: float) -> float:
    """The Kullback-Leibler divergence between two Bernoulli laws."""
    if p == q:
        return 0.0
    if q <= 0.0 or q >= 1.0:
        return math.inf
    ones = p * math.log(p / q) if p > 0.0 else 0.0
    zeros = (1.0 - p) * math.log((1.0 - p) / (1.0 - q)) if p < 1.0 else 0.0
    return ones + zeros


def gaussian_evidence(
    leader_mean: float, leader_count: float, mean: float, count: float, epsilon: float, sigma: float
) -> float:
    """The log likelihood ratio against "this rival is more than ε above the leader"."""
    lead = max(leader_mean - mean + epsilon, 0.0) / sigma
    return lead * lead / (2.0 * (1.0 / leader_count + 1.0 / count))


def bernoulli_evidence(
    leader_mean: float, leader_count: float, mean: float, count: float, epsilon: float
) -> float:
    """The same for Bernoulli arms: the cost of moving the leader to some m, the rival to m + ε."""
    if leader_mean + epsilon <= mean:
        return 0.0
    if epsilon >= 1.0:
        return math.inf
    m = (leader_count * leader_mean + count * mean) / (leader_count + count)
    if epsilon > 0.0:
        # The cost is convex in m. Bisect on the sign of its slope, cleared of fractions.
        low, high = max(mean - epsilon, 0.0), min(leader_mean, 1.0 - epsilon)
        for _ in range(40):
            m = (low + high) / 2.0
            down = leader_count * (leader_mean - m) * (m + epsilon) * (1.0 - m - epsilon)
            up = count * (m + epsilon - mean) * m * (1.0 - m)
            low, high = (m, high) if down > up else (low, m)
    return leader_count * kl(leader_mean, m) + count * kl(mean, min(m + epsilon, 1.0))


def bernoulli_meeting(
    leader_mean: float, leader_count: float, mean: float, count: float, epsilon: float
) -> float:
    """The m at which that cost is least. With ε = 0 it is the two arms' pooled mean."""
    m = (leader_count * leader_mean + count * (mean - epsilon)) / (leader_count + count)
    if epsilon == 0.0:
        return m
    # The cost is convex in m. Newton's method, kept in a bracket, finds where its slope is 0.
    low, high = max(mean - epsilon, 0.0), min(leader_mean, 1.0 - epsilon)
    for _ in range(100):
        if not low < m < high:
            m = (low + high) / 2.0
        own, other = m * (1.0 - m), (m + epsilon) * (1.0 - m - epsilon)
        down, up = leader_count * (leader_mean - m), count * (m + epsilon - mean)
        slope = up * own - down * other  # cleared of fractions
        bend = count * own + leader_count * other + up * (1.0 - 2.0 * m)
        bend -= down * (1.0 - 2.0 * (m + epsilon))
        if high - low < 1e-15 or abs(slope) < 1e-14 * bend:
            break
        low, high = (m, high) if slope < 0.0 else (low, m)
        m = m - slope / bend if bend > 0.0 else low
    return m


def threshold_at(form: int, constant: float, pulls: float) -> float:
    """The threshold after so many pulls. It never falls, so an old value is a safe first check."""
    if form == HEURISTIC:
        return constant + math.log(1.0 + math.log(pulls))
    if form == PROVEN_BERNOULLI:
        return constant + math.log(pulls)
    return constant + 4.0 * math.log(4.0 + math.log(pulls / 2.0))


SCALAR_FUNCTIONS = (kl, gaussian_evidence, bernoulli_evidence, bernoulli_meeting, threshold_at)
"""What compiled code must register with numba. This module does not, so as not to load it."""


def threshold_terms(threshold: str, problem: Problem) -> tuple[int, float]:
    """The `form` and `constant` of `threshold_at`. With n rivals and t pulls they make:

    - heuristic: ln((1 + ln t)/δ), which papers' experiments use and nobody has proved;
    - proven, Bernoulli: ln(2tn/δ), from Garivier and Kaufmann (2016);
    - proven, otherwise: 2C(½ ln(n/δ)) + 4 ln(4 + ln(t/2)), from Kaufmann and Koolen (2021).
    """
    if checks.choice("threshold", threshold, THRESHOLDS) == "heuristic":
        return HEURISTIC, -math.log(problem.delta)
    union = math.log(max(problem.n_arms - 1, 1)) - math.log(problem.delta)
    if problem.noise == "bernoulli":
        return PROVEN_BERNOULLI, math.log(2) + union
    return PROVEN_SUB_GAUSSIAN, 2 * _gaussian_calibration(union / 2)


@lru_cache(maxsize=256)
def _gaussian_calibration(x: float) -> float:
    """Kaufmann and Koolen's C(x). Every λ gives a valid bound, so an inexact minimum is safe."""
    from scipy.optimize import minimize_scalar
    from scipy.special import zeta

    def bound(lam: float) -> float:
        g = 2 * lam - 2 * lam * math.log(4 * lam) + math.log(zeta(2 * lam)) - math.log(1 - lam) / 2
        return (g + x) / lam

    return float(minimize_scalar(bound, bounds=(0.5, 1), options={"xatol": 1e-10}).fun)
