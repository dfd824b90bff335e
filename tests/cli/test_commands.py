import json
import math
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bestarm_gym.cli.defaults import default_agents
from bestarm_gym.cli.listing import agents_as_markdown
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.harness.lookup import agent_names

AGENTS = """
import pathlib, time
from bestarm_gym import Pull

def chatty(problem, rng, times=(1, 1)):
    print("hello")
    yield Pull([0, 1], times)
    return 0

def broken(problem, rng):
    yield Pull(0)
    raise RuntimeError("[bold]\\x1b[31mred")

def slow(problem, rng):
    pathlib.Path(__file__).with_name("started").touch()
    time.sleep(60)
    yield
"""
FAMILY = """
from bestarm_gym import Arms

def ladder(rng, *, steps=(1, 0), tag: str = "x"):
    '''Arms on the rungs.'''
    print("hello")
    return Arms(steps, labels=[f"{tag}-{step}" for step in steps])
"""
YIELDS = {
    "path": Path(__file__).parents[2] / "examples/yields.csv",
    "arm": "catalyst",
    "reward": "yield",
}


@pytest.fixture
def agents(tmp_path):
    (path := tmp_path / "my agents.py").write_text(AGENTS)
    return path


def test_list_names_everything_on_one_screen(bestarm):
    status, out, _ = bestarm("list")
    assert status == 0
    assert max(map(len, out.splitlines())) <= 80
    assert len(out.splitlines()) <= 32
    words = out.replace(",", " ").split()
    assert set(words) >= {*agent_names(), "adversarial-gap", "FixedBudget-v0", "classic-v0"}
    assert "cannot be loaded" not in out
    assert "  question=feasible   round-robin, top-two\n" in out


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("prism", ["prism, an agent", "Args:", "Setting fixed-confidence", "calibrate=true"]),
        ("alpha", ["BestArm/Alpha-v1", "n_arms=10 alpha=0.3", "offset=auto delta=0.1"]),
        ("BestArm/Alpha-v0", ["BestArm/Alpha-v0", "offset=0.0"]),
        ("FixedBudget-v0", ["observation=features", "budget=60"]),
        ("smoke-v0", ["check a setup", "sieve; successive-elimination", "bestarm run smoke-v0"]),
    ],
)
def test_list_gives_one_entry_in_full(bestarm, name, parts):
    status, out, _ = bestarm("list", name)
    assert status == 0
    assert [part for part in parts if part not in " ".join(out.split())] == []


def test_list_does_not_take_an_agents_file_for_an_environment(bestarm):
    status, _, errors = bestarm("list rule.py:mine")
    assert status == 2 and "only what is installed" in errors


def test_list_suggests_the_nearest_name(bestarm):
    status, _, err = bestarm("list seive")
    assert status == 2
    assert "Did you mean 'sieve'?" in err


def test_describe_as_json(bestarm):
    facts = json.loads(bestarm("describe BestArm/Alpha-v0 n_arms=101 alpha=0.3 --json")[1])
    expected = {"n_arms": 101, "best_mean": 1, "min_gap": 0.01**0.3, "hardness": 219.552}
    expected |= {"characteristic_time": 144.447, "uniform_pulls": 1919, "prism_input": 0.0653426}
    expected |= {"lower_bound": 144.447 * 0.8 * math.log(9)}
    assert {key: facts[key] for key in expected} == pytest.approx(expected, rel=1e-5)
    assert (facts["best_arm"], facts["nonadaptive_bound"]) == ("0", None)


def test_describe_shows_the_bounds_that_apply(bestarm):
    assert "need δ < 0.00207" in bestarm("describe alpha")[1]
    assert "non-adaptive" not in bestarm("describe alpha noise=bernoulli")[1]
    facts = json.loads(bestarm("describe alpha n_arms=11 alpha=1 delta=0.001 sigma=1 --json")[1])
    assert facts["nonadaptive_family_bound"] == pytest.approx(1000 * math.log(1000 / 24))


def test_describe_says_when_the_best_arms_tie(bestarm):
    status, out, err = bestarm("describe custom means=1,1,0 --json")
    assert (status, json.loads(out)["hardness"]) == (0, None)
    assert "epsilon" in err


def test_list_says_what_each_agent_serves(bestarm):
    names = ("race", "rage", "lingape")
    race, rage, lingape = (" ".join(bestarm("list", name)[1].split()) for name in names)
    assert "Questions best, top-k, above Noises items" in race
    assert ["Features needed" in one for one in (race, rage, lingape)] == [False, True, True]


def test_the_docs_table_of_agents_is_the_declared_one():
    """To renew it, paste what `agents_as_markdown()` returns."""
    page = (Path(__file__).parents[2] / "docs/reference/which-agent.md").read_text(encoding="utf-8")
    assert f"\n\n{agents_as_markdown()}\n\n" in page


