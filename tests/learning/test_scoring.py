"""`evaluate` on Stable-Baselines3 models."""

import math
import pickle
from contextlib import nullcontext

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from scipy.stats import chisquare
from seams.duels import league
from seams.near_best import within_a_quarter
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize

from bestarm_gym import Episode, InputError, Policy, evaluate, play
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.harness.preparing import prepare
from bestarm_gym.learning import SetPolicy, make_vec_env, train


class OverArms(BaseFeaturesExtractor):
    """It makes single-precision tensors in every way that a user's code does."""

    def __init__(self, space):
        super().__init__(space, 12)
        self.places, self.gru = torch.eye(3), torch.nn.GRU(4, 4, batch_first=True)
        self.attention = torch.nn.MultiheadAttention(4, 2, batch_first=True)
        self.register_buffer("projection", torch.randn(2, 4))

    def forward(self, seen):
        x = self.places @ seen.view(-1, 2, 3).transpose(1, 2).float() @ self.projection
        x = self.attention(query=x, key=x, value=x)[0]
        return self.gru(x, torch.zeros(1, len(x), 4))[0].flatten(1)


ALPHA = "bestarm_gym:BestArm/Alpha-v1"
LSTM = {"policy_kwargs": {"lstm_hidden_size": 8}}
OVER_ARMS = {"policy_kwargs": {"features_extractor_class": OverArms}}
MODELS = {
    "set": (PPO, SetPolicy, {}, {"observation": "features", "warm_start": True, "max_steps": 40}),
    "glr": (PPO, "MlpPolicy", {}, {"mode": "sample", "threshold": "heuristic", "max_steps": 60}),
    "ties": (PPO, "MlpPolicy", {}, {"mode": "sample", "budget": 5, "noise": "bernoulli"}),
    "overspends": (PPO, "MlpPolicy", {}, {"mode": "answer", "budget": 1}),
    "dqn": (DQN, "MlpPolicy", {"buffer_size": 9}, {"mode": "stop", "max_pulls": 9}),
    "extractor": (PPO, "MlpPolicy", OVER_ARMS, {"mode": "sample", "budget": 9}),
    "masked": (MaskablePPO, "MlpPolicy", {}, {"mode": "answer", "budget": 1}),
    "recurrent": (RecurrentPPO, "MlpLstmPolicy", LSTM, {"observation": "last", "budget": 9}),
}


def made(kind):
    """A model with lively random weights, and its environment's arguments."""
    algorithm, policy, options, settings = MODELS[kind]
    arguments = {"n_arms": 3, "alpha": 1, "offset": 0, **settings}
    model = algorithm(policy, gym.make(ALPHA, **arguments), seed=0, **options)
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.25)
    if kind in ("overspends", "masked"):
        model.policy.action_net.bias.data[:3] += 3  # it would rather pull than answer
    return model, arguments


def outcome(episode):
    shared = Episode(*episode[:9])
    return shared._replace(seconds=0, reason="", simple_regret=str(episode.simple_regret))


def batched(model, arguments, episodes, **options):
    prepared = prepare(model, make_task(ALPHA, arguments), options)
    return [outcome(row) for row in prepared.player.play(prepared.task, 3, episodes, None)]


@pytest.mark.parametrize("kind", MODELS)
def test_a_batch_plays_the_episodes_of_the_single_environment(kind):
    model, arguments = made(kind)
    env = gym.make(ALPHA, **arguments)
    singly = [outcome(play(model, env, seed=None if i else 3)) for i in range(30)]
    assert batched(model, arguments, range(30)) == singly
    assert batched(model, arguments, [2, 7, 11]) == [singly[2], singly[7], singly[11]]
    assert len({row[1:] for row in singly}) > 1
    assert any(row.status == "failed" for row in singly) == (kind == "overspends")


