"""Scoring an agent on many episodes."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym

from bestarm_gym.display.progress import progress_bar
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.bound import mean_lower_bound
from bestarm_gym.episodes.task import Task
from bestarm_gym.harness.preparing import prepare
from bestarm_gym.harness.workers.executors import Executor, local_executor
from bestarm_gym.harness.workers.job import Job
from bestarm_gym.harness.workers.schedule import schedule
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.instances import Arms
from bestarm_gym.numerics.arrays import Ints
from bestarm_gym.scores.columns import ColumnBuilder, Columns, bytes_per_episode, total_shares
from bestarm_gym.scores.result import Result

MAX_EPISODES = 100_000_000
"""The most episodes that any command accepts. One that holds them in memory accepts fewer."""

MAX_BYTES = 4_000_000_000
"""The memory that a run may keep in columns. Its distinct reasons and sets may take as much."""

Env = str | gym.Env[Any, Any] | Callable[..., Arms]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. `result` scores the episodes that had ended, if any had."""

    def __init__(self, result: Result | None) -> None:
        super().__init__(result)
        self.result = result


def evaluate(
    agent: Any,
    env: Env,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    agent_kwargs: Mapping[str, Any] | None = None,
    episodes: int = 100,
    seed: int = 0,
    jobs: int = 1,
    timeout: float | None = None,
    progress: bool | None = None,
) -> Result:
    """Score an agent on its errors and its pulls, over many episodes of one environment.

    Episode i depends on `(seed, i)` alone, so every agent meets the same instances.

    If the agent raises or breaks a rule, that episode counts as an error and the run goes on. A
    warning then gives the first reason. The run stops if none of its first five episodes has an
    answer.

    Args:
        agent: A generator function, a name such as "sieve" or "file.py:function", a `Policy`, or
            a Stable-Baselines3 model or its path.
        env: An id, a short name such as "alpha", an environment of this package, or a family,
            which is a function from a random generator to `Arms` or its "file.py:function".
        env_kwargs: The environment's arguments, such as `n_arms`, `delta` or `budget`.
        agent_kwargs: The agent's options.
        episodes: The number of episodes. A run keeps 66 bytes for each, and 8 more for each
            checkpoint, and may keep 4 GB in all. That allows 60 million without checkpoints.
        seed: The seed that names the episodes.
        jobs: The number of processes, or -1 for one on each core. It changes no score.
        timeout: The seconds that an episode may take. The agent then runs in a process that can
            be ended.
        progress: Whether to show a progress bar. By default only a terminal gets one.

    Returns:
        The scores, which also hold a row for each episode.

    Raises:
        InputError: If an argument is not valid, or the agent does not serve this problem.

    Example:
        An agent that pulls every arm equally, and answers the one with the highest mean:

        >>> import numpy as np
        >>> from bestarm_gym import Pull, evaluate
        >>> def even(problem, rng):
        ...     arms = np.arange(problem.n_arms)
        ...     sample = yield Pull(arms, times=problem.budget // problem.n_arms)
        ...     return sample.means.argmax()
        >>> problem = {"means": [1, 0, 0], "sigma": 1, "budget": 300}
        >>> result = evaluate(even, "custom", problem, episodes=200)
        >>> result.error_rate, result.mean_pulls
        (0.0, 300.0)

        One of the reference agents, at fixed confidence:

        >>> evaluate("prism", "alpha", {"n_arms": 10, "delta": 0.1}).verdict
        'kept'
    """
    episodes, seed, timeout = check_run(episodes, seed, timeout)
    task = task_of(env, env_kwargs or {})
    job = Job(prepare(agent, task, agent_kwargs), seed, timeout)
    with local_executor(jobs, isolate=timeout is not None) as executor:
        result = score(job, episodes, executor, progress)
    if result.failed or result.episodes < episodes:
        warnings.warn(loss_report(result, episodes), stacklevel=2)
    return result


def check_run(episodes: object, seed: object, timeout: object) -> tuple[int, int, float | None]:
    """Check the three arguments that every run takes, and return them in their plain types."""
    episodes = checks.whole_number("episodes", episodes, 1, MAX_EPISODES)
    seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    if timeout is None:
        return episodes, seed, None
    return episodes, seed, checks.number("timeout", timeout, 0, 1e8, "(]")


