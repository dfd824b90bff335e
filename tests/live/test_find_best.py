"""`find_best`, used as a prompt engineer would."""

import asyncio
import re
import threading
from contextvars import ContextVar

import numpy as np
import pytest
from live.helpers import PROMPTS, QUESTIONS, Metered, mark

from bestarm_gym import Arms, Experiment, InputError, Pull, agent, compare, evaluate, find_best
from bestarm_gym.live import searches
from bestarm_gym.numerics.streams import stream


def test_it_finds_the_best_prompt_for_less_than_everything():
    found = find_best(score := Metered(), PROMPTS, QUESTIONS, seed=0)
    assert (found.answer, found.certain) == ("stepwise", True)
    assert found.pulls == score.calls.total() == len(score.calls) < 350
    for prompt, pulls, mean in found.table[["arm", "pulls", "mean"]].to_numpy():
        marks = [mark(*call) for call in score.calls if call[0] == prompt]
        assert (pulls, mean) == (len(marks), pytest.approx(np.mean(marks)))


def test_it_costs_what_evaluate_says_of_race(monkeypatch):
    # A search's order also depends on its arms. Here it is that of the seed's first episode.
    monkeypatch.setattr(searches, "stream", lambda seed, *_: stream(seed, 0, "items"))
    table = np.array([[mark(prompt, question) for question in QUESTIONS] for prompt in PROMPTS])
    arms = Arms(table * 1.0, noise="items", bounds=(0, 1))
    for seed in range(10):
        settings = {"delta": 0.05, "shuffle": False}
        result = evaluate("race", lambda rng: arms, settings, episodes=1, seed=seed)
        assert find_best(mark, PROMPTS, QUESTIONS, seed=seed).pulls == result.mean_pulls


def test_a_budget_gives_a_guess_and_can_be_raised(tmp_path):
    score, path = Metered(), tmp_path / "f"
    for budget in (3, 60):
        found = find_best(score, PROMPTS, QUESTIONS, budget=budget, path=path, seed=0)
        assert found.answer in PROMPTS and not found.certain and "Not certain" in str(found)
        assert found.pulls == score.calls.total() == budget
    found = find_best(score, PROMPTS, QUESTIONS, budget=450, path=path)
    assert found.certain and found.pulls == len(score.calls) == score.calls.total() < 450


def test_a_tie_without_items_ends_at_the_budget_or_by_epsilon():
    rng = np.random.default_rng(1)
    found = find_best(lambda arm: rng.random(), ["a", "b"], bounds=(0, 1), budget=777, seed=0)
    assert (found.pulls, found.certain) == (777, False) and found.answer in ("a", "b")
    assert find_best(
        lambda arm: rng.random(), ["a", "b"], bounds=(0, 1), epsilon=0.2, seed=0
    ).certain


def test_another_agent_takes_over_the_stored_calls(tmp_path):
    @agent(noises=["items"])
    def everything(problem, rng):
        return int((yield Pull(range(problem.n_arms), problem.n_items)).means.argmax())

    score = Metered()
    find_best(score, PROMPTS, QUESTIONS, path=tmp_path / "f")
    found = find_best(score, PROMPTS, QUESTIONS, path=tmp_path / "f", agent=everything)
    assert (found.answer, found.certain, score.calls.total()) == ("stepwise", False, 500)
    assert found.table["mean"].tolist() == [0.85, 0.7, 0.55, 0.3, 0.1]


def test_a_second_search_cannot_write_to_the_file_of_one_under_way(tmp_path):
    def score(prompt, question):
        return find_best(mark, PROMPTS, QUESTIONS, path=tmp_path / "f")

    with pytest.raises(InputError, match="Another program is writing"):
        find_best(score, PROMPTS, QUESTIONS, path=tmp_path / "f")


def test_an_exact_tie_is_called_one():
    found = find_best(lambda arm, item: item % 2 * (arm != "c"), ["a", "b", "c"], range(20), seed=0)
    assert found.table["state"].tolist() == ["leader", "tied", "out"]
    assert "exact tie with 1 other arm" in found.verdict


def test_prompts_that_share_a_template_are_shown_by_what_differs():
    prompts = [
        f"{'Read with care. ' * 9}Be {word}.{' Then stop.' * 9}" for word in ("kind", "curt")
    ]
    shown = str(find_best(lambda prompt, item: "kind" in prompt, prompts, range(20)))
    assert shown.count("Be kind") == 2 and shown.count("Be curt") == 1


