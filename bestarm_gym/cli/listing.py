"""`bestarm list`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from bestarm_gym import catalog
from bestarm_gym.checks import InputError
from bestarm_gym.cli import output
from bestarm_gym.declaration import declaration_of
from bestarm_gym.harness.lookup import agent_names, find, option_defaults, written
from bestarm_gym.settings import Settings


def list_all() -> None:
    """Show the environments and the agents."""
    output.print_table(("environment", "id", "what", "arguments"), map(_environment, catalog.IDS))
    print(f"\nAll take: {_pairs(asdict(Settings()))}\n")
    output.print_table(("agent", "setting", "what", "options"), map(_agent, agent_names()))


def _environment(name: str) -> tuple[str, ...]:
    builder = catalog.builder(name)
    defaults = {key: entry.default for key, entry in inspect.signature(builder).parameters.items()}
    return name, catalog.IDS[name], _summary(builder), _pairs(defaults)


def _agent(name: str) -> tuple[str, ...]:
    try:
        function = find(name)
    except InputError as error:  # one broken package must not hide the rest
        return name, "", str(error), ""
    setting = declaration_of(function).setting or "either"
    return name, setting, _summary(function), _pairs(option_defaults(function))


def _summary(function: Callable[..., Any]) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


def _pairs(defaults: Mapping[str, Any]) -> str:
    unset = (None, inspect.Parameter.empty)
    return " ".join(
        key if any(value is mark for mark in unset) else f"{key}={written(value)}"
        for key, value in defaults.items()
    )
