"""Every family, noise, question, mode and kind of agent, with one another.

Each crossing works, or is refused before the run with the reason. Costs, few rounds, the mixture
test and the tools for learning would make the product too large, so they meet a sample of it.
"""

import re
import warnings
from itertools import chain, cycle, product
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from bestarm_gym import InputError, Policy, evaluate, get_agent, record
from bestarm_gym.episodes import catalog
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.harness.lookup import agent_names, find, option_defaults
from bestarm_gym.harness.suitability import objection
from bestarm_gym.reports import write_report
from bestarm_gym.studies import load_results, run_study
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

    def reset(self, *_):
        self.steps = 0

    def __call__(self, seen, *_):
        self.steps += 1
        if self.mode == "batch":
            pulls = np.full(self.n_arms, 2)
            if self.answer_is_set:
                return {
                    "pulls": pulls,
                    "answer": np.arange(self.n_arms) < 2,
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
