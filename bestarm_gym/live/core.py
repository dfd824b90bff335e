"""The ask-and-tell core: what to run next and what follows, worked out from the journal."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from bestarm_gym.display.numbers import counted
from bestarm_gym.harness.lookup import ConfiguredAgent
from bestarm_gym.inputs.checks import MAX_PULLS, InputError, shown
from bestarm_gym.live import conclusions, format_1, scale
from bestarm_gym.live.agents import load_agent, load_stored_agent
from bestarm_gym.live.batch_test import BatchTest
from bestarm_gym.live.calls import CallLog, CallResults
from bestarm_gym.live.conclusions import Conclusion
from bestarm_gym.live.config import Config
from bestarm_gym.live.journal import FORMAT, FORMAT_KEY, Journal, Record
from bestarm_gym.live.repeats import ASK_IF_CUMULATIVE, may_be_running_totals
from bestarm_gym.live.replay import Replay
from bestarm_gym.live.tables import Misfit, TableResults, Upload

CALLS_AN_ARM = 10_000
"""Without items a tie never ends, so this is the budget if the user gave none."""

_FIRST_TURNS = 10  # of the batch test, and at least of an answer that rests on σ
_SIEVES_SHARE = 0.9  # of δ, where a failed call would hand the search to the batch test


class Core:
    """One experiment. It is not safe for threads: its callers take turns.

    Args:
        path: The file, or None to keep the journal in memory.
        agent: The agent that the user named in this program, if any.
    """

    def __init__(self, path: Any, agent: Any = None) -> None:
        self.journal = Journal(path)
        self._agent = agent
        self._log: TableResults | CallLog | None = None
        self._records: list[Record] | None = None
        self._n_read = 0
        self._replay: Replay | None = None
        self._is_misfit = False

    # The journal

    def read(self) -> None:
        """Take in what this or another program has written."""
        self.journal.read()
        self._catch_up()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer, with everything read. A file of format 1 is rewritten first."""
        with self.journal.locked():
            if self.journal.exists():
                self._catch_up()
                if self.journal.records[0][FORMAT_KEY] < FORMAT:
                    self.create(format_1.upgraded(self.journal))
            yield

    def create(self, records: list[Record]) -> None:
        self.journal.write_all(records)
        self._catch_up()

    def append(self, record: Record) -> None:
        self.journal.append(record)
        self._catch_up()

    def _catch_up(self) -> None:
        records = self.journal.records
        if records is self._records and self._n_read == len(records):
            return
        is_old = records[0][FORMAT_KEY] < FORMAT
        if records is not self._records or is_old:
            self._n_read = 0
        self._records = None  # so that an exception below makes the next reading start again
        current = format_1.upgraded(self.journal) if is_old else records
        for index in range(self._n_read, len(current)):
            try:
                self._take(current[index], is_header=index == 0)
            except (LookupError, TypeError, ValueError, AttributeError):
                raise self.journal.damaged(index + 1) from None
        if isinstance(self._log, CallLog) and not self._log.searches:
            raise self.journal.damaged(1)
        self._records = records
        self._n_read = len(records)

    def _take(self, record: Record, is_header: bool) -> None:
        only_adds = record.get("type") in ("call", "failure", "table", "plan")
        if not only_adds or record.get("overlap") == "replace":
            self._replay = None  # a generator cannot go back, so it is played again
            self._is_misfit = False
        if is_header:
            self._log = CallLog() if record["kind"] == "calls" else TableResults(record)
        else:
            assert self._log is not None
            self._log.add(record)

    # The results

    @property
    def results(self) -> TableResults | CallResults:
        assert self._log is not None
        return self._log.results if isinstance(self._log, CallLog) else self._log

    def call_log(self) -> CallLog:
        if not isinstance(self._log, CallLog):
            raise InputError(
                f"{self.journal.name} holds an experiment that is told tables of results. "
                "Name another file for a search on single calls."
            )
        return self._log

    def tables(self) -> TableResults:
        if not isinstance(self._log, TableResults):
            raise InputError(
                f"{self.journal.name} holds a search on single calls. To go on, call find_best or "
                "compare again, or open it in Python with its arms and items. Here you can see its "
                "status and its history."
            )
        return self._log

    @property
    def budget(self) -> float:
        results = self.results
        if results.config.budget is not None:
            return results.config.budget
        if isinstance(results, CallResults) and results.n_items is None:
            return CALLS_AN_ARM * results.config.n_arms
        return math.inf

    # Who plans: an agent if there is one that can use the results, or else the batch test

    def _planning_agent(self) -> ConfiguredAgent:
        config = self.results.config
        if config.agent is not None:
            if self._agent is not None:
                return load_agent(self._agent)
            return load_stored_agent(config.agent, self.journal.name)
        if self.results.n_items:
            return load_agent("race")
        return load_agent("sieve" if config.sigma else "bernstein-sieve")

    def _has_agent(self) -> bool:
        results = self.results
        if isinstance(results, TableResults):
            return results.config.agent is not None and not self._is_misfit
        if results.config.agent is not None or results.n_items:
            return True
        # The sieves find one best arm, and cannot allow for failed calls or for picked arms.
        has_gaps = bool(results.failures) and self._shares_delta()
        return results.config.asks_for_best and not has_gaps and not results.picked_from

    def _shares_delta(self) -> bool:
        """Whether a sieve plans until a call fails, and the batch test from then on."""
        results = self.results
        config = results.config
        if isinstance(results, TableResults) or results.n_items:
            return False
        return config.asks_for_best and config.agent is None and config.sigma is None

    def _replayed(self) -> Replay | None:
        """Return the agent's progress on all the results, or None if the batch test plans."""
        if not self._has_agent():
            return None
        config = self.results.config
        if self._shares_delta():
            config = config.with_share_of_delta(_SIEVES_SHARE)
        replay = self._replay or Replay(self._planning_agent(), self.results, config)
        self._replay = None  # a generator cannot go on after an exception
        try:
            replay.advance()
        except Misfit:
            self._is_misfit = True
            return None
        self._replay = replay
        return replay

    def _batch_test(self) -> BatchTest:
        results = self.results
        if isinstance(results, CallResults) and results.failures:
            hopeful = results.batches(failed_as_best=True)
            return BatchTest(self._batch_config(), results.batches(), hopeful)
        return BatchTest(self._batch_config(), results.batches())

    def _batch_config(self) -> Config:
        """Return the settings with the batch test's share of δ.

        docs/algorithms/batch-test.md gives the reasons.
        """
        results = self.results
        if isinstance(results, TableResults):
            revisions = results.revisions()
            if revisions:  # these shares sum to 1
                return results.config.with_share_of_delta(1 / (revisions * (revisions + 1)))
        elif results.picked_from:
            return results.config.with_share_of_delta(results.share_of_pairs)
        elif results.failures and self._shares_delta():
            return results.config.with_share_of_delta(1 - _SIEVES_SHARE)
        return results.config

    def _refuse_refuted_scale(self) -> None:
        objection = self.results.objection()
        if objection:
            raise InputError(objection)

    # Ask

    def ask_counts(self, size: int | None) -> dict[int, int]:
        """Return how many results each arm should get in the next batch of a table."""
        results = self.tables()
        self._refuse_refuted_scale()
        budget_left = self.budget - results.spent
        replay = self._replayed()
        if replay is not None:
            if size is not None:
                raise InputError(f"{replay.run.name} sizes its own batches. Ask without a size.")
            pulls, _ = results.totals()
            plan = {arm: target - int(pulls[arm]) for arm, target in replay.targets.items()}
            return dict(sorted(plan.items())) if budget_left > 0 else {}
        test = self._batch_test()
        counts = test.plan(size)
        if counts.sum() > budget_left:
            counts = test.plan(int(max(budget_left, 0)))
        return {arm: int(count) for arm, count in enumerate(counts) if count}

    def ask_calls(self, width: int, most: int | None = None) -> list[tuple[int, int]]:
        """Return the next round of calls, each an arm and a turn. It is empty at the end.

        A round is filled to a multiple of `width` with calls that are likely to be needed next.
        Those only wait in the file, so the width changes no decision.
        """
        results = self.call_log().results
        self._refuse_refuted_scale()
        targets, likely_arms = self._targets(results)
        budget_left = max(self.budget - results.spent, 0)
        room = int(min(budget_left, most or MAX_PULLS))
        calls = list(islice(results.unpaid(targets), room))
        n_spare = min(-len(calls) % width, room - len(calls))
        if n_spare:
            needed = set(calls)
            later = results.unpaid(dict.fromkeys(likely_arms, math.inf))
            calls += islice((call for call in later if call not in needed), n_spare)
        return calls

    def _targets(self, results: CallResults) -> tuple[dict[int, float], list[int]]:
        """Return how many turns the arms need now, and the arms that are likely to need more."""
        replay = self._replayed()
        if replay is not None:
            if replay.targets or results.config.sigma is None or not replay.run.is_proven:
                return dict(replay.targets), replay.recent_arms
            # A σ that is too small ends a search before the spread of the rewards can refute it.
            return dict.fromkeys(replay.run.guess or (), _FIRST_TURNS), []

        racing = self._batch_test().racing.nonzero()[0].tolist()
        if not racing or self._is_blocked_by_failures(results):
            return {}, []
        # Turns are the batches, so the arms keep level. Each round adds about a fifth.
        turns = _FIRST_TURNS
        while turns <= min(results.streaks[arm] for arm in racing):
            turns += turns // 5
        return dict.fromkeys(racing, turns), racing

    def _is_blocked_by_failures(self, results: CallResults) -> bool:
        """Whether a quarter of the turns would have been enough, had failures been bad rewards."""
        if not results.failures:
            return False
        return BatchTest(self._batch_config(), results.batches(share=0.25)).is_over

    # Tell

    def tell_table(self, upload: Upload) -> None:
        """Store a table, unless it refutes the scale, was not asked for, or ends in doubt."""
        results = self.tables()
        had_agent = self._replayed() is not None
        wanted = self.ask_counts(None) if had_agent else {}
        record = upload.as_record()
        try:
            self._take(record, is_header=False)
            self._refuse_refuted_scale()
            if had_agent and self._replayed() is None:
                raise _not_asked_for(upload, wanted, results)
            if may_be_running_totals(results) and self.conclusion().is_over:
                raise InputError(ASK_IF_CUMULATIVE)
            self.journal.append(record)
        except BaseException:
            self._records = None  # the results in memory are ahead of the file
            raise
        self._n_read += 1

    def tell_calls(
        self,
        calls: Sequence[tuple[int, int]],
        outcomes: Sequence[Any],
        files: dict[str, str] | None = None,
    ) -> None:
        """Store what each call returned or raised. Any complaint waits until all are stored.

        `files` has the hashes of files that the calls read. It is stored with the first call.
        """
        results = self.call_log().results
        errors = []
        for (arm, turn), outcome in zip(calls, outcomes, strict=True):
            record, complaint = results.record(arm, turn, outcome)
            if files:
                record["files"] = files
                files = None
            if complaint:
                errors.append(InputError(f"{results.described_call(arm, turn)} {complaint}"))
            try:
                self.append(record)
            except InputError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    # Status

    def conclusion(self) -> Conclusion:
        results = self.results
        objection = results.objection()
        if objection:
            return conclusions.refuted(results, objection)
        conclusion = self._conclusion_under_the_scale()
        config = results.config
        if config.assumes_binary and config.noise is None and not results.are_binary():
            conclusion.withdraw(f"Not all rewards are 0 or 1. {scale.STATE_THE_SCALE}")
        if isinstance(results, TableResults) and may_be_running_totals(results):
            conclusions.doubt_the_counts(conclusion, config)
        return conclusion

    def _conclusion_under_the_scale(self) -> Conclusion:
        results = self.results
        replay = self._replayed()
        if isinstance(results, CallResults) and results.n_items:
            assert replay is not None
            is_over = not replay.targets or results.spent >= self.budget
            return conclusions.on_items(results, replay, is_over)

        test = self._batch_test()
        if isinstance(results, CallResults):
            is_finished = not any(results.unpaid(self._targets(results)[0]))
        else:
            is_finished = test.is_over if replay is None else not replay.targets
        is_spent = results.spent >= self.budget
        return conclusions.without_items(results, test, replay, is_finished, is_spent)


def _not_asked_for(upload: Upload, wanted: dict[int, int], results: TableResults) -> InputError:
    told: dict[int, int] = {}
    for (_, arm), stats in upload.cells.items():
        told[arm] = told.get(arm, 0) + stats.pulls
    arm = max(told, key=lambda arm: told[arm] - wanted.get(arm, 0))
    return InputError(
        f"The agent is waiting for {counted(wanted.get(arm, 0), 'result')} of "
        f"{shown(results.config.arms[arm])}, not {told[arm]:,}. Hand in no more than it asks for. "
        "An experiment with no agent takes any number."
    )