@pytest.mark.parametrize("known", [{"bounds": (-5, 5)}, {"sigma": 1}])
def test_without_items_each_call_is_a_fresh_reward(known, path):
    rng, arms, calls = np.random.default_rng(0), [{"size": 0}, {"size": 2}, {"size": 1}], []

    def score(arm):
        calls.append(arm["size"])
        return arm["size"] + rng.uniform(-1, 1)

    found = find_best(score, arms, path=path, seed=0, **known)
    assert found.answer is arms[1] and found.certain
    assert find_best(score, arms, path=path, **known) == found and len(calls) == found.pulls


def test_a_tie_without_items_ends_by_itself_and_says_how_near_the_guess_is(monkeypatch):
    monkeypatch.setattr("bestarm_gym.live.core.CALLS_AN_ARM", 500)
    found = find_best(lambda arm: arm != "bad", ["good", "also good", "bad"], seed=0)
    assert (found.pulls, found.certain) == (1500, False) and "default budget" in found.verdict
    assert found.table["state"].tolist() == ["leader", "in", "out"]
    # With n of n passes, no test can rule out a rate of 1 − ln(1/δ)/n.
    assert np.log(20) / 750 < found.within < 0.05


def test_the_verdict_says_what_it_is_about():
    found = find_best(mark, PROMPTS, QUESTIONS, seed=0, delta=0.1)
    assert "on these 100 items, as scored, at δ = 0.1 for rewards of 0 or 1" in found.verdict
    close = find_best(lambda arm, item: item < arm, [100, 101], range(200), seed=0)
    assert close.certain and close.within > 0 and "the answer may differ" in close.verdict
    one = find_best(mark, PROMPTS, [2])
    assert "on this one item" in one.verdict and "too few" in one.verdict


def test_copies_of_items_say_nothing_about_new_ones_and_an_arm_is_listed_once():
    found = find_best(lambda arm, item: item == arm, [1, 2], [1, 1, 2] * 200, seed=0)
    assert found.certain and found.within is None and "items are copies" in found.verdict
    with pytest.raises(InputError, match="'a' stands twice"):
        find_best(mark, ["a", "b", "a"], QUESTIONS)


def test_arms_that_are_out_show_as_out_before_the_end():
    skill = {"a": 700, "b": 701, "bad": 0}
    found = find_best(lambda arm, item: item < skill[arm], skill, range(1000), budget=900, seed=0)
    assert not found.certain and found.table.set_index("arm")["state"]["bad"] == "out"
    assert 0 < found.within < 0.2


@pytest.mark.parametrize("with_items", [True, False])
def test_the_top_k_the_lowest_and_a_control(with_items):
    rng = np.random.default_rng(0)

    def score(prompt, question=None):
        return mark(prompt, question if with_items else rng.integers(100))

    search = {"arms": PROMPTS, "items": QUESTIONS if with_items else None, "seed": 0}
    top = find_best(score, k=2, **search)
    assert (top.answer, top.certain) == (["stepwise", "long"], True)
    assert find_best(score, minimize=True, **search).answer == "rude"
    assert find_best(score, k=1, **search).answer == ["stepwise"]
    gate = compare(score, control="polite", margin=0.22, **search)
    assert (gate.answer, gate.certain) == (["stepwise"], True)
    assert gate.table["state"].tolist() == ["better", "control", *["not better"] * 3]
    lower = compare(score, control="polite", minimize=True, **search)
    assert sorted(lower.answer) == ["rude", "terse"]


def test_a_control_need_not_be_an_arm_but_score_must_know_it():
    found = compare(mark, ["long"], QUESTIONS, control="stepwise", seed=0)
    assert (found.answer, found.leader, found.certain) == ([], "stepwise", True)
    with pytest.raises(InputError, match=r"control 'ters' is not among.*Did you mean 'terse'"):
        compare(mark, PROMPTS, QUESTIONS, control="ters")


@pytest.mark.parametrize("items", [QUESTIONS, None])
def test_batches_are_full_and_change_no_answer(items):
    sizes = []

    def score(batch):
        sizes.append(len(batch))
        if items is None:
            return np.array([prompt == "stepwise" for prompt in batch])
        return [mark(prompt, question) for prompt, question in batch]

    found = find_best(score, PROMPTS, items, batch_size=16, seed=0)
    assert (found.answer, found.certain, found.pulls) == ("stepwise", True, sum(sizes))
    assert set(sizes[:-1]) == {16}


def test_jobs_overlap_and_run_in_the_callers_context():
    together, model = threading.Barrier(8, timeout=30), ContextVar("model", default="small")
    model.set("large")

    def score(prompt, question):
        together.wait()  # every round is a multiple of the jobs
        return prompt == model.get()

    assert find_best(score, ["small", "large"], range(200), jobs=8).answer == "large"


