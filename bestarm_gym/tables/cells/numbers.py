"""This module reads columns as numbers, which must agree in their decimal mark and their unit.

A cell that does not fit is refused, by its row and column.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bestarm_gym.inputs.checks import MAX_REWARD, InputError
from bestarm_gym.numerics.arrays import Bools, Floats
from bestarm_gym.tables.cells import numerals
from bestarm_gym.tables.grid import MIXED, Grid, as_text
from bestarm_gym.tables.options import ReadOptions
from bestarm_gym.tables.state import ReadingState

_CHUNK_CELLS = 1 << 17
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class NumberColumns:
    """These columns of a grid hold numbers. Their cells are indexed column after column."""

    grid: Grid
    positions: Sequence[int]
    trials: int | None = None
    """The position of a column of counts beside the rewards. It has no unit."""

    def cite_cell(self, index: int) -> str:
        """Name a cell's place and contents for the start of a message."""
        column, row = divmod(index, self.grid.n_rows)
        return self.grid.cite_cell(row, self.positions[column])

    def refuse(self, wrong: Bools, complaint: str) -> None:
        """If any cell is marked as wrong, refuse the table and cite the topmost."""
        if not wrong.any():
            return
        by_column = wrong.reshape(len(self.positions), -1)
        row = int(by_column.any(axis=0).argmax())
        column = self.positions[int(by_column[:, row].argmax())]
        raise InputError(f"{self.grid.cite_cell(row, column)}, {complaint}")


class _Chunk(NamedTuple):
    start: int
    text: pa.Array


def read_numbers(columns: NumberColumns, options: ReadOptions, state: ReadingState) -> Floats:
    """Return a row for each column, with NaN where a cell is missing or its row was skipped."""
    values, chunks = _stored_numbers_and_text(columns, state.kept)
    decimal = options.decimal or _find_decimal_mark(columns, chunks, options, state)
    if decimal == ",":
        state.form.append("decimal commas")

    wrong = np.zeros(len(values), dtype=bool)
    units: dict[str, Bools] = {}
    for start, text in chunks:
        parsed = numerals.parse(text, decimal)
        span = slice(start, start + len(text))
        # A cell has a stored number or a parsed one, and `fmax` takes the one that is not NaN.
        np.fmax(values[span], parsed.values, out=values[span])
        wrong[span] = parsed.wrong
        for unit, cells in parsed.units.items():
            if cells.any():
                units.setdefault(unit, np.zeros(len(values), dtype=bool))[span] = cells

    columns.refuse(wrong, _not_a_number(decimal, options))
    too_large = (values > MAX_REWARD) | (values < -MAX_REWARD)
    columns.refuse(too_large, f"and a number must be finite, within ±{MAX_REWARD:g}.")
    _check_units(columns, values, units, state)
    values += 0.0  # This turns -0 into 0.
    return values.reshape(len(columns.positions), -1)


def all_missing(values: Floats, axis: int) -> Bools:
    """Tell where every value along an axis is NaN."""
    return np.asarray(np.isnan(values).all(axis=axis))


def _stored_numbers_and_text(columns: NumberColumns, kept: Bools) -> tuple[Floats, list[_Chunk]]:
    """Return the cells that were stored as numbers, and the text of the others in chunks."""
    all_cells = [columns.grid.cells(position) for position in columns.positions]
    stored = np.full((len(all_cells), len(kept)), np.nan)
    for numbers, cells in zip(stored, all_cells, strict=True):
        if cells.type == MIXED:
            cells = pc.struct_field(cells, "number")
        if cells.type != pa.string():
            np.copyto(numbers, cells.cast(pa.float64(), safe=False).to_numpy(), where=kept)
    if all(cells.type not in (pa.string(), MIXED) for cells in all_cells):
        return stored.ravel(), []

    text = pa.chunked_array([chunk for cells in all_cells for chunk in as_text(cells).chunks])
    unread = (np.isnan(stored) & kept).ravel()
    if not unread.all():
        text = pc.if_else(unread, text, "")
    chunks = [
        _Chunk(start, text.slice(start, _CHUNK_CELLS).combine_chunks())
        for start in range(0, len(text), _CHUNK_CELLS)
    ]
    return stored.ravel(), chunks


