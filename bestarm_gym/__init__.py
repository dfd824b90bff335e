"""Best-arm identification: Gymnasium environments, and a harness that scores any agent."""

from bestarm_gym.bandit import Episode
from bestarm_gym.checks import InputError
from bestarm_gym.declaration import agent
from bestarm_gym.envs.registration import register_all as _register_all
from bestarm_gym.envs.table import table_env
from bestarm_gym.harness.evaluation import evaluate
from bestarm_gym.harness.lookup import get_agent
from bestarm_gym.harness.playing import play
from bestarm_gym.harness.policy import Policy
from bestarm_gym.harness.result import Result
from bestarm_gym.protocol import Problem, Pull, Sample

__version__ = "0.1.0"

__all__ = [
    "Episode",
    "InputError",
    "Policy",
    "Problem",
    "Pull",
    "Result",
    "Sample",
    "agent",
    "evaluate",
    "get_agent",
    "play",
    "table_env",
]

_register_all()
