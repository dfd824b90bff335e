"""The results of an experiment on single calls.

`CallLog` is all that a file holds, under the keys of `content`. `CallResults` is the part that its
latest search can use. There, an arm's results are numbered by *turn*. With items, turn t is on
item t of the search's order. Without, it is the arm's t-th fresh reward.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bestarm_gym.inputs.checks import shown
from bestarm_gym.live import scale
from bestarm_gym.live.config import Config, make_config
from bestarm_gym.live.journal import Record
from bestarm_gym.live.statistics import Batches, Stats
from bestarm_gym.numerics.arrays import Bools, Floats, Ints
from bestarm_gym.protocol.messages import Sample

BAD_REWARD = "InputError"
"""The name by which `retry` knows a call that returned what cannot be a reward."""

_LONGEST_MESSAGE = 200


class Outcome(NamedTuple):
    """What one call gave."""

    line: int
    """Its place among the file's records."""
    reward: float | None
    errors: tuple[str, ...] = ()
    """If it failed, the names of the exception's class and of its bases."""
    message: str = ""


@dataclass(frozen=True)
class Search:
    """One question about some arms and items, with its own random order."""

    number: int
    version: int
    """Which version of `score` its rewards come from."""
    config: Config
    arms: list[str]
    items: list[str] | None
    """The items' keys, in the search's order."""
    positions: list[int] | None
    """Where each of those stands in the user's list."""
    format_1_digest: str | None = None
    """In a file of format 1, the hash of all the items, until they have been given their keys."""

    def as_record(self) -> Record:
        return {"type": "search", **vars(self), "config": self.config.as_record()}


class CallLog:
    """Every search and every call in a file."""

    def __init__(self) -> None:
        self.searches: dict[int, Search] = {}
        """The latest form of each, by its number. The one that is under way comes last."""
        self.scores: dict[int, dict[str, str]] = {}
        """The fingerprint of each version of `score`."""
        self.outcomes: dict[tuple[int, str], dict[str | int, list[Outcome]]] = {}
        """By version and arm, and then by item or turn."""
        self.first_lines: dict[int, int] = {}
        """Where each search began. What stands before that was paid for under another order."""
        self._lines = 0
        self._results: CallResults | None = None

    @property
    def search(self) -> Search:
        return next(reversed(self.searches.values()))

    @property
    def results(self) -> "CallResults":
        if self._results is None:
            self._results = CallResults(self)
        return self._results

    def add(self, record: Record) -> None:
        self._lines += 1
        if record["type"] in ("call", "failure"):
            self._add_call(record)
            return
        self._results = None
        match record["type"]:
            case "search":
                fields = {key: value for key, value in record.items() if key != "type"}
                fields["config"] = make_config(**record["config"])
                search = Search(**fields)
                if len(search.arms) != search.config.n_arms:
                    raise ValueError("The arms have no keys.")
                self.first_lines.setdefault(search.number, self._lines)
                self.searches.pop(search.number, None)
                self.searches[search.number] = search
            case "score":
                self.scores[record["version"]] = dict(record["parts"])
            case "forget":
                self.outcomes.pop((record["version"], record["arm"]), None)
            case "rename":
                self._rename(record["keys"])
            case _:
                raise ValueError("This is no record of an experiment on calls.")

    def _add_call(self, record: Record) -> None:
        if record["type"] == "call":
            outcome = Outcome(self._lines, record["reward"] + 0.0)
        else:
            outcome = Outcome(self._lines, None, tuple(record["errors"]), record["message"])
        if "files" in record:
            self.scores.setdefault(record["version"], {}).update(record["files"])
        by_item = self.outcomes.setdefault((record["version"], record["arm"]), {})
        by_item.setdefault(record["item"], []).append(outcome)
        if self._results is not None and record["version"] == self.search.version:
            self._results.add(record["arm"], record["item"], outcome)

    def _rename(self, keys: dict[Any, str]) -> None:
        def renamed(key: Any) -> Any:
            return keys.get(key, key)

        outcomes = self.outcomes
        self.outcomes = {}
        for (version, arm), by_item in outcomes.items():
            merged = self.outcomes.setdefault((version, renamed(arm)), {})
            for item, tries in by_item.items():
                merged.setdefault(renamed(item), []).extend(tries)
        for number, search in self.searches.items():
            arms = list(map(renamed, search.arms))
            items = search.items and list(map(renamed, search.items))
            self.searches[number] = replace(search, arms=arms, items=items, format_1_digest=None)


