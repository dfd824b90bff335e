"""`bestarm live`: a real experiment, from a shell."""

import csv
import io
import re
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bestarm_gym.cli import arguments, output
from bestarm_gym.display.escaping import for_spreadsheet, for_terminal
from bestarm_gym.display.numbers import counted, percent
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.inputs.notation import parse_value, split_pairs, typed_path

if TYPE_CHECKING:
    from bestarm_gym.live.experiment import Experiment
    from bestarm_gym.live.status import Status

live = typer.Typer(
    help="Run a real experiment, such as an A/B test, batch by batch.\n\n"
    "Start it once. Then ask how to split the next batch, and tell it the results, until the "
    "answer is certain.",
    rich_markup_mode=None,
)

File = Annotated[str, typer.Argument(metavar="FILE", help="The experiment's file.")]

Agent = Annotated[
    str | None,
    typer.Option(
        metavar="NAME[,KEY=VALUE...]",
        help="Let this agent choose the batches. An agent from your own file must be named again "
        "in every command.",
    ),
]

_SETTINGS = (
    *("bounds", "sigma", "delta", "epsilon", "budget", "minimize"),
    *("k", "control", "margin", "noise", "seed"),
)
_MAY_GROW = ("bounds", "sigma", "budget")
_TELL_OPTIONS = ("again", "replace", "cumulative", "skip_missing", "frame", "rewards", "self")


def _pairs(text: str) -> Any:
    return typer.Argument(metavar="KEY=VALUE...", help=text, show_default=False)


@live.callback(invoke_without_command=True)
def _top(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        print(context.get_help())


@live.command()
def start(
    file: File,
    pairs: Annotated[
        list[str] | None, _pairs(f"The arms, as in arms=A,B,C, and any of {', '.join(_SETTINGS)}.")
    ] = None,
    agent: Agent = None,
    as_json: arguments.Json = False,
) -> None:
    """Start an experiment in a new file.

    For example: bestarm live start test.jsonl arms=old,new bounds=0,1 delta=0.05 epsilon=0.001

    bounds is the range of one reward, and delta is the chance of a wrong answer that you accept.
    An arm within epsilon of the best counts as a right answer.
    """
    from bestarm_gym.live.journal import Journal

    texts = split_pairs(pairs or ())
    for key in texts:
        checks.choice("argument of an experiment", key, ("arms", *_SETTINGS, "agent"))
    if "arms" not in texts:
        raise InputError("Name the arms, as in arms=A,B,C.")
    if Journal(file).exists():
        raise InputError(f"{file} is there already, and was left as it is. Name a new file.")
    arms = next(csv.reader([texts.pop("arms").replace("\n", " ")], skipinitialspace=True))
    agent = texts.pop("agent", agent)
    control = texts.pop("control", None)
    settings = {key: parse_value(text) for key, text in texts.items()}
    experiment = _opened(file, arms=arms, agent=agent, control=control, **settings)
    if as_json:
        output.print_json(experiment.status().to_dict())
        return
    option = f"--agent {_quoted(agent)}" if agent else "--pulls N"
    print(f"Started, with {len(arms):,} arms. Next: bestarm live ask {_quoted(file)} {option}")


@live.command()
def ask(
    file: File,
    pulls: Annotated[
        int | None,
        arguments.count_option("The size of the batch. By default, the same as the last."),
    ] = None,
    agent: Agent = None,
    as_json: arguments.Json = False,
) -> None:
    """Print how many pulls each arm should get in the next batch."""
    experiment = _opened(file, agent=agent)
    with redirect_stdout(sys.stderr):  # an agent may print
        plan = experiment.ask(pulls)
        if not plan:
            output.note(f"There is nothing more to run. {experiment.status().verdict}")
    if as_json:
        output.print_json(plan)
    elif total := sum(plan.values()):
        rows = [(arm, f"{times:,}", percent(times / total)) for arm, times in plan.items()]
        output.print_table(("arm", "pulls", "share"), rows, right=("pulls", "share"))


@live.command()
def tell(
    file: File,
    pairs: Annotated[
        list[str] | None,
        _pairs(
            "The table, as in path=day.csv, and the names of its columns. batch= is the column "
            "of the batches, and batch_name= names the whole table as one batch. bounds=, sigma= "
            "and budget= widen those of the experiment."
        ),
    ] = None,
    cumulative: Annotated[
        bool | None,
        typer.Option(
            "--cumulative/--no-cumulative", help="Say whether the rows are running totals."
        ),
    ] = None,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Overwrite batches that were told before with these figures."
        ),
    ] = False,
    again: Annotated[
        bool,
        typer.Option("--again", help="Accept results that look like a repeat of earlier ones."),
    ] = False,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Leave out rewards that are empty or NaN.")
    ] = False,
    agent: Agent = None,
    as_json: arguments.Json = False,
) -> None:
    """Add a table of new results. They need not match what `ask` suggested.

    For example: bestarm live tell test.jsonl path=day.csv arm=page successes=sales trials=visits
    """
    for word in pairs or ():
        if "=" not in word and typed_path(word).is_file():
            raise InputError(f"Write the table as path={word}.")
    columns = split_pairs(pairs or ())
    if "path" not in columns:
        raise InputError("Name the table of results, as in path=day.csv.")
    for key in columns:
        if key in _TELL_OPTIONS:
            raise InputError(f"{key}= is no argument of a table. The options are in --help.")
    table = columns.pop("path")
    settings = {key: parse_value(columns.pop(key)) for key in _MAY_GROW if key in columns}
    experiment = _opened(file, agent=agent, **settings)
    flags = {"again": again, "replace": replace, "skip_missing": skip_missing}
    arguments_of_tell: dict[str, Any] = {"cumulative": cumulative, **flags, **columns}
    with redirect_stdout(sys.stderr):
        before = experiment.status().pulls
        after = experiment.tell(table, **arguments_of_tell)
    output.note(f"Took {counted(after.pulls - before, 'new result')} from {table}.")
    _show(after, as_json)


