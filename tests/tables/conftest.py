import itertools

import pytest

from bestarm_gym.tables import read_table


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read a table from text, from bytes, or from a function that saves it."""
    folder, serial = tmp_path_factory.mktemp("tables"), itertools.count()

    def read(content, suffix=".csv", **arguments):
        path = folder / f"table{next(serial)}{suffix}"
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **arguments)

    return read


@pytest.fixture(scope="session")
def means():
    """A table's means by label, in its own units."""
    return lambda table: dict(
        zip(table.labels, map(table.in_own_units, table.arms.means), strict=True)
    )