@pytest.mark.parametrize("batch_size", [None, 4])
def test_an_async_score_works_inside_a_running_loop(batch_size):
    limit, user, under_way = asyncio.Semaphore(3), ContextVar("user"), []

    async def one(prompt, question):
        async with limit:
            under_way.append(limit.locked())
            await asyncio.sleep(0.001)
            return mark(prompt, question) and user.get()

    async def many(pairs):
        return await asyncio.gather(*(one(*pair) for pair in pairs))

    async def notebook():
        user.set(True)
        score = many if batch_size else one
        return [
            find_best(score, PROMPTS, QUESTIONS, jobs=6, batch_size=batch_size, seed=0)
            for _ in "12"
        ]

    assert [found.answer for found in asyncio.run(notebook())] == ["stepwise"] * 2
    assert any(under_way)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_rows_of_a_dataframe_are_items(library):
    questions = pytest.importorskip(library).DataFrame({"id": QUESTIONS, "text": ["?"] * 100})
    found = find_best(lambda prompt, row: mark(prompt, row["id"]), PROMPTS, questions, seed=0)
    assert found == find_best(mark, PROMPTS, QUESTIONS, seed=0)


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.parametrize("has_file", [True, False])
def test_no_call_is_paid_twice_after_ctrl_c_with_or_without_a_file(path, jobs, has_file):
    score = Metered(47, interrupt)
    with pytest.raises(KeyboardInterrupt) as raised:
        find_best(score, PROMPTS, QUESTIONS, path=path if has_file else None, jobs=jobs, seed=0)
    if not has_file:
        path = re.search("path='(.*)'", raised.value.__notes__[-1])[1]
    status = Experiment(path).status()
    assert (status.answer, status.pulls) == (None, score.calls.total())
    found = find_best(score, PROMPTS, QUESTIONS, path=path, jobs=jobs)
    assert found.certain and found.pulls == score.calls.total() == len(score.calls)
    history = Experiment(path).history()
    assert set(zip(history["arm"], history["item"], strict=True)) == set(score.calls)


def test_a_search_that_had_no_file_can_be_saved_and_go_on(path):
    score = Metered()
    find_best(score, PROMPTS, QUESTIONS, budget=60, seed=0).save(path)
    found = find_best(score, PROMPTS, QUESTIONS, path=path)
    assert found.certain and found.pulls == score.calls.total() == len(score.calls)
    with pytest.raises(InputError, match="is there already"):
        found.save(path)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (float("nan"), "returned nan. A reward must be a finite number"),
        (None, "returned None"),
        ("1", "returned '1'"),
        (37, "reward of 37, outside 0 to 1"),
    ],
)
def test_what_cannot_be_a_reward_stops_the_search_and_loses_nothing(path, returned, message):
    score = Metered(47, lambda: returned)
    with pytest.raises(InputError, match=message):
        find_best(score, PROMPTS, QUESTIONS, path=path, seed=0)
    assert len(Experiment(path).history()) == 48
    found = find_best(score, PROMPTS, QUESTIONS, path=path, retry=InputError)
    assert found.certain and found.pulls == score.calls.total() == len(score.calls)


@pytest.mark.parametrize("items", [QUESTIONS, None])
def test_bounds_that_nobody_stated_give_no_certainty_unless_rewards_are_0_or_1(path, items):
    def score(arm, item=None):
        return arm

    guess = find_best(score, [0, 0.5], items, path=path)
    assert (guess.answer, guess.certain) == (0.5, False) and "bounds=(0, 1)" in guess.verdict
    found = find_best(score, [0, 0.5], items, path=path, bounds=(0, 1))
    assert (found.certain, found.pulls) == (True, guess.pulls)


def test_a_reward_outside_the_bounds_is_kept_and_counts_once_they_are_widened(path):
    def profit(offer, customer):
        return 50 * (customer % 10 == 0) if offer == "premium" else customer % 2

    for _ in range(2):
        with pytest.raises(InputError, match="reward of 50"):
            find_best(profit, ["basic", "premium"], range(40), path=path, seed=1, jobs=80)
    assert not Experiment(path).status().certain
    found = find_best(profit, ["basic", "premium"], range(40), path=path, bounds=(0, 50))
    assert found.answer == "premium"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rewards: rewards[1:], "returned 7 rewards for a batch of 8"),
        (np.mean, "must be a list"),
        (lambda rewards: [*rewards[1:], "yes"], "returned 'yes'"),
    ],
)
def test_a_bad_batch_is_named_and_the_good_rewards_are_kept(path, spoil, message):
    batches = []

    def score(pairs):
        batches.append([mark(*pair) for pair in pairs])
        return spoil(batches[-1]) if len(batches) == 3 else batches[-1]

    with pytest.raises(InputError, match=message):
        find_best(score, PROMPTS, QUESTIONS, batch_size=8, path=path)
    assert Experiment(path).status().pulls == (23 if "yes" in message else 16)


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_passing_error_does_not_end_the_search(path, jobs):
    found = find_best(Metered(20, lambda: 1 / 0), PROMPTS, QUESTIONS, path=path, jobs=jobs, seed=0)
    assert (found.answer, found.certain, found.failed) == ("stepwise", True, 1)
    assert "1 call failed (ZeroDivisionError: division by zero)" in found.verdict
    assert Experiment(path).history()["error"].count() == found.table["failed"].sum() == 1


