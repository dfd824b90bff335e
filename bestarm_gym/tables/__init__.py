"""Tables of real results as arms.

A format's reader reduces a file to a `Grid` of uninterpreted cells; `long` or `wide` reads labels
and numbers from the grid, as the `Request` says, and returns a `Table`.
"""

from bestarm_gym.tables.reading import read_frame, read_table
from bestarm_gym.tables.suggestions import ColumnsNeeded
from bestarm_gym.tables.table import Table

__all__ = ["ColumnsNeeded", "Table", "read_frame", "read_table"]
