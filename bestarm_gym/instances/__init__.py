"""What the arms are: their means, their noise, and the families that they come from."""

from bestarm_gym.instances.arms import Arms, Family, Instance, RandomArms, draw_instance
from bestarm_gym.instances.empirical import Empirical
from bestarm_gym.instances.noise import Bernoulli, Gaussian, Noise

__all__ = [
    "Arms",
    "Bernoulli",
    "Empirical",
    "Family",
    "Gaussian",
    "Instance",
    "Noise",
    "RandomArms",
    "draw_instance",
]