@live.command()
def status(file: File, agent: Agent = None, as_json: arguments.Json = False) -> None:
    """Print who leads, who is out, and whether that is certain."""
    with redirect_stdout(sys.stderr):
        standing = _opened(file, agent=agent).status()
    _show(standing, as_json)


@live.command()
def undo(file: File) -> None:
    """Remove the results of the last `tell`."""
    rows = _opened(file).undo()
    results = counted(int(rows["pulls"].sum()), "result")
    source = rows["file"][0] or "a DataFrame"
    print(for_terminal(f"Took back {results} from {source}, told at {rows['time'][0]}."))


@live.command()
def history(
    file: File,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write to this file instead.")
    ] = None,
) -> None:
    """Print the results that were told, as CSV."""
    from bestarm_gym.live.journal import is_experiment

    rows = _opened(file).history()
    if out and is_experiment(typed_path(out)):
        raise InputError(f"--out would write over the experiment in {out}. Name another file.")
    for column in rows.columns.intersection(["arm", "batch", "file", "error"]):
        rows[column] = rows[column].map(for_spreadsheet, na_action="ignore")
        if out is None and sys.stdout.isatty():
            rows[column] = rows[column].map(for_terminal, na_action="ignore")
    # A file must not depend on the console that the command ran in.
    if out is None and not sys.stdout.isatty() and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    rows.to_csv(typed_path(out) if out else sys.stdout, index=False, lineterminator="\n")


def _opened(file: str, **settings: Any) -> "Experiment":
    from bestarm_gym.live.experiment import Experiment

    with redirect_stdout(sys.stderr):
        return Experiment(file, **settings)


def _show(standing: "Status", as_json: bool) -> None:
    if as_json:
        output.print_json(standing.to_dict())
    else:
        print(standing)


def _quoted(word: str) -> str:
    """Quote a word for any shell. cmd.exe knows only double quotes."""
    if re.fullmatch(r"[\w./:=-]+", word):
        return word
    if re.search(r'["$`!]|\\\\|\\$', word) and sys.platform != "win32":
        return for_terminal(shlex.quote(word))  # a POSIX shell would act on these in double quotes
    return for_terminal(f'"{word}"')