@pytest.mark.parametrize("items", [range(300), None])
def test_an_answer_that_failed_calls_could_change_is_not_certain(path, items, monkeypatch):
    """The long prompt is right whenever it answers, but it times out on 3 calls in 10."""
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    turns = {"long": 0, "short": 0}

    def score(prompt, question=None):
        turns[prompt] += 1
        if prompt == "long" and turns[prompt] % 10 in (2, 5, 8):
            raise TimeoutError
        return prompt == "long" or turns[prompt] % 10 != 0

    for _ in range(2):
        found = find_best(score, ["long", "short"], items, path=path, seed=0)
        assert not found.certain and found.failed and "retry=TimeoutError" in found.verdict
        assert found.pulls + found.failed == sum(turns.values()) < 10_000
    found = find_best(score, ["long", "short"], items, path=path, retry=OSError)
    assert (found.answer, found.certain, found.failed) == ("long", True, 0)


def test_without_items_one_failure_need_not_cost_the_certainty():
    calls = iter(range(10_000))
    found = find_best(lambda arm: 1 // (next(calls) != 3) * (arm == "a"), ["a", "b"], seed=0)
    assert (found.answer, found.certain, found.failed) == ("a", True, 1)


@pytest.mark.parametrize("broken", [set(PROMPTS), {"rude"}])
def test_a_score_that_never_works_raises_soon_and_leaves_no_mark(path, broken):
    tries = []

    def score(prompt, question):
        tries.append(1)
        return {}[prompt] if prompt in broken else mark(prompt, question)

    with pytest.raises(KeyError, match=r"raised by score\('"):
        find_best(score, PROMPTS, QUESTIONS, path=path, seed=0)
    assert len(tries) <= 25
    broken = set()
    found = find_best(score, PROMPTS, QUESTIONS, path=path)
    assert (found.certain, found.failed) == (True, 0)


def test_rewards_that_refute_sigma_are_refused_however_soon_the_search_would_end():
    rng = np.random.default_rng(0)
    for seed in range(20):
        with pytest.raises(InputError, match="refutes sigma=1"):
            find_best(lambda arm: rng.normal(100, 20), ["old", "new"], sigma=1, seed=seed)


def test_wide_bounds_are_right_or_refused():
    skill = {"a": 1.0, "b": 5.0, "c": 9.0}
    with pytest.raises(InputError, match="rounding would hide"):
        find_best(lambda arm, item: skill[arm], skill, range(20), bounds=(-1e18, 1e18))
    for seed in range(6):
        tiny = {"bounds": (-4e14, 4e14), "seed": seed}
        found = find_best(lambda arm, item: skill[arm] / 1000, skill, range(20), **tiny)
        assert found.answer == "c" or not found.certain
        assert "tied" not in found.table["state"].tolist()


def test_ask_and_tell_make_the_same_search_in_the_callers_loop(path):
    while pairs := Experiment(path, PROMPTS, items=QUESTIONS, seed=0).ask(16):
        experiment = Experiment(path, PROMPTS, items=QUESTIONS)
        assert experiment.ask(16) == pairs and len(pairs) <= 16
        status = experiment.tell(pairs[::-1], [mark(*pair) for pair in pairs[::-1]])
    assert (status.answer, status.certain) == ("stepwise", True)
    assert find_best(score := Metered(), PROMPTS, QUESTIONS, path=path) == status
    assert not score.calls


def test_tell_takes_copies_of_pairs_and_failures_and_counts_nothing_twice(path):
    questions = [{"id": number} for number in QUESTIONS]
    experiment = Experiment(path, PROMPTS, items=questions)
    pairs = [(prompt, dict(row)) for prompt, row in experiment.ask(3)]
    with pytest.raises(InputError, match="2 rewards for a batch of 3"):
        experiment.tell(pairs, [1, 0])
    with pytest.raises(InputError, match="Unknown item"):
        experiment.tell([("terse", {"id": -1})], [1])
    for _ in range(2):
        status = experiment.tell(pairs, [1, 0, TimeoutError()])
        assert (status.pulls, status.failed) == (2, 1)
    assert not any(pair in pairs for pair in experiment.ask(50))
