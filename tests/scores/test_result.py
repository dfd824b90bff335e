import math

import numpy as np
import pytest
from scipy import stats

from bestarm_gym import Episode, Pull, agent, evaluate, theory
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.scores.columns import as_columns
from bestarm_gym.scores.intervals import mean_interval
from bestarm_gym.scores.ranking import best_first, standings_of
from bestarm_gym.scores.result import Result
from bestarm_gym.scores.score_table import score_table


def result_of(right, wrong=0, unfinished=0, failed=0, pulls=10, delta=0.1):
    kinds = [(0, True, "finished")] * right + [(1, False, "finished")] * wrong
    kinds += [(None, False, "unfinished")] * unfinished + [(None, False, "failed")] * failed
    pulls = np.broadcast_to(pulls, len(kinds)).tolist()
    rows = [
        Episode(i, answer, correct, pulls[i], 1, 0.5 * (not correct), status, 0.0)
        for i, (answer, correct, status) in enumerate(kinds)
    ]
    return Result("it", as_columns(rows), delta)


def test_rates_and_the_exact_interval():
    result = result_of(right=80, wrong=7, unfinished=9, failed=4)
    assert (result.success_rate, result.error_rate) == (0.8, 0.2)
    assert (result.wrong, result.unfinished, result.failed, result.cut_off) == (7, 9, 4, True)
    assert result.error_interval == pytest.approx(tuple(stats.binomtest(20, 100).proportion_ci()))
    assert result_of(right=80, wrong=7).mean_simple_regret == pytest.approx(3.5 / 87)
    assert result.to_frame().answer.isna().sum() == 13


def test_pulls_have_students_interval():
    pulls = [30, 50, 40, 90, 45]
    result = result_of(5, pulls=pulls)
    assert (result.mean_pulls, result.median_pulls) == (51, 45)
    expected = stats.t.interval(0.95, 4, 51, stats.sem(pulls))
    assert result.pulls_interval == pytest.approx(expected)


def test_a_long_tail_widens_the_interval_and_is_told():
    # One episode in 25 takes ten times as long. Student's interval alone covers far too seldom.
    rng, trials, mean = np.random.default_rng(0), 1500, 1000 * (1 + 9 / 25)
    samples = rng.gamma(10, 100, (trials, 100)) * np.where(rng.random((trials, 100)) < 0.04, 10, 1)
    ours = np.array([mean_interval(sample) for sample in samples]).T
    students = stats.t.interval(0.95, 99, samples.mean(1), stats.sem(samples, 1))
    least = 0.95 - 3 * math.sqrt(0.95 * 0.05 / trials)
    assert np.mean((students[0] < mean) & (mean < students[1])) < least
    assert np.mean((ours[0] < mean) & (mean < ours[1])) > least

    skewed, even = result_of(100, pulls=[10] * 98 + [900] * 2), result_of(100, pulls=range(100))
    assert skewed.pulls_interval[1] > 27.8 + 1.98 * stats.sem([10] * 98 + [900] * 2)
    assert "long tail" in score_table([skewed], answers=False).caption
    assert not score_table([even], answers=False).caption


def test_huge_counts_do_not_wrap():
    assert result_of(100, pulls=2**61).mean_pulls == 2**61


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        (result_of(96, 4), "kept"),  # the interval ends at 9.93%
        (result_of(95, 5), "undecided"),
        (result_of(84, 16), "undecided"),
        (result_of(83, 17), "broken"),  # it starts at 10.2%
        (result_of(50, unfinished=50), "undecided"),
        (result_of(50, 50, delta=None), None),
    ],
)
def test_verdicts(result, verdict):
    assert result.verdict == verdict


def test_unreliable_agents_rank_last():
    cheat, quitter = result_of(50, 50, pulls=1), result_of(90, unfinished=10, pulls=2)
    slow, quick = result_of(100, pulls=1000), result_of(100, pulls=100)
    assert best_first([cheat, slow, quitter, quick]) == [quick, slow, quitter, cheat]


def test_the_ratio_is_to_the_lower_bound():
    result = evaluate("uniform", "custom", {"means": [1, 0], "sigma": [1, 3]}, episodes=2)
    assert result.lower_bound == pytest.approx(2 * 4**2 * 0.8 * math.log(9))
    assert result.bound_ratio == result.mean_pulls / result.lower_bound


