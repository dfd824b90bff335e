"""In these layouts the user names the columns: a log, successes, ratings, or means."""

import re

import numpy as np

from bestarm_gym.display.numbers import counted
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.tables.cells import words
from bestarm_gym.tables.cells.names import Names, find_column, find_columns
from bestarm_gym.tables.cells.numbers import NumberColumns
from bestarm_gym.tables.grid import Grid
from bestarm_gym.tables.layouts import blanks
from bestarm_gym.tables.layouts.arm_data import ArmData, Counts, Means, Observations
from bestarm_gym.tables.layouts.costs import read_costs
from bestarm_gym.tables.layouts.items import scores_from_log
from bestarm_gym.tables.layouts.rows import ArmRows, find_label_columns, read_rows
from bestarm_gym.tables.layouts.totals import skip_totals_of_segments
from bestarm_gym.tables.limits import MAX_COUNT
from bestarm_gym.tables.options import ReadOptions
from bestarm_gym.tables.state import ReadingState


def read_long(grid: Grid, arm: Names, options: ReadOptions, state: ReadingState) -> ArmData:
    """Read a table in which `arm` names the columns of labels, and `options` those of numbers."""
    label_columns = find_label_columns(grid, arm)
    number_columns = find_value_columns(grid, options)
    item_columns = []
    if not isinstance(options.items, bool):
        item_columns = find_columns(options.items, grid.names, "items")
    _refuse_repeats(grid, [*label_columns, *item_columns, *number_columns, *state.batch_columns])

    trials = None
    if options.kind == "mean" and options.trials is not None:
        trials = find_column(str(options.trials), grid.names, "trials")
    rows = read_rows(label_columns, NumberColumns(grid, number_columns, trials), options, state)
    if options.kind in ("successes", "ratings"):
        others = set(range(len(grid.names))) - {*label_columns, *number_columns}
        skip_totals_of_segments(grid, sorted(others), rows.labels, rows.values, state)
    data: ArmData
    pulls = None
    if options.kind == "reward":
        data = _read_log(rows, item_columns)
    elif options.kind == "successes":
        data = _read_successes(rows)
        pulls = rows.values[1]
    elif options.kind == "ratings":
        data = _read_ratings(rows)
        pulls = np.nansum(rows.values, axis=0)
    else:
        data = _read_means(rows)
    state.costs = read_costs(rows, pulls)
    return data


def read_objectives(grid: Grid, options: ReadOptions, state: ReadingState) -> ArmRows:
    """Read a log or a table of means with several objectives. Only whole rows are kept."""
    assert options.arm is not None
    label_columns = find_label_columns(grid, options.arm)
    number_columns = find_value_columns(grid, options)
    _refuse_repeats(grid, [*label_columns, *number_columns])
    rows = read_rows(label_columns, NumberColumns(grid, number_columns), options, state)
    if options.kind == "mean":
        state.form.append("a row of means an arm")
        rows.refuse_repeated_arms()
    else:
        state.form.append("a row an observation")
    for column, numbers in enumerate(rows.values):
        _settle_blanks(rows, column)
        if options.noise == "bernoulli":
            outside = (numbers < 0) | (numbers > 1)
            rows.refuse(outside, "and a Bernoulli mean lies in [0, 1].", column)
    return rows


def find_value_columns(grid: Grid, options: ReadOptions) -> list[int]:
    """Find the columns of numbers, in the order of `options.value_columns`."""
    columns = []
    for argument, names in options.value_columns:
        if argument in ("reward", "mean"):
            columns += find_columns(names, grid.names, argument)
        else:
            columns.append(find_column(str(names), grid.names, argument))
    return columns


def _refuse_repeats(grid: Grid, used: list[int]) -> None:
    for column in used:
        if used.count(column) > 1:
            raise InputError(f"The arguments name {grid.cite_column(column)} twice. Use it once.")


def _read_log(rows: ArmRows, item_columns: list[int]) -> ArmData:
    rows.state.form.append("a row an observation")
    _settle_blanks(rows, 0)
    if item_columns:
        return scores_from_log(rows, item_columns)
    return Observations(rows.kept_labels(), rows.kept_values()[0])


def _settle_blanks(rows: ArmRows, column: int) -> None:
    """Take a column's empty rewards as 0, or skip their rows, or ask which is meant."""
    rewards = rows.values[column]
    is_blank = np.isnan(rewards) & rows.state.kept
    if rows.options.blanks == "zero":
        rewards[is_blank] = 0
    elif is_blank.any():
        in_doubt = blanks.look_like_zeros(rewards[rows.state.kept], int(is_blank.sum()))
        if in_doubt and rows.options.blanks is None:
            blanks.ask_about_blanks(rows.cite_first(is_blank, column), "reward")
        rows.skip_missing(is_blank, column)


