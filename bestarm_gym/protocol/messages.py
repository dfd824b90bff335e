"""What passes between an agent and whoever runs it.

An agent is a generator function of `(problem, rng)`. It yields a `Pull`, is sent a `Sample`, and
in the end returns an arm.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.numerics.arrays import Floats

if TYPE_CHECKING:
    from bestarm_gym.feedback import Feedback
    from bestarm_gym.questions import Question

NOISES = ("gaussian", "bernoulli", "table", "sub-gaussian")
"""The noises whose rewards are independent and never run out. Any agent is taken to serve them."""
ALL_NOISES = (*NOISES, "items")

COST_ROUNDING = 1 + 1e-9
"""Costs may add up to this many times a limit, so that three pulls at 0.1 fit a budget of 0.3."""


@dataclass(frozen=True)
class Problem:
    """All that an agent may know of an episode.

    The harness makes one for each episode. To drive an agent by hand, make your own, and state the
    scale of the rewards with `sigma`, `bounds` or `noise="bernoulli"`.

    Args:
        n_arms: The number of arms.
        delta: The chance of a wrong answer that is allowed.
        epsilon: The slack. For the best arm, any arm within it of the best mean is right.
        budget: The pulls allowed in a fixed-budget problem, or None in a fixed-confidence one.
            With `costs`, it is the cost allowed.
        noise: "gaussian" or "bernoulli"; "table" if only `bounds` is known; "sub-gaussian" if only
            `sigma` is; or "items" for shared items.
        bounds: The least and the greatest reward, if there are such.
        sigma: The largest sub-Gaussian scale of any arm. By default, half the rewards' range.
        min_gap: The best mean less the second, the k-th less the next, or the least distance from
            the level. Only an agent that declares `knows=("min_gap",)` is told it.
        question: The question's name: "best", "top-k" for the `k` best arms, or "above" for the
            arms with a mean of at least `level`. With vector rewards, "pareto" or "feasible".
        k: The size of the answer, for "top-k". For "pareto", its greatest size, if it has one.
        level: The mean that an arm must reach, for "above".
        features: A row for each arm, if the means are linear in them.
        sigmas: Each arm's own scale. Only an agent that declares `knows=("sigmas",)` is told them.
        n_items: With shared items, how many there are. No arm can be pulled more often.
        n_objectives: With vector rewards, how many numbers a pull returns.
        covariance: With vector rewards, the covariance of Gaussian noise. For any other noise it
            is diagonal, and holds the square of each objective's sub-Gaussian scale.
        limits: For "feasible", the most that each objective after the first may be.
        costs: What a pull of each arm costs, or None if pulls are only counted.
        max_rounds: The most batches, or None if there is no such limit. The answer is not a batch.
        asked: The `Question` itself, with its arguments. The harness sets it.
        feedback: The `Feedback`, which says what can be pulled. The harness sets it.

    Example:
        >>> Problem(n_arms=3, delta=0.05, bounds=(0, 10)).sigma
        5.0
    """

    n_arms: int
    delta: float = 0.1
    epsilon: float = 0.0
    budget: float | None = None
    noise: str = "gaussian"
    bounds: tuple[float, float] | None = None
    sigma: float = math.nan
    min_gap: float | None = None
    question: str = "best"
    k: int | None = None
    level: float | None = None
    features: Floats | None = field(default=None, compare=False)
    sigmas: Floats | None = field(default=None, compare=False)
    n_items: int | None = None
    n_objectives: int | None = field(default=None, kw_only=True)
    covariance: Floats | None = field(default=None, compare=False, kw_only=True)
    limits: tuple[float, ...] | None = field(default=None, kw_only=True)
    costs: Floats | None = field(default=None, compare=False, kw_only=True)
    max_rounds: int | None = field(default=None, kw_only=True)
    asked: "Question | None" = field(default=None, compare=False, repr=False, kw_only=True)
    feedback: "Feedback | None" = field(default=None, compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        checks.whole_number("n_arms", self.n_arms, 1, checks.MAX_ARMS)
        checks.number("delta", self.delta, 0, 1, "()")
        checks.number("epsilon", self.epsilon, 0)
        checks.choice("noise", self.noise, ALL_NOISES)
        if self.budget is not None:
            checks.amount("budget", self.budget)
        if self.budget is not None and self.costs is None:
            checks.whole_number("budget", self.budget, 1)
        if self.max_rounds is not None:
            checks.whole_number("max_rounds", self.max_rounds, 1)
        if self.noise == "items" or self.n_items is not None:
            checks.whole_number("n_items", self.n_items, 1)
        if self.asked is None:
            self._check_question()

        checked: dict[str, Any] = {"sigma": self._scale()}
        if self.k is not None:
            most = self.n_arms if self.n_objectives else self.n_arms - 1
            checked["k"] = checks.whole_number("k", self.k, 1, most)
        if self.n_objectives is not None:
            checked["covariance"] = self._covariance(self.n_objectives, checked["sigma"])
        if self.limits is not None:
            checked["limits"] = tuple(checks.numbers("limits", self.limits).tolist())
        if self.level is not None:
            checked["level"] = checks.number("level", self.level)
        if self.features is not None:
            checked["features"] = self._one_an_arm("features", self.features, dimensions=2)
        if self.sigmas is not None:
            checked["sigmas"] = self._one_an_arm("sigmas", self.sigmas, dimensions=1)
        if self.costs is not None:
            checked["costs"] = checks.costs(self.costs, self.n_actions)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def n_actions(self) -> int:
        """How many things can be pulled. That is `n_arms`, unless the feedback says otherwise."""
        if self.feedback is None:
            return self.n_arms
        return self.feedback.n_actions(self.n_arms)

    @property
    def pull_budget(self) -> int | None:
        """The budget in pulls. With costs, it is what the budget buys at the arms' mean cost."""
        if self.budget is None:
            return None
        if self.costs is None:
            return int(self.budget)
        pulls = self.spending_limit / float(self.costs.mean())
        return int(min(max(pulls, 1), checks.MAX_PULLS))

    @property
    def spending_limit(self) -> float:
        """The most that the costs of all pulls may add up to: the budget, with room for rounding.

        It is infinite unless there are both costs and a budget.
        """
        if self.budget is None or self.costs is None:
            return math.inf
        return self.budget * COST_ROUNDING

    def _scale(self) -> float:
        """Every proof rests on this number, so none is ever assumed."""
        bounds = None if self.bounds is None else checks.bounds(self.bounds)
        if self.sigma is not math.nan:
            return checks.number("sigma", self.sigma, 0, ends="(]")
        if bounds is not None:
            return (bounds[1] - bounds[0]) / 2 or 0.5
        if self.noise == "bernoulli":
            return 0.5
        if self.covariance is not None:
            return math.sqrt(checks.covariance(self.covariance, self.n_objectives or 1).max())
        raise InputError(
            "A Problem must state the scale of its rewards, since every guarantee rests on it. "
            'Give bounds=(low, high), sigma=, or noise="bernoulli".'
        )

    def _covariance(self, n_objectives: int, sigma: float) -> Floats:
        size = checks.whole_number("n_objectives", n_objectives, 1)
        if self.covariance is None:
            return np.eye(size) * sigma**2
        return checks.covariance(self.covariance, size)

    def _check_question(self) -> None:
        if self.n_objectives is not None:
            checks.choice("question about vector rewards", self.question, ["pareto", "feasible"])
            n_limits = 0 if self.limits is None else len(self.limits)
            if self.question == "feasible" and n_limits != self.n_objectives - 1:
                raise InputError("limits needs one number for each objective after the first.")
            return
        checks.choice("question", self.question, ["best", "top-k", "above"])
        for name, question in (("k", "top-k"), ("level", "above")):
            is_given = getattr(self, name) is not None
            if self.question == question and not is_given:
                raise InputError(f"question={question} needs {name}. Add {name}=...")
            if self.question != question and is_given:
                raise InputError(
                    f"{name} goes with question={question}. Add that, or leave {name} out."
                )

    def _one_an_arm(self, name: str, values: ArrayLike, dimensions: int) -> Floats:
        array = checks.numbers(name, values, dimensions=dimensions)
        if len(array) != self.n_arms:
            raise InputError(f"{name} must have one entry for each of the arms.")
        return array