@pytest.mark.parametrize("kind", ["set", "glr", "dqn", "extractor", "masked", "recurrent"])
def test_deterministic_actions_are_those_of_predict(kind):
    model, arguments = made(kind)
    env, expected = gym.make(ALPHA, **arguments), []
    for episode in range(4):
        observation, _ = env.reset(seed=3, options={"episode": episode})
        memory = None
        while not env.bandit.status:
            masks = {"action_masks": env.action_masks()} if kind == "masked" else {}
            action, memory = model.predict(observation, memory, deterministic=True, **masks)
            observation = env.step(action)[0]
        expected.append(outcome(env.bandit.record(0)))
    assert batched(model, arguments, range(4), deterministic=True) == expected


def test_actions_are_sampled_by_default():
    env = gym.make(ALPHA, n_arms=2, mode="stop")
    model = PPO("MlpPolicy", env, seed=0)
    model.policy.action_net.weight.data[:] = 0
    model.policy.action_net.bias.data[:] = torch.tensor([0.1, 0.4, 0.5]).log()
    pulls = evaluate(model, ALPHA, {"n_arms": 2}, episodes=2000).to_frame()["pulls"]
    counts = np.bincount(pulls.clip(upper=3))
    assert chisquare(counts, 2000 * np.array([1 / 2, 1 / 4, 1 / 8, 1 / 8])).pvalue > 1e-3


@pytest.mark.parametrize("kind", MODELS)
def test_a_file_brings_its_mode_and_observation_and_can_travel(kind):
    model, arguments = made(kind)
    model.save("model.zip")
    saved = PPO.load("model.zip") if kind == "extractor" else "model.zip"  # its class is code
    own = ("mode", "observation", "warm_start")
    problem = {key: value for key, value in arguments.items() if key not in own}
    prepared = prepare(saved, make_task(ALPHA, problem))
    assert prepared.task.settings == make_task(ALPHA, arguments).settings
    player = pickle.loads(pickle.dumps(prepared.player))
    rows = [outcome(row) for row in player.play(prepared.task, 3, range(6), None)]
    assert rows == batched(model, arguments, range(6))


def test_workers_give_the_same_numbers(kept_policy):
    here, there = (evaluate(kept_policy, "sparse", episodes=40, timeout=t) for t in (None, 60))
    assert here.to_frame().drop(columns="seconds").equals(there.to_frame().drop(columns="seconds"))


def test_the_fingerprint_follows_weights_and_options():
    model, arguments = made("glr")

    def fingerprint(agent, **options):
        return prepare(
            agent, make_task(ALPHA, arguments), options
        ).player.policy.function.fingerprint

    model.save("model.zip")
    first = fingerprint(model)
    assert first == fingerprint("model.zip") != fingerprint(model, deterministic=True)
    model.policy.action_net.bias.data += 1e-3
    assert fingerprint(model) != first


def test_only_our_test_gives_a_policy_a_guarantee():
    for kind, guarantee in (("glr", "heuristic"), ("set", None), ("ties", None)):
        model, arguments = made(kind)
        assert prepare(model, make_task(ALPHA, arguments)).traits.guarantee == guarantee


def test_a_live_model_sees_through_its_normalizer():
    arguments = {"n_arms": 3, "mode": "sample", "budget": 9}
    envs = VecNormalize(make_vec_env(ALPHA, 4, 0, arguments))
    model = PPO("MlpPolicy", envs, n_steps=16, n_epochs=1, seed=0).learn(64)
    by_hand = Policy(lambda seen: model.predict(envs.normalize_obs(seen), deterministic=True)[0])
    assert batched(model, arguments, range(20), deterministic=True) == batched(
        by_hand, arguments, range(20)
    )


