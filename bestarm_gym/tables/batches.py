"""The rows of a live experiment's table are assigned to batches: by a column, or by their days."""

import shlex

import numpy as np

from bestarm_gym.inputs.checks import InputError
from bestarm_gym.tables.cells import words
from bestarm_gym.tables.cells.dates import read_days
from bestarm_gym.tables.cells.labels import Labels, read_labels
from bestarm_gym.tables.cells.names import as_argument, find_columns, listed
from bestarm_gym.tables.grid import Grid
from bestarm_gym.tables.layouts.long import find_value_columns
from bestarm_gym.tables.layouts.rows import find_label_columns
from bestarm_gym.tables.options import ReadOptions

_COLUMNS_EXAMINED = 500


def find_batches(grid: Grid, options: ReadOptions) -> tuple[list[int], Labels | None]:
    """Return the columns that name the batches, and each row's batch, if there are any."""
    if options.batch is False or not grid.n_rows:
        return [], None
    if options.batch is True:
        spare = _spare_columns(grid, options)
        return _batches_by_day(grid, spare) or _batches_by_name(grid, spare) or ([], None)
    columns = find_columns(options.batch, grid.names, "batch")
    return columns, read_labels(grid, columns)


def _spare_columns(grid: Grid, options: ReadOptions) -> list[int]:
    """Return the columns that hold neither the arms nor their results."""
    in_use = find_value_columns(grid, options)
    if options.arm:
        in_use += find_label_columns(grid, options.arm)
    names = enumerate(grid.names[:_COLUMNS_EXAMINED])
    return [column for column, name in names if column not in in_use and not options.keeps(name)]


def _batches_by_day(grid: Grid, spare: list[int]) -> tuple[list[int], Labels] | None:
    days_by_column = {}
    for column in spare:
        days = read_days(grid, column)
        if days is not None:
            days_by_column[column] = days
    if not days_by_column:
        return None

    columns = list(days_by_column)
    first = days_by_column[columns[0]]
    # Columns that group the rows alike, such as a report's start and end, leave no doubt.
    if all(np.array_equal(days.codes, first.codes) for days in days_by_column.values()):
        return columns, first
    example = shlex.quote(as_argument(grid.names, columns[0]))
    raise InputError(
        "The table has several columns of dates or times: "
        f"{listed([grid.names[column] for column in columns])}. Say which one names the batches, "
        f"as in batch={example}, or give batch=false if the whole table is one batch."
    )


def _batches_by_name(grid: Grid, spare: list[int]) -> tuple[list[int], Labels] | None:
    """A table with no dates may still span several months or plates, which must not be pooled."""
    columns = [column for column in spare if words.BATCH.fullmatch(grid.names[column])]
    if not columns:
        return None
    batches = read_labels(grid, columns)
    if len(batches.names) < 2:
        return None
    return columns, batches
