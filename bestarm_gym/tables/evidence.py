"""Whether the data itself supports its best arm. The environment takes that arm as the truth."""

import numpy as np

from bestarm_gym.tables.grid import counted, quoted
from bestarm_gym.tables.table import Table

FEW_OBSERVATIONS = 30
_Z = 1.96  # two-sided 95%


def doubts(table: Table) -> list[str]:
    """A warning if the best arm has few observations, and one if its lead may be chance."""
    means, labels, sizes = table.arms.means, table.labels, table.observations
    if sizes is None:
        return []
    best = int(means.argmax())
    found = []
    if sizes[best] < FEW_OBSERVATIONS:
        found.append(
            f"The best arm, {quoted(labels[best])}, rests on only "
            f"{counted(int(sizes[best]), 'observation')}."
        )
    squared_errors = table.arms.noise.deviations(means) ** 2 / np.maximum(sizes - 1, 1)
    close = means[best] - means <= _Z * np.sqrt(squared_errors[best] + squared_errors)
    close[best] = False
    if close.any():
        nearest = labels[int(np.where(close, means, -np.inf).argmax())]
        others = f" and {counted(int(close.sum()) - 1, 'other arm')}" if close.sum() > 1 else ""
        found.append(
            f"The lead of {quoted(labels[best])} over {quoted(nearest)}{others} is within the "
            f"data's own noise ({_Z} standard errors), so new data may have another winner."
        )
    return found
