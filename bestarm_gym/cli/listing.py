"""The command `bestarm list`."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Annotated, Any

import typer

from bestarm_gym.display.escaping import for_terminal, lines_for_terminal
from bestarm_gym.display.tables import table_of
from bestarm_gym.episodes import catalog
from bestarm_gym.episodes.settings import Settings
from bestarm_gym.harness.lookup import agent_names, find, option_defaults
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.inputs.notation import written
from bestarm_gym.instances.families.users import arguments_of, family_function, offered_families
from bestarm_gym.protocol.declaration import FIXED_BUDGET, FIXED_CONFIDENCE, declaration_of
from bestarm_gym.protocol.messages import Problem

_WIDTH = 80
_INDENT = 22
_BEST_ARM_GROUPS = {
    FIXED_CONFIDENCE: "best arm, given δ",
    FIXED_BUDGET: "best arm, a budget",
    None: "best arm, either",
}
_FIRST_GROUPS = (*_BEST_ARM_GROUPS.values(), "linear arms", "shared items")


def list_all(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="An environment, an agent or a suite to describe."),
    ] = None,
) -> None:
    """List the environments, agents and suites, or describe one of them."""
    from bestarm_gym.studies.definitions import SUITES

    if name is None:
        _show_overview(SUITES)
    elif name in SUITES:
        _show_suite(name)
    elif name in agent_names():
        _show_agent(name)
    elif name in offered_families():
        function = family_function(name)
        _show_environment(f"{name} ({offered_families()[name]})", function, arguments_of(function))
    elif catalog.is_family(name):
        raise InputError(
            f"`bestarm list` describes only what is installed, and {checks.shown(name)} names a "
            "function of yours. Give an agent to `bestarm evaluate`, or a family to `describe`."
        )
    else:
        _show_id(_env_id(name, [*SUITES, *agent_names()]))


def _show_overview(suites: Iterable[str]) -> None:
    print("Environments")
    _row("families", ", ".join([*catalog.IDS, *sorted(offered_families())]))
    _row("training tasks", ", ".join(one.removeprefix("BestArm/") for one in catalog.TASKS))
    print("Agents")
    for group, names in _agents_by_group().items():
        _row(group, ", ".join(names))
    print("Suites")
    _row("for bestarm run", ", ".join(suites))
    print("\nFor the rule and the arguments of any of these: bestarm list NAME")


def _agents_by_group() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {group: [] for group in _FIRST_GROUPS}
    for name in agent_names():
        try:
            own_groups = _groups_of(find(name))
        except InputError:  # one broken package must not hide the rest
            own_groups = ["cannot be loaded"]
        for group in own_groups:
            groups.setdefault(group, []).append(name)
    return groups


def _groups_of(function: Callable[..., Any]) -> list[str]:
    """Name the rows of the overview in which an agent stands."""
    declared = declaration_of(function)
    if _needs_features(function):
        return ["linear arms"]
    groups = ["shared items"] if "items" in declared.noises else []
    if set(declared.noises) == {"items"}:
        return groups
    for question in declared.questions:
        if question == "best":
            groups.append(_BEST_ARM_GROUPS[declared.setting])
        else:
            groups.append(f"question={question}")
    return groups


def _show_agent(name: str) -> None:
    function = find(name)
    _show_heading(f"{name}, an agent", inspect.getdoc(function))
    for key, value in _what_it_serves(function).items():
        _row(key, value)
    _row("Options", _pairs(option_defaults(function)))


def _show_suite(name: str) -> None:
    from bestarm_gym.studies.definitions import read_definition
    from bestarm_gym.studies.study import make_study

    study = make_study(read_definition(name), {})
    _show_heading(f"{name}, a suite", study.description)
    _row("Agents", "; ".join(str(agent.name) for agent in study.agents))
    _row("Environments", "; ".join(environment.name for environment in study.environments))
    _row("To run it", f"bestarm run {name}")


def _env_id(name: str, other_names: list[str]) -> str:
    """Find the id that a name means. If there is none, suggest the nearest name of any kind."""
    try:
        return catalog.env_id(name)
    except InputError:
        names = [*catalog.IDS, *catalog.VERSIONS, *offered_families(), *other_names]
        raise InputError(
            f"No environment, agent or suite is called {checks.shown(name)}. "
            f"{checks.did_you_mean(name, names)}`bestarm list` shows them all."
        ) from None


def _show_id(env_id: str) -> None:
    version = catalog.VERSIONS[env_id]
    builder = catalog.builder(version.name)
    entries = inspect.signature(builder).parameters.values()
    own = {one.name: one.default for one in entries if one.kind is not one.VAR_KEYWORD}
    _show_environment(f"{version.name} ({env_id})", builder, own, version.defaults)


def _show_environment(
    title: str,
    function: Callable[..., Any],
    own: Mapping[str, Any],
    set_by_id: Mapping[str, Any] = {},
) -> None:
    _show_heading(f"{title}, an environment", inspect.getdoc(function))
    for row, defaults in (("Its own arguments", own), ("Shared arguments", asdict(Settings()))):
        _row(row, _pairs({key: set_by_id.get(key, value) for key, value in defaults.items()}))


def agents_as_markdown() -> str:
    """Write the docs' table of what each agent serves."""
    from bestarm_gym.reports.markup import markdown_grid

    rows = [{"Agent": name, **_what_it_serves(find(name))} for name in agent_names()]
    return markdown_grid(table_of("", "", rows))


def _what_it_serves(function: Callable[..., Any]) -> dict[str, str]:
    declared = declaration_of(function)
    return {
        "Setting": declared.setting or "either setting",
        "Questions": ", ".join(declared.questions),
        "Noises": ", ".join(declared.noises),
        "Features": "needed" if _needs_features(function) else "",
    }


def _needs_features(function: Callable[..., Any]) -> bool:
    declared = declaration_of(function)
    # What an agent needs may depend on the problem, so it is asked about a plain one.
    plain = Problem(n_arms=2, budget=100 if declared.setting == FIXED_BUDGET else None, sigma=0.5)
    return "features" in declared.knowledge_for(plain, option_defaults(function))


def _show_heading(title: str, description: str | None) -> None:
    print(f"{for_terminal(title)}\n")
    if description:
        print(f"{lines_for_terminal(description)}\n")


def _row(title: str, text: str) -> None:
    """Print a title, with its text wrapped beside it. A row with no text is left out."""
    lines = textwrap.wrap(
        for_terminal(text),
        _WIDTH,
        initial_indent=f"  {for_terminal(title)}  ".ljust(_INDENT),
        subsequent_indent=" " * _INDENT,
        break_on_hyphens=False,
        break_long_words=False,
    )
    for line in lines:
        print(line)


def _pairs(defaults: Mapping[str, Any]) -> str:
    """Write each argument as `key=default`, or as its key alone if it has no default to show."""
    words = []
    for key, value in defaults.items():
        text = "" if value is None or value is inspect.Parameter.empty else written(value)
        words.append(f"{key}={text}" if text else key)
    return " ".join(words)
