"""Published forms of LUCB, LinGapE and LinGame that differ from our agents, as a user's rules.

They run on our searches and our fit, so those can be held to the figures of other simulations.
"""

import math
from typing import Any

import numpy as np

from bestarm_agents.linear.lingame import lingame
from bestarm_agents.linear.lingape import most_informative
from bestarm_gym import theory
from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.feedback import least_squares as linear
from bestarm_gym.sequential import State, compilable, contested_pair, least_squares, pull_by_pull

Env = tuple[str, dict[str, Any]]


@compilable
def level(state: State, pulls: int) -> float:
    """β counts pulls here, where our `lucb` counts rounds."""
    if state.options.proven:
        return math.log(1.25 * state.n_arms / state.delta) + 4 * math.log(pulls)
    return math.log((1 + math.log(pulls)) / state.delta)


@compilable
def bound(state: State, arm: int, beta: float, side: float) -> float:
    return state.means[arm] + side * state.sigma * math.sqrt(2 * beta / state.counts[arm])


@compilable
def apart(state: State) -> bool:
    insider, outsider = contested_pair(state, bound, level)
    beta = level(state, state.pulls)
    return bound(state, outsider, beta, 1.0) <= bound(state, insider, beta, -1.0)


def less_pulled(state: State) -> int:
    insider, outsider = contested_pair(state, bound, level)
    return insider if state.counts[insider] <= state.counts[outsider] else outsider


def both(state: State) -> int:
    if (state.pulls - state.n_arms) % 2:
        return int(state.memory[0])
    insider, outsider = contested_pair(state, bound, level)
    state.memory[0] = outsider
    return insider


def apart_after_a_round(state: State) -> bool:
    return (state.pulls - state.n_arms) % 2 == 0 and apart(state)


_TOP_K: dict[str, Any] = {"options": {"proven": 1}, "questions": ("top-k",)}
less_pulled_lucb = pull_by_pull(less_pulled, stop=apart, **_TOP_K)
paired_lucb = pull_by_pull(both, stop=apart_after_a_round, **_TOP_K)


def _unshuffled(env: Env) -> Any:
    return make_task(env[0], {**env[1], "shuffle": False}).instance(0, 0)


def track(state: State) -> int:
    """Shuffling hides which arm is which, so the weights are found by the first feature."""
    places = np.searchsorted(state.options.firsts, state.features[:, 0])
    return np.argmax(state.options.weights[places] * state.pulls - state.counts)


def oracle(env: Env) -> Any:
    """Make an agent that is told the optimal weights, and tracks them."""
    truth = _unshuffled(env)
    weights = theory.optimal_weights(truth.means, features=truth.feedback.features)
    order = np.argsort(truth.feedback.features[:, 0])
    options = {"firsts": truth.feedback.features[order, 0], "weights": weights[order]}
    return pull_by_pull(track, options=options, knows=("features",))


@compilable
def radius(state: State) -> float:
    """Return the radius of Abbasi-Yadkori et al. (2011) if ‖θ‖ is given, or a heuristic one."""
    if not state.options.norm:
        return state.sigma * math.sqrt(2 * math.log((1 + math.log(state.pulls)) / state.delta))
    d = state.features.shape[1]
    volume = d * math.log(1 + state.pulls * state.options.longest / d)
    return state.sigma * math.sqrt(volume - 2 * math.log(state.delta)) + state.options.norm


def gap_based(state: State) -> int:
    return most_informative(state, radius(state))


def regularised_test(state: State) -> bool:
    """Test the fit. The first call adds the identity to A: a reward of 0 for each unit vector."""
    least_squares(state)
    fit = state._fit
    d = state.features.shape[1]
    for unit in range(d if state.pulls == state.n_arms else 0):
        dual = state.options.inverse[unit * d : unit * d + d]
        foreseen = 0.0
        fit.row.fill(0.0)
        for arm in range(state.n_arms):
            share = (state.features[arm] * dual).sum()
            fit.row[:] += share * fit.factors[arm]
            foreseen += share * fit.means[arm]
        linear.absorb_row(fit, 1.0, -foreseen)
        linear.choose(fit, max(state.k, 1), state.level)
    return linear.passes(fit, state.level, 0.0, 1.0, radius(state) ** 2 / 2)


def with_ridge(env: Env, knows_norm: bool, game: bool) -> Any:
    """Make LinGapE, or with `game` LinGame, on a fit with a ridge of 1."""
    features = _unshuffled(env).feedback.features
    options = {
        "inverse": np.linalg.inv(features.T @ features).ravel(),
        "longest": np.square(features).sum(axis=1).max(),
        "norm": np.linalg.norm(env[1]["theta"]) if knows_norm else 0.0,
    }
    serves: dict[str, Any] = {"questions": ("best", "top-k"), "knows": ("features",)}
    return pull_by_pull(
        lingame if game else gap_based, stop=regularised_test, options=options, **serves
    )
