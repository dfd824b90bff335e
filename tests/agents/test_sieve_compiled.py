"""Compiled episodes of sieve, held to those of its generator."""

import functools
import math

import pytest

from bestarm_agents.sieves.sieve import sieve
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.harness.players import rounds
from bestarm_gym.harness.players.generators import GeneratorPlayer
from bestarm_gym.harness.preparing import prepare

PROBLEMS = {
    "shifted": ("alpha", {}),
    "many arms": ("alpha", {"n_arms": 300, "alpha": 0.6}),
    "unequal sigmas": ("custom", {"means": [1, 0.7, 0.2], "sigma": [0.2, 0.9, 0.4]}),
    "coins, which often tie": ("random", {"noise": "bernoulli", "min_gap": 0.05}),
    "coins at the ends": ("custom", {"means": [1, 0.97, 0, 0], "noise": "bernoulli"}),
    "a tie within epsilon": ("custom", {"means": [1, 1, 0.9, 0], "epsilon": 0.2, "delta": 0.4}),
    "a family": ("uneven", {"shuffle": False}),
}
# Here Python must play some of the episodes.
UNUSUAL = {
    "single pulls": ("custom", {"means": [1, 0]}),
    "max_pulls": ("alpha", {"max_pulls": 90}),
    "max_steps": ("alpha", {"max_steps": 11}),
    "too many pulls to add exactly": ("custom", {"means": [1e-4, 0, 0]}),
    "too many pulls to count": ("custom", {"means": [1e-9, 0]}),
}


@pytest.fixture
def play(monkeypatch):
    """Returns the records of 25 episodes, and how many of them the generator played."""
    played = []
    step_by_step = GeneratorPlayer._step_by_step

    def spy(self, bandit):
        played.append(bandit.episode)
        step_by_step(self, bandit)

    def play(task, seconds_so_far, agent=sieve):
        played.clear()
        monkeypatch.setattr(rounds.switch_of(agent), "seconds", seconds_so_far)
        records = prepare(agent, task).player.play(task, 3, range(10, 60, 2), None)
        return [repr(record._replace(seconds=0)) for record in records], len(played)

    monkeypatch.setattr(GeneratorPlayer, "_step_by_step", spy)
    return play


@pytest.mark.parametrize("name", [*PROBLEMS, *UNUSUAL])
def test_compiled_code_plays_the_generators_episodes(name, play, family):
    env, arguments = (PROBLEMS | UNUSUAL)[name]
    task = make_task(family(env) if env == "uneven" else env, arguments)
    expected, by_generator = play(task, 0.0)
    assert by_generator == 25
    records, by_generator = play(task, math.inf)
    assert records == expected
    if name in PROBLEMS:
        assert by_generator <= 5
    else:
        assert by_generator > 0


@pytest.mark.parametrize(
    "arguments", [{"checkpoints": [50]}, {"max_rounds": 4}, {"costs": [1, 2, 3]}], ids=str
)
def test_the_generator_plays_what_compiled_code_does_not_serve(arguments, play):
    task = make_task("custom", {"means": [1, 0.5, 0], **arguments})
    assert play(task, math.inf)[1] == 25


def test_a_wrapper_is_not_passed_over(play):
    @functools.wraps(sieve)
    def wrapper(problem, rng):
        return (yield from sieve(problem, rng))

    assert play(make_task("alpha", {}), math.inf, wrapper)[1] == 25
