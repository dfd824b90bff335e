"""What rules ask about the arms. Each answer is a plain scan's, in a fraction of its time."""

import math

from bestarm_gym.sequential import tournament
from bestarm_gym.sequential.compiling import inlined, shared
from bestarm_gym.sequential.state import State
from bestarm_gym.theory import glr

_Leader = tuple[int, float, int, float]
"""Its arm, mean and count, and the weight of ln N in a rival's cost."""


@shared
def empirical_best(state: State) -> int:
    """The arm with the highest empirical mean."""
    return tournament.winner(state._by_mean, state, _mean, 0)


@shared
def least_pulled(state: State) -> int:
    # No arm has fewer pulls than `_fewest`, and those before the cursor have more.
    while state.counts[state._cursor] > state._fewest:
        state._cursor += 1
        if state._cursor == state.n_arms:
            state._cursor, state._fewest = 0, state._fewest + 1
    return state._cursor


@shared
def evidence(state: State, leader: int, rival: int) -> float:
    """The GLR statistic against "the rival's mean is more than ε above the leader's"."""
    if not (0 <= leader < state.n_arms and 0 <= rival < state.n_arms):
        raise IndexError("evidence takes two arms, each from 0 to state.n_arms - 1.")
    return evidence_at(state, state.means[leader], state.counts[leader], rival)


@shared
def challenger(state: State, penalty: float = 0.0) -> int:
    """The rival of the empirical best with the least evidence + `penalty` × ln(its pulls)."""
    arm = empirical_best(state)
    mean, count = state.means[arm], state.counts[arm]
    leader = (arm, mean, count, float(penalty))
    if state.n_arms <= tournament.FEW_ARMS:
        return tournament.scan(state, closeness, leader)

    # Evidence grows with the leader's mean and count, so an anchor below them bounds it. The
    # slack widens when the leader falls through it, and narrows when it makes searches long.
    tree, anchor = state._by_evidence, state._anchor
    fell, crowded = mean < anchor.mean, tree.work > state.n_arms // 4
    if tree.seen == 0 or arm != anchor.arm or penalty != anchor.penalty or fell or crowded:
        if tree.seen == 0:
            anchor.slack = 1.0
        elif arm == anchor.arm:
            anchor.slack = max(anchor.slack * (1.3 if fell else 0.9), 1e-3)
        anchor.arm, anchor.count, anchor.penalty = arm, count, penalty
        anchor.mean = max(mean - anchor.slack * state.sigma / count, state.low)
        tree.seen = 0
    hoped = (arm, anchor.mean, anchor.count, anchor.penalty)
    return tournament.search(tree, state, closeness, leader, hoped)


@inlined
def closeness(state: State, arm: int, leader: _Leader) -> float:
    """The score that the challenger is highest in."""
    best, mean, count, penalty = leader
    if arm == best:
        return -math.inf
    cost = evidence_at(state, mean, count, arm)
    if penalty:
        cost += penalty * math.log(state.counts[arm])
    return -min(cost, 1e308)  # even endless evidence leaves a rival above the leader


@inlined
def evidence_at(state: State, mean: float, count: int, rival: int) -> float:
    """The evidence that a leader of this mean and count would have."""
    pair = mean, float(count), state.means[rival], float(state.counts[rival])
    if state.bernoulli:
        return glr.bernoulli_evidence(*pair, state.epsilon)
    return glr.gaussian_evidence(*pair, state.epsilon, state.sigma)


@inlined
def divergences(
    state: State, leader_mean: float, leader_count: float, mean: float, count: float
) -> tuple[float, float]:
    """What one pull of the leader and one of a rival add to the evidence: d(μ̂_a, m) and
    d(μ̂_b, m + ε), where m is the likeliest mean of a leader that the rival is ε above.
    """
    if leader_mean + state.epsilon <= mean:
        return 0.0, 0.0
    if state.bernoulli and state.epsilon < 1.0:
        m = glr.bernoulli_meeting(leader_mean, leader_count, mean, count, state.epsilon)
        return glr.kl(leader_mean, m), glr.kl(mean, min(m + state.epsilon, 1.0))
    step = (leader_mean - mean + state.epsilon) / state.sigma / (leader_count + count)
    return (step * count) ** 2 / 2.0, (step * leader_count) ** 2 / 2.0


@inlined
def starved(state: State) -> bool:
    """Garivier and Kaufmann's forced exploration: whether an arm has √t − K/2 pulls or fewer."""
    return (state.counts[least_pulled(state)] + state.n_arms / 2) ** 2 <= state.pulls


@inlined
def _mean(state: State, arm: int, _: int) -> float:
    return state.means[arm]
