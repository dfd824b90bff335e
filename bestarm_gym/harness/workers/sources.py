"""A plain hash of the source of a user's agent or family."""

import ast
import hashlib
import inspect
import linecache
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

from bestarm_gym.harness.workers.shipping import ship
from bestarm_gym.inputs.named_files import OUR_PACKAGES

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def source_hash(value: object, *, whole_files: bool = True) -> str | None:
    """Hash the text of the user's code in a value. Paths, comments and layout do not count.

    Args:
        value: An agent, a family, or any object that holds one.
        whole_files: Whether to hash the files that define the code, with the files beside them that
            they import. Otherwise only the text of its functions counts. That is always so for a
            script or a notebook, where raising the number of episodes changes no agent.

    Returns:
        A SHA-256 digest in hexadecimal, or None if the value holds no code of the user's.
    """
    shipment = ship("The agent or family", value)
    if not shipment.namespaces:
        return None
    files: dict[Path, bytes] = {}
    if whole_files:
        for namespace in filter(_has_file, shipment.namespaces):
            _read_with_imports(Path(namespace["__file__"]), _import_root(namespace), files)
    texts = set(files.values())
    for function in shipment.functions:
        if not (whole_files and _has_file(function.__globals__)):
            texts.add(_source_of(function))
    codes = {_without_comments(text) for text in texts}
    return hashlib.sha256(b"\0".join(sorted(filter(None, codes)))).hexdigest()


def _has_file(namespace: dict[str, Any]) -> bool:
    return namespace.get("__name__") != "__main__" and bool(namespace.get("__file__"))


def _import_root(namespace: dict[str, Any]) -> Path:
    """Return the folder that holds a module, or its top package if it is in one."""
    package = namespace.get("__package__")
    depth = len(package.split(".")) if package else 0
    return Path(namespace["__file__"]).absolute().parents[depth]


def _source_of(function: FunctionType) -> bytes:
    linecache.checkcache(function.__code__.co_filename)
    try:
        return textwrap.dedent(inspect.getsource(function.__code__)).encode()
    except Exception:  # it was typed at a prompt or generated, or its file is half edited
        return b""


def _without_comments(text: bytes) -> bytes:
    """Return source in a standard layout, with no comments or docstrings."""
    tree = _parse(text)
    if tree is None:
        return text
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree).encode()


def _parse(text: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError):  # such as the lines of a lambda, cut from their statement
        return None


def _read_with_imports(path: Path, root: Path, files: dict[Path, bytes]) -> None:
    if path in files or not path.is_file():
        return
    files[path] = path.read_bytes()
    for folder, parts in _imports(files[path], path, root):
        if parts[0] in OUR_PACKAGES:  # They lie beside a file that was saved in our checkout.
            continue
        for depth in range(len(parts) + 1):
            stem = folder.joinpath(*parts[:depth])
            if stem != root:
                _read_with_imports(stem.parent / f"{stem.name}.py", root, files)
                _read_with_imports(stem / "__init__.py", root, files)


def _imports(text: bytes, path: Path, root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each dotted name that a file imports, with the folder in which the name starts."""
    tree = _parse(text)
    if tree is None:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield root, alias.name.split(".")
        elif isinstance(node, ast.ImportFrom):
            folder = path.parents[node.level - 1] if node.level else root
            module = node.module.split(".") if node.module else []
            for alias in node.names:
                yield folder, [*module, alias.name]
