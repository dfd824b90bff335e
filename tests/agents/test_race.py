"""`race`, driven by hand: its bookkeeping, its errors over every order, and its limits."""

import itertools
import math

import numpy as np
import pytest

from bestarm_agents.items.gamblers import OVER, UNDER, Gamblers
from bestarm_agents.items.race import race
from bestarm_agents.items.table import Table
from bestarm_gym import Arms, InputError, Problem, Sample, evaluate
from bestarm_gym.protocol.items import IN, OUT, UNDECIDED, ItemProblem

QUESTIONS = [{}, {"question": "top-k", "k": 3}, {"question": "above", "level": 0.55}]


def problem_of(scores, stored=None, bounds=(0, 1), **settings):
    """`stored` is a mask of the cells that the agent is told beforehand."""
    known = None if stored is None else np.where(stored, scores, np.nan)
    n_arms, n_items = scores.shape
    return ItemProblem(
        n_arms, noise="items", n_items=n_items, bounds=bounds, stored=known, **settings
    )


def drive(scores, problem, seed=0):
    """The answer, and each request as (arms, first item, items, guess). Columns come in order.

    Where a request's arms start from different items, the first item is the earliest of them.
    """
    search = race(problem, np.random.default_rng(seed))
    taken = np.zeros(len(scores), int)
    log = []
    try:
        pull = next(search)
        while True:
            (end,) = set((taken[pull.arms] + pull.times).tolist())
            assert end <= scores.shape[1] and pull.times.min() > 0
            longest = int(pull.times.max())
            log.append((pull.arms.tolist(), end - longest, longest, pull.guess))
            rewards = np.full((len(pull.arms), longest), np.nan)
            for row, arm in enumerate(pull.arms):
                rewards[row, : end - taken[arm]] = scores[arm, taken[arm] : end]
            taken[pull.arms] = end
            pull = search.send(Sample(rewards[:, 0], None, rewards))
    except StopIteration as stop:
        return stop.value, log


def run(scores, seed=0, **settings):
    return drive(scores, problem_of(scores, **settings), seed)


def pulls(log):
    return sum(len(arms) * times for arms, _, times, _ in log)


def exam(rng, n_arms, n_items, spread=2.0):
    margins = np.linspace(0, spread, n_arms)[:, None] - rng.normal(0, 2, n_items)
    return (rng.random(margins.shape) < 1 / (1 + np.exp(-margins))).astype(float)


def certified_arms(scores, log, answer, delta, epsilon):
    """The arms that docs/algorithms/race.md lets go, worked out item by item from the whole table.

    A price is taken from its definition: the ticket's mean payoff over the items left, if the arm's
    total were its rival's. ε counts only where the rival is no better than the answer.
    """
    n_items, totals = scores.shape[1], scores.sum(axis=1)
    wealth, finished, out = np.ones((len(scores), 6)), [], set()
    for arms, first, times, guess in log[1:]:
        if len(arms) == 1 and first + times == n_items:
            finished += arms
            continue
        rival = max(finished, key=totals.__getitem__) if finished else guess
        hedge = 0.35 * scores[finished].mean(axis=0) if finished else scores[rival]
        slack = epsilon * n_items if totals[rival] <= totals[answer] else 0
        stakes = np.geomspace(0.9, min(0.9, 5 / math.sqrt(n_items)), 6)
        stakes = np.minimum(stakes * math.sqrt(n_items / (n_items - first)), 0.95)
        for arm in arms:
            for item in range(first, first + times):
                rest = totals[rival] + slack - scores[arm, :item].sum()
                price = hedge[item:].mean() + 1 - rest / (n_items - item)
                payoff = hedge[item] + 1 - scores[arm, item]
                if finished:
                    price -= hedge[item:].min()
                    payoff -= hedge[item:].min()
                wealth[arm] *= 1 - stakes + stakes * payoff / max(price, 1e-6)
                wealth[arm] = wealth[arm].clip(max=1e200)
            most = scores[arm, : first + times].sum() + n_items - first - times
            if wealth[arm].mean() >= (1 - 1e-9) / delta or most <= totals[answer] + slack + 1e-9:
                out.add(arm)
    return out | {arm for arm in finished if totals[arm] <= totals[answer] + 1e-9}


