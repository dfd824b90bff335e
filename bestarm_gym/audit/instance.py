"""An instance that an audit tries, in a form that a command can run again."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.task import Task
from bestarm_gym.inputs.notation import written

TABLE_FILE = "audit-instance.csv"


@dataclass
class AuditInstance:
    """An environment with its arguments.

    Attributes:
        kind: What makes it hard, in a few words.
        env: The environment's name.
        arguments: Its arguments. They are rounded, so that a command shows 0.19 and not
            0.19000000000000003.
        table: The contents of its file, if it is a table.
    """

    kind: str
    env: str
    arguments: dict[str, Any]
    table: str = ""

    def __post_init__(self) -> None:
        self.arguments = {key: _rounded(value) for key, value in self.arguments.items()}

    @property
    def has_slack(self) -> bool:
        """Whether answers within some ε of the right one count as right."""
        return "epsilon" in self.arguments

    @property
    def words(self) -> list[str]:
        """The environment and its arguments, as the command line writes them."""
        return [self.env, *(f"{key}={written(value)}" for key, value in self.arguments.items())]

    def task(self, delta: float) -> Task:
        """Make the task of this instance at this δ."""
        arguments = {**self.arguments, "delta": delta}
        if not self.table:
            return make_task(self.env, arguments)
        with TemporaryDirectory() as folder:
            path = Path(folder, TABLE_FILE)
            path.write_text(self.table)
            return make_task(self.env, {**arguments, "path": str(path)})

    def command(self, agent: str, delta: float, episodes: int, seed: int) -> str:
        """Return a shell command that plays these episodes again, and first writes any table."""
        words = ["bestarm", "evaluate", *self.words, f"delta={delta}", "--agent", agent]
        command = shlex.join([*words, "--episodes", str(episodes), "--seed", str(seed)])
        if not self.table:
            return command
        return f"printf '%s\\n' {shlex.join(self.table.split())} > {TABLE_FILE} && {command}"

    def with_arguments(self, **arguments: Any) -> "AuditInstance":
        """Return a copy with these arguments added or changed."""
        return replace(self, arguments={**self.arguments, **arguments})

    def neighbours(self) -> Iterator["AuditInstance"]:
        """Yield harder versions: one with a smaller gap, and one with more arms."""
        if "gap" in self.arguments:
            smaller = {"gap": _shrunk(self.arguments["gap"])}
            if self.has_slack:
                smaller["epsilon"] = _shrunk(self.arguments["epsilon"])
            yield self.with_arguments(**smaller)
        if "n_arms" in self.arguments:
            larger = self.with_arguments(n_arms=3 * self.arguments["n_arms"])
            if "gap" in self.arguments:
                larger.kind = "many near ties"
            yield larger


def sparse(kind: str, n_arms: int, gap: float, **more: Any) -> AuditInstance:
    """Make an instance in which every other arm is `gap` below the best."""
    return AuditInstance(kind, "sparse", {"n_arms": n_arms, "gap": gap, **more})


def custom(kind: str, means: list[Any], **more: Any) -> AuditInstance:
    """Make an instance with these means."""
    return AuditInstance(kind, "custom", {"means": means, **more})


def _shrunk(size: float) -> float:
    return float(f"{size / 2.5:.3g}")


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(part) for part in value]
    if isinstance(value, float):
        return round(value, 10) + 0.0  # the sum turns −0.0 into 0.0
    return value
