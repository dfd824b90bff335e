"""The mixture test's closed forms, held against the e-process itself, integrated numerically."""

import math

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit, logsumexp, xlogy

from bestarm_gym import Problem
from bestarm_gym.feedback import least_squares, linear_mixture
from bestarm_gym.questions import Above, TopK
from bestarm_gym.theory.e_values import direction_log_e, level_log_e, linear_costs, pair_log_e
from bestarm_gym.theory.glr import level_evidence, pair_evidence

SCALES = np.arange(12)
WEIGHTS = np.append(0.1, 0.9 / (SCALES[1:] * (SCALES[1:] + 1)))
NODES = np.linspace(-8, 12, 501)
"""Standard deviations from the mean of the mixing law."""
LOG_MASS = stats.norm.logpdf(NODES) + math.log(NODES[1] - NODES[0])
TILTS = (2 + NODES) / 2.0 ** SCALES[:, None]
SIGMA = 0.5
ROUNDING = 1e-6
LEAST_EVIDENCE = 0.5
"""A smaller lead passes no test, and would bring in more scales than these."""


def log_martingale(noise, mean, count, truth, side):
    """Return ln M at each scale, for an arm that may look too high (side 1) or too low (−1)."""
    if noise == "gaussian":
        bets = TILTS / 2
        log_ratio = count * (bets * side * (mean - truth) / SIGMA - bets**2 / 2)
    else:
        tilted = expit(logit(truth) + side * TILTS)
        log_ratio = xlogy(mean, tilted / truth) + xlogy(1 - mean, (1 - tilted) / (1 - truth))
        log_ratio *= count
    return logsumexp(log_ratio + LOG_MASS, axis=1)


def log_pair_process(noise, leader, rival, truths, k, n_arms):
    """Return the part of ln E that a wrong leader and a rival of the true top k make up."""
    of_leader = log_martingale(noise, *leader, truths[0], 1)
    of_rival = log_martingale(noise, *rival, truths[1], -1)
    few, many = (of_rival, of_leader) if 2 * k <= n_arms else (of_leader, of_rival)
    m, n = sorted([k, n_arms - k])
    q = (n + 1) / (2 * n)
    crowd = logsumexp([np.zeros(len(SCALES)), many], b=[[1 - q], [q / n]], axis=0)
    return logsumexp(few + crowd, b=WEIGHTS / m)


def observed(rng, noise, mean):
    count = round(math.exp(rng.uniform(0, 6.5)))
    if noise == "bernoulli":
        return rng.binomial(count, mean) / count, float(count)
    return mean, float(count)


def problem(noise, n_arms, delta, epsilon):
    return Problem(n_arms=n_arms, delta=delta, epsilon=epsilon, noise=noise, sigma=SIGMA)