def _read_successes(rows: ArmRows) -> Counts:
    rows.state.form.append("successes and trials")
    _check_counts(rows, 0)
    _check_counts(rows, 1)
    successes, trials = rows.values
    trials_column = rows.grid.cite_column(rows.columns.positions[1])
    rows.refuse(successes > trials, f"which is more than the trials in {trials_column}.", 0)

    # To skip a blank that means 0 would drop the failures, and so raise the arm's rate.
    is_blank = np.isnan(successes) & (trials > 0) & rows.state.kept
    if rows.options.blanks == "zero":
        successes[is_blank] = 0
    elif rows.options.blanks is None and is_blank.any():
        blanks.ask_about_blanks(rows.cite_first(is_blank, 0), "count")
    rows.skip_missing(np.isnan(successes) & (trials != 0), column=0)
    rows.skip_missing(np.isnan(trials), column=1)
    rows.skip_empty(trials == 0, column=1)

    successes, trials = rows.kept_values()
    counts = np.array([trials - successes, successes])
    return Counts(rows.kept_labels(), np.array([0.0, 1.0]), counts)


def _read_ratings(rows: ArmRows) -> Counts:
    rows.state.form.append("counts of ratings")
    for column in range(len(rows.values)):
        _check_counts(rows, column)
    rows.skip_empty(np.nansum(rows.values, axis=0) == 0)

    counts = rows.kept_values()
    n_blank = int(np.isnan(counts).sum())
    if n_blank:  # A pivot table writes a count of 0 as an empty cell.
        rows.state.notes.append(f"Took {counted(n_blank, 'missing count')} as 0.")
    counts = np.nan_to_num(counts)
    if counts.sum() > MAX_COUNT:
        raise InputError(f"The ratings add up to more than {MAX_COUNT:.0e}, the limit.")
    rewards = np.array([reward for _, reward in rows.options.ratings or ()])
    return Counts(rows.kept_labels(), rewards + 0.0, counts)  # The sum turns -0 into 0.


def _read_means(rows: ArmRows) -> Means:
    rows.state.form.append("a mean for each arm")
    options = rows.options
    columns = {argument: column for column, (argument, _) in enumerate(options.value_columns)}
    means = rows.values[columns["mean"]]
    if options.blanks == "zero":
        means[np.isnan(means)] = 0

    if options.trials:
        trials = rows.values[columns["trials"]]
        _check_counts(rows, columns["trials"])
        rows.skip_empty(trials == 0, columns["trials"])
        if options.sd:
            _refuse_standard_errors(rows.grid, rows.columns.positions[columns["sd"]])
            sds = rows.values[columns["sd"]]
            sds[(trials == 1) & np.isnan(sds)] = 0  # A single pull has no standard deviation.
    else:
        rows.refuse_repeated_arms()
    for column, numbers in enumerate(rows.values):
        rows.skip_missing(np.isnan(numbers), column)

    if options.noise == "bernoulli":
        outside = (means < 0) | (means > 1)
        rows.refuse(outside, "and a Bernoulli mean lies in [0, 1].", columns["mean"])
    if options.sd:
        negative = rows.values[columns["sd"]] < 0
        rows.refuse(negative, "and a standard deviation cannot be negative.", columns["sd"])

    kept = dict(zip(columns, rows.kept_values(), strict=True))
    return Means(rows.kept_labels(), kept["mean"], kept.get("sd"), kept.get("trials"))


def _refuse_standard_errors(grid: Grid, column: int) -> None:
    """Taken for the spread of one pull, they would make any gap look certain."""
    if words.STANDARD_ERROR.search(grid.names[column]):
        raise InputError(
            f"sd= takes the standard deviation of one pull, but {grid.cite_column(column)} is "
            "named like the standard error of a mean. Multiply it by the square root of the "
            "trials, and name the column sd."
        )


def _check_counts(rows: ArmRows, column: int) -> None:
    counts = rows.values[column]
    rows.refuse(counts < 0, "and a count cannot be negative.", column)
    rows.refuse(counts > MAX_COUNT, f"and the limit for a count is {MAX_COUNT:.0e}.", column)
    is_fraction = (counts % 1 > 0) & rows.state.kept
    if is_fraction.any():
        rows.refuse(is_fraction, _why_not_a_count(rows, column, int(is_fraction.argmax())), column)


def _why_not_a_count(rows: ArmRows, column: int, row: int) -> str:
    """Name the likely cause of a fraction among counts, and the way out."""
    complaint = "and a count is a whole number."
    cell = rows.grid.cite_cell(row, rows.columns.positions[column])
    if re.search(r"'[1-9]\d{0,2}\.\d{3}'$", cell):
        complaint += " If the point marks thousands, give decimal=comma."
    if rows.options.kind != "successes" or column != 0:
        return complaint
    if np.nanmax(rows.values[column]) <= 1:
        return f"{complaint} If the column holds rates, give it as mean=, with noise=bernoulli."
    return (
        f"{complaint} Conversions that an attribution model shares out are fractions, but each "
        "trial here is won or lost. Export whole conversions, such as those by last click, or "
        "round the column."
    )
