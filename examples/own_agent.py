"""An agent is a generator: it asks for pulls, is sent what came out, and returns an arm."""

import numpy as np

from bestarm_gym import Pull, evaluate


def two_rounds(problem, rng):
    arms = np.arange(problem.n_arms)
    sample = yield Pull(arms, times=50)
    finalists = arms[np.argsort(sample.means)[-2:]]
    sample = yield Pull(finalists, times=500)
    return finalists[sample.means.argmax()]


if __name__ == "__main__":
    print(evaluate(two_rounds, "BestArm/Alpha-v0", {"n_arms": 100}, episodes=1000))