def test_drawn_gaps_average_the_bound_over_the_episodes():
    task = make_task("random", {"n_arms": 2})
    bounds = [2 / np.ptp(task.instance(7, i).means) ** 2 * 0.8 * math.log(9) for i in range(20)]
    result = evaluate("uniform", "random", {"n_arms": 2}, episodes=20, seed=7)
    assert result.lower_bound == pytest.approx(np.mean(bounds))


@pytest.mark.parametrize("arguments", [{"epsilon": 0.1}, {"budget": 50}, {"delta": 0.5}])
def test_no_ratio_where_the_bound_does_not_apply(arguments):
    assert evaluate("uniform", "alpha", arguments, episodes=2).bound_ratio is None


def test_always_answering_arm_0_scores_at_chance():
    def first(problem, rng):
        yield Pull(0)
        return 0

    result = evaluate(first, "alpha", episodes=3000)
    assert abs(result.success_rate - 0.1) < 4 * math.sqrt(0.09 / 3000)
    frame = result.to_frame()
    assert frame.simple_regret.to_numpy() == pytest.approx((frame.answer.to_numpy(int) / 9) ** 0.3)


def test_stopping_too_early_breaks_delta():
    result = evaluate("uniform", "alpha", agent_kwargs={"pulls_per_arm": 1}, episodes=200)
    assert result.verdict == "broken"
    assert result.bound_ratio == 10 / theory.lower_bound(1 - (np.arange(10) / 9) ** 0.3, 0.1) < 1


@pytest.mark.parametrize("source", ["own", "seed", "pair", "global"])
def test_no_plain_generator_replays_the_environment(source):
    pairs = []

    def spy(problem, rng):
        make = {
            "own": lambda: rng,
            "seed": lambda: np.random.default_rng(seed),
            "pair": lambda: np.random.default_rng([seed, 0]),
            "global": lambda: np.random,
        }[source]
        guess = make().permutation(2).argmin()
        noise = (yield Pull(0)).means[0]
        pairs.append((noise, make().standard_normal()))
        return guess

    arguments, wins = {"means": [1e-9, 0], "sigma": 1}, 0
    for seed in range(300):
        wins += evaluate(spy, "custom", arguments, episodes=1, seed=seed).success_rate
    assert abs(wins / 300 - 0.5) < 4 * 0.5 / math.sqrt(300)
    assert abs(np.corrcoef(np.transpose(pairs))[0, 1]) < 4 / math.sqrt(300)


def test_only_a_declared_agent_is_told_the_gap():
    told = []

    def listener(problem, rng):
        told.append(problem.min_gap)
        return 0

    assert not evaluate(listener, "sparse", episodes=1).informed
    assert evaluate(agent(knows=("min_gap",))(listener), "sparse", episodes=1).informed
    assert told == [None, 0.5]


def test_a_table_tells_wrong_answers_from_missing_ones():
    table = score_table([result_of(4, wrong=1, failed=3, unfinished=2)], answers=False)
    row = {name: cell.text for name, cell in zip(table.header, table.rows[0], strict=True)}
    assert [row[name] for name in ("error", "wrong", "unfinished", "failed")] == ["60.0%", *"123"]


@pytest.mark.parametrize("pulls", [[10, 1000], [1] * 9 + [10**6], [100, 100, 5000], [1, 2]])
def test_an_interval_of_pulls_stays_above_zero(pulls):
    mean = np.mean(pulls)
    assert stats.t.interval(0.95, len(pulls) - 1, mean, stats.sem(pulls))[0] < 0
    result = result_of(len(pulls), pulls=pulls)
    assert result.pulls_interval[0] == pytest.approx(mean / 40)  # Markov's inequality, at 2.5%
    assert standings_of([result])[result].score.low >= mean / 40.001

    table = score_table([result], answers=False)
    written = table.rows[0][table.header.index("mean pulls")].interval
    assert float(written.strip("()").partition("–")[0].replace(",", "")) > 0


def test_further_metrics_are_columns_of_the_frame():
    rows = [
        Episode(1, 0, True, 5, 1, 0.0, "finished", 0.0, metrics={"cost": 2.5}),
        Episode(0, 0, True, 5, 1, 0.0, "finished", 0.0),
    ]
    frame = Result("it", as_columns(rows), 0.1).to_frame()
    assert list(frame["cost"]) == pytest.approx([math.nan, 2.5], nan_ok=True)
