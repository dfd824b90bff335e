"""`record`, which turns an agent's episodes into arrays for imitation and offline RL."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from bestarm_gym.envs.env import BestArmEnv
from bestarm_gym.envs.spaces import observation_space
from bestarm_gym.harness.evaluation import MAX_BYTES, Env, check_run, task_of
from bestarm_gym.harness.players.generators import GeneratorPlayer
from bestarm_gym.harness.playing import finish_episode
from bestarm_gym.harness.prepared import PreparedAgent
from bestarm_gym.harness.preparing import prepare
from bestarm_gym.inputs.checks import InputError

Arrays = dict[str, NDArray[Any]]

_FIRST_BLOCK = 8
_BLOCK_BYTES = 64_000_000
_MAX_BLOCK = 2048


def record(
    agent: Any,
    env: Env,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    episodes: int,
    seed: int = 0,
    agent_kwargs: Mapping[str, Any] | None = None,
) -> Arrays:
    """Record an agent's steps in an environment, as `play` would take them.

    A pull-by-pull agent is recorded in compiled code, and any other agent one step at a time.

    Args:
        agent: Any agent that `play` takes in a one-pull mode.
        env: An environment, as `evaluate` takes it.
        env_kwargs: The environment's arguments.
        episodes: The number of episodes. Their arrays may take 4 GB in all.
        seed: Episode i is the one that `reset(seed=seed, options={"episode": i})` starts.
        agent_kwargs: The agent's options.

    Returns:
        A dict of arrays. `observations`, `actions`, `rewards`, `terminated`, `truncated` and
        `episode` have a row for each step, and the observation is the one that the agent acted on.
        The true `means` have a row for each episode. So do the `final_observations`, which followed
        the last action.

    Raises:
        InputError: If the agent does not serve the environment, or makes a mistake.

    Example:
        >>> steps = record("uniform", "sparse", {"budget": 30, "mode": "answer"}, episodes=2)
        >>> steps["observations"].shape, steps["means"].shape
        ((62, 20), (2, 10))
    """
    episodes, seed, _ = check_run(episodes, seed, None)
    prepared = prepare(agent, task_of(env, env_kwargs or {}), agent_kwargs)
    if prepared.task.settings.mode == "batch":
        raise InputError("record takes one pull a step. Choose mode=sample, stop or answer.")
    in_compiled_code = _compiled_recorder(prepared)

    blocks: list[Arrays] = []
    # Copying observations takes longer than making them, so they go straight into one array.
    space: Any = observation_space(prepared.task)
    observations = np.empty((0, *space.shape), space.dtype)
    n_steps = 0
    n_bytes = 0
    block = range(min(_FIRST_BLOCK, episodes))
    while block:
        arrays = in_compiled_code and in_compiled_code(seed, block, observations[n_steps:])
        arrays = arrays or _step_by_step(prepared, seed, block)
        n_bytes += sum(array.nbytes for array in arrays.values())
        bytes_an_episode = n_bytes // block.stop
        if episodes * bytes_an_episode > MAX_BYTES:
            raise InputError(
                f"{episodes:,} episodes would not fit in {MAX_BYTES / 1e9:g} GB. Record at most "
                f"about {MAX_BYTES // bytes_an_episode:,} with each seed."
            )

        seen = arrays.pop("observations")
        end = n_steps + len(seen)
        if end > len(observations):
            expected_steps = end * episodes // block.stop
            larger = np.empty((2 * expected_steps, *space.shape), space.dtype)
            larger[:n_steps] = observations[:n_steps]
            observations = larger
        observations[n_steps:end] = seen  # NumPy skips this if they are there already.
        n_steps = end
        blocks.append(arrays)

        size = min(1 + _BLOCK_BYTES // bytes_an_episode, _MAX_BLOCK)
        block = range(block.stop, min(block.stop + size, episodes))
    joined = {key: np.concatenate([arrays[key] for arrays in blocks]) for key in blocks[0]}
    return {"observations": observations[:n_steps], **joined}


def _compiled_recorder(prepared: PreparedAgent) -> Any:
    """Return a function that records a block of episodes in compiled code, or None."""
    player = prepared.player
    if not isinstance(player, GeneratorPlayer) or not player.pull_by_pull:
        return None
    from bestarm_gym.harness.players.tracing import compiled_recorder  # loads numba

    with prepared.imports():
        return compiled_recorder(player, prepared.task)


class _Recorder(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps every step that passes through it."""

    def __init__(self, env: BestArmEnv) -> None:
        super().__init__(env)
        self.steps: list[tuple[Any, ...]] = []
        self.observation: Any = None
        self.is_over = False

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.observation, info = self.env.reset(seed=seed, options=options)
        self.is_over = False
        return self.observation.copy(), info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.steps.append((self.observation, int(action), reward, terminated, truncated))
        self.observation = observation
        self.is_over = terminated or truncated
        return observation.copy(), reward, terminated, truncated, info  # a policy may write to it


def _step_by_step(prepared: PreparedAgent, seed: int, episodes: range) -> Arrays:
    core = BestArmEnv(prepared.task)
    recorder = _Recorder(core)
    numbers: list[int] = []
    means = []
    final_observations = []
    for episode in episodes:
        observation, _ = recorder.reset(seed=seed, options={"episode": episode})
        outcome = finish_episode(prepared, recorder, observation)
        if not recorder.is_over:
            raise InputError(f"{prepared.name} did not finish episode {episode}. {outcome.reason}")
        numbers += [episode] * (len(recorder.steps) - len(numbers))
        means.append(core.instance.means)
        final_observations.append(recorder.observation)

    observations, actions, rewards, terminated, truncated = zip(*recorder.steps, strict=True)
    return {
        "observations": np.array(observations),
        "actions": np.array(actions, np.int64),
        "rewards": np.array(rewards, float),
        "terminated": np.array(terminated),
        "truncated": np.array(truncated),
        "episode": np.array(numbers, np.int64),
        "means": np.array(means),
        "final_observations": np.array(final_observations),
    }
