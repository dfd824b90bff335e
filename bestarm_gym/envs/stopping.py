"""The stopping test of the "sample" mode."""

import numpy as np

from bestarm_gym.envs.tally import Tally
from bestarm_gym.protocol import Problem
from bestarm_gym.theory import glr


class GlrTest:
    """Follows one episode. A rival that held the test up last time usually does again, so that
    one is tried first, and most pulls cost one comparison whatever the number of arms.
    """

    def __init__(self, problem: Problem, threshold: str) -> None:
        self._problem = problem
        self._form, self._constant = glr.threshold_terms(threshold, problem)
        self._threshold = 0.0
        self._rival = 0
        self._unpulled = 0

    def passes(self, tally: Tally, pulls: int) -> bool:
        n_arms = self._problem.n_arms
        while self._unpulled < n_arms:
            if not tally.counts.item(self._unpulled):
                return False
            self._unpulled += 1

        leader, rival = int(tally.means.argmax()), self._rival
        if rival != leader and self._evidence(tally, leader, rival) <= self._threshold:
            return False
        self._threshold = glr.threshold_at(self._form, self._constant, pulls)
        for rival in self._rivals(tally, leader):
            if self._evidence(tally, leader, rival) <= self._threshold:
                self._rival = rival
                return False
        return True

    def _rivals(self, tally: Tally, leader: int) -> list[int]:
        """The other arms, the likeliest to hold the test up first."""
        leads = tally.means[leader] - tally.means + self._problem.epsilon
        order = np.argsort(leads**2 / (1 / tally.counts[leader] + 1 / tally.counts))
        return order[order != leader].tolist()

    def _evidence(self, tally: Tally, leader: int, rival: int) -> float:
        mean, count, problem = tally.means.item, tally.counts.item, self._problem
        if problem.noise == "bernoulli":
            return glr.bernoulli_evidence(
                mean(leader), count(leader), mean(rival), count(rival), problem.epsilon
            )
        return glr.gaussian_evidence(
            mean(leader), count(leader), mean(rival), count(rival), problem.epsilon, problem.sigma
        )