@dataclass(frozen=True, eq=False)
class Pull:
    """An agent's request for fresh rewards. The agent yields it, and is sent a `Sample`.

    Args:
        arms: One arm, or a list of arms.
        times: The pulls of each arm: one number for all, or one for each.
        guess: The agent's present answer, which is judged at any checkpoint that the batch passes.
            Without one, the empirical answer is judged.

    Example:
        >>> Pull([0, 2], times=50)
        Pull(arms=[0, 2], times=50, guess=None)
    """

    arms: ArrayLike
    times: ArrayLike = 1
    guess: Any = None


@dataclass(eq=False, init=False)
class Sample:
    """What a `Pull` brought: figures of that batch alone, in the order of its arms.

    An arm that was pulled 0 times has NaN.

    Args:
        means: The mean reward of each arm. With vector rewards, a row for each arm.
        variances: The variance of each arm's rewards, or a function that returns them. Only some
            agents read them.
        rewards: With shared items, every single reward.

    Example:
        >>> int(Sample([0.25, 0.75]).means.argmax())
        1
    """

    means: Floats

    def __init__(
        self,
        means: ArrayLike,
        variances: ArrayLike | Callable[[], Floats] | None = None,
        rewards: ArrayLike | None = None,
    ) -> None:
        self.means = np.array(means, float, copy=None, ndmin=1)
        self._variances = variances
        self._rewards = rewards

    @cached_property
    def rewards(self) -> Floats:
        """With shared items, a row for each arm, in the order of the items and padded with NaN."""
        if self._rewards is None:
            raise InputError('Only a Sample of shared items (noise "items") has single rewards.')
        return np.array(self._rewards, float, copy=None, ndmin=2)

    @cached_property
    def variances(self) -> Floats:
        """Each arm's unbiased variance (divided by its pulls less one), and 0 for a single pull."""
        if self._variances is None:
            raise InputError("This agent reads variances. Hand in Sample(means, variances).")
        known = self._variances() if callable(self._variances) else self._variances
        return np.array(known, float, ndmin=1)


