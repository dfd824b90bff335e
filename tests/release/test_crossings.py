"""Every family, noise, question, mode and kind of agent, with one another.

Each crossing works, or is refused before the run with the reason. Costs, few rounds, the mixture
test and the tools for learning would make the product too large, so they meet a sample of it.
The real searches, which have no environment, are crossed with one another at the end.
"""

import re
import warnings
from itertools import chain, cycle, product
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import polars as pl
import pytest
from seams import duels, near_best

from bestarm_gym import (
    Experiment,
    InputError,
    Policy,
    compare,
    evaluate,
    find_best,
    get_agent,
    record,
    table_env,
)
from bestarm_gym.episodes import catalog
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.harness.lookup import agent_names, find, option_defaults
from bestarm_gym.harness.suitability import objection
from bestarm_gym.reports import write_report
from bestarm_gym.studies import load_results, run_study
from bestarm_gym.studies.definitions import SUITES
from bestarm_gym.wrappers import Text

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
OWN = f"{FIXTURES / 'families.py'}:"
LOG = {"path": str(FIXTURES / "log.csv"), "arm": "option", "reward": "score"}
FAMILIES = {  # the environment, its arguments, and a level between its means
    "gaussian": ("alpha", {"n_arms": 4, "alpha": [0.5, 1], "offset": 3}, 0.85),
    "bernoulli": ("custom", {"means": [0.9, 0.6, 0.2, 0], "noise": "bernoulli"}, 0.4),
    "table": ("table", LOG, 0),
    "linear": ("linear", {"angle": 1.0}, 0.25),
    **{name: (OWN + name, {}, 0.65) for name in ("coins", "uneven", "bounded", "unbounded")},
    "items": (OWN + "items", {}, 0.62),
    "plane": (OWN + "plane", {}, 0),
}
CHECKPOINTS = [2, 9, 40]
COLUMNS = ["answer", "correct", "pulls", "rounds", "status"]
WAY_OUT = re.compile(r"These serve this problem|\b(choose|give|leave|use)\b", re.I)


def problems():
    for family, question, budget in product(FAMILIES, ("best", "top-k", "above"), (None, 40)):
        env, arguments, level = FAMILIES[family]
        asked = {"best": {}, "top-k": {"k": 2}, "above": {"level": level}}[question]
        goal = {"budget": budget} if budget else {"epsilon": 1.5 if family == "table" else 0.3}
        settings = {"question": question, **asked, **goal, "checkpoints": CHECKPOINTS}
        yield f"{family} {question} {budget}", env, {**arguments, **settings}


def vector_problems():
    means = [[0.9, 0.1], [0.2, 0.9], [0.1, 0.0]]
    questions = [{"question": "pareto"}, {"question": "feasible", "limits": [0.5]}]
    for asked, goal in product(questions, [{"epsilon": 0.3}, {"budget": 40}]):
        name = f"vectors {asked['question']} {goal.get('budget')}"
        yield name, "custom", {"means": means, **asked, **goal, "checkpoints": CHECKPOINTS}


def check(result, arguments, name):
    assert result.first_reason is None, name
    assert result.allocation.sum() == pytest.approx(1) or not result.mean_pulls, name
    curve = result.curve()
    assert curve["pulls"].tolist() == CHECKPOINTS, name
    assert curve["mean_simple_regret"].notna().all(), name
    if "budget" in arguments:
        assert result.mean_pulls <= 40, name
        assert curve["error_rate"].iloc[-1] == result.error_rate, name
        assert result.guarantee is None, name


# These budgets are past the limit of bayes-optimal, which no declaration can state.
@pytest.mark.parametrize("agent", sorted(set(agent_names()) - {"bayes-optimal"}))
def test_an_agent_serves_just_what_it_declares(agent):
    served = right = proven = 0
    for name, env, arguments in chain(problems(), vector_problems()):
        if objection(get_agent(agent), make_task(env, arguments).problem):
            with pytest.raises(InputError, match="These serve this problem"):
                evaluate(agent, env, arguments, episodes=2)
            continue
        check(result := evaluate(agent, env, arguments, episodes=2), arguments, name)
        served += 1
        if result.guarantee == "proven":
            proven, right = proven + 2, right + 2 * result.success_rate
    assert served
    assert proven - right <= 0.1 * proven + 3 * (0.09 * proven) ** 0.5


