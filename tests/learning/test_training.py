import json
import math
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

from bestarm_gym import InputError, evaluate, get_agent
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.learning import SetPolicy, curve, make_vec_env, selection, train
from bestarm_gym.learning.network import SetNetwork

BUDGET = {"n_arms": 10, "alpha": [0.3, 0.6], "offset": 1, "budget": 60}


def test_a_short_run_beats_sequential_halving_and_halves_uniforms_error():
    model = train("alpha", BUDGET, steps=1_500_000, seed=0)
    policy, halving, uniform = (
        evaluate(agent, "alpha", BUDGET, episodes=4000, seed=1).error_interval
        for agent in (model, "sequential-halving", "uniform")
    )
    assert policy[1] < halving[0]
    assert policy[1] < uniform[0] / 2
    points = model.bestarm_training["curve"]
    assert points[-1]["error_rate"] < points[0]["error_rate"] / 2


def test_a_seed_fixes_the_weights():
    first, again, other = (
        train("sparse", {"n_arms": 3}, steps=2000, seed=seed).policy.parameters_to_vector()
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_clone_errs_about_as_its_teacher_does():
    teacher = get_agent("ucb-e", a=2)
    model = train("alpha", BUDGET, steps=1, clone=teacher)
    clone, original = (evaluate(one, "alpha", BUDGET, episodes=2000) for one in (model, teacher))
    assert clone.error_rate < original.error_rate + 4 * math.sqrt(2 * 0.04 / 2000)  # uniform: 0.14


def test_the_network_treats_any_number_of_arms_alike():
    torch.manual_seed(0)
    network = SetNetwork(stops=True)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    episode, stop_chances = torch.rand(1, 5), []
    for n_arms in (2, 9):
        arms, order = torch.randn(n_arms, 6), torch.randperm(n_arms)
        chances, moved = (
            network(torch.cat([rows.reshape(1, -1), episode], 1))[0].exp()
            for rows in (arms, arms[order])
        )
        torch.testing.assert_close(moved[:-1], chances[order])
        assert chances.sum().item() == pytest.approx(1)
        stop_chances.append(chances[-1].item())
    assert stop_chances[0] == pytest.approx(stop_chances[1])


def test_the_policy_samples_by_the_chances_that_it_reports():
    env = gym.make("bestarm_gym:BestArm/Alpha-v1", n_arms=3, observation="features")
    policy = PPO(SetPolicy, env, seed=0).policy
    torch.nn.init.normal_(policy.network.arm_score.weight, std=0.1)
    seen = torch.rand(1, 23).expand(20_000, -1)
    actions, _, log_chances = policy(seen)
    choice = policy.get_distribution(seen)
    _, again, entropy = policy.evaluate_actions(seen, actions)
    torch.testing.assert_close(log_chances, choice.log_prob(actions))
    torch.testing.assert_close((again, entropy), (log_chances, choice.entropy()))
    shares = actions.bincount(minlength=4) / len(seen)
    torch.testing.assert_close(shares, choice.distribution.probs[0], atol=4 * 0.0036, rtol=0)
    with pytest.raises(InputError, match='observation="features"'):
        PPO(SetPolicy, gym.make("bestarm_gym:BestArm/Alpha-v1"))


@pytest.mark.parametrize(
    ("settings", "rival"),
    [
        ("budget=12", "ucb-e"),
        ("mode=sample threshold=heuristic", "top-two,threshold=heuristic"),
        ("pull_cost=0.01", "top-two,stop=posterior"),
        ("pull_cost=0.01 question=top-k k=1", " at budget="),
    ],
)
def test_the_command_trains_saves_and_compares(bestarm, settings, rival):
    status, out, _ = bestarm(f"train sparse n_arms=3 {settings} --steps 4e3 --episodes 30")
    assert status == 0
    assert "30 fresh episodes" in out
    assert out.count(rival) == 2  # its scores, and its difference from the policy
    assert Path("policy.curve.png").read_bytes().startswith(b"\x89PNG")
    status, out, _ = bestarm(f"evaluate sparse n_arms=5 {settings} --agent policy.zip --json")
    assert status == 0
    assert json.loads(out)[0]["success_rate"] > 0.3


def test_a_policy_that_is_cut_off_is_not_called_better(bestarm):
    command = "train alpha mode=sample threshold=heuristic max_steps=100 --steps 1 --episodes 30"
    status, out, _ = bestarm(command)
    assert status == 0
    assert "The policy's pulls: at least" in out
    assert out.count("not known: episodes were cut off") == 4  # once for each rival


def test_a_policy_on_another_goal_is_refused_or_warned_of():
    with pytest.raises(InputError, match="Add budget=20"):
        evaluate(train("sparse", {"budget": 20}, steps=1), "sparse")
    model = train("sparse", {"n_arms": 2, "mode": "sample", "threshold": "heuristic"}, steps=1)
    with pytest.warns(UserWarning, match="trained with threshold=heuristic"):
        evaluate(model, "sparse", {"n_arms": 2}, episodes=1)


def test_ctrl_c_leaves_a_usable_policy_and_keeps_the_earlier_one(bestarm, monkeypatch):
    def interrupt(recorder, done, infos):
        if done > 20_000:
            raise KeyboardInterrupt

    monkeypatch.setattr(curve.CurveRecorder, "on_step", interrupt)
    Path("mine.zip").write_text("precious")
    status, _, err = bestarm("train alpha budget=60 --out mine")
    assert status == 130
    assert "mine.1.zip" in err
    assert Path("mine.1.zip").read_text() == "precious"
    assert evaluate("mine.zip", "alpha", {"budget": 60}, episodes=5).mean_pulls == 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mode=answer", "Choose mode=sample or mode=stop"),
        ("observation=stats", "observation=features"),
        ("n_arms=100000", "Train on fewer"),
        ("pull_cost=0", "no reason to stop"),
        ("--steps 0", "steps must be"),
        ("--seed -1", "seed must be"),
        ("--out .", "is a folder"),
        ("--clone prism", "cannot be cloned"),
    ],
)
def test_mistakes_are_refused_before_training(bestarm, arguments, message):
    status, _, err = bestarm(f"train alpha {arguments}")
    assert status == 2
    assert message in err
    assert not list(Path().iterdir())


