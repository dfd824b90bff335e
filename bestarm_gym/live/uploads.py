"""Reading a table of results, and checking it against the experiment's arms and scale."""

import hashlib
import math
import os
import secrets
import unicodedata
import warnings
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from bestarm_gym.display.numbers import counted
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError, shown
from bestarm_gym.inputs.notation import typed_path
from bestarm_gym.live import days, scale
from bestarm_gym.live.config import Config
from bestarm_gym.live.statistics import Stats
from bestarm_gym.live.tables import Cell, Row, TableResults, Upload

if TYPE_CHECKING:
    from bestarm_gym.tables import Summary

_MOST_ROWS = 10_000  # that are kept to recognise a table by
_IF_DIFFERENT = "If they really are independent results, give again=True or --again."


def table_label(arm: object) -> str:
    """Return an arm's name, spelled as the reader of a table would give it."""
    name = getattr(arm, "__name__", arm)
    return unicodedata.normalize("NFC", str(name)).strip()


def table_labels(arms: list[Any]) -> tuple[str, ...]:
    labels = tuple(map(table_label, arms))
    if "" in labels:
        raise InputError(f"Arm {labels.index('') + 1} has an empty name.")
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"{count} arms are called {shown(label)}. Give each its own name.")
    return labels


def read_upload(
    source: Any,
    columns: dict[str, Any],
    results: TableResults,
    *,
    batch: Any,
    batch_name: object,
    skip_missing: bool,
    again: bool,
) -> Upload:
    """Read a file or a DataFrame. The arguments are those of `Experiment.tell`."""
    from bestarm_gym.tables import summarise  # this loads pandas

    config = results.config
    _check_columns(columns, config)
    if batch_name is not None and batch is not None:
        raise InputError("batch names a column, and batch_name the whole table. Give one of them.")
    if batch is None:
        batch = batch_name is None
    summary = summarise(source, batch=batch, **columns)
    if summary.missing and not skip_missing:
        raise InputError(
            f"The table has {counted(summary.missing, 'reward')} missing, as empty or NaN. "
            f"{summary.first_missing} is the first. Fill them in. If an empty cell means 0, give "
            "blanks=zero. If being missing has nothing to do with their values, leave them out "
            "with skip_missing=True or --skip-missing."
        )

    arms = _find_arms(summary.labels, config)
    cells: dict[Cell, Stats] = {}
    batch_places = {name: place for place, name in enumerate(dict.fromkeys(summary.batches))}
    places = zip(summary.batches, summary.labels, strict=True)
    ranks = [(batch_places[name], arms[label]) for name, label in places]
    for entry in sorted(range(len(ranks)), key=ranks.__getitem__):
        label = summary.labels[entry]
        name = summary.batches[entry] if batch_name is None else str(batch_name)
        cell = (None if name is None else days.standard_name(name), arms[label])
        if cell in cells:
            raise InputError(
                f"The table spells the arm {shown(label)}, or its batch, in two ways. "
                "Spell it in one."
            )
        cells[cell] = _checked_stats(summary, entry, arms[label], config)
    if not again:
        _refuse_copied_rows(summary)
        if columns.get("mean") is not None:
            _refuse_rounded_means(cells, config)
    for note in summary.notes:
        warnings.warn(note, stacklevel=3)

    rows: list[Row] = []
    may_span_time = summary.batch_column is None or summary.drops_times
    if len(summary.rows) > len(cells) and may_span_time:
        rows = [(arms[label], pulls, mean) for label, pulls, mean in summary.rows[:_MOST_ROWS]]
    file = None
    digest = None
    if isinstance(source, str | os.PathLike):
        file = os.fspath(source)
        with typed_path(source).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Upload(secrets.token_hex(8), len(results.uploads) + 1, now, file, digest, cells, rows)


def _check_columns(columns: dict[str, Any], config: Config) -> None:
    if "minimize" in columns:
        raise InputError("minimize belongs to the experiment. Give it when you start one.")
    if columns.get("successes") is not None and config.bounds not in (None, (0, 1)):
        low, high = config.limits
        raise InputError(
            f"successes= counts rewards of 0 and 1, but this experiment's run from {low:g} to "
            f"{high:g}. For a total such as revenue, divide it by the trials and give it as mean=."
        )


