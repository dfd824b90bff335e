"""In these layouts each cell is an observation, and an arm is a row or a column."""

import shlex
from collections.abc import Callable, Iterator

import numpy as np

from bestarm_gym.display.numbers import counted
from bestarm_gym.inputs.checks import InputError, shown
from bestarm_gym.numerics.arrays import Floats, Ints
from bestarm_gym.tables.cells import words
from bestarm_gym.tables.cells.labels import Labels, clean, read_labels
from bestarm_gym.tables.cells.names import as_argument, find_columns, split
from bestarm_gym.tables.cells.numbers import all_missing, read_numbers
from bestarm_gym.tables.grid import Grid
from bestarm_gym.tables.layouts import blanks, non_rewards, totals
from bestarm_gym.tables.layouts.arm_data import ArmData, Observations
from bestarm_gym.tables.layouts.columns import (
    candidate_columns,
    check_for_row_numbers,
    guess_label_column,
    guess_non_arms,
    guess_non_observations,
    is_in_a_series,
    is_index,
    is_kept,
    is_text,
    leave_out,
    list_columns,
    may_guess,
    reward_columns,
)
from bestarm_gym.tables.layouts.costs import read_costs
from bestarm_gym.tables.layouts.items import scores_from_matrix
from bestarm_gym.tables.layouts.rows import find_label_columns, read_rows, skip_unwanted_rows
from bestarm_gym.tables.options import ReadOptions
from bestarm_gym.tables.state import ReadingState


def read_arm_rows(grid: Grid, options: ReadOptions, state: ReadingState) -> ArmData:
    """Read a table that has a row for each arm and a column for each observation."""
    state.form.append("a row for each arm")
    columns = candidate_columns(grid, options, state)
    if options.arm:
        label_columns = find_label_columns(grid, options.arm)
    else:
        label_columns = [guess_label_column(grid, columns, state)]
    columns = [c for c in columns if c not in label_columns and not is_index(grid, c)]
    if may_guess(options):
        columns = leave_out(grid, columns, guess_non_observations(grid, columns), options, state)

    rows = read_rows(label_columns, reward_columns(grid, columns), options, state)
    rows.refuse_repeated_arms()
    if options.blanks == "zero":
        _fill_with_zeros(grid, columns, rows.values, state)
    rows.skip_empty(all_missing(rows.values, axis=0))
    state.costs = read_costs(rows)
    labels = rows.kept_labels()
    values = rows.kept_values()
    has_data = ~all_missing(values, axis=1)
    columns = [column for column, filled in zip(columns, has_data, strict=True) if filled]
    values = values[has_data]

    if may_guess(options):
        _refuse_standard_deviations(grid, columns, options)
        columns, values = _without_sums_and_outliers(grid, columns, values, options, state)
        if state.batches is None:
            _refuse_deciding_column(grid, columns, values, labels.names, options)
    state.form.append(
        f"rewards in {counted(len(columns), 'column')}: {list_columns(grid, columns)}"
    )

    def cite_observation(position: int) -> str:
        return grid.cite_column(columns[position])

    if options.items:
        return scores_from_matrix(labels.names, values.T, cite_observation, options, state)
    lines, _, rewards = _filled_cells(labels, values.T, cite_observation, options, state)
    grid_rows = np.flatnonzero(state.kept)[lines]
    return Observations(Labels(labels.names, labels.codes[lines]), rewards, grid_rows)


def read_arm_columns(grid: Grid, options: ReadOptions, state: ReadingState) -> ArmData:
    """Read a table that has a column for each arm and a row for each observation."""
    state.form.append("a column for each arm")
    columns = _arm_columns(grid, options, state)
    captions = None
    if 0 not in columns:
        captions = read_labels(grid, [0])
        skip_unwanted_rows(captions, options, state)
    values = read_numbers(reward_columns(grid, columns), options, state)

    is_blank = all_missing(values, axis=0)
    if options.blanks == "zero" and captions is not None:
        is_blank &= captions.rows_called("")
    state.skip(is_blank, "with nothing in them", with_note=False)
    if options.blanks == "zero":
        _fill_with_zeros(grid, columns, values, state)
    if captions is not None:
        totals.skip_labelled_totals(captions, values, options, state)
    _skip_sums_and_note_outliers(values, state)

    values = values[:, state.kept]
    has_data = ~all_missing(values, axis=1)
    names = _column_labels(grid, dict(zip(columns, has_data, strict=True)), options, state)
    values = values[has_data]
    kept_rows = np.flatnonzero(state.kept)
    if captions is not None and may_guess(options):
        _refuse_deciding_row(grid, captions, kept_rows, values.T, names, options)

    def cite_observation(position: int) -> str:
        return f"row {grid.first_row + kept_rows[position]}"

    if options.items:
        return scores_from_matrix(names, values, cite_observation, options, state)
    labels = Labels(names, np.arange(len(names), dtype=np.int32))
    arms, positions, rewards = _filled_cells(labels, values, cite_observation, options, state)
    return Observations(Labels(names, labels.codes[arms]), rewards, kept_rows[positions])