def test_without_the_extra_the_commands_say_what_to_install():
    script = """
import sys
sys.modules.update(torch=None, stable_baselines3=None)
from bestarm_gym.cli.app import main
for command in ["train alpha", "evaluate alpha --agent a.zip", "evaluate alpha --agent prism"]:
    sys.argv = ["bestarm", *command.split()]
    try:
        main()
    except SystemExit as ending:
        print("status", ending.code)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    statuses = [line for line in run.stdout.splitlines() if line.startswith("status")]
    assert statuses == ["status 2", "status 2", "status 0"]
    assert run.stderr.count('pip install ".[train]"') == 2


def test_training_goes_on_from_a_policy_on_any_number_of_arms(kept_policy):
    problem = {"n_arms": 12, "pull_cost": 0.002}
    model = train("alpha", problem, steps=1, clone=kept_policy)
    assert evaluate(model, "alpha", problem, episodes=300).success_rate > 0.85  # untrained: 0.6
    with pytest.raises(InputError, match="trained with mode=stop"):
        train("alpha", BUDGET, steps=1, clone=kept_policy)


def test_a_policy_that_has_learnt_since_is_not_held_to_its_first_goal():
    train("sparse", {"n_arms": 2, "budget": 20}, steps=1).save("first.zip")
    set_up = {"n_arms": 2, "mode": "sample", "observation": "features", "warm_start": True}
    model = PPO.load("first.zip", make_vec_env("sparse", 32, env_kwargs=set_up)).learn(1)
    model.save("second.zip")
    for agent in (model, "second.zip"):
        assert evaluate(agent, "sparse", {"n_arms": 2}, episodes=2).threshold == "proven"
    with pytest.raises(InputError, match="model itself"):
        evaluate(model.predict, "sparse")


def test_a_mode_that_the_policy_overrides_is_pointed_out(kept_policy):
    with pytest.warns(UserWarning, match="with mode=stop, and not with mode=sample"):
        evaluate(kept_policy, "alpha", {"mode": "sample"}, episodes=1)


@pytest.mark.filterwarnings("ignore:A budget of 5 is below")
def test_a_budget_too_small_for_a_rival_leaves_that_rival_out(bestarm):
    status, out, _ = bestarm("train alpha budget=5 --steps 100 --episodes 10")
    assert (status, "ucb-e" in out, "uniform" in out) == (0, True, False)


def test_the_best_snapshot_is_kept_and_not_the_last(kept_policy):
    model = PPO.load(kept_policy)
    good = deepcopy(model.policy.state_dict())
    blind = good | {"network.arm_score.weight": 0 * good["network.arm_score.weight"]}
    model.policy.load_state_dict(blind)
    model.num_timesteps = 200_000
    task = make_task("alpha", {"alpha": [0.3, 0.6], "pull_cost": 0.002})
    selection.keep_best(model, [blind, good, blind], [task], [40], seed=0)
    torch.testing.assert_close(model.policy.state_dict(), good)
