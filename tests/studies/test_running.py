import os
import shutil
import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from bestarm_gym import InputError, Policy, Pull, evaluate, get_agent
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.numerics.streams import stream
from bestarm_gym.studies import load_results, run_study, running
from bestarm_gym.studies.scheduler import deliveries

pytestmark = pytest.mark.filterwarnings(
    "ignore:On .yields.. (The best arm|The lead of|Agents are told)"
)

SMALL = {"environments": [{"env": "sparse", "n_arms": 3}], "episodes": 20}


def by_run(project):
    return project.query("SELECT run, count(*) FROM episodes GROUP BY run")


def unruly_episodes(seed, episodes):
    found = [i for i in range(episodes) if stream(seed, i, "agent").random() < 0.3]
    assert found
    return found


def test_rows_and_scores_are_those_of_evaluate_for_any_jobs(project, tmp_path):
    results = run_study(project.study, project.out)
    run_study(project.study, tmp_path / "two.db", jobs=2)
    assert len(project.rows()) == 3 * 2 * 12
    assert project.rows() == project.rows(tmp_path / "two.db")
    table = {"path": project.table, "arm": "ligand", "reward": "yield"}
    cases = ("random n_arms=5", "random", {"n_arms": 5}), ("yields", "table", table)
    for name, env, arguments in cases:
        for label, agent in ("uniform", "uniform"), ("agents.py:even", project.agent("even")):
            alone = evaluate(agent, env, arguments, episodes=12, seed=7)
            stored = results[name, label]
            assert stored.to_dict() == {**alone.to_dict(), "agent": label}
            pd.testing.assert_frame_equal(
                stored.to_frame().drop(columns="seconds"), alone.to_frame().drop(columns="seconds")
            )


def test_only_what_is_new_runs(project, in_process):
    run_study(project.study, project.out)
    run_study(project.study, project.out)
    run_study(project.study, project.out, agents=["median-elimination"])
    run_study(project.study, project.out, episodes=15)
    results = run_study(project.study, project.out, episodes=4)
    assert by_run(project) == [(1, 72), (3, 36), (4, 18)]
    assert results["yields", "uniform"].episodes == 15
    assert results["yields", "median-elimination"].episodes == 12


def test_a_project_can_be_moved(project, tmp_path, in_process):
    run_study(project.study, project.out)
    moved = shutil.move(project.folder, tmp_path / "moved")
    run_study(moved / "trial.toml", moved / "results.db")
    assert project.query("SELECT DISTINCT run FROM episodes", moved / "results.db") == [(1,)]


@pytest.mark.parametrize(
    ("file", "old", "new", "said", "rerun"),
    [
        ("agents", "TIMES = 20", "TIMES = 21", "agent 'agents.py:even' has changed", 36),
        ("table", "B,9", "B,10", "environment 'yields' has changed", 24),
        ("study", 'arm = "ligand"', 'arm = "ligand"\ndelta = 0.2', "'yields' has changed", 24),
    ],
)
def test_a_change_is_refused_until_replace(
    project, tmp_path, in_process, file, old, new, said, rerun
):
    run_study(project.study, project.out)
    before = project.out.read_bytes()
    project.edit(getattr(project, file), old, new)
    with pytest.raises(InputError, match=said):
        run_study(project.study, project.out)
    assert project.out.read_bytes() == before
    with pytest.warns(UserWarning, match=f"{rerun} stored episodes were discarded"):
        run_study(project.study, project.out, replace=True)
    assert by_run(project) == [(1, 72 - rerun), (2, rerun)]
    run_study(project.study, tmp_path / "fresh.db")
    assert project.rows() == project.rows(tmp_path / "fresh.db")


def test_an_edit_during_the_run_does_not_reach_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited_meanwhile.py").write_text("TIMES = 7")
    (tmp_path / "editor.py").write_text(
        "import pathlib\n"
        "from bestarm_gym import Pull\n"
        "import edited_meanwhile as other\n"
        "def agent(problem, rng):\n"
        "    yield Pull(0, other.TIMES)\n"
        "    pathlib.Path(other.__file__).write_text('TIMES = 1000')\n"
        "    return 0\n"
    )
    agents = [f"{tmp_path / 'editor.py'}:agent", "editor:agent"]
    study = {"environments": ["sparse", "alpha"], "agents": agents}
    results = run_study(study, tmp_path / "results.db", episodes=2)
    assert [result.mean_pulls for result in results.values()] == [7] * 4


