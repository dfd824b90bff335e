"""Training on users' families, mixtures, ranges and set questions."""

from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import PPO

from bestarm_gym import Arms, InputError, evaluate
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.learning import train
from bestarm_gym.learning.task_distribution import training_tasks


def ladder(rng, *, n_arms=4, sigma=0.5):
    return Arms(np.arange(n_arms) / n_arms + rng.uniform(0, 0.1, n_arms), sigma=sigma)


def shared_items(rng):
    return Arms(rng.random((3, 4)), noise="items", bounds=(0, 1))


def test_ranges_are_covered_evenly_and_do_not_move_together():
    ranges = {"n_arms": [2, 256], "sigma": [0.1, 12.8], "budget": [1000, 128_000]}
    tasks = training_tasks(ladder, ranges)
    drawn = np.array([[t.family.n_arms, t.problem.sigma, t.settings.budget] for t in tasks]).T
    np.testing.assert_allclose(np.sort(drawn), np.outer([2, 0.1, 1000], 2 ** np.arange(8)))
    assert np.abs(np.corrcoef(np.log(drawn))[np.triu_indices(3, 1)]).max() < 0.6


def test_training_keeps_the_offset_of_an_id_that_has_one():
    (newest,) = training_tasks("alpha", {"budget": 60})
    assert newest.settings.offset == make_task("BestArm/Alpha-v1", {}).settings.offset > 1
    (first,) = training_tasks("BestArm/Alpha-v0", {"budget": 60})
    assert first.settings.offset == 1


def test_a_small_budget_goes_with_few_arms():
    tasks = training_tasks("alpha", {"n_arms": [5, 100], "budget": [10, 400]})
    assert all(2 * task.family.n_arms <= task.settings.budget <= 400 for task in tasks)


def test_each_family_of_a_mixture_gets_the_arguments_that_it_takes():
    mixture = ["alpha", ("sparse", {"n_arms": 3}), ladder, ("custom", {"means": [0, 1]})]
    tasks = training_tasks(mixture, {"n_arms": 6, "gap": 0.25, "budget": 30})
    assert [task.family.n_arms for task in tasks] == [6, 3, 6, 2]
    assert np.ptp(tasks[1].family.fixed.means) == 0.25
    (own,) = training_tasks("custom", {"means": [0, 1], "sigma": [1, 2]})  # one an arm: no range
    assert own.problem.sigma == 2


def test_one_policy_learns_from_a_mixture_of_sizes():
    ranges = {"n_arms": [4, 12], "sigma": [0.2, 0.5], "budget": [30, 70]}
    model = train([ladder, "sparse"], ranges, steps=200_000, learning_rate=0.006, width=16)
    assert model.num_timesteps >= 200_000
    assert model.policy.network.arm_layer.out_features == 16
    model.save("mixed.zip")
    problem = {"n_arms": 9, "budget": 54}
    policy, uniform = (
        evaluate(agent, "alpha", problem, episodes=8000) for agent in ("mixed.zip", "uniform")
    )
    assert policy.error_interval[1] < uniform.error_interval[0]


@pytest.mark.parametrize(
    "question", [{"question": "top-k", "k": 3}, {"question": "above", "level": 0.45}], ids=str
)
def test_the_set_policy_learns_a_question_about_sets(question):
    problem = {"n_arms": 8, "sigma": 0.2, "budget": 48, **question}
    model = train(ladder, problem, steps=150_000, learning_rate=0.006)
    policy, even = (evaluate(one, ladder, problem, episodes=1500) for one in (model, "uniform"))
    assert policy.error_interval[1] < even.error_interval[0]
    with pytest.warns(UserWarning, match=f"trained for question={question['question']}"):
        evaluate(model, ladder, {"budget": 48}, episodes=1)


def test_the_set_policy_keeps_off_arms_that_have_met_every_item(kept_policy):
    result = evaluate(kept_policy, shared_items, episodes=50)
    assert result.failed == 0
    assert result.to_frame()["pulls"].max() > 6  # so that two close arms could have run out


def test_features_are_refused_with_the_reason(kept_policy):
    for use in (train, lambda env: evaluate(kept_policy, env)):
        with pytest.raises(InputError, match="cannot use the arms' features"):
            use("linear")


@pytest.mark.parametrize(
    ("env", "arguments", "options", "message"),
    [
        ([], {}, {}, "1 to 16 families"),
        (["alpha", "sparse"], {"gapp": 1}, {}, "Did you mean 'gap'"),
        (["alpha", ("sparse", {"budget": 50})], {}, {}, "one goal"),
        ("alpha", {"n_arms": [20, 5]}, {}, "a number or low,high"),
        ("alpha", {"n_arms": [5, 50], "budget": 20}, {}, "too few pulls"),
        (shared_items, {}, {}, "run out of items"),
        ("alpha", {}, {"gae_lambda": 2}, "gae_lambda must be"),
        ("alpha", {}, {"learning_rate": float("nan")}, "learning_rate must be"),
    ],
)
def test_mistakes_are_refused_before_training(env, arguments, options, message):
    with pytest.raises(InputError, match=message):
        train(env, arguments, **options)


def test_the_command_mixes_a_users_family_and_takes_the_settings(bestarm):
    Path("mine.py").write_text(
        "from bestarm_gym import Arms\n"
        "def steps(rng, *, n_arms=3): return Arms([arm / 2 for arm in range(n_arms)])\n"
    )
    status, out, _ = bestarm(
        "train sparse,mine.py:steps n_arms=3,6 question=top-k k=1 budget=20 "
        "--steps 4e3 --episodes 30 --width 8 --gae-lambda 0.7 --entropy-weight 0.01"
    )
    assert status == 0
    assert "sparse, 3 arms" in out
    assert "steps, 6 arms" in out
    model = PPO.load("policy.zip")
    assert (model.gae_lambda, model.ent_coef, model.policy_kwargs["width"]) == (0.7, 0.01, 8)
