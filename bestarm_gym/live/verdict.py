"""A conclusion in words. It says what it is about: which items, which bounds and which δ."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context

from bestarm_gym.display.numbers import counted
from bestarm_gym.live.calls import CallResults
from bestarm_gym.live.conclusions import BETTER, IN, LEADER, TIED, UNDECIDED, Conclusion
from bestarm_gym.live.config import Config
from bestarm_gym.live.tables import TableResults

_MOST_NAMES = 5


def verdict(
    conclusion: Conclusion, results: TableResults | CallResults, names: Sequence[str]
) -> str:
    """Return a few sentences. `names` are the arms' short names."""
    sentences = [_headline(conclusion, results, names)]
    ties = conclusion.states.count(TIED)
    if ties:
        sentences.append(f"There is an exact tie with {counted(ties, 'other arm')}.")
    if conclusion.within is not None:
        sentences.append(_within(conclusion.within, results.config, _scope(results)) + ".")
    if conclusion.within_on_new_items is not None:
        sentences.append(_on_new_items(conclusion.within_on_new_items, results.config))
    sentences += conclusion.notes
    if conclusion.waiting:
        waiting = _listed(conclusion.waiting, names)
        sentences.append(f"The latest batch has no results of {waiting} yet.")
    return " ".join(sentences)


def _headline(
    conclusion: Conclusion, results: TableResults | CallResults, names: Sequence[str]
) -> str:
    config = results.config
    if not results.spent:
        return "There are no results yet."
    spent = counted(int(results.totals()[0].sum()), "pull")
    if results.n_items:
        spent += f" of {results.n_items * config.n_arms:,}"
    if conclusion.chosen is None:
        return f"Not certain: no arm leads after {spent}."

    claim = _claim(conclusion.chosen, config, names) + _scope(results)
    if conclusion.certain:
        if config.epsilon:
            claim += f", to within {config.epsilon:g}"
        return f"Certain after {spent}: {claim}, {_terms(config, conclusion.n_deltas)}."
    if conclusion.is_over:
        return f"Not certain after {spent}: the best guess is that {claim}."

    states = conclusion.states
    if config.control is not None:
        decided = f"{states.count(BETTER):,} better than the control"
        return (
            f"Not certain yet after {spent}: {decided}, and {states.count(UNDECIDED):,} undecided."
        )
    racing = states.count(IN) + states.count(LEADER)
    if racing < config.n_arms:
        spent += f", with {racing:,} of {config.n_arms:,} arms still in"
    verb = "leads" if len(conclusion.chosen) == 1 else "lead"
    return f"Not certain yet: {_listed(conclusion.chosen, names)} {verb} after {spent}."


def _claim(chosen: list[int], config: Config, names: Sequence[str]) -> str:
    highest = "lowest" if config.minimize else "highest"
    if config.control is not None:
        subject = {0: "no arm beats", 1: "only {} beats"}.get(len(chosen), "only {} beat")
        claim = f"{subject.format(_listed(chosen, names))} the control {names[config.control]!r}"
        if config.minimize:
            claim += " (lower is better)"
        if config.margin:
            claim += f" by more than {config.margin:g}"
    elif len(chosen) == 1:
        claim = f"{names[chosen[0]]!r} has the {highest} mean"
    else:
        claim = f"{_listed(chosen, names)} have the {len(chosen):,} {highest} means"
    return claim


def _scope(results: TableResults | CallResults) -> str:
    if results.n_items is None:
        return ""
    if results.n_items == 1:
        return " on this one item, as scored"
    return f" on these {results.n_items:,} items, as scored"


def _terms(config: Config, n_deltas: int) -> str:
    low, high = config.limits
    rewards = f"rewards from {low:g} to {high:g}"
    if config.sigma:
        rewards = f"rewards with σ at most {config.sigma:g}"
    elif config.assumes_binary:
        rewards = "rewards of 0 or 1"
    return f"at δ = {n_deltas * config.delta:g} for {rewards}"


def _within(distance: float, config: Config, scope: str = "") -> str:
    scope = scope.removesuffix(", as scored")
    # A bound is rounded up, once the noise in its last digits is gone.
    distance = float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(f"{distance:.12g}"))
    if config.control is not None:
        return f"No arm is on the wrong side by more than {distance:.2g}{scope}"
    if config.n_chosen > 1:
        return f"Each is within {distance:.2g} of the top {config.k:,}{scope}"
    return f"This arm is within {distance:.2g} of the best{scope}"


def _on_new_items(distance: float, config: Config) -> str:
    low, high = config.limits
    if distance >= (high - low) / 2:
        return "The results are too few to say whether that holds on new items."
    if distance <= 0:
        return "That also holds on new items of the same kind."
    bound = _within(distance, config)
    return (
        f"On new items of the same kind the answer may differ, but {bound[0].lower()}{bound[1:]}."
    )


def _listed(arms: Sequence[int], names: Sequence[str]) -> str:
    shown = [repr(names[arm]) for arm in arms[:_MOST_NAMES]]
    if len(arms) > _MOST_NAMES:
        shown.append(f"{len(arms) - _MOST_NAMES:,} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
