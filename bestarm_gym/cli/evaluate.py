"""The command `bestarm evaluate`."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Annotated

from bestarm_gym.cli import arguments, output
from bestarm_gym.cli.defaults import default_agents, goes_pull_by_pull
from bestarm_gym.display.escaping import for_terminal
from bestarm_gym.display.numbers import counted, spending
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.task import Task
from bestarm_gym.harness.evaluation import Interrupted, check_memory, check_run, loss_report, score
from bestarm_gym.harness.prepared import PreparedAgent
from bestarm_gym.harness.preparing import prepare
from bestarm_gym.harness.workers.executors import Executor, local_executor
from bestarm_gym.harness.workers.job import Job
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.inputs.notation import agent_and_options
from bestarm_gym.instances import FamilyFault
from bestarm_gym.questions import Best
from bestarm_gym.scores.result import Result


def evaluate(
    env: arguments.Env,
    pairs: arguments.Pairs = None,
    agents: arguments.Agents = None,
    episodes: Annotated[
        int, arguments.count_option("The number of episodes for each agent.")
    ] = 100,
    seed: arguments.Seed = 0,
    jobs: arguments.Jobs = 1,
    timeout: arguments.Timeout = None,
    as_json: arguments.Json = False,
) -> int:
    """Score agents on one environment.

    For example: bestarm evaluate alpha n_arms=100 --agent prism --agent sieve

    Without --agent, a few agents that suit the environment are scored. For the best arm of a
    simulated family, they are the PRISM paper's four, or three others if there is a budget.
    """
    check_run(episodes, seed, timeout)
    with redirect_stdout(sys.stderr):  # a user's family may print
        task = make_task(env, arguments.env_arguments(env, pairs))
    check_memory(task, episodes)
    for caution in task.cautions:
        output.note(caution)
    _warn_of_a_long_wait(task)
    specs = agents or default_agents(task)
    if not specs:
        raise InputError("No installed agent serves this problem. Name your own with --agent.")

    results: list[Result] = []
    bound = None
    interrupted = False
    with redirect_stdout(sys.stderr), local_executor(jobs, isolate=timeout is not None) as executor:
        to_score = [Job(_prepare_named(spec, task), seed, timeout) for spec in specs]
        try:
            for job in to_score:
                result = _score_unless_refused(job, episodes, executor)
                if result is not None:
                    results.append(result)
            if results:
                bound = max(results, key=lambda result: result.episodes).lower_bound
        except KeyboardInterrupt as interruption:
            interrupted = True
            if isinstance(interruption, Interrupted) and interruption.result is not None:
                results.append(interruption.result)
            # Working out a lower bound takes time, and the user has asked to stop.
            results = [replace(result, _lower_bound=None) for result in results]

    if as_json:
        output.print_json([result.to_dict() for result in results])
    elif results:
        print(_title(task, results, seed, bound), end="\n\n")
        extras = ["rounds"] if task.settings.max_rounds else []
        output.print_results(results, answers=task.name != "random", extras=extras)
    for result in results:
        if result.cut_off:
            output.note(loss_report(result, result.episodes if interrupted else episodes))
    if interrupted:
        output.note("Interrupted. Only the episodes that had ended are scored.")
        return 130
    if len(results) < len(specs):
        return 2
    return int(any(result.cut_off for result in results))


def _warn_of_a_long_wait(task: Task) -> None:
    """A level or a k is easily set beside a near tie, which is slow to resolve pull by pull."""
    arms = task.family.fixed
    if not arms or task.settings.budget or not goes_pull_by_pull(task):
        return
    gaps = task.question.gaps(arms.means)
    if gaps is None:
        return
    gap = gaps.min()
    if 1000 * (gap + task.settings.epsilon) < arms.noise.sigma:
        output.note(
            f"The smallest gap, {gap:.2g}, is under a thousandth of σ, so an episode may take tens "
            "of millions of pulls or far more. For a quicker run, give an epsilon or a budget."
        )


def _prepare_named(spec: str, task: Task) -> PreparedAgent:
    agent, options = agent_and_options(spec)
    name = options.pop("name", "")
    prepared = prepare(agent, task, options)
    return replace(prepared, name=name or prepared.name)


def _score_unless_refused(job: Job, episodes: int, executor: Executor) -> Result | None:
    """A user's agent is first started here, and if it refuses, the other agents still run."""
    try:
        return score(job, episodes, executor)
    except FamilyFault:
        raise
    except InputError as refusal:
        output.note(f"Error: {refusal}")
        return None


def _title(task: Task, results: list[Result], seed: int, bound: float | None) -> str:
    settings = task.settings
    parts = [arguments.environment_title(task), f"{task.family.n_arms:,} arms"]
    if task.question != Best():
        parts.append(for_terminal(task.describe_question()))
    if settings.budget:
        parts.append(f"budget {settings.budget:,}" + " in cost" * task.has_costs)
    else:
        parts.append(f"δ = {settings.delta:g}")
    if settings.epsilon:
        parts.append(f"ε = {settings.epsilon:g}")
    if settings.max_rounds:
        parts.append(f"at most {counted(settings.max_rounds, 'round')}")
    if task.everything:
        parts.append(f"trying everything takes {spending(task.everything, task.has_costs)}")
    if bound:
        parts.append(f"lower bound {spending(bound, task.has_costs)}")
    episodes = max(result.episodes for result in results)
    return f"{', '.join(parts)}\n{counted(episodes, 'episode')} of seed {seed}, 95% intervals"