@pytest.mark.parametrize("observation", ["stats", "features", "last"])
@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_lost_statistics_are_refused_only_where_they_mattered(algorithm, observation):
    arguments = {"n_arms": 3, "mode": "sample", "budget": 9, "observation": observation}
    options = {"n_steps": 16, "n_epochs": 1} if algorithm is PPO else {"buffer_size": 99}
    for rescaled in (False, True):
        envs = VecNormalize(make_vec_env(ALPHA, 4, 0, arguments), norm_obs=rescaled)
        algorithm("MlpPolicy", envs, seed=0, **options).learn(64).save("model.zip")
        for agent in ("model.zip", algorithm.load("model.zip")):
            with pytest.raises(InputError, match="VecNormalize") if rescaled else nullcontext():
                prepare(agent, make_task(ALPHA, arguments))
        prepare(algorithm.load("model.zip", envs), make_task(ALPHA, arguments))


def test_the_answer_is_the_arm_that_passed_the_test():
    """A greedy policy often leaves a poor arm tied with the best, on a record of one success."""
    arguments = {"means": [1, 0.8, 0.8, 0.8], "noise": "bernoulli", "mode": "sample"}
    arguments |= {"epsilon": 0.1, "delta": 0.001, "max_steps": 400, "warm_start": True}
    env = gym.make("bestarm_gym:BestArm/Custom-v0", **arguments)
    model = PPO("MlpPolicy", env, policy_kwargs={"net_arch": []})
    model.policy.action_net.weight.data = torch.eye(4, 8)  # the logits are the means
    options = {"deterministic": True}
    result = evaluate(model, "custom", arguments, agent_kwargs=options, episodes=300)
    assert (result.guarantee, result.error_rate) == ("proven", 0)
    assert result.success_rate > 0.5


def test_a_diverged_policy_is_refused():
    for kind in ("set", "glr"):
        model, arguments = made(kind)
        for parameter in model.policy.parameters():
            parameter.data[...] = math.nan
        with pytest.raises(InputError, match="not numbers"):
            evaluate(model, ALPHA, arguments)


def test_a_time_out_cuts_a_runaway_off():
    model, _ = made("dqn")
    model.policy.q_net.q_net[-1].bias.data[0] = 1e6
    prepared = prepare(model, make_task(ALPHA, {"n_arms": 3, "max_steps": None}))
    rows = prepared.player.play(prepared.task, 0, range(3), 0.02)
    assert {(row.status, row.reason) for row in rows} == {("unfinished", "Timed out after 0.02 s.")}


def test_a_policy_that_does_not_fit_is_refused(kept_policy):
    with pytest.raises(InputError, match="trained on 3 arms, and this problem has 10"):
        evaluate(made("glr")[0], ALPHA)
    with pytest.raises(InputError, match="no BestArm environment"):
        evaluate(PPO("MlpPolicy", "CartPole-v1"), ALPHA)
    with pytest.raises(InputError, match="trained with no budget"):
        evaluate(kept_policy, ALPHA, {"budget": 60})
    with pytest.raises(InputError, match="pulling each of the 10 arms"):
        evaluate(kept_policy, ALPHA, {"max_pulls": 10})
    with pytest.raises(InputError, match="Did you mean 'deterministic'"):
        evaluate(kept_policy, ALPHA, agent_kwargs={"determinstic": True})


@pytest.mark.parametrize("mode", ["sample", "stop", "answer"])
@pytest.mark.parametrize("foreign", ["question", "feedback"])
def test_a_model_plays_a_users_question_or_feedback(foreign, mode, kept_policy):
    env, arguments = "bestarm_gym:BestArm/Family-v0", {"family": league}
    if foreign == "question":
        env, arguments = ALPHA, {"n_arms": 4, "question": within_a_quarter}
        mode = mode.replace("answer", "stop")  # a set is never named by one action
    arguments["budget"] = 12
    single = gym.make(env, mode=mode, **arguments)
    model = PPO("MlpPolicy", single, seed=0)
    prepared = prepare(model, make_task(env, arguments))
    together = [outcome(row) for row in prepared.player.play(prepared.task, 3, range(8), None)]
    assert together == [outcome(play(model, single, seed=None if i else 3)) for i in range(8)]
    with pytest.raises(InputError, match="network of your own"):
        evaluate(kept_policy, env, arguments)
    with pytest.raises(InputError, match="network of your own"):
        train(env, arguments)
