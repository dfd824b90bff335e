"""A DataFrame becomes an environment here, since `gym.make` takes only plain JSON."""

import warnings
from typing import Any

from bestarm_gym.envs.env import BestArmEnv
from bestarm_gym.episodes.arguments import split_arguments
from bestarm_gym.episodes.task import Task


def table_env(frame: Any, *, render_mode: str | None = None, **arguments: Any) -> BestArmEnv:
    """Make `BestArm/Table-v0` from a DataFrame in place of a file.

    Args:
        frame: A DataFrame of pandas, Polars or any library with the Arrow interface.
        render_mode: As for any Gymnasium environment.
        **arguments: Those of `BestArm/Table-v0`: which columns to use, and settings such as
            `delta` or `budget`.

    Returns:
        The environment, which `evaluate` and `play` also accept.

    Example:
        >>> import pandas as pd
        >>> from bestarm_gym import evaluate
        >>> pages = pd.DataFrame({"page": ["old", "new"], "sales": [31, 42], "visits": 500})
        >>> env = table_env(pages, arm="page", successes="sales", trials="visits", budget=9000)
        >>> evaluate("uniform", env, episodes=10, jobs=1).mean_pulls
        9000.0
    """
    # These load pandas, which `import bestarm_gym` should not wait for.
    from bestarm_gym.tables import read_frame
    from bestarm_gym.tables.family import table_family

    table_arguments, settings = split_arguments("table", arguments)
    table = read_frame(frame, **table_arguments)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    task = Task("BestArm/Table-v0", table_family(table), settings, arguments)
    task.check_no_tie()
    return BestArmEnv(task, render_mode)