@pytest.mark.parametrize("epsilon", [0, 0.04])
@pytest.mark.parametrize(("n_arms", "n_items"), [(2, 400), (4, 600), (12, 60), (25, 30)])
def test_a_replay_certifies_every_arm_but_the_answer(n_arms, n_items, epsilon):
    rng = np.random.default_rng(n_arms)
    for seed in range(12):
        scores = exam(rng, n_arms, n_items) * rng.uniform(0.7, 1, (n_arms, n_items))
        answer, log = run(scores, seed, epsilon=epsilon)
        assert certified_arms(scores, log, answer, 0.1, epsilon) | {answer} == set(range(n_arms))


def test_the_replay_refuses_a_race_that_was_run_at_a_looser_delta():
    scores = exam(np.random.default_rng(0), 12, 200)
    answer, log = run(scores, delta=0.5)
    assert len(certified_arms(scores, log, answer, 0.1, 0) | {answer}) < 12


@pytest.mark.parametrize("epsilon", [0, 0.009])
@pytest.mark.parametrize(("highs", "rivals"), [(2, 1), (2, 7), (9, 1), (9, 7)])
def test_delta_is_kept_exactly_over_every_order(highs, rivals, epsilon):
    """The best arm has only 0s and 1s, so an order is a choice of where its 1s come."""
    wrong = []
    for places in itertools.combinations(range(12), highs):
        best = np.isin(np.arange(12), places)
        scores = np.array([best, *np.full((rivals, 12), highs / 12 - 0.01)])
        wrong.append(run(scores, delta=0.4, epsilon=epsilon)[0] != 0)
    assert 0 < np.mean(wrong) <= 0.4


def test_credit_for_epsilon_does_not_outlast_its_leader():
    """Arm 2 ties with arm 0, which leads until arm 1 has made up for a bad first item."""
    scores = np.array([[0.5], [0.6], [0.5]]).repeat(2000, axis=1)
    scores[:, 0] = 1, 0, 0.99
    answer, log = run(scores, epsilon=0.1)
    takeover = next(first for _, first, _, guess in log if guess == 1)
    # From then on a ticket pays 1.1 and costs about 0.9, and the purses start again from about 1.
    stakes = np.geomspace(0.9, 5 / math.sqrt(2000), 6)
    needed = next(n for n in range(99) if np.mean((1 - stakes + stakes * 1.1 / 0.9) ** n) >= 10)
    assert answer == 1 and abs(log[-1][1] + log[-1][2] - takeover - needed) <= 2


@pytest.mark.parametrize("side", [UNDER, OVER])
@pytest.mark.parametrize("share_stored", [0, 0.4])
@pytest.mark.parametrize("against", ["rival", "total"])
def test_at_the_true_total_every_purse_averages_one_over_all_orders(against, share_stored, side):
    rng = np.random.default_rng(6)
    scores = rng.uniform(2, 5, (3, 5))
    stored = rng.random(scores.shape) < share_stored
    arms = np.array([1])
    purses = []
    for order in map(list, itertools.permutations(range(5))):
        table = Table(problem_of(scores[:, order], stored[:, order], bounds=(2, 5)))
        table.worst[:] = scores[:, order]
        gamblers = Gamblers(table, 0.1, side)
        for batch in (slice(0, 1), slice(1, 4)):
            if against == "rival":
                gamblers.bet_on_rival(arms, batch, 0, scores[1].sum() - scores[0].sum())
            else:
                gamblers.bet_on_total(arms, batch, 0.35 * scores[2, order], scores[1].sum())
        purses.append(np.exp(gamblers.log_purses[:, 1]))
    assert np.mean(purses, axis=0) == pytest.approx(np.ones(6))
    assert np.std(purses) > 0.05


@pytest.mark.parametrize("question", [{}, {"question": "above", "level": 0.02, "control": 9}])
@pytest.mark.parametrize("share_stored", [0, 0.3])
def test_no_choice_depends_on_the_order_of_the_items_to_come(question, share_stored):
    rng = np.random.default_rng(1)
    scores = exam(rng, 15, 80) * rng.uniform(0.7, 1, (15, 80))
    stored = rng.random(scores.shape) < share_stored
    _, log = run(scores, stored=stored, **question)
    assert any(times > 40 for _, _, times, _ in log), "no arm finished early"
    batches = [place for place, (arms, *_) in enumerate(log) if len(arms) > 1]
    for place in batches[1:20:3]:
        seen = log[place][1] + log[place][2]
        order = [*range(seen), *rng.permutation(np.arange(seen, 80))]
        _, other = run(scores[:, order], stored=stored[:, order], **question)
        assert other[: place + 1] == log[: place + 1]
        assert other[place + 1][0] == log[place + 1][0]


