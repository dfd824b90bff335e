"""Vector rewards: their noise, the two questions, T*, the widths and the environments."""

import math
import warnings
from itertools import combinations

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import integrate, stats

from bestarm_gym import Arms, InputError, Policy, Pull, agent, evaluate, theory
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.bandit import Bandit
from bestarm_gym.episodes.bound import allocation
from bestarm_gym.questions import Feasible, Pareto
from bestarm_gym.questions.feasible_evidence import feasible_evidence, feasible_test
from bestarm_gym.questions.pareto_bounds import pareto_bounds
from bestarm_gym.questions.question import is_correct
from bestarm_gym.theory.comparisons import comparison_evidence
from bestarm_gym.theory.widths import difference_width, mean_width, width_at

MEANS = [[1.0, 0.0], [0.2, 0.9], [0.0, -0.8]]
PARETO = {"means": MEANS, "question": "pareto"}
FEASIBLE = {"means": MEANS, "question": "feasible", "limits": [0.5]}
COVARIANCE = [[0.5, -0.3], [-0.3, 0.4]]


def t_star(**arguments):
    task = make_task("custom", arguments)
    return allocation(task, task.family.fixed)


@pytest.mark.parametrize("times", [1, 2, 7])
def test_a_batch_has_the_law_of_so_many_single_pulls(times):
    task = make_task("custom", PARETO | {"covariance": COVARIANCE, "shuffle": False})
    sample = Bandit(task, 0, 0).pull(np.zeros(4000, int), times)
    rng = np.random.default_rng(0)
    plain = rng.multivariate_normal(MEANS[0], COVARIANCE, (4000, times))
    pairs = [(sample.means, plain.mean(axis=1))]
    if times > 1:
        pairs.append((sample.variances, plain.var(axis=1, ddof=1)))
    for found, expected in pairs:
        for direction in ([1, 0], [0, 1], [1, 1], [1, -1]):
            assert stats.ks_2samp(found @ direction, expected @ direction).pvalue > 1e-3


def test_single_pulls_have_the_covariance_and_coins_are_independent():
    coins = {"means": [[0.5, 0.2], [0.1, 0.1]], "noise": "bernoulli"}
    for arguments, expected in [({"covariance": COVARIANCE}, COVARIANCE), (coins, [0.25, 0.16])]:
        bandit = Bandit(make_task("custom", PARETO | arguments | {"shuffle": False}), 0, 0)
        rewards = np.array([bandit.pull_one(0) for _ in range(4000)])
        expected = np.diag(expected) if np.ndim(expected) == 1 else np.array(expected)
        assert np.cov(rewards.T) == pytest.approx(expected, abs=4 * 0.5 * (2 / 4000) ** 0.5)


@pytest.mark.parametrize("epsilon", [0, 0.5, 1.5])
def test_answers_are_judged_by_the_definitions(epsilon):
    rng = np.random.default_rng(0)
    arms = range(4)
    for _ in range(25):
        means = rng.integers(4, size=(4, 3)).astype(float)  # with many ties
        dominated = [
            any((m >= means[i]).all() and (m > means[i]).any() for m in means) for i in arms
        ]
        front = {i for i in arms if not dominated[i]}
        near = {i for i in arms if not (means >= means[i] + epsilon).all(axis=1).any()} | front
        for size in range(5):
            for answer in combinations(arms, size):
                is_right = front <= set(answer) <= near
                assert is_correct(Pareto().regret(means, answer), epsilon) == is_right
                if size == 2:
                    assert is_correct(Pareto(2).regret(means, answer), epsilon) == (
                        set(answer) <= near
                    )

        question = Feasible((2.0, 2.0))
        safe = means[(means[:, 1:] <= 2 - epsilon).all(axis=1), 0]
        assert is_correct(question.regret(means, ()), epsilon) == (not len(safe))
        for arm in arms:
            is_right = (means[arm, 1:] <= 2 + epsilon).all() and (
                safe <= means[arm, 0] + epsilon
            ).all()
            assert is_correct(question.regret(means, (arm,)), epsilon) == is_right


