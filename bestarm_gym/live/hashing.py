"""Hashing users' objects by their content, and their functions by what decides the result."""

import dis
import hashlib
import inspect
import os
import pickle
import re
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import BuiltinMethodType, CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

import numpy as np
from joblib.hashing import NumpyHasher

from bestarm_gym.inputs.checks import shown

HASHING_ERRORS = (pickle.PickleError, TypeError, AttributeError, ValueError, RuntimeError)

Parts: TypeAlias = list[tuple[str, Any]]
"""Things that a function depends on, each with a name by which the user will know it."""

KEY_LENGTH = 20
_PLAIN = (str, int, float, bool, type(None))
_MOST_ENTRIES = 2000  # of a list or a dict that a function reads
_MOST_CELLS = 1_000_000  # of an array or a DataFrame
_FEW = 20
_WRITING_METHODS = ("append", "extend", "pop", "setdefault", "update")
_MODEL_ATTRIBUTES = ("model", "model_id", "model_name", "name_or_path", "temperature")
"""Where the clients and pipelines of libraries keep which model they run, and how."""
_SECRET = re.compile(
    r"(?i)((api|access|secret)_?key|secret|password|(api|access|auth|hf)_token)\W*$"
)
"""A secret decides no reward, and is not stored even as a hash."""


def content_key(thing: object, *, with_methods: bool = False) -> str:
    """Hash an object in the same way in every process.

    Args:
        thing: The object.
        with_methods: Whether the code of the user's classes counts, as it does for an arm.
    """
    if isinstance(thing, np.generic):
        thing = thing.item()
    if type(thing) in _PLAIN:  # most are, and this is much faster
        return hashlib.sha1(ascii(thing).encode()).hexdigest()[:KEY_LENGTH]
    return _Hasher(with_methods).hash(thing)[:KEY_LENGTH]


class _Hasher(NumpyHasher):
    """This is `joblib.hash`, but for things that it would know by name, address or layout."""

    def __init__(self, with_methods: bool) -> None:
        super().__init__(hash_name="sha1")
        self._with_methods = with_methods

    def save(self, thing: Any) -> None:
        if isinstance(thing, FunctionType) and _is_users(thing):
            thing = fingerprint(thing)
        elif isinstance(thing, type) and self._with_methods:
            thing = [thing.__qualname__, *(method for _, method in _methods(thing))]
        elif isinstance(thing, type | FunctionType):
            thing = thing.__qualname__
        elif isinstance(thing, np.generic):
            thing = thing.item()
        elif isinstance(thing, frozenset):
            thing = set(thing)
        elif _is_from("torch", thing) and hasattr(thing, "detach"):
            thing = thing.detach().cpu().double().numpy()
        elif _is_from("pandas", thing) and hasattr(thing, "items"):
            columns = [(name, np.asarray(values)) for name, values in thing.items()]
            thing = [thing.index.tolist(), columns]
        super().save(thing)


def fingerprint(score: Any, passed: tuple[Any, ...] = ()) -> dict[str, str]:
    """Hash, by name, the parts of a function that decide what it returns.

    These are its code, that of the user's functions and objects that it calls, and the texts,
    numbers, arrays and environment variables that they read. Of a library's object, only the name
    of its model is read, and the texts and numbers that the code names, as in `args.model`.

    Args:
        score: Any callable.
        passed: The arms and the items, which have keys of their own and are left out here.
    """
    hashes: dict[str, str] = {}
    # Holding each thing keeps its id from being used again.
    visited = {id(thing): thing for thing in passed}
    passed_ids = set(visited)
    pending: Parts = [("score", score)]
    while pending:
        name, thing = pending.pop()
        if isinstance(thing, _PLAIN):
            if not _SECRET.search(name):
                hashes[name] = content_key(thing)
        elif id(thing) not in visited:
            visited[id(thing)] = thing
            pending += _parts(name, thing, passed_ids)
    return hashes


