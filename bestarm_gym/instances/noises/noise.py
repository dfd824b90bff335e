"""What every noise offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bestarm_gym.instances.noises.copies import NoiseCopies
from bestarm_gym.numerics.arrays import Floats, Ints
from bestarm_gym.numerics.streams import BufferedStream

NewStream = Callable[[], np.random.Generator]
Drawn = tuple[Floats, Callable[[], Floats], *tuple[Floats, ...]]
"""The means of a batch, a function that gives its unbiased variances (0 for one pull), and for
shared items the single rewards."""

GAUSSIAN, BERNOULLI, TABLE, GIVEN = range(4)
"""The kinds of `Draws`. With GIVEN, Python has drawn the reward already."""


class Draws(NamedTuple):
    """A noise as compiled code takes it. `compiled.reward` reads it."""

    kind: int
    sigmas: Floats = np.empty(0)
    """One for all arms, or one for each arm."""
    # `Empirical` explains these three.
    values: Floats = np.empty(0)
    cumulative_counts: Ints = np.empty(0, np.int64)
    first_observations: Ints = np.empty(0, np.int64)


class Noise(ABC):
    """The law of the rewards around their means. `origin` is an arm's index before shuffling."""

    most_pulls: int | None = None
    """The default of `max_pulls`, for a noise whose batches cost time per pull."""

    if TYPE_CHECKING:  # a subclass may make these fields, constants or properties

        @property
        def name(self) -> str:
            """What `Problem.noise` says, and so what agents may assume."""

        @property
        def sigma(self) -> float:
            """The largest sub-Gaussian scale of any arm."""

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The least and the greatest reward, if there are such."""
        return None

    @property
    def compiled(self) -> Draws | None:
        """The noise as compiled code takes it. With None, every pull goes through `draw_one`."""
        return None

    @property
    def n_items(self) -> int | None:
        """How often an arm can be pulled, if that is limited."""
        return None

    @property
    def treats_arms_alike(self) -> bool:
        """Whether a reward's law depends on its mean alone, so that `origin` is never read."""
        return False

    def scales(self, n_arms: int) -> Floats:
        """Return each arm's sub-Gaussian scale. Agents may be told it, so it ignores the means."""
        return np.full(n_arms, self.sigma)

    def deviations(self, means: Floats) -> Floats:
        """Return each arm's standard deviation, or a bound on it, given the unshuffled means."""
        return self.scales(len(means))

    def begin(self, seed: int, episode: int) -> "Noise":
        """Return the noise of one episode. A noise that keeps state returns a fresh copy."""
        return self

    def for_copies(self, copies: int, varies: bool) -> NoiseCopies:
        """Return what draws for so many episodes at once, if there is no `compiled` form.

        `varies` says whether each episode brings a noise of its own.
        """
        return NoiseCopies()

    def effort(self, origin: Ints, times: Ints) -> float:
        """Estimate how many normal numbers could be drawn in the time that this batch takes."""
        return len(times)

    @abstractmethod
    def draw_one(self, rng: BufferedStream, mean: Any, origin: int) -> Any:
        """Draw one reward, which has the shape of its mean."""

    @abstractmethod
    def draw_batch(
        self, rng: np.random.Generator, means: Floats, origin: Ints, times: Ints, spare: NewStream
    ) -> Drawn:
        """Draw `times` ≥ 1 rewards of each arm. Draws that only variances need use `spare()`."""
