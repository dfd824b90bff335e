"""Linear arms, shared items and a user's noise, where all copies draw from one stream."""

import copy
import math

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

from bestarm_gym import Arms, InputError, Policy, evaluate
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.instances.noises.items import Items

FAMILY = "bestarm_gym:BestArm/Family-v0"
LINEAR = "bestarm_gym:BestArm/Linear-v0"


@pytest.mark.parametrize("shape", [(6, 2), (6, 5), (4, 7)])
def test_the_estimates_are_the_shortest_least_squares_fit(shape):
    rng = np.random.default_rng(0)
    features = rng.normal(size=shape)
    features[-1] = features[0] - features[1]
    task = make_task("linear", {"features": features, "theta": rng.normal(size=shape[1])})
    copies = task.feedback.for_copies(task.problem, None, 1)
    copies.start(np.array([0]), np.arange(shape[0])[None], [])
    projection = features @ np.linalg.pinv(features)
    for _ in range(40):
        counts = rng.choice([0, 0, 1, 3, 1000], shape[0])
        means = rng.normal(size=shape[0])
        weights = np.sqrt(counts)
        expected = np.linalg.pinv(projection * weights[:, None], 1e-10) @ (means * weights)
        estimates, _ = copies.kernel.estimate(0, counts, means * counts)
        assert estimates == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
@pytest.mark.parametrize("instance", ["soare", "sphere"])
def test_each_copy_shows_its_own_features_and_is_judged_by_them(instance, autoreset):
    # Without noise, two pulls of a plane tell every mean, also of the arms that were not pulled.
    arguments = {"instance": instance, "dimension": 2, "sigma": 1e-8, "budget": 2, "mode": "sample"}
    envs = gym.make_vec(LINEAR, 8, autoreset_mode=autoreset, **arguments)
    n_arms = envs.single_action_space.n
    envs.reset(seed=0)
    n_ended = 0
    for step in range(12):
        observations, _, terminated, _, info = envs.step(np.full(8, step % n_arms))
        assert info.get("final_info", info)["is_success"][terminated].all()
        n_ended += terminated.sum()
        for observation, means in zip(observations, envs.means, strict=True):
            features = observation[2 * n_arms :].reshape(n_arms, 2)
            assert features @ features[means.argmax()] == pytest.approx(means, abs=1e-6)
    assert n_ended >= 32


def test_arms_of_which_nothing_is_known_tie():
    features = [[1, 0, 0], [0.3, 0.7, 0], [0.1, 0.9, 0.4]]
    theta = np.linalg.solve(features, [0, 1, -5])
    envs = gym.make_vec(LINEAR, 4000, features=features, theta=theta, shuffle=False)
    envs.reset(seed=0)
    envs.step(np.full(4000, 2))
    right = envs.step(np.full(4000, 3))[4]["is_success"]
    assert right.mean() == pytest.approx(0.5, abs=4 * math.sqrt(0.25 / 4000))


@pytest.mark.parametrize(
    "settings", [{"threshold": "heuristic"}, {"budget": 9, "checkpoints": [2, 5]}]
)
def test_a_batched_policy_on_linear_arms_gets_the_rows_of_a_plain_one(settings):
    def least_pulled(observations):
        return observations[..., 4:8].argmin(axis=-1)

    arguments = {"dimension": 3, "angle": 0.9, "mode": "sample", **settings}
    plain = evaluate(Policy(least_pulled), "linear", arguments, episodes=30)
    batched = evaluate(Policy(least_pulled, batched=True), "linear", arguments, episodes=30)
    frames = [result.to_frame().drop(columns="seconds") for result in (batched, plain)]
    assert frames[0].equals(frames[1])
    if "checkpoints" in settings:
        assert batched.curve().equals(plain.curve())


def numbered_items(rng):
    """The score of arm a on item i is 10a + i, plus a fraction that tells the episode."""
    scores = 10 * np.arange(3)[:, None] + np.arange(4) + rng.random() / 2
    return Arms(scores, noise="items", bounds=(0, 24))


@pytest.fixture(params=["table", "family"])
def items(request, tmp_path):
    if request.param == "family":
        return FAMILY, {"family": numbered_items}
    path = tmp_path / "scores.csv"
    rows = [f"arm{arm},item{item},{10 * arm + item}" for arm in range(3) for item in range(4)]
    path.write_text("\n".join(["arm,item,reward", *rows]))
    arguments = {"path": str(path), "arm": "arm", "reward": "reward", "items": "item"}
    return "bestarm_gym:BestArm/Table-v0", arguments


