"""The native vector environment, which `gym.make_vec` builds."""

import warnings
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from bestarm_gym.envs import spaces
from bestarm_gym.envs.env import BestArmEnv
from bestarm_gym.envs.misuse import warn_of_other_options, with_fixed_arguments
from bestarm_gym.envs.spaces import Observations
from bestarm_gym.envs.vector.copies import Copies
from bestarm_gym.envs.vector.shared_stream import SharedStream
from bestarm_gym.envs.vector.state import OVERSPENT, RIGHT
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.catalog import FIRST_IDS
from bestarm_gym.episodes.task import Task
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.numerics.arrays import Bools, Floats, Ints

MAX_CELLS = 20_000_000
"""The most arms over all copies: about 2 GB."""


def make_vector(
    task: str,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    **arguments: Any,
) -> VectorEnv[Any, Any, Any]:
    """Make the native vector form, or a `SyncVectorEnv` for what only single environments do.

    `gym.make_vec` calls this. `task` is a short name, and `arguments` are the environment's.
    """
    made = make_task(FIRST_IDS.get(task, task), arguments)
    if max_episode_steps is not None:
        made = _time_limited(made, max_episode_steps)
    for note in made.notes:
        warnings.warn(note, stacklevel=3)
    if made.settings.mode != "batch" and made.has_vector_kernel and render_mode is None:
        return BestArmVectorEnv(made, num_envs, autoreset_mode)
    singles = [partial(BestArmEnv, made, render_mode)] * _copy_count(made, num_envs)
    return SyncVectorEnv(singles, autoreset_mode=_autoreset_mode(autoreset_mode))


