"""What is public. The fixture may gain lines and keywords, but never lose any."""

import dataclasses
import inspect
import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import typer.main

import bestarm_gym
from bestarm_gym.cli.app import app
from bestarm_gym.episodes import catalog
from bestarm_gym.episodes.settings import Settings

ROOT = Path(__file__).resolve().parents[2]
PARTS = (
    "questions",
    "feedback",
    "protocol",
    "sequential",
    "theory",
    "studies",
    "reports",
    "learning",
    "wrappers",
)
PACKAGES = ["bestarm_gym", "bestarm_agents", *(f"bestarm_gym.{part}" for part in PARTS)]
TYPES = ("Bools", "Floats", "Ints", "Options", "Search")
MADE_BY_US = ("InputError", "Result", "State", "StudyResults", "glr", "posterior", *TYPES)


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(commands(typer.main.get_command(app)))


def signature(function):
    """Without annotations, and with "..." for a default that is code."""

    def plain(one):
        is_data = one.default is one.empty or isinstance(one.default, str | int | float | tuple)
        default = one.default if is_data or one.default is None else ...
        return one.replace(annotation=one.empty, default=default)

    parameters = map(plain, inspect.signature(function).parameters.values())
    return str(inspect.Signature(list(parameters))).replace("Ellipsis", "...")


def members(kind):
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return sorted(name for name in {*vars(kind), *fields} if not name.startswith("_"))


def flags(command):
    return [flag for one in command.params for flag in one.opts if flag.startswith("--")]


def surface():
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            value = getattr(package, name)
            yield f"{package.__name__}.{name}{'' if name in MADE_BY_US else signature(value)}"
            if inspect.isclass(value) and name != "SetPolicy":  # its methods are its base's
                yield from (f"{package.__name__}.{name}.{member}" for member in members(value))
    for env_id, (name, defaults, _) in catalog.VERSIONS.items():
        yield f"{env_id}, {name}: {signature(catalog.builder(name))} {defaults or ''}".rstrip()
    yield f"every environment: {signature(Settings)}"
    for name, command in COMMANDS.items():
        yield " ".join(["bestarm", name, *flags(command)])
    suites = Path(bestarm_gym.__file__).parent / "studies" / "suites"
    yield from (f"suite {file.stem}" for file in sorted(suites.glob("*.toml")))


def test_the_surface_is_the_recorded_one():
    recorded = (ROOT / "tests/fixtures/surface.txt").read_text().splitlines()
    assert set(surface()) == set(recorded)  # Its failure names the lines that differ.
    assert list(surface()) == recorded


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder of the built site's reference. The build is strict, so a warning fails it."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "reference"


def test_the_site_has_every_public_name_and_every_command(site):
    pages = "".join(page.read_text("utf-8") for page in site.glob("*.html"))
    headings = set(re.findall(r'<h\d id="([^"]+)"', pages))
    for package in PACKAGES:
        public = {f"{package}.{name}" for name in import_module(package).__all__}
        assert public - headings == set()

    sections = (site / "commands.html").read_text("utf-8").split("<h2 id=")
    for name, command in COMMANDS.items():
        anchor = f'"bestarm {name}"'.replace(" ", "-")
        (section,) = [section for section in sections if section.startswith(anchor)]
        assert [flag for flag in flags(command) if flag not in section] == []


def test_json_keeps_its_keys(bestarm):
    described = json.loads(bestarm("describe alpha --json")[1])
    assert described.keys() >= {
        *("env", "n_arms", "noise", "sigma", "delta", "one_draw", "best_arm", "best_mean"),
        *("min_gap", "hardness", "log_hardness", "characteristic_time", "lower_bound"),
        *("characteristic_time_is_estimate", "uniform_pulls", "uniform_error"),
        *("nonadaptive_bound", "nonadaptive_family_bound", "prism_failure", "prism_input"),
        *("conservative_prism_failure", "conservative_prism_input"),
    }
    (scores,) = json.loads(bestarm("evaluate alpha --agent uniform --episodes 2 --json")[1])
    assert scores.keys() == set(members(bestarm_gym.Result)) - {
        "to_dict",
        "to_frame",
        "curve",
        "allocation",
        *("has_costs", "mean_cost", "cost_interval", "median_cost"),
    }


def test_starting_up_loads_no_heavy_library():
    code = (
        "import sys; from bestarm_gym.cli.app import app;"
        "app(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gymnasium" in loaded
    assert not {"torch", "numba", "scipy", "matplotlib", "pandas"} & set(loaded)