def _arm_columns(grid: Grid, options: ReadOptions, state: ReadingState) -> list[int]:
    unwanted = split(options.skip_arms, grid.names)
    columns = [c for c in candidate_columns(grid, options, state) if grid.names[c] not in unwanted]
    if options.arm:
        return [c for c in find_columns(options.arm, grid.names, "arm") if c in columns]
    columns = [c for c in columns if not is_index(grid, c)]
    if may_guess(options):
        columns = leave_out(grid, columns, guess_non_arms(grid, columns), options, state)
    if columns and options.ignore is None and not is_kept(grid, columns[0], options):
        check_for_row_numbers(grid, columns[0], state)
    return columns


def _fill_with_zeros(grid: Grid, columns: list[int], values: Floats, state: ReadingState) -> None:
    """Write 0 in the empty cells of the kept rows, except in a column with no name and no data."""
    for column, numbers in zip(columns, values, strict=True):
        is_blank = np.isnan(numbers)
        if grid.names[column] or not is_blank.all():
            numbers[is_blank & state.kept] = 0


def _filled_cells(
    labels: Labels,
    values: Floats,
    cite_observation: Callable[[int], str],
    options: ReadOptions,
    state: ReadingState,
) -> tuple[Ints, Ints, Floats]:
    """Return the two indices and the reward of each filled cell. `labels` names the first axis."""
    is_filled = ~np.isnan(values)
    n_empty = is_filled.size - int(np.count_nonzero(is_filled))
    if n_empty:
        state.notes.append(f"Skipped {counted(n_empty, 'cell')} with no reward.")
        # An arm with fewer pulls than another ends in empty cells, which are not missing rewards.
        has_later_reward = np.logical_or.accumulate(is_filled[:, ::-1], axis=1)[:, ::-1]
        is_gap = has_later_reward & ~is_filled
        state.missing = int(np.count_nonzero(is_gap))
        is_cited = is_gap if state.missing else ~is_filled
        line, position = np.unravel_index(is_cited.argmax(), is_cited.shape)
        place = f"Arm {shown(labels.of_row(int(line)))}, {cite_observation(int(position))}"
        if state.missing:
            state.first_missing = place
        if options.blanks is None and blanks.look_like_zeros(values, state.missing):
            blanks.ask_about_blanks(place, "reward")
    lines, positions = np.nonzero(is_filled)
    return lines, positions, values[is_filled]


def _refuse_standard_deviations(grid: Grid, columns: list[int], options: ReadOptions) -> None:
    for column in columns:
        if words.SPREAD.search(grid.names[column]) and not is_kept(grid, column, options):
            raise InputError(
                f"The name of {grid.cite_column(column)} says that it is a standard deviation, and "
                "layout=rows takes every column as rewards. For a table of summaries, give mean= "
                "and sd= in place of layout=. Or list the columns that are not rewards, if any, in "
                "ignore=."
            )


def _without_sums_and_outliers(
    grid: Grid, columns: list[int], values: Floats, options: ReadOptions, state: ReadingState
) -> tuple[list[int], Floats]:
    """Leave out columns that sum up the others, and refuse any on another scale.

    `values` has a row for each column. With few columns, either finding only gets a note.
    """
    sums = non_rewards.find_sums_and_means(values)
    is_sure = len(columns) - len(sums) >= non_rewards.ENOUGH_OBSERVATIONS
    if sums and is_sure:
        remaining = leave_out(grid, columns, [columns[i] for i in sums], options, state)
        values = values[np.isin(columns, remaining)]
        columns = remaining
        sums = []
    for position in sorted({*sums, *non_rewards.find_outliers(values)}):
        column = columns[position]
        if is_kept(grid, column, options):
            continue
        message = (
            f"The numbers in {grid.cite_column(column)} are unlike the others. If they are not "
            f"rewards, give ignore=#{column + 1}. If they are, give keep=#{column + 1}."
        )
        if is_sure:
            raise InputError(message)
        state.notes.append(message)
    return columns, values