def test_a_half_done_pair_has_the_bound_of_its_own_episodes(tmp_path, in_process, monkeypatch):
    def breaks_off(*arguments):
        for batch in deliveries(*arguments):
            yield batch[:2]
            if batch:
                raise KeyboardInterrupt

    monkeypatch.setattr(running, "deliveries", breaks_off)
    study = {"environments": [{"env": "random", "n_arms": 2, "noise": "gaussian", "sigma": 1}]}
    with pytest.raises(KeyboardInterrupt):
        run_study(study, tmp_path / "r.db", agents=[lambda *_: 0], episodes=50)
    (result,) = load_results(tmp_path / "r.db").values()
    task = make_task("random", {"n_arms": 2, "noise": "gaussian", "sigma": 1})
    gaps = np.array([np.ptp(task.instance(0, i).means) for i in result.to_frame().episode])
    assert 0 < len(gaps) < 50
    assert result.lower_bound == pytest.approx(np.mean(8 / gaps**2) * 0.8 * np.log(9))


@pytest.mark.filterwarnings("ignore:The study has 40 alpha environments")
def test_large_environments_are_not_all_held_at_once(tmp_path, in_process):
    grid = {"alpha": [number / 40 for number in range(1, 41)]}
    study = {"environments": [{"env": "alpha", "n_arms": 10**5, "epsilon": 1e-9, "grid": grid}]}
    tracemalloc.start()
    try:
        run_study(study, tmp_path / "r.db", agents=[lambda *_: 0], episodes=1)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 20 * 8 * 10**5  # the means of half of them


def test_another_seed_or_study_needs_another_file(project, in_process):
    run_study(project.study, project.out, seed=2**100)
    assert load_results(project.out)._stored.seed == 2**100
    with pytest.raises(InputError, match=f"seed {2**100}, and the seed is now 7"):
        run_study(project.study, project.out, replace=True)
    with pytest.raises(InputError, match="holds the study 'trial', not 'smoke-v0'"):
        run_study("smoke-v0", project.out)


def test_leftovers_and_other_versions_are_told(project, in_process):
    run_study(project.study, project.out)
    project.query("""UPDATE runs SET versions = '{"numpy": "1.0"}'""")
    project.edit(project.study, "[3, 5]", "[3]")
    with pytest.warns(UserWarning) as told:  # noqa: PT030, RUF100
        assert len(run_study(project.study, project.out)) == 6
    assert "no longer has 1 of the environments" in " ".join(str(one.message) for one in told)
    assert "used numpy 1.0" in str(told[-1].message)


def test_an_agent_that_kills_its_worker_or_spins_loses_only_those_episodes(project):
    agents = [project.agent("unruly,how=die"), project.agent("unruly,how=spin"), "uniform"]
    with pytest.warns(UserWarning, match="gave no answer"):
        results = run_study({**SMALL, "episodes": 8}, project.out, agents=agents, timeout=1.5)
    for result, status in zip(results.values(), ("failed", "unfinished", "finished"), strict=True):
        expected = [status if i in unruly_episodes(0, 8) else "finished" for i in range(8)]
        assert list(result.to_frame().status) == expected


@pytest.mark.parametrize("longer", [100, None])
def test_a_longer_timeout_reruns_only_what_timed_out(project, longer):
    study = {**SMALL, "episodes": 8, "agents": [project.agent("unruly,how=dawdle")]}
    with pytest.warns(UserWarning, match="Timed out after 0.4 s"):
        (before,) = run_study(study, project.out, timeout=0.4).values()
        run_study(study, project.out, timeout=0.4)
    (after,) = run_study(study, project.out, timeout=longer).values()
    assert after.unfinished == 0
    assert by_run(project) == [(1, 8 - before.unfinished), (3, before.unfinished)]


