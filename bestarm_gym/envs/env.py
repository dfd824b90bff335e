"""The Gymnasium face of a `Bandit`."""

import math
import operator
import warnings
from typing import Any, cast

import gymnasium as gym
import numpy as np

from bestarm_gym.envs import spaces
from bestarm_gym.envs.batch_actions import read_batch_action
from bestarm_gym.envs.misuse import warn_of_other_options, with_fixed_arguments
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.episodes.arm_stats import new_stats
from bestarm_gym.episodes.bandit import Bandit, EpisodeOver
from bestarm_gym.episodes.catalog import FIRST_IDS
from bestarm_gym.episodes.rows import FAILED, UNFINISHED
from bestarm_gym.episodes.task import Task
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.instances import Instance
from bestarm_gym.numerics.arrays import Bools
from bestarm_gym.protocol.messages import Sample
from bestarm_gym.protocol.validation import InvalidAction
from bestarm_gym.questions.stopping import StoppingTest


@with_fixed_arguments
class BestArmEnv(gym.Env[Any, Any]):
    """Find the best of K noisy arms in few pulls, or the top k, or those above a level.

    ## Actions
    - `mode="sample"`, `Discrete(K)`: pull an arm. The episode ends with the budget or, without
      one, when the empirical best passes a GLR test at `delta`. That arm is the answer.
    - `mode="stop"`, `Discrete(K + 1)`: pull an arm, or stop with K. A spent budget stops too. The
      answer is the empirical best.
    - `mode="answer"`, `Discrete(2K)`: pull arm a, or answer arm a − K.
    - `mode="batch"`, `Dict(pulls, answer)`: make `pulls[a]` pulls of each arm a, then answer,
      unless `answer` is K. For a set it is `Dict(pulls, answer, done)`, where `answer` is a mask
      of the arms that counts once `done` is 1.

    For a set, "sample" and "stop" answer the empirical set, and "answer" is refused. On linear
    arms, the test and the empirical answer use least squares.

    ## Observations
    In batch mode, `Dict(counts: int64, means: float64)`. In the one-pull modes a float32 vector:
    - `observation="stats"`: the K empirical means (0 before an arm's first pull), the K counts.
    - `observation="features"`: 6 numbers for each arm, then 5 of the episode. They ignore a
      shift of all means, and are permuted with the arms.
    - `observation="last"`: the last arm pulled, one-hot, then its reward.

    With vector rewards, each mean and each reward is a number for each objective, arm by arm.
    After these come the level, if an offset moves it, linear arms' features, row by row, and
    the arms' costs. Under `max_rounds` the dict also has `rounds_left`. `info` always holds
    `pulls`, `is_success` and `failed`, and with costs `cost`.

    ## Rewards
    `-pull_cost` a pull, or with costs a unit of cost, and +1 for a correct answer. This prices
    pulls and knows nothing of δ.
    `shaping` times the progress so far is added along the way, and taken back at the last step.

    ## Start
    The arms are shuffled. `reset(seed=s)` starts episode 0 of seed s and each further `reset()`
    the next, the very episodes of `evaluate(..., seed=s)`. `options={"episode": i}` jumps to one.

    ## End
    Terminated by an answer, or as failed by a pull past the budget or an arm's last item, which
    is not made. In "sample" and "stop", a pull that costs more than is left gives the answer
    instead. Truncated, with no answer, at `max_steps` or `max_pulls`, or by a batch past
    `max_rounds`.

    ## Arguments
    The family's own (see `bestarm list`), and:
    - `offset`: each episode shifts all Gaussian means by one draw from [−offset, offset]. The
      `-v1` ids have "auto", which is 10 times the larger of 2σ and the range of the means.
    - `delta`, `epsilon`: the error allowed, and how far below the best mean an answer may be.
    - `budget`: the pulls allowed, which makes it a fixed-budget problem.
    - `costs`: what a pull of each arm costs. `budget` and `checkpoints` are then in cost.
    - `max_rounds`: the most batches, in batch mode. The answer is not a batch.
    - `max_steps`, `max_pulls`: caps on a runaway episode.
    - `threshold`: "proven", "mixture" or "heuristic", for the "sample" mode's test.
    - `warm_start`: pull every arm once at reset, and count those pulls.
    - `question`: "best", "top-k" with `k`, or "above" with `level`, or a `Question` of your own.
      For vector rewards, "pareto" with an optional `k`, or "feasible" with `limits`.
    - `checkpoints`: the pull counts at which `evaluate` judges the answer so far.
    - `shuffle`: False keeps the arms in the family's order.
    - `reveal`: every `info` holds the true `means`, as labels for training.

    Example:
        >>> import gymnasium as gym
        >>> env = gym.make("bestarm_gym:BestArm/Alpha-v1", n_arms=3)
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(2)
        >>> observation[3:].tolist(), reward
        ([0.0, 0.0, 1.0], -0.001)
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, task: str | Task, render_mode: str | None = None, **arguments: Any) -> None:
        if "frameskip" in arguments:  # TorchRL offers it to all, and retries on these very words
            raise TypeError("BestArmEnv got an unexpected keyword argument 'frameskip'")
        if not isinstance(task, Task):
            # An id passes its own defaults as arguments, and a saved spec holds them.
            task = make_task(FIRST_IDS.get(task, task), arguments)
            for note in task.notes:
                warnings.warn(note, stacklevel=2)
        self.task = task
        self.metadata = dict(self.metadata)  # a SyncVectorEnv may write to it
        if render_mode is not None:
            checks.choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.action_space = spaces.action_space(task)
        self.observation_space = spaces.observation_space(task)
        self.arm_stats = new_stats(task.n_actions, task.feedback.reward_shape)
        self._bandit: Bandit | None = None
        self._seeded_by: np.random.Generator | None = None
        self._context = spaces.context(task, task.question, task.feedback)

        # `step` reads these at every call, so they are worked out once.
        settings = task.settings
        self._settings = settings
        self._n_pulls = task.n_actions
        """The actions below this number are pulls."""
        self._reward_size = math.prod(task.feedback.reward_shape)
        self._pull_cost = settings.pull_cost
        self._has_more_info = task.has_costs or settings.reveal
        self._shaped = settings.shaping > 0
        self._batched = settings.mode == "batch"
        self._answers_empirically = settings.mode in ("sample", "stop")
        self._has_costs = task.has_costs
        self._answers_when_short = self._answers_empirically and bool(
            self._has_costs and settings.budget
        )
        """Whether a budget in cost ends the episode with an answer, once a pull is too dear."""
        self._nearest_limit = min(task.caps.budget, task.caps.last_pull)
        if self._answers_when_short:
            self._nearest_limit = 0
        self._shows_stats_only = settings.observation == "stats" and not (
            self._batched or self._context
        )

    @property
    def bandit(self) -> Bandit:
        """The running episode, or the one that has just ended."""
        if self._bandit is None:
            raise gym.error.ResetNeeded("Call reset() first.")
        return self._bandit

    @property
    def instance(self) -> Instance:
        """The truth, for an evaluator: `instance.means` is in this episode's order."""
        return self.bandit.instance

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start the next episode or, given a seed, that seed's first."""
        seed, episode = self._next_episode(seed)
        if options:
            warn_of_other_options(options, "episode")
            episode = checks.whole_number("episode", options.get("episode", episode), 0)
        bandit = Bandit(self.task, seed, episode)
        settings = self._settings

        self._bandit = bandit
        self.arm_stats.clear()
        self.latest: float | Sample = 0.0
        """What the last step drew: a reward, or in batch mode a sample of the arms pulled."""
        self._last_arm: int | None = None
        self._charged: float = 0
        self._potential = 0.0
        self._test: StoppingTest | None = None
        if settings.tested:
            self._test = bandit.feedback.stopping_test(
                bandit.question, bandit.problem, settings.threshold, self.arm_stats
            )
        if self._context:
            self._context = spaces.context(
                self.task, bandit.question, bandit.feedback, bandit.costs
            )
        if settings.observation == "features" or self._shaped:
            from bestarm_gym.envs.features.episode import EpisodeFeatures  # loads numba

            self._features = EpisodeFeatures(bandit, self.arm_stats)
        if settings.warm_start:
            self._pull_every_arm(bandit)
        return self._observe(), self._info(bandit)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take one action. The class's docstring says what the actions of each mode are."""
        bandit = self._bandit
        if bandit is None or bandit.status:
            raise gym.error.ResetNeeded("No episode is running. Call reset() first.")
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        try:
            if self._batched:
                self._step_batch(bandit, action)
            elif self._answers_when_short and self._is_too_dear(bandit, index):
                self._answer_empirically(bandit)
            elif 0 <= index < self._n_pulls:
                drawn = bandit.pull_one(index)
                self._last_arm = index
                self.latest = drawn
                self.arm_stats.add_one(index, drawn)
                if self._test is not None and self._test.passes(index, drawn, bandit.pulls):
                    self._answer_as_tested(bandit, self._test)
                elif bandit.pulls >= self._nearest_limit:
                    self._meet_limit(bandit)
            else:
                self._answer(bandit, index, action)
        except EpisodeOver:
            pass

        spent = bandit.cost if self._has_costs else bandit.pulls
        reward = self._pull_cost * (self._charged - spent)
        self._charged = spent
        if self._shaped:
            reward += self._shaping_reward(bandit)
        observation = (
            self.arm_stats.observation.copy() if self._shows_stats_only else self._observe()
        )
        if bandit.status is None:
            if self._has_more_info:
                return observation, reward, False, False, self._info(bandit)
            # This is what `_info` would return. The call would add a twentieth to a step.
            info = {"pulls": bandit.pulls, "is_success": False, "failed": False}
            return observation, reward, False, False, info
        capped = bandit.status == UNFINISHED
        return observation, reward + bandit.correct, not capped, capped, self._info(bandit)

    def action_masks(self) -> Bools:
        """Mark the actions that do not fail the episode; in batch mode, arms with items left."""
        size = self._n_pulls + 1 if self._batched else spaces.n_actions(self.task)
        allowed = np.ones(size, bool)
        pull_limit = self.task.feedback.pull_limit
        if pull_limit and not self.bandit.status:
            allowed[: self._n_pulls] = self.arm_stats.counts < pull_limit
        if self._settings.mode != "answer":
            return allowed
        if self._has_costs or self.bandit.pulls == self.task.caps.budget:
            allowed[: self._n_pulls] &= self.bandit.affordable()
        return allowed

    def render(self) -> Any:
        """Show the estimates and the pulls so far, as text or as an image."""
        if self.render_mode is None:
            return None
        from bestarm_gym.envs import front_rendering, rendering

        if self.task.feedback.reward_shape:
            front = front_rendering.FrontView(self.bandit, self.arm_stats)
            return front.as_text() if self.render_mode == "ansi" else front.as_image()
        view = rendering.view(self.bandit, self.arm_stats)
        return rendering.as_text(view) if self.render_mode == "ansi" else rendering.as_image(view)

    def _next_episode(self, seed: int | None) -> tuple[int, int]:
        """Return the seed and the number of the episode that `reset` starts."""
        episode = 0
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
            super().reset(seed=seed)
        elif self._bandit is None or self.np_random is not self._seeded_by:
            seed = int(self.np_random.integers(2**62))
        else:
            seed = self._bandit.seed
            episode = self._bandit.episode + 1
        self._seeded_by = self.np_random  # a user may assign another, to fix the next episode
        return seed, episode

    def _info(self, bandit: Bandit) -> dict[str, Any]:
        """Make the `info`. It has the same keys at every step, as recorders require."""
        info: dict[str, Any] = {
            "pulls": bandit.pulls,
            "is_success": bandit.correct,
            "failed": bandit.status == FAILED,
        }
        if self._has_costs:
            info["cost"] = bandit.cost
        if self._settings.reveal:
            info["means"] = bandit.instance.means.copy()
        return info

    def _shaping_reward(self, bandit: Bandit) -> float:
        """Return the rise in the potential. It ends at 0, so an episode's rises cancel."""
        before = self._potential
        self._potential = 0.0 if bandit.status else self._features.potential(bandit.pulls)
        return self._potential - before

    def _is_too_dear(self, bandit: Bandit, index: int) -> bool:
        return 0 <= index < self._n_pulls and not bandit.affordable()[index]

    def _meet_limit(self, bandit: Bandit) -> None:
        if self._answers_empirically and not bandit.affordable().any():
            self._answer_empirically(bandit)
        else:
            bandit.check_caps()

    def _answer(self, bandit: Bandit, index: int, action: Any) -> None:
        n_actions = spaces.n_actions(self.task)
        if not 0 <= index < n_actions:
            raise InputError(
                f"The action must be an integer from 0 to {n_actions - 1:,} in "
                f"mode={self._settings.mode}, not {checks.shown(action)}."
            )
        if self._answers_empirically:
            self._answer_empirically(bandit)
        else:
            bandit.answer(index - self._n_pulls)

    def _answer_as_tested(self, bandit: Bandit, test: StoppingTest) -> None:
        answer = test.answer()
        if answer is None:
            self._answer_empirically(bandit)
        else:
            bandit.answer(answer)

    def _answer_empirically(self, bandit: Bandit) -> None:
        bandit.answer(bandit.empirical_answer(self.arm_stats.means, self.arm_stats.counts))

    def _step_batch(self, bandit: Bandit, action: Any) -> None:
        times, answer = read_batch_action(action, bandit)
        arms = np.flatnonzero(times)
        if len(arms) or answer is None:
            self.latest = bandit.pull(arms, times[arms])
            self.arm_stats.add_batch(arms, times[arms], self.latest.means)
        if answer is None:
            bandit.check_caps()
            return
        try:
            bandit.answer(answer)
        except InvalidAction as error:  # a mask of the wrong size is in the action space
            bandit.end(FAILED, str(error))

    def _pull_every_arm(self, bandit: Bandit) -> None:
        for arm in range(self._n_pulls):
            drawn = bandit.pull_one(arm)
            self._last_arm = arm
            self.latest = drawn
            self.arm_stats.add_one(arm, drawn)
            # The test must hear of every pull, though none of these ends the episode.
            if self._test is not None:
                self._test.passes(arm, drawn, bandit.pulls)

    def _observe(self) -> Any:
        if self._batched:
            seen = {"counts": self.arm_stats.counts, "means": self.arm_stats.means, **self._context}
            if self._settings.max_rounds:
                seen["rounds_left"] = np.array([self._settings.max_rounds - self.bandit.rounds])
            return {key: values.copy() for key, values in seen.items()}
        kind = self._settings.observation
        if kind == "stats":
            observation = self.arm_stats.observation.copy()
        elif kind == "features":
            observation = self._features.observe(self.bandit.pulls)
        else:
            observation = np.zeros(self._n_pulls + self._reward_size, np.float32)
            if self._last_arm is not None:
                observation[self._last_arm] = 1
                observation[self._n_pulls :] = cast(float, self.latest)
        if not self._context:
            return observation
        return np.concatenate([observation, *self._context.values()], axis=None, dtype=np.float32)
