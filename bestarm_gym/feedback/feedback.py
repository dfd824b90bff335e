"""The base class of all kinds of feedback."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bestarm_gym.feedback.copies import FeedbackCopies
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.numerics.arrays import Floats, Ints
from bestarm_gym.protocol.messages import Problem
from bestarm_gym.questions import Question
from bestarm_gym.questions.stopping import Statistics, StoppingTest

if TYPE_CHECKING:
    from bestarm_gym.instances.arms import Arms


class Feedback(ABC):
    """What can be pulled, and what its rewards say about the arms.

    An *action* is a thing that an agent can pull, and an *arm* is a thing that it can answer.
    Usually they are the same. In a duel an action is a pair of arms.

    A subclass sets `name`, and writes `n_actions`, `action_means` and `estimate`. The noise of the
    `Arms` then draws each reward around its action's mean. All else is optional, and by default
    there is no lower bound, no stopping test and no compiled code.

    Attributes:
        name: What agents declare in `@agent(feedback=[...])`.
        pulls_arms: Whether action a is a pull of arm a.
        has_vector_kernel: Whether the compiled vector environment can serve it.
        has_single_rewards: Whether a `Sample` holds every reward, and not only their means.
        allows_offset: Whether the same shift may be added to every arm's mean.

    Example:
        >>> import numpy as np
        >>> from bestarm_gym import Arms
        >>> from bestarm_gym.feedback import Feedback
        >>> class AgainstFirst(Feedback):
        ...     "Action a measures how far arm a + 1 is above arm 0."
        ...     name = "against-first"
        ...     def n_actions(self, n_arms):
        ...         return n_arms - 1
        ...     def action_means(self, means):
        ...         return means[1:] - means[0]
        ...     def estimate(self, means, counts):
        ...         return np.append(0, means), np.append(counts.sum(), counts)
        >>> arms = Arms([0.25, 0.5, 1.0], feedback=AgainstFirst())
        >>> arms.feedback.action_means(arms.means).tolist()
        [0.25, 0.75]
    """

    name: ClassVar[str]
    pulls_arms: ClassVar[bool] = False
    has_vector_kernel: ClassVar[bool] = False
    has_single_rewards: ClassVar[bool] = False
    allows_offset: ClassVar[bool] = False

    @abstractmethod
    def n_actions(self, n_arms: int) -> int:
        """Return how many things can be pulled.

        Args:
            n_arms: The number of arms.
        """

    @abstractmethod
    def action_means(self, means: Floats) -> Floats:
        """Return the mean reward of each action.

        Args:
            means: The mean of each arm.
        """

    @abstractmethod
    def estimate(self, means: Floats, counts: Ints) -> tuple[Floats, Ints]:
        """Estimate the arms' means, for the empirical answer.

        Args:
            means: The mean reward so far of each action, or 0 if it has not been pulled.
            counts: The pulls so far of each action.

        Returns:
            An estimate for each arm, and the pulls that stand behind it. An arm with 0 pulls is
            ranked last, and of equal estimates the one with more pulls is ranked first.
        """

    def action_costs(self, costs: Floats) -> Floats:
        """Return what a pull of each action costs.

        Args:
            costs: The cost of a pull of each arm.
        """
        raise InputError(
            f"The feedback {self.name} does not say what its actions cost. "
            "Give it a method action_costs, or leave costs out."
        )

    def shuffled(self, origin: Ints) -> "Feedback":
        """Return this feedback for an episode whose arms have been shuffled.

        A feedback that holds anything about single arms must put it in that order.

        Args:
            origin: The index that each arm had before shuffling.
        """
        return self

    @property
    def reward_shape(self) -> tuple[int, ...]:
        """The shape of one reward, and so of one arm's mean. It is () for a number."""
        return ()

    def check_question(self, question: Question) -> None:
        """Raise `InputError` if this question cannot be asked of these rewards.

        Args:
            question: What is asked of the arms.
        """
        if self.reward_shape and not question.reads_vectors:
            raise InputError(
                f"These rewards are vectors, and question={question.name} needs single numbers. "
                "Give question=pareto, or question=feasible with limits."
            )
        if question.reads_vectors and not self.reward_shape:
            raise InputError(
                f"question={question.name} needs vector rewards. Give means a row for each arm, "
                "or name several columns of a table, as in reward=a,b."
            )

    @property
    def pull_limit(self) -> int | None:
        """How often each action can be pulled, or None if there is no limit."""
        return None

    def context(self) -> dict[str, Floats]:
        """Return the arrays that a policy must be shown, after what it has seen of the rewards."""
        return {}

    def problem_fields(self) -> dict[str, Any]:
        """Return the fields of `Problem` that describe this feedback, such as `features`."""
        return {}

    def dimensions(self) -> dict[str, int]:
        """Return the sizes that must be the same in every episode of a family, by name."""
        return {}

    def describe(self) -> dict[str, str]:
        """Return lines about this feedback for `bestarm describe`, by their titles."""
        return {"feedback": self.name}

    def has_stopping_test(self, question: Question, problem: Problem) -> bool:
        """Tell whether `stopping_test` can serve this question.

        Args:
            question: What is asked of the arms.
            problem: What the agent is told about the episode.
        """
        return False

    def stopping_test(
        self, question: Question, problem: Problem, threshold: str, statistics: Statistics
    ) -> StoppingTest:
        """Return the test that ends one episode of the "sample" mode, if `has_stopping_test`.

        Args:
            question: What is asked of the arms.
            problem: What the agent is told about the episode.
            threshold: "proven", "mixture" or "heuristic".
            statistics: The episode's counts and means, which the environment keeps up to date.
        """
        raise NotImplementedError

    def test_guarantee(self, threshold: str) -> str | None:
        """Return what that test promises of any sampling rule: "proven", "heuristic" or None.

        Args:
            threshold: "proven", "mixture" or "heuristic".
        """
        return None

    def for_copies(self, problem: Problem, threshold: str | None, copies: int) -> FeedbackCopies:
        """Return the feedback of so many episodes at once. It is called if `has_vector_kernel`.

        Args:
            problem: What the agent is told about the episode.
            threshold: That of the stopping test, or None if no test ends the episodes.
            copies: The number of episodes that run at once.
        """
        return FeedbackCopies()

    def has_allocation(self, question: Question) -> bool:
        """Tell whether `allocation` can be computed for this question.

        Args:
            question: What is asked of the arms.
        """
        return False

    def allocation_is_exact(self, noise: str) -> bool:
        """Tell whether `allocation` is exact under this noise, and so gives a lower bound.

        Args:
            noise: The name of the noise, such as "gaussian".
        """
        return False

    def allocation(
        self, question: Question, arms: "Arms", epsilon: float
    ) -> tuple[float, Floats] | None:
        """Return T* and the optimal weights w*, or None if these arms are beyond the solver.

        It is called only if `has_allocation`.

        Args:
            question: What is asked of the arms.
            arms: The instance.
            epsilon: The slack that the answer is allowed.
        """
        raise NotImplementedError

    def has_allocation_in_cost(self, question: Question) -> bool:
        """Tell whether `allocation_in_cost` can be computed for this question.

        Args:
            question: What is asked of the arms.
        """
        return False

    def allocation_in_cost(
        self, question: Question, arms: "Arms", costs: Floats, epsilon: float
    ) -> tuple[float, Floats] | None:
        """Return T* in cost, and the shares of the pulls that reach it.

        Args:
            question: What is asked of the arms.
            arms: The instance.
            costs: The cost of a pull of each arm.
            epsilon: The slack that the answer is allowed.
        """
        raise NotImplementedError

    def characteristic_times(self, question: Question, drawn: Sequence["Arms"]) -> Floats:
        """Return T* with no slack for each of many instances.

        Args:
            question: What is asked of the arms.
            drawn: The instances.
        """
        return times_of([self.allocation(question, arms, 0.0) for arms in drawn])


def times_of(allocations: Sequence[tuple[float, Floats] | None]) -> Floats:
    """Return the T* of each allocation, and NaN for one that is not known."""
    return np.array([np.nan if found is None else found[0] for found in allocations])


class ArmFeedback(Feedback):
    """Feedback whose actions are the arms themselves."""

    pulls_arms = True

    def n_actions(self, n_arms: int) -> int:
        return n_arms

    def action_means(self, means: Floats) -> Floats:
        return means

    def estimate(self, means: Floats, counts: Ints) -> tuple[Floats, Ints]:
        return means, counts

    def action_costs(self, costs: Floats) -> Floats:
        return costs

    def describe(self) -> dict[str, str]:
        return {}
