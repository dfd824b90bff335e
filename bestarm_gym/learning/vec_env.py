"""The native vector environment, in the form that Stable-Baselines3 asks for."""

import time
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from bestarm_gym.envs.spaces import Observations
from bestarm_gym.envs.vector.env import BestArmVectorEnv
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.task import Task
from bestarm_gym.inputs.checks import InputError

_OPTIONAL_KEYS = ("cost", "means")
_USE_SEPARATE_ENVS = "Use Stable-Baselines3's own make_vec_env for separate environments."


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
) -> VecEnv:
    """Make a Stable-Baselines3 `VecEnv` whose copies all step in one compiled call.

    It takes the place of Stable-Baselines3's function of this name, and needs no `Monitor`.

    Args:
        env_id: An id, a short name such as "alpha", or a family.
        n_envs: The number of copies.
        seed: The seed of the one stream that all copies draw from.
        env_kwargs: The environment's arguments.

    Returns:
        The vector environment.

    Example:
        >>> envs = make_vec_env("alpha", 8, env_kwargs={"n_arms": 5, "budget": 20})
        >>> envs.reset().shape
        (8, 10)
    """
    envs = NativeVecEnv(make_task(env_id, env_kwargs or {}), n_envs)
    envs.seed(seed)
    return envs


class NativeVecEnv(VecEnv):
    """Adapts `BestArmVectorEnv`. An episode's last `info` also holds what `Monitor` would add."""

    def __init__(self, task: Task, n_envs: int) -> None:
        if task.settings.mode == "batch":
            raise InputError(
                "Stable-Baselines3 takes no Dict actions. Choose mode=sample, stop or answer."
            )
        if not task.has_vector_kernel:
            raise InputError(
                f"question={task.question.name} with {task.feedback.name} feedback has no native "
                f"vector form. {_USE_SEPARATE_ENVS}"
            )
        envs = BestArmVectorEnv(task, n_envs, AutoresetMode.SAME_STEP)
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._start_time = time.time()

    def reset(self) -> Observations:
        if any(self._options):
            self._reset_options()
            raise InputError(
                f"The copies share one stream, and take no options at reset. {_USE_SEPARATE_ENVS}"
            )
        observations, info = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._returns[:] = 0
        self._lengths[:] = 0
        self.reset_infos = _running_infos(info)
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        ended = terminated | truncated
        infos = _running_infos(info)
        seconds = round(time.time() - self._start_time, 6)
        for copy in np.flatnonzero(ended).tolist():
            self.reset_infos[copy] = infos[copy]  # the copy has begun its next episode already
            infos[copy] = _info_of(info["final_info"], copy) | {
                "TimeLimit.truncated": truncated.item(copy),
                "terminal_observation": info["final_obs"][copy],
                "episode": {
                    "r": self._returns.item(copy),
                    "l": self._lengths.item(copy),
                    "t": seconds,
                },
            }
        self._returns[ended] = 0
        self._lengths[ended] = 0
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return what each copy would have as an environment of its own."""
        copies = list(self._get_indices(indices))
        if attr_name == "means":
            return list(self.envs.means[copies])
        if attr_name.endswith("_space"):
            attr_name = f"single_{attr_name}"
        return [getattr(self.envs, attr_name) for _ in copies]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(
            f"Setting {attr_name!r} would change nothing, because an environment's arguments are "
            "fixed. Make new environments, and hand them to the model with set_env."
        )

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise InputError(
                f"The copies are rows of an array, with no {method_name!r}. {_USE_SEPARATE_ENVS}"
            )
        return list(self.envs.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        is_monitor = wrapper_class.__name__ == "Monitor"  # its figures are in `info`
        return [is_monitor for _ in self._get_indices(indices)]


def _running_infos(info: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Split a vector's `info` into one for each copy. It runs at every step, so it is kept lean."""
    infos = [
        {"pulls": pulls, "is_success": False, "failed": False, "TimeLimit.truncated": False}
        for pulls in info["pulls"].tolist()
    ]
    for key in _OPTIONAL_KEYS:
        if key in info:
            for own, value in zip(infos, info[key], strict=True):
                own[key] = value
    return infos


def _info_of(info: Mapping[str, Any], copy: int) -> dict[str, Any]:
    own = {key: info[key].item(copy) for key in ("pulls", "is_success", "failed")}
    for key in _OPTIONAL_KEYS:
        if key in info:
            own[key] = info[key][copy]
    return own
