"""Best-arm identification: Gymnasium environments, and a harness that scores any agent."""

from bestarm_gym.checks import InputError
from bestarm_gym.declaration import agent
from bestarm_gym.envs.registration import register_all as _register_all
from bestarm_gym.protocol import Problem, Pull, Sample

__all__ = ["InputError", "Problem", "Pull", "Sample", "agent"]

_register_all()
