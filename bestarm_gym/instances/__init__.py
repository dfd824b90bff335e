"""What the arms are: their means, their noise, and the families that they come from."""

from bestarm_gym.instances.arms import Arms as Arms
from bestarm_gym.instances.arms import Family as Family
from bestarm_gym.instances.arms import Instance as Instance
from bestarm_gym.instances.arms import RandomArms as RandomArms
from bestarm_gym.instances.arms import draw_instance as draw_instance
from bestarm_gym.instances.empirical import Empirical as Empirical
from bestarm_gym.instances.noise import Bernoulli as Bernoulli
from bestarm_gym.instances.noise import Gaussian as Gaussian
from bestarm_gym.instances.noise import Noise as Noise
