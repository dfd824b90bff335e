"""A user's family, with its own σ, noise or items."""

import gymnasium as gym
import numpy as np
import pytest

from bestarm_gym import Arms, InputError, Pull, agent, evaluate, play
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.bandit import Bandit
from bestarm_gym.theory import lower_bound

FAMILY = "bestarm_gym:BestArm/Family-v0"


def pair(rng, *, top=1.0):
    return Arms([top, rng.uniform(0, 0.5)], sigma=rng.uniform(0.2, 1, 2))


def test_each_episode_has_its_own_arms_noise_and_bound():
    env, bounds = gym.make(FAMILY, family=pair, top=2, shuffle=False).unwrapped, []
    for episode in range(20):
        env.reset(seed=4, options={"episode": episode})
        sigmas = env.instance.noise.sigmas
        assert env.instance.means[0] == 2
        assert env.bandit.problem.sigma == sigmas.max()
        bounds.append(lower_bound(env.instance.means, 0.1, sigma=sigmas))
    assert len(set(bounds)) == 20
    result = evaluate("sieve", pair, {"top": 2}, episodes=20, seed=4)
    assert result.lower_bound == pytest.approx(np.mean(bounds))


def test_sigmas_follow_the_shuffle_and_only_reach_an_agent_that_asks():
    def telltale(rng):
        return Arms([3, 2, 1], sigma=[0.3, 0.2, 0.1])

    def widest(problem, rng):
        return int(problem.sigmas.argmax())

    with pytest.warns(UserWarning, match="NoneType"):
        evaluate(widest, telltale, episodes=1)
    result = evaluate(agent(knows="sigmas")(widest), telltale, episodes=30)
    assert (result.success_rate, result.informed) == (1, True)


def test_bernoulli_sigmas_do_not_give_the_means_away():
    bandit = Bandit(make_task("custom", {"means": [0.9, 0.5], "noise": "bernoulli"}), 0, 0)
    assert bandit.problem_knowing(["sigmas"]).sigmas.tolist() == [0.5, 0.5]


def test_a_batch_of_a_users_noise_has_the_right_moments(family):
    bandit = Bandit(make_task(family("bounded"), {}), 0, 0)
    times = np.array([300_000, 0, 1, 400_000])
    sample = bandit.pull([3, 2, 1, 0], times)
    variance = 0.4**2 / 12
    errors = (sample.means - bandit.instance.means[::-1])[[0, 3]]
    assert (np.abs(errors) < 4 * np.sqrt(variance / times[[0, 3]])).all()
    np.testing.assert_allclose(sample.variances, [variance, np.nan, 0, variance], rtol=0.007)


def test_a_users_noise_is_never_asked_for_endless_pulls(family):
    def greedy(problem, rng):
        yield Pull(0, 10**12)

    assert "max_pulls" in evaluate(greedy, family("bounded"), episodes=1).first_reason


def sometimes(rng):
    return rng.random() > 0.8


FAULTS = {
    "raised ZeroDivisionError": lambda rng: Arms([1 / int(not sometimes(rng)), 0]),
    r"means\[1\] .* not nan": lambda rng: Arms([1, np.nan if sometimes(rng) else 0]),
    "number of arms from . to .": lambda rng: Arms([1, 0, 0.5][: 2 + sometimes(rng)]),
    "outside the rewards' bounds": lambda rng: Arms([1 + sometimes(rng), 0], noise="bernoulli"),
    "within its bounds": lambda rng: Arms([1, 0], noise=lambda _, m: m + 0.5, bounds=(0, 1)),
    "must be finite": lambda rng: Arms([1, 0], noise=lambda _, m: m * np.nan, sigma=1),
    "one reward for each": lambda rng: Arms([1, 0], noise=lambda rng, m: 0.5, sigma=1),
    "noise raised KeyError": lambda rng: Arms([1, 0], noise=lambda rng, m: {}[0], sigma=1),
    "tied for best": lambda rng: Arms([1, sometimes(rng)]),
    "must return Arms": lambda rng: [1, 0],
    "not linear in the features": lambda rng: Arms([1, 0, 5], features=[[1], [0], [2]]),
}