def _parts(name: str, thing: Any, passed: set[int]) -> Parts:
    if isinstance(thing, FunctionType) and _is_users(thing):
        variables = _variables(thing)
        steps = list(_instructions(thing.__code__))
        parts = [(f"the code of {name}", repr(_plain_code(thing.__code__))), *variables]
        parts += _environment_variables(steps)
        for label, value in variables:
            if id(value) not in passed:
                parts += _settings(label, value, steps)
        return parts
    if isinstance(thing, partial):
        arguments = [(f"argument {number}", one) for number, one in enumerate(thing.args, 1)]
        return [*arguments, *thing.keywords.items(), (name, thing.func)]
    if inspect.ismethod(thing):
        return [*_own_parts(thing.__self__), (name, thing.__func__)]
    if isinstance(thing, BuiltinMethodType):  # such as the `item` of an array
        return [(name, thing.__self__)]
    if isinstance(thing, dict | list | tuple):
        return _entries(name, thing)
    if _is_array(thing):
        with suppress(*HASHING_ERRORS):
            return [(name, content_key(thing))]
    if "__wrapped__" in getattr(thing, "__dict__", ()):  # a library's decorator, such as a cache
        return [(name, thing.__wrapped__)]
    if name == "score":
        return _own_parts(thing)
    if isinstance(thing, ModuleType | type):
        return []
    return _object_parts(name, thing)


def _object_parts(name: str, thing: Any) -> Parts:
    """Return an object's methods that the user wrote, and the attributes that decide them."""
    methods = _methods(type(thing))
    keys = sorted({*_attributes_read(_instructions_of(methods)), *_MODEL_ATTRIBUTES})
    attributes = [(key, _attribute(thing, key)) for key in keys]
    return [(f"{name}.{key}", value) for key, value in attributes + methods if value is not None]


def _environment_variables(steps: list[dis.Instruction]) -> Parts:
    """Return the variables that this code may look up."""
    if not any(step.argval in ("environ", "getenv") for step in steps):
        return []
    texts = {step.argval for step in steps if isinstance(step.argval, str)}
    names = [text for text in texts if text.isupper() and text.isidentifier()]
    return [(f"the environment variable {name}", os.environ.get(name)) for name in sorted(names)]


def _attributes_read(steps: list[dis.Instruction]) -> list[str]:
    """Return the attributes that this code reads and never sets."""
    stored = {step.argval for step in steps if step.opname == "STORE_ATTR"}
    read = {step.argval for step in steps if step.opname == "LOAD_ATTR"}
    return sorted(read - stored)


def _own_parts(instance: Any) -> Parts:
    methods = _methods(type(instance))
    steps = _instructions_of(methods)
    entries = _entries("self", getattr(instance, "__dict__", {}))
    objects = [(f"self.{key}", _attribute(instance, key)) for key in _attributes_read(steps)]
    objects = [part for part in objects if not isinstance(part[1], (*_PLAIN, FunctionType))]
    return [*objects, *_settings("self", instance, steps), *entries, *methods]


def _settings(name: str, thing: Any, steps: list[dis.Instruction]) -> Parts:
    """Return the texts and numbers in an object that this code reads, and does not count with."""
    if type(thing) in (dict, list, tuple):
        if len(thing) > _MOST_ENTRIES or name in _written_containers(steps):
            return []
        entries = thing.items() if isinstance(thing, dict) else enumerate(thing)
        values = {f"{name}[{shown(key)}]": value for key, value in entries}
    elif isinstance(thing, ModuleType):
        return []
    else:
        values = {f"{name}.{key}": _attribute(thing, key) for key in _attributes_read(steps)}
    return [
        (label, value) for label, value in values.items() if isinstance(value, str | int | float)
    ]


