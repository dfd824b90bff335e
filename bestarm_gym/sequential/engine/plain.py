"""Running a rule in plain Python, with the arithmetic that it has when it is compiled.

Compiled numbers are NumPy's: 0/0 is NaN, 1/0 is infinite, ln 0 is −∞, and integers have 64 bits.
Python's own numbers raise an error in those cases, or grow. So what runs is a copy of the rule
whose numbers are NumPy scalars. It keeps its lines and names, so a debugger still works.
"""

import builtins
import dis
import math
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from bestarm_gym.sequential.engine.compiling import is_jitable, is_ours
from bestarm_gym.sequential.engine.copying import Copier, nested_code


class _Int(np.int64):
    """Stands for `int`, as a dtype too. `np.int64` itself would let NaN through."""

    def __new__(cls, *arguments: Any) -> Any:
        return np.int64(int(*arguments))


_BUILTINS = vars(builtins) | {
    "float": np.float64,
    "int": _Int,
    "len": lambda sized: np.int64(len(sized)),
}


def with_numpy_numbers(rule: Callable[..., Any]) -> Callable[..., Any]:
    """Return a copy of the rule that computes as compiled code does."""
    copier = _PlainCopier()
    copy = copier.copy(rule)
    # Such a rule cannot be compiled, and its copy would write to copies.
    return rule if copier.assigns_outside else copy


class _PlainCopier(Copier):
    assigns_outside = False
    """Whether the user's code assigns to a global, a nonlocal or an attribute."""

    def new_function(self, original: Any, namespace: dict[str, Any], cells: Any) -> Any:
        if not is_ours(original) and _assigns_outside(original.__code__):
            self.assigns_outside = True
        namespace["__builtins__"] = _BUILTINS
        return FunctionType(_as_numpy(original.__code__), namespace, None, None, cells)

    def replace(self, value: Any) -> Any:
        if is_jitted(value):
            return self.copy(value.py_func)
        if isinstance(value, FunctionType) and (hasattr(value, "compilable") or is_jitable(value)):
            return self.copy(value)
        if isinstance(value, BuiltinFunctionType) and value.__module__ == "math":
            return partial(_call_math, value)
        return _as_numpy(value)


def _as_numpy(value: Any) -> Any:
    """Return a number as a NumPy scalar, and code or a tuple with all its numbers so."""
    if type(value) is float:
        return np.float64(value)
    if type(value) is int and value.bit_length() < 64:
        return np.int64(value)
    if type(value) is tuple:
        return tuple(map(_as_numpy, value))
    if type(value) is CodeType:
        return _with_numpy_constants(value)
    return value


def _with_numpy_constants(code: CodeType) -> CodeType:
    """From Python 3.14, a small integer stands in the instruction itself. It becomes a constant."""
    constants = list(_as_numpy(code.co_consts))
    instructions = bytearray(code.co_code)
    places: dict[int, int] = {}
    for step in dis.get_instructions(code):
        if step.opname != "LOAD_SMALL_INT":
            continue
        if step.argval not in places:
            places[step.argval] = len(constants)
            constants.append(np.int64(step.argval))
        if places[step.argval] < 256:  # an instruction's argument is one byte
            instructions[step.offset] = dis.opmap["LOAD_CONST"]
            instructions[step.offset + 1] = places[step.argval]
    return code.replace(co_consts=tuple(constants), co_code=bytes(instructions))


def _call_math(function: Any, *arguments: Any, **keywords: Any) -> Any:
    """Call a function of `math`. Where it has no finite value, give NaN or an infinity."""
    try:
        return _as_numpy(function(*arguments, **keywords))
    except (ValueError, OverflowError):
        if function in (math.gamma, math.lgamma):
            return np.float64(math.inf)
        if function in (math.ceil, math.floor, math.trunc):
            raise  # no integer is NaN or infinite, so compiled code raises too
        ufunc = getattr(np, function.__name__, None)
        if ufunc is None or ufunc.nin != len(arguments):
            raise
        return ufunc(*map(np.float64, arguments))


def _assigns_outside(code: CodeType) -> bool:
    for part in nested_code(code):
        for step in dis.get_instructions(part):
            if step.opname in ("STORE_GLOBAL", "STORE_ATTR"):
                return True
            if step.opname == "STORE_DEREF" and step.argval in code.co_freevars:
                return True
    return False
