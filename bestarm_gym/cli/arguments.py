"""Reading `ENV key=value ...` and `NAME,key=value,...`, and the options that commands share."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

from bestarm_gym import catalog
from bestarm_gym.checks import InputError, shown
from bestarm_gym.settings import SETTINGS

Env = Annotated[
    str, typer.Argument(metavar="ENV", help="An id or a short name, from `bestarm list`.")
]
Pairs = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Its arguments. A list is written 0.5,0.45."),
]
Agents = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        metavar="NAME[,KEY=VALUE...]",
        help="A name, file.py:function, module:function or policy.zip. Repeat it for more.",
    ),
]
Seed = Annotated[int, typer.Option(help="Episode i depends on the seed and i alone.")]
Jobs = Annotated[int, typer.Option(help="Processes to use; -1 for one a core.")]
Timeout = Annotated[float | None, typer.Option(help="Seconds an episode.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_PARSED_TABLE_ARGUMENTS = ("sigma", "minimize", "header")


def env_arguments(env: str, pairs: Sequence[str] | None) -> dict[str, Any]:
    """A table's path and column names stay text: a column may be called `1` or `a,b`."""
    texts = _split_pairs(pairs or ())
    if catalog.short_name(env) != "table":
        return {key: parse_value(text) for key, text in texts.items()}
    parsed = (*SETTINGS, *_PARSED_TABLE_ARGUMENTS)
    return {key: parse_value(text) if key in parsed else text for key, text in texts.items()}


def agent_and_options(spec: str) -> tuple[str, dict[str, Any]]:
    """`prism,calibrate=false` gives ("prism", {"calibrate": False})."""
    name, *pieces = spec.split(",")
    groups = [name]
    for piece in pieces:
        if "=" in piece:
            groups.append(piece)
        else:  # more of a list, or of a path with a comma in it
            groups[-1] += f",{piece}"
    return groups[0], {key: parse_value(text) for key, text in _split_pairs(groups[1:]).items()}


def parse_value(text: str) -> Any:
    text = text.strip()
    if "," in text or text.startswith("["):
        parts = text.removeprefix("[").removesuffix("]").removesuffix(",").split(",")
        return [_parse_scalar(part.strip()) for part in parts]
    return _parse_scalar(text)


def _parse_scalar(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def _split_pairs(pairs: Iterable[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not key or not equals:
            raise InputError(f"Expected KEY=VALUE, with no space around =, but got {shown(pair)}.")
        if key in texts:
            raise InputError(f"{key} is given twice.")
        texts[key] = text
    return texts