def _written_containers(steps: list[dis.Instruction]) -> set[str]:
    """Return the names before `[key] =` or `.append`. Each starts where its expression does."""

    def start(step: dis.Instruction) -> tuple[int | None, int | None]:
        assert step.positions is not None
        return step.positions.lineno, step.positions.col_offset

    writes = {
        start(step)
        for step in steps
        if step.opname == "STORE_SUBSCR" or step.argval in _WRITING_METHODS
    }
    loads = [step for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")]
    return {step.argval for step in loads if start(step) in writes}


def _attribute(thing: Any, key: str) -> Any:
    """Return a stored attribute, or None. A property is not run."""
    value = inspect.getattr_static(thing, key, None)
    if isinstance(thing, tuple) and key in getattr(thing, "_fields", ()):
        return getattr(thing, key)
    if inspect.ismemberdescriptor(value):  # a slot
        return getattr(thing, key, None)
    return value


def _methods(kind: type) -> Parts:
    """Return the methods that the user wrote for a class. Of the special ones, only a call."""
    methods = {}
    for base in reversed(kind.__mro__):
        for name, value in vars(base).items():
            is_special = name.startswith("__") and name != "__call__"
            if isinstance(value, FunctionType) and _is_users(value) and not is_special:
                methods[name] = value
    return sorted(methods.items())


def _entries(name: str, container: Any) -> Parts:
    """Return the entries that are settings or data, and not counters or a cache."""
    if len(container) > _MOST_ENTRIES:
        return []
    entries = container.items() if isinstance(container, dict) else enumerate(container)
    # Numbers count in a constant, or in a long list such as one of labels.
    has_data = name.isupper() or (len(container) > _FEW and not isinstance(container, dict))
    parts: Parts = []
    for key, value in entries:
        is_settings = isinstance(value, dict) and len(value) <= _FEW
        is_data = _is_array(value) or (has_data and isinstance(value, _PLAIN))
        if isinstance(value, str | FunctionType) or is_settings or is_data:
            parts.append((f"{name}[{shown(key)}]", value))
    return parts


def _variables(function: FunctionType) -> Parts:
    """Return the defaults, and the outer variables that the function reads and never sets."""
    steps = list(_instructions(function.__code__))
    read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    variables = {name: function.__globals__[name] for name in read & function.__globals__.keys()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            variables[name] = cell.cell_contents
    for step in steps:
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            variables.pop(step.argval, None)

    attributes = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    for name, module in list(variables.items()):
        if isinstance(module, ModuleType) and is_users_file(getattr(module, "__file__", None)):
            for attribute in attributes & vars(module).keys():
                variables[f"{name}.{attribute}"] = getattr(module, attribute)
    for name, parameter in inspect.signature(function, follow_wrapped=False).parameters.items():
        if parameter.default is not parameter.empty:
            variables[f"the default of {name}"] = parameter.default
    return sorted(variables.items())


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _instructions_of(methods: Parts) -> list[dis.Instruction]:
    return [step for _, method in methods for step in _instructions(method.__code__)]


def _plain_code(code: CodeType) -> list[tuple[str, str]]:
    """Return what the code does, without its file, lines, comments or docstring."""
    steps = []
    for step in _instructions(code):
        if isinstance(step.argval, CodeType):
            steps.append((step.opname, ""))
        elif isinstance(step.argval, frozenset):  # its order changes from process to process
            steps.append((step.opname, repr(sorted(map(repr, step.argval)))))
        elif step.opname != "NOP":
            steps.append((step.opname, repr(step.argval)))
    return steps


def _is_array(thing: Any) -> bool:
    is_table = _is_from("pandas", thing) and hasattr(thing, "items")
    return (is_table or isinstance(thing, np.ndarray)) and thing.size <= _MOST_CELLS


def _is_from(library: str, thing: Any) -> bool:
    return type(thing).__module__.partition(".")[0] == library


def _is_users(function: FunctionType) -> bool:
    return is_users_file(function.__code__.co_filename)


def is_users_file(file: str | None) -> bool:
    """Tell whether a file lies outside Python's library and the installed packages."""
    if file is None or "site-packages" in file or "dist-packages" in file:
        return False
    return not file.startswith((sysconfig.get_path("stdlib"), "<frozen"))
