import numpy as np
import pytest
from scipy import stats

from bestarm_gym.reports import estimates


def columns(**values):
    (only,) = values.values()
    return {"episode": np.arange(len(only)), **{key: np.asarray(only) for key in values}}


def test_one_rate_has_the_exact_binomial_interval():
    rate = estimates.miss_rate(columns(correct=np.arange(50) >= 7))
    exact = stats.binomtest(7, 50).proportion_ci()
    assert estimates.share(estimates.average([rate]), [50]) == pytest.approx((0.14, *exact))


def test_copies_of_one_environment_add_no_certainty():
    rate = estimates.miss_rate(columns(correct=np.arange(200) >= 40))
    exact = stats.binomtest(40, 200).proportion_ci()
    copied = estimates.share(estimates.average([rate] * 9), [200] * 9)
    assert copied == pytest.approx((0.2, *exact), abs=1e-3)


def test_no_misses_is_no_certainty():
    rate = estimates.miss_rate(columns(correct=np.ones(100, bool)))
    top = estimates.share(estimates.average([rate, rate]), [100, 100])[2]
    assert top == pytest.approx(1 - 0.025 ** (1 / 200))


def test_a_paired_difference_has_the_variance_of_a_paired_t_test():
    first, second = np.random.default_rng(0).random((2, 80)) < [[0.7], [0.5]]
    gap = estimates.difference(*(estimates.miss_rate(columns(correct=x)) for x in (first, second)))
    assert gap.value == pytest.approx(second.mean() - first.mean())
    assert gap.variance == pytest.approx(stats.sem(1.0 * first - second) ** 2)


@pytest.mark.parametrize("disagreements", [0, 1, 4, 5, 6, 10])
def test_a_few_disagreements_are_judged_as_by_the_exact_sign_test(disagreements):
    worse, better = np.arange(1000) >= disagreements, np.ones(1000, bool)
    gap = estimates.difference(*(estimates.miss_rate(columns(correct=x)) for x in (worse, better)))
    assert (estimates.share_difference(gap)[1] > 0) == (2 * 0.5**disagreements < 0.05)


def test_pairing_removes_the_luck_that_two_agents_share():
    luck = np.random.default_rng(1).integers(10, 10_000, 50)
    ratio = estimates.difference(*(estimates.log_pulls(columns(pulls=k * luck)) for k in (3, 1)))
    assert estimates.geometric(ratio) == pytest.approx((3, 3, 3))


def test_the_geometric_mean_is_covered_95_times_in_100_though_environments_are_correlated():
    rng, trials, covered = np.random.default_rng(2), 2000, 0
    for _ in range(trials):
        shared = rng.gamma(4, 1, 200)  # mean 4
        first, second = 100 * shared, 400 * (shared + rng.gamma(1, 1, 200))[:100]
        mean = estimates.average([estimates.log_pulls(columns(pulls=x)) for x in (first, second)])
        _, low, high = estimates.geometric(mean, unit=10)
        covered += low < (400 * 2000) ** 0.5 / 10 < high
    assert covered / trials == pytest.approx(0.95, abs=3 * (0.95 * 0.05 / trials) ** 0.5)
