"""A digest of any Python value, code included, that is the same in every process."""

import dis
import hashlib
import logging
import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bestarm_gym.studies.imports import is_own_code, reached_sources

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
# What these hold differs from process to process, and is no part of an algorithm.
_OPAQUE = (np.random.Generator, np.random.RandomState, random.Random, logging.Logger)


def digest(value: object) -> str:
    """Changes with the value, with the code in it, and with the source files of that code."""
    walk = _Walk()
    return _hash([walk.digest(value), *sorted(reached_sources(walk.modules))]).hex()


class _Walk:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._done: dict[int, tuple[object, bytes]] = {}  # holding a value keeps its id its own

    def digest(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            return repr(value).encode()
        if id(value) not in self._done:
            self._done[id(value)] = value, b"cycle"
            parts = [type(value).__qualname__.encode(), *self._parts(value)]
            self._done[id(value)] = value, _hash(parts)
        return self._done[id(value)][1]

    def _parts(self, value: Any) -> Iterable[bytes]:
        if type(value) in (set, frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return f"{value.dtype} {value.shape}".encode(), value.tobytes()
        return map(self.digest, self._contents(value))

    def _contents(self, value: Any) -> Iterable[Any]:
        if type(value) in (list, tuple):
            return value
        if type(value) is dict:
            return [item for item in value.items() if item[0] != "__module__"]  # it holds a path
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return [value.__name__]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, _OPAQUE):
            return ()
        if isinstance(value, PurePath):  # a project may be moved
            return [value.name]
        return _state(value)

    def _function(self, function: FunctionType) -> Iterator[Any]:
        self.modules.add(function.__module__)
        yield function.__qualname__
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # an empty cell
                yield cell.cell_contents
        if not is_own_code(function.__module__):
            return
        # A notebook has no file, and a file may have been edited since it was imported.
        yield function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)
        codes = list(_nested(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        steps = (step for code in codes for step in dis.get_instructions(code))
        self.modules.update(step.argval for step in steps if step.opname == "IMPORT_NAME")
        for value in _named(function.__globals__, names):
            yield value
            if isinstance(value, ModuleType) and is_own_code(value.__name__):
                yield _named(vars(value), names)

    def _class(self, kind: type) -> Iterator[Any]:
        self.modules.add(kind.__module__)
        yield kind.__qualname__
        if is_own_code(kind.__module__):
            yield kind.__bases__
            for name, member in vars(kind).items():
                if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")):
                    yield name, member


def _state(value: Any) -> Iterable[Any]:
    """What makes any other object what it is."""
    if isinstance(value, property | cached_property | staticmethod | classmethod):
        return [getattr(value, name, None) for name in ("fget", "func", "__func__")]
    if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
        return [value.py_func]
    if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
        return [value.detach().cpu().tolist()]  # a tensor's pickle holds its address
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # a lock, an open file
        return type(value), getattr(value, "__dict__", None)
    if isinstance(recipe, str):  # pickled by name
        return recipe, getattr(value, "__dict__", None)
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _named(space: dict[str, Any], names: Iterable[str]) -> list[Any]:
    return [space[name] for name in names if name in space and not name.startswith("__")]


def _hash(parts: Iterable[bytes]) -> bytes:
    total = hashlib.sha256()
    for part in parts:
        total.update(len(part).to_bytes(8, "little"))
        total.update(part)
    return total.digest()
