"""The code in the docs and the examples runs, and the links lead somewhere."""

import re
import runpy
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import typer.main

from bestarm_gym.cli.app import app
from bestarm_gym.cli.arguments import env_arguments
from bestarm_gym.episodes import catalog
from bestarm_gym.episodes.arguments import split_arguments

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def name(path):
    return path.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    """They run in this process, which has the libraries loaded. The examples try a fresh one."""
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks(page, "python")))
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(record=True, action="always") as caught:
        runpy.run_path(str(script), run_name="__main__")
    assert not [one for one in caught if "gave no answer" in str(one.message)]


# best_prompt.py downloads a language model.
EXAMPLES = sorted(set((ROOT / "examples").glob("*.py")) - {ROOT / "examples" / "best_prompt.py"})
SHORT_RUNS = {"own_network.py": ["2"], "paper_experiments.py": ["10"]}


@pytest.mark.parametrize("example", EXAMPLES, ids=name)
def test_examples_run(example, tmp_path):
    command = [sys.executable, example, *SHORT_RUNS.get(example.name, [])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "gave no answer" not in done.stderr
    assert done.stdout.strip()


def commands():
    for page in PAGES:
        for block in blocks(page, "(?:sh|bash|console|shell)"):
            for line in block.replace("\\\n", " ").splitlines():
                if (line := line.removeprefix("$ ")).startswith("bestarm "):
                    yield line


@pytest.mark.parametrize("line", sorted(set(commands())))
def test_commands_use_real_flags_and_arguments(line):
    _, command, *words = shlex.split(line.partition(" > ")[0], comments=True)
    found = typer.main.get_command(app).commands[command]
    if hasattr(found, "commands"):
        found = found.commands[words.pop(0)]
    given = found.make_context(command, words).params
    envs = given["env"].split(",") if given.get("env") else []  # `train` takes a mixture
    for env in (env for env in envs if not catalog.is_family(env)):
        arguments = env_arguments(env, given["pairs"])
        if command == "train" and isinstance(arguments.get("budget"), list):  # and ranges
            arguments["budget"] = max(arguments["budget"])
        split_arguments(catalog.short_name(env), arguments)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_pages_that_source_files_cite_exist():
    folders = ("bestarm_gym", "agents", "benchmarks", "examples", "tests", "train_learned")
    text = "".join(file.read_text() for folder in folders for file in (ROOT / folder).rglob("*.py"))
    cited = set(re.findall(r"docs/[\w/-]+\.md", text))
    assert cited
    assert [page for page in cited if not (ROOT / page).exists()] == []


def test_the_readme_shows_what_the_demo_prints(bestarm):
    makefile = (ROOT / "Makefile").read_text().replace("\\\n", " ")
    (demo,) = re.findall(r"/bestarm (evaluate .*)", makefile)
    (shown,) = blocks(ROOT / "README.md", "text")
    assert bestarm(demo)[1].split() == shown.split()