class InTurn:
    """Pulls each arm in turn, and then stops or answers."""

    def __init__(self, task):
        self.n_arms, self.mode = task.family.n_arms, task.settings.mode
        self.answer_is_set = task.question.answer_is_set
        self.answer_size = 1 if task.question.name == "feasible" else 2

    def reset(self, *_):
        self.steps = 0

    def __call__(self, seen, *_):
        self.steps += 1
        if self.mode == "batch":
            pulls = np.full(self.n_arms, 2)
            if self.answer_is_set:
                return {
                    "pulls": pulls,
                    "answer": np.arange(self.n_arms) < self.answer_size,
                    "done": self.steps > 2,
                }
            return {"pulls": pulls, "answer": 0 if self.steps > 2 else self.n_arms}
        is_over = self.steps > 20 and self.mode != "sample"
        return self.n_arms if is_over else self.steps % self.n_arms


@pytest.mark.parametrize("mode", ["sample", "stop", "answer", "batch"])
def test_a_policy_plays_every_problem_in_every_mode(mode):
    for name, env, arguments in problems():
        arguments |= {"mode": mode, "threshold": "heuristic"}
        if mode == "answer" and arguments["question"] != "best":
            with pytest.raises(InputError, match="Choose mode=sample, stop or batch"):
                make_task(env, arguments)
            continue
        policy = Policy(InTurn(make_task(env, arguments)))
        check(evaluate(policy, env, arguments, episodes=2), arguments, name)


def test_a_study_stores_and_reports_what_evaluate_finds(tmp_path):
    agents = ["uniform", "round-robin", "race", "lingape"]
    places = {name: (env, arguments) for name, env, arguments in problems()}
    entries = [{"name": name, "env": env, **given} for name, (env, given) in places.items()]
    with warnings.catch_warnings(action="ignore"):  # of the pairs that are skipped
        run_study({"environments": entries, "agents": agents}, tmp_path / "all.db", episodes=2)
    results = load_results(tmp_path / "all.db")
    assert {name for name, _ in results} == places.keys()
    for (name, agent), stored in results.items():
        fresh = evaluate(agent, *places[name], episodes=2)
        assert stored.to_frame()[COLUMNS].equals(fresh.to_frame()[COLUMNS]), (name, agent)
        assert stored.curve().equals(fresh.curve()), (name, agent)
        assert stored.allocation == pytest.approx(fresh.allocation), (name, agent)
    write_report(results, tmp_path / "all.md")
    assert all(name in (tmp_path / "all.md").read_text() for name in places)


def shifted_problems():
    """The -v1 ids, whose means and level move in each episode."""
    questions = [{}, {"question": "top-k", "k": 2}, {"question": "above", "level": 0.8}]
    ids = cycle(["sparse-v1", "adversarial-gap-v1", "alpha-v1", "sparse-v1"])
    for goal, asked in product([{"budget": 20}, {"epsilon": 0.3}], questions):
        env = next(ids)
        yield f"{env} {asked} {goal}", env, {"n_arms": 4, **asked, **goal}


def every_problem():
    return [*shifted_problems(), *vector_problems(), *problems()]


def costs_of(env, arguments):
    return [1 + arm % 3 / 2 for arm in range(make_task(env, arguments).family.n_arms)]


def unless_refused(function, *arguments, **keywords):
    """Return what the function does, or None if it refuses and says what to do instead."""
    try:
        return function(*arguments, **keywords)
    except InputError as error:
        assert WAY_OUT.search(str(error)), str(error)
        return None


