"""Making sure that no result counts twice, which would read as twice the evidence.

A table may overlap an earlier one, restate a day, spell a date in another way, or hold running
totals. What is plainly old is left out, and what is ambiguous is refused.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

from bestarm_gym.inputs.checks import InputError, shown
from bestarm_gym.live import days
from bestarm_gym.live.config import Config
from bestarm_gym.live.statistics import Stats, pooled
from bestarm_gym.live.tables import Cell, Row, TableResults, Upload
from bestarm_gym.live.uploads import checked_stats

_DAYS_IN_A_WEEK = 7
_IF_NEW = "If they are further results, give again=True or --again."

ASK_IF_CUMULATIVE = (
    "The arms' counts keep growing from batch to batch, as running totals do, so nothing was "
    "changed. If each row is a total to date, undo any such tables after the first, and tell them "
    "with cumulative=True or --cumulative. If each holds only its own results, give "
    "cumulative=False or --no-cumulative. The experiment remembers your answer."
)


def new_results(
    upload: Upload, results: TableResults, *, overlap: str, cumulative: bool | None
) -> Upload:
    """Return the part of a table that is new.

    Args:
        upload: The table, as it was read.
        results: What the experiment holds.
        overlap: "add" if the user says that all of it is new, "replace" if it corrects earlier
            batches, and otherwise "skip".
        cumulative: Whether it holds running totals. None means as the user last said.
    """
    if cumulative is None and results.uploads:
        cumulative = results.uploads[-1].cumulative
    upload = replace(upload, overlap=overlap, cumulative=cumulative)
    if overlap != "add":
        _refuse_other_spellings(upload, results)
    if cumulative:
        upload = replace(upload, cells=_differences(upload, results), rows=[])
    if overlap == "add":
        return upload

    upload = replace(upload, cells=_cells_not_yet_told(upload, results))
    _refuse_same_figures(upload, results)
    # An agent takes no more results than it asks for, which rules running totals out.
    is_in_doubt = cumulative is None and results.config.agent is None
    if is_in_doubt and _look_like_running_totals(upload, results):
        raise InputError(ASK_IF_CUMULATIVE)
    return upload


def may_be_running_totals(results: TableResults) -> bool:
    """Whether the stored counts can be read as running totals, and the user has not said.

    Totals that are first told late grow as slowly as traffic does, so no threshold is safe here.
    """
    uploads = results.uploads
    if not uploads or uploads[-1].cumulative is not None or results.config.agent is not None:
        return False
    if all(upload.id in results.as_planned for upload in uploads):
        return False

    numbers = results.batch_numbers()
    by_batch = sorted(results.cells().items(), key=lambda cell: numbers[cell[0][0]])
    readings = [[(arm, stats) for (_, arm), stats in by_batch]]
    # An export may list the latest first, which only dates or numbers would put right.
    names = [batch for batch in numbers if isinstance(batch, str)]
    if len(names) > 2 and not all(name.isdecimal() or days.readings(name) for name in names):
        readings.append(readings[0][::-1])
    # Rows that were added up may be those of hours, or of days that have no dates.
    for upload in uploads:
        rows = [(arm, Stats(pulls, mean)) for arm, pulls, mean in upload.rows]
        readings.append(rows)
        if len(rows) > 2 * len(upload.cells):
            readings.append(rows[::-1])
    return any(_mostly_grow(figures, results.config) for figures in readings)


def _mostly_grow(figures: list[tuple[int, Stats]], config: Config) -> bool:
    """Whether two in three of the arms' changed figures could contain those before them.

    A total falls now and then, when a sale is refunded or robots are taken out. Traffic falls about
    as often as it rises.
    """
    by_arm: dict[int, list[Stats]] = {}
    for arm, stats in figures:
        by_arm.setdefault(arm, []).append(stats)
    steps = [step for series in by_arm.values() for step in pairwise(series)]
    have_grown = [_may_contain(new, old, config) for old, new in steps if not new.equals(old)]
    return any(have_grown) and 3 * sum(have_grown) >= 2 * len(have_grown)


def _cells_not_yet_told(upload: Upload, results: TableResults) -> dict[Cell, Stats]:
    stored = results.cells()
    cells = {}
    for (name, arm), stats in upload.cells.items():
        old = None if name is None else stored.get((name, arm))
        if old is not None and old.equals(stats):
            continue
        if old is not None and upload.overlap != "replace":
            raise InputError(
                f"Results of {shown(results.config.arms[arm])} in the batch {shown(name)} were "
                f"told already, with other figures ({old.pulls:,} results then, and "
                f"{stats.pulls:,} now), so nothing was changed. If this table corrects or "
                f"completes them, give replace=True or --replace. {_IF_NEW}"
            )
        cells[name, arm] = stats
    if not cells:
        raise InputError(f"All these results were told already, so nothing was changed. {_IF_NEW}")
    return cells


def _refuse_other_spellings(upload: Upload, results: TableResults) -> None:
    """3/2/2026, 2-Mar or 46083 may each be a day that was told as 2026-03-02."""
    old_names = [name for name in results.batch_numbers() if isinstance(name, str)]
    if not old_names:
        return
    old_by_day = {day: name for name in old_names for day in days.readings(name)}
    old_kinds = {bool(days.readings(name)) for name in old_names}
    for name in {name for name, _ in upload.cells if name is not None} - set(old_names):
        new_days = days.readings(name)
        suspects = [old_by_day[day] for day in new_days if day in old_by_day]
        suspects = [old for old in suspects if len(days.readings(old)) != len(new_days)]
        if bool(new_days) not in old_kinds:
            suspects = old_names[-1:]
        if suspects:
            raise InputError(
                f"The batch {shown(name)} is named in another way than {shown(suspects[0])}, so it "
                "may be one that was told already. Nothing was changed. Name every batch in one "
                f"way, such as 2026-03-02. {_IF_NEW}"
            )


def _series(upload: Upload, results: TableResults) -> dict[int, list[tuple[Cell | None, Stats]]]:
    """Return each of the table's arms' results in the order of time. Stored ones have no cell."""
    names = tuple(name for name, _ in upload.cells if name is not None)
    numbers = results.batch_numbers(names)
    timed: dict[int, dict[float, tuple[Cell | None, Stats]]] = {arm: {} for _, arm in upload.cells}
    for (batch, arm), stats in results.cells().items():
        if arm in timed:
            timed[arm][numbers[batch]] = (None, stats)
    for (name, arm), stats in upload.cells.items():
        timed[arm][math.inf if name is None else numbers[name]] = ((name, arm), stats)
    return {arm: [by_time[time] for time in sorted(by_time)] for arm, by_time in timed.items()}


def _differences(upload: Upload, results: TableResults) -> dict[Cell, Stats]:
    """Take off each running total all that came before it."""
    config = results.config
    if upload.rows:
        raise InputError(
            "A table of running totals needs one row for each arm, or a column of dates. If "
            "another column has its days or its times, give it as batch=COLUMN."
        )
    stored: dict[Any, Stats] = results.cells()
    cells = {}
    for arm, series in _series(upload, results).items():
        before = Stats()
        has_new_batch = False
        for cell, stats in series:
            if cell is None:
                if has_new_batch:
                    raise _not_running_totals(config, arm, "are older than some that were told")
                before = before.plus(stats)
                continue
            if stats.equals(before):
                continue
            if stats.pulls <= before.pulls:
                raise _not_running_totals(config, arm, "are no more than those before them")
            try:
                cells[cell] = checked_stats(_own_part(stats, before, config), arm, config)
            except InputError:
                raise _not_running_totals(config, arm, "do not contain those before them") from None
            has_new_batch |= not cells[cell].equals(stored.get(cell, Stats()))
            before = stats
    return cells


def _own_part(total: Stats, before: Stats, config: Config) -> Stats:
    part = total.minus(before)
    # The subtraction leaves a rounding error, which could put a mean of 0 outside the bounds.
    rounding = 1e-14 * abs(total.mean) * total.pulls / part.pulls
    for end in config.limits:
        if abs(part.mean - end) <= rounding:
            return Stats(part.pulls, end, 0.0)
    return part


def _not_running_totals(config: Config, arm: int, reason: str) -> InputError:
    return InputError(
        f"The running totals of {shown(config.arms[arm])} {reason}, so nothing was changed. If "
        "a total was corrected, leave that day out and go on with the next, or undo all tables and "
        "tell only the latest totals. If earlier running totals were told without cumulative=True, "
        "undo them. If this table holds only its own results, give cumulative=False or "
        "--no-cumulative."
    )


def _look_like_running_totals(upload: Upload, results: TableResults) -> bool:
    """Whether each arm's latest results could contain its earlier ones, and some have grown so."""
    has_grown = False
    for arm, series in _series(upload, results).items():
        figures = [stats for _, stats in series]
        if len(figures) < 2:
            continue
        *earlier, last = figures
        planned = (results.plan or {}).get(arm)
        if planned and abs(last.pulls - planned) <= abs(last.pulls - earlier[-1].pulls - planned):
            return False  # the batch itself is nearer the plan than its growth is

        if all(_may_contain(new, old, results.config) for old, new in pairwise(figures)):
            has_grown |= _grows_like_a_total([stats.pulls for stats in figures])
            continue
        # The user may also have changed from a daily report to one of totals, perhaps restated.
        so_far = pooled(earlier).pulls
        if not 0.9 * so_far <= last.pulls <= 2 * so_far:
            return False
        has_grown |= len(earlier) > 1 and last.pulls >= 100
    return has_grown


