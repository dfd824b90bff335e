"""Finding the arm with the highest score in O(log K) a pull, where a scan would take O(K).

A score is a function `score(state, arm, given)` that, for a fixed `given`, changes only when the
arm is pulled. Ties go to the first arm.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bestarm_gym.sequential.compiling import inlined
from bestarm_gym.sequential.state import RECENT, State, Tournament

Score = Callable[[State, int, Any], float]

FEW_ARMS = 12
"""Up to here a scan is quicker than a search."""


def new_tournament(n_arms: int) -> Tournament:
    leaves = 1 << (n_arms - 1).bit_length()
    return Tournament(nodes=np.empty(4 * leaves))


@inlined
def highest_index(state: State, index: Score, given: Any) -> int:
    """For a sampling rule whose `given` stays the same all through the episode."""
    return winner(state._by_index, state, index, given)


@inlined
def scan(state: State, score: Score, given: Any) -> int:
    best, highest = 0, -math.inf
    for arm in range(state.n_arms):
        value = score(state, arm, given)
        if value > highest:
            best, highest = arm, value
    return best


@inlined
def winner(tree: Tournament, state: State, score: Score, given: Any) -> int:
    """Rescore the arms pulled since the last call. Set `tree.seen` to 0 for a new `given`."""
    if tree.seen == 0 or state.pulls - tree.seen > RECENT:
        _rebuild(tree, state, score, given)
    else:
        for pull in range(tree.seen, state.pulls):
            arm = state._recent[pull & (RECENT - 1)]
            enter(tree, arm, score(state, arm, given))
    tree.seen = state.pulls
    return int(tree.nodes[3])


@inlined
def search(tree: Tournament, state: State, score: Score, given: Any, hoped: Any) -> int:
    """For scores that all move with every pull. The tree holds them at `hoped`, where none is
    lower than at `given`, and only the arms whose hope beats the best so far are scored.
    """
    best = winner(tree, state, score, hoped)
    highest = score(state, best, given)
    nodes, leaves, node = tree.nodes, len(tree.nodes) // 4, 1
    while True:
        hope, arm = nodes[np.uint64(2 * node)], int(nodes[np.uint64(2 * node + 1)])
        if hope > highest or (hope == highest and arm < best):
            if node < leaves:
                node *= 2
                continue
            if arm != best:
                tree.work += 1
                value = score(state, arm, given)
                if value > highest or (value == highest and arm < best):
                    best, highest = arm, value
        node += 1  # on to the next subtree on the right
        node //= node & -node
        if node == 1:
            return best


@inlined
def enter(tree: Tournament, arm: int, value: float) -> None:
    """Give one arm a new score, and replay its matches up to the root."""
    nodes, node, best = tree.nodes, len(tree.nodes) // 4 + arm, float(arm)
    while True:
        nodes[np.uint64(2 * node)], nodes[np.uint64(2 * node + 1)] = value, best
        if node == 1:
            return
        other = 2 * (node ^ 1)
        other_value, other_best = nodes[np.uint64(other)], nodes[np.uint64(other + 1)]
        beaten = (other_value > value) | ((other_value == value) & (other_best < best))
        value, best = max(value, other_value), other_best if beaten else best
        node >>= 1


@inlined
def _rebuild(tree: Tournament, state: State, score: Score, given: Any) -> None:
    nodes, leaves = tree.nodes, len(tree.nodes) // 4
    for arm in range(leaves):
        nodes[2 * (leaves + arm)] = score(state, arm, given) if arm < state.n_arms else -math.inf
        nodes[2 * (leaves + arm) + 1] = arm
    for node in range(leaves - 1, 0, -1):
        child = 4 * node + 2 * (nodes[4 * node + 2] > nodes[4 * node])
        nodes[2 * node], nodes[2 * node + 1] = nodes[child], nodes[child + 1]
    tree.work = 0