def test_so_it_does_for_a_batched_policy_whose_episodes_share_their_time(project):
    def slow(observations):
        time.sleep(0.1)
        return observations[:, 3:].argmin(axis=1)

    policy = Policy(slow, mode="sample", batched=True)
    study = {"environments": [{"env": "sparse", "n_arms": 3, "budget": 9}], "agents": [policy]}
    with pytest.warns(UserWarning, match="Timed out after 0.4 s"):
        run_study(study, project.out, episodes=8, timeout=0.4)
    (result,) = run_study(study, project.out, episodes=8).values()
    assert (result.episodes, result.unfinished) == (8, 0)


@pytest.mark.filterwarnings("ignore:On .*gave no answer")
def test_a_hopeless_agent_gets_five_episodes_however_often_it_resumes(project, in_process):
    for episodes in (3, 20, 20):
        run_study(SMALL, project.out, agents=[project.agent("hopeless")], episodes=episodes)
    assert by_run(project) == [(1, 3), (2, 2)]
    (result,) = load_results(project.out).values()
    assert result.first_reason.startswith("The agent raised RuntimeError: no idea")


def test_replace_plays_failed_episodes_again_and_no_others(project, in_process, monkeypatch):
    def needs_a_key(problem, rng):
        yield Pull(0, int(os.getenv("BESTARM_TEST_KEY")) if rng.random() < 0.3 else 1)
        return 0

    study = {**SMALL, "agents": [needs_a_key]}
    with pytest.warns(UserWarning, match="--replace"):
        run_study(study, project.out)
    monkeypatch.setenv("BESTARM_TEST_KEY", "5")
    (result,) = run_study(study, project.out, replace=True).values()
    lost = len(unruly_episodes(0, 20))
    assert (result.failed, by_run(project)) == (0, [(1, 20 - lost), (2, lost)])


def test_a_pair_that_cannot_be_served_is_skipped_and_told(project, bestarm):
    status, printed, notes = bestarm(
        "run", project.study, "--out", project.out, "--agent", project.agent("picky")
    )
    assert status == 0
    assert "Skipped on 1 of 3 environments" in notes
    assert "Three arms at most" in notes
    assert "24 episodes" in printed
    assert {row[0] for row in project.rows()} == {"random n_arms=3", "yields"}


def test_exit_status(project, bestarm, in_process):
    def run(name):
        return bestarm("run", project.study, "--out", project.out, "--agent", project.agent(name))

    assert run("hopeless")[0] == 1
    assert run("even")[0] == 0
    assert run("evn")[0] == 2
    project.edit(project.agents, "n_arms > 3", "n_arms > 1")
    assert run("picky")[0] == 2


def test_agents_may_be_python_objects(tmp_path):
    def with_times(times):
        def even(problem, rng):
            return (yield Pull(np.arange(problem.n_arms), times)).means.argmax()

        return even

    agents = [
        with_times(3),
        {"agent": with_times(5), "name": "five"},
        get_agent("uniform", pulls_per_arm=7),
        {"agent": Policy(lambda observation: 0), "name": "stubborn"},
    ]
    study = {"environments": [{"env": "sparse", "n_arms": np.int64(3), "budget": 30}]}
    results = run_study(study, tmp_path / "r.db", agents=agents, episodes=3)
    pulls = {agent: result.mean_pulls for (_, agent), result in results.items()}
    assert pulls == {"even": 9, "five": 15, "uniform,pulls_per_arm=7": 21, "stubborn": 30}
    with pytest.raises(InputError, match="'even' has changed"):
        run_study(study, tmp_path / "r.db", agents=[with_times(4)])


def test_an_agent_that_cannot_travel_is_refused_before_anything_runs(tmp_path):
    sizes = (size for size in range(1, 100))

    def streaming(problem, rng):
        yield Pull(0, next(sizes))

    with pytest.raises(InputError, match="cannot be sent to a worker"):
        run_study(SMALL, tmp_path / "r.db", agents=["uniform", streaming])
    assert not list(tmp_path.iterdir())
