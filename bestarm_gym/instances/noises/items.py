"""Shared items: every arm meets the same finite items, in one order an episode, each once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from bestarm_gym.instances.noises.copies import NoiseCopies
from bestarm_gym.instances.noises.noise import Drawn, NewStream, Noise
from bestarm_gym.numerics.arrays import Floats, Ints
from bestarm_gym.numerics.streams import BufferedStream, stream
from bestarm_gym.questions.stopping import compiled


class RunOut(Exception):
    """An arm was asked for more items than it has left. Nothing was drawn."""


@dataclass(frozen=True, eq=False)
class Items(Noise):
    scores: Floats
    """A row for each arm, and a column for each item."""
    limits: tuple[float, float]
    order: Ints | None = None
    taken: Ints | None = None
    """In an episode: the order of the items, and how many each arm has met."""

    name = "items"

    @property
    def n_items(self) -> int:
        return self.scores.shape[1]

    @property
    def bounds(self) -> tuple[float, float]:
        return self.limits

    @property
    def sigma(self) -> float:
        return (self.limits[1] - self.limits[0]) / 2 or 0.5

    @cached_property
    def means(self) -> Floats:
        """Each arm's mean score. Equal totals tie exactly, however their rounding fell."""
        means = self.scores.mean(axis=1)
        rounding = 1e-14 * max(self.scores.max(), -self.scores.min())
        means[np.abs(means) <= rounding] = 0.0  # any other level allows for rounding itself
        order = means.argsort()
        starts_a_group = np.diff(means[order], prepend=-np.inf) > rounding
        group_means = means[order][starts_a_group]
        means[order] = group_means[starts_a_group.cumsum() - 1]
        return means

    def deviations(self, means: Floats) -> Floats:
        return self.scores.std(axis=1)

    def begin(self, seed: int, episode: int) -> "Items":
        order = stream(seed, episode, "items").permutation(self.n_items)
        return Items(self.scores, self.limits, order, np.zeros(len(self.scores), np.int64))

    def for_copies(self, copies: int, varies: bool) -> "ItemCopies":
        return ItemCopies(self, copies, varies)

    def draw_one(self, rng: BufferedStream, mean: float, origin: int) -> float:
        assert self.order is not None and self.taken is not None
        place = self.taken.item(origin)
        if place == len(self.order):
            raise RunOut
        self.taken[origin] = place + 1
        return self.scores.item(origin, self.order.item(place))

    def draw_batch(
        self, rng: np.random.Generator, means: Floats, origin: Ints, times: Ints, spare: NewStream
    ) -> Drawn:
        assert self.order is not None and self.taken is not None
        # A batch may name an arm several times in a row. Each goes on where the last one ended.
        before = times.cumsum() - times
        is_new = np.diff(origin, prepend=-1) != 0
        first = self.taken[origin] + before - np.maximum.accumulate(before * is_new)
        if (first + times > self.n_items).any():
            raise RunOut
        np.add.at(self.taken, origin, times)
        steps = np.arange(times.max(initial=0))
        wanted = steps < times[:, None]
        items = self.order.take(first[:, None] + steps, mode="clip")
        rewards = np.where(wanted, self.scores[origin[:, None], items], np.nan)
        drawn = rewards.sum(axis=1, where=wanted) / times
        return drawn, partial(_variances, rewards, drawn, times), rewards


class ItemCopies(NoiseCopies):
    """Each row's order of the items is drawn only as far as some arm has come.

    So a reset costs time for the items that were met, and not for all of them.

    Attributes:
        orders: For each row, a permutation of the items whose first `n_drawn` places are final.
    """

    def __init__(self, items: Items, copies: int, varies: bool) -> None:
        self._varies = varies
        self._scores = np.empty((copies if varies else 1, *items.scores.shape))
        self._scores[0] = items.scores
        self.orders = np.tile(np.arange(items.n_items, dtype=np.int32), (copies, 1))
        self.n_drawn = np.zeros(copies, np.int64)

    def start(self, rows: Ints, noises: Sequence[Any], seed: int, first: int) -> None:
        compiled(_unshuffle)(self.orders, self.n_drawn, rows)
        if self._varies:
            for row, items in zip(rows.tolist(), noises, strict=True):
                self._scores[row] = items.scores

    def draw(
        self, rng: np.random.Generator, rows: Ints, means: Floats, origin: Ints, counts: Ints
    ) -> Floats:
        uniforms = rng.random(len(rows))
        rewards = np.empty(len(rows))
        compiled(_meet_items)(
            self._scores, self.orders, self.n_drawn, rows, origin, counts, uniforms, rewards
        )
        return rewards


def _meet_items(
    scores: Floats,
    orders: Any,
    n_drawn: Ints,
    rows: Ints,
    origin: Ints,
    counts: Ints,
    uniforms: Floats,
    rewards: Floats,
) -> None:
    """Fill in each pulled arm's score on its next item."""
    n_items = orders.shape[1]
    for pull in range(len(rows)):
        row = rows[pull]
        place = counts[pull]
        if place == n_drawn[row]:  # take one more step of Fisher and Yates's shuffle
            other = place + int(uniforms[pull] * (n_items - place))
            item = orders[row, other]
            orders[row, other] = orders[row, place]
            orders[row, place] = item
            n_drawn[row] += 1
        table = row if len(scores) > 1 else 0
        rewards[pull] = scores[table, origin[pull], orders[row, place]]


def _unshuffle(orders: Any, n_drawn: Ints, rows: Ints) -> None:
    """Sort these rows' orders again, so that an episode does not depend on the one before."""
    for row in rows:
        # Beyond the drawn places, only the first places of the drawn items have changed.
        for place in range(n_drawn[row]):
            item = orders[row, place]
            if item >= n_drawn[row]:
                orders[row, item] = item
            orders[row, place] = place
        n_drawn[row] = 0


def _variances(rewards: Floats, means: Floats, times: Ints) -> Floats:
    return np.nansum((rewards - means[:, None]) ** 2, axis=1) / np.maximum(times - 1, 1)
