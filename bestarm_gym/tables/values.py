"""Read columns as numbers, in one notation, and refuse what is not a number by row and column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bestarm_gym.arrays import Bools, Floats
from bestarm_gym.checks import MAX_REWARD, InputError
from bestarm_gym.tables import notation
from bestarm_gym.tables.grid import MIXED, Grid
from bestarm_gym.tables.ledger import Ledger
from bestarm_gym.tables.notation import flags
from bestarm_gym.tables.request import Request

_PIECE = 1 << 18
_MARKS = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Block:
    """Some columns of a grid. A cell's index runs down the first column, then down the next."""

    grid: Grid
    positions: Sequence[int]

    def cell(self, index: int) -> str:
        column, row = divmod(index, self.grid.n_rows)
        position = self.positions[column]
        return f"{self.grid.place(row, position)} has {self.grid.shown(row, position)}"

    def refuse(self, wrong: Bools, complaint: str) -> None:
        """Name the topmost wrong cell, if there is one."""
        if wrong.any():
            by_column = wrong.reshape(len(self.positions), -1)
            row = int(by_column.any(axis=0).argmax())
            index = int(by_column[:, row].argmax()) * self.grid.n_rows + row
            raise InputError(f"{self.cell(index)}, {complaint}")


def read_numbers(block: Block, request: Request, ledger: Ledger) -> Floats:
    """A row for each column, with NaN where a cell is missing or its row was skipped."""
    values, pieces = _split(block, ledger.kept)
    decimal = request.decimal or _find_decimal(block, pieces, request, ledger)
    wrong = np.zeros(len(values), dtype=bool)
    units: dict[str, Bools] = {}
    for start, text in pieces:
        parsed, span = notation.parse(text, decimal), slice(start, start + len(text))
        np.fmax(values[span], parsed.values, out=values[span])  # whichever is not NaN
        wrong[span] = parsed.wrong
        for unit, cells in parsed.units.items():
            if cells.any():
                units.setdefault(unit, np.zeros(len(values), dtype=bool))[span] = cells
    if decimal == ",":
        ledger.form.append("decimal commas")
    block.refuse(wrong, _not_a_number(decimal, request))
    block.refuse(
        np.abs(values) > MAX_REWARD, f"and a number must be finite, within ±{MAX_REWARD:g}."
    )
    _check_units(block, values, units, ledger)
    values += 0.0  # turns -0 into 0
    return values.reshape(len(block.positions), -1)


def _split(block: Block, kept: Bools) -> tuple[Floats, list[tuple[int, pa.Array]]]:
    """The cells that were stored as numbers, and the text of the others, in pieces by index."""
    n_rows, skipped = block.grid.n_rows, None if kept.all() else pa.array(~kept)
    stored = np.full((len(block.positions), n_rows), np.nan)
    chunks = []
    for numbers, position in zip(stored, block.positions, strict=True):
        cells = block.grid.cells(position)
        if cells.type == MIXED:
            number = pc.struct_field(cells, "number")
            numbers[:] = number.to_numpy()
            cells = pc.if_else(number.is_valid(), "", pc.struct_field(cells, "text"))
        elif cells.type != pa.string():
            numbers[:] = cells.cast(pa.float64(), safe=False).to_numpy()
            cells = pa.chunked_array([pa.repeat("", n_rows)])
        if skipped is not None:
            numbers[~kept] = np.nan
            cells = pc.if_else(skipped, "", cells)
        chunks += (cells.fill_null("") if cells.null_count else cells).chunks
    text = pa.chunked_array(chunks, pa.string())
    starts = range(0, len(text), _PIECE)
    pieces = [(start, pa.concat_arrays(text.slice(start, _PIECE).chunks)) for start in starts]
    return stored.ravel(), pieces


def _find_decimal(
    block: Block, pieces: list[tuple[int, pa.Array]], request: Request, ledger: Ledger
) -> str:
    """The first cell that can be read only one way decides. 1,234 and 1.234 can be read both."""
    doubtful: dict[str, int] = {}
    for start, text in pieces:
        if not notation.has(text, ".") and not notation.has(text, ","):
            continue
        for part in (text.slice(0, 1000), text):
            number = notation.bare(part)
            point, comma = (
                flags(pc.match_substring_regex(number, notation.pattern(mark))) for mark in ".,"
            )
            if (point != comma).any():
                return "." if point[(point != comma).argmax()] else ","
        for mark in _MARKS:
            marked = point & flags(pc.match_substring(number, mark))
            if marked.any():
                doubtful.setdefault(mark, start + int(marked.argmax()))
    return _settle(block, doubtful, request, ledger) if doubtful else "."


def _settle(block: Block, doubtful: dict[str, int], request: Request, ledger: Ledger) -> str:
    """Choose where every mark has three digits after it, or ask."""
    mark, index = next(iter(doubtful.items()))
    separator = block.grid.separator
    if len(doubtful) == 1:
        if request.kind in ("successes", "ratings"):  # a count has no decimals
            if mark == ",":
                return "."
            if separator in (";", "\t"):
                ledger.notes.append(f"{block.cell(index)}: the point was taken to mark thousands.")
                return ","
        if mark == "." and separator != ";":
            return "."
    other = "," if mark == "." else "."
    raise InputError(
        f"{block.cell(index)}, where the {_MARKS[mark]} could mark decimals or thousands. Give "
        f"decimal={_MARKS[mark]} for decimals, or decimal={_MARKS[other]} for thousands."
    )


def _not_a_number(decimal: str, request: Request) -> str:
    cure = "Correct it, or empty the cell to skip it."
    if request.layout:
        cure += " If the column holds no rewards, give ignore=COLUMN; for a header, header=ROW."
    return f"which is not a number (with a decimal {_MARKS[decimal]}). {cure}"


def _check_units(block: Block, values: Floats, units: dict[str, Bools], ledger: Ledger) -> None:
    """45% beside 50, dollars beside euros, or yes beside 3.7 cannot share a scale."""
    booleans = units.pop("true", None)
    if booleans is not None and ((values != 0) & (values != 1) & ~np.isnan(values)).any():
        block.refuse(booleans, "among numbers other than 0 and 1. Write a number, or empty it.")
    if len(units) > 1:
        first, second, *_ = units
        block.refuse(units[second], f"while other cells are in {first}. Use one unit throughout.")
    if "%" in units:
        unsigned = ~units["%"] & (np.abs(values) > 0)
        block.refuse(unsigned, "while other cells are percentages. Give the sign to all or none.")
        ledger.notes.append("Percentages were read as fractions: 50% is 0.5.")