@with_fixed_arguments
class BestArmVectorEnv(VectorEnv[Any, Any, Any]):
    """Many copies of `BestArmEnv` in a one-pull mode, stepped by compiled code.

    Spaces, rewards, endings and `info` are those of a `SyncVectorEnv`. All copies draw from one
    stream, so `reset` takes one seed, and no seed gives an episode that `evaluate` scores on.
    `options={"reset_mask": mask}` resets some copies only.
    """

    def __init__(
        self,
        task: Task,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if not task.has_vector_kernel:
            raise InputError(
                f"question={task.question.name} with {task.feedback.name} feedback has no native "
                "vector form. Use gym.make_vec."
            )
        self.task = task
        self.num_envs = _copy_count(task, num_envs)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self.single_action_space = spaces.action_space(task)
        self.single_observation_space = spaces.observation_space(task)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._copies = Copies(task, self.num_envs)
        self._stream = SharedStream(self._copies)
        self._all = self._copies.all
        self._ended = self._all
        """The rows whose episodes have ended, and wait for a reset."""
        self._everyone = np.ones(self.num_envs, bool)
        self._started = False
        self._seeded_by: np.random.Generator | None = None

    @property
    def means(self) -> Floats:
        """The truth, for an evaluator: a row for each copy, in its episode's order."""
        return self._copies.state.truth.copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Start new episodes in every copy, or in those of `options["reset_mask"]`."""
        mask = self._reset_mask(options or {})
        if isinstance(seed, list | tuple):
            raise InputError(
                "All copies share one stream, so give one seed. "
                'For a seed a copy, pass vectorization_mode="sync" to make_vec.'
            )
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
            super().reset(seed=seed)
            self._stream.seed(seed)
        elif not self._started or self.np_random is not self._seeded_by:
            self._stream.seed(int(self.np_random.integers(2**62)))
        self._seeded_by = self.np_random  # a user may assign another, to fix the next episodes
        self._started = True
        self._restart(np.flatnonzero(mask))
        self._ended = np.flatnonzero(self._copies.state.status)
        return self._copies.observe(self._all), self._info(mask)

    def step(self, actions: Any) -> tuple[Observations, Floats, Bools, Bools, dict[str, Any]]:
        """Take one action in each copy."""
        copies = self._copies
        mode = self.autoreset_mode
        waiting = self._ended
        if not self._started:
            raise gym.error.ResetNeeded("Call reset() first.")
        if len(waiting) and mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded(
                f"Copy {waiting[0]} has ended. Call reset(options={{'reset_mask': ended}}) first."
            )
        actions = self._checked(actions)
        variates = self._stream.variates(actions)
        resets, first = self._stream.resets_for(waiting)
        rewards, flags, self._ended = copies.step_all(actions, variates, waiting, resets, first)
        terminated = flags[0]
        truncated = flags[1]
        if mode is AutoresetMode.SAME_STEP and len(self._ended):
            final = self._final_info(terminated | truncated)
            self._restart(self._ended)
            self._ended = self._ended[:0]
            info = self._info(self._everyone) | final
        else:
            info = _masked_info(copies.state.pulls.copy(), flags[2], flags[3], self._everyone)
            if copies.spending is not None:
                info |= self._cost(self._everyone)
            if self.task.settings.reveal:
                info |= self._truth(self._everyone)
        return copies.observe(self._all), rewards, terminated, truncated, info

    def action_masks(self) -> Bools:
        """Mark for each copy the actions that do not fail its episode."""
        return self._copies.action_masks(self._all)

    def render(self) -> None:
        """Do nothing. Given a `render_mode`, `make_vec` builds single environments, which draw."""

    def _restart(self, rows: Ints) -> None:
        self._copies.start(rows, *self._stream.resets_for(rows))

    def _info(self, mask: Bools) -> dict[str, Any]:
        state = self._copies.state
        right = state.status == RIGHT
        overspent = state.status == OVERSPENT
        info = _masked_info(state.pulls * mask, right & mask, overspent & mask, mask)
        if self._copies.spending is not None:
            info |= self._cost(mask)
        if self.task.settings.reveal:
            info |= self._truth(mask)
        return info

    def _final_info(self, ended: Bools) -> dict[str, Any]:
        observations = np.full(self.num_envs, None, object)
        observations[ended] = np.fromiter(self._copies.observe(self._ended), object)
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": self._info(ended),
            "_final_info": ended.copy(),
        }

    def _cost(self, mask: Bools) -> dict[str, Any]:
        return {"cost": self._copies.cost() * mask, "_cost": mask.copy()}

    def _truth(self, mask: Bools) -> dict[str, Any]:
        return {"means": self._copies.state.truth * mask[:, None], "_means": mask.copy()}

    def _checked(self, actions: Any) -> Ints:
        array = np.asarray(actions)
        n_actions = self._copies.n_actions
        if array.shape == (self.num_envs,) and array.dtype.kind in "iu":
            array = np.ascontiguousarray(array, np.int64)
            unsigned = array.view(np.uint64)  # a negative one reads as huge
            if unsigned.item(unsigned.argmax()) < n_actions:
                return array
        raise InputError(
            f"The actions must be {self.num_envs:,} integers from 0 to {n_actions - 1:,} in "
            f"mode={self.task.settings.mode}, not {checks.shown(actions)}."
        )

    def _reset_mask(self, options: dict[str, Any]) -> Bools:
        if "episode" in options:
            raise InputError(
                'Numbered episodes are for single environments. Pass vectorization_mode="sync".'
            )
        warn_of_other_options(options, "reset_mask")
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask must be {self.num_envs:,} booleans, one for each copy.")
        if not self._started and not mask.all():
            raise gym.error.ResetNeeded("The first reset() must be of every copy.")
        return mask


def _masked_info(pulls: Ints, right: Bools, overspent: Bools, mask: Bools) -> dict[str, Any]:
    """Gymnasium pairs each key with a mask of the copies that have it."""
    masks = {"_pulls": mask.copy(), "_is_success": mask.copy(), "_failed": mask.copy()}
    return {"pulls": pulls, "is_success": right, "failed": overspent, **masks}


def _time_limited(task: Task, steps: object) -> Task:
    """Gymnasium's time limit is one more cap on steps, which does not count a warm start."""
    settings = task.settings
    steps = checks.whole_number("max_episode_steps", steps, 1)
    steps += task.n_actions if settings.warm_start else 0
    own = settings.max_steps if isinstance(settings.max_steps, int) else steps
    return task.with_settings(max_steps=min(steps, own))


def _copy_count(task: Task, num_envs: object) -> int:
    n_arms = task.n_actions
    return checks.whole_number(f"num_envs, with {n_arms:,} arms,", num_envs, 1, MAX_CELLS // n_arms)


def _autoreset_mode(mode: object) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    return AutoresetMode(checks.choice("autoreset_mode", mode, [m.value for m in AutoresetMode]))
