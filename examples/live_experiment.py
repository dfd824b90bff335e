"""Drive a live experiment with `sieve`: ask for the next batch, run it, hand in the results.

No environment is involved. `sieve` is a generator, so the loop below is yours, and a batch may
take a week. Here it picks the subject line that most people open.
"""

import numpy as np

from bestarm_agents import sieve
from bestarm_gym import Problem, Sample

SUBJECTS = ["Our spring range", "20% off today", "A gift for you", "Last chance", "We miss you"]
OPEN_RATES = [0.21, 0.34, 0.27, 0.18, 0.12]  # in real life, nobody knows these
world = np.random.default_rng(1)


def send_emails(subject: int, count: int) -> float:
    """Stands in for your experiment: the share of `count` new recipients who open the email."""
    return world.binomial(count, OPEN_RATES[subject]) / count


# Give the rewards' bounds, or else sigma, their standard deviation. With epsilon, a subject within
# 2 points of the best will do, so the experiment ends even if the best two tie.
problem = Problem(n_arms=len(SUBJECTS), delta=0.05, epsilon=0.02, bounds=(0, 1))

# Keep the seed and each batch's results. Handing them in again resumes the experiment.
search = sieve(problem, np.random.default_rng(0))
batch, sent = next(search), 0
while True:
    plan = list(zip(batch.arms.tolist(), batch.times.tolist(), strict=True))
    print(", ".join(f"{count} × {SUBJECTS[subject]!r}" for subject, count in plan))
    # Means go back in the order of the batch, which is not that of SUBJECTS.
    means = [send_emails(subject, count) for subject, count in plan]
    sent += sum(count for _, count in plan)
    try:
        batch = search.send(Sample(means))
    except StopIteration as end:
        winner = SUBJECTS[end.value]
        break

print(f"\nAfter {sent:,} emails: {winner!r}.")
print("The method picks a subject within 2 points of the best at least 95% of the time.")
