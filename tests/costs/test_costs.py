"""Costs: the rules of an episode, the bound, the scores and the environments."""

import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.optimize import minimize
from scipy.special import rel_entr

from bestarm_gym import Arms, InputError, Policy, Problem, Pull, evaluate, play, theory
from bestarm_gym.scores.ranking import best_first
from bestarm_gym.scores.score_table import score_table

CUSTOM = "bestarm_gym:BestArm/Custom-v0"
THREE = {"means": [1.5, 1, 0.5], "sigma": 1, "costs": [1, 0.1, 0.01]}
FIVE = {"means": [0.9, 0.7, 0.5, 0.4, 0.1], "noise": "bernoulli"}
FIVE_COSTS = [0.3, 2.0, 0.7, 1.1, 0.05]
SCORES = np.random.default_rng(0).random((5, 60)) < np.c_[FIVE["means"]]


def items(rng):
    return Arms(SCORES, noise="items")


def once_each(problem, rng):
    sample = yield Pull(np.arange(problem.n_arms))
    return sample.means.argmax()


def test_costs_are_shuffled_with_the_arms():
    def dearest(problem, rng):
        arm = int(problem.costs.argmax())
        yield Pull(arm, times=7)
        yield Pull(int(problem.costs.argmin()))
        return arm

    result = evaluate(dearest, "custom", THREE, episodes=20)
    assert result.success_rate == 1
    assert (result.mean_pulls, result.mean_cost) == (8, pytest.approx(7.01))
    assert result.to_frame()["cost"].tolist() == pytest.approx([7.01] * 20)


def test_a_family_may_draw_its_costs_and_the_argument_replaces_them():
    def family(rng):
        means = rng.permutation(3) * 10.0
        return Arms(means, costs=1 + means + rng.random())

    def dearest(problem, rng):
        yield Pull(np.arange(3))
        return problem.costs.argmax()

    drawn = evaluate(dearest, family, episodes=20)
    assert drawn.success_rate == 1
    assert drawn.to_frame()["cost"].nunique() == 20
    assert evaluate(dearest, family, {"costs": [1, 2, 4]}, episodes=3).mean_cost == 7


def test_the_published_shares_and_the_characteristic_time_of_three_arms():
    arguments = {"means": THREE["means"], "sigma": 1, "costs": THREE["costs"]}
    assert theory.optimal_weights(**arguments) == pytest.approx([0.227, 0.719, 0.053], abs=6e-4)
    assert theory.characteristic_time(**arguments) == pytest.approx(13.884, abs=5e-4)
    result = evaluate(once_each, "custom", {**THREE, "delta": 0.1}, episodes=2)
    assert result.lower_bound == pytest.approx(13.884 * 0.8 * math.log(9), rel=1e-4)
    assert result.bound_ratio == pytest.approx(1.11 / result.lower_bound)


@pytest.mark.parametrize("noise", ["bernoulli", "gaussian"])
@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_time_in_cost_is_that_of_a_general_solver(noise, k):
    means = np.array([0.9, 0.7, 0.5, 0.4, 0.4])

    def divergence(p, q):
        if noise == "gaussian":
            return (p - q) ** 2 / (2 * 0.5**2)
        return rel_entr(p, q) + rel_entr(1 - p, 1 - q)

    def surplus_evidence(log_pulls):
        pulls = np.exp(log_pulls)
        high, low = means[:k, None], means[k:]
        meeting = (pulls[:k, None] * high + pulls[k:] * low) / (pulls[:k, None] + pulls[k:])
        evidence = pulls[:k, None] * divergence(high, meeting)
        return np.log(evidence + pulls[k:] * divergence(low, meeting)).ravel()

    solved = minimize(
        lambda log_pulls: np.log(np.exp(log_pulls) @ FIVE_COSTS),
        np.full(5, 6.0),
        constraints={"type": "ineq", "fun": surplus_evidence},
        tol=1e-12,
    )
    time = theory.characteristic_time(means, noise, k=k, costs=FIVE_COSTS)
    assert time == pytest.approx(math.exp(solved.fun), rel=1e-6)


