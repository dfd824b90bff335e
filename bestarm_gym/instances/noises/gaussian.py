"""Gaussian rewards. A batch's mean and variance are drawn from their exact joint law."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bestarm_gym.instances.noises.noise import GAUSSIAN, Drawn, Draws, NewStream, Noise
from bestarm_gym.numerics.arrays import Floats, Ints
from bestarm_gym.numerics.compiling import compilable
from bestarm_gym.numerics.streams import BufferedStream


@dataclass(frozen=True, eq=False)
class Gaussian(Noise):
    sigmas: float | Floats
    """One for all arms, or one for each arm."""

    name = "gaussian"

    @property
    def sigma(self) -> float:
        sigmas = self.sigmas
        if isinstance(sigmas, np.ndarray):
            return sigmas.item(sigmas.argmax())
        return float(sigmas)

    @property
    def treats_arms_alike(self) -> bool:
        return not isinstance(self.sigmas, np.ndarray)

    def scales(self, n_arms: int) -> Floats:
        return np.broadcast_to(self.sigmas, n_arms)

    @property
    def compiled(self) -> Draws:
        return Draws(GAUSSIAN, sigmas=np.array(self.sigmas, ndmin=1))

    def draw_one(self, rng: BufferedStream, mean: float, origin: int) -> float:
        sigmas = self.sigmas
        sigma = sigmas if isinstance(sigmas, float) else sigmas.item(origin)
        return gaussian_reward(mean, sigma, rng.standard_normal())

    def draw_batch(
        self, rng: np.random.Generator, means: Floats, origin: Ints, times: Ints, spare: NewStream
    ) -> Drawn:
        sigmas = self.sigmas[origin] if isinstance(self.sigmas, np.ndarray) else self.sigmas
        drawn = rng.standard_normal(len(means))
        is_one_number = times.strides == (0,)  # then one square root does for all
        drawn *= sigmas / np.sqrt(times[:1] if is_one_number else times)
        drawn += means
        return drawn, partial(_gaussian_variances, sigmas, times, spare)


@compilable
def gaussian_reward(mean: float, sigma: float, variate: float) -> float:
    """Turn a standard normal variate into a reward."""
    return mean + sigma * variate


def _gaussian_variances(sigmas: float | Floats, times: Ints, spare: NewStream) -> Floats:
    # By Cochran's theorem the variance is a scaled χ², independent of the mean.
    freedom = np.maximum(times - 1, 1)
    return np.where(times > 1, sigmas**2 * spare().chisquare(freedom) / freedom, 0.0)
