"""What sieve costs and how often it errs. test_sieve_proofs.py checks it against its proof."""

import math

import numpy as np
import pandas as pd
import pytest

from bestarm_agents import sieve
from bestarm_gym import InputError, Problem, Sample, evaluate, table_env


def gaussian(means, sigma=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return lambda pull, _: rng.normal(np.take(means, pull.arms), sigma / np.sqrt(pull.times))


def drive(problem, respond):
    """The answer and each round's (pull, means). `respond(pull, round)` gives the means."""
    search, rounds = sieve(problem, np.random.default_rng(0)), []
    pull = next(search)
    while len(rounds) < 300:
        rounds.append((pull, respond(pull, len(rounds))))
        try:
            pull = search.send(Sample(rounds[-1][1]))
        except StopIteration as end:
            return end.value, rounds
    pytest.fail("no answer in 300 rounds")


def test_a_best_arm_that_was_dropped_returns_when_the_others_tie():
    means = np.array([0.5, 0, 0, 0])

    def unlucky_start(pull, number):
        return np.array([-4.5, 0, 0, 0]) if number == 0 else means[pull.arms]

    answer, rounds = drive(Problem(4, sigma=1), unlucky_start)
    assert all(0 not in pull.arms for pull, _ in rounds[1:5])
    assert answer == 0
    assert sum(pull.times.sum() for pull, _ in rounds) < 10_000


def test_dropping_the_best_arm_among_clusters_costs_little():
    means = np.repeat([0, -0.03, -0.15, -0.6], [1, 5, 60, 500])

    def pulls(first_reward):
        def respond(pull, number):
            return np.append(first_reward, means[1:]) if number == 0 else means[pull.arms]

        answer, rounds = drive(Problem(len(means), sigma=0.5), respond)
        assert answer == 0
        return sum(pull.times.sum() for pull, _ in rounds)

    assert pulls(-2.5) < 5 * pulls(0)


@pytest.mark.parametrize("epsilon", [0, 0.1])
@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (-1e9, 110), (0, 1e-20), (0, 1e20)])
def test_the_units_of_reward_change_no_pull(shift, scale, epsilon):
    means = np.array([0.3, 0.25, 0.1, 0, -1])

    def pulls(shift, scale):
        problem = Problem(5, sigma=scale, epsilon=epsilon * scale)
        answer, rounds = drive(problem, gaussian(shift + scale * means, scale))
        return answer, [(pull.arms.tolist(), pull.times.tolist()) for pull, _ in rounds]

    assert pulls(shift, scale) == pulls(0, 1)


def test_a_batch_names_an_arm_once_and_pulls_it():
    _, rounds = drive(Problem(200, sigma=0.5), gaussian(np.linspace(0, 1, 200), 0.5))
    for pull, _ in rounds:
        assert len(set(pull.arms)) == len(pull.arms)
        assert pull.times.min() >= 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"means": [0.01, 0]},
        {"means": [0.05, 0], "epsilon": 0.049},
        {"means": [0.2] + [0] * 9, "epsilon": 0.199},
        {"means": [0.55, 0.45], "noise": "bernoulli"},
        {"means": [1e6 + 5, 1e6, 1e6], "sigma": [20, 1, 5]},
    ],
)
def test_errors_stay_under_delta(arguments):
    result = evaluate(sieve, "custom", arguments | {"delta": 0.3}, episodes=200)
    assert not result.cut_off
    assert result.verdict == "kept"


def test_a_best_arm_that_rarely_pays_is_found():
    rewards = pd.DataFrame({"rare": [110] + [0] * 4, "steady": [12] * 5})
    result = evaluate(sieve, table_env(rewards, layout="columns"), episodes=150)
    assert result.verdict == "kept"


@pytest.mark.parametrize(("delta", "most"), [(0.1, 5), (0.001, 2.3)])
@pytest.mark.parametrize(
    ("env", "arguments", "episodes"),
    [
        ("alpha", {"n_arms": 10_000, "alpha": 0}, 10),
        ("alpha", {"n_arms": 1000, "alpha": 0.3}, 30),
        ("alpha", {"n_arms": 30, "alpha": 1}, 60),
        ("adversarial-gap", {"n_arms": 100}, 50),
    ],
)
def test_cost_is_a_few_times_the_lower_bound(env, arguments, episodes, delta, most):
    result = evaluate(sieve, env, arguments | {"delta": delta}, episodes=episodes)
    assert 1 < result.bound_ratio < most
    assert result.to_frame()["rounds"].max() <= 150


def test_tied_runners_up_leave_no_heavy_tail():
    result = evaluate(sieve, "custom", {"means": [0.2, 0, 0, 0], "delta": 0.3}, episodes=400)
    assert not result.cut_off
    assert result.mean_pulls < 1.3 * result.median_pulls


@pytest.mark.parametrize("mean", [0, 0.5])
def test_exact_ties_end_under_a_slack(mean):
    arguments = {"means": [mean] * 30, "noise": "bernoulli", "epsilon": 1e-3}
    assert evaluate(sieve, "custom", arguments, episodes=5).success_rate == 1


def test_requests_stay_within_int64_when_the_best_arms_tie():
    search = sieve(Problem(3, sigma=0.5), np.random.default_rng(0))
    pull = next(search)
    for _ in range(300):
        pull = search.send(Sample(np.zeros(len(pull.arms))))
        assert pull.times.min() >= 1
    assert pull.times.max() == 2**62


def test_one_arm_needs_no_pull():
    with pytest.raises(StopIteration) as end:
        next(sieve(Problem(1, sigma=0.5), np.random.default_rng(0)))
    assert end.value.value == 0


@pytest.mark.parametrize("means", [[1], [1, 2, 3, 4], [1, 2, math.nan], [1, 2, math.inf]])
def test_results_that_do_not_fit_the_batch_are_refused(means):
    cause = "must be finite" if len(means) == 3 else "one mean for each arm"
    with pytest.raises(InputError, match=cause):
        drive(Problem(3, sigma=0.5), lambda *_: means)


def test_it_finds_the_top_gene_of_a_real_screen(shared_data):
    table = {"path": shared_data / "gene-screen-ifng.csv", "arm": "Gene", "mean": "Score"}
    result = evaluate(sieve, "table", table | {"sigma": 0.5, "delta": 0.001}, episodes=3)
    assert (result.usual_answer, result.success_rate) == ("RNF20", 1)


@pytest.mark.parametrize(
    ("problem", "sample"),
    [
        (Problem(2, noise="bernoulli"), Sample([12, 30])),
        (Problem(2, bounds=(1, 5)), Sample([0.5, 3])),
        (Problem(2, sigma=0.5), [0.1, 0.2]),
    ],
)
def test_results_in_the_wrong_unit_or_form_are_refused(problem, sample):
    next(search := sieve(problem, np.random.default_rng(0)))
    with pytest.raises(InputError, match="Hand in"):
        search.send(sample)


def test_a_problems_sigma_follows_its_bounds():
    assert Problem(2, bounds=(0, 100)).sigma == 50
    assert Problem(2, bounds=(0, 100), sigma=0.5).sigma == Problem(2, sigma=0.5).sigma == 0.5
    with pytest.raises(InputError, match="bounds"):
        Problem(2, bounds=(1, 0))