def test_each_coin_keeps_its_own_cost_when_the_best_is_not_the_first():
    means = np.array([0.3, 0.8])
    costs = np.array([9, 1])
    first_shares = np.linspace(0, 1, 10_001)[1:-1]
    shares = np.column_stack([first_shares, 1 - first_shares])
    meeting = (shares @ means)[:, None]
    evidence = (shares * (rel_entr(means, meeting) + rel_entr(1 - means, 1 - meeting))).sum(axis=1)
    times = shares @ costs / evidence
    time = theory.characteristic_time(means, "bernoulli", costs=costs)
    weights = theory.optimal_weights(means, "bernoulli", costs=costs)
    assert time == pytest.approx(times.min())
    assert weights == pytest.approx(shares[times.argmin()], abs=1e-4)


def test_the_time_in_cost_above_a_level_and_on_linear_arms():
    costs = [2, 3]
    assert theory.characteristic_time([1, -2], sigma=1, level=0, costs=costs) == pytest.approx(5.5)
    coins = theory.characteristic_time([1, 0], "bernoulli", level=0.5, costs=costs)
    assert coins == pytest.approx(5 / math.log(2))
    linear = theory.characteristic_time([1, 0], sigma=1, features=np.eye(2), costs=costs)
    assert linear == pytest.approx(2 * (math.sqrt(2) + math.sqrt(3)) ** 2, rel=1e-4)


BUDGETED = [
    ("uniform", "custom", FIVE),
    ("sequential-halving", "custom", FIVE),
    ("successive-rejects", "custom", FIVE),
    ("doubling-halving", "custom", FIVE),
    ("rationed-halving", "custom", FIVE),
    ("round-robin", "custom", FIVE),
    ("sar", "custom", {**FIVE, "question": "top-k", "k": 2}),
    ("g-optimal", "family", {"family": lambda rng: Arms(FIVE["means"], features=np.eye(5))}),
    ("sequential-halving", items, {}),
    ("successive-rejects", items, {}),
    ("race", items, {}),
    ("race", items, {"question": "top-k", "k": 2}),
    ("race", items, {"question": "above", "level": 0.6}),
]


@pytest.mark.parametrize(("agent", "env", "arguments"), [*BUDGETED, ("sieve", "custom", FIVE)])
def test_with_costs_of_one_nothing_changes(agent, env, arguments):
    arguments = {**arguments, "budget": None if agent == "sieve" else 107, "checkpoints": [9, 50]}
    plain = evaluate(agent, env, arguments, episodes=10)
    priced = evaluate(agent, env, {**arguments, "costs": [1] * 5}, episodes=10)
    columns = ["answer", "pulls", "rounds", "status"]
    assert priced.to_frame()[columns].equals(plain.to_frame()[columns])
    assert priced.mean_cost == plain.mean_cost == plain.mean_pulls
    assert priced.lower_bound == pytest.approx(plain.lower_bound)
    assert np.array_equal(priced.curve(), plain.curve())


@pytest.mark.parametrize(("agent", "env", "arguments"), BUDGETED)
@pytest.mark.parametrize("budget", [4.15, 60.5])
@pytest.mark.filterwarnings("ignore:A budget of")
def test_an_agent_that_is_blind_to_cost_keeps_to_the_budget_and_uses_it(
    agent, env, arguments, budget
):
    result = evaluate(agent, env, {**arguments, "costs": FIVE_COSTS, "budget": budget}, episodes=20)
    assert not result.cut_off
    assert result.to_frame()["cost"].max() <= budget
    if budget > 50 and agent not in ("doubling-halving", "race", "sar"):  # these may end early
        assert result.mean_cost > 0.9 * budget