@pytest.mark.parametrize(("limit", "answer"), [(0.5, 0), (-0.5, 2), (-1, None)])
def test_the_feasible_answer_is_an_arm_or_none(limit, answer):
    fixed = agent(questions=["feasible"], feedback=["vectors"])(lambda problem, rng: answer)
    arguments = FEASIBLE | {"limits": limit, "shuffle": False}
    assert evaluate(fixed, "custom", arguments, episodes=2, jobs=1).success_rate == 1


def test_with_one_objective_the_pareto_set_is_the_best_arm():
    means = [0.3, 0.5, 0.45, -1.0]
    time, weights = t_star(means=[[mean] for mean in means], question="pareto")
    expected_time, expected_weights = t_star(means=means)
    assert time == pytest.approx(expected_time, rel=1e-6)
    assert weights == pytest.approx(expected_weights, abs=1e-3)
    column = np.array(means)[:, None]
    assert Pareto().right_answer(column) == (1,)
    assert Pareto().gaps(column) == pytest.approx([0.2, 0.05, 0.05, 1.5])
    assert theory.pareto_front(column).tolist() == [False, True, False, False]


def test_t_star_in_closed_form():
    # With no feasible arm, each arm needs 2σ²/gap² pulls of its own, whatever they cost.
    none = {"means": [[0, 1.0], [0, 1.5]], "question": "feasible", "limits": [0.5], "sigma": 1}
    assert t_star(**none)[0] == pytest.approx(8 + 2)
    assert t_star(**none, costs=[1, 10])[0] == pytest.approx(8 + 20)
    # Two arms of a front are as hard as their smaller margin: 8σ²/gap².
    assert t_star(means=[[1, 0], [0, 0.5]], question="pareto", sigma=1)[0] == pytest.approx(32)


def test_the_solver_meets_the_conditions_of_an_optimum_on_random_instances():
    rng = np.random.default_rng(1)
    for size in (2, 2, 3, 3):
        root = rng.normal(size=(size, size))
        covariance = root @ root.T + 0.05 * np.eye(size)
        means = rng.normal(size=(5, size))
        time, weights = t_star(means=means, covariance=covariance, question="pareto")
        comparisons = Pareto().comparisons(means)

        def least(pulls, comparisons=comparisons, covariance=covariance):
            return min(comparison_evidence(one, covariance, pulls)[0] for one in comparisons)

        assert least(time * weights) == pytest.approx(1, rel=1e-5)
        for _ in range(5):  # the least evidence is concave, so a local optimum is the optimum
            moved = weights * rng.lognormal(0, 0.02, 5)
            assert least(time * moved / moved.sum()) <= 1 + 1e-5


def test_the_feasible_evidence_is_that_of_the_solver():
    covariance = np.array([[1, 0.6, -0.3], [0.6, 2, 0.5], [-0.3, 0.5, 0.7]])
    rng = np.random.default_rng(0)
    for _ in range(20):
        means = rng.normal(size=(4, 3))
        counts = rng.integers(1, 50, 4)
        arguments = {"means": means, "covariance": covariance, "limits": [0.3, 0.3]}
        task = make_task("custom", arguments | {"question": "feasible"})
        (leader,) = task.question.right_answer(means) or (-1,)
        test = feasible_test(task.problem, "heuristic")
        found = min(feasible_evidence(test, means, counts, leader, arm) for arm in range(4))
        comparisons = task.question.comparisons(means)
        expected = min(comparison_evidence(one, covariance, counts)[0] for one in comparisons)
        assert found == pytest.approx(expected, rel=1e-6)


def test_a_front_too_large_for_the_bound_gets_none():
    angles = np.linspace(0, 1.5, 40)
    means = [[0.0, 0.0], *np.transpose([np.cos(angles), np.sin(angles)]).tolist()]
    arguments = {"means": means, "question": "pareto"}
    assert t_star(**arguments) is None
    lazy = agent(questions=["pareto"], feedback=["vectors"])(lambda problem, rng: [])
    assert evaluate(lazy, "custom", arguments, episodes=2, jobs=1).lower_bound is None


