"""What follows from the results, by the arms' indices. Each is tested against the results."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bestarm_gym.display.numbers import counted
from bestarm_gym.inputs.checks import shown
from bestarm_gym.live.batch_test import BatchTest
from bestarm_gym.live.calls import CallResults, described_failure
from bestarm_gym.live.config import Config
from bestarm_gym.live.content import is_copy
from bestarm_gym.live.replay import Replay
from bestarm_gym.live.tables import TableResults
from bestarm_gym.numerics.arrays import Floats
from bestarm_gym.protocol import items
from bestarm_gym.theory.within import within_on_new_items, within_on_these_items

# The states of an arm, in the order in which a table shows them.
LEADER = "leader"
TIED = "tied"
BETTER = "better"
UNDECIDED = "undecided"
IN = "in"
CONTROL = "control"
NEAR = "not better by epsilon"
NOT_BETTER = "not better"
OUT = "out"
STATES = (LEADER, TIED, BETTER, UNDECIDED, IN, CONTROL, NEAR, NOT_BETTER, OUT)


@dataclass
class Conclusion:
    """Where an experiment stands."""

    chosen: list[int] | None
    """The arms of the answer or of the best guess, best first. None if nothing can be said."""
    states: list[str]
    is_over: bool = False
    certain: bool = False
    n_deltas: int = 1
    """How many tests have each had a chance δ of ending the experiment with a wrong answer."""
    within: float | None = None
    """How far `chosen` may be from the right answer, if it is a final guess."""
    within_on_new_items: float | None = None
    intervals: tuple[Floats, Floats] | None = None
    waiting: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def withdraw(self, reason: str) -> None:
        self.certain = False
        self.within = self.within_on_new_items = None
        self.notes.append(reason)


def refuted(results: TableResults | CallResults, objection: str) -> Conclusion:
    """Nothing follows from results that refute the stated scale."""
    return Conclusion(None, _states(results.config, None, []), notes=[objection])


def doubt_the_counts(conclusion: Conclusion, config: Config) -> None:
    """Take back every claim that would be false if the counts were running totals."""
    unknown = np.full(config.n_arms, np.nan)
    conclusion.intervals = (unknown, unknown)
    conclusion.states = _states(config, conclusion.chosen, [])
    when = "Undo the last table, and tell it" if conclusion.is_over else "Tell the next table"
    conclusion.withdraw(
        "The arms' counts keep growing, as running totals do, so nothing is claimed yet. "
        f"{when} with cumulative=False (--no-cumulative) if each holds only its own results. If "
        "they are totals, undo all but the first, and tell them with cumulative=True."
    )


def on_items(results: CallResults, replay: Replay, is_over: bool) -> Conclusion:
    config = results.config
    run = replay.run
    if not results.spent:
        return Conclusion(None, _states(config, None, []))
    chosen = _guess(results, replay)
    if config.agent is None:
        assert isinstance(run.problem, items.ItemProblem)
        verdicts = run.problem.verdicts
        settled = [arm for arm, verdict in enumerate(verdicts) if verdict != items.UNDECIDED]
        certain = not run.request and len(settled) == config.n_arms
    else:
        settled = [] if run.request else list(range(config.n_arms))
        certain = not run.request and run.is_proven and not results.failures
    conclusion = Conclusion(chosen, _states(config, chosen, settled), is_over, certain)
    _note_failures(conclusion, results)
    if not is_over:
        return conclusion

    rewards, failed = results.table()
    arguments = (rewards, chosen, config.oriented_limits)
    question: dict[str, Any] = {
        "failed": failed,
        "control": config.control,
        "margin": config.margin,
    }
    if any(map(is_copy, results.search.items or ())):
        conclusion.notes.append("Some items are copies, so nothing is claimed about new ones.")
    elif results.changed_after_rewards:
        conclusion.notes.append(
            "An arm or score was changed after results on these items were known, so nothing is "
            "claimed about new ones."
        )
    else:
        # A fresh order is fair to picked arms on these items, but the items are the same sample.
        delta = config.delta * results.share_of_pairs
        conclusion.within_on_new_items = within_on_new_items(*arguments, delta, **question)
    if not certain:
        conclusion.within = within_on_these_items(*arguments, config.delta, **question)
    if certain and config.control is None:
        _check_against_totals(conclusion, config, rewards)
    return conclusion


def _check_against_totals(conclusion: Conclusion, config: Config, rewards: Floats) -> None:
    """Mark exact ties, and withdraw an answer that the paid calls alone show to be wrong."""
    assert conclusion.chosen is not None
    low, high = config.oriented_limits
    least = np.where(np.isnan(rewards), low, rewards).mean(axis=1)
    most = np.where(np.isnan(rewards), high, rewards).mean(axis=1)
    rounding = 1e-12 * np.nanmax(np.abs(rewards), initial=0)
    weakest = min(conclusion.chosen, key=lambda arm: most[arm])
    for arm in set(range(config.n_arms)) - set(conclusion.chosen):
        if least[arm] > most[weakest] + config.epsilon + rounding:
            conclusion.withdraw(_contradiction(config, arm, weakest, "on these items"))
            return
        if max(most[arm], most[weakest]) - min(least[arm], least[weakest]) <= rounding:
            conclusion.states[arm] = TIED


def without_items(
    results: TableResults | CallResults,
    test: BatchTest,
    replay: Replay | None,
    is_finished: bool,
    is_spent: bool,
) -> Conclusion:
    """Conclude by the agent if there is one, or else by the batch test.

    Args:
        results: The results.
        test: The batch test on them. It also checks an agent's answer, and bounds a guess.
        replay: The agent's progress, or None.
        is_finished: Whether whoever plans needs no more results.
        is_spent: Whether the budget has run out.
    """
    config = results.config
    if not results.spent:
        return Conclusion(None, _states(config, None, []))
    if replay is None:
        conclusion = _of_batch_test(test, results)
    else:
        conclusion = _of_agent(test, results, replay, is_finished)
    conclusion.is_over = is_finished or is_spent
    if conclusion.is_over and conclusion.chosen is None:
        conclusion.chosen = _highest_means(results)

    if conclusion.is_over and not conclusion.certain and conclusion.chosen is not None:
        within = test.within(conclusion.chosen)
        if np.isfinite(within):
            conclusion.within = min(within, config.limits[1] - config.limits[0])
    if is_spent and not is_finished and config.budget is None:
        conclusion.notes.append(
            "That is the default budget, without which a tie would never end. To go on, give a "
            "larger budget, or an epsilon."
        )
    if replay is None and test.has_comparisons and test.contradiction:
        winner, loser = test.contradiction
        reason = _contradiction(config, winner, loser, "for a time")
        conclusion.withdraw(
            f"{reason} So the best arm changes from batch to batch, or results are not independent."
        )
    if isinstance(results, CallResults):
        if results.failures and (config.sigma or replay is not None):
            conclusion.certain = False
            conclusion.within = None
        _note_failures(conclusion, results)
        if results.picked_from and replay is not None and conclusion.certain:
            conclusion.withdraw(
                "The file holds rewards of other arms, and the agent cannot allow for these having "
                "been picked by their luck. Use a new file, or leave agent out."
            )
    return conclusion


def _of_batch_test(test: BatchTest, results: TableResults | CallResults) -> Conclusion:
    config = results.config
    chosen = test.chosen if test.has_comparisons else None
    settled = (test.is_out | (test.progress >= 1)).nonzero()[0].tolist()
    states = _states(config, chosen, settled)
    for arm in settled:
        if states[arm] == OUT and not test.is_out[arm] and config.epsilon:
            states[arm] = NEAR
    conclusion = Conclusion(chosen, states, certain=test.is_over)
    if isinstance(results, CallResults):
        return conclusion

    conclusion.intervals = test.evidence.intervals()
    data = test.evidence.data
    in_last_batch = data.arms[data.batches == data.n_batches - 1]
    if isinstance(list(results.batch_numbers())[-1], str):  # others can never be joined
        conclusion.waiting = np.setdiff1d(test.racing.nonzero()[0], in_last_batch).tolist()
    if not test.has_comparisons:
        conclusion.notes.append(
            "No batch holds two arms, and arms are compared only within a batch. Tell a period's "
            "arms in one table, or name their batch with batch=COLUMN or batch_name=NAME."
        )
    if config.agent is not None:
        conclusion.n_deltas += 1
        conclusion.notes.append(
            "The agent has changed, and cannot use the stored results. So the batch test has "
            f"taken over, with all of them. That adds {config.delta:g} to δ."
        )
    if results.revisions():
        conclusion.n_deltas += 1
        conclusion.notes.append(
            f"Some batches were changed or told out of order, which adds {config.delta:g} to δ."
        )
    return conclusion


def _of_agent(
    test: BatchTest, results: TableResults | CallResults, replay: Replay, is_finished: bool
) -> Conclusion:
    """An agent does not say which arms it has dropped, so until it answers the batch test does."""
    config = results.config
    run = replay.run
    chosen = _guess(results, replay)
    if run.request and replay.guess is None and test.has_comparisons:
        chosen = test.chosen
    settled = range(config.n_arms) if not run.request else test.is_out.nonzero()[0]
    conclusion = Conclusion(chosen, _states(config, chosen, list(settled)))
    conclusion.certain = is_finished and not run.request and run.is_proven
    if isinstance(results, TableResults) and replay.has_part_of_request:
        conclusion.waiting = sorted(replay.targets)

    if conclusion.certain:
        for arm in chosen:
            winners = set(test.beaters(arm)) - set(chosen)
            if winners:
                conclusion.withdraw(_contradiction(config, min(winners), arm, "over all results"))
                break
    return conclusion


def _guess(results: TableResults | CallResults, replay: Replay) -> list[int]:
    return _highest_means(results) if replay.guess is None else replay.guess


def _highest_means(results: TableResults | CallResults) -> list[int]:
    """Guess by the means, each less a standard error so that a lucky few pulls do not win."""
    config = results.config
    pulls, means = results.totals()
    errors = (config.sigma or config.scale / 2) / np.sqrt(np.maximum(pulls, 1))
    merits = np.where(pulls > 0, config.oriented(means) - errors, -np.inf)
    ranking = np.argsort(-merits, kind="stable").tolist()
    if config.control is None:
        return ranking[: config.n_chosen]
    bar = merits[config.control] + config.margin
    return [arm for arm in ranking if merits[arm] > bar and arm != config.control]


def _states(config: Config, chosen: list[int] | None, settled: list[int]) -> list[str]:
    """Return each arm's state, given the arms whose place in or out of the answer is shown."""
    if config.control is None:
        states = [IN] * config.n_arms
        for arm in settled:
            states[arm] = OUT
        for arm in chosen or ():
            states[arm] = LEADER
        return states
    states = [UNDECIDED] * config.n_arms
    for arm in settled:
        states[arm] = BETTER if arm in (chosen or ()) else NOT_BETTER
    states[config.control] = CONTROL
    return states


def _contradiction(config: Config, winner: int, loser: int, when: str) -> str:
    names = shown(config.arms[winner]), shown(config.arms[loser])
    return f"The results contradict this: {names[0]} did clearly better than {names[1]} {when}."


def _note_failures(conclusion: Conclusion, results: CallResults) -> None:
    if not results.failures:
        return
    _, last = results.failures[-1]
    failed = f"{counted(len(results.failures), 'call')} failed ({described_failure(last)})"
    if conclusion.certain:
        conclusion.notes.append(f"{failed}, and the answer stands whatever they would have given.")
    else:
        conclusion.notes.append(
            f"{failed}, and the answer may depend on what they would have given. If such a failure "
            f"says nothing about the reward, give retry={last.errors[0]} to make those calls "
            "again. If it is a bad result, return the worst score for it."
        )