def test_a_batch_past_the_budget_fails_and_rounding_does_not():
    def three_then_more(problem, rng, *, more):
        for _ in range(3):
            yield Pull(0)
        yield Pull([0, 1], more)
        return 0

    arguments = {"means": [1, 0], "costs": [0.1, 0.1], "budget": 0.3}
    kept = evaluate(three_then_more, "custom", arguments, agent_kwargs={"more": 0}, episodes=1)
    assert (kept.failed, kept.mean_cost) == (0, 0.3)
    with pytest.warns(UserWarning, match=r"cost 0.2 after spending 0.3, past the budget of 0.3"):
        broken = evaluate(three_then_more, "custom", arguments, agent_kwargs={"more": 1})
    assert (broken.error_rate, broken.mean_pulls) == (1, 3)


def test_checkpoints_are_in_cost():
    def wrong_for_three_pulls(problem, rng):
        for pull in range(6):
            yield Pull(0, guess=int(pull < 3))
        return 0

    arguments = {"means": [1, 0], "costs": [0.1, 5], "shuffle": False}
    arguments["checkpoints"] = [0.2, 0.29, 0.3, 2]
    curve = evaluate(wrong_for_three_pulls, "custom", arguments, episodes=2).curve()
    assert curve.set_index("cost")["error_rate"].to_dict() == {0.2: 1, 0.29: 1, 0.3: 0, 2: 0}


def test_agents_are_ranked_by_cost_even_under_one():
    def puller(arm, times):
        def agent(problem, rng):
            yield Pull(arm, times)
            return 0

        agent.__name__ = f"{times} of arm {arm}"
        return agent

    arguments = {"means": [1, 0], "costs": [0.01, 0.0001], "shuffle": False, "epsilon": 0.1}
    results = [evaluate(puller(*plan), "custom", arguments) for plan in [(0, 2), (1, 50)]]
    assert [result.mean_pulls for result in best_first(results)] == [50, 2]
    assert {"mean cost", "mean pulls"} <= set(score_table(results, answers=False).header)


@pytest.mark.parametrize("budget", [None, 2.5])
@pytest.mark.parametrize(
    ("mode", "observation"),
    [("sample", "stats"), ("stop", "features"), ("answer", "last"), ("batch", "stats")],
)
def test_every_mode_passes_the_checker(mode, observation, budget):
    env = gym.make(CUSTOM, **THREE, mode=mode, observation=observation, budget=budget)
    check_env(env.unwrapped, skip_render_check=True)


def test_a_policy_is_shown_the_costs_and_pays_them():
    env = gym.make(CUSTOM, **THREE, pull_cost=0.5)
    envs = gym.make_vec(CUSTOM, 4, **THREE, pull_cost=0.5, reveal=True)
    for seed in range(4):
        observation, _ = env.reset(seed=seed)
        costs = observation[-3:]
        assert costs.argsort().tolist() == env.unwrapped.instance.means.argsort().tolist()
        _, reward, *_, info = env.step(1)
        assert (reward, info["cost"]) == pytest.approx((-0.5 * costs[1], costs[1]))

        observations, info = envs.reset(seed=seed)
        costs = observations[:, -3:]
        assert np.array_equal(costs.argsort(), info["means"].argsort())
        _, rewards, *_, info = envs.step(np.ones(4, int))
        assert rewards == pytest.approx(-0.5 * costs[:, 1])
        assert info["cost"] == pytest.approx(costs[:, 1])


def drawn_costs(rng):
    return Arms([1, 0, 0], noise="bernoulli", costs=rng.permutation([1, 0.1, 0.3]))


