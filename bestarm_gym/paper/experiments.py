"""The paper's experiments. Each function runs one and returns its table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bestarm_gym import theory
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.task import Task
from bestarm_gym.harness.evaluation import score
from bestarm_gym.harness.lookup import get_agent
from bestarm_gym.harness.preparing import prepare
from bestarm_gym.harness.workers.executors import Executor
from bestarm_gym.harness.workers.job import Job
from bestarm_gym.inputs.checks import MAX_PULLS
from bestarm_gym.inputs.notation import agent_and_options
from bestarm_gym.numerics.arrays import Floats
from bestarm_gym.protocol.driver import drive
from bestarm_gym.protocol.messages import Problem, Sample
from bestarm_gym.scores.result import Result
from bestarm_gym.theory.gap_sums import min_gap

ALPHAS = (0, 0.3, 0.49, 0.5, 0.6, 1)
ADAPTIVE = ("prism", "conservative-prism", "median-elimination", "sieve")
PULL_BY_PULL = ("top-two", "best-challenger", "lil-ucb,stop=glr")
"""The pull-by-pull agents whose time for a pull hardly grows with the number of arms."""
LOWER_BOUND = "lower bound"
BEST_DESIGN = "best non-adaptive"
THEOREM_4 = "Theorem 4"
THEOREM_4_SETTING = {"sigma": 1.0, "delta": 0.001}

_FIXED_SCHEDULE = ("median-elimination", "uniform")

TableRow = dict[str, Any]


@dataclass(frozen=True)
class Runner:
    """Runs the experiments' episodes, and holds their sizes.

    Attributes:
        executor: Where episodes run.
        seed: The seed of every run.
        episodes_by_arms: The numbers of arms to try, each with its number of episodes.
        error_episodes: The number of episodes from which an error rate is measured.
        largest_bound: Pull-by-pull agents play only where the lower bound is at most this.
    """

    executor: Executor
    seed: int
    episodes_by_arms: Mapping[int, int]
    error_episodes: int
    largest_bound: float

    def run(self, agent: str, task: Task, episodes: int, **options: Any) -> Result:
        """Score an agent, named as on the command line, with these further options."""
        name, named_options = agent_and_options(agent)
        job = Job(prepare(name, task, named_options | options), self.seed)
        return score(job, episodes, self.executor)


def configurations() -> pd.DataFrame:
    """Tabulate the three configurations of means in the paper's Figure 1."""
    tasks = {
        "Δ = 0.95": make_task("sparse-v0", {"n_arms": 51, "gap": 0.95}),
        "Δ = (i/n)^0.49": make_task("alpha-v0", {"n_arms": 51, "alpha": 0.49}),
        "Δ = i/n": make_task("alpha-v0", {"n_arms": 51, "alpha": 1}),
    }
    rows = []
    for name, task in tasks.items():
        for arm, mean in enumerate(_sorted_means(task)):
            rows.append({"gaps": name, "arm": arm, "mean": mean})
    return pd.DataFrame(rows)


def scaling(runner: Runner) -> pd.DataFrame:
    """Measure pulls against the number of arms on the α family, at σ = 0.5 and δ = 0.1."""
    rows = []
    for alpha, n_arms in product(ALPHAS, runner.episodes_by_arms):
        task = make_task("alpha-v0", {"n_arms": n_arms, "alpha": alpha})
        for row in (*_costs(runner, task), *_costs_pull_by_pull(runner, task)):
            rows.append({"alpha": alpha, "n_arms": n_arms, **row})
    return pd.DataFrame(rows)


def adversarial(runner: Runner) -> pd.DataFrame:
    """Measure pulls against the number of arms on Theorem 4's worst case, at its σ and δ."""
    rows = []
    for n_arms in runner.episodes_by_arms:
        task = make_task("adversarial-gap-v0", {"n_arms": n_arms, **THEOREM_4_SETTING})
        hardness = theory.hardness(_sorted_means(task))
        bound = theory.nonadaptive_adversarial_bound(n_arms, hardness, **THEOREM_4_SETTING)
        for row in (*_costs(runner, task), _computed(THEOREM_4, bound)):
            rows.append({"n_arms": n_arms, "hardness": hardness, **row})
    return pd.DataFrame(rows)


def prism_errors(runner: Runner) -> pd.DataFrame:
    """Measure the error of PRISM as printed, on four close arms, against Theorems 1 and 2."""
    bounds = {
        "prism": theory.prism_failure,
        "conservative-prism": theory.conservative_prism_failure,
    }
    rows = []
    for agent, bound in bounds.items():
        for delta in (0.02, 0.05, 0.1, 0.2, 0.3, 0.6):
            task = make_task("sparse-v0", {"n_arms": 4, "gap": 0.05, "delta": delta})
            result = runner.run(agent, task, runner.error_episodes, calibrate=False)
            row = {"agent": agent, "delta": delta, "failure_bound": min(bound(delta), 1.0)}
            rows.append(row | _errors(result))
    return pd.DataFrame(rows)


