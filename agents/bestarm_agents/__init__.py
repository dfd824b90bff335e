"""The reference agents: `from bestarm_agents import prism`.

Each is loaded when it is first used, so that the batched ones never wait for numba.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bestarm_agents.best_challenger import best_challenger
    from bestarm_agents.exponential_gap import exponential_gap
    from bestarm_agents.lil_ucb import lil_ucb
    from bestarm_agents.lucb import kl_lucb, lucb
    from bestarm_agents.median_elimination import median_elimination
    from bestarm_agents.prism import conservative_prism, prism
    from bestarm_agents.round_robin import round_robin
    from bestarm_agents.sequential_halving import sequential_halving
    from bestarm_agents.sieve import sieve
    from bestarm_agents.successive_elimination import successive_elimination
    from bestarm_agents.successive_rejects import successive_rejects
    from bestarm_agents.top_two import top_two
    from bestarm_agents.track_and_stop import track_and_stop
    from bestarm_agents.ucb_e import ucb_e
    from bestarm_agents.uniform import uniform

__all__ = [
    "best_challenger",
    "conservative_prism",
    "exponential_gap",
    "kl_lucb",
    "lil_ucb",
    "lucb",
    "median_elimination",
    "prism",
    "round_robin",
    "sequential_halving",
    "sieve",
    "successive_elimination",
    "successive_rejects",
    "top_two",
    "track_and_stop",
    "ucb_e",
    "uniform",
]

_SHARED_FILES = {"conservative_prism": "prism", "kl_lucb": "lucb"}


class _Agents(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_SHARED_FILES.get(name, name)}"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing prism.py binds `prism` here to the file, which would hide the agent.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *__all__]


sys.modules[__name__].__class__ = _Agents
