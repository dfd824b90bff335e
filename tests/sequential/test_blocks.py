"""A block of episodes in compiled code gives the very records that the generator gives."""

import random

import numpy as np
import pytest

import bestarm_agents
from bestarm_agents import round_robin, top_two
from bestarm_gym import Arms, InputError, evaluate
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.harness.preparing import prepare
from bestarm_gym.harness.workers.job import Job
from bestarm_gym.numerics.streams import stream
from bestarm_gym.sequential import Routine, Rule, least_pulled, pull_by_pull
from bestarm_gym.sequential.blocks import player
from bestarm_gym.sequential.blocks.streams import SharedGenerator, Streams

EPISODES = [0, 1, 2, 3, 7, 10**7]
ITEMS = ("gaussian", "bernoulli", "table", "items")
MEANS = [0.9, 0.7, 0.4, 0.3, 0.1]


def relayed(agent):
    """The same agent, with no compiled loop to offer."""

    def generator(problem, rng, **options):
        return (yield from agent(problem, rng, **options))

    generator.declaration = agent.declaration
    generator.__signature__ = agent.__signature__
    return generator


def records(agent, env, arguments, options=None, episodes=EPISODES, timeout=None):
    """Every field but the time and the traceback, as text, in which NaN equals NaN."""
    job = Job(prepare(agent, make_task(env, arguments), options), 3, timeout)
    return [
        str(tuple(record._replace(seconds=0, reason=record.reason.partition("\n")[0])))
        for record in job.run(episodes)
    ]


def assert_both_forms_agree(agent, env, arguments, options=None):
    task = make_task(env, arguments)
    assert agent.compiled_player(task, options or {}) is not None
    compiled = records(agent, env, arguments, options)
    assert compiled == records(relayed(agent), env, arguments, options)
    return compiled


def drawn_means(rng):
    return Arms(rng.uniform(0, 2, 5))


def now_and_then_louder(rng):
    return Arms(rng.uniform(0, 2, 5), sigma=rng.choice([0.3, 0.6]))


def drawn_sigmas(rng):
    return Arms(MEANS, sigma=rng.uniform(0.1, 0.5, 5))


def drawn_costs(rng):
    return Arms(MEANS, costs=rng.uniform(0.1, 2, 5))


def drawn_items(rng):
    return Arms(rng.random((4, 12)), noise="items", bounds=(0, 1))


@pytest.fixture
def table(tmp_path):
    rewards = {"a": [9, 9, 7, 10, 2.5], "b": [1, 4, 4], "c": [-1], "d": [0, 1, 2, 3, 8]}
    lines = [f"{arm},{reward}" for arm in rewards for reward in rewards[arm]]
    (tmp_path / "t.csv").write_text("\n".join(["arm,reward", *lines]))
    return {"path": str(tmp_path / "t.csv"), "arm": "arm", "reward": "reward"}


FAMILIES = [
    ("alpha", {"n_arms": 14}),
    ("alpha", {"n_arms": 5, "alpha": [0.1, 0.9]}),
    ("sparse", {"n_arms": 5, "noise": "bernoulli", "epsilon": 0.05}),
    ("adversarial-gap", {"n_arms": 5, "shuffle": False}),
    ("random", {"n_arms": 5, "offset": 2.0}),
    ("random", {"n_arms": 5, "noise": "bernoulli"}),
    ("custom", {"means": MEANS, "sigma": [0.1, 0.5, 0.3, 0.2, 0.4], "offset": 3.0}),
    ("custom", {"means": MEANS, "costs": [1, 0.3, 2, 0.1, 0.7]}),
    ("linear", {"dimension": 3, "angle": 0.8}),
    ("table", {}),
    (drawn_means, {"offset": 1.0}),
    (now_and_then_louder, {}),
    (drawn_sigmas, {}),
]
QUESTIONS = [{}, {"question": "top-k", "k": 2}, {"question": "above", "level": 0.55}]
LIMITS = [
    {"max_steps": 150},
    {"epsilon": 0.3, "max_pulls": 90, "checkpoints": [2, 5, 6, 40, 89]},
    {"budget": 40, "checkpoints": [3, 20, 40]},
    {"budget": 3},
]


@pytest.mark.parametrize("question", QUESTIONS, ids=str)
@pytest.mark.parametrize(("env", "arguments"), FAMILIES)
def test_every_family_question_and_limit(env, arguments, question, table):
    if env == "table":
        arguments = table
    for limit in LIMITS:
        every = {"epsilon": 0.01} | arguments | question | limit
        assert_both_forms_agree(round_robin, env, every, {"threshold": "heuristic"})