def _find_arms(labels: Any, config: Config) -> dict[str, int]:
    """Return the index of each label's arm. A spreadsheet writes 1.0 as 1, and True as TRUE."""
    exact = {label: arm for arm, label in enumerate(config.arms)}
    by_value: dict[object, list[int]] = {}
    for arm, label in enumerate(config.arms):
        by_value.setdefault(_value(label), []).append(arm)

    arms = {}
    for label in dict.fromkeys(labels):
        if label in exact:
            arms[label] = exact[label]
        elif len(by_value.get(_value(label), ())) == 1:
            arms[label] = by_value[_value(label)][0]
        else:
            known = ", ".join(map(shown, config.arms[:10]))
            if config.n_arms > 10:
                known += " and more"
            raise InputError(
                f"Unknown arm: {shown(label)}. {checks.did_you_mean(label, config.arms)}"
                f"The experiment has {known}. If its rows belong to no arm, give "
                f"skip_arms={shown(label)}."
            )
    return arms


def _value(label: str) -> object:
    if label.lower() in ("true", "false"):
        return label.lower()
    try:
        return float(label)
    except ValueError:
        return label


def _checked_stats(summary: "Summary", entry: int, arm: int, config: Config) -> Stats:
    pulls = int(summary.counts[entry])
    squares = float(summary.variances[entry]) * (pulls - 1)
    return checked_stats(
        Stats(pulls, float(summary.means[entry]), squares),
        arm,
        config,
        extremes=(summary.least[entry], summary.greatest[entry]),
    )


def checked_stats(
    stats: Stats, arm: int, config: Config, extremes: tuple[float, ...] = ()
) -> Stats:
    """Refuse results that the experiment's bounds rule out, and clip a mean that was rounded."""
    objections = [scale.bounds_objection(config, arm, value) for value in (*extremes, stats.mean)]
    objections.append(scale.spread_objection(config, arm, stats))
    for objection in objections:
        if objection:
            raise InputError(objection)
    low, high = config.limits
    return stats._replace(mean=min(max(stats.mean, low), high))


def _refuse_copied_rows(summary: "Summary") -> None:
    """A row that stands twice in one table would count as twice the evidence."""
    if summary.repeat:
        raise InputError(f"{summary.repeat} {_IF_DIFFERENT}")
    copies = Counter(zip(summary.row_batches, summary.rows, strict=True))
    has_single_row = {(batch, row[0]) for (batch, row), count in copies.items() if count == 1}
    for (batch, (label, pulls, mean)), count in copies.items():
        # Small rows, such as one visitor's, often come out alike by chance. So do a few of many.
        if pulls >= 100 and mean != 0 and (batch, label) not in has_single_row:
            raise InputError(
                f"The row of {shown(label)} with {pulls:,} results stands {count} times in the "
                f"table. Remove the copies. {_IF_DIFFERENT}"
            )


def _refuse_rounded_means(cells: dict[Cell, Stats], config: Config) -> None:
    """Rounding can put equal arms one last digit apart, which in a large batch reads as a gap."""
    exponents = [Decimal(f"{stats.mean:.12g}").as_tuple().exponent for stats in cells.values()]
    last_digit = 10.0 ** min(map(int, exponents), default=0)
    in_order = sorted(cells.items(), key=lambda cell: (cell[0][0] or "", cell[1].mean))
    for ((batch, arm), lower), ((next_batch, _), upper) in pairwise(in_order):
        # Nobody rounds a mean to something like 0.6.
        may_be_rounded = last_digit <= max(0.01, abs(upper.mean) / 10)
        are_neighbours = batch == next_batch and math.isclose(upper.mean - lower.mean, last_digit)
        error = math.hypot(_standard_error(lower, config), _standard_error(upper, config))
        if may_be_rounded and are_neighbours and last_digit > 2 * error:
            raise InputError(
                f"The mean {lower.mean:g} of {shown(config.arms[arm])} and another arm's "
                f"{upper.mean:g} may differ only by rounding, and with so many results that would "
                "read as a true gap. Export more digits, or counts. If the means are exact, give "
                "again=True or --again."
            )


def _standard_error(stats: Stats, config: Config) -> float:
    low, high = config.limits
    variance = stats.variance
    if config.sigma:
        variance = config.sigma**2
    elif math.isnan(variance):
        variance = (stats.mean - low) * (high - stats.mean)
    return math.sqrt(variance / stats.pulls)