class CallResults:
    """The calls on the arms and the items of the latest search."""

    def __init__(self, log: CallLog) -> None:
        self.search = search = log.search
        self.config = search.config
        self.n_items = None if search.items is None else len(search.items)
        self.rewards: list[dict[int, float]] = [{} for _ in search.arms]
        """Each arm's rewards by turn, with NaN for a call that failed."""
        self.streaks = [0] * len(search.arms)
        """How many turns each arm has had before its first gap."""
        self.stats = [Stats()] * len(search.arms)
        self._sums = [0.0] * len(search.arms)  # unlike a running mean, exact for whole rewards
        self.failures: list[tuple[int, Outcome]] = []
        """The arm and the outcome of each failure that `retry` does not excuse."""
        self.spent = 0
        self.reused = 0
        """How many of the rewards were paid for before this search began."""
        self._first_line = log.first_lines[search.number]
        self._calls: list[tuple[int, int, Outcome]] = []
        self._objection: str | None = None
        self._are_binary = True
        self._arms = {key: arm for arm, key in enumerate(search.arms)}
        self._turns = {key: turn for turn, key in enumerate(search.items or ())}
        for key in search.arms:
            for item, tries in log.outcomes.get((search.version, key), {}).items():
                for outcome in tries:
                    self.add(key, item, outcome)
        self.picked_from = self._count_candidates(log)
        """How many arms these may have been picked from by rewards that they reuse, or else 0."""
        self.changed_after_rewards = self._was_changed_after_rewards(log)
        """Whether an arm or `score` is newer than rewards on these items, and so may fit them."""

    def _was_changed_after_rewards(self, log: CallLog) -> bool:
        search = self.search
        for earlier in log.searches.values():
            had_all = earlier.version == search.version and set(search.arms) <= set(earlier.arms)
            if earlier.number >= search.number or had_all:
                continue
            for arm in earlier.arms:
                for item, tries in log.outcomes.get((earlier.version, arm), {}).items():
                    was_seen = tries[-1].reward is not None and tries[0].line < self._first_line
                    if was_seen and item in self._turns:
                        return True
        return False

    def _count_candidates(self, log: CallLog) -> int:
        """An arm that was picked for its luck keeps that luck in the rewards that it reuses."""
        if not self.reused:
            return 0
        candidates = set(self.search.arms)
        for (version, key), by_turn in log.outcomes.items():
            is_earlier = any(tries[0].line < self._first_line for tries in by_turn.values())
            if version == self.search.version and is_earlier:
                candidates.add(key)
        if len(candidates) == self.config.n_arms and self.config.control is None:
            return 0
        return len(candidates)

    @property
    def share_of_pairs(self) -> float:
        """The share of δ for a claim about true means: any pair of the candidates could mislead."""
        if not self.picked_from:
            return 1.0
        n_chosen = self.config.n_chosen
        own_pairs = n_chosen * (self.config.n_arms - n_chosen)
        return own_pairs / math.perm(self.picked_from, 2)

    def add(self, arm_key: str, item: str | int, outcome: Outcome) -> None:
        """Take a call in. The first try of a turn stands, unless `retry` excuses it."""
        arm = self._arms.get(arm_key)
        turn = item if self.n_items is None else self._turns.get(str(item))
        if arm is None or not isinstance(turn, int) or turn in self.rewards[arm]:
            return
        config = self.config
        reward = outcome.reward
        if reward is None:
            if set(outcome.errors) & set(config.retry):
                return
            self.failures.append((arm, outcome))
        else:
            objection = scale.reward_objection(config, arm, reward)
            if objection and BAD_REWARD in config.retry:
                return
            self.stats[arm] = stats = self.stats[arm].plus(Stats(1, reward))
            self._sums[arm] += reward
            self._are_binary &= reward in (0, 1)
            self.reused += outcome.line < self._first_line
            self._objection = (
                self._objection
                or objection
                or scale.sigma_objection(config, arm, stats.squares, stats.pulls - 1)
            )
        self._calls.append((arm, turn, outcome))
        self.spent += 1
        # With sigma there is no worst reward to stand for a failure, so the turn stays open.
        if reward is not None or config.sigma is None:
            self.rewards[arm][turn] = math.nan if reward is None else reward
        while self.streaks[arm] in self.rewards[arm]:
            self.streaks[arm] += 1

    def record(self, arm: int, turn: int, returned: Any) -> tuple[Record, str | None]:
        """Return the record of what a call returned or raised, and any complaint about it."""
        search = self.search
        item = turn if search.items is None else search.items[turn]
        place = {"version": search.version, "arm": search.arms[arm], "item": item}
        if isinstance(returned, Exception):
            errors = [kind.__name__ for kind in type(returned).__mro__[:-2]]
            message = str(returned)[:_LONGEST_MESSAGE]
            return {"type": "failure", **place, "errors": errors, "message": message}, None

        if getattr(returned, "shape", None) in ((), (1,)):  # NumPy's numbers, and tensors
            returned = returned.item()
        if not isinstance(returned, Real) or not -1e300 < returned < 1e300:  # type: ignore[operator]
            message = f"returned {shown(returned)}"
            complaint = (
                "A reward must be a finite number. For a call that fails, raise an exception or "
                "return the worst score. This call is stored as a failure, and retry=InputError "
                "makes it again."
            )
            failure = {"type": "failure", **place, "errors": [BAD_REWARD], "message": message}
            return failure, f"{message}. {complaint}"

        objection = scale.reward_objection(self.config, arm, float(returned))
        if objection:
            objection = (
                f"returned {shown(returned)}. {objection} The reward was kept. If it is a slip, "
                "give retry=InputError to make the call again."
            )
        return {"type": "call", **place, "reward": float(returned)}, objection

    def described_call(self, arm: int, turn: int) -> str:
        call = f"The call of {shown(self.config.arms[arm])}"
        if self.search.positions is None:
            return call
        return f"{call} on items[{self.search.positions[turn]}]"

    def objection(self) -> str | None:
        """Return how the rewards refute the stated scale, or None if they do not."""
        return self._objection

    def are_binary(self) -> bool:
        return self._are_binary

    def totals(self) -> tuple[Ints, Floats]:
        """Return each arm's number of rewards, and their mean."""
        pulls = np.array([stats.pulls for stats in self.stats])
        return pulls, np.array(self._sums) / np.maximum(pulls, 1)

    def span(self, arm: int, start: int, stop: int) -> list[float] | None:
        """Return an arm's rewards from turn `start` up to `stop`, or None if some are lacking."""
        if self.streaks[arm] < stop:
            return None
        return [self.rewards[arm][turn] for turn in range(start, stop)]

    def sample(self, spans: list[list[float]]) -> Sample:
        """Turn the spans that an agent asked for into its sample."""
        times = np.array([len(span) for span in spans])
        places = np.repeat(np.arange(len(spans)), times)
        flat = self.config.oriented(np.concatenate(spans))
        if self.config.agent is not None:  # only our own knows NaN for a failure
            flat[np.isnan(flat)] = self.config.oriented_limits[0]
        divisors = np.where(times > 0, times, np.nan)
        means = np.bincount(places, flat, len(spans)) / divisors
        squares = np.bincount(places, (flat - means[places]) ** 2, len(spans))
        rewards = None
        if self.n_items:
            rewards = np.full((len(spans), times.max()), np.nan)
            rewards[np.arange(times.max()) < times[:, None]] = flat
        return Sample(means, squares / np.maximum(divisors - 1, 1), rewards)

    def table(self, *, only_reused: bool = False) -> tuple[Floats, Bools]:
        """Return the oriented rewards by arm and by turn, and a mask of the calls that failed."""
        rewards = np.full((self.config.n_arms, self.n_items or 0), np.nan)
        failed = np.zeros(rewards.shape, bool)
        for arm, turn, outcome in self._calls:
            if outcome.reward is None:
                failed[arm, turn] = True
            elif outcome.line < self._first_line or not only_reused:
                rewards[arm, turn] = outcome.reward
        return self.config.oriented(rewards), failed

    def batches(self, *, failed_as_best: bool = False, share: float = 1.0) -> Batches:
        """Return the rewards with each turn as a batch, up to a share of the most turns."""
        low, high = self.config.limits
        stand_in = low if failed_as_best == self.config.minimize else high
        most = int(share * max(self.streaks))
        return Batches.from_rows(
            (arm, turn, 1, stand_in if math.isnan(rewards[turn]) else rewards[turn], 0)
            for arm, rewards in enumerate(self.rewards)
            for turn in range(min(self.streaks[arm], most))
        )

    def unpaid(self, targets: dict[int, float]) -> Iterator[tuple[int, int]]:
        """Yield the arms and turns that are lacking for each arm to have had its target of turns.

        The arms take turns, so that a budget that runs out, or a slow drift, hits all alike.
        """
        next_turns = {arm: self.streaks[arm] for arm in targets}
        while next_turns:
            for arm, turn in list(next_turns.items()):
                while turn in self.rewards[arm]:
                    turn += 1
                if turn < min(targets[arm], self.n_items or math.inf):
                    next_turns[arm] = turn + 1
                    yield arm, turn
                else:
                    del next_turns[arm]

    def history(self) -> Iterator[dict[str, Any]]:
        """Yield a row for each call, in the order in which they ended."""
        positions = self.search.positions
        for arm, turn, outcome in sorted(self._calls, key=lambda call: call[2].line):
            row: dict[str, Any] = {"arm": self.config.arms[arm]}
            if positions is None:
                row["turn"] = turn
            else:
                row["item"] = positions[turn]
            row["reward"] = math.nan if outcome.reward is None else outcome.reward
            if self.failures:
                row["error"] = described_failure(outcome) if outcome.errors else None
            yield row


def described_failure(outcome: Outcome) -> str:
    return f"{outcome.errors[0]}: {outcome.message}".removesuffix(": ")