@pytest.mark.parametrize("who", ["sieve", "round-robin"])
@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_names_the_episode_and_blames_no_agent(cause, who):
    with pytest.raises(InputError, match=rf"In episode \d+ of seed 0, the family.*{cause}"):
        evaluate(who, FAULTS[cause], episodes=60)


def test_a_family_that_ignores_its_generator_is_refused():
    other = np.random.default_rng(0)
    with pytest.raises(InputError, match="Draw from the rng"):
        evaluate("sieve", lambda rng: Arms(other.random(3)))


def test_a_misspelt_argument_is_named():
    with pytest.raises(InputError, match="Did you mean 'top'"):
        evaluate("sieve", pair, {"topp": 3})


def test_a_family_that_names_a_setting_gets_it_too():
    def winners(rng, k):
        return Arms(np.arange(5) < k)

    task = make_task(winners, {"question": "top-k", "k": 3})
    assert (task.problem.k, task.instance(0, 0).means.sum()) == (3, 3)


SCORES = np.arange(15.0).reshape(3, 5) ** 2


def shared(rng):
    return Arms(SCORES, noise="items")


def test_arms_meet_the_same_items_in_one_order_each_once():
    orders = set()
    for episode in range(8):
        bandit = Bandit(make_task(shared, {"shuffle": False}), 0, episode)
        first = bandit.pull([2, 0, 2, 1], [2, 5, 1, 0])
        rest = bandit.pull([1, 2], [4, 2])
        order = np.sqrt(first.rewards[1]).astype(int)
        assert sorted(order) == [0, 1, 2, 3, 4]
        assert [*first.rewards[0, :2], first.rewards[2, 0], *rest.rewards[1, :2]] == [
            *SCORES[2, order]
        ]
        assert [*rest.rewards[0], *bandit.pull(1, 1).rewards[0]] == [*SCORES[1, order]]
        assert np.isnan(first.rewards[3]).all()
        assert (first.means[1], first.variances[1]) == pytest.approx((6, SCORES[0].var(ddof=1)))
        orders.add(tuple(order))
    assert len(orders) > 4


@pytest.mark.parametrize("requests", [[(0, 6)], [(0, 5), (0, 1)], [([0, 0], 3)], [([0, 1, 2], 6)]])
def test_a_pull_past_the_last_item_fails_the_episode(requests):
    @agent(noises="items")
    def overeager(problem, rng):
        for request in requests:
            yield Pull(*request)

    with pytest.warns(UserWarning, match="past its last item; there are 5"):
        assert evaluate(overeager, shared, episodes=1).failed == 1


@pytest.mark.parametrize("mode", ["sample", "stop"])
def test_masks_lead_through_all_the_items_to_the_right_answer(mode):
    env = gym.make(FAMILY, family=shared, mode=mode, delta=1e-9)
    env.reset(seed=0)
    steps = [env.step(int(env.action_masks().argmax())) for _ in range(15)]
    assert [step[2] for step in steps] == [False] * 14 + [True]
    assert steps[-1][4]["is_success"]


@pytest.mark.parametrize("form", ["vector_entry_point", "sync"])
def test_a_copy_that_has_used_up_its_items_still_has_an_action(form):
    envs = gym.make_vec(FAMILY, 2, form, family=shared, mode="sample", delta=1e-9)
    envs.reset(seed=0)
    for _ in range(40):
        masks = np.array(envs.call("action_masks") if form == "sync" else envs.action_masks())
        assert masks.any(axis=1).all()
        assert not envs.step(masks.argmax(axis=1))[4]["failed"].any()


@pytest.mark.parametrize("mode", ["batch", "answer"])
def test_play_hands_an_agent_the_single_rewards(mode):
    @agent(noises="items")
    def everything(problem, rng):
        sample = yield Pull(np.arange(3), problem.n_items)
        return int(sample.rewards.sum(axis=1).argmax())

    episode = play(everything, gym.make(FAMILY, family=shared, mode=mode), seed=0)
    assert (episode.answer, episode.pulls) == (2, 15)


def test_items_with_equal_totals_tie_exactly():
    assert np.ptp(Arms([[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [0.6, 0, 0]], noise="items").means) == 0
