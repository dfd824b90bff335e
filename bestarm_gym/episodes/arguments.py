"""Making a task from an environment's name and the arguments that a user gave."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bestarm_gym.episodes import catalog
from bestarm_gym.episodes.settings import SETTINGS, Settings
from bestarm_gym.episodes.task import FINEST, Task
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.instances import Family, Gaussian


def make_task(env: object, arguments: Mapping[str, Any], *, allow_tie: bool = False) -> Task:
    """Make the task that a user describes.

    Args:
        env: An environment's id or short name, or a user's family.
        arguments: The family's own arguments, and the shared ones.
        allow_tie: Whether to accept arms that no agent could tell apart, so as to describe them.
    """
    env_id = catalog.env_id(env)
    name, defaults, _ = catalog.VERSIONS[env_id]
    arguments = {**catalog.task_arguments(env_id), **arguments}
    if catalog.is_family(env):
        if "family" in arguments:
            raise InputError("The family is given twice. Leave out the argument family.")
        arguments = {"family": env, **arguments}
    own, settings = split_arguments(name, arguments)
    family = catalog.builder(name)(**own)
    if _is_auto({**defaults, **arguments}.get("offset")) and "best_mean" not in own:
        settings = replace(settings, offset=_automatic_offset(family))
    task = Task(env_id, family, settings, dict(arguments))
    if not allow_tie:
        task.check_no_tie()
    return task


def split_arguments(name: str, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], Settings]:
    """Return a family's own arguments, and the shared ones. A user's family may take both."""
    own_keys = catalog.own_arguments(name, arguments)
    for key in arguments:
        checks.choice(f"argument of {catalog.IDS[name]}", key, [*own_keys, *SETTINGS])
    own = {key: value for key, value in arguments.items() if key in own_keys}
    shared = {key: value for key, value in arguments.items() if key in SETTINGS}
    if _is_auto(shared.get("offset")):  # it depends on the family, so `make_task` sets it
        del shared["offset"]
    return own, Settings(**shared)


def _is_auto(offset: object) -> bool:
    return isinstance(offset, str) and offset == "auto"


def _automatic_offset(family: Family) -> float:
    """Choose an offset so wide that an agent gains nothing by assuming where the means lie."""
    noise = family.noise
    arms = family.example
    if not isinstance(noise, Gaussian) or not arms.feedback.allows_offset:
        return 0.0
    scale = max(2 * noise.sigma, float(np.ptp(arms.means)))
    return min(10 * scale, FINEST * noise.sigma)