def score(job: Job, episodes: int, executor: Executor, progress: bool | None = None) -> Result:
    """Play the job's first so many episodes on this executor, and score them.

    Raises:
        Interrupted: On Ctrl-C.
        InputError: If the episodes would not fit in `MAX_BYTES`.
    """
    check_memory(job.agent.task, episodes)
    builder = ColumnBuilder(episodes)
    shares = total_shares([])
    try:
        with progress_bar(job.agent.name, episodes, progress) as advance:
            for chunk in schedule(job, range(episodes), executor):
                builder.put(chunk.fields["episode"], chunk)
                shares = shares + total_shares(chunk)
                _check_objects_fit(builder, episodes)
                advance(len(chunk))
    except KeyboardInterrupt:
        partial_result = _result(job, builder.finish(shares)) if builder.count else None
        raise Interrupted(partial_result) from None
    return _result(job, builder.finish(shares))


def loss_report(result: Result, wanted: int) -> str:
    """Tell a user that some of the `wanted` episodes had no answer, and why the first had none."""
    lost = result.failed + result.unfinished
    message = f"{result.agent} gave no answer in {lost:,} of {result.episodes:,} episodes"
    if lost == result.episodes and result.episodes < wanted:
        message += ", so it was not run further"
    return f"{message}. The first: {result.first_reason}"


def task_of(env: Env, arguments: Mapping[str, Any]) -> Task:
    """Return the task of an environment, or make one from a name or a family and its arguments."""
    if not isinstance(env, gym.Env):
        task = make_task(env, arguments)
        for note in task.notes:
            warnings.warn(note, stacklevel=3)
        return task
    own_task = getattr(env, "task", None)
    if env is not env.unwrapped or not isinstance(own_task, Task):
        raise InputError(
            "evaluate takes one of this package's environments, with no wrapper. "
            "Use play to run episodes through wrappers."
        )
    if arguments:
        raise InputError("env_kwargs go with an id. This environment has its arguments already.")
    return own_task


def check_memory(task: Task, episodes: int) -> None:
    """Refuse a run whose columns would not fit in `MAX_BYTES`."""
    n_checkpoints = len(task.settings.checkpoints)
    most = MAX_BYTES // bytes_per_episode(n_checkpoints)
    if episodes <= most:
        return
    message = (
        f"{episodes:,} episodes would not fit in the {MAX_BYTES / 1e9:g} GB that a run may keep. "
        f"Run at most {most:,} with each seed"
    )
    if n_checkpoints:
        message += f", or give fewer than these {n_checkpoints:,} checkpoints"
    raise InputError(f"{message}.")


def _check_objects_fit(builder: ColumnBuilder, episodes: int) -> None:
    """Stop early if the reasons or the sets keep differing, which only playing can show."""
    # The first few all differ, even if the later ones only repeat them.
    if builder.object_bytes < MAX_BYTES / 100:
        return
    most = MAX_BYTES * builder.count // builder.object_bytes
    if episodes > most:
        raise InputError(
            f"The first {builder.count:,} episodes have so many different sets of arms, or reasons "
            f"for giving no answer, that {episodes:,} would not fit in {MAX_BYTES / 1e9:g} GB. "
            f"Run at most {most:,} with each seed."
        )


def _result(job: Job, columns: Columns) -> Result:
    prepared = job.agent
    task = prepared.task
    settings = task.settings
    return Result(
        prepared.name,
        columns,
        _delta=None if settings.budget else settings.delta,
        _traits=prepared.traits,
        _lower_bound=partial(mean_lower_bound, task, job.seed, _numbers(columns["episode"])),
        _labels=task.family.labels,
        _checkpoints=settings.checkpoints,
        _epsilon=settings.epsilon,
        _everything=task.everything,
    )


def _numbers(episodes: Ints) -> Sequence[int]:
    """Return the episodes' numbers as a range, unless Ctrl-C has left gaps among them."""
    if episodes[-1] == len(episodes) - 1:
        return range(len(episodes))
    return list(episodes.tolist())
