"""A study of your own agent against two of ours, from Python, with its report.

Run it again, and it resumes. Raise `episodes`, and only the new ones run.
"""

import numpy as np

from bestarm_gym import Pull, agent
from bestarm_gym.reports import write_report
from bestarm_gym.studies import run_study


@agent(setting="fixed-budget")
def two_rounds(problem, rng, finalists=2):
    """Half the budget on every arm, and half on the few that lead."""
    half, arms = problem.budget // 2, np.arange(problem.n_arms)
    sample = yield Pull(arms, half // problem.n_arms)
    leaders = np.argsort(sample.means)[-finalists:]
    sample = yield Pull(leaders, half // finalists)
    return leaders[sample.means.argmax()]


study = {
    "name": "two-rounds",
    "episodes": 200,
    "environments": [
        {"env": "alpha", "n_arms": 30, "offset": 10, "grid": {"budget": [150, 300, 600]}},
    ],
    "agents": [
        {"agent": two_rounds, "grid": {"finalists": [2, 6]}},
        "sequential-halving",
        "uniform",
    ],
}

results = run_study(study, "two-rounds.db")
print(results.summary().pivot(index="agent", columns="budget", values="error_rate"))
write_report(results, "two-rounds.html")
