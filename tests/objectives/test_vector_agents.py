"""The agents for vector rewards, against plain versions and published figures."""

import math
import pickle
import tomllib

import gymnasium as gym
import numpy as np
import pytest

from bestarm_gym import InputError, Problem, Sample, evaluate, get_agent, play
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.bandit import Bandit
from bestarm_gym.numerics.streams import stream
from bestarm_gym.protocol.driver import drive
from bestarm_gym.reports import write_figures, write_report
from bestarm_gym.sequential.vectors.loop import compiled_play
from bestarm_gym.studies import run_study
from bestarm_gym.studies.definitions import SUITES
from bestarm_gym.studies.suites.laws import uniform_coins

MEANS = [[0.9, 0.3], [0.4, 0.9], [0.5, 0.1], [0.1, 0.4]]
PARETO = {"means": MEANS, "question": "pareto"}
FEASIBLE = {"means": MEANS, "question": "feasible", "limits": [0.6]}


def published(name):
    environments = tomllib.loads(SUITES["pareto-v0"].read_text("utf-8"))["environments"]
    (found,) = (one for one in environments if one["name"] == name)
    return {key: value for key, value in found.items() if key not in ("name", "env", "episodes")}


def run(name, arguments, episodes, env="custom", **options):
    return evaluate(name, env, arguments, episodes=episodes, jobs=1, agent_kwargs=options)


def assert_near(values, figure, its_error):
    assert abs(values.mean() - figure) < 3 * math.hypot(values.sem(), its_error)


def test_ape_takes_the_published_pulls_for_one_arm_of_the_front():
    arguments = published("one of 8 objectives")
    result = run("ape", arguments, 400, uniform_coins, threshold="heuristic")
    assert_near(result.to_frame()["pulls"], 119, 1)
    assert result.guarantee == "heuristic"


def test_elimination_takes_the_pulls_of_its_authors_notebook():
    result = run("pareto-elimination", published("cov-boost") | {"delta": 0.01}, 30)
    assert_near(result.to_frame()["pulls"], 45_401, 1100)


def test_ege_errs_as_its_authors_code_does():
    result = run("ege", published("five coins"), 600)
    assert_near(1 - result.to_frame()["correct"], 0.066, 0.004)


@pytest.mark.parametrize(
    ("name", "pulls", "error"), [("round-robin", 5499, 130), ("top-two", 2860, 55)]
)
def test_the_feasible_arm_takes_the_published_pulls(name, pulls, error):
    result = run(name, published("feasible, hard"), 120, threshold="heuristic")
    assert_near(result.to_frame()["pulls"], pulls, error)


def plain_ape(bandit, sigmas, epsilon, delta):
    """APE with its paper's widths, which works everything out anew for each pull."""
    n_arms = bandit.n_arms
    order = stream(bandit.seed, bandit.episode, "agent").permutation(n_arms)
    sums = np.array([bandit.pull_one(arm) for arm in order])
    counts = np.ones(n_arms)
    x = math.log(1 / delta) / 2
    while True:
        means = sums / counts[:, None]
        leads = means[:, None] - means
        logs = np.log(4 + np.log(counts))
        widths = 2 * np.sqrt(
            (x + math.log(x) + logs + logs[:, None]) * (1 / counts + 1 / counts[:, None])
        )
        itself = np.diag(np.full(n_arms, np.inf))
        lower = ((leads + epsilon) / sigmas).max(axis=2) - widths + itself
        upper = ((leads / sigmas).max(axis=2) + widths + itself).min(axis=1)
        sure = lower.min(axis=1) > 0
        if (sure | (upper < 0)).all():
            return tuple(sorted(bandit.instance.origin[order[upper >= 0]]))
        b = np.where(sure, -np.inf, upper).argmax()
        c = lower[b].argmin()
        arm = c if counts[c] < counts[b] else b
        sums[arm] += bandit.pull_one(order[arm])
        counts[arm] += 1


