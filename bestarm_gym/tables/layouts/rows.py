"""Where each row belongs to one arm, the rows of data are told from gaps, headers and totals."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from bestarm_gym.display.numbers import counted
from bestarm_gym.inputs.checks import InputError, shown
from bestarm_gym.numerics.arrays import Bools, Floats
from bestarm_gym.tables.cells.labels import Labels, clean, distinct_pairs, join_labels, read_labels
from bestarm_gym.tables.cells.names import Names, find_columns, split
from bestarm_gym.tables.cells.numbers import NumberColumns, all_missing, read_numbers
from bestarm_gym.tables.grid import Grid, as_text
from bestarm_gym.tables.layouts.totals import skip_captioned_totals, skip_labelled_totals
from bestarm_gym.tables.options import ReadOptions
from bestarm_gym.tables.state import ReadingState


@dataclass(frozen=True, eq=False)
class ArmRows:
    """These are all the rows of a table in which each row belongs to one arm.

    The methods' argument `column` is an index into `columns`.

    Attributes:
        label_columns: The columns that name the arms.
        labels: The arm of each row.
        columns: The columns of numbers.
        values: The numbers, with a row for each of those columns.
        options: The user's arguments.
        state: The reading, which says which rows are kept.
    """

    label_columns: list[int]
    labels: Labels
    columns: NumberColumns
    values: Floats
    options: ReadOptions
    state: ReadingState

    @property
    def grid(self) -> Grid:
        """This is the table that the rows come from."""
        return self.columns.grid

    def kept_labels(self) -> Labels:
        """Return the arm of each kept row."""
        return self.labels.select(self.state.kept)

    def kept_values(self) -> Floats:
        """Return the numbers of the kept rows."""
        if self.state.kept.all():
            return self.values
        return self.values[:, self.state.kept]

    def cite_first(self, rows: Bools, column: int) -> str:
        """Name the place of the first marked row, for the start of a message."""
        return self.grid.cite_place(int(rows.argmax()), self.columns.positions[column])

    def refuse(self, wrong: Bools, complaint: str, column: int) -> None:
        """Refuse the table if a kept row is marked as wrong, and cite its cell in `column`."""
        one_column = NumberColumns(self.grid, [self.columns.positions[column]])
        one_column.refuse(wrong & self.state.kept, complaint)

    def refuse_repeated_arms(self) -> None:
        """Refuse the table if an arm has two rows in one batch."""
        rows = np.flatnonzero(self.state.kept)
        codes = self.labels.codes[rows]
        if self.state.batches is not None:
            _, codes = distinct_pairs(self.state.batches.codes[rows], codes)
        repeat = first_repeat(codes)
        if repeat is None:
            return
        first, second = rows[list(repeat)]
        raise InputError(
            f"Rows {self.grid.first_row + first} and {self.grid.first_row + second}, "
            f"{self.grid.cite_column(self.label_columns[0])}, both have the arm "
            f"{shown(self.labels.of_row(first))}, and this layout takes one row for each arm. "
            "Combine the rows, or give arm=# if each row is an arm of its own."
        )

    def skip_empty(self, empty: Bools, column: int = 0, reason: str = "with no reward") -> None:
        """Leave out the marked rows. An arm with no other row is refused, unless `drop_empty`."""
        empty = empty & self.state.kept
        if not empty.any():
            return
        arm_has_data = np.zeros(len(self.labels.names), dtype=bool)
        arm_has_data[self.labels.codes[self.state.kept & ~empty]] = True
        of_empty_arms = empty & ~arm_has_data[self.labels.codes]
        if of_empty_arms.any():
            first = shown(self.labels.of_row(int(of_empty_arms.argmax())))
            if not self.options.drop_empty:
                raise InputError(
                    f"{self.cite_first(of_empty_arms, column)}: the arm {first} has no data. "
                    "Fill it in, or give drop_empty=true to leave such arms out."
                )
            arms = counted(len(np.unique(self.labels.codes[of_empty_arms])), "arm")
            self.state.skip(of_empty_arms, "of arms with no data", with_note=False)
            self.state.notes.append(f"Left out {arms} with no data (first: {first}).")
        self.state.skip(empty, reason)

    def skip_missing(self, missing: Bools, column: int = 0) -> None:
        """Do as `skip_empty` for rows that should have had a number, and count them."""
        missing = missing & self.state.kept
        if missing.any() and self.state.first_missing is None:
            self.state.first_missing = self.cite_first(missing, column)
        self.state.missing += int(np.count_nonzero(missing))
        self.skip_empty(missing, column)


def read_rows(
    label_columns: list[int], columns: NumberColumns, options: ReadOptions, state: ReadingState
) -> ArmRows:
    """Read each row's arm and numbers, and leave out the rows that hold no arm's data."""
    grid = columns.grid
    parts = [read_labels(grid, [column]) for column in label_columns]
    labels = join_labels(parts) if parts else read_labels(grid, [])
    _skip_repeated_headers(labels, label_columns, columns, state)
    skip_unwanted_rows(labels, options, state)
    values = read_numbers(columns, options, state)

    # Where the arms are numbered, the first column still shows which rows are blank or totals.
    written = labels if label_columns else read_labels(grid, [0])
    unlabelled = written.rows_called("")
    if unlabelled.any():
        blank = unlabelled & all_missing(values, axis=0)
        state.skip(blank, "with nothing in them", with_note=False)
    captions = {0, *state.batch_columns} - {*label_columns, *columns.positions}
    if label_columns and captions:
        skip_captioned_totals(grid, sorted(captions), labels, values, state)
    for column, part in zip(label_columns, parts, strict=True):
        # Of several columns, the rightmost is never grouped, and its empty cells are labels.
        if len(label_columns) == 1 or column < max(label_columns):
            _refuse_labels_written_once(grid, column, part, state)
    state.skip(labels.rows_called(""), "with no arm")
    skip_labelled_totals(written, values, options, state)
    return ArmRows(label_columns, labels, columns, values, options, state)


def skip_unwanted_rows(labels: Labels, options: ReadOptions, state: ReadingState) -> None:
    """Leave out the rows whose labels `skip_arms=` names."""
    for name in split(options.skip_arms, labels.names):
        state.skip(labels.rows_called(clean(name)), f"of {shown(name)}")


def find_label_columns(grid: Grid, arm: Names) -> list[int]:
    """Find the columns that `arm=` names. There are none for `arm=#`, which numbers the rows."""
    if arm == "#" and "#" not in grid.names:
        return []
    return find_columns(arm, grid.names, "arm")


def first_repeat(codes: NDArray[np.integer]) -> tuple[int, int] | None:
    """Return the two positions of the first code that comes a second time, if one does."""
    _, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
    if len(firsts) == len(codes):
        return None
    first_positions = firsts[inverse]
    second = int((first_positions != np.arange(len(codes))).argmax())
    return int(first_positions[second]), second


def _skip_repeated_headers(
    labels: Labels, label_columns: list[int], columns: NumberColumns, state: ReadingState
) -> None:
    """Leave out the headers that remain where files were joined end to end."""
    grid = columns.grid
    header = " / ".join(grid.names[column] for column in label_columns)
    repeats = labels.rows_called(header)
    if header and repeats.any():
        column = columns.positions[0]
        text = pc.utf8_trim_whitespace(as_text(grid.cells(column)))
        repeats &= pc.equal(text, grid.names[column]).to_numpy()
        state.skip(repeats, "repeating the header")


def _refuse_labels_written_once(
    grid: Grid, column: int, labels: Labels, state: ReadingState
) -> None:
    """Refuse a column in which each label stands only in the first row of its group.

    Pivot tables and merged cells are saved like that. Taken as written, the other rows of all
    groups would be pooled or dropped.
    """
    is_empty = labels.rows_called("")[state.kept]
    if not is_empty.any() or is_empty[0]:
        return
    written = np.flatnonzero(~is_empty)
    heads_group = np.append(is_empty, False)[written + 1]
    if heads_group.sum() < 2 or heads_group.mean() <= 0.5:
        return
    row = int(np.flatnonzero(state.kept)[is_empty.argmax()])
    codes = labels.codes[state.kept][written]
    if (codes[1:] == codes[:-1]).any():
        return
    raise InputError(
        f"{grid.cite_place(row, column)} is empty, and could mean the label above it, as where "
        "cells were merged. Write the label in every row, or a word such as none where a row has "
        "no label."
    )