def every_order(kinds, counts):
    """Every arrangement of two kinds of item, of which there are so many each."""
    for places in itertools.combinations(range(sum(counts)), counts[0]):
        yield np.array(kinds).T[:, np.where(np.isin(range(sum(counts)), places), 0, 1)]


@pytest.mark.parametrize("epsilon", [0, 0.009])
def test_the_top_k_keeps_delta_over_every_order(epsilon):
    """Two tied arms owe their lead to 3 items of 12, and three even rivals tie just behind."""
    answers = [
        run(scores, question="top-k", k=2, delta=0.6, epsilon=epsilon)[0]
        for scores in every_order([[0.24] * 3 + [1, 1], [0.24] * 3 + [0, 0]], [3, 9])
    ]
    assert 0 < np.mean([sorted(answer) != [3, 4] for answer in answers]) <= 0.6


def test_the_top_k_are_ranked_and_ties_go_to_the_first_arm():
    rng = np.random.default_rng(7)
    row = rng.integers(0, 11, 30) / 10
    for seed in range(10):
        tied = [rng.permutation(row) for _ in range(4)]
        scores = np.array([row / 2, *tied, np.minimum(row + 0.2, 1)])
        problem = problem_of(scores, question="top-k", k=3, delta=1e-6)
        assert drive(scores, problem, seed)[0] == [5, 1, 2]
        assert problem.verdicts == [OUT, IN, IN, OUT, OUT, IN]


def test_epsilon_ends_the_last_race_of_a_top_k():
    rng = np.random.default_rng(8)
    scores = (rng.random((4, 4000)) < np.array([[0.9], [0.5], [0.5], [0.5]])).astype(float)
    answer, log = run(scores, question="top-k", k=2, epsilon=0.15)
    assert answer[0] == 0 and pulls(log) < scores.size / 5


@pytest.mark.parametrize(
    ("items", "question", "right"),
    [
        ([[1, 0], [0, 1 / 3]], {"level": 0.25}, [0, 1]),  # both are at the level
        ([[0, 0.1], [1, 0.1]], {"level": 0.76}, []),
        ([[0.2, 1], [0.2, 0]], {"level": 0.04, "control": 0}, [1]),
        ([[0.8, 0], [0.8, 1]], {"level": -0.05, "control": 0}, []),  # at the margin
    ],
)
def test_a_level_and_a_control_keep_delta_over_every_order(items, question, right):
    answers = [
        run(scores, question="above", delta=0.5, **question)[0]
        for scores in every_order(items, [3, 9])
    ]
    assert 0 < np.mean([answer != right for answer in answers]) <= 0.5


@pytest.mark.parametrize("n_items", [1, 3, 100])
def test_a_tie_reaches_a_level_but_does_not_beat_a_control(n_items):
    scores = np.array([[0.1], [0.3], [0.31]]).repeat(n_items, axis=1)
    settings = {"question": "above", "delta": 1e-9}
    assert run(scores, level=0.3, **settings)[0] == [1, 2]
    assert run(scores, level=0.2, control=0, **settings)[0] == [2]
    assert run(scores, level=0, control=1, **settings)[0] == [2]


def test_with_a_tiny_delta_every_verdict_is_that_of_the_whole_table():
    """Crosses the questions with stored cells, failed calls and ε."""
    rng = np.random.default_rng(9)
    n_certain = 0
    for _ in range(400):
        n_arms = int(rng.integers(2, 6))
        truth = rng.integers(-2, 3, (n_arms, rng.integers(1, 14))).astype(float)
        failed = rng.random(truth.shape) < rng.choice([0, 0.1])
        scores = np.where(failed, np.nan, truth)
        stored = rng.random(truth.shape) < rng.choice([0, 0.5, 1], (n_arms, 1))
        epsilon = rng.choice([0, 0.25])
        means = truth.mean(axis=1)
        k = int(rng.integers(1, n_arms))
        level = rng.choice([-0.5, 0, 0.25])
        question, gaps = [
            ({}, means - means.max()),
            ({"question": "top-k", "k": k}, means - np.sort(means)[-k]),
            ({"question": "above", "level": level}, means - level),
            ({"question": "above", "level": level, "control": 0}, means - means[0] - level),
        ][rng.integers(4)]
        settings = {"delta": 1e-300, "epsilon": epsilon}
        problem = problem_of(scores, stored, (-2, 2), **settings, **question)
        answer = np.atleast_1d(drive(scores, problem)[0]).tolist()

        assert failed.any() or UNDECIDED not in problem.verdicts
        n_certain += failed.any() and UNDECIDED not in problem.verdicts
        for arm, verdict in enumerate(problem.verdicts):
            if verdict == IN:
                assert arm in answer and gaps[arm] >= -epsilon - 1e-12
            if verdict == OUT:
                assert arm not in answer
            if verdict == OUT and "level" in question and arm != problem.control:
                assert gaps[arm] <= epsilon + 1e-12
    assert n_certain > 20