def test_ape_makes_the_pulls_of_a_plain_version():
    arguments = PARETO | {"sigma": [0.2, 0.3], "epsilon": 0.05}
    frame = run("ape", arguments, 4, threshold="heuristic").to_frame()
    for episode, row in enumerate(frame.itertuples()):
        bandit = Bandit(make_task("custom", arguments), 0, episode)
        answer = plain_ape(bandit, np.array([0.2, 0.3]), 0.05, 0.1)
        assert (row.answer, row.pulls) == (answer, bandit.pulls)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ape", PARETO | {"noise": "bernoulli", "epsilon": 0.3, "k": 1}),
        ("pareto-elimination", PARETO | {"covariance": [[0.1, 0.05], [0.05, 0.1]]}),
        ("round-robin", FEASIBLE | {"noise": "bernoulli", "budget": 3}),
        ("top-two", FEASIBLE | {"costs": [1, 2, 3, 4]}),
    ],
)
def test_the_compiled_loop_plays_as_the_generator_does(name, arguments):
    task = make_task("custom", arguments)
    for episode, row in enumerate(run(name, arguments, 3).to_frame().itertuples()):
        bandit = Bandit(task, 0, episode)
        search = get_agent(name)(bandit.problem, stream(0, episode, "agent"))
        bandit.answer(drive(search, bandit.fulfil))
        record = bandit.record(0)
        assert (row.answer, row.pulls) == (record.answer, record.pulls)
        assert getattr(row, "cost", row.pulls) == pytest.approx(record.cost)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ape", PARETO | {"mode": "batch"}),
        ("ape", PARETO | {"mode": "stop"}),
        ("ape", PARETO | {"mode": "sample"}),
        ("ege", PARETO | {"mode": "batch", "budget": 50, "shuffle": False}),
        ("top-two", FEASIBLE | {"mode": "batch", "limits": [-0.5]}),
    ],
)
def test_play_gives_the_episode_that_evaluate_does(name, arguments):
    arguments = arguments | {"sigma": 0.1}
    played = play(name, gym.make("BestArm/Custom-v0", **arguments), seed=0)
    (row,) = run(name, arguments, 1).to_frame().itertuples()
    assert (played.answer, played.pulls) == (row.answer, row.pulls)


@pytest.mark.parametrize("name", ["ape", "pareto-elimination"])
def test_equal_arms_on_the_front_are_all_answered_given_a_slack(name):
    means = [[0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [-1, -1]]
    result = run(name, {"means": means, "question": "pareto", "epsilon": 0.3}, 20)
    assert set(result.to_frame()["answer"]) == {(0, 1, 2)}


def test_the_loop_is_compiled_before_any_episodes_clock_starts():
    compiled_play.cache_clear()
    task = make_task("custom", PARETO)
    player = get_agent("ape").function.compiled_player(task, {})
    assert len(player._play.signatures) == 1
    player(Bandit(task, 0, 0), np.random.default_rng(0))
    assert len(player._play.signatures) == 1


def test_with_one_objective_ape_finds_the_best_arm():
    result = run("ape", {"means": [[0.2], [0.9], [0.5]], "question": "pareto"}, 20)
    assert set(result.to_frame()["answer"]) == {(1,)}
    assert result.guarantee == "proven"


@pytest.mark.parametrize("phases", ["rejects", "halving"])
def test_ege_keeps_to_any_budget_and_to_k(phases):
    for more in ({"budget": 4}, {"budget": 7, "k": 1}, {"budget": 31, "costs": [1, 2, 3, 9]}):
        assert run("ege", PARETO | more, 5, phases=phases).first_reason is None
    assert run("ege", PARETO | {"budget": 4000, "k": 1}, 10, phases=phases).success_rate == 1


def test_an_agent_is_driven_by_hand_and_pickled():
    problem = Problem(
        2, question="feasible", n_objectives=2, limits=[0.5], bounds=(0, 1), noise="table"
    )
    search = pickle.loads(pickle.dumps(get_agent("top-two").function))(
        problem, np.random.default_rng(0)
    )
    assert drive(search, lambda pull: Sample([[1.0, 1.0]])) == ()
    with pytest.raises(InputError, match="beta is not for vector rewards"):
        run("top-two", FEASIBLE, 2, beta=0.9)


def test_a_study_stores_resumes_and_draws_the_front(tmp_path):
    environments = [
        {"name": "front", "env": "custom", **PARETO, "budget": 12, "checkpoints": [2, 12]},
        {"name": "none", "env": "custom", **FEASIBLE, "limits": [-0.5]},
    ]
    study = {"environments": environments, "agents": ["round-robin"]}
    run_study(study, tmp_path / "r.db", episodes=3, jobs=1)
    results = run_study(study, tmp_path / "r.db", episodes=30, jobs=1)
    assert set(results["none", "round-robin"].to_frame()["answer"]) == {()}
    assert results["front", "round-robin"].mean_simple_regret == math.inf  # an arm was missed
    write_report(results, tmp_path / "r.md")
    names = {file.stem for file in write_figures(results, tmp_path, "svg")}
    assert {"front-front", "front-none", "error-curve-front"} <= names
    assert "regret-curve-front" not in names