def uniform_errors(runner: Runner) -> pd.DataFrame:
    """Measure uniform sampling's error as its pulls grow, against both statements of Theorem 4."""
    n_arms = 101
    own_arguments = {"sparse": {"gap": 0.25}, "adversarial-gap": {}}
    rows = []
    for env, arguments in own_arguments.items():
        task = make_task(f"{env}-v0", {"n_arms": n_arms, **arguments, **THEOREM_4_SETTING})
        means = _sorted_means(task)
        if env == "adversarial-gap":
            hardness = theory.hardness(means)
            bound = theory.nonadaptive_adversarial_bound(n_arms, hardness, **THEOREM_4_SETTING)
        else:
            bound = theory.nonadaptive_bound(means, **THEOREM_4_SETTING)
        enough = theory.uniform_pulls_per_arm(means, **THEOREM_4_SETTING)
        for times in np.linspace(bound // n_arms, enough, 5).astype(int).tolist():
            result = runner.run("uniform", task, 10 * runner.error_episodes, pulls_per_arm=times)
            row = {
                "env": env,
                "pulls": n_arms * times,
                "theorem_4_pulls": bound,
                "exact_error": theory.uniform_error(means, times, THEOREM_4_SETTING["sigma"]),
            }
            rows.append(row | _errors(result))
    return pd.DataFrame(rows)


def fixed_schedule_pulls(agent: str, task: Task) -> int:
    """Add up the pulls of an agent whose schedule ignores the rewards, without making them."""
    problem = Problem(**{**vars(task.problem), "min_gap": min_gap(_sorted_means(task))})
    pulls = []

    def count(request: Any) -> Sample:
        pulls.append(len(request.arms) * request.times)
        return Sample(np.arange(len(request.arms)))

    drive(get_agent(agent)(problem, np.random.default_rng(0)), count)
    return sum(pulls)


def _costs(runner: Runner, task: Task) -> Iterator[TableRow]:
    """Yield the pulls of each batch agent, of the best non-adaptive design and of the bound."""
    problem = task.problem
    means = _sorted_means(task)
    for agent in (*ADAPTIVE, "uniform"):
        known_pulls = fixed_schedule_pulls(agent, task) if agent in _FIXED_SCHEDULE else 0
        if known_pulls >= MAX_PULLS:  # too many for an episode to count
            yield _computed(agent, known_pulls)
        else:
            episodes = runner.episodes_by_arms[problem.n_arms]
            yield _measured(agent, runner.run(agent, task, episodes))
    times = theory.uniform_pulls_per_arm(means, problem.delta, problem.sigma)
    yield _computed(BEST_DESIGN, times * problem.n_arms)
    yield _computed(LOWER_BOUND, theory.lower_bound(means, problem.delta, sigma=problem.sigma))


def _costs_pull_by_pull(runner: Runner, task: Task) -> Iterator[TableRow]:
    """These agents take time for each pull, so they play fewer episodes as the bound grows."""
    problem = task.problem
    bound = theory.lower_bound(_sorted_means(task), problem.delta, sigma=problem.sigma)
    if bound > runner.largest_bound:
        return
    affordable = max(int(runner.largest_bound / bound / 10), 2)
    episodes = min(affordable, runner.episodes_by_arms[problem.n_arms])
    uncapped = task.with_settings(max_steps=None)
    for agent in PULL_BY_PULL:
        yield _measured(agent, runner.run(agent, uncapped, episodes))


def _measured(agent: str, result: Result) -> TableRow:
    low, high = result.pulls_interval
    return {
        "agent": agent,
        "mean_pulls": result.mean_pulls,
        "source": "at least" if result.cut_off else "measured",
        "pulls_low": low,
        "pulls_high": high,
        "episodes": result.episodes,
        "error_rate": result.error_rate,
    }


def _computed(name: str, pulls: float) -> TableRow:
    return {"agent": name, "mean_pulls": float(pulls), "source": "computed"}


def _errors(result: Result) -> TableRow:
    low, high = result.error_interval
    return {
        "episodes": result.episodes,
        "error_rate": result.error_rate,
        "error_low": low,
        "error_high": high,
    }


def _sorted_means(task: Task) -> Floats:
    """Return the task's means, the highest first."""
    return np.sort(task.instance(0, 0).means)[::-1]