def check_sample(sample: Sample, count: int, problem: Problem) -> Floats:
    """Check a sample that was handed in by hand. One NaN or a wrong unit would void every proof.

    Args:
        sample: What the agent was sent.
        count: The number of arms that it asked for.
        problem: Its problem, whose bounds the means must keep.

    Returns:
        The means.
    """
    if not isinstance(sample, Sample):
        raise InputError(f"Hand in Sample(means), not {checks.shown(sample)}.")
    means = sample.means
    shape = (count,) if problem.n_objectives is None else (count, problem.n_objectives)
    if means.shape != shape:
        raise InputError(
            f"The batch has {count:,} arms, and its means the shape {means.shape}. "
            "Hand in one mean for each arm, in the order asked."
        )
    low, high = problem.bounds or ((0, 1) if problem.noise == "bernoulli" else (-1e100, 1e100))
    rounding = 1e-9 * max(abs(low), abs(high))
    least = means.item(means.argmin())
    greatest = means.item(means.argmax())
    if not low - rounding <= least <= greatest <= high + rounding:
        raise InputError(
            f"Means must be finite numbers from {low:g} to {high:g}, not "
            f"{checks.shown(means.tolist())}. Hand in the mean reward of each arm, not its sum."
        )
    return means


Search: TypeAlias = Generator[Pull, Sample, Any]
"""What calling an agent returns."""
