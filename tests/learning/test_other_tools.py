"""The environments under other people's tools. docs/reference/rl-tools.md shows the same calls."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv

from bestarm_gym import InputError, evaluate, play
from bestarm_gym.learning import SetPolicy, make_vec_env

ALPHA = "bestarm_gym:BestArm/Alpha-v1"
SHORT = {"n_steps": 16, "batch_size": 32, "n_epochs": 2}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", ["stats", "features", "last"])
def test_stable_baselines3s_checker_is_content(observation):
    check_env(gym.make(ALPHA, observation=observation, shaping=1, warm_start=observation != "last"))


@pytest.mark.parametrize("make", [env_util.make_vec_env, make_vec_env], ids=["theirs", "ours"])
@pytest.mark.parametrize(
    ("algorithm", "policy", "options", "settings"),
    [
        (PPO, "MlpPolicy", SHORT, {}),
        (A2C, "MlpPolicy", {}, {"mode": "sample"}),
        (A2C, SetPolicy, {}, {"observation": "features"}),
        (DQN, "MlpPolicy", {"buffer_size": 200, "learning_starts": 32}, {}),
        (MaskablePPO, "MlpPolicy", SHORT, {"mode": "answer", "budget": 2}),
        (
            RecurrentPPO,
            "MlpLstmPolicy",
            {**SHORT, "policy_kwargs": {"lstm_hidden_size": 8}},
            {"observation": "last"},
        ),
    ],
)
def test_each_algorithm_trains_and_is_scored(make, algorithm, policy, options, settings):
    arguments = {"n_arms": 3, "budget": 8, **settings}
    model = algorithm(policy, make(ALPHA, 4, 0, env_kwargs=arguments), seed=0, **options)
    before = model.policy.parameters_to_vector()
    model.learn(128)
    assert not np.array_equal(model.policy.parameters_to_vector(), before)
    assert len(model.ep_success_buffer) == len(model.ep_info_buffer) > 8
    result = evaluate(model, ALPHA, arguments, episodes=30)
    assert result.failed == result.unfinished == 0


@pytest.mark.parametrize("limit", [{"budget": 3}, {"max_steps": 3, "reveal": True}], ids=str)
def test_our_vec_env_answers_as_theirs_does(limit):
    # Every arm always pays 1 and is right, so the two differ in nothing that is random.
    arguments = {"means": [1, 1], "noise": "bernoulli", "epsilon": 0.1, **limit}
    both = [
        make("bestarm_gym:BestArm/Custom-v0", 3, env_kwargs=arguments)
        for make in (make_vec_env, env_util.make_vec_env)
    ]
    np.testing.assert_equal(*(envs.reset() for envs in both))
    for actions in np.random.default_rng(0).choice(3, (30, 3), p=[0.45, 0.45, 0.1]):
        steps = [envs.step(actions) for envs in both]
        for info in steps[0][3] + steps[1][3]:
            if "episode" in info:
                info["episode"] = round(info["episode"]["r"], 6), info["episode"]["l"]
        np.testing.assert_equal(*steps)


def test_our_vec_env_reveals_the_means_of_the_episode_that_ended():
    envs = make_vec_env("random", 2, 0, {"mode": "sample", "budget": 2, "reveal": True})
    envs.reset()
    means = envs.get_attr("means")
    for _ in range(2):
        *_, infos = envs.step(np.zeros(2, int))
        np.testing.assert_equal([info["means"] for info in infos], means)
    np.testing.assert_equal([info["means"] for info in envs.reset_infos], envs.get_attr("means"))


def test_our_vec_env_refuses_what_it_would_ignore():
    envs = make_vec_env(ALPHA, 2, 0, {"n_arms": 5, "mode": "sample"})
    assert envs.get_attr("action_space") == [gym.spaces.Discrete(5)] * 2
    with pytest.raises(InputError, match="'budget' would change nothing"):
        envs.set_attr("budget", 3)
    envs.set_options({"episode": 3})
    with pytest.raises(InputError, match="no options"):
        envs.reset()
    assert envs.reset().shape == (2, 10)
    assert [means.shape for means in envs.get_attr("means", 1)] == [(5,)]


@pytest.mark.filterwarnings("error")
def test_evaluate_policy_needs_no_monitor():
    envs = make_vec_env(ALPHA, 4, 0, {"mode": "sample", "budget": 7})
    _, lengths = evaluate_policy(PPO("MlpPolicy", envs), envs, 8, return_episode_rewards=True)
    assert lengths == [7] * 8


def test_masks_cross_to_subprocesses():
    arguments = {"n_arms": 3, "mode": "answer", "budget": 1}
    envs = env_util.make_vec_env(ALPHA, 2, 0, env_kwargs=arguments, vec_env_cls=SubprocVecEnv)
    failures = []

    def note(names, _):
        failures.extend(info["failed"] for info in names["infos"])
        return True

    try:
        MaskablePPO("MlpPolicy", envs, seed=0, **SHORT).learn(128, note)
    finally:
        envs.close()
    assert failures == [False] * 128


@pytest.mark.parametrize("form", ["vector_entry_point", "sync", "async"])
def test_gymnasiums_vectors_keep_statistics(form):
    envs = gym.make_vec(ALPHA, 2, form, mode="sample", budget=5, pull_cost=0.01)
    envs = gym.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    *_, info = [envs.step(np.array([0, 1])) for _ in range(11)][-1]
    envs.close()
    assert info["episode"]["l"].tolist() == [5, 5]
    np.testing.assert_allclose(info["episode"]["r"], info["is_success"] - 0.05)


def test_an_agents_episode_is_filmed_and_counted():
    from moviepy import VideoFileClip

    env = gym.make(ALPHA, n_arms=3, mode="sample", budget=4, render_mode="rgb_array")
    env = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.RecordVideo(env, "videos"))
    play("top-two", env, seed=0)
    env.close()
    assert list(env.length_queue) == [4]
    with VideoFileClip(next(Path("videos").glob("*.mp4"))) as clip:
        assert clip.n_frames == 5


@pytest.mark.filterwarnings("ignore::UserWarning")  # Minari asks for an author and a link
def test_minari_records_an_agent_and_reads_it_back(monkeypatch, tmp_path):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gym.make(ALPHA, mode="sample", budget=20, reveal=True)
    env = minari.DataCollector(env, record_infos=True)
    records = [play("top-two", env, seed=seed) for seed in range(3)]
    env.create_dataset("bestarm/top-two-v0")

    dataset = minari.load_dataset("bestarm/top-two-v0")
    assert dataset.total_steps == 60
    replay = dataset.recover_environment()
    for seed, episode in enumerate(dataset.iterate_episodes()):
        assert episode.infos["is_success"][-1] == records[seed].correct
        seen = [replay.reset(seed=seed)[0], *(replay.step(a)[0] for a in episode.actions)]
        np.testing.assert_array_equal(episode.observations, seen)
        np.testing.assert_array_equal(episode.infos["means"][-1], replay.unwrapped.instance.means)


def test_torchrl_rolls_out_one_copy_and_many():
    from torchrl.envs import GymEnv, GymWrapper

    rollout = GymEnv(ALPHA, mode="sample", budget=6, categorical_action_encoding=True).rollout(50)
    assert rollout["next", "terminated"].flatten().tolist() == [False] * 5 + [True]

    envs = gym.make_vec(ALPHA, 4, mode="sample", budget=6, autoreset_mode=AutoresetMode.SAME_STEP)
    rollout = GymWrapper(envs, categorical_action_encoding=True).rollout(
        12, break_when_any_done=False
    )
    pulls = rollout["next", "observation"][..., 10:].sum(-1)
    assert pulls.tolist() == [[1, 2, 3, 4, 5, 6] * 2] * 4