@pytest.mark.parametrize("option", ["costs", "max_rounds", "mixture"])
def test_every_agent_meets_an_option_on_one_of_its_problems(option):
    rng = np.random.default_rng(list(option.encode()))
    places = [(place, make_task(*place[1:]).problem) for place in every_problem()]
    played = []
    for agent in agent_names():
        served = [place for place, problem in places if not objection(get_agent(agent), problem)]
        name, env, arguments = served[rng.integers(len(served))]
        options = {}
        if option == "costs":
            arguments = arguments | {"costs": costs_of(env, arguments)}
        elif option == "max_rounds":
            arguments = arguments | {"max_rounds": 3}
        elif "threshold" in option_defaults(find(agent)):
            options = {"threshold": "mixture"}
        else:
            continue
        result = unless_refused(evaluate, agent, env, arguments, episodes=1, agent_kwargs=options)
        if result is None:
            continue
        played.append(agent)
        if option == "max_rounds":
            assert result.mean_rounds <= 3, (agent, name)
            assert not result.failed, (agent, name)
        else:
            assert result.first_reason is None, (agent, name)
        if option == "costs":
            assert result.mean_pulls <= result.mean_cost <= 2 * result.mean_pulls, (agent, name)
        if "budget" in arguments:
            assert result.mean_cost <= arguments["budget"], (agent, name)
    assert len(played) >= 10


def test_a_policy_is_recorded_as_it_is_scored():
    # There are five ways and six problems to a family, so each question meets each way.
    ways = cycle([("sample", 0), ("stop", 1), ("answer", 0), ("sample", 1), ("answer", 1)])
    recorded = set()
    for name, env, arguments in every_problem():
        mode, has_costs = next(ways)
        if has_costs:
            arguments = arguments | {"costs": costs_of(env, arguments)}
        arguments = arguments | {"mode": mode, "threshold": "mixture"}
        task = unless_refused(make_task, env, arguments)
        if task is None:
            continue
        steps = record(Policy(InTurn(task)), env, arguments, episodes=1)
        result = evaluate(Policy(InTurn(task)), env, arguments, episodes=1)
        assert result.first_reason is None, name
        expected = result.success_rate - 0.001 * result.mean_cost
        assert steps["rewards"].sum() == pytest.approx(expected), name
        recorded.add(task.question.name)
    assert recorded == {"best", "top-k", "above", "pareto", "feasible"}


def test_the_text_form_serves_the_best_of_plain_arms_and_refuses_the_rest():
    served = set()
    for name, env, arguments in chain(shifted_problems(), problems()):
        if arguments.get("question", "best") != "best":
            continue
        family = {"family": env} if catalog.is_family(env) else {}
        made = gym.make(catalog.env_id(env), mode="answer", **family, **arguments)
        text = unless_refused(Text, made)
        if text is None:
            continue
        text.reset(seed=0)
        prompt, *_ = text.step("pull 2")
        assert "Arm 2: pulls 1" in prompt, name
        assert prompt in text.observation_space, name
        assert text.step("answer 2")[2], name
        served.add(name.split()[0])
    assert served == {*FAMILIES, "sparse-v1"} - {"linear", "plane", "items"}


@pytest.mark.parametrize("task_id", catalog.TASKS)
@pytest.mark.parametrize("change", [{}, {"costs": [1, 2] * 5}, {"question": "top-k", "k": 2}])
def test_a_training_task_is_the_same_in_gymnasium_and_in_the_harness(task_id, change):
    policy = InTurn(make_task(task_id, change))
    steps = record(Policy(policy), task_id, change, episodes=1)
    env = gym.make(task_id, **change)
    env.reset(seed=0)
    outcomes = [env.step(action) for action in steps["actions"]]
    assert [outcome[1] for outcome in outcomes] == pytest.approx(steps["rewards"].tolist())
    info = outcomes[-1][-1]
    result = evaluate(Policy(policy), task_id, change, episodes=1)
    assert result.first_reason is None
    assert (result.success_rate, result.mean_pulls) == (info["is_success"], info["pulls"])


