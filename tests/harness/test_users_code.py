"""A run plays the user's code as it is in memory, with any number of jobs, or it stops."""

import importlib
import os
import runpy
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from bestarm_agents import median_elimination, prism
from bestarm_gym import Arms, InputError, Problem, Pull, agent, evaluate, get_agent
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.harness.evaluation import score
from bestarm_gym.harness.preparing import prepare
from bestarm_gym.harness.workers.executors import Inline, local_executor
from bestarm_gym.harness.workers.job import Job
from bestarm_gym.harness.workers.sources import source_hash
from bestarm_gym.inputs.users_code import load
from bestarm_gym.studies import run_study

pytestmark = pytest.mark.filterwarnings("ignore:.*gave no answer")


def pulling(times, top="", inside=""):
    """The text of an agent whose number of pulls shows which code ran."""
    return f"""from bestarm_gym import Pull
{top}
def mine(problem, rng):
    {inside}
    yield Pull(0, {times})
    return 0
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a user's file, and afterwards forgets all that was imported from there."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_text(text)
        os.utime(path, (1e9, 1e9))  # older than the shared worker, and the same after an edit
        importlib.invalidate_caches()
        return f"{path}:mine"

    yield write
    for name in set(sys.modules) - before:
        if str(tmp_path) in repr(getattr(sys.modules[name], "__spec__", None)):
            del sys.modules[name]


@pytest.fixture(scope="module")
def worker():
    """One process for all these tests. It has none of their folders on its path."""
    with local_executor(1, isolate=True) as executor:
        yield executor


def job_of(agent, env="alpha", timeout=None):
    return Job(prepare(agent, make_task(env, {})), seed=0, timeout=timeout)


def pulls(agent, worker, env="alpha"):
    """The agent's pulls, which must be the same in the worker and here."""
    job = job_of(agent, env)
    there, here = (score(job, 3, executor) for executor in (worker, Inline()))
    assert (here.first_reason or "", there.first_reason or "") == ("", "")
    assert here.mean_pulls == there.mean_pulls
    return here.mean_pulls


def test_each_folder_keeps_its_own_helper(write, worker):
    lib = "import sys, pathlib; sys.path.append(str(pathlib.Path(__file__).parent / 'lib'))\n"
    styles = {
        "helper.py": pulling("helper.N", top="import helper"),
        "lazy.py": pulling("N", inside="from lazy import N"),
        "kit/deep.py": pulling("kit.deep.N", inside="import kit.deep"),
        "box/deep.py": pulling("box.deep.N", top="import box.deep"),
        "lib/far.py": pulling("far.N", top=f"{lib}import far"),
    }
    agents = []
    for number, (file, text) in enumerate([*styles.items()] * 2, 1):
        write(f"v{number}/{file}", f"N = {number}")
        agents.append(load(write(f"v{number}/agent.py", text)))
    assert [pulls(one, worker) for one in [*agents, agents[1]]] == [*range(1, 11), 2]


@pytest.mark.parametrize("place", ["top", "inside"])
def test_a_pickle_gets_the_class_beside_its_agent(write, worker, place):
    unpickle = "import pickle; net = pickle.loads(b'cmodel\\nNet\\n)R.')"
    agents = []
    for version in (1, 2):
        write(f"v{version}/model.py", f"class Net:\n    def times(self): return {version}")
        text = pulling("net.times()", **{place: unpickle})
        agents.append(load(write(f"v{version}/agent.py", text)))
    assert [pulls(one, worker) for one in agents] == [1, 2]


def test_a_family_and_an_agent_from_two_folders(write, worker):
    write("a/helper.py", "N = 100")
    write("b/helper.py", "N = 7")
    text = "def mine(rng):\n    import helper\n    return Arms(range(helper.N))"
    family = write("b/family.py", f"from bestarm_gym import Arms\n{text}")
    name = write("a/agent.py", pulling("helper.N + problem.n_arms", inside="import helper"))
    assert pulls(name, worker, family) == 107


