"""Every public name documents its arguments, and every example in a docstring runs."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import bestarm_gym

PARTS = [
    f"bestarm_gym.{file.parent.name}"
    for file in sorted(Path(bestarm_gym.__file__).parent.glob("*/__init__.py"))
    if "__all__" in file.read_text("utf-8")
]
PACKAGES = ["bestarm_gym", "bestarm_agents", "bestarm_gym.wrappers", *PARTS]
PROMPT = re.compile(r"^ *>>> ", re.M)
NEVER_MADE_BY_USERS = ("InputError", "State", "StudyResults")


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith(("bestarm_gym", "bestarm_agents"))


def entries(value):
    """The names that have an entry under Args or Attributes."""
    text = inspect.getdoc(value) or ""
    sections = re.findall(r"^(?:Args|Attributes):\n((?:    .*\n?|\n)+)", text, re.M)
    return set(re.findall(r"^    \**(\w+):", "\n".join(sections), re.M))


def arguments(value):
    return {name for name in inspect.signature(value).parameters if not name.startswith("_")}


def undocumented_in_methods(kind):
    """An override may leave its arguments to the method that it overrides."""
    for name, method in inspect.getmembers(kind, inspect.isroutine):
        if name.startswith("_") or not is_ours(method) or not callable(method):
            continue
        versions = [getattr(base, name) for base in kind.__mro__ if hasattr(base, name)]
        documented = {"self"}.union(*map(entries, filter(is_ours, versions)))
        for argument in arguments(method) - documented:
            yield f"{name}({argument})"


def undocumented(package, name):
    value = getattr(import_module(package), name)
    if not callable(value) or not is_ours(value):
        return []
    if not value.__doc__:
        return ["its docstring"]
    documented = entries(value)
    missing = []
    if package == "bestarm_agents":
        documented |= {"problem", "rng"}  # the package's docstring explains these once
    if inspect.isclass(value):
        documented |= entries(value.__init__)
        missing += undocumented_in_methods(value)
    if name not in NEVER_MADE_BY_USERS:
        missing += arguments(value) - documented
    return missing


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_argument_is_documented(package):
    missing = {name: undocumented(package, name) for name in import_module(package).__all__}
    assert {name: found for name, found in missing.items() if found} == {}


def modules_with_examples():
    for package in ("bestarm_gym", "bestarm_agents"):
        folder = Path(import_module(package).__file__).parent
        for file in sorted(folder.rglob("*.py")):
            if PROMPT.search(file.read_text("utf-8")):
                parts = file.relative_to(folder.parent).with_suffix("").parts
                yield ".".join(parts).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = import_module(name)
    failed, attempted = doctest.testmod(module)
    assert not failed
    # doctest passes over a skipped example, and one in an object that it takes for an import.
    assert attempted == len(PROMPT.findall(inspect.getsource(module)))