@pytest.mark.parametrize("noise", ["gaussian", "bernoulli"])
def test_a_pairs_e_value_is_at_most_the_e_process_under_every_wrong_truth(noise):
    rng = np.random.default_rng(0)
    slack_near_passing = []
    for _ in range(120):
        n_arms = int(rng.choice([2, 3, 10, 1000]))
        k = int(rng.choice([1, 1, n_arms // 2, n_arms - 1]))
        delta = rng.choice([0.5, 0.1, 1e-4])
        epsilon = rng.choice([0, 0.02, 0.2])
        centre = rng.choice([0.02, 0.5, 0.97])
        means = np.clip(centre + rng.uniform(-0.2, 0.2, 2), 0, 1)
        rival, leader = sorted(observed(rng, noise, mean) for mean in means)
        test = TopK(k).kernel(problem(noise, n_arms, delta, epsilon), "mixture").test
        if pair_evidence(test, *zip(leader, rival, strict=True), 0, 1) < LEAST_EVIDENCE:
            continue
        closed = pair_log_e(test, *leader, *rival)

        def process(truth, given=(noise, leader, rival), epsilon=epsilon, size=(k, n_arms)):
            return log_pair_process(*given, (truth, truth + epsilon), *size)

        ends = (-3, 3) if noise == "gaussian" else (1e-9, 1 - epsilon - 1e-9)
        least = optimize.minimize_scalar(process, bounds=ends, options={"xatol": 1e-4})
        assert closed <= least.fun + math.log(delta) + ROUNDING
        # A rival that is more than ε above the leader only adds to the process.
        truths = least.x, (least.x + epsilon + max(least.x + epsilon, ends[1])) / 2
        wider = log_pair_process(noise, leader, rival, truths, k, n_arms)
        assert closed <= wider + math.log(delta) + ROUNDING
        if abs(closed) < 4:
            slack_near_passing.append(least.fun + math.log(delta) - closed)
    assert len(slack_near_passing) > 15
    # The bound is close, too. That for coins loses most on few or very unequal pulls.
    assert np.median(slack_near_passing) < (0.5 if noise == "gaussian" else 1.5)


@pytest.mark.parametrize("noise", ["gaussian", "bernoulli"])
def test_an_arms_e_value_is_at_most_the_e_process_across_the_level(noise):
    rng = np.random.default_rng(1)
    slacks = []
    for _ in range(150):
        level = rng.choice([0.05, 0.5, 0.9])
        epsilon = rng.choice([0, 0.03])
        mean, count = observed(rng, noise, np.clip(level + rng.uniform(-0.15, 0.15), 0, 1))
        side = 1 if mean >= level else -1
        test = Above(level).kernel(problem(noise, 7, 0.1, epsilon), "mixture").test
        if level_evidence(test, level, mean, count) < LEAST_EVIDENCE:
            continue
        martingales = log_martingale(noise, mean, count, level - side * epsilon, side)
        process = logsumexp(martingales, b=WEIGHTS) + math.log(0.1 / 7)
        closed = level_log_e(test, level, mean, count)
        assert closed <= process + ROUNDING
        if abs(closed) < 3:
            slacks.append(process - closed)
    assert len(slacks) > 15
    assert np.median(slacks) < 0.5


def test_a_directions_e_value_is_the_least_of_the_e_process_to_within_a_little():
    rng = np.random.default_rng(2)
    nodes = np.linspace(-7, 7, 141)
    plane = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
    log_mass = stats.norm.logpdf(plane).sum(axis=1) + 2 * math.log(nodes[1] - nodes[0])
    for _ in range(4):
        features = rng.normal(size=(4, 2))
        counts = rng.integers(1, 20, 4)
        once = features.T @ features
        design = features.T @ (counts[:, None] * features)
        y = features[0] - features[1]
        solved = np.linalg.solve(design, y)
        lead = 3.5 * math.sqrt(y @ solved)
        spectrum = np.linalg.eigvals(np.linalg.solve(design, once)).real
        costs = linear_costs(spectrum, 0.1, counts.sum())
        closed = direction_log_e(lead, y @ solved, solved @ once @ solved, costs)

        # Each scale is given the error θ̂ − θ that suits it least, among those with y·error = lead.
        terms = []
        for scale in range(8):
            precision = 4.0**scale / 4 * once
            bets = plane @ np.linalg.cholesky(np.linalg.inv(precision)).T
            quadratic = np.einsum("ij,jk,ik->i", bets, design, bets) / 2

            def process(t, given=(lead, y, design, bets, quadratic)):
                lead, y, design, bets, quadratic = given
                error = lead * y / (y @ y) + t * np.array([-y[1], y[0]])
                return logsumexp(bets @ design @ error - quadratic + log_mass)

            terms.append(optimize.minimize_scalar(process, tol=1e-4).fun)
        least = logsumexp(terms, b=WEIGHTS[:8]) + math.log(0.1)
        assert least - 0.1 < closed <= least + 1e-4


@pytest.mark.parametrize("level", [math.nan, 0.0], ids=["best", "above"])
def test_linear_arms_pass_where_the_formula_in_plain_matrices_does(level):
    features = np.array([[1, 0], [0, 1], [0.8, 0.5], [-0.3, 0.9]])
    counts = np.array([9, 2, 5, 1])
    theta = np.array([1, -0.4])
    epsilon = 0.05
    once = features.T @ features
    design = features.T @ (counts[:, None] * features)
    directions = features[0] - features[1:] if math.isnan(level) else features

    def log_e(y, sigma):
        solved = np.linalg.solve(design, y)
        lead = (abs(y @ theta) + epsilon) / sigma
        terms = []
        for rho in 4.0 ** (SCALES - 1):
            gain = lead**2 / (2 * (y @ solved + rho * solved @ once @ solved))
            volume = np.linalg.det(np.eye(2) + np.linalg.solve(once, design) / rho)
            terms.append(gain - math.log(volume) / 2 + math.log(0.1))
        return logsumexp(terms, b=WEIGHTS)

    def passes(sigma):
        basis = least_squares.coordinates(features)
        inside = np.zeros(4, int)
        fit = least_squares.FitArrays(np.zeros(4), basis, inside, np.zeros(2), np.zeros(2, int))
        least_squares.start(fit, counts, counts * (features @ theta))
        least_squares.choose(fit, 1, level)
        return linear_mixture.passes(fit, level, epsilon, sigma, 0.1, counts.sum(), np.zeros(2))

    critical = optimize.brentq(lambda sigma: min(log_e(y, sigma) for y in directions), 0.01, 10)
    assert passes(0.99 * critical)  # the code leaves out the finest scales
    assert not passes(1.001 * critical)
