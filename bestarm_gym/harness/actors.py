"""A trained network as a function from observations to actions.

Matrix products round differently for each size of batch. So networks run in double precision and
their chances are rounded to single, which leaves an episode's actions the same in any batch.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bestarm_gym.arrays import Bools, Floats, Ints
from bestarm_gym.envs.spaces import Observations
from bestarm_gym.harness.saved_models import Model
from bestarm_gym.harness.set_network import SetNetwork

NO_ACTION = -1
"""Stands for the action of a network whose output is not a number."""


def build_network(model: Model) -> Any:
    """A `SetNetwork`, or a policy of Stable-Baselines3."""
    weights = {key: torch.tensor(array) for key, array in model.weights.items()}
    network: nn.Module
    with torch.random.fork_rng(devices=[]):  # the weights that it starts with are random
        if model.is_set_policy:
            weights = {key.removeprefix("network."): value for key, value in weights.items()}
            network = SetNetwork("stop_sharpness" in weights, len(weights["arm_layer.bias"]))
        else:
            plan = model.blueprint
            spaces = plan["observation_space"], plan["action_space"]
            network = plan["policy_class"](*spaces, lambda _: 0.0, **plan["policy_kwargs"])
            for module in network.modules():  # it casts observations to single precision
                if list(module.parameters(recurse=False)):
                    module.register_forward_pre_hook(_in_double)
    network.load_state_dict(weights)
    return network.double().eval().requires_grad_(False)


class Actor:
    """Acts in so many episodes, which start together. It holds a recurrent policy's memory."""

    def __init__(self, model: Model, network: Any, episodes: int, deterministic: bool) -> None:
        self._model, self._network, self._deterministic = model, network, deterministic
        distribution = getattr(network, "get_distribution", None)
        self._takes = inspect.signature(distribution).parameters if distribution else None
        if self._takes and "lstm_states" in self._takes:
            layers, _, width = network.lstm_hidden_state_shape
            self._memory = torch.zeros(2, layers, episodes, width, dtype=torch.float64)

    def act(
        self, observations: Observations, rows: Ints, draws: Floats, masks: Callable[[], Bools]
    ) -> Ints:
        """An action for each of these episodes, picked by its uniform draw."""
        if self._model.normalizer is not None:
            observations = self._model.normalizer.normalize_obs(observations)
        with torch.inference_mode():
            chances = self._chances(torch.from_numpy(observations), rows, masks).float().numpy()
        totals = chances.T.cumsum(axis=0, dtype=np.float64)
        if self._deterministic:
            actions = chances.argmax(axis=1)
        else:
            actions = (totals[:-1] <= draws * totals[-1]).sum(axis=0)
        return np.where(totals[-1] > 0, actions, NO_ACTION)

    def _chances(self, observations: Tensor, rows: Ints, masks: Callable[[], Bools]) -> Tensor:
        network = self._network
        if isinstance(network, SetNetwork):
            return network(observations.double()).exp()
        if self._takes is None:  # a Q-network
            n_actions, rate = int(network.action_space.n), self._model.exploration_rate
            greedy = nn.functional.one_hot(network._predict(observations, True), n_actions)
            return (1 - rate) * greedy + rate / n_actions
        if "lstm_states" in self._takes:
            memory, starts = tuple(self._memory[:, :, rows]), torch.zeros(len(rows))
            choice, memory = network.get_distribution(observations, memory, starts)
            self._memory[:, :, rows] = torch.stack(memory)
        elif "action_masks" in self._takes:
            choice = network.get_distribution(observations, masks())
        else:
            choice = network.get_distribution(observations)
        return choice.distribution.probs


def _in_double(_: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    floating = isinstance(inputs[0], Tensor) and inputs[0].is_floating_point()
    return (inputs[0].double(), *inputs[1:]) if floating else inputs