ROWS = [[0.9, 0.1], [0.2, 0.9], [0.1, 0.0]]
CALLS = {
    "model": ["a", "a", "b", "b", "c", "c"],
    "right": [0.9, 1.0, 0.5, 0.6, 0.0, 0.1],
    "seconds": [8.0, 9.0, 1.0, 2.0, 6.0, 7.0],
    "price": [1.0, 1.0, 1.5, 1.5, 2.0, 2.0],
}


def more_vector_problems(folder):
    """Every noise of vector rewards, with each of their questions and its right answer."""
    pd.DataFrame(CALLS).to_csv(folder / "calls.csv", index=False)
    table = {"path": str(folder / "calls.csv"), "arm": "model", "reward": "right,seconds"}
    for name, env, arguments, limit in [
        ("correlated", "custom", {"means": ROWS, "covariance": [[0.02, 0.01], [0.01, 0.02]]}, 0.5),
        ("two coins", "custom", {"means": ROWS, "noise": "bernoulli"}, 0.5),
        ("two columns", "table", table, 5),
    ]:
        is_table = env == "table"
        front = arguments | {"question": "pareto"} | ({"minimize": "seconds"} if is_table else {})
        yield f"{name} front", env, front, {(0, 1)}
        yield f"{name} k", env, front | {"k": 1}, {(0,), (1,)}
        feasible = arguments | {"question": "feasible", "limits": [limit]}
        yield f"{name} feasible", env, feasible, {(1,) if is_table else (0,)}


@pytest.mark.parametrize("agent", ["ape", "pareto-elimination", "ege", "round-robin", "top-two"])
def test_the_agents_for_vectors_meet_every_noise_and_costs(agent, tmp_path):
    served = 0
    goals = [{"delta": 0.001}, {"budget": 400, "costs": [1, 1.5, 2]}]
    for (name, env, arguments, right), goal in product(more_vector_problems(tmp_path), goals):
        if objection(get_agent(agent), make_task(env, arguments | goal).problem):
            continue
        result = evaluate(agent, env, arguments | goal, episodes=2)
        assert set(result.to_frame()["answer"]) <= right, name
        assert result.success_rate == 1, name
        assert result.mean_cost <= goal.get("budget", np.inf), name
        served += 1
    assert served >= 3


def test_a_polars_frame_has_objectives_and_costs_as_its_file_does(tmp_path):
    for name, env, arguments, _ in more_vector_problems(tmp_path):
        if env == "table":
            arguments = arguments | {"cost": "price", "budget": 20}
            from_file = evaluate("round-robin", env, arguments, episodes=3).to_frame()
            del arguments["path"]
            made = table_env(pl.DataFrame(CALLS), **arguments)
            from_frame = evaluate("round-robin", made, episodes=3).to_frame()
            assert from_frame[[*COLUMNS, "cost"]].equals(from_file[[*COLUMNS, "cost"]]), name


@pytest.mark.parametrize(("max_rounds", "unfinished"), [(2, 1), (3, 0)])
def test_a_policy_meets_costs_and_few_rounds_together(max_rounds, unfinished):
    """The policy takes three batches of two pulls an arm, and answers with the third."""
    for name, env, arguments in [*every_problem()[::3], *vector_problems()]:
        costs = costs_of(env, arguments)
        arguments = arguments | {"mode": "batch", "costs": costs, "max_rounds": max_rounds}
        if "budget" in arguments:
            arguments["budget"] = 6 * sum(costs)
            arguments.pop("checkpoints", None)
        result = evaluate(Policy(InTurn(make_task(env, arguments))), env, arguments, episodes=1)
        assert (result.unfinished, result.failed) == (unfinished, 0), name
        assert result.mean_cost == 2 * max_rounds * sum(costs), name