def test_failed_calls_that_could_change_the_answer_leave_it_undecided():
    """The first arm is right whenever it answers, and fails on 30% of the items."""
    rng = np.random.default_rng(10)
    scores = np.array([np.where(np.arange(300) < 90, np.nan, 1), np.arange(300) >= 60], float)
    scores = rng.permuted(scores, axis=1)
    problem = problem_of(scores, delta=0.01)
    assert drive(scores, problem)[0] == 1
    assert problem.verdicts == [UNDECIDED, UNDECIDED]

    scores[1] = rng.random(300) < 0.4
    problem = problem_of(scores, delta=0.01)
    assert drive(scores, problem)[0] == 0
    assert problem.verdicts == [IN, OUT]


def test_stored_cells_that_flatter_an_arm_do_not_mislead():
    """All that is stored of the worse arm is its successes, and of the better its failures."""
    rng = np.random.default_rng(11)
    marks = np.array([np.arange(40) < 20, np.arange(40) >= 19], float)
    wrong = []
    for seed in range(300):
        scores = marks[:, rng.permutation(40)]
        wrong.append(run(scores, seed, stored=scores == [[1], [0]], delta=0.2)[0] != 1)
    assert np.mean(wrong) <= 0.2 + 3 * math.sqrt(0.2 * 0.8 / 300)


@pytest.mark.parametrize("question", QUESTIONS[:2])
def test_a_table_that_is_all_stored_needs_no_pull(question):
    scores = np.random.default_rng(12).random((6, 20))
    answer, log = run(scores, stored=np.ones((6, 20), bool), **question)
    ranking = np.argsort(-scores.sum(axis=1)).tolist()
    assert (answer, log) == (ranking[:3] if question else ranking[0], [])


def test_wide_bounds_do_not_hide_a_gap():
    scores = np.array([[1.0], [9.0], [8.9]]).repeat(10, axis=1)
    assert run(scores, bounds=(-1e18, 1e18))[0] == 1
    assert run(scores, bounds=(-1e18, 1e18), question="above", level=8.95)[0] == [1]


@pytest.mark.parametrize("n_items", [1, 2, 50])
def test_it_ends_on_exact_ties_with_no_more_than_everything(n_items):
    rng = np.random.default_rng(2)
    row = rng.random(n_items)
    shuffled = np.array([rng.permutation(row) for _ in range(6)])
    for scores in (np.tile(row, (6, 1)), shuffled, np.zeros((6, n_items)), np.ones((6, n_items))):
        answer, log = run(scores)
        assert answer in range(6) and pulls(log) <= scores.size


def test_the_units_of_the_rewards_change_nothing():
    scores = exam(np.random.default_rng(3), 8, 128)
    assert run(scores, epsilon=1 / 32) == run(64 * scores - 7, bounds=(-7, 57), epsilon=2)


@pytest.mark.parametrize("budget", [1, 5, 10, 11, 37, 150, 999, 1000, 5000])
def test_it_keeps_to_a_budget_and_guesses_an_arm_that_it_tried(budget):
    scores = exam(np.random.default_rng(4), 10, 100)
    answer, log = run(scores, budget=budget)
    assert pulls(log) <= budget and answer in log[0][0]
    assert all(guess is not None for *_, guess in log)