def test_the_callers_own_helper_is_left_alone(write, worker, tmp_path):
    write("own/helper.py", "N = 1")
    write("v2/helper.py", "N = 2")
    sys.path.insert(0, str(tmp_path / "own"))
    own, path = importlib.import_module("helper"), list(sys.path)
    assert pulls(write("v2/agent.py", pulling("helper.N", top="import helper")), worker) == 2
    assert (sys.modules["helper"], sys.path) == (own, path)


def test_a_named_agent_that_is_called_directly_finds_its_helper(write):
    agents = []
    for number in (1, 2):
        write(f"v{number}/helper.py", f"N = {number}")
        text = pulling("helper.N", inside="import helper")
        agents.append(get_agent(write(f"v{number}/agent.py", text)))
    assert [next(one(Problem(n_arms=2, sigma=1.0), None)).times for one in agents] == [1, 2]


def test_naming_a_file_again_sees_an_edit_to_it_or_its_helper(write, worker):
    write("helper.py", "N = 1")
    name = write("agent.py", pulling("N + 10", top="from helper import N"))
    first = load(name)
    assert load(name) is first
    write("helper.py", "N = 2")
    assert pulls(name, worker) == 12
    write("agent.py", pulling("N + 20", top="from helper import N"))
    assert [pulls(one, worker) for one in (name, first)] == [22, 11]


def test_an_edit_during_a_run_stops_a_worker_that_would_import_it(write, worker, tmp_path):
    write("helper.py", "N = 1")
    job = job_of(write("agent.py", pulling("helper.N", inside="import helper")))
    time.sleep(0.02)  # file times are coarse
    (tmp_path / "helper.py").write_text("N = 2")
    with pytest.raises(InputError, match=r"helper\.py was edited during the run"):
        score(job, 3, worker)


KINDS = """
import dataclasses, enum, functools, threading
import config
LOCK = threading.RLock()
STATE = 0
@functools.cache
def cached(n=1):
    with LOCK:
        return cached(n - 1) if n else config.N
class Size(enum.IntEnum):
    SMALL = 6
class Base:
    def times(self):
        return config.N + 1
@dataclasses.dataclass(frozen=True)
class Plan(Base):
    extra: list = dataclasses.field(default_factory=list)
    size = 1
    @functools.cached_property
    def later(self):
        return config.N + 2
def set_state():
    global STATE
    STATE = 9
"""


def test_what_is_in_memory_is_played_even_without_the_files(write, worker, tmp_path):
    write("config.py", "N = 5")
    write("kinds.py", KINDS)
    sys.path.append(str(tmp_path))
    config, kinds = map(importlib.import_module, ["config", "kinds"])
    config.N, kinds.Plan.size = 500, 4
    expected = {
        "kinds.cached()": 500,
        "kinds.Plan().times()": 501,
        "kinds.Plan().later": 502,
        "kinds.Plan().size": 4,
        "int(kinds.Size.SMALL)": 6,
        "getattr(kinds.config, 'N')": 500,
        "kinds.set_state() or kinds.STATE": 9,
    }
    agents = {
        read: load(write(f"agent{number}.py", pulling(read, top="import kinds")))
        for number, read in enumerate(expected)
    }
    shutil.rmtree(tmp_path)
    assert {read: pulls(one, worker) for read, one in agents.items()} == expected


def test_a_script_may_use_a_cache(write, worker, tmp_path):
    top = "import functools\n@functools.cache\ndef times():\n    return 5"
    write("script.py", pulling("times()", top=top))
    space = {"__name__": "__main__"}
    exec((tmp_path / "script.py").read_text(), space)
    assert pulls(space["mine"], worker) == 5


