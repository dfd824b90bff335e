"""A sampling rule of your own, compiled, with the GLR stopping rule, against a baseline."""

from bestarm_gym import evaluate
from bestarm_gym.sequential import challenger, empirical_best, glr, pull_by_pull


def balance(state):
    """Pull the leader until its count squared passes its rivals', and else the closest rival."""
    leader = empirical_best(state)
    rivals = 0.0
    for arm in range(state.n_arms):
        if arm != leader:
            rivals += state.counts[arm] ** 2
    if state.counts[leader] ** 2 < state.options.tilt * rivals:
        return leader
    return challenger(state, penalty=1.0)


balanced = pull_by_pull(balance, stop=glr, options={"tilt": 1.0})

if __name__ == "__main__":
    for agent in (balanced, "top-two"):
        result = evaluate(agent, "alpha", {"n_arms": 20, "alpha": 0.6}, episodes=500)
        print(f"{result.agent}: {result.mean_pulls:,.0f} pulls, {result.error_rate:.1%} wrong")
