"""A column of dates or times is recognised here, and read as the day of each row."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bestarm_gym.tables.cells import words
from bestarm_gym.tables.cells.labels import Labels, labels_of
from bestarm_gym.tables.grid import Cells, Grid, as_text

_WEEKDAY = r"(?:[^\W\d]{2,10}\.?,? )?"
_MONTH = r"(?:jan|feb|m[aäáé]r|a[pbv]r|ma[yi]|ju[nli]|a[uog]|sep|o[ck]t|nov|d[eéi][cz])[^\W\d]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE_FORMS = (
    r"(?:19|20)\d\d[-/.年]\d\d?[-/.月]\d\d?日?",  # 2026-03-08
    r"\d\d?[-/.] ?\d\d?[-/.] ?(?:19|20)\d\d",  # 8.3.2026
    r"\d\d?/\d\d?/\d\d",  # 3/8/26
    r"[0-3]\d[-.][0-3]\d[-.]\d\d",  # 08.03.26, but not the version 1.2.10
    rf"{_MONTH} {_DAY},? \d{{4}}",  # Mar 8, 2026
    rf"{_DAY}\.?[-/ ]{_MONTH}[-/ ]\d\d(?:\d\d)?",  # 8-Mar-26
)
_DATE = re.compile(rf"{_WEEKDAY}(?:{'|'.join(_DATE_FORMS)})(?:$|[T ,:])", re.IGNORECASE)

# The short forms allow no other words, or "Decoy 2" and "May 5 sale" would be dates.
_EXACT_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_EXACT_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sept?|september|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_SHORT_FORMS = (
    r"20\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])",  # 20260308
    rf"{_EXACT_MONTH}[- ] ?{_DAY}",  # Mar 8
    rf"{_DAY}[- ]?{_EXACT_MONTH}(?:\d{{4}})?",  # 8-Mar and 08MAR2026
)
_TIME_OF_DAY = r"(?:[T:]|,? +(?:at )?)\d\d?:\d\d.*$"
_SHORT_DATE = re.compile(rf"(?i){_EXACT_WEEKDAY}(?:{'|'.join(_SHORT_FORMS)})(?:{_TIME_OF_DAY})?")

# A spreadsheet counts days from 1900, and writes the time of day as a fraction.
_SERIAL = re.compile(r"[3-5]\d{4}(?:[.,]\d+)?")
_SERIAL_NAME = re.compile(r"(?i)^(date|time.?stamp|when)|[\W_](date|at)$")
_UNIX_TIME = re.compile(r"[1-3]\d{9}(?:\d{3}){0,3}(?:\.\d+)?|[1-3](?:\.\d+)?e\+(?:0?9|12|15|18)")


def read_days(grid: Grid, column: int) -> Labels | None:
    """Label each row by its day, or return None if the column holds no dates or times.

    A date stays as it was written, so nothing has to guess whether 3/8 is in March.
    """
    name = grid.names[column]
    top = grid.top_cells(column)
    if not top:
        return None
    has_unix_times = words.TIME.search(name) and _mostly_match(_UNIX_TIME.fullmatch, top)
    has_serials = _SERIAL_NAME.search(name) and _mostly_match(_SERIAL.fullmatch, top)
    has_dates = words.DAY.fullmatch(name) or _mostly_match(_is_date, top)
    if not (has_unix_times or has_serials or has_dates):
        return None
    text = pc.utf8_trim_whitespace(as_text(grid.label_cells(column)))
    if has_unix_times:
        return labels_of(_days_of_unix_times(text))
    if has_serials:
        return labels_of(pc.replace_substring_regex(text, r"[.,]\d+$", ""))
    return labels_of(pc.replace_substring_regex(text, _TIME_OF_DAY, ""))


def _is_date(cell: str) -> bool:
    return bool(_DATE.match(cell) or _SHORT_DATE.fullmatch(cell))


def _mostly_match(matches: Callable[[str], object], cells: list[str]) -> bool:
    """Tell whether half of the cells match. Rows of totals account for others."""
    return 2 * sum(1 for cell in cells if matches(cell)) >= len(cells)


def _days_of_unix_times(text: Cells) -> Cells:
    """Convert seconds, or thousandths, millionths or billionths of them, to days in UTC."""
    is_time = pc.match_substring_regex(text, f"^(?:{_UNIX_TIME.pattern})$")
    times = pc.if_else(is_time, text, "1e9").cast(pa.float64()).to_numpy()
    units_per_second = 1000.0 ** (np.log10(times) // 3 - 3)
    days = (times / units_per_second // 86_400).astype(np.int32)
    return pc.if_else(is_time, pa.array(days, pa.date32()).cast(pa.string()), text)
