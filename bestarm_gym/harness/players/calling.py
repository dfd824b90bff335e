"""Calling a policy's function with the masks and the memory that it asks for."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from bestarm_gym.inputs import checks
from bestarm_gym.numerics.arrays import Floats, Ints
from bestarm_gym.numerics.streams import stream
from bestarm_gym.protocol.validation import InvalidAction

Suppliers = dict[str, Callable[[], Any]]
"""For each keyword argument that a policy may ask for, the function that computes its value."""


def wanted_keywords(function: Any) -> frozenset[str]:
    """Return those of `masks` and `memory` that are parameters of the function."""
    function = getattr(function, "forward", function)  # a torch module hides its signature
    try:
        parameters = list(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # a compiled function may have no signature
        return frozenset()
    return frozenset(parameters[1:]) & {"masks", "memory"}


def takes_keyword(function: Any, keyword: str) -> bool:
    """Tell whether the function can be called with an observation and this keyword."""
    function = getattr(function, "forward", function)
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # with no signature, only a call can tell
        return True
    try:
        signature.bind_partial(None, **{keyword: None})
    except TypeError:
        return False
    return True


def reset_of(function: Any) -> Callable[[], object] | None:
    """Return the `reset()` of the function, or of the object whose method it is, if any."""
    while isinstance(function, partial) and not hasattr(function, "reset"):
        function = function.func
    owners: list[Any] = [function, getattr(function, "__self__", None)]
    for owner in owners:
        with suppress(AttributeError, TypeError, ValueError):
            inspect.signature(owner.reset).bind()  # it must need no arguments
            return owner.reset
    return None


class Caller:
    """Calls the function at each step of one episode or one batch, and carries its memory."""

    def __init__(self, function: Any, keywords: frozenset[str], suppliers: Suppliers) -> None:
        self._function = function
        self._suppliers = {name: suppliers[name] for name in keywords - {"memory"}}
        self._takes_memory = "memory" in keywords
        self.memory: Any = None

    def __call__(self, observation: Any) -> Any:
        arguments = {name: supply() for name, supply in self._suppliers.items()}
        if not self._takes_memory:
            return self._function(observation, **arguments)
        result = self._function(observation, memory=self.memory, **arguments)
        if not isinstance(result, tuple) or len(result) != 2:
            raise InvalidAction(
                "A policy with a parameter named memory must return a pair, (action, memory). "
                "If the parameter means something else, rename it."
            )
        action, self.memory = result
        return action


class BatchCaller:
    """Calls a batched function with a row for each running episode.

    When an episode ends, its rows are dropped from the memory. With a `fixed_size`, every call has
    that many rows instead. The function is then shown the last rows of the ended episodes again,
    and its actions for those are ignored.
    """

    def __init__(
        self,
        function: Any,
        keywords: frozenset[str],
        suppliers: Suppliers,
        n_episodes: int,
        fixed_size: int | None,
    ) -> None:
        padded: Suppliers = {name: partial(self._supply, name) for name in suppliers}
        self._caller = Caller(function, keywords, padded)
        self._suppliers = suppliers
        self._rows: Ints = np.arange(n_episodes)
        self._fixed_size = fixed_size
        self._last_shown: dict[str, Any] = {}

    def __call__(self, observations: Any, rows: Ints) -> Any:
        """Return an array of actions for these rows, which are among those of the last call."""
        if len(rows) < len(self._rows) and self._fixed_size is None:
            kept = np.searchsorted(self._rows, rows)
            self._caller.memory = _keep_rows(self._caller.memory, kept, len(self._rows))
        self._rows = rows
        observations = self._padded("observations", observations)
        actions = _as_array(self._caller(observations), len(observations))
        if self._fixed_size is not None:
            return actions[rows]
        return actions

    def _supply(self, name: str) -> Any:
        return self._padded(name, self._suppliers[name]())

    def _padded(self, name: str, running: Any) -> Any:
        """Put back the last rows of the ended episodes, if the function's rows must not move."""
        if self._fixed_size is None:
            return running
        if name not in self._last_shown:  # `play` has one episode, whose row then fills the batch
            self._last_shown[name] = np.repeat(running[:1], self._fixed_size, axis=0)
        whole = self._last_shown[name]
        whole[self._rows] = running
        return whole.copy()


class Variates:
    """Uniform numbers from each episode's own stream, by which a model samples its actions."""

    _BLOCK = 128  # the steps that are drawn for at once

    def __init__(self, seed: int, episodes: Sequence[int]) -> None:
        self._seed = seed
        self._episodes = episodes
        self._streams: list[np.random.Generator] = []
        self._drawn = np.empty((len(episodes), self._BLOCK))
        self._step = 0

    def draw(self, rows: Ints) -> Floats:
        """Return the next number of each of these episodes. Call it once a step."""
        if self._step == 0:
            self._streams = [stream(self._seed, episode, "agent") for episode in self._episodes]
        column = self._step % self._BLOCK
        if column == 0:
            self._drawn[rows] = [self._streams[row].random(self._BLOCK) for row in rows.tolist()]
        self._step += 1
        return self._drawn[rows, column]


def _keep_rows(memory: Any, kept: Ints, n_rows: int) -> Any:
    """Select these rows of every array or tensor in a batch's memory."""
    if isinstance(memory, dict):
        return {key: _keep_rows(part, kept, n_rows) for key, part in memory.items()}
    if isinstance(memory, list | tuple):
        rebuild = getattr(memory, "_make", type(memory))  # a named tuple has `_make`
        return rebuild([_keep_rows(part, kept, n_rows) for part in memory])
    shape = tuple(getattr(memory, "shape", ()))
    if not shape:
        return memory
    if shape[0] != n_rows:
        raise InvalidAction(
            f"A batched policy's memory must have a row for each episode on its first axis, here "
            f"{n_rows}, but a part has shape {shape}. Transpose the state of torch's LSTM or GRU."
        )
    return memory[kept]


def _as_array(actions: Any, n_rows: int) -> Any:
    """Convert what a batched function returned to an array with one action a row."""
    if hasattr(actions, "detach"):  # a tensor
        actions = actions.detach().cpu().numpy()
    given = None
    with suppress(ValueError, TypeError, RuntimeError):  # ragged, or tensors among the parts
        array = np.asarray(actions)
        if array.dtype.kind not in "iuf":
            array = np.asarray(actions, object)  # or one stray string would make strings of all
        if array.shape == (n_rows,):
            return array
        if array.ndim:
            given = f"shape {array.shape}"
    message = (
        f"A batched policy must return one action a row, of shape ({n_rows},), "
        f"not {given or checks.shown(actions)}."
    )
    if isinstance(actions, tuple):
        message += " To keep memory, name its parameter memory."
    raise InvalidAction(message)
