"""Work out how a text file separates and quotes its fields."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from bestarm_gym.checks import InputError
from bestarm_gym.tables.header import Rows, is_number, named_row
from bestarm_gym.tables.limits import MAX_BYTES
from bestarm_gym.tables.request import HEAD_ROWS, Request

# In order of preference: a comma is often part of a value, and a blank more often still.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "blanks"}

_QUOTED = rb'"[^"]*(?:""[^"]*)*"'
_HEAD_BYTES = 1 << 22


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True

    def parse(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        csv.field_size_limit(MAX_BYTES)  # the default refuses a long answer in a model's log
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.separator, quoting=quoting, strict=strict)

    def head(self, data: bytes) -> Rows:
        """The first rows: fewer of them where they are very wide."""
        rows: list[list[str]] = []
        cells = 0
        for row in self.parse(_lines(data)):
            rows.append(row)
            cells += len(row)
            if len(rows) == HEAD_ROWS or (cells > 20_000 and len(rows) >= 10):
                break
        return rows


def find_dialect(data: bytes, request: Request) -> tuple[Dialect, bytes]:
    """The dialect, and the text tidied so that a strict parser can read it."""
    separator = request.separator or _find_separator(data[:_HEAD_BYTES], request)
    tidied = _tidy(data, separator)
    if b'"' not in data or _quotes_pair_up(tidied, separator):
        return Dialect(separator), tidied
    if separator == "\t":  # many programs write tabs with no quoting, so a quote is only text
        return Dialect(separator, quoted=False), data
    row = 1
    try:
        for _ in Dialect(separator).parse(_lines(tidied), strict=True):
            row += 1
    except csv.Error:
        pass
    raise InputError(
        f"Row {row} has a quotation mark that opens a field and does not close it at its end. "
        'Quote the whole field, and write a mark inside it twice ("").'
    )


def _find_separator(start: bytes, request: Request) -> str:
    if declared := re.match(rb'"?sep=([ -~\t])"?\n', start):  # Excel's convention
        return declared[1].decode()
    heads = {}
    for separator in SEPARATORS:
        heads[separator] = Dialect(separator).head(_tidy(start, separator))
        if named_row(heads[separator], request) is not None:
            return separator
    scores = {separator: _score(rows) for separator, rows in heads.items()}
    if any(digits for separator, (digits, _) in scores.items() if separator != " "):
        del scores[" "]
    return max(scores, key=lambda separator: scores[separator])


def _score(rows: Rows) -> tuple[int, int]:
    """The digits that stand in fields of their own, and the rows that are cut at all."""
    cut = [row for row in rows if len(row) > 1]
    if 2 * len(cut) < sum(1 for row in rows if row):
        return 0, 0
    numbers = "".join(cell for row in cut for cell in row if is_number(cell))
    return sum(map(str.isalnum, numbers)), len(cut)


def _tidy(data: bytes, separator: str) -> bytes:
    """Shrink runs of blanks that separate, and drop blanks around a quoted field."""
    if separator == " ":
        if b'"' in data:
            runs = rb"(?<![^ \t\n])(" + _QUOTED + rb")|[ \t]+"
            data = re.sub(runs, lambda found: found[1] or b" ", data)
        else:
            data = data.replace(b"\t", b" ")
            while b"  " in data:
                data = data.replace(b"  ", b" ")
        return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").removeprefix(b" ")
    if b'"' in data and (b' "' in data or b'" ' in data):
        inside = b"[^\n" + re.escape(separator.encode()) + b"]"
        return re.sub(b"(?<!%b) *(%b) *(?!%b)" % (inside, _QUOTED, inside), rb"\1", data)
    return data


def _quotes_pair_up(data: bytes, separator: str) -> bool:
    """Parsers let a stray quote swallow the rows after it, without a word."""
    end = rf"\n\x{ord(separator):02x}"
    field = f'(?:{_QUOTED.decode()}|[^"{end}][^{end}]*|)'
    whole = pa.array([data], pa.large_binary())
    return bool(pc.match_substring_regex(whole, rf"\A(?:{field}[{end}])*\z")[0].as_py())


def _lines(data: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="")