@pytest.mark.parametrize(
    "arguments",
    [
        {"mode": "sample", "budget": 2.0, "observation": "features"},
        {"mode": "stop", "budget": 2.0, "warm_start": True},
        {"mode": "answer", "budget": 0.9},
        {"mode": "stop", "family": drawn_costs},
    ],
)
def test_the_native_vector_form_steps_as_single_environments_do(arguments):
    """The rewards are sure, so only the shuffling and the settling of ties could differ."""
    env_id = "bestarm_gym:BestArm/Family-v0"
    if "family" not in arguments:
        env_id = CUSTOM
        arguments = {"means": [1, 0, 0], "noise": "bernoulli", "costs": [1, 0.1, 0.3], **arguments}
    native = gym.make_vec(env_id, 8, **arguments, shuffle=False)
    assert not isinstance(native, gym.vector.SyncVectorEnv)
    rng = np.random.default_rng(0)
    observations, _ = native.reset(seed=0)
    singles = []
    for costs in observations[:, -3:].astype(float).round(6):
        own = {key: value for key, value in arguments.items() if key != "family"}
        own |= {"means": [1, 0, 0], "noise": "bernoulli", "costs": costs}
        singles.append(gym.make(CUSTOM, **own, shuffle=False).unwrapped)
        singles[-1].reset(seed=0)

    running = list(range(8))
    for step in range(20):
        actions = rng.integers(3, size=8) if step else np.zeros(8, int)
        masks = native.action_masks()
        observations, rewards, terminated, _, info = native.step(actions)
        for row in list(running):
            assert masks[row].tolist() == singles[row].action_masks().tolist()
            observation, reward, over, _, own_info = singles[row].step(actions[row])
            assert observations[row] == pytest.approx(observation)
            assert (rewards[row], terminated[row]) == (pytest.approx(reward), over)
            assert {key: info[key][row] for key in own_info} == pytest.approx(own_info)
            if over:
                running.remove(row)
    assert len(running) == (0 if "budget" in arguments else 8)


def test_a_pull_that_is_too_dear_gives_the_answer_or_fails():
    arguments = {"means": [9, 0], "costs": [1, 0.25], "budget": 1.5, "shuffle": False}
    for mode, is_success in [("sample", True), ("stop", True), ("answer", False)]:
        env = gym.make(CUSTOM, **arguments, mode=mode)
        env.reset(seed=0)
        assert not env.step(0)[2]
        assert env.unwrapped.action_masks()[:2].tolist() == [is_success, True]
        *_, terminated, _, info = env.step(0)
        assert terminated
        assert info == {"pulls": 1, "cost": 1, "is_success": is_success, "failed": not is_success}

    env = gym.make(CUSTOM, **arguments, mode="sample", observation="features")
    env.reset(seed=0)
    assert env.step(0)[0][-7] == pytest.approx(1 / 3)  # the share of the budget that is left
    assert [env.step(1)[2] for _ in range(2)] == [False, True]


def test_policies_and_play_are_scored_in_cost():
    def cheapest(observations):
        return observations[..., -3:].argmin(axis=-1)

    for batched in (False, True):
        policy = Policy(cheapest, mode="sample", batched=batched)
        result = evaluate(policy, "custom", {**THREE, "budget": 0.05}, episodes=3)
        assert (result.mean_pulls, result.mean_cost) == (5, pytest.approx(0.05))
    episode = play(once_each, gym.make(CUSTOM, **THREE, mode="batch"), seed=0)
    assert episode.cost == pytest.approx(1.11)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"costs": [1, 0, 1]}, r"positive, and costs\[1\] is 0"),
        ({"costs": [1, 1, -2]}, r"positive, and costs\[2\] is -2"),
        ({"costs": [1, math.nan, 1]}, r"costs\[1\] must be a number"),
        ({"costs": [1, 2]}, "costs has 2 values, but there are 3 arms"),
        ({"costs": 3}, "costs must be a list"),
        ({"costs": None, "budget": 2.5}, "budget must be a whole number"),
        ({"costs": None, "checkpoints": [2.5]}, "checkpoints must be a whole number"),
        ({"budget": 1, "warm_start": True}, "cost 1.11, so budget must be more"),
        ({"budget": 1}, "needs a budget of at least 1.11"),
    ],
)
def test_bad_costs_are_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate("uniform", "custom", {**THREE, **arguments})


def test_arms_and_a_problem_made_by_hand_check_their_costs():
    with pytest.raises(InputError, match=r"costs\[0\] is 0"):
        Arms([1, 0], costs=[0, 1])
    with pytest.raises(InputError, match="costs has 1 values"):
        Problem(2, sigma=1, costs=[1])
    assert Problem(2, sigma=1, costs=[0.1, 0.3], budget=0.6).pull_budget == 3
