"""A study's environments: an entry of its file, written out as one for each point of its grid."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from bestarm_gym.display.numbers import counted
from bestarm_gym.episodes import catalog
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.settings import SETTINGS
from bestarm_gym.episodes.task import Task
from bestarm_gym.harness.evaluation import check_run
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.inputs.notation import typed_path, written
from bestarm_gym.studies.definitions import KEYS, checked_name, in_folder, located
from bestarm_gym.studies.store.values import to_json, without_addresses
from bestarm_gym.studies.sweeps import Axes, read_grid, sweep

_LIST_ARGUMENTS = ("means", "arm", "ignore", "checkpoints", "costs", "limits", "covariance")
_CAPS = ("budget", "max_rounds", "max_steps", "max_pulls")
_LONGEST_LIST_IN_A_NAME = 8
_MOST_ARMS_KEPT = 1000


@dataclass(eq=False)
class Environment:
    """One environment of a study."""

    name: str
    env: str
    """The id. A user's family stands among the arguments."""
    names_its_version: bool
    """Whether the study gave the id's version, and not only a short name."""
    arguments: Mapping[str, Any]
    """The arguments as written, the swept ones included."""
    swept: tuple[str, ...]
    episodes: int
    folder: Path
    """Where its relative paths start."""
    place: str
    """Where it was written, for error messages."""
    stored_defaults: Mapping[str, Any] = field(default_factory=dict)
    """The defaults that the study began with, where today's differ."""
    _kept_task: Task | None = field(default=None, init=False, repr=False)

    @property
    def task(self) -> Task:
        """The task. A large one that reads no file is made anew each time, to save memory."""
        task = self._kept_task or _make_task(self)
        family = task.family
        if family.n_arms <= _MOST_ARMS_KEPT or family.fingerprint or task.users_code:
            self._kept_task = task
        return task


def read_environments(
    entry: Any, shared_grid: Axes, folder: Path, place: str, episodes: int
) -> Iterator[Environment]:
    """Yield an environment for each point of an entry's grid.

    Args:
        entry: One of a study's `environments`: a table of keys, or only the value of `env`.
        shared_grid: The grid of the whole study.
        folder: Where relative paths start.
        place: Where the entry was written, for error messages.
        episodes: The number of episodes, unless the entry has its own.
    """
    fixed = dict(entry) if isinstance(entry, Mapping) else {"env": entry}
    if "env" not in fixed:
        raise InputError(f'env is missing. Add env = "alpha", or one of: {", ".join(catalog.IDS)}.')
    env = fixed.pop("env")
    with located("env"):
        env_id = catalog.env_id(env)
    is_family = catalog.is_family(env)
    own_name = checked_name(fixed.pop("name")) if "name" in fixed else None
    episodes, _, _ = check_run(fixed.pop("episodes", episodes), 0, None)
    grid = read_grid(fixed.pop("grid", {}))
    for key in fixed:
        if key in KEYS:
            raise InputError(f"{key} is a key of the whole study. Move it above the first [table].")
    if is_family and "family" in {*fixed, *grid, *shared_grid}:
        raise InputError("The family is given twice. Leave out the key family.")

    is_task = env_id in catalog.TASKS
    if own_name:
        stem = own_name
    elif is_family:
        stem = briefly(env)
    elif is_task:
        stem = env_id.removeprefix("BestArm/")
    else:
        stem = catalog.short_name(env_id)
    for point in sweep(fixed, grid, shared_grid):
        arguments = {key: _argument(env_id, key, value) for key, value in (fixed | point).items()}
        in_name = point if own_name else arguments
        name = " ".join([stem, *(f"{key}={briefly(arguments[key])}" for key in in_name)])
        if is_family:
            arguments = {"family": env, **arguments}
        yield Environment(
            name=name,
            env=env_id,
            names_its_version=is_family or is_task or bool(re.search(r"-v\d+$", env)),
            arguments=arguments,
            swept=tuple(point),
            episodes=episodes,
            folder=folder,
            place=place,
        )


def copies_note(environments: Iterable[Environment]) -> list[str]:
    """Return a warning where many short environments seem to stand for one random problem."""
    groups: Counter[tuple[str, int, str]] = Counter()
    for environment in environments:
        settings = repr([environment.arguments.get(key) for key in ("n_arms", *SETTINGS)])
        groups[environment.env, environment.episodes, settings] += 1
    for (env_id, episodes, _), copies in groups.items():
        if copies >= 10 * episodes:
            return [
                f"The study has {copies:,} {catalog.short_name(env_id)} environments with the same "
                f"settings and {counted(episodes, 'episode')} each. Episode i has the same noise "
                "in all of them, so an average over them is far less certain than it looks. To "
                'draw a new problem for each episode, write a family: env = "file.py:function".'
            ]
    return []


def briefly(value: Any) -> str:
    """Write a value as part of a name, which must be the same in every run and every release."""
    if isinstance(value, np.ndarray | range):
        value = np.asarray(value).tolist()
    if isinstance(value, list):
        entries = _flattened(value)
        if len(entries) > _LONGEST_LIST_IN_A_NAME:
            return f"{written(entries[:3])},…({_hash_parts([_digest(value)]).hex()[:6]})"
    if callable(value):
        function = getattr(value, "func", value)
        return getattr(function, "__name__", type(value).__name__)
    return without_addresses(written(value))


def _flattened(value: Any) -> list[Any]:
    if not isinstance(value, list):
        return [value]
    return [entry for part in value for entry in _flattened(part)]


def _digest(value: Any) -> bytes:
    """Stored names hold this digest, so it must never change."""
    if isinstance(value, list | tuple):
        return _hash_parts([type(value).__name__.encode(), *map(_digest, value)])
    if type(value) in (type(None), bool, int, float, str):
        return repr(value).encode()
    return to_json(value).encode()


def _hash_parts(parts: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return digest.digest()


def _argument(env_id: str, key: str, value: Any) -> Any:
    if key in _CAPS and isinstance(value, str) and value == "none":  # TOML has no null
        return None
    if env_id == catalog.IDS["family"] and key not in SETTINGS:
        return value  # the user's function gets just what the user gave
    return _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [_plain(part) for part in value]
    return value


@lru_cache(maxsize=1)
def _make_task(environment: Environment) -> Task:
    arguments = {**environment.stored_defaults, **environment.arguments}
    family = arguments.get("family")
    path = arguments.get("path")
    if isinstance(family, str):
        arguments["family"] = in_folder(family, environment.folder)
    elif family is None and isinstance(path, str) and "://" not in path:
        arguments["path"] = environment.folder / typed_path(path)
    if isinstance(arguments.get("question"), str):
        arguments["question"] = in_folder(arguments["question"], environment.folder)
    with located(environment.place):
        try:
            return make_task(environment.env, arguments)
        except InputError as error:
            key = _list_for_one_value(environment.env, arguments)
            if key:
                raise InputError(f"{error} To sweep {key}, put its list in grid.") from None
            raise


def _list_for_one_value(env_id: str, arguments: Mapping[str, Any]) -> str | None:
    """Find the argument whose list is the mistake, since its first entry alone would do."""
    for key, value in arguments.items():
        if isinstance(value, list) and value and key not in _LIST_ARGUMENTS:
            with suppress(InputError):
                make_task(env_id, {**arguments, key: value[0]})
                return key
    return None