@pytest.mark.parametrize("warm_start", [False, True])
def test_items_step_as_the_single_environment_does_on_their_order(items, warm_start, monkeypatch):
    env_id, arguments = items
    arguments |= {"shuffle": False, "warm_start": warm_start}
    envs = gym.make_vec(env_id, 5, autoreset_mode="Disabled", **arguments)
    single = gym.make(env_id, **arguments)
    rng = np.random.default_rng(0)
    observations, _ = envs.reset(seed=0)
    for _ in range(8):
        first = observations[3]
        steps = []
        ended = np.zeros(5, bool)
        while not ended[3]:
            envs.reset(options={"reset_mask": ended})
            actions = rng.choice(4, 5, p=[0.45, 0.25, 0.25, 0.05])
            observations, rewards, ended, _, info = envs.step(actions)
            steps.append((actions[3], observations[3], rewards[3], ended[3], info["failed"][3]))

        order = envs._stream._noise.orders[3].copy()
        scores = envs.means[3][:, None] + np.arange(4) - 1.5
        same_items = Items(scores, (0, 24), order, np.zeros(3, int))
        monkeypatch.setattr(Items, "begin", lambda *_, same=same_items: same)
        assert single.reset(seed=0)[0] == pytest.approx(first)
        for action, observation, reward, has_ended, failed in steps:
            expected = single.step(action)
            assert observation == pytest.approx(expected[0])
            assert (has_ended, failed) == (expected[2], expected[4]["failed"])
            if len(steps) > 1:  # with no pulls the answer is drawn by lot
                assert reward == pytest.approx(expected[1])
        observations, _ = envs.reset(options={"reset_mask": ended})


def test_every_order_of_the_items_is_as_likely_and_a_seed_fixes_it(items):
    env_id, arguments = items
    envs = gym.make_vec(env_id, 600, observation="last", **arguments)

    def orders(seed):
        envs.reset(seed=seed)
        rewards = [envs.step(np.zeros(600, int))[0][:, -1] for _ in range(4)]
        return np.transpose(rewards).astype(int) % 10

    first = orders(0)
    distinct, counts = np.unique(first, axis=0, return_counts=True)
    assert (np.sort(distinct) == np.arange(4)).all()
    assert len(distinct) == 24
    assert chisquare(counts).pvalue > 1e-3
    assert (orders(1) != first).any()
    assert (orders(0) == first).all()


def test_a_users_noise_is_called_once_a_step():
    sizes = []

    def doubled(rng, means):
        sizes.append(len(means))
        return 2 * means

    def family(rng):
        return Arms(rng.random(3), noise=doubled, sigma=1)

    envs = gym.make_vec(FAMILY, 6, family=family, warm_start=True)
    sizes.clear()
    observations, _ = envs.reset(seed=0)
    assert observations[:, :3] == pytest.approx(2 * envs.means)
    observations, *_ = envs.step([0, 1, 2, 3, 0, 1])
    assert observations[:, :3] == pytest.approx(2 * envs.means)
    assert sizes == [18, 5]


def test_each_episode_keeps_a_noise_that_was_made_for_it():
    def plain(rng, means):
        return means

    def family(rng):
        bias = rng.choice([0, 0, 1, 2])
        noise = (lambda rng, means: means + bias) if bias else plain
        return Arms([10 * bias, 10 * bias + 1], noise=noise, sigma=1)

    envs = gym.make_vec(FAMILY, 30, family=family, observation="last", budget=2, shuffle=False)
    envs.reset(seed=0)
    twin = copy.deepcopy(envs)
    for _ in range(8):
        observations, *_ = envs.step(np.zeros(30, int))
        pulled = observations[:, 0] == 1
        assert observations[pulled, -1] == pytest.approx(1.1 * envs.means[pulled, 0])
        assert (twin.step(np.zeros(30, int))[0] == observations).all()


def test_a_reward_beyond_its_bounds_is_refused():
    def too_high_in_bulk(rng, means):
        return means + (len(means) > 2)

    def family(rng):
        return Arms([0.2, 0.4], noise=too_high_in_bulk, bounds=(0, 1))

    envs = gym.make_vec(FAMILY, 3, family=family)
    envs.reset(seed=0)
    with pytest.raises(InputError, match=r"The family's noise drew the reward 1\.[24]"):
        envs.step([0, 0, 0])
