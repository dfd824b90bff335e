"""Share the work on a long table between cores. NumPy and Arrow let threads run side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")

ROWS_A_CORE = 500_000
_MOST_CORES = 4  # each may keep its own copy of every label


def in_parts(work: Callable[[range], T], items: int, rows: int) -> list[T]:
    """The work's results on consecutive parts of `range(items)`, which hold `rows` rows in all."""
    cores = min(pa.cpu_count(), _MOST_CORES, rows // ROWS_A_CORE, items)
    if cores < 2:
        return [work(range(items))]
    edges = (items * part // cores for part in range(cores + 1))
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(work, (range(*ends) for ends in pairwise(edges))))
