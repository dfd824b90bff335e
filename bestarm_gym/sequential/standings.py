"""What rules ask about the arms. Each answer is a plain scan's, in a fraction of its time."""

import math

from bestarm_gym.sequential import tournament
from bestarm_gym.sequential.compiling import inlined, shared
from bestarm_gym.sequential.pairs import closeness
from bestarm_gym.sequential.state import State


@inlined
def empirical_best(state: State) -> int:
    """The arm with the highest empirical mean."""
    if state._leader < 0:
        _find_leader(state)
    return state._leader


@inlined
def follow_leader(state: State, arm: int, mean: float) -> None:
    """After a pull. Most pulls plainly leave the leader as it is."""
    if arm != state._leader:
        state._ceiling = max(state._ceiling, mean)
    if state.means[state._leader] <= state._ceiling:
        state._leader = -1


@shared
def _find_leader(state: State) -> None:
    state._leader = tournament.winner(state._by_mean, state, _mean, 0)
    state._ceiling = tournament.runner_up_score(state._by_mean)


@shared
def least_pulled(state: State) -> int:
    # No arm has fewer pulls than `_fewest`, and those before the cursor have more.
    while state.counts[state._cursor] > state._fewest:
        state._cursor += 1
        if state._cursor == state.n_arms:
            state._cursor, state._fewest = 0, state._fewest + 1
    return state._cursor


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
    fell, crowded = mean < anchor.mean, tree.work > state.n_arms
    if tree.seen == 0 or arm != anchor.arm or penalty != anchor.penalty or fell or crowded:
        if tree.seen == 0:
            anchor.slack = 1.0
        elif arm == anchor.arm:
            anchor.slack = max(anchor.slack * (1.3 if fell else 0.9), 1e-3)
        anchor.arm, anchor.count, anchor.penalty = arm, count, penalty
        drop = anchor.slack * state.sigma
        total = state.sums[arm] - (math.floor(drop) if state.bernoulli else drop)
        anchor.mean = max(total / count, state.low)
        tree.seen = 0
    hoped = (arm, anchor.mean, anchor.count, anchor.penalty)
    return tournament.search(tree, state, closeness, leader, hoped)


@inlined
def starved(state: State) -> bool:
    """Garivier and Kaufmann's forced exploration: whether an arm has √t − K/2 pulls or fewer."""
    return (state.counts[least_pulled(state)] + state.n_arms / 2) ** 2 <= state.pulls


@inlined
def _mean(state: State, arm: int, _: int) -> float:
    return state.means[arm]
