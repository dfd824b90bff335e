"""`find_best` and `compare` run a search on the user's own function, `score`.

Each is a loop: ask `Core` which calls to make, make them, and tell `Core` their rewards.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext
from typing import Any, TypeAlias

from bestarm_gym.display.progress import progress_bar
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError, shown
from bestarm_gym.live import searches
from bestarm_gym.live.core import Core
from bestarm_gym.live.evaluator import FAILURES_TO_STOP, Call, Evaluator
from bestarm_gym.live.hashing import fingerprint
from bestarm_gym.live.journal import Journal
from bestarm_gym.live.opened_files import OpenedFiles
from bestarm_gym.live.status import Status, make_status

Errors: TypeAlias = type[Exception] | tuple[type[Exception], ...]

_MOST_JOBS = 10_000


def find_best(
    score: Callable[..., Any],
    arms: Iterable[Any],
    items: Iterable[Any] | None = None,
    *,
    k: int | None = None,
    minimize: bool = False,
    bounds: tuple[float, float] | None = None,
    sigma: float | None = None,
    delta: float = 0.05,
    epsilon: float = 0.0,
    budget: int | None = None,
    path: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    batch_size: int | None = None,
    retry: Errors = (),
    reuse: bool | None = None,
    seed: int | None = None,
    agent: Any = None,
    progress: bool | None = None,
) -> Status:
    """Call `score` until the arm with the highest mean is known.

    Args:
        score: `score(arm, item)` returns a reward, and is called at most once for each pair.
            Without items, `score(arm)` returns a fresh reward each time. It may be `async def`.
        arms: Prompts, settings or any other objects. A dict gives its keys.
        items: Questions, folds or the like. A DataFrame gives a dict for each row.
        k: Find the top k arms. The answer is then a list.
        minimize: Whether the lowest mean is the best.
        bounds: The least and the greatest reward. They are needed unless every reward is 0 or 1.
        sigma: For rewards with no bounds, their standard deviation. It cannot go with items.
        delta: The chance of a wrong answer that is allowed.
        epsilon: An arm within this of the best will do.
        budget: The most calls, counting those in the file. If they run out, the answer is a guess.
            Without items, the default is 10,000 times the number of arms.
        path: A file that keeps every reward. A later search pays only for calls that it lacks.
        jobs: How many calls of `score` are under way at once. -1 is one for each core.
        batch_size: With this, `score` takes a list of up to so many `(arm, item)` pairs, or of
            arms if there are no items, and returns a list of their rewards.
        retry: Exception classes that say nothing about the reward, such as a rate limit. Such a
            call is made again. Any other failed call is stored, and its reward stays unknown.
        reuse: Needed if `score` has changed since the file's rewards were paid for. True uses
            them still, and False makes the calls anew.
        seed: Fixes the order of the items for these arms. By default each new search draws its own.
        agent: An agent's name or function. The default is one whose chance of a wrong answer is
            proven to be at most `delta`.
        progress: Whether to show a bar. By default only a terminal does.

    Returns:
        A status with the `answer`, whether it is `certain`, how far it may be from the best
        (`within`), the number of `pulls` and a `table` of the arms.

    Example:
        >>> def score(divisor, number):
        ...     return number % divisor == 0
        >>> found = find_best(score, [2, 5, 9], range(300), seed=0)
        >>> found.answer, found.certain
        (2, True)
    """
    settings = {
        "k": k,
        "minimize": minimize,
        "bounds": bounds,
        "sigma": sigma,
        "delta": delta,
        "epsilon": epsilon,
        "budget": budget,
        "retry": retry,
        "seed": seed,
        "agent": agent,
    }
    return _optimize(score, arms, items, settings, path, jobs, batch_size, reuse, progress)


def compare(
    score: Callable[..., Any],
    arms: Iterable[Any],
    items: Iterable[Any] | None = None,
    *,
    control: Any,
    margin: float = 0.0,
    minimize: bool = False,
    bounds: tuple[float, float] | None = None,
    sigma: float | None = None,
    delta: float = 0.05,
    epsilon: float = 0.0,
    budget: int | None = None,
    path: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    batch_size: int | None = None,
    retry: Errors = (),
    reuse: bool | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Status:
    """Call `score` until it is known which arms beat the control by more than the margin.

    Args:
        score: As for `find_best`. It is called for the control too.
        arms: The candidates. They may include the control.
        items: As for `find_best`.
        control: What you run today.
        margin: By how much an arm must beat the control. A negative one asks which arms are at
            most that much worse.
        minimize: Whether a lower mean is better.
        bounds: As for `find_best`.
        sigma: As for `find_best`.
        delta: The chance that any arm is put on the wrong side.
        epsilon: An arm within this of the control plus the margin may be put on either side.
        budget: As for `find_best`.
        path: As for `find_best`. The two can share a file, and its paid calls.
        jobs: As for `find_best`.
        batch_size: As for `find_best`.
        retry: As for `find_best`.
        reuse: As for `find_best`.
        seed: As for `find_best`.
        progress: As for `find_best`.

    Returns:
        A status whose `answer` lists the arms that beat the control. Its `table` says of each arm
        that it is "better", "not better" or "undecided".

    Example:
        >>> def score(divisor, number):
        ...     return number % divisor == 0
        >>> compare(score, [2, 9], range(300), control=4, seed=0).answer
        [2]
    """
    if control is None:
        raise InputError("control must be the arm to compare with, not None.")
    settings = {
        "control": control,
        "margin": margin,
        "minimize": minimize,
        "bounds": bounds,
        "sigma": sigma,
        "delta": delta,
        "epsilon": epsilon,
        "budget": budget,
        "retry": retry,
        "seed": seed,
    }
    return _optimize(score, arms, items, settings, path, jobs, batch_size, reuse, progress)


def _optimize(
    score: Callable[..., Any],
    arms: Any,
    items: Any,
    settings: dict[str, Any],
    path: str | os.PathLike[str] | None,
    jobs: int,
    batch_size: int | None,
    reuse: bool | None,
    progress: bool | None,
) -> Status:
    if not callable(score):
        raise InputError(f"score must be a function, not {shown(score)}.")
    if jobs == -1:
        jobs = os.cpu_count() or 1
    jobs = checks.whole_number("jobs", jobs, 1, _MOST_JOBS)
    if batch_size is not None:
        batch_size = checks.whole_number("batch_size", batch_size, 1)
    request = searches.make_request(arms, items, settings, has_file=path is not None)
    retry = settings["retry"]
    retry = tuple(retry) if isinstance(retry, list | tuple) else (retry,)

    core = Core(path, settings.get("agent"))
    with core.writing():
        searches.begin(core, request, fingerprint(score, (arms, items)), reuse)
        results = core.call_log().results
        ordered_arms, ordered_items = searches.in_search_order(request, results.search)

        def arguments(call: Call) -> tuple[Any, ...]:
            arm, turn = call  # An arm's calls are numbered by turn, and turn t is on item t.
            if ordered_items is None:
                return (ordered_arms[arm],)
            return ordered_arms[arm], ordered_items[turn]

        most_calls = core.budget
        if results.n_items:
            most_calls = min(most_calls, results.n_items * len(ordered_arms))
        with progress_bar("Calls", int(most_calls), progress) as advance:
            advance(results.spent)
            opened = OpenedFiles()
            watching = opened.watching if path is not None else nullcontext

            def keep(calls: Sequence[Call], outcomes: Sequence[Any]) -> None:
                core.tell_calls(calls, outcomes, opened.new_hashes())
                advance(len(calls))

            evaluator = Evaluator(score, arguments, keep, jobs, batch_size, retry, watching)
            try:
                with closing(evaluator):
                    _loop(core, evaluator, calls_at_once=jobs * (batch_size or 1))
            except BaseException as error:
                explained = _unknown_control(error, core, evaluator, request) or error
                _rescue(core.journal, explained)
                if explained is error:
                    raise
                raise explained from error
        return make_status(core, ordered_arms)


def _loop(core: Core, evaluator: Evaluator, calls_at_once: int) -> None:
    """Make round after round of calls, until the core asks for no more."""
    calls = core.ask_calls(calls_at_once)
    while calls:
        evaluator.run(calls)
        calls = core.ask_calls(calls_at_once)

        # If an arm has only ever failed, the set-up is wrong, and more calls will not help.
        for arm, errors in evaluator.errors.items():
            has_reward = core.call_log().results.stats[arm].pulls > 0
            if not has_reward and (len(errors) >= FAILURES_TO_STOP or not calls):
                name = shown(core.results.config.arms[arm])
                errors[-1].add_note(f"Every call of {name} has failed, so the search stopped.")
                raise errors[-1]


def _unknown_control(
    error: BaseException, core: Core, evaluator: Evaluator, request: searches.Request
) -> InputError | None:
    """Return a plainer error if `score` has only ever failed on a control that is not an arm."""
    results = core.call_log().results
    control = results.config.control
    if control is None or not request.has_outside_control or results.stats[control].pulls:
        return None
    if not any(error is one for one in evaluator.errors.get(control, ())):
        return None
    *others, name = request.config.arms  # A control from outside was added as the last arm.
    return InputError(
        f"The control {shown(name)} is not among the arms, and score fails on it ({error!r}). "
        f"{checks.did_you_mean(name, others)}Give a control that score knows."
    )


def _rescue(journal: Journal, error: BaseException) -> None:
    """Put paid calls that no file holds into a new one, and say so under the error."""
    paid = sum(record.get("type") == "call" for record in journal.records)
    if journal.is_on_disk or not paid:
        return
    descriptor, path = tempfile.mkstemp(prefix="bestarm-", suffix=".jsonl")
    os.close(descriptor)
    Journal(path).write_all(journal.records)
    error.add_note(f"The {paid:,} rewards so far are saved. To go on, add path={path!r}.")
