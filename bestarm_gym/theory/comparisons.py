"""T* for questions about Gaussian vectors, from the comparisons that their answers must win.

A comparison is a few leads, such as "arm 3 less arm 5 in objective 2", of which at least one must
stay positive. Let g be the leads, and C their covariance after N pulls of each arm. The evidence is

    Q(g, C) = max over a ≥ 0 of a·g − aᵀCa/2.

T* is the least ΣN at which every comparison has an evidence of 1. That problem is convex in N.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bestarm_gym.numerics.arrays import Floats, Ints

MAX_COMPARISONS = 10_000
MAX_ARMS_SOLVED = 250
"""Past either limit, T* would take over a minute, and is left unknown."""
_TOLERANCE = 1e-7


class Comparison(NamedTuple):
    """Some leads, of which the answer needs at least one to be positive.

    Attributes:
        leads: The value of each lead at the true means.
        objectives: The objective that each lead is in.
        signs: A row for each lead, and a column for each arm. An entry is 1 or −1 where the lead
            adds or subtracts that arm's mean.
    """

    leads: Floats
    objectives: Ints
    signs: Floats


def comparison_evidence(
    comparison: Comparison, covariance: Floats, pulls: Floats
) -> tuple[float, Floats]:
    """Return Q after so many pulls of each arm, and its slope in the logarithm of each."""
    from scipy.optimize import nnls

    signs = comparison.signs
    noise = covariance[comparison.objectives][:, comparison.objectives]
    factor = np.linalg.cholesky(noise * (signs / pulls @ signs.T))
    multipliers, _ = nnls(factor.T, np.linalg.solve(factor, comparison.leads))
    moves = multipliers[:, None] * signs
    slopes = (moves * (noise @ moves)).sum(axis=0) / (2 * pulls)
    return float(slopes.sum()), slopes  # Q grows in proportion to N, so its slopes sum to it


def least_cost(
    comparisons: Sequence[Comparison], covariance: Floats, costs: Floats
) -> tuple[float, Floats] | None:
    """Return T* and each arm's share of the pulls, or None if the solver does not converge.

    Few comparisons bind. So this solves for some, adds those that fall short, and repeats.

    Args:
        comparisons: All that the answer must win.
        covariance: The covariance of one reward.
        costs: What a pull of each arm costs.
    """
    pulls = np.ones(len(costs))
    evidence = _evidence(comparisons, covariance, pulls)
    if evidence.min() <= 0:
        return math.inf, pulls / len(costs)
    involves = np.array([comparison.signs.any(axis=0) for comparison in comparisons])
    # Each arm starts with the pulls that its hardest comparison would take under equal shares.
    pulls = (involves / evidence[:, None]).max(axis=0)
    chosen: set[int] = set()
    while True:
        hardest = np.where(involves, evidence[:, None], np.inf).argmin(axis=0)
        n_chosen = len(chosen)
        chosen.update(hardest.tolist())
        if len(chosen) == n_chosen:
            return None
        solved = _solve([comparisons[index] for index in sorted(chosen)], covariance, costs, pulls)
        if solved is None:
            return None
        pulls = solved
        evidence = _evidence(comparisons, covariance, pulls)
        if evidence.min() >= 1 - _TOLERANCE:
            return float(costs @ pulls), pulls / pulls.sum()


def _evidence(comparisons: Sequence[Comparison], covariance: Floats, pulls: Floats) -> Floats:
    return np.array([comparison_evidence(one, covariance, pulls)[0] for one in comparisons])


def _solve(
    comparisons: Sequence[Comparison], covariance: Floats, costs: Floats, start: Floats
) -> Floats | None:
    """Return the cheapest pulls that win these comparisons. Logarithms keep any scale in range."""
    from scipy.optimize import minimize

    unit = costs @ start
    found: dict[bytes, list[tuple[float, Floats]]] = {}

    def evaluated(logs: Floats) -> list[tuple[float, Floats]]:
        key = logs.tobytes()
        if key not in found:  # the solver asks for values and slopes apart
            found.clear()
            pulls = start * np.exp(logs)
            found[key] = [comparison_evidence(one, covariance, pulls) for one in comparisons]
        return found[key]

    result = minimize(
        lambda logs: math.log(costs @ (start * np.exp(logs)) / unit),
        np.zeros(len(start)),
        jac=lambda logs: costs * start * np.exp(logs) / (costs @ (start * np.exp(logs))),
        bounds=[(-8.0, 8.0)] * len(start),
        constraints={
            "type": "ineq",
            "fun": lambda logs: np.log([value for value, _ in evaluated(logs)]),
            "jac": lambda logs: np.array([slopes / value for value, slopes in evaluated(logs)]),
        },
        method="SLSQP",
        options={"ftol": 1e-9, "maxiter": 500},
    )
    if not result.success:
        return None
    return start * np.exp(result.x)
