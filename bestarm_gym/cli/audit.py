"""The command `bestarm audit`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from bestarm_gym.cli import arguments, output
from bestarm_gym.display.escaping import for_terminal
from bestarm_gym.display.numbers import counted, percent
from bestarm_gym.display.progress import progress_bar

Findings = dict[str, Any]


def audit(
    agent: Annotated[
        str,
        typer.Argument(
            metavar="AGENT", help="An agent from `bestarm list`, or your own as file.py:function."
        ),
    ],
    delta: Annotated[float, typer.Option(help="The error rate that the agent claims.")] = 0.1,
    seconds: Annotated[float, typer.Option(help="About how many seconds to search.")] = 40,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
) -> int:
    """Search for an instance on which an agent errs more often than δ.

    The exit status is 1 if such an instance is found. Finding none does not prove the agent right.
    """
    from bestarm_gym.audit import search

    with redirect_stdout(sys.stderr), progress_bar(agent, 100) as advance:
        findings = search.audit(agent, delta, seed, seconds, advance)
    if as_json:
        output.print_json(findings)
    else:
        _show_search(findings)
        _show_final_tests(findings)
        _show_verdict(findings)
    return int(findings["verdict"] == "broken")


def _show_search(findings: Findings) -> None:
    searched = findings["searched"]
    episodes = sum(trial["episodes"] for trial in searched)

    def listed(key: str) -> str:
        return ", ".join(dict.fromkeys(trial[key] for trial in searched))

    print(f"Searched {len(searched)} instances in {episodes:,} episodes: {listed('kind')}.")
    print(f"Questions: {listed('question')}. Noise: {listed('noise')}.")
    if findings["unreached"]:
        print(f"Time ran out before {findings['unreached']} more. Raise --seconds to try them.")
    unanswered = sum(trial["unanswered"] > 0 for trial in searched)
    if unanswered:
        cause = "failed or ran out of time" if findings["first_reason"] else "ran out of time"
        print(f"On {unanswered} of the instances, some episodes {cause}.")
    if findings["first_reason"]:
        output.note(f"It first failed on {findings['first_reason']}")


def _show_final_tests(findings: Findings) -> None:
    tests = findings["confirmed"]
    print("\nThe worst, on fresh episodes:\n")
    counts = ("episodes", "errors", "unanswered")
    rows = []
    for test in tests:
        numbers = [f"{test[key]:,}" for key in counts]
        rows.append([test["kind"], test["instance"], *numbers, percent(test["error_at_most"])])
    header = ("kind", "instance", *counts, "error at most")
    output.print_table(header, rows, right=header[2:])

    missed = sum(test["planned"] - test["episodes"] for test in tests)
    if missed:
        print(f"\nTime ran out with {counted(missed, 'planned episode')} to go, which widens the")
        print("last column. Raise --seconds for a closer figure.")


def _show_verdict(findings: Findings) -> None:
    tests = findings["confirmed"]
    agent = for_terminal(findings["agent"])
    delta = findings["delta"]
    if findings["verdict"] == "broken":
        worst = tests[0]
        rate = percent(worst["errors"] / worst["episodes"])
        chance = f"p = {worst['p_value']:.1g}" if worst["p_value"] else "p < 1e-300"
        print(f"\nBroken: {agent} errs {rate} of the time at δ = {delta:g} ({chance}). To rerun:")
        print(f"\n{for_terminal(findings['command'])}")
        return
    ruled_out = percent(max(test["error_at_most"] for test in tests))
    print(
        f"\n{findings['verdict'].capitalize()}: no instance was found on which {agent} breaks "
        f"δ = {delta:g}.\nOn these {len(tests)}, an error above {ruled_out} is ruled out "
        f"at {1 - findings['level']:.1%} confidence. That proves nothing of other instances."
    )
