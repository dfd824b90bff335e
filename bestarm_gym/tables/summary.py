"""A live experiment takes a table as sufficient statistics for each batch and arm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bestarm_gym.inputs.checks import InputError
from bestarm_gym.numerics.arrays import Floats, Ints
from bestarm_gym.tables.cells.labels import Codes, distinct_pairs, read_labels
from bestarm_gym.tables.grid import Grid
from bestarm_gym.tables.layouts.arm_data import ArmData, Counts, ItemScores, Means, Observations
from bestarm_gym.tables.layouts.grouping import exact_means, group_counts, group_rewards
from bestarm_gym.tables.options import ReadOptions
from bestarm_gym.tables.repeats import find_repeat
from bestarm_gym.tables.state import ReadingState


@dataclass(frozen=True, eq=False)
class Summary:
    """A summary has an entry for each batch and arm with data, in the file's own units.

    Attributes:
        batches: The name of each entry's batch, which is None if the table is one batch.
        labels: The label of each entry's arm.
        counts: Each entry's number of pulls.
        means: Each entry's mean reward.
        variances: Each entry's unbiased variance: 0 for one pull, and NaN if the table has none.
        least: Each entry's least reward, or its least mean if the table has only means.
        greatest: Each entry's greatest reward or mean.
        batch_column: The name of the column that named the batches, if one did.
        missing: The number of rewards that were skipped as empty, though their arm was named.
        first_missing: Where the first of those stands, in words that can begin a sentence.
        notes: What was skipped or assumed, in sentences.
        rows: The label, count and mean of each row, in a table whose rows state counts.
        row_batches: The batch of each of those rows.
        drops_times: Whether rows of counts from several times of a day were added up.
        repeat: Which row counts results that an earlier one has, and what to do, in sentences.
    """

    batches: Sequence[str | None]
    labels: Sequence[str]
    counts: Ints
    means: Floats
    variances: Floats
    least: Floats
    greatest: Floats
    batch_column: str | None
    missing: int
    first_missing: str | None
    notes: tuple[str, ...]
    rows: tuple[tuple[str, int, float], ...]
    row_batches: tuple[str | None, ...]
    drops_times: bool
    repeat: str | None


class _Statistics(NamedTuple):
    counts: Ints
    means: Floats
    squared_deviations: Floats
    least: Floats
    greatest: Floats


def make_summary(grid: Grid, data: ArmData, options: ReadOptions, state: ReadingState) -> Summary:
    """Group what a layout has read by batch and arm."""
    assert not isinstance(data, ItemScores)
    batch_names, batch_codes = _batches(grid, data, state)
    pairs, entries = distinct_pairs(batch_codes, data.labels.codes)
    batches = tuple(batch_names[batch] for batch, _ in pairs)
    labels = tuple(data.labels.names[arm] for _, arm in pairs)

    statistics = _statistics(data, entries, len(pairs), options)
    variances = statistics.squared_deviations / np.maximum(statistics.counts - 1, 1)
    variances[statistics.counts == 1] = 0.0

    rows = []
    row_batches = []
    for entry, (count, mean) in zip(entries, _counts_and_means_of_rows(data), strict=False):
        rows.append((labels[entry], int(count), mean))
        row_batches.append(batches[entry])

    batch_column = None
    if state.batch_columns:
        batch_column = grid.names[state.batch_columns[0]] or f"#{state.batch_columns[0] + 1}"
    return Summary(
        batches=batches,
        labels=labels,
        counts=statistics.counts,
        means=statistics.means,
        variances=variances,
        least=statistics.least,
        greatest=statistics.greatest,
        batch_column=batch_column,
        missing=state.missing,
        first_missing=state.first_missing,
        notes=tuple(state.notes),
        rows=tuple(rows),
        row_batches=tuple(row_batches),
        drops_times=len(rows) > len(pairs) and _drops_times(grid, state),
        repeat=find_repeat(grid, [count for _, count, _ in rows], options, state),
    )


def _drops_times(grid: Grid, state: ReadingState) -> bool:
    """Tell whether the rows have more different times than there are batches."""
    if state.batches is None:
        return False
    return len(read_labels(grid, state.batch_columns).names) > len(state.batches.names)


def _batches(
    grid: Grid, data: Observations | Counts | Means, state: ReadingState
) -> tuple[Sequence[str | None], Codes]:
    """Return the batches' names, and an index into them for each record of `data`."""
    if state.batches is None:
        return [None], np.zeros_like(data.labels.codes)
    unnamed = state.batches.rows_called("") & state.kept
    if unnamed.any():
        place = grid.cite_place(int(unnamed.argmax()), state.batch_columns[0])
        raise InputError(
            f"{place} is empty, so the row's results belong to no batch. Fill it in, name another "
            "column with batch=COLUMN, or give batch=false if the whole table is one batch."
        )
    if isinstance(data, Observations) and data.rows is not None:
        return state.batches.names, state.batches.codes[data.rows]
    return state.batches.names, state.batches.codes[state.kept]


def _statistics(
    data: Observations | Counts | Means, entries: Codes, n_entries: int, options: ReadOptions
) -> _Statistics:
    """Pool the records of `data`, of which `entries` gives each one's entry."""
    if n_entries == 0:
        return _Statistics(np.empty(0, np.int64), *np.empty((4, 0)))
    if isinstance(data, Means):
        return _pool_means(data, entries, options)
    if isinstance(data, Counts):
        rewards = group_counts(entries, data.counts, data.rewards)
    else:
        rewards = group_rewards(entries, data.rewards, n_entries)
    means = exact_means(rewards)
    return _Statistics(
        counts=rewards.n_observations,
        means=means,
        squared_deviations=rewards.n_observations * rewards.deviations(means) ** 2,
        least=rewards.values[rewards.starts[:-1]],
        greatest=rewards.values[rewards.starts[1:] - 1],
    )


def _pool_means(data: Means, entries: Codes, options: ReadOptions) -> _Statistics:
    trials = data.trials
    assert trials is not None
    counts = np.bincount(entries, trials)
    least = np.full(len(counts), np.inf)
    np.minimum.at(least, entries, data.means)
    greatest = np.full(len(counts), -np.inf)
    np.maximum.at(greatest, entries, data.means)
    means = np.bincount(entries, trials * data.means) / counts
    means = np.clip(means, least, greatest)  # Rounding must not carry a mean past a bound.

    if data.sds is not None:
        within_rows = (trials - 1) * data.sds**2
    elif options.noise == "bernoulli":
        within_rows = trials * data.means * (1 - data.means)
    else:
        within_rows = np.where(trials > 1, np.nan, 0.0)
    between_rows = trials * (data.means - means[entries]) ** 2
    squared_deviations = np.bincount(entries, within_rows + between_rows).astype(float)
    return _Statistics(counts.astype(np.int64), means, squared_deviations, least, greatest)


def _counts_and_means_of_rows(data: Observations | Counts | Means) -> list[tuple[float, float]]:
    """Return each row's count and mean, or nothing for a table of single observations."""
    if isinstance(data, Observations):
        return []
    if isinstance(data, Counts):
        counts = data.counts.sum(axis=0)
        means = data.rewards @ data.counts / counts
    else:
        counts = data.trials
        means = data.means
    return list(zip(counts.tolist(), means.tolist(), strict=True))