def mixture(error, count, rho):
    """The supermartingale of the proof at one scale, by quadrature."""

    def integrand(z):
        tilt = (z + 2) / rho**0.5
        return math.exp(tilt * count * error - tilt**2 * count / 2 - z**2 / 2)

    peak = (count * error * rho**0.5 - 2 * count) / (count + rho)
    reach = 12 * (rho / (count + rho)) ** 0.5
    return integrate.quad(integrand, peak - reach, peak + reach)[0] / (2 * math.pi) ** 0.5


@pytest.mark.parametrize(
    ("count", "other"), [(1, 1), (3, 40), (255, 256), (300, 9000), (5000, 5000)]
)
def test_at_a_width_the_mixture_has_just_reached_its_threshold(count, other):
    scale = max(int(math.log2(count) / 4), 1)
    weight = 1 / (scale * (scale + 1))
    rho = 16**scale
    width = width_at(mean_width(count), 5.0)
    assert weight * mixture(width, count, rho) == pytest.approx(math.exp(5), rel=1e-6)
    width = width_at(difference_width(count, other), 5.0)
    shares = np.linspace(0.3, 1.1, 41)
    products = [
        mixture(s * width, count, rho) * mixture((1 - s) * width, other, rho) for s in shares
    ]
    assert math.exp(5) * (1 - 1e-6) <= weight * min(products) <= math.exp(5.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (PARETO | {"means": [[1, 0], [1]]}, "means must be rows of numbers, all of one length"),
        (PARETO | {"means": [[1, 0], 1]}, "means must be rows of numbers, all of one length"),
        (PARETO | {"covariance": [[1, 2], [2, 1]]}, "covariance must be positive definite"),
        (PARETO | {"covariance": [[1, 1], [1, 1]]}, "covariance must be positive definite"),
        (PARETO | {"covariance": [[1, 0.5], [0, 1]]}, "covariance must be symmetric"),
        (PARETO | {"covariance": [[1]]}, "covariance must have 2 rows"),
        (PARETO | {"sigma": [1, 1, 1]}, "one for each of the 2 objectives"),
        (PARETO | {"noise": "bernoulli"}, "outside the rewards' bounds"),
        (PARETO | {"means": [[1, 0], [1, 0], [0, -1]]}, r"tied on the Pareto front \('0', '1'\)"),
        (PARETO | {"means": [1, 0]}, "needs vector rewards"),
        (PARETO | {"means": np.zeros((2001, 2))}, "may be 2,000 arms"),
        (PARETO | {"mode": "answer"}, "Choose mode=sample, stop or batch"),
        (PARETO | {"observation": "features"}, "Leave them out"),
        (PARETO | {"offset": 1}, "Leave offset out"),
        (PARETO | {"limits": [1]}, "limits goes with question=feasible"),
        (FEASIBLE | {"limits": [1, 2]}, "limits needs one number for each objective after"),
        (FEASIBLE | {"limits": [0]}, "tied with another arm or with a limit"),
        ({"means": MEANS}, "Give question=pareto"),
        ({"means": [1, 0], "covariance": [[1]]}, "Give means a row for each arm"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        make_task("custom", arguments)


def test_a_scalar_agent_is_refused():
    @agent(questions=["pareto"])
    def scalar(problem, rng):
        yield Pull(0)

    for name in ("prism", "top-two", scalar):
        with pytest.raises(InputError, match="These serve this problem: ape, pareto-elimination"):
            evaluate(name, "custom", PARETO, episodes=2)


@pytest.mark.parametrize("asked", [PARETO, FEASIBLE], ids=["pareto", "feasible"])
@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "sample"},
        {"mode": "sample", "budget": 20, "observation": "last"},
        {"mode": "stop", "warm_start": True, "reveal": True, "costs": [1, 2, 3]},
        {"mode": "batch", "max_rounds": 3},
    ],
    ids=str,
)
def test_the_environments_conform_singly_and_as_vectors(asked, settings):
    arguments = asked | settings
    with warnings.catch_warnings(action="error"):
        check_env(gym.make("BestArm/Custom-v0", **arguments).unwrapped, skip_render_check=True)
        envs = gym.make_vec("BestArm/Custom-v0", 3, **arguments)
        envs.reset(seed=0)
        envs.action_space.seed(0)
        for _ in range(30):
            assert envs.step(envs.action_space.sample())[0] in envs.observation_space


