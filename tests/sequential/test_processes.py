"""What only a whole process can show: signals, the cache on disk, workers and installs."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bestarm_agents
import bestarm_gym
from bestarm_gym import evaluate
from bestarm_gym.episodes.arguments import make_task

SHORT_RUN = """
from numba.core import event
from bestarm_gym import evaluate
with event.install_recorder("numba:run_pass") as passes:
    result = evaluate("ucb-e", "custom", {"means": [1, 0], "budget": 50}, episodes=2)
print(result.success_rate, bool(passes.buffer))
"""


def run(code, folder, **variables):
    command = [sys.executable, "-c", code]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
@pytest.mark.parametrize(("name", "n_arms"), [("round_robin", 2), ("track_and_stop", 100_000)])
def test_ctrl_c_is_answered_at_once_and_the_pulls_are_counted(name, n_arms):
    task = make_task("sparse", {"n_arms": n_arms, "gap": 1e-9, "max_steps": None})
    player = getattr(bestarm_agents, name).compiled_player(task, {})
    block = next(player.blocks(0, range(1)))
    # The timer runs on this process's own clock, so a busy machine changes nothing.
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        began = time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            block.play(end=1)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert time.process_time() - began < 1.2
    block.lose(0, "unfinished", "Stopped.")
    (record,) = block.records()
    assert record.pulls == record.rounds > n_arms


def test_a_second_start_compiles_nothing(tmp_path):
    evaluate("ucb-e", "custom", {"means": [1, 0], "budget": 50}, episodes=1)
    assert run(SHORT_RUN, tmp_path) == ["1.0", "False"]


@pytest.fixture
def install(tmp_path):
    for package in (bestarm_gym, bestarm_agents):
        source = Path(package.__file__).parent
        shutil.copytree(
            source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pycache__")
        )
    return tmp_path


def test_it_works_where_no_cache_can_be_written(install):
    # A file in place of each folder stops even a user whom permissions do not.
    for folder in [path for path in install.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    nowhere = str(install / "bestarm_gym" / "__pycache__" / "x")
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    assert run(SHORT_RUN, install, PYTHONPATH=str(install), **homes) == ["1.0", "True"]


def test_a_change_to_a_function_in_another_file_leaves_no_stale_cache(install):
    code = """
from bestarm_gym import evaluate
print(evaluate("round-robin", "custom", {"means": [99, 0]}, episodes=1).mean_pulls)
"""
    assert run(code, install, PYTHONPATH=str(install)) == ["2.0"]
    file = install / "bestarm_gym" / "questions" / "best.py"
    file.write_text(file.read_text().replace("    return True\n", "    return pulls >= 7\n"))
    assert run(code, install, PYTHONPATH=str(install)) == ["7.0"]


def test_a_helpers_own_cache_on_disk_is_not_trusted(tmp_path):
    (tmp_path / "helper.py").write_text(
        "import numba\nfrom config import N\n@numba.njit(cache=True)\ndef bar(): return N\n"
    )
    code = """
import helper
from bestarm_gym import evaluate
from bestarm_gym.sequential import least_pulled, pull_by_pull
helper.bar()
agent = pull_by_pull(least_pulled, stop=lambda state: state.pulls >= helper.bar())
print(evaluate(agent, "alpha", episodes=1).mean_pulls)
"""
    for pulls in (100, 5000):
        (tmp_path / "config.py").write_text(f"N = {pulls}")
        assert run(code, tmp_path) == [f"{pulls}.0"]


def test_it_works_with_numba_turned_off(tmp_path):
    assert run(SHORT_RUN, tmp_path, NUMBA_DISABLE_JIT="1") == ["1.0", "False"]


RULE = """
from bestarm_gym.sequential import pull_by_pull

@pull_by_pull
def in_turn(state):
    "Each arm in turn."
    return state.pulls % state.n_arms
"""


def scores(bestarm, *arguments):
    status, out, err = bestarm("evaluate alpha --episodes 20 --json", *arguments)
    assert status == 0, err
    return json.loads(out)


def test_a_rule_in_a_file_reaches_a_worker(bestarm, tmp_path):
    (tmp_path / "mine.py").write_text(RULE)
    (own,) = scores(bestarm, "--agent", f"{tmp_path}/mine.py:in_turn", "--timeout", 60)
    assert own["mean_pulls"] == evaluate("round-robin", "alpha", episodes=20).mean_pulls


def test_another_package_adds_an_agent(bestarm, tmp_path, monkeypatch):
    (tmp_path / "tiny_bandits.py").write_text(RULE)
    record = tmp_path / "tiny_bandits-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: tiny-bandits\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[bestarm.agents]\nin-turn = tiny_bandits:in_turn\n")
    monkeypatch.syspath_prepend(tmp_path)

    theirs, ours = scores(bestarm, "--agent", "in-turn", "--agent", "round-robin")
    assert theirs | {"agent": "", "seconds": 0} == ours | {"agent": "", "seconds": 0}
    assert "Each arm in turn." in bestarm("list in-turn")[1]