def test_a_study_stores_and_shows_vectors_costs_rounds_and_moving_means(tmp_path):
    places = {name: (env, given) for name, env, given in shifted_problems()}
    for name, env, given, _ in list(more_vector_problems(tmp_path))[::4]:
        places[name] = env, given | {"epsilon": 0.3}
    for name, (env, given) in list(places.items())[::2]:
        places[name] = env, given | {"costs": costs_of(env, given)}
    places["rounds"] = (
        "alpha-v1",
        {"n_arms": 3, "epsilon": 0.3, "max_rounds": 2, "costs": [1, 2, 3]},
    )
    entries = [{"name": name, "env": env, **given} for name, (env, given) in places.items()]
    agents = {"round-robin": {"threshold": "mixture"}, "sieve": {}}
    named = [{"agent": "round-robin,threshold=mixture", "name": "round-robin"}, "sieve"]
    with warnings.catch_warnings(action="ignore"):  # of the pairs that are skipped
        run_study({"environments": entries, "agents": named}, tmp_path / "new.db", episodes=2)
    results = load_results(tmp_path / "new.db")
    assert {name for name, _ in results} == places.keys()
    for (name, agent), stored in results.items():
        fresh = evaluate(agent, *places[name], agent_kwargs=agents[agent], episodes=2)
        assert stored.to_frame()[COLUMNS].equals(fresh.to_frame()[COLUMNS]), (name, agent)
        assert (stored.mean_cost, stored.guarantee) == (fresh.mean_cost, fresh.guarantee), name
        assert stored.lower_bound == pytest.approx(fresh.lower_bound), (name, agent)
        assert ("mean cost" in stored._repr_html_()) == ("costs" in places[name][1]), name
    assert "<table" in results._repr_html_()
    write_report(results, tmp_path / "new.md")
    assert all(name in (tmp_path / "new.md").read_text("utf-8") for name in places)


def test_a_question_and_a_feedback_of_ones_own_meet_costs_and_rounds():
    near = {"means": [9, 9, 0], "sigma": 0.01, "question": near_best.within_a_quarter}
    limits = {"costs": [1, 2, 4], "max_rounds": 1}
    result = evaluate(near_best.even, "custom", near | limits, episodes=2)
    assert (result.success_rate, result.mean_cost, result.lower_bound) == (1, 8 * 7, None)
    near |= {"costs": [1, 2, 4], "shuffle": False}
    steps = record(Policy(InTurn(make_task("custom", near))), "custom", near, episodes=1)
    assert steps["rewards"].sum() == pytest.approx(1 - 0.001 * np.dot([6, 7, 7], [1, 2, 4]))

    result = evaluate(duels.every_pair, duels.league, {"max_rounds": 1}, episodes=2)
    assert (result.first_reason, result.mean_pulls) == (None, 4 * 6)
    steps = record(duels.every_pair, duels.league, {"mode": "answer"}, episodes=1)
    assert np.bincount(steps["actions"][:-1]).tolist() == [4] * 6
    assert unless_refused(evaluate, duels.every_pair, duels.league, {"costs": [1] * 4}) is None


def test_bayes_optimal_meets_checkpoints_and_is_recorded_as_it_is_scored():
    env, arguments, _ = FAMILIES["coins"]
    arguments = arguments | {"budget": 6, "checkpoints": [2, 6], "mode": "answer"}
    result = evaluate("bayes-optimal", env, arguments, episodes=20)
    assert result.curve()["error_rate"].iloc[-1] == result.error_rate
    steps = record("bayes-optimal", env, arguments, episodes=20)
    answers = steps["actions"][steps["terminated"]] - 4
    assert (answers == steps["means"].argmax(axis=1)).tolist() == list(result.to_frame()["correct"])


def in_turn_then_stop(observations, memory, n_arms=0, cycles=1):
    steps = np.zeros(len(observations), int) if memory is None else memory
    return np.where(steps < cycles * n_arms, steps % n_arms, n_arms), steps + 1


def test_a_policy_with_options_and_a_fixed_batch_meets_every_kind_of_problem():
    for name, env, arguments in [*every_problem()[::5], *vector_problems()]:
        costs = costs_of(env, arguments)
        arguments = arguments | {"mode": "stop", "costs": costs}
        policy = Policy(
            in_turn_then_stop, batch_size=2, options={"n_arms": len(costs), "cycles": 1}
        )
        result = evaluate(policy, env, arguments, agent_kwargs={"cycles": 2}, episodes=3)
        assert (result.first_reason, result.mean_cost) == (None, 2 * sum(costs)), name