def test_list_shows_the_families_of_installed_packages(bestarm, tmp_path, monkeypatch):
    (tmp_path / "ladders.py").write_text(FAMILY)
    (info := tmp_path / "ladders-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: ladders\nVersion: 1\n")
    points = "[bestarm.families]\nladder = ladders:ladder\nlost = no_such_module:f\n"
    (info / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    assert "ladder, lost" in " ".join(bestarm("list")[1].split())
    out = " ".join(bestarm("list ladder")[1].split())
    assert "Arms on the rungs. Its own arguments steps=1,0 tag=x" in out
    assert "no_such_module" in bestarm("list lost")[2]
    assert json.loads(bestarm("describe ladder --json")[1])["best_arm"] == "x-1"


@pytest.mark.parametrize("env", ["{}:ladder", "family family={}:ladder"])
def test_a_users_family_takes_its_arguments(bestarm, tmp_path, env):
    (path := tmp_path / "mine.py").write_text(FAMILY)
    words = f"{env.format(path)} steps=0,3,1 tag=007"
    facts = json.loads(bestarm(f"describe {words} --json")[1])
    assert (facts["best_arm"], facts["min_gap"]) == ("007-3", 2)
    (scores,) = json.loads(bestarm(f"evaluate {words} --agent sieve --episodes 3 --json")[1])
    assert (scores["episodes"], scores["failed"]) == (3, 0)
    assert "mine.py:ladder" in bestarm(f"describe {words}")[1]


def test_describe_serves_linear_arms_and_sets(bestarm):
    def described(words):
        return " ".join(bestarm(f"describe {words} sigma=1")[1].split())

    linear = described("linear features=[[1,0],[0,1]] theta=1,0")
    assert "features 2 an arm, of rank 2" in linear
    assert "T* 8 optimal weights w* 0.5, 0.5" in linear  # 8σ² / gap²
    above = described("custom means=1,0,2 question=above level=0.5")
    assert "right answer 2 arms: 0, 2" in above
    assert "T* 16.8889" in above  # the sum of 2σ² / gap²
    assert "right answer 2 arms: 0, 2" in described("custom means=1,0,2 question=top-k k=2")
    assert "PRISM" not in linear + above


@pytest.mark.parametrize(
    ("env", "arguments", "expected"),
    [
        ("alpha", {}, "prism conservative-prism median-elimination uniform"),
        ("alpha", {"budget": 99}, "sequential-halving successive-rejects uniform"),
        ("table", YIELDS, "bernstein-sieve sieve uniform"),
        ("table", YIELDS | {"budget": 99}, "sequential-halving successive-rejects uniform"),
        ("alpha", {"question": "top-k", "k": 2}, "lucb top-two uniform"),
        ("alpha", {"question": "above", "level": 0.9, "budget": 99}, "apt uniform"),
        ("linear", {"question": "top-k", "k": 2}, "lingape lingame g-optimal"),
        ("linear", {}, "lingape lingame rage g-optimal"),
    ],
)
def test_default_agents(env, arguments, expected):
    assert default_agents(make_task(env, arguments)) == expected.split()


def test_a_table_gets_the_agents_that_suit_it(bestarm, shared_data):
    table = f"table path={shared_data / 'aryl-scope-ligand.csv'} arm=ligand_name reward=yield"
    status, out, _ = bestarm(f"evaluate {table} --episodes 10")
    assert (status, out.count("Cy-BippyPhos"), "bernstein-sieve" in out) == (0, 3, True)
    out = bestarm(f"describe {table}")[1]
    assert all(text in out for text in ("46.183", "2.25", "0.599932", "an estimate, not a bound"))
    table += " items=electrophile_id,nucleophile_id"
    status, out, _ = bestarm(f"evaluate {table} --episodes 10")
    assert (status, "race" in out, "trying everything takes 1,536 pulls" in out) == (0, True, True)


def test_describe_says_about_what_the_best_default_agent_needs(bestarm):
    table = ["table", *(f"{key}={value}" for key, value in YIELDS.items())]
    trial = json.loads(bestarm("describe --json", *table)[1])["trial_run"]
    scores = json.loads(bestarm("evaluate --json --seed 1 --episodes 60", *table)[1])
    best = min((one for one in scores if not one["informed"]), key=lambda one: one["mean_pulls"])
    assert trial["agent"] == best["agent"]
    # Pulls vary by less than their mean, so 20 against 60 episodes have a standard error under 26%.
    assert trial["mean_pulls"] == pytest.approx(best["mean_pulls"], rel=0.5)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_file_agent_with_options_and_clean_json(bestarm, agents, jobs):
    status, out, _ = bestarm(
        f"evaluate custom means=0.5,0.4 --json --episodes 7 --jobs {jobs} --agent",
        f"{agents}:chatty,times=2,3",
    )
    (scores,) = json.loads(out)
    assert (status, scores["episodes"], scores["mean_pulls"], scores["failed"]) == (0, 7, 5, 0)


def test_a_broken_agent_costs_only_its_own_row(bestarm, agents):
    status, out, err = bestarm("evaluate alpha --agent", f"{agents}:broken", "--agent", "uniform")
    assert status == 1
    assert out.index("uniform") < out.index(":broken")
    assert "at least 1" in out
    assert err.count("Traceback") == 1
    assert "not run further" in err
    assert "\x1b" not in out + err


def test_a_ratio_under_one_is_flagged(bestarm):
    out = bestarm("evaluate alpha --agent uniform,pulls_per_arm=1")[1]
    assert "broken" in out
    assert "under the lower bound" in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate alpah", "Did you mean 'alpha'"),
        ("evaluate alpha n_arms", "KEY=VALUE"),
        ("evaluate alpha delta=0.1 delta=0.2", "twice"),
        ("evaluate alpha delta=nan", "delta"),
        ("evaluate alpha budget=99 --agent uniform --agent prism", "fixed-confidence"),
        ("evaluate alpha budget=5 --agent uniform", "budget of at least 10"),
        ("evaluate alpha --episodes many", "--episodes"),
        ("evaluate alpha --agent my.py", "my.py:my_"),
        ("evaluate custom means=1,1", "epsilon"),
        ("describe table path=missing.csv arm=a reward=b", "missing.csv"),
        ("evalute alpha", "evalute"),
    ],
)
def test_a_mistake_gets_a_line_or_two(bestarm, line, message):
    status, out, err = bestarm(line)
    assert (status, out) == (2, "")
    assert message in err
    assert err.count("\n") <= 2


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_prints_what_was_finished(agents, jobs):
    command = [sys.executable, "-m", "bestarm_gym", "evaluate", "alpha", "--json", "--jobs", jobs]
    command += ["--agent", "uniform", "--agent", f"{agents}:slow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while not agents.with_name("started").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert process.returncode == 130
    assert [scores["agent"] for scores in json.loads(out)] == ["uniform"]
    assert b"Traceback" not in err


@pytest.mark.parametrize(
    ("words", "status", "advice"),
    [
        ("--budget 60", 2, "Write budget=VALUE"),
        ("episodes=5", 2, "Write --episodes"),
        ("budget=1,500", 2, "A comma makes a list"),
        ("delta=0.95", 0, "For 95% confidence"),
        ("question=above level=0.9999", 0, "under a thousandth of σ"),
        ("epsilon=1", 0, "any answer is right"),
    ],
)
def test_likely_slips_are_named(bestarm, words, status, advice):
    found, _, err = bestarm(f"evaluate alpha {words} --agent uniform --episodes 1")
    assert (found, advice in err) == (status, True)


@pytest.mark.parametrize("name", ["even", "007", "1.10", "[1] Ours", "Smith, 2020", "true"])
def test_an_agents_name_stays_as_typed(bestarm, name):
    _, out, _ = bestarm("evaluate alpha --json --agent", f"uniform,name={name},pulls_per_arm=3")
    assert [(one["agent"], one["mean_pulls"]) for one in json.loads(out)] == [(name, 30)]


def test_a_count_may_have_an_exponent(bestarm):
    assert "\n20 episodes of" in bestarm("evaluate alpha --agent uniform --episodes 2e1")[1]
    assert "whole number" in bestarm("evaluate alpha --agent uniform --episodes 2.5")[2]


@pytest.mark.parametrize("command", ["describe", "evaluate --agent sieve --episodes 1"])
def test_a_range_is_shown_as_a_range(bestarm, command):
    assert "alpha drawn from 0 to 3" in bestarm(f"{command} alpha alpha=0,3")[1]


@pytest.mark.parametrize("line", ["report {}", "run {}", "describe table path={}"])
def test_a_name_that_starts_with_a_tilde_is_only_a_name(bestarm, line):
    status, _, err = bestarm(line.format("~results.toml"))
    assert (status, "~results.toml" in err) == (2, True)


def test_describe_shows_the_slack_and_its_characteristic_time(bestarm):
    out = " ".join(bestarm("describe custom means=1,0.9 sigma=1 epsilon=0.1")[1].split())
    assert "slack ε 0.1 " in out
    assert "T* 200 (with the slack ε; asymptotic" in out  # 8σ² / (gap + ε)²


def test_a_tables_names_stay_text(bestarm, tmp_path):
    (path := tmp_path / "1,2").write_text("none,1.10,1.1\na,1,5\nb,2,3\n")
    out = bestarm("describe table arm=none mean=1.10 sigma=1 minimize=true --json", f"path={path}")[
        1
    ]
    assert json.loads(out)["best_arm"] == "a"