@pytest.mark.parametrize("asked", [PARETO, FEASIBLE], ids=["pareto", "feasible"])
def test_the_sample_mode_stops_a_policy_with_the_right_answer(asked):
    least_pulled = Policy(lambda observation: observation[6:].argmin())
    result = evaluate(least_pulled, "custom", asked | {"mode": "sample"}, episodes=10, jobs=1)
    assert (result.guarantee, result.success_rate) == ("proven", 1)


def test_rendering_shows_the_empirical_front():
    def family(rng):
        return Arms(MEANS, sigma=0.01, labels=["fast", "cheap", "poor"], objectives=["a", "b"])

    arguments = {"family": family, "question": "pareto", "shuffle": False, "warm_start": True}
    env = gym.make("BestArm/Family-v0", render_mode="ansi", **arguments)
    env.reset(seed=0)
    assert [line[:4] for line in env.render().splitlines()[2:]] == ["* fa", "* ch", "  po"]
    env = gym.make("BestArm/Custom-v0", render_mode="rgb_array", **FEASIBLE)
    env.reset(seed=0)
    assert env.render().shape == (384, 640, 3)


def test_the_pareto_bounds_share_delta_among_every_way_to_err():
    """Each of 4 arms may seem sure in any of 2 objectives, or seem out against any of 3 others."""
    means = np.array([*MEANS, [-1.0, -1.0]])
    problem = make_task("custom", PARETO | {"means": means, "sigma": 1, "delta": 0.1}).problem
    bounds = pareto_bounds(problem, "proven")
    bounds.passes(means, np.array([30, 50, 0, 0]), 0, 80)
    width = difference_width(30, 50)
    assert bounds.lower[0, 1] == pytest.approx(0.8 - width_at(width, math.log(4 * 2 / 0.1)))
    assert bounds.upper[0, 1] == pytest.approx(0.8 + width_at(width, math.log(4 * 3 / 0.1)))


@pytest.mark.parametrize(("widths", "passes"), [(0.999, False), (1.001, True)])
def test_the_feasible_test_shares_delta_among_every_way_to_err(widths, passes):
    """There are two wrong arms and one limit. Only the leader's room under it is in doubt."""
    problem = make_task("custom", FEASIBLE | {"sigma": 1, "delta": 0.1}).problem
    room = widths * width_at(mean_width(40), math.log(3 / 0.1))
    means = np.array([[100, 0.5 - room], [0, 0], [0, 0]])
    assert feasible_test(problem, "proven").passes(means, np.full(3, 40), 0, 120) == passes


@pytest.mark.parametrize(("widths", "passes"), [(0.999, False), (1.001, True)])
@pytest.mark.parametrize("in_doubt", ["leader's room", "rival's excess", "lead"])
def test_each_width_of_the_feasible_test_is_in_its_own_objectives_sigma(in_doubt, widths, passes):
    """With 40 and 90 pulls, ρ is 16 and the weight is ½. There are three ways to err."""

    def width(*counts):
        counts = np.array(counts)
        variance = np.sum((counts + 16) / counts**2)
        penalty = math.log(3 / 0.1) + math.log(2) + np.sum(2 + np.log1p(counts / 16) / 2)
        return widths * (math.sqrt(2 * variance * penalty) - np.sum(8 / counts))

    means = np.array([[0.0, -100], [-100, -100], [-100, -100]])
    if in_doubt == "leader's room":
        means[0, 1] = 0.5 + 0.01 - 3 * width(40)
    elif in_doubt == "rival's excess":
        means[1] = 100, 0.5 - 0.01 + 3 * width(90)
    else:
        means[1, 0] = 0.01 - 0.2 * width(40, 90)
    arguments = FEASIBLE | {"sigma": [0.2, 3], "delta": 0.1, "epsilon": 0.01}
    test = feasible_test(make_task("custom", arguments).problem, "proven")
    assert test.passes(means, np.array([40, 90, 90]), 0, 220) == passes
