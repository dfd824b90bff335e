import math

import numpy as np
import pytest
from scipy import integrate, stats

from bestarm_gym import InputError, theory
from bestarm_gym.episodes.arguments import make_task


def means_of(env, **arguments):
    return make_task(env, arguments).family.means


@pytest.mark.parametrize(
    ("alpha", "n_arms", "pulls", "error"),
    [
        (0, 1001, 6, 0.05964),
        (0.3, 101, 19, 0.09832),
        (0.49, 1001, 857, 0.09988),
        (1, 101, 8367, 0.09999),
    ],
)
def test_the_least_uniform_design(alpha, n_arms, pulls, error):
    means = means_of("alpha", alpha=alpha, n_arms=n_arms)
    assert theory.uniform_pulls_per_arm(means, 0.1) == pulls
    assert round(theory.uniform_error(means, pulls), 5) == error


@pytest.mark.parametrize("pulls", [0, 1, 50, 2000])
def test_two_arms_err_as_one_normal_tail(pulls):
    expected = stats.norm.sf(math.sqrt(pulls / 2) / 2)
    assert theory.uniform_error([1, 0], pulls, sigma=2) == pytest.approx(expected, rel=1e-9, abs=0)


def test_many_distinct_gaps_against_plain_quadrature():
    means = means_of("alpha", alpha=0.05, n_arms=20_000)
    leads = (1 - means[1:]) * math.sqrt(10) / 0.5

    def right(z):
        return stats.norm.pdf(z) * np.exp(stats.norm.logcdf(z + leads).sum())

    expected = 1 - integrate.quad(right, -8, 8)[0]
    assert theory.uniform_error(means, 10) == pytest.approx(expected, rel=1e-6)


def test_the_formulas_of_theorems_4_and_5():
    assert theory.nonadaptive_bound([1, 0.5, 0], 0.001, 2) == pytest.approx(4 * 5 * math.log(80))
    odds = math.log(1000 / 24)
    assert theory.nonadaptive_adversarial_bound(11, 300, 0.001, 2) == pytest.approx(6000 * odds)
    assert theory.nonadaptive_alpha_bound(11, 1, 0.001, 2) == pytest.approx(4000 * odds)
    assert theory.nonadaptive_alpha_bound(11, 0, 0.001, 2) == pytest.approx(40 * math.log(400))


@pytest.mark.parametrize("n_arms", [3, 11, 1001])
def test_no_bound_exceeds_the_exact_least_design(n_arms):
    def least(means):
        return n_arms * theory.uniform_pulls_per_arm(means, 0.001)

    for alpha in (0, 0.3, 1):
        means = means_of("alpha", alpha=alpha, n_arms=n_arms)
        assert theory.nonadaptive_bound(means, 0.001) < least(means)
        assert theory.nonadaptive_alpha_bound(n_arms, alpha, 0.001) < least(means)
    means = means_of("adversarial-gap", n_arms=n_arms)
    assert theory.nonadaptive_adversarial_bound(n_arms, 20 * n_arms, 0.001) < least(means)


def test_delta_outside_the_theorems_range_is_said():
    with pytest.raises(InputError, match=r"0\.00207"):
        theory.nonadaptive_bound([1, 0], 0.0021)


def test_the_failure_bounds_and_their_calibration():
    assert theory.prism_failure(0.5) == pytest.approx(1 + 1 + 16 / 9)
    assert theory.conservative_prism_failure(0.5) == 1 + 1.5 + 0.375
    assert round(theory.calibrated_delta(theory.prism_failure, 0.1), 7) == 0.0653426
    assert round(theory.calibrated_delta(theory.conservative_prism_failure, 0.1), 7) == 0.0441428
    assert theory.calibrated_delta(theory.conservative_prism_failure, 1e-300) == pytest.approx(
        5e-301, abs=0
    )
