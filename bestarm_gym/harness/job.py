"""One entrant's run, in a form that can travel to another process or machine."""

import io
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

from bestarm_gym.bandit import Episode
from bestarm_gym.checks import InputError
from bestarm_gym.harness.entrant import Entrant


@dataclass(frozen=True, eq=False)
class Job:
    entrant: Entrant
    seed: int
    timeout: float | None = None

    def run(self, episodes: Sequence[int]) -> list[Episode]:
        entrant = self.entrant
        return list(entrant.player.play(entrant.task, self.seed, episodes, self.timeout))

    @cached_property
    def packed(self) -> bytes:
        """A pickle that holds the table and the user's own code, which a worker may not have."""
        import cloudpickle

        try:
            return _with_users_code(self)
        except Exception:  # their module holds something like a lock; a worker may yet import it
            try:
                return cloudpickle.dumps(self)
            except Exception as error:
                raise InputError(
                    f"{self.entrant.name} cannot be sent to a worker process ({error}). "
                    "Create such objects inside the agent, or run with one job and no timeout."
                ) from error


def _with_users_code(job: Job) -> bytes:
    import cloudpickle

    before = cloudpickle.list_registry_pickle_by_value()

    class Packer(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, FunctionType | type | ModuleType):
                name = value.__name__ if isinstance(value, ModuleType) else value.__module__
                if is_users_module(name):
                    cloudpickle.register_pickle_by_value(sys.modules[name])
            return super().reducer_override(value)

    try:
        Packer(file := io.BytesIO()).dump(job)
    finally:
        for name in cloudpickle.list_registry_pickle_by_value() - before:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])
    return file.getvalue()


def is_users_module(module: str, file: str | None = None) -> bool:
    """Whether this is Python source that is neither ours, Python's own nor installed.

    `file` stands in for a module that has not been imported.
    """
    file = file or getattr(sys.modules.get(module), "__file__", None) or ""
    installed = file.startswith(sysconfig.get_path("stdlib")) or "-packages" in file
    ours = module.partition(".")[0] in ("bestarm_gym", "bestarm_agents")
    return file.endswith(".py") and not installed and not ours
