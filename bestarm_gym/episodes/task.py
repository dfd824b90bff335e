"""A task: a family of arms and the settings, checked once and shared by all its episodes."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bestarm_gym.episodes import catalog
from bestarm_gym.episodes.caps import Caps, caps_of
from bestarm_gym.episodes.settings import Settings
from bestarm_gym.feedback import Feedback
from bestarm_gym.feedback.independent import INDEPENDENT
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError
from bestarm_gym.instances import Arms, Family, FamilyFault, Instance
from bestarm_gym.instances.instance import draw_instance
from bestarm_gym.numerics.arrays import Floats
from bestarm_gym.protocol.messages import Problem
from bestarm_gym.questions import Best, Question
from bestarm_gym.questions.kernel import Kernel
from bestarm_gym.questions.registry import is_built_in

FINEST = 1e9
"""A mean may be this many times what must be told apart. Beyond it, sums of rewards round."""


@dataclass(frozen=True, eq=False)
class Task:
    """One environment with its arguments. An episode is a task, a seed and a number.

    Attributes:
        env_id: The environment's registered id.
        family: What draws each episode's arms.
        settings: The arguments that every environment shares.
        arguments: The arguments that the user or a training task gave, so without the defaults.
    """

    env_id: str
    family: Family
    settings: Settings
    arguments: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.feedback.check_question(self.question)
        self._check_offset()
        self._check_units()
        self._check_compiled_parts()
        self._check_magnitudes(self.family.example)
        self._check_warm_start(self.costs)

    @property
    def name(self) -> str:
        """The environment's short name."""
        return catalog.short_name(self.env_id)

    @property
    def stated_question(self) -> Question:
        """The question in the user's own units, in which lower may be better."""
        return self.settings.stated_question

    @cached_property
    def question(self) -> Question:
        """The question as it is asked of the family's means, before any offset."""
        return self.stated_question.moved(self.family.from_own_units)

    @cached_property
    def feedback(self) -> Feedback:
        """What can be pulled. An episode's own feedback is of the same kind and size."""
        return self.family.example.feedback

    @cached_property
    def n_actions(self) -> int:
        """How many things can be pulled."""
        return self.feedback.n_actions(self.family.n_arms)

    @property
    def all_pulls(self) -> int | None:
        """The pulls that it takes to try everything, or None if the rewards never run out."""
        limit = self.feedback.pull_limit
        return None if limit is None else limit * self.n_actions

    @cached_property
    def has_costs(self) -> bool:
        """Whether pulls have costs, so that the budget, the bound and the scores are in cost."""
        return self.costs_of(self.family.example) is not None

    @cached_property
    def costs(self) -> Floats | None:
        """What a pull of each action costs, before shuffling. A family may draw them afresh."""
        costs = self.costs_of(self.family.example)
        return None if costs is None else self.feedback.action_costs(costs)

    @property
    def everything(self) -> float | None:
        """The pulls or the cost of trying everything, or None if that is no one number."""
        if self.all_pulls is None or self.costs is None:
            return self.all_pulls
        if self.family.draws_all and self.settings.costs is None:
            return None
        return self.all_pulls * float(self.costs.mean())

    @cached_property
    def caps(self) -> Caps:
        """The budget, and the caps that end a runaway episode."""
        return caps_of(self.settings, self.family, self.all_pulls, self.has_costs)

    @cached_property
    def problem(self) -> Problem:
        """What every episode has in common. `posed_by` gives an episode's own problem."""
        noise = self.family.noise
        return Problem(
            n_arms=self.family.n_arms,
            delta=self.settings.delta,
            epsilon=self.settings.epsilon,
            budget=self.settings.budget,
            noise=noise.name,
            bounds=noise.bounds,
            sigma=noise.sigma,
            question=self.question.name,
            costs=self.costs,
            max_rounds=self.settings.max_rounds,
            asked=self.question,
            feedback=self.feedback,
            **self.question.problem_fields(),
            **self.feedback.problem_fields(),
        )

    @cached_property
    def kernel(self) -> Kernel | None:
        """The question as compiled code takes it, or None if it has no such form."""
        # With no test to run, the cheapest threshold spares us loading SciPy.
        threshold = self.settings.threshold if self.settings.tested else "heuristic"
        return self.question.kernel(self.problem, threshold)

    @property
    def has_features(self) -> bool:
        """Whether the "features" observation and reward shaping can serve this task."""
        return self.feedback.pulls_arms and self.kernel is not None

    @property
    def has_vector_kernel(self) -> bool:
        """Whether the compiled vector step can serve this task."""
        return self.feedback.has_vector_kernel and self.kernel is not None

    @property
    def is_classic(self) -> bool:
        """Whether this asks for the one best of independent arms, as the PRISM paper does."""
        return self.question == Best() and self.feedback == INDEPENDENT

    @property
    def users_code(self) -> list[Callable[..., Any]]:
        """The user's functions and classes that decide its episodes."""
        code = [self.family.code] if self.family.code else []
        if not is_built_in(self.question):
            code.append(type(self.question))
        return code

    @property
    def test_guarantee(self) -> str | None:
        """What the environment's own stopping test promises of any policy."""
        if not self.settings.tested:
            return None
        return self.feedback.test_guarantee(self.settings.threshold)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should hear whenever the task is used."""
        notes = list(self.family.notes)
        if self.settings.warm_start and self.settings.observation == "last":
            notes.append(
                f"warm_start charges {self.n_actions:,} pulls, and observation=last shows only "
                "the last of them. Leave warm_start out."
            )
        return tuple(notes)

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """The notes, and what may mislead in a problem that is sound. Commands print these."""
        found = [*self.notes, *self.family.cautions(self.question)]
        if self.settings.delta > 0.5 and not self.settings.budget:
            found.append("delta is the chance of a wrong answer. For 95% confidence, give 0.05.")
        compares_arms = not (self.question.absolute_arguments or self.question.reads_vectors)
        spread = np.ptp(self.family.example.means)
        if self.family.fixed and compares_arms and self.settings.epsilon >= spread > 0:
            found.append("Every arm is within epsilon of the best, so any answer is right.")
        return tuple(found)

    def describe_question(self) -> str:
        """Say in a few words what is asked for, in the user's own units."""
        return self.stated_question.describe(self.family.lower_is_better)

    def costs_of(self, arms: Arms) -> Floats | None:
        """Return the cost of each of these arms. The argument `costs` comes before their own."""
        if self.settings.costs is None:
            return arms.costs
        return self._given_costs

    def instance(self, seed: int, episode: int) -> Instance:
        """Draw the arms of one episode."""
        settings = self.settings
        instance = draw_instance(
            self.family, seed, episode, settings.offset, settings.shuffle, self._given_costs
        )
        if self.family.draws_all:
            self.check_drawn(instance.arms, seed, episode)
        return instance

    def check_drawn(self, arms: Arms, seed: int, episode: int) -> None:
        """Raise `FamilyFault` if the arms that a family drew for this episode cannot be played."""
        try:
            self._check_magnitudes(arms)
            self.check_no_tie(arms)
            if self.settings.warm_start:
                costs = self.costs_of(arms)
                self._check_warm_start(None if costs is None else arms.feedback.action_costs(costs))
        except InputError as error:
            what = f"the family drew arms that cannot be played. {error}"
            raise FamilyFault.of(seed, episode, what) from None

    def posed_by(self, instance: Instance) -> tuple[Question, Problem]:
        """Return an episode's own question and problem. Mostly they are the task's."""
        question = self.question
        if question.absolute_arguments and instance.shift:
            question = question.moved(lambda level: level + instance.shift)
        noise = instance.noise
        problem = self.problem
        same_scale = noise is self.family.noise or (
            noise.sigma == problem.sigma and noise.bounds == problem.bounds
        )
        same_feedback = instance.feedback is self.feedback or instance.feedback == self.feedback
        same_pulls = instance.costs is None and same_feedback
        if same_scale and same_pulls and question is self.question:
            return question, problem

        changes = {
            "sigma": noise.sigma,
            "bounds": noise.bounds,
            "costs": instance.costs,
            "asked": question,
            "feedback": instance.feedback,
            **question.problem_fields(),
            **instance.feedback.problem_fields(),
        }
        # `replace` would check every field again, which takes a fifth of a short episode.
        problem = copy.copy(problem)
        for name, value in changes.items():
            object.__setattr__(problem, name, value)
        return question, problem

    def problem_knowing(self, instance: Instance, knows: Sequence[str]) -> Problem:
        """Return an episode's problem, with the side information that an agent has declared."""
        question, problem = self.posed_by(instance)
        told: dict[str, Any] = {}
        if "min_gap" in knows:
            gaps = question.gaps(instance.means)
            if gaps is None:
                raise InputError(f"question={question.name} has no gaps to tell the agent.")
            told["min_gap"] = float(gaps.min())
        if "sigmas" in knows:
            told["sigmas"] = instance.noise.scales(problem.n_arms)[instance.origin]
        return replace(problem, **told) if told else problem

    def label(self, origin: int) -> str:
        """Return the name of the arm that has this index before shuffling."""
        return str(origin) if self.family.labels is None else self.family.labels[origin]

    def with_settings(self, **changes: Any) -> "Task":
        """Return this task with some of its settings changed."""
        settings = replace(self.settings, **changes)
        return replace(self, settings=settings, arguments={**self.arguments, **changes})

    def endless_tie(self, arms: Arms | None = None) -> str | None:
        """Say why no sound agent could end an episode on these arms or the fixed ones, if so."""
        arms = arms or self.family.fixed
        if self.settings.epsilon or self.settings.budget or self.all_pulls or not arms:
            return None
        tied = self.question.tied(arms.means)
        if not len(tied):
            return None
        names = [checks.shown(self.label(arm)) for arm in tied[:3]]
        if len(tied) > 3:
            names.append("…")
        return (
            f"{self.question.describe_tie(len(tied))} ({', '.join(names)}), and no number of "
            "pulls can tell them apart. Set epsilon above 0, or set a budget."
        )

    def check_no_tie(self, arms: Arms | None = None) -> None:
        """Raise `InputError` if there is an `endless_tie`."""
        reason = self.endless_tie(arms)
        if reason:
            raise InputError(reason)

    def check_mode(self) -> None:
        """Raise `InputError` if an environment could not play this task in its mode."""
        if self.settings.max_rounds is not None and self.settings.mode != "batch":
            raise InputError(
                f"max_rounds limits the batches, and mode={self.settings.mode} makes one pull a "
                "step. Choose mode=batch."
            )

    @cached_property
    def _given_costs(self) -> Floats | None:
        if self.settings.costs is None:
            return None
        return checks.costs(self.settings.costs, self.family.n_arms)

    def _check_units(self) -> None:
        """Without costs, the budget and the checkpoints count pulls."""
        settings = self.settings
        has_column = self.family.measured and self.family.example.costs is not None
        if has_column and settings.costs is not None:
            raise InputError("cost= and costs= both say what a pull costs. Give one.")
        if self.has_costs:
            return
        if settings.budget is not None:
            checks.whole_number("budget", settings.budget, 1)
        for checkpoint in settings.checkpoints:
            checks.whole_number("Each of checkpoints", checkpoint, 1)
        last = max(settings.checkpoints, default=0)
        if settings.max_pulls not in (None, settings.budget) and last >= self.caps.max_pulls:
            raise InputError(
                f"checkpoints must be under max_pulls, which leaves no answer at {last:,} pulls. "
                "To end every episode there, give a budget."
            )

    def _check_offset(self) -> None:
        offset = self.settings.offset
        noise = self.family.noise
        if offset and noise.name != "gaussian":
            raise InputError("offset shifts Gaussian means only. Leave it out with this noise.")
        if offset and not self.feedback.allows_offset:
            raise InputError(
                f"The means cannot be shifted under {self.feedback.name} feedback. "
                "Leave offset out."
            )
        if offset > FINEST * noise.sigma:
            raise InputError(
                "offset must be at most 1e9 × sigma, or rounding would blur the means."
            )

    def _check_compiled_parts(self) -> None:
        settings = self.settings
        asked = f"question={self.problem.question} with {self.feedback.name} feedback"
        if settings.tested and not self.feedback.has_stopping_test(self.question, self.problem):
            raise InputError(
                f"mode=sample ends an episode by a stopping test, and {asked} has none. "
                "Give a budget, or choose mode=stop or batch."
            )
        if (settings.observation == "features" or settings.shaping) and not self.has_features:
            raise InputError(
                f"observation=features and shaping are compiled, and {asked} has no compiled "
                "form. Leave them out."
            )

    def _check_magnitudes(self, arms: Arms) -> None:
        means = arms.means
        sigma = arms.noise.sigma
        largest = max(means.item(means.argmax()), -means.item(means.argmin()))
        if largest <= FINEST * sigma:
            return
        gaps = self.question.gaps(means)
        scales = np.maximum(0 if gaps is None else gaps, max(sigma, self.settings.epsilon))
        blurred = means.T[np.abs(means.T) > FINEST * scales]
        if len(blurred):
            raise InputError(
                f"A mean of {self.family.in_own_units(blurred[0]):g} is over 1e9 times sigma "
                "and its gap, so rounding would blur it. Subtract a constant from every mean."
            )

    def _check_warm_start(self, costs: Floats | None) -> None:
        settings = self.settings
        if not settings.warm_start:
            return
        pulls = f"warm_start takes {self.n_actions:,} pulls"
        if settings.max_pulls is not None and settings.max_pulls <= self.n_actions:
            raise InputError(f"{pulls}, so max_pulls must be more.")
        if settings.budget is None:
            return
        if costs is None and settings.budget <= self.n_actions:
            raise InputError(f"{pulls}, so budget must be more.")
        if costs is not None and settings.budget <= costs.sum():
            raise InputError(f"{pulls}, which cost {costs.sum():g}, so budget must be more.")
