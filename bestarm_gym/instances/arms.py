"""One set of arms, as a family hands it in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bestarm_gym.feedback.feedback import ArmFeedback, Feedback
from bestarm_gym.feedback.independent import INDEPENDENT
from bestarm_gym.feedback.items import SharedItems
from bestarm_gym.feedback.linear import Linear
from bestarm_gym.feedback.registry import BUILT_IN
from bestarm_gym.feedback.vectors import Vectors
from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import LEAST_SIGMA, MAX_ARMS, InputError
from bestarm_gym.instances.noises.bernoulli import Bernoulli
from bestarm_gym.instances.noises.function import FunctionNoise
from bestarm_gym.instances.noises.gaussian import Gaussian
from bestarm_gym.instances.noises.items import Items
from bestarm_gym.instances.noises.noise import Noise
from bestarm_gym.instances.vectors import checked_objectives, checked_rows, has_rows, vector_noise
from bestarm_gym.numerics.arrays import Floats
from bestarm_gym.theory.optimal.design import check_linear

MAX_DIMENSION = 256
MAX_FEATURES = 10_000_000

Bounds = tuple[float, float]


@dataclass(eq=False, init=False)
class Arms:
    """One instance of a problem, which is what a family returns.

    Args:
        means: The mean of each arm. For vector rewards, each arm has a row of means. With
            `noise="items"`, each arm has a row with its score on every item.
        noise: "gaussian", "bernoulli", "items", or a function `(rng, means) -> rewards` that draws
            one reward for each entry. A function needs `sigma` or `bounds`.
        sigma: The standard deviation of Gaussian noise, 0.5 by default, or the sub-Gaussian scale
            of a function. Give one number or one for each arm. For vector rewards, give one for
            each objective.
        bounds: The least and the greatest reward of a function, or of items.
        labels: The arms' names.
        features: A row for each arm. The means must be linear in them.
        feedback: A `Feedback` of your own, if what is pulled is not an arm. The noise is then
            drawn around the mean of each of its actions.
        costs: What a pull of each arm costs. The budget, the bound and the scores are then in cost.
        covariance: The covariance of Gaussian vector rewards, which all arms share.
        objectives: The names of the objectives of vector rewards.

    Example:
        >>> Arms([0.5, 0.25], noise="bernoulli", labels=["new", "old"]).n_arms
        2
    """

    means: Floats
    noise: Noise
    labels: Sequence[str] | None
    features: Floats | None
    feedback: Feedback
    costs: Floats | None

    def __init__(
        self,
        means: ArrayLike,
        *,
        noise: str | Callable[[np.random.Generator, Floats], ArrayLike] | Noise = "gaussian",
        sigma: ArrayLike | None = None,
        bounds: Sequence[float] | None = None,
        labels: Sequence[str] | None = None,
        features: ArrayLike | None = None,
        feedback: Feedback | None = None,
        costs: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
        objectives: Sequence[Any] | None = None,
    ) -> None:
        limits = None if bounds is None else checks.bounds(bounds)
        if isinstance(noise, str) and noise == "items":
            noise = _items(means, sigma, limits)
            means = noise.means
        vectors = None
        if has_rows(means):
            self.means = checked_rows(means)
            n_objectives = self.means.shape[1]
            noise = vector_noise(noise, n_objectives, sigma, covariance)
            _check_fit(noise, self.means, limits)
            vectors = Vectors(checked_objectives(objectives, n_objectives), noise.covariance)
        elif covariance is None and objectives is None:
            self.means = checks.numbers("means", means)
        else:
            raise InputError(
                "covariance and objectives are for vector rewards. Give means a row for each arm."
            )
        if not 2 <= self.n_arms <= MAX_ARMS:
            raise InputError(f"There must be 2 to {MAX_ARMS:,} means, not {self.n_arms:,}.")
        self.labels = None if labels is None else _labels(labels, self.n_arms)
        self.costs = None if costs is None else checks.costs(costs, self.n_arms)
        self.features = None if features is None else _features(features, self.means)
        self.feedback = _feedback(feedback, self.features, noise, vectors)
        if isinstance(noise, Noise):
            self.noise = noise
        else:
            self.noise = _noise(noise, _action_means(self, sigma), sigma, limits)

    @property
    def n_arms(self) -> int:
        """The number of arms."""
        return len(self.means)


def checked_features(features: Any) -> Floats:
    """Read a table of features. One that is too large is refused before it is converted."""
    if hasattr(features, "__len__") and len(features) and hasattr(features[0], "__len__"):
        rows = len(features)
        columns = len(features[0])
        if columns > MAX_DIMENSION or rows * columns > MAX_FEATURES:
            raise InputError(
                f"features may have {MAX_DIMENSION} columns and {MAX_FEATURES:,} numbers in all, "
                f"not {rows:,} rows of {columns:,}."
            )
    return checks.numbers("features", features, dimensions=2)


def _feedback(
    own: object, features: Floats | None, noise: object, vectors: Vectors | None
) -> Feedback:
    """Find the one kind of feedback that the arguments describe."""
    kinds: list[Feedback] = [vectors] if vectors else []
    if features is not None:
        kinds.append(Linear(features))
    if isinstance(noise, Items):
        kinds.append(SharedItems(noise.n_items))
    if own is not None:
        kinds.append(_own_feedback(own))
    if len(kinds) > 1:
        raise InputError('Give only one of features, noise="items", feedback and rows of means.')
    return kinds[0] if kinds else INDEPENDENT


def _own_feedback(feedback: object) -> Feedback:
    if not isinstance(feedback, Feedback):
        raise InputError(f"feedback must be an instance of Feedback, not {checks.shown(feedback)}.")
    if isinstance(feedback, ArmFeedback) or feedback.name in BUILT_IN:
        raise InputError(
            "A feedback of your own must subclass Feedback itself, under a name of its own. "
            "Otherwise it would get the bounds and guarantees of a built-in one."
        )
    return feedback


def _action_means(arms: Arms, sigma: object) -> Floats:
    feedback = arms.feedback
    if feedback.pulls_arms:
        return arms.means
    if hasattr(sigma, "__len__"):
        raise InputError(f"With the feedback {feedback.name}, sigma must be one number.")
    means = checks.numbers("The means of the actions", feedback.action_means(arms.means))
    if len(means) != feedback.n_actions(arms.n_arms):
        raise InputError(
            f"The feedback {feedback.name} has {feedback.n_actions(arms.n_arms):,} actions, "
            f"but gave {len(means):,} means."
        )
    return means


def _noise(noise: Any, means: Floats, sigma: Any, bounds: Bounds | None) -> Noise:
    made: Noise
    if callable(noise):
        if sigma is None and bounds is None:
            raise InputError("A noise of your own needs sigma or bounds, which agents rely on.")
        half_range = 0.5
        if bounds and bounds[0] < bounds[1]:
            half_range = (bounds[1] - bounds[0]) / 2
        made = FunctionNoise(noise, _sigmas(sigma, len(means), half_range), bounds)
    elif checks.choice("noise", noise, ["gaussian", "bernoulli", "items"]) == "gaussian":
        made = Gaussian(_sigmas(sigma, len(means), 0.5))
    elif sigma is None:
        made = Bernoulli()
    else:
        raise InputError("sigma is for Gaussian noise. Leave it out with noise=bernoulli.")
    _check_fit(made, means, bounds)
    return made


def _check_fit(noise: Noise, means: Floats, bounds: Bounds | None) -> None:
    if bounds not in (None, noise.bounds):
        raise InputError(
            f"bounds do not fit {noise.name} noise. Leave them out, or give a function."
        )
    if noise.bounds:
        _check_within("means", means, noise.bounds)


def _sigmas(sigma: Any, n_arms: int, default: float) -> float | Floats:
    if sigma is None:
        return default
    if not hasattr(sigma, "__len__"):
        return checks.number("sigma", sigma, LEAST_SIGMA)
    sigmas = checks.numbers("sigma", sigma, low=LEAST_SIGMA)
    if len(sigmas) != n_arms:
        raise InputError(f"sigma has {len(sigmas):,} values, but means has {n_arms:,}.")
    return sigmas


def _items(scores: Any, sigma: object, bounds: Bounds | None) -> Items:
    table = checks.numbers("The scores of the items", scores, dimensions=2)
    if sigma is not None:
        raise InputError("Items take no sigma: their scores are all the noise that there is.")
    if table.shape[1] < 2:
        raise InputError("There must be 2 or more items.")
    bounds = bounds or (float(table.min()), float(table.max()))
    _check_within("scores", table, bounds)
    return Items(table, bounds)


def _check_within(name: str, values: Floats, bounds: Bounds) -> None:
    least = values.item(values.argmin())
    greatest = values.item(values.argmax())
    if least < bounds[0] or greatest > bounds[1]:
        raise InputError(
            f"The {name} run from {least:g} to {greatest:g}, outside the rewards' bounds, "
            f"{bounds[0]:g} to {bounds[1]:g}."
        )


def _labels(labels: Any, n_arms: int) -> tuple[str, ...]:
    if isinstance(labels, str) or not hasattr(labels, "__len__") or len(labels) != n_arms:
        raise InputError(f"labels must name the {n_arms:,} arms, not be {checks.shown(labels)}.")
    return tuple(map(str, labels))


def _features(features: Any, means: Floats) -> Floats:
    if means.ndim > 1:
        raise InputError("features are for arms with one objective. Leave them out.")
    rows = checked_features(features)
    if len(rows) != len(means):
        raise InputError(f"features has {len(rows):,} rows, but there are {len(means):,} arms.")
    check_linear(means, rows)
    return rows
