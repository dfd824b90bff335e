"""What an agent declares about itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from bestarm_gym import checks
from bestarm_gym.protocol import Problem

FIXED_CONFIDENCE, FIXED_BUDGET = "fixed-confidence", "fixed-budget"

Options: TypeAlias = Mapping[str, Any]
"""An agent's keyword options, with the defaults filled in."""
Guarantee: TypeAlias = str | Callable[[Problem, Options], str | None] | None
Knowledge: TypeAlias = Sequence[str] | Callable[[Problem, Options], Sequence[str]]

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    setting: str | None = None
    guarantee: Guarantee = None
    knows: Knowledge = ()

    def guarantee_for(self, problem: Problem, options: Options) -> str | None:
        return self.guarantee(problem, options) if callable(self.guarantee) else self.guarantee

    def knowledge_for(self, problem: Problem, options: Options) -> Sequence[str]:
        return self.knows(problem, options) if callable(self.knows) else self.knows


def agent(
    function: _Function | None = None,
    /,
    *,
    setting: str | None = None,
    guarantee: Guarantee = None,
    knows: Knowledge = (),
) -> Callable[[_Function], _Function]:
    """Declare what an agent serves, promises and needs. Optional: any generator is an agent.

    `setting` is "fixed-confidence" or "fixed-budget"; without one the agent serves both.
    `guarantee` is "proven" or "heuristic". `knows=("min_gap",)` fills in `problem.min_gap`, and
    marks the agent as informed. Either of the last two may be a function of
    `(problem, options)`, where it depends on those.
    """
    if setting is not None:
        spelled = str(setting).replace("_", "-").replace(" ", "-")
        setting = checks.choice("setting", spelled, [FIXED_CONFIDENCE, FIXED_BUDGET])
    if guarantee is not None and not callable(guarantee):
        checks.choice("guarantee", guarantee, ["proven", "heuristic"])
    if not callable(knows):
        facts = [knows] if isinstance(knows, str) else knows
        knows = tuple(checks.choice("side information", fact, ["min_gap"]) for fact in facts)

    def declare(function: _Function) -> _Function:
        function.declaration = Declaration(setting, guarantee, knows)  # type: ignore[attr-defined]
        return function

    return declare if function is None else declare(function)  # type: ignore[return-value]


def declaration_of(function: object) -> Declaration:
    return getattr(function, "declaration", Declaration())
