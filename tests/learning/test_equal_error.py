"""A policy's options and fixed batches, and comparing agents at equal error."""

import inspect
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm

from bestarm_gym import InputError, Policy, Pull, evaluate
from bestarm_gym.reports import write_report
from bestarm_gym.scores.frontier import Frontier
from bestarm_gym.scores.ranking import standings_of
from bestarm_gym.studies import run_study

TWO_ARMS = {"means": [0.5, 0], "sigma": 1}


def even_then_stop(observations, pulls=4):
    counts = observations[:, 2:]
    return np.where(counts.sum(axis=1) >= pulls, 2, counts.argmin(axis=1))


def even(problem, rng, pulls=4):
    sample = yield Pull([0, 1], pulls // 2)
    return sample.means.argmax()


def test_every_call_has_the_batch_size_and_no_step_is_spare():
    shapes = []

    def stop_sooner_or_later(observations, memory):
        shapes.append(observations.shape)
        memory = np.arange(len(observations)) if memory is None else memory
        return even_then_stop(observations, pulls=memory), memory

    policy = Policy(stop_sooner_or_later, batch_size=10, repeatable=False)
    result = evaluate(policy, "custom", TWO_ARMS, episodes=13)
    assert result.to_frame()["pulls"].tolist() == [*range(10), 0, 1, 2]
    assert shapes == [(10, 4)] * (10 + 3)


def test_a_policy_takes_the_options_that_it_declares():
    policy = Policy(even_then_stop, batched=True, options={"pulls": 6})
    assert evaluate(policy, "custom", TWO_ARMS, episodes=2).mean_pulls == 6
    result = evaluate(policy, "custom", TWO_ARMS, agent_kwargs={"pulls": 8}, episodes=2)
    assert (result.agent, result.mean_pulls) == ("even_then_stop,pulls=8", 8)
    with pytest.raises(InputError, match="Did you mean"):
        evaluate(policy, "custom", TWO_ARMS, agent_kwargs={"pull": 8})
    with pytest.raises(InputError, match="keyword parameter"):
        Policy(even_then_stop, options={"cost": 1})


def test_the_pulls_at_an_error_are_those_of_the_normal_law(tmp_path):
    """With n pulls shared by two arms half a σ apart, the error is Φ(−√n / 4)."""
    (tmp_path / "mine.py").write_text(
        "import numpy as np\nfrom bestarm_gym import Policy\n"
        f"{inspect.getsource(even_then_stop)}\n"
        "even = Policy(even_then_stop, batched=True, options={'pulls': 4})"
    )
    agents = [{"agent": "mine.py:even", "name": "even", "grid": {"pulls": [8, 16, 24, 32, 48]}}]
    study = {"agents": agents, "environments": [{"env": "custom", **TWO_ARMS}], "episodes": 1500}
    results = run_study(study, "results.db")

    points = results.frontier()
    assert points["pulls"].tolist() == points["value"].tolist() == [8, 16, 24, 32, 48]
    (row,) = results.frontier(error=0.1).itertuples()
    assert (row.agent, row.option) == ("even", "pulls")
    assert 18 < row.pulls_low < (4 * norm.ppf(0.1)) ** 2 < row.pulls_high < 36
    assert results.frontier(error=0.001)["pulls"].isna().all()

    write_report("results.db", "report.md")
    assert "pulls at an error of 10%" in (tmp_path / "report.md").read_text("utf-8")


def test_each_end_of_the_cost_at_an_error_joins_the_same_ends_of_the_results():
    def result(cost, error):
        return SimpleNamespace(
            mean_cost=cost,
            cost_interval=(cost - 10, cost + 10),
            error_rate=error,
            error_interval=(error - 0.02, error + 0.02),
            cut_off=0,
        )

    # The error falls by 0.002 for each unit of cost, so 0.02 of error is worth 10 more.
    frontier = Frontier("agent", "option", [1, 2], [result(100, 0.25), result(200, 0.05)])
    assert frontier.cost_at(0.1) == pytest.approx((175, 175 - 20, 175 + 20))
    assert frontier.cost_at(0.06) == pytest.approx((195, 195 - 20, np.inf))
    assert frontier.cost_at(0.24) == pytest.approx((105, 0, 105 + 20))


def test_fewer_pulls_at_a_plainly_higher_error_do_not_rank_first():
    problem = {**TWO_ARMS, "delta": 0.4}
    hasty, careful, slower = (
        evaluate(even, "custom", problem, agent_kwargs={"pulls": pulls}, episodes=400)
        for pulls in (8, 400, 500)
    )
    standings = standings_of([hasty, careful, slower])
    assert hasty.verdict == "kept"
    assert list(standings) == [careful, slower, hasty]
    assert standings[hasty].against(standings[careful]) is None
    assert standings[careful].against(standings[slower]).value == pytest.approx(0.8)


def test_top_two_stops_by_the_posterior_and_then_claims_no_proof():
    """On two arms the rule stops once Φ(z) reaches the confidence, which two pulls do for 0.5."""
    options = {"stop": "posterior", "confidence": 0.5}
    result = evaluate("top-two", "custom", TWO_ARMS, agent_kwargs=options, episodes=9)
    assert (result.mean_pulls, result.guarantee) == (2, None)
    result = evaluate("top-two", "custom", TWO_ARMS, agent_kwargs={"stop": "posterior"}, episodes=1)
    assert result.guarantee == "heuristic"
    with pytest.raises(InputError, match="stop=posterior"):
        evaluate("top-two", "custom", TWO_ARMS, agent_kwargs={"confidence": 0.9})