def test_a_worker_imports_a_file_whose_globals_cannot_be_pickled(write, worker):
    top = "import sqlite3\nDB = sqlite3.connect(':memory:')"
    name = write("agent.py", pulling("DB.execute('SELECT 8').fetchone()[0]", top=top))
    assert pulls(name, worker) == 8
    load(name).__globals__["DB"].close()


def test_what_no_worker_can_rebuild_is_refused(worker):
    numbers = (number for number in range(9))
    with pytest.raises(InputError, match=r"cannot be sent to a worker process .*generator"):
        score(job_of(lambda problem, rng: next(numbers)), 1, worker)


def test_a_worker_that_plays_other_code_stops_the_run(write, worker, tmp_path):
    write("config.py", "N = 5")
    sys.path.append(str(tmp_path))
    importlib.import_module("config").N = 500
    name = write("agent.py", pulling("config.N", inside="import config"))
    assert evaluate(name, "alpha", episodes=2).mean_pulls == 500
    with pytest.raises(InputError, match=r"5 pulls against 500\. .* at the top of the file"):
        score(job_of(name), 3, worker)
    study = {"environments": ["alpha"], "agents": [name]}
    with pytest.raises(InputError, match="behaves differently in a worker"):
        run_study(study, tmp_path / "results.db", episodes=3)


def test_a_familys_copy_is_checked_too(worker):
    caller = os.getpid()

    def family(rng):
        return Arms([1, 0], sigma=1 if os.getpid() == caller else 2)

    with pytest.raises(InputError, match="behaves differently in a worker"):
        score(job_of("prism", family), 3, worker)


def test_an_agent_that_never_repeats_itself_must_say_so(worker):
    def erratic(problem, rng):
        yield Pull(0, int(np.random.default_rng().integers(1, 10**12)))
        return 0

    with pytest.raises(InputError, match=r"does not repeat itself.*repeatable=False"):
        score(job_of(erratic), 3, worker)
    assert score(job_of(agent(repeatable=False)(erratic)), 3, worker).episodes == 3


def test_the_caller_never_replays_an_episode_that_hung_or_killed_its_worker(worker):
    caller, seen = os.getpid(), []

    def unruly(problem, rng, how):
        if os.getpid() == caller:
            seen.append(how)
        elif how == "die":
            os._exit(1)
        elif how == "hang":
            time.sleep(60)
        return 0

    jobs = [job_of(partial(unruly, how=how), timeout=0.3) for how in ("die", "hang", "answer")]
    results = [score(job, 1, worker) for job in jobs]
    assert [(one.failed, one.unfinished) for one in results] == [(1, 0), (0, 1), (0, 0)]
    assert seen == ["answer"]


def test_a_file_that_scores_itself_is_not_run_again_by_its_worker(write):
    text = pulling(3, top="from bestarm_gym import evaluate")
    name = write("eager.py", f"{text}mine = evaluate(mine, 'alpha', episodes=2, timeout=60)")
    assert load(name).mean_pulls == 3


def test_a_workers_traceback_names_the_line(write, worker):
    reason = score(job_of(write("mine.py", pulling("1 // 0"))), 1, worker).first_reason
    assert 'mine.py", line 5' in reason
    assert "yield Pull(0, 1 // 0)" in reason


def test_threads_do_not_share_the_global_generators():
    def drawing(problem, rng):
        time.sleep(0.001)  # lets another thread run between the seeding and the draw
        yield Pull(0, int(np.random.randint(1, 10**6)))  # noqa: NPY002
        return 0

    def run(seed):
        return list(evaluate(drawing, "alpha", episodes=20, seed=seed).to_frame().pulls)

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(run, range(3))) == [run(seed) for seed in range(3)]


