"""Linear arms: the means are linear in known features, so a pull tells of every arm."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bestarm_gym.feedback import least_squares, linear_mixture
from bestarm_gym.feedback.feedback import ArmFeedback
from bestarm_gym.feedback.least_squares import FitArrays
from bestarm_gym.feedback.linear_copies import LinearCopies
from bestarm_gym.numerics.arrays import Floats, Ints
from bestarm_gym.protocol.messages import Problem
from bestarm_gym.questions import Above, Best, Question, TopK
from bestarm_gym.questions.kernel import MEMO_SIZE
from bestarm_gym.questions.stopping import Statistics, StoppingTest, compiled
from bestarm_gym.theory.allocation import optimal_allocation
from bestarm_gym.theory.glr import guarantee_of

if TYPE_CHECKING:
    from bestarm_gym.instances.arms import Arms

_QUESTIONS = (Best, TopK, Above)
"""Those whose comparisons are directions between two arms, or between an arm and a level."""
_LARGEST_DESIGN = 1300


@dataclass(frozen=True, eq=False)
class Linear(ArmFeedback):
    """Estimates, the stopping test and T* all come from least squares."""

    features: Floats
    """A row for each arm."""

    name = "linear"
    has_vector_kernel = True

    def estimate(self, means: Floats, counts: Ints) -> tuple[Floats, Ints]:
        """The fit covers every arm alike, whether it was pulled or not."""
        return least_squares.estimates(self.features, means, counts), np.ones_like(counts)

    def shuffled(self, origin: Ints) -> "Linear":
        features = self.features[origin]
        features.setflags(write=False)
        return Linear(features)

    def context(self) -> dict[str, Floats]:
        return {"features": self.features}

    def problem_fields(self) -> dict[str, Any]:
        return {"features": self.features}

    def dimensions(self) -> dict[str, int]:
        return {"number of features": self.features.shape[1]}

    def describe(self) -> dict[str, str]:
        rank = np.linalg.matrix_rank(self.features)
        return {"features": f"{self.features.shape[1]:,} an arm, of rank {rank:,}"}

    def has_stopping_test(self, question: Question, problem: Problem) -> bool:
        return isinstance(question, _QUESTIONS)

    def stopping_test(
        self, question: Question, problem: Problem, threshold: str, statistics: Statistics
    ) -> StoppingTest:
        return LinearTest(problem, threshold)

    def test_guarantee(self, threshold: str) -> str:
        return guarantee_of(threshold)

    def for_copies(self, problem: Problem, threshold: str | None, copies: int) -> LinearCopies:
        return LinearCopies(problem, threshold, copies)

    def has_allocation(self, question: Question) -> bool:
        """T* takes time in the cube of the number of arms that its design may need."""
        n_arms, dimension = self.features.shape
        support = min(n_arms, dimension * (dimension + 1) // 2)
        return isinstance(question, _QUESTIONS) and support <= _LARGEST_DESIGN

    def allocation_is_exact(self, noise: str) -> bool:
        return noise == "gaussian"

    def allocation(self, question: Question, arms: "Arms", epsilon: float) -> tuple[float, Floats]:
        return self.allocation_in_cost(question, arms, None, epsilon)

    def has_allocation_in_cost(self, question: Question) -> bool:
        return self.has_allocation(question)

    def allocation_in_cost(
        self, question: Question, arms: "Arms", costs: Floats | None, epsilon: float
    ) -> tuple[float, Floats]:
        sigmas = arms.noise.scales(arms.n_arms)
        return optimal_allocation(
            arms.means,
            "gaussian",
            sigmas,
            epsilon=epsilon,
            features=arms.features,
            costs=costs,
            **question.arguments,
        )


class LinearTest(StoppingTest):
    """The GLR test of the least-squares answer. It cannot pass until every arm has a pull."""

    def __init__(self, problem: Problem, threshold: str) -> None:
        assert problem.features is not None
        basis = least_squares.coordinates(problem.features)
        self._problem = problem
        self._k = problem.k or 1
        self._level = math.nan if problem.level is None else float(problem.level)
        self._threshold = threshold
        self._memo = np.zeros(MEMO_SIZE)
        # The pulls are only counted until every arm has one. The fit then starts from them.
        self._counts = np.zeros(problem.n_arms, np.int64)
        self._sums = np.zeros(problem.n_arms)
        self._n_unpulled = problem.n_arms
        self._fit = FitArrays(
            means=np.zeros(problem.n_arms),
            factors=basis,
            inside=np.zeros(problem.n_arms, np.int64),
            row=np.empty(basis.shape[1]),
            witness=np.zeros(2, np.int64),
        )

    def answer(self) -> int | tuple[int, ...]:
        """A fresh fit could round a near tie the other way, so the test's own fit answers."""
        arms = tuple(np.flatnonzero(self._fit.inside).tolist())
        return arms[0] if self._problem.question == Best.name else arms

    def passes(self, arm: int, reward: float, pulls: int) -> bool:
        if not self._n_unpulled:
            return self._absorb_and_test(arm, 1, float(reward), pulls)
        if not self._counts.item(arm):
            self._n_unpulled -= 1
        self._counts[arm] += 1
        self._sums[arm] += reward
        if self._n_unpulled:
            return False
        compiled(least_squares.start)(self._fit, self._counts, self._sums)
        return self._absorb_and_test(arm, 0, 0.0, pulls)

    def _absorb_and_test(self, arm: int, count: int, reward: float, pulls: int) -> bool:
        delta = self._problem.delta
        asked = self._level, float(self._problem.epsilon), float(self._problem.sigma)
        is_mixture = self._threshold == "mixture"
        if is_mixture:
            threshold = linear_mixture.checkpoint(delta, pulls, self._memo)
        else:
            is_proven = self._threshold == "proven"
            threshold = least_squares.threshold_of(is_proven, delta, len(self._fit.row), pulls)
        exceeded = compiled(_step)(*self._fit, arm, count, reward, self._k, *asked, threshold)
        if exceeded and is_mixture:
            passes = compiled(linear_mixture.passes, allocates=True)
            return passes(self._fit, *asked, delta, pulls, self._memo)
        return exceeded


def _step(
    means: Floats,
    factors: Floats,
    inside: Ints,
    row: Floats,
    witness: Ints,
    arm: int,
    count: int,
    reward: float,
    k: int,
    level: float,
    epsilon: float,
    sigma: float,
    threshold: float,
) -> bool:
    """This takes the fit's arrays one by one, as numba is slow to read a tuple from Python."""
    fit = FitArrays(means, factors, inside, row, witness)
    least_squares.absorb(fit, arm, count, reward)
    least_squares.choose(fit, k, level)
    return least_squares.passes(fit, level, epsilon, sigma, threshold)
