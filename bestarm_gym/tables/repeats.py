"""A row of a live experiment's table may count results that an earlier row has counted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bestarm_gym.numerics.arrays import Ints
from bestarm_gym.tables.cells import words
from bestarm_gym.tables.grid import Grid, as_text
from bestarm_gym.tables.layouts.long import find_value_columns
from bestarm_gym.tables.layouts.rows import find_label_columns
from bestarm_gym.tables.options import ReadOptions
from bestarm_gym.tables.state import ReadingState

_LEAST_REPORTED = 20  # A row with fewer results may be one visitor's, and not a day's report.


def find_repeat(
    grid: Grid, counts: Sequence[int], options: ReadOptions, state: ReadingState
) -> str | None:
    """Return a complaint about the first row that counts results again, if one does.

    Args:
        grid: The table.
        counts: The number of results in each kept row, if the rows state counts.
        options: The user's arguments.
        state: The finished reading.
    """
    if options.kind is None or options.arm is None:
        return None
    arms = find_label_columns(grid, options.arm)
    # A saved index numbers the copies too, so it tells no rows apart.
    named = {column for column, name in enumerate(grid.names) if not words.is_unnamed(name)}
    columns = named | {*arms, *state.batch_columns}
    values = set(find_value_columns(grid, options))
    if options.kind == "reward":
        return _repeated_visitor(grid, arms, columns | values, state)

    # A batch that the user named, such as a plate, may well hold several rows of an arm.
    if options.batch is not True or not state.batch_columns:
        return None
    rows = np.flatnonzero(state.kept)[np.array(counts) >= _LEAST_REPORTED]
    row = _first_repeat(grid, rows, columns - values)
    if row is None:
        return None
    return (
        f"{row} has the arm and the date of an earlier row, and no other column tells them apart, "
        "as where exports that overlap were joined. Keep only the latest of such rows."
    )


def _repeated_visitor(
    grid: Grid, arms: list[int], columns: set[int], state: ReadingState
) -> str | None:
    """Without ids, equal rows of a log may be different visitors."""
    for column in sorted(columns - {*arms, *state.batch_columns}):
        if not words.ID.fullmatch(grid.names[column]):
            continue
        rows = np.flatnonzero(state.kept)
        ids = as_text(grid.cells(column)).take(rows).to_pandas()
        rows = rows[ids.duplicated(keep=False) & ~ids.str.strip().str.lower().isin(words.MISSING)]
        row = _first_repeat(grid, rows, columns)
        if row:
            return f"{row} repeats an earlier row in every column, its id included. Remove it."
        if words.VISITOR_ID.fullmatch(grid.names[column]):
            row = _first_repeat(grid, rows, {column, *arms})
        if row:
            return (
                f"{row} has the arm and the visitor ({grid.cite_column(column)}) of an earlier "
                "row. One visitor's results are alike, so each must count once. Give each one row."
            )
    return None


def _first_repeat(grid: Grid, rows: Ints, columns: set[int]) -> str | None:
    """Name the first of these rows that agrees with an earlier one in all these columns."""
    if len(rows) == 0:
        return None
    cells = {column: as_text(grid.cells(column)).take(rows).to_pandas() for column in columns}
    repeats = rows[pd.DataFrame(cells).duplicated()]
    if len(repeats) == 0:
        return None
    return f"Row {grid.first_row + repeats[0]:,}"