@pytest.mark.parametrize("part", ["sigmas", "features", "rewards"])
def test_a_family_that_draws_anything_from_elsewhere_is_refused(part):
    stray = np.random.default_rng(0)

    def family(rng):
        arguments = {
            "sigmas": {"sigma": stray.uniform(0.1, 1)},
            "features": {"features": np.eye(2) * stray.uniform(1, 2)},
            "rewards": {"sigma": 1, "noise": lambda _, means: stray.normal(means)},
        }
        return Arms([0.5, 0.4], **arguments[part])

    with pytest.raises(InputError, match=f"with different {part}"):
        make_task(family, {})


def test_a_timeout_holds_without_an_alarm(monkeypatch):
    def slow(problem, rng):
        time.sleep(0.05)
        return 0

    monkeypatch.delattr(signal, "SIGALRM", raising=False)
    (episode,) = job_of(slow, timeout=0.01).run([0])
    assert (episode.status, episode.answer) == ("unfinished", None)


def test_a_path_with_a_drive_is_called_a_path():
    with pytest.raises(InputError, match="is a path"):
        evaluate(r"C:\work\policy", "alpha")
    with pytest.raises(InputError, match="is a path"):
        evaluate("prism", r"C:\work\family")


@pytest.mark.parametrize("edited", ["main.py", "near.py", "kit/deep.py", "lazy.py", "unused.py"])
def test_the_source_hash_covers_a_file_and_what_it_imports(write, edited):
    files = {
        "main.py": pulling("X", top="from near import X", inside="import lazy"),
        "near.py": "from kit import X\n",
        "kit/__init__.py": "from .deep import X\n",
        "kit/deep.py": "X = 1\n",
        "lazy.py": "",
        "unused.py": "",
    }
    here = [write(f"here/{file}", text) for file, text in files.items()][0]  # noqa: RUF015
    moved = [write(f"moved/{file}", text) for file, text in files.items()][0]  # noqa: RUF015
    before = source_hash(load(here))
    assert source_hash(load(moved)) == before
    write(f"here/{edited}", f'"""A docstring."""\n{files[edited]}# a comment\n')
    assert source_hash(load(here)) == before
    write(f"here/{edited}", files[edited] + "Y = 2\n")
    assert (source_hash(load(here)) == before) == (edited == "unused.py")


def test_a_scripts_or_a_familys_hash_covers_only_its_functions(write, tmp_path):
    def hashes(text):
        name = write("script.py", text)
        script = runpy.run_path(str(tmp_path / "script.py"), run_name="__main__")
        return source_hash(script["mine"]), source_hash(load(name), whole_files=False)

    first = hashes(pulling(1))
    assert hashes(pulling(1, top="EPISODES = 100\n")) == first
    assert not set(hashes(pulling(22))) & set(first)
    assert source_hash(get_agent("prism")) is None


def test_a_partial_keeps_the_declaration():
    with pytest.raises(InputError, match="fixed-confidence"):
        evaluate(partial(prism, calibrate=False), "alpha", {"budget": 100})
    result = evaluate(partial(median_elimination, delta=0.05), "alpha", episodes=1)
    assert (result.agent, result.informed) == ("median_elimination,delta=0.05", True)


def test_an_input_error_in_a_later_episode_loses_only_that_one():
    starts = iter(range(10))

    @agent
    def moody(problem, rng):
        if next(starts) == 3:
            raise InputError("not today")
        yield Pull(0)
        return 0

    statuses = evaluate(moody, "alpha", episodes=10).to_frame().status
    assert list(statuses[statuses == "failed"].index) == [3]


def test_our_own_source_is_no_part_of_a_file_that_was_saved_in_our_checkout(tmp_path):
    (tmp_path / "bestarm_gym").mkdir()
    ours = tmp_path / "bestarm_gym" / "__init__.py"
    mine = tmp_path / "mine.py"
    mine.write_text("from bestarm_gym import Pull\ndef agent(problem, rng): yield Pull(0)")
    hashes = set()
    for release in (1, 2):
        ours.write_text(f"RELEASE = {release}")
        hashes.add(source_hash(load(f"{mine}:agent")))
    assert len(hashes) == 1
