"""Agents that decide pull by pull, compiled with numba: a sampling rule and a stopping rule."""

from bestarm_gym.sequential.combining import pull_by_pull
from bestarm_gym.sequential.pairs import evidence
from bestarm_gym.sequential.standings import challenger, empirical_best, least_pulled
from bestarm_gym.sequential.state import State
from bestarm_gym.sequential.stopping import glr

__all__ = [
    "State",
    "challenger",
    "empirical_best",
    "evidence",
    "glr",
    "least_pulled",
    "pull_by_pull",
]