def test_a_frontier_is_in_cost_on_a_question_of_ones_own(tmp_path):
    question = f"{near_best.__file__}:within_a_quarter"
    place = {"env": "custom", "means": [1, 0.9, 0], "question": question, "costs": [1, 2, 4]}
    swept = {"agent": f"{near_best.__file__}:even", "grid": {"times": [1, 500]}}
    results = run_study(
        {"environments": [place], "agents": [swept]}, tmp_path / "f.db", episodes=20
    )
    points = results.frontier()
    assert points["pulls"].tolist() == [7, 3500]
    assert results.frontier(error=points["error"].mean())["pulls"].item() == pytest.approx(1753.5)


def test_list_describes_every_agent_suite_and_task(bestarm):
    for name in [*agent_names(), *SUITES, *catalog.TASKS, "sparse", "adversarial-gap"]:
        status, out, _ = bestarm("list", name)
        assert status == 0, name
        assert name in out, name


RATES = {"low": 0.1, "middle": 0.5, "high": 0.9}
SEARCHES = [  # what is asked, and the answer if higher is better and if lower is
    ({}, "high", "low"),
    ({"k": 2}, ["high", "middle"], ["low", "middle"]),
    ({"control": "middle", "margin": 0.1}, ["high"], ["low"]),
]


def searches():
    for asked, highest, lowest in SEARCHES:
        yield asked, highest
        yield asked | {"minimize": True}, lowest


def rate(arm, item=None):
    return RATES[arm]


async def awaited_rate(arm, item=None):
    return RATES[arm]


def rates(calls):
    return [RATES[call if isinstance(call, str) else call[0]] for call in calls]


async def awaited_rates(calls):
    return rates(calls)


@pytest.mark.parametrize("items", [range(30), None], ids=["items", "no items"])
@pytest.mark.parametrize(("asked", "answer"), list(searches()), ids=str)
def test_every_search_takes_every_kind_of_score(asked, answer, items):
    search = compare if "control" in asked else find_best
    kinds = [(rate, None), (awaited_rate, None), (rates, 8), (awaited_rates, 8)]
    for score, batch_size in kinds:
        found = search(score, RATES, items, bounds=(0, 1), batch_size=batch_size, seed=0, **asked)
        assert (found.answer, found.certain) == (answer, True), score.__name__


@pytest.mark.parametrize(("asked", "answer"), list(searches()), ids=str)
def test_every_search_goes_on_from_a_guess_in_the_callers_loop(asked, answer, tmp_path):
    for budget in (6, 90):
        settings = {"bounds": (0, 1), "budget": budget, "seed": 0, **asked}
        search = Experiment(tmp_path / "loop.jsonl", RATES, range(30), **settings)
        while pairs := search.ask(8):
            status = search.tell(pairs, rates(pairs))
        assert status.pulls <= budget
        assert status.certain == (budget == 90)
        assert 0 <= status.within <= 1.1
        assert "<table" in status._repr_html_()
    assert status.answer == answer


@pytest.mark.parametrize(("asked", "answer"), list(searches()), ids=str)
def test_every_question_takes_running_totals_as_it_takes_days(asked, answer, tmp_path):
    statuses = []
    for cumulative, visitors in [(False, [20, 300]), (True, [20, 320])]:
        days = [
            {"date": f"2026-03-0{day}", "page": page, "clicks": round(share * n), "visitors": n}
            for day, n in enumerate(visitors, 1)
            for page, share in RATES.items()
        ]
        test = Experiment(tmp_path / f"{cumulative}.jsonl", RATES, **asked)
        columns = {"arm": "page", "successes": "clicks", "trials": "visitors"}
        statuses.append(test.tell(pl.DataFrame(days), cumulative=cumulative, **columns))
    by_day, by_totals = statuses
    assert (by_totals.answer, by_totals.certain) == (answer, True)
    pd.testing.assert_frame_equal(by_totals.table, by_day.table)