def _find_decimal_mark(
    columns: NumberColumns, chunks: list[_Chunk], options: ReadOptions, state: ReadingState
) -> str:
    """Return the decimal mark of the first cell that can be read only one way, such as 1,5.

    A cell such as 1,234 can be read both ways. If no cell decides, custom does, or the user must.
    """
    first_ambiguous: dict[str, int] = {}  # for each mark, the index of the first such cell
    for start, text in chunks:
        if not numerals.may_contain(text, ".") and not numerals.may_contain(text, ","):
            continue
        for part in (text.slice(0, 1000), text):  # The first cells usually settle it.
            bare = numerals.bare(part)
            fits_point = numerals.fits(bare, ".")
            decisive = fits_point != numerals.fits(bare, ",")
            if decisive.any():
                return "." if fits_point[decisive.argmax()] else ","

        # No cell decided, so `bare` and `fits_point` are now those of the whole chunk.
        for mark in _MARK_NAMES:
            marked = fits_point & numerals.as_bools(pc.match_substring(bare, mark))
            if marked.any():
                first_ambiguous.setdefault(mark, start + int(marked.argmax()))
    if not first_ambiguous:
        return "."

    mark, index = next(iter(first_ambiguous.items()))
    decimal = None
    if len(first_ambiguous) == 1:
        has_plain_numbers = any(_has_number_without(mark, text) for _, text in chunks)
        decimal = _customary_decimal_mark(mark, has_plain_numbers, columns.grid.separator, options)
    if decimal is None:
        name = _MARK_NAMES[mark]
        other = "comma" if name == "point" else "point"
        raise InputError(
            f"{columns.cite_cell(index)}, where the {name} could mark decimals or thousands. Give "
            f"decimal={name} for decimals, or decimal={other} for thousands."
        )
    if decimal == ",":
        state.notes.append(f"{columns.cite_cell(index)}: such points were taken to mark thousands.")
    return decimal


def _has_number_without(mark: str, text: pa.Array) -> bool:
    """Tell whether some cell is a number, such as 987, that lacks the mark."""
    unmarked = text.filter(pc.invert(pc.match_substring(text, mark)))
    return len(unmarked) > 0 and bool(numerals.fits(numerals.bare(unmarked), ".").any())


def _customary_decimal_mark(
    mark: str, has_plain_numbers: bool, separator: str | None, options: ReadOptions
) -> str | None:
    """Return the likely decimal mark, or None if it is too doubtful to guess.

    Wherever `mark` stands, three digits follow it, so it could mark decimals or thousands.
    """
    are_counts = options.kind in ("successes", "ratings")  # Counts have no decimals.
    if mark == ",":
        return "." if are_counts else None

    # The mark is a point, as in 1.234.
    if separator == ",":  # Where commas separate cells, points mark decimals.
        return "."
    if are_counts and has_plain_numbers:  # Beside a count of 987, 1.234 is 1234.
        return ","
    # Each of these hints at thousands. Semicolons are usual where commas mark decimals.
    if are_counts or has_plain_numbers or separator == ";":
        return None
    return "."


def _not_a_number(decimal: str, options: ReadOptions) -> str:
    cure = "Correct it, or empty the cell to skip it."
    if options.layout:
        cure += " If the column holds no rewards, give ignore=COLUMN; for a header, header=ROW."
    return f"which is not a number (with a decimal {_MARK_NAMES[decimal]}). {cure}"


def _check_units(
    columns: NumberColumns, values: Floats, units: dict[str, Bools], state: ReadingState
) -> None:
    """Refuse cells on different scales: 45% beside 50, dollars beside euros, yes beside 3.7."""
    booleans = units.pop(numerals.BOOLEAN, None)
    if booleans is not None and ((values != 0) & (values != 1) & ~np.isnan(values)).any():
        columns.refuse(booleans, "among numbers other than 0 and 1. Write a number, or empty it.")
    if len(units) > 1:
        first, second, *_ = units
        columns.refuse(units[second], f"while other cells are in {first}. Use one unit throughout.")
    if "%" in units:
        lacks_percent = ~units["%"] & (np.abs(values) > 0)  # 0 is the same on both scales.
        if columns.trials is not None:
            column_of_cell = np.repeat(columns.positions, columns.grid.n_rows)
            lacks_percent &= column_of_cell != columns.trials
        complaint = "while other cells are percentages. Give the sign to all or none."
        columns.refuse(lacks_percent, complaint)
        state.notes.append("Percentages were read as fractions: 50% is 0.5.")