def _skip_sums_and_note_outliers(values: Floats, state: ReadingState) -> None:
    """Leave out rows that sum up the others. `values` has a row for each arm."""
    rows = np.flatnonzero(state.kept)
    observations = values.T if state.kept.all() else values[:, rows].T
    sums = rows[non_rewards.find_sums_and_means(observations)]
    if len(rows) - len(sums) >= non_rewards.ENOUGH_OBSERVATIONS:
        state.skip(np.isin(np.arange(len(state.kept)), sums), totals.REASON)
    for row in sorted({*sums, *rows[non_rewards.find_outliers(observations)]}):
        if state.kept[row]:
            state.notes.append(
                f"Row {state.first_row + row} is unlike the others, and was kept as data. "
                "If it holds no rewards, delete it."
            )


def _refuse_deciding_column(
    grid: Grid, columns: list[int], values: Floats, arms: list[str], options: ReadOptions
) -> None:
    """Refuse a column that alone decides the winner, as a model's size can among its scores."""
    names = [grid.names[column] for column in columns]
    for position, effect in _find_deciding(values, names, arms, options):
        column = columns[position]
        if not is_kept(grid, column, options):
            argument = shlex.quote(as_argument(grid.names, column))
            raise InputError(
                f"The numbers in {grid.cite_column(column)} alone decide the winner: {effect}. If "
                f"they are not rewards, give ignore={argument}. If they are, give keep={argument}. "
                f"The columns taken as rewards are {list_columns(grid, columns)}."
            )


def _refuse_deciding_row(
    grid: Grid, captions: Labels, rows: Ints, values: Floats, arms: list[str], options: ReadOptions
) -> None:
    """Do as `_refuse_deciding_column` for rows that have names of their own, as benchmarks do."""
    if words.names_counter(grid.names[0]) or not is_text(grid, 0):
        return
    names = [captions.names[code] for code in captions.codes[rows].tolist()]
    for position, effect in _find_deciding(values, names, arms, options):
        name = names[position]
        if name and not options.keeps(name):
            raise InputError(
                f"The numbers in row {grid.first_row + rows[position]}, {shown(name)}, alone "
                f"decide the winner: {effect}. If they are not rewards, delete the row. If they "
                f"are, give keep={shlex.quote(name)}."
            )


def _find_deciding(
    values: Floats, names: list[str], arms: list[str], options: ReadOptions
) -> Iterator[tuple[int, str]]:
    """Yield the position of each observation that decides the winner, and its effect in words."""
    if options.minimize:
        values = -values
    for position, winner, rival in non_rewards.find_deciding(values):
        if not is_in_a_series(names[position], names):  # One run of several may be an outlier.
            effect = f"{shown(arms[winner])} is best with them, and {shown(arms[rival])} without"
            yield position, effect


def _column_labels(
    grid: Grid, has_data: dict[int, bool], options: ReadOptions, state: ReadingState
) -> list[str]:
    """Name the arm of each column that has data."""
    columns_by_name: dict[str, int] = {}
    empty_arms = []
    has_header = any(grid.names)
    for column, is_filled in has_data.items():
        if not is_filled:
            if grid.names[column]:
                empty_arms.append(column)
            continue
        name = clean(grid.names[column]) if has_header else str(column + 1)
        if not name:
            raise InputError(
                f"Column {column + 1} has rewards and no name. "
                f"Name it in the header, or give ignore=#{column + 1}."
            )
        if name in columns_by_name and columns_by_name[name] != column:
            raise InputError(
                f"Columns {columns_by_name[name] + 1} and {column + 1} of the header both have the "
                f"arm {shown(name)}, and this layout takes one column for each arm. Combine or "
                "rename them."
            )
        columns_by_name[name] = column

    if empty_arms and not options.drop_empty:
        raise InputError(
            f"The arm in {grid.cite_column(empty_arms[0])} has no data in any row. "
            "Fill it in, or give drop_empty=true to leave such arms out."
        )
    if empty_arms:
        arms = counted(len(empty_arms), "arm")
        first = shown(grid.names[empty_arms[0]])
        state.notes.append(f"Left out {arms} with no data (first: {first}).")
    return list(columns_by_name)
