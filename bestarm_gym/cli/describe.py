"""The command `bestarm describe`."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Any

from bestarm_gym.cli import arguments, output
from bestarm_gym.cli.defaults import trial_run
from bestarm_gym.display.escaping import lines_for_terminal
from bestarm_gym.display.numbers import counted, percent, spending
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.facts import task_facts
from bestarm_gym.episodes.task import Task
from bestarm_gym.feedback.independent import Independent
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.questions import Best
from bestarm_gym.theory.nonadaptive import LARGEST_DELTA

Facts = dict[str, Any]
Lines = Iterator[tuple[str, str]]

_NAMED_ARMS = 10


def describe(
    env: arguments.Env, pairs: arguments.Pairs = None, as_json: arguments.Json = False
) -> None:
    """Show how hard an environment is, and how a table was read.

    For example: bestarm describe table path=results.csv arm=variant reward=score
    """
    try:
        with redirect_stdout(sys.stderr):  # a user's family may print
            task = make_task(env, arguments.env_arguments(env, pairs), allow_tie=True)
    except InputError as error:
        from bestarm_gym.tables import ColumnsNeeded  # loads pandas

        if as_json or not isinstance(error, ColumnsNeeded):
            raise
        print(lines_for_terminal(str(error)))
        return
    facts = task_facts(task)
    facts["everything"] = task.everything
    facts["trial_run"] = None
    if task.family.measured:
        from bestarm_gym.cli.describe_table import show_table, table_facts

        facts = {**table_facts(task), **facts}
        if not as_json:
            show_table(facts)
        trial = trial_run(task)
        if trial is not None:
            facts["trial_run"] = asdict(trial)
    if as_json:
        output.print_json(facts)
    else:
        lines = [*_problem(task, facts), *_costs(task, facts), *_theorems(task, facts)]
        output.print_table(None, lines)
    if as_json or not task.family.measured:
        for note in task.notes:
            output.note(note)
    tie = task.endless_tie()
    if tie:
        output.note(tie)


def _problem(task: Task, facts: Facts) -> Lines:
    """Yield the lines that say what the arms are and what is asked of them."""
    one_draw = _remark("one draw of its arms", facts["one_draw"])
    yield "environment", arguments.environment_title(task) + one_draw
    yield "arms", f"{facts['n_arms']:,}"
    yield from task.feedback.describe().items()
    if task.all_pulls is None:
        yield "noise", f"{facts['noise']}, σ = {', '.join(map(_figure, _sigmas(task)))}"
    if task.costs is not None:
        yield "cost of a pull", f"{_figure(task.costs.min())} to {_figure(task.costs.max())}"
    if task.settings.max_rounds:
        yield "rounds", f"at most {task.settings.max_rounds:,}"
    if task.question == Best():
        yield "best arm", facts["best_arm"]
    else:
        yield "question", task.describe_question()
        yield "right answer", _listed(facts["right_answer"])
    offset = task.settings.offset
    if facts["best_arm"] is not None:
        yield (
            "best mean",
            _figure(facts["best_mean"]) + _remark(f"shifted by up to {offset:g}", offset),
        )
    if facts["epsilon"]:
        yield "slack ε", f"{facts['epsilon']:g}"
    if _has_gaps(task):
        yield "smallest gap", _figure(facts["min_gap"])


def _costs(task: Task, facts: Facts) -> Lines:
    """Yield the lines that say how many pulls, or how much cost, the problem takes."""
    in_cost = task.has_costs
    at_delta = f"at δ = {facts['delta']:g}"
    if task.everything:
        yield "trying everything", spending(task.everything, in_cost)
    if not task.all_pulls:  # no asymptotic figure applies to rewards that run out
        yield from _sums_over_gaps(task, facts)
        yield from _characteristic_time(task, facts)
    bound = facts["lower_bound"]
    if bound is not None:
        unit = "in cost" if in_cost else "pulls"
        yield "lower bound, any δ-correct agent", f"{_figure(bound)} {unit} {at_delta}"
    trial = facts["trial_run"]
    if trial and not trial["cut_off"]:
        about = spending(float(f"{trial['mean_cost']:.2g}"), in_cost)
        basis = f"{counted(trial['episodes'], 'trial episode')} {at_delta}"
        yield "best suited agent", f"{trial['agent']} needs about {about} ({basis})"
    elif trial and trial["mean_cost"] > (bound or 0):
        spent = spending(trial["mean_cost"], in_cost)
        yield "best suited agent", f"over {spent}, where the trial was cut off"
    if facts["uniform_pulls"] is not None:
        cost = f"{facts['uniform_pulls']:,} pulls"
        if not task.settings.budget:
            cost += " if told the gaps"
        yield "best non-adaptive design", f"{cost}, erring {percent(facts['uniform_error'])}"


def _sums_over_gaps(task: Task, facts: Facts) -> Lines:
    """These sums measure hardness only if a pull tells of one arm alone."""
    if isinstance(task.feedback, Independent) and _has_gaps(task):
        yield "hardness H", _figure(facts["hardness"])
    if task.is_classic:
        yield "log hardness G", _figure(facts["log_hardness"])


def _characteristic_time(task: Task, facts: Facts) -> Lines:
    if not facts["characteristic_time_is_known"]:
        yield "characteristic time T*", "not known for this problem"
        return
    time = facts["characteristic_time"]
    slack = _remark("with the slack ε; asymptotic, as δ → 0", task.settings.epsilon)
    estimate = _remark(
        "an estimate, not a bound: Gaussian arms with the same means and variances",
        facts["characteristic_time_is_estimate"],
    )
    yield "characteristic time T*", _figure(time) + " in cost" * task.has_costs + slack + estimate
    weights = facts["optimal_weights"]
    if time and weights and len(weights) <= _NAMED_ARMS:
        yield "optimal weights w*", ", ".join(f"{round(weight, 4):.3g}" for weight in weights)


def _theorems(task: Task, facts: Facts) -> Lines:
    """Yield what the theorems of the PRISM paper say of this problem."""
    if facts["nonadaptive_bound"] is not None:
        yield "non-adaptive bound, Theorem 4", f"{_figure(facts['nonadaptive_bound'])} pulls"
    elif facts["uniform_pulls"] is not None and not task.settings.budget:
        yield "non-adaptive bounds", f"Theorems 4 and 5 need δ < {LARGEST_DELTA:.5f}"
    bound = facts["nonadaptive_family_bound"]
    if bound is not None:
        theorem = "Theorem 5" if task.name == "alpha" else "Theorem 4's worst case"
        yield f"non-adaptive bound, {theorem}", f"{_figure(bound)} pulls"
    titles = {"prism": "PRISM, Theorem 1", "conservative_prism": "Conservative, Theorem 2"}
    for key, title in titles.items():
        calibrated = facts[f"{key}_input"]
        if calibrated is not None:
            printed = f"that agent, as printed, errs at most {percent(facts[f'{key}_failure'])}"
            yield title, f"{printed} at δ = {facts['delta']:g}; calibrated input {calibrated:.6g}"


def _sigmas(task: Task) -> list[float]:
    """Return the one σ that agents are told, or that of each objective."""
    covariance = task.problem.covariance
    if covariance is None:
        return [task.problem.sigma]
    return (covariance.diagonal() ** 0.5).tolist()


def _has_gaps(task: Task) -> bool:
    return task.question.gaps(task.family.example.means) is not None


def _listed(labels: list[str]) -> str:
    if not labels:
        return "no arm"
    named = labels[:_NAMED_ARMS]
    if len(labels) > _NAMED_ARMS:
        named.append(f"and {len(labels) - _NAMED_ARMS:,} more")
    return f"{counted(len(labels), 'arm')}: {', '.join(named)}"


def _figure(value: float | None) -> str:
    return "∞" if value is None else f"{value:,.6g}"


def _remark(text: str, holds: object) -> str:
    return f" ({text})" if holds else ""