@pytest.mark.parametrize(
    ("agent", "env", "arguments", "options"),
    [
        ("top_two", "alpha", {"n_arms": 30, "budget": 200}, {}),
        ("top_two", drawn_sigmas, {}, {"variances": "known"}),
        ("top_two", "custom", {"means": [1, 0, 0], "sigma": [1, 0.2, 2]}, {"variances": "known"}),
        ("top_two", drawn_costs, {"budget": 20.5}, {}),
        ("lil_ucb", now_and_then_louder, {"max_steps": 300}, {}),
        ("apt", "alpha", {"question": "above", "level": 0.5, "budget": 50}, {}),
        ("ucb_e", drawn_items, {"budget": 30, "checkpoints": [2, 10]}, {}),
        ("ucb_e", drawn_items, {"budget": 500}, {}),
        ("lingape", "linear", {"angle": 0.8, "checkpoints": [1, 9]}, {}),
        ("lingape", "linear", {"instance": "sphere", "dimension": 3, "budget": 50}, {}),
    ],
)
def test_agents_that_draw_or_are_told_more(agent, env, arguments, options):
    assert_both_forms_agree(getattr(bestarm_agents, agent), env, arguments, options)


def test_a_budget_in_cost_is_kept_and_spent():
    arguments = {"means": MEANS, "costs": [1, 0.3, 2, 0.1, 0.7], "budget": 20.5}
    costs = evaluate(top_two, "custom", arguments, episodes=50).to_frame()["cost"]
    assert costs.between(20.5 - 2, 20.5).all()
    with pytest.raises(InputError, match="dearest pull"):
        evaluate(top_two, "custom", arguments | {"budget": 1.5})


def test_neither_the_size_of_a_block_nor_a_time_out_changes_a_record(monkeypatch):
    problem = (top_two, "random", {"budget": 30, "checkpoints": [12]})
    whole = records(*problem, episodes=range(20))
    assert records(*problem, episodes=range(20), timeout=60) == whole
    monkeypatch.setattr(player, "_BLOCK_CELLS", 3 * 11)
    assert records(*problem, episodes=range(20)) == whole


def erratic(state):
    """In some episodes it raises, asks for no arm, or pulls one arm until its items run out."""
    if state.order[0] == 0:
        raise ValueError("Not this order.")
    if state.order[0] == 1:
        return state.n_arms
    if state.order[0] == 2:
        return 0
    return least_pulled(state)


def test_a_lost_episode_leaves_the_rest_of_its_block_whole():
    agent = pull_by_pull(erratic, stop=None, noises=ITEMS)
    problem = (drawn_items, {"budget": 30, "checkpoints": [2, 25]})
    compiled = records(agent, *problem, episodes=range(16))
    assert compiled == records(relayed(agent), *problem, episodes=range(16))
    for ending in ("Not this order", "pulled arm 4", "past its last item", "'finished'"):
        assert any(ending in record for record in compiled), ending


def by_global_generators(state):
    return (np.random.randint(state.n_arms) + random.randrange(2)) % state.n_arms  # noqa: NPY002


def test_only_a_rule_that_draws_from_the_global_generators_waits_for_their_seeds():
    task = make_task("alpha", {"budget": 40})
    careless = pull_by_pull(by_global_generators, stop=None)
    assert careless.compiled_player(task, {}).agent.uses_globals
    assert len(set(assert_both_forms_agree(careless, "alpha", {"budget": 40}))) == len(EPISODES)
    assert not pull_by_pull(erratic, stop=None).compiled_player(task, {}).agent.uses_globals


@pytest.mark.parametrize("read", [lambda p: p.level, lambda p: p.asked.level])
def test_a_users_setup_meets_each_episodes_level(read):
    def setup(problem):
        return Routine(has_another_level, {"level": read(problem)})

    agent = pull_by_pull(round_robin, stop=Rule(setup), questions=("above",))
    arguments = {"question": "above", "level": 0.5, "offset": 1.0, "budget": 30}
    assert evaluate(agent, "alpha", arguments, episodes=6).mean_pulls == 30


def has_another_level(state):
    return state.options.level != state.level


@pytest.mark.parametrize("size", [1, 2, 10, 17, 1000])
def test_streams_draw_what_numpy_draws(size):
    streams = Streams(SharedGenerator(), 2**40, EPISODES, "agent")
    drawn = [streams.permutations(size), streams.random((6, 3)), streams.permutations(5)]
    for row, episode in enumerate(EPISODES):
        rng = stream(2**40, episode, "agent")
        expected = [rng.permutation(size), rng.random(3), rng.permutation(5)]
        for ours, theirs in zip(drawn, expected, strict=True):
            assert ours[row].tolist() == theirs.tolist()