def _grows_like_a_total(counts: list[int]) -> bool:
    """Traffic also rises for part of each week, so a shorter rise must be that of a new total."""
    if len(counts) >= _DAYS_IN_A_WEEK:
        return counts[-1] > counts[0]
    growth = counts[-1] / counts[0] / len(counts)
    return counts[-1] >= 20 and 0.85 <= growth <= 4


def _may_contain(total: Stats, part: Stats, config: Config) -> bool:
    if total.pulls <= part.pulls:
        return total.equals(part)
    low, high = config.limits
    return low <= _own_part(total, part, config).mean <= high


def _refuse_same_figures(upload: Upload, results: TableResults) -> None:
    """Refuse results that were told under no name, or under another.

    Small batches often come out alike, and leaving those out would bias the rest. So a match is
    refused only if it is the same file, the same DataFrame twice running, or beyond chance.
    """
    config = results.config
    rows = _rows(upload)
    batches = _rows_by_batch(upload)
    n_batches = len(results.batch_numbers())
    for number, old in enumerate(results.uploads, 1):
        old_batches = _rows_by_batch(old)
        if None in batches or None in old_batches:
            old_rows = _rows(old)
            shared = rows & old_rows
            is_same_file = upload.digest is not None and upload.digest == old.digest
            is_twice_running = old is results.uploads[-1] and results.plan is None
            is_repeat = rows == old_rows and (
                is_same_file or (is_twice_running and not upload.file)
            )
            # Some rows of two single batches can match in many ways. But exports often overlap.
            tries = len(results.uploads) ** 2
            if len(batches) == len(old_batches) == 1 and not upload.rows and not old.rows:
                tries *= math.comb(min(len(rows), len(old_rows)), len(shared))
            is_repeat |= _is_beyond_chance(shared, config, tries)
        else:
            matches = set(batches.values()) & set(old_batches.values())
            is_repeat = any(_is_beyond_chance(match, config, n_batches**2) for match in matches)
        if is_repeat:
            raise InputError(
                f"These figures, or some of them, were told already, as number {number:,} "
                f"({old.file or 'a DataFrame'}, {old.time}), so nothing was changed. Leave them "
                f"out, or undo to correct them. {_IF_NEW}"
            )


def _rows_by_batch(upload: Upload) -> dict[str | None, frozenset[Row]]:
    rows: dict[str | None, list[Row]] = {}
    for (name, arm), stats in upload.cells.items():
        rows.setdefault(name, []).append(_rounded(arm, stats.pulls, stats.mean))
    return {name: frozenset(some) for name, some in rows.items()}


def _rows(upload: Upload) -> set[Row]:
    """Return the finest figures that are known of a table."""
    if upload.rows:
        return {_rounded(*row) for row in upload.rows}
    return set().union(*_rows_by_batch(upload).values())


def _rounded(arm: int, pulls: int, mean: float) -> Row:
    return arm, pulls, float(f"{mean:.12g}")


def _is_beyond_chance(rows: Iterable[Row], config: Config, tries: int) -> bool:
    """Whether fresh results would match these rows under once in 1,000, given so many tries."""
    surprise = 0.0
    for _, pulls, mean in rows:
        # This is about how often two sums are equal, for rewards as coarse as 0 and 1.
        rate = (mean - config.limits[0]) / config.scale
        variance = pulls if config.sigma else pulls * rate * (1 - rate)
        surprise += math.log(max(2 * math.pi * variance, 1)) / 2
    return surprise > math.log(1000 * tries)