def test_a_budget_is_spent_better_than_by_an_even_split():
    rng = np.random.default_rng(5)
    scores = exam(rng, 30, 300)
    means, regrets = scores.mean(axis=1), []
    for seed in range(80):
        table = scores[:, rng.permutation(300)]
        even = table[:, :40].sum(axis=1).argmax()
        regrets.append(means[run(table, seed, budget=1200)[0]] - means[even])
    assert np.mean(regrets) > 3 * np.std(regrets) / math.sqrt(80)


@pytest.mark.parametrize("question", QUESTIONS)
def test_it_is_proven_only_without_a_budget(question):
    def family(rng):
        return Arms(exam(rng, 5, 40), noise="items", bounds=(0, 1))

    result = evaluate("race", family, {"delta": 1e-4, **question}, episodes=10)
    assert (result.guarantee, result.error_rate, result.failed) == ("proven", 0, 0)
    for budget in (1, 2, 7, 60, 500):
        result = evaluate("race", family, {"budget": budget, **question}, episodes=3)
        assert (result.guarantee, result.failed, result.cut_off) == (None, 0, 0)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"stored": np.zeros((2, 8))}, "a column for each item"),
        ({"control": 0}, "question=above"),
        ({"control": 2, "question": "above", "level": 0}, "control"),
    ],
)
def test_a_search_that_cannot_be_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        ItemProblem(2, noise="items", n_items=9, bounds=(0, 1), **settings)


@pytest.mark.parametrize("rewards", [[[0.5], [np.nan]], [[0.5], [1.5]], [[0.5, 0.5], [0.5, 0.5]]])
def test_rewards_that_cannot_be_are_refused(rewards):
    search = race(Problem(2, noise="items", n_items=9, bounds=(0, 1)), np.random.default_rng(0))
    next(search)
    with pytest.raises(InputError, match="rewards from 0 to 1"):
        search.send(Sample([0.5, 0.5], None, rewards))


@pytest.mark.parametrize(
    ("file", "columns", "most"),
    [
        ("evalperf-pass1.csv", {"layout": "rows", "items": True}, 0.55 * 3894),
        (
            "aryl-scope-ligand.csv",
            {"arm": "ligand_name", "reward": "yield", "items": "electrophile_id,nucleophile_id"},
            0.6 * 1536,
        ),
        (
            "deoxyf.csv",
            {"arm": "base_name,fluoride_name", "reward": "yield", "items": "substrate_name"},
            0.7 * 740,
        ),
    ],
)
def test_it_saves_on_real_tables(shared_data, file, columns, most):
    result = evaluate("race", "table", {"path": shared_data / file, **columns}, episodes=30)
    assert result.pulls_interval[1] < most and result.error_interval[0] <= 0.1


@pytest.mark.parametrize(
    ("scores", "level"),
    [([0.1, 0.7] * 3, 0.4), ([-0.1, -0.2, 0.3] * 2, 0.0), ([0.1] * 10_000, 0.1)],
)
def test_decimal_scores_whose_mean_is_the_level_reach_it(scores, level):
    by_item = np.column_stack([scores, np.ones(len(scores))])
    arms = Arms(by_item.T, noise="items", bounds=(-1, 1))
    result = evaluate("race", lambda rng: arms, {"question": "above", "level": level}, episodes=2)
    assert result.error_rate == 0


def test_loose_bounds_do_not_make_different_means_tie():
    arms = Arms([[0.25, 0.25], [0.5, 0.5]], noise="items", bounds=(0, 1e15))
    assert arms.means.tolist() == [0.25, 0.5]


def test_the_first_of_k_races_is_the_race_for_the_best_at_delta_over_k():
    scores = exam(np.random.default_rng(0), 12, 400)

    def requests(**settings):
        return [request[:3] for request in run(scores, **settings)[1]]

    best = requests(delta=0.2)
    assert requests(delta=0.6) != best
    assert requests(question="top-k", k=3, delta=0.6)[: len(best)] == best


def test_the_last_of_k_races_is_also_run_at_delta_over_k():
    """Arm 0 is stored with full marks, so it wins the first race on the first item."""
    rng = np.random.default_rng(0)
    others = exam(rng, 12, 400) * rng.uniform(0.7, 1, (12, 400))
    scores = np.vstack([np.ones(400), others])
    stored = np.zeros(scores.shape, bool)
    stored[0] = True
    _, top_two = run(scores, stored=stored, question="top-k", k=2, delta=0.4)
    assert pulls(top_two) == pulls(run(others, delta=0.2)[1]) != pulls(run(others, delta=0.4)[1])
