"""Beginning a search on single calls, or finding the one in the file that it continues."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bestarm_gym.inputs import checks
from bestarm_gym.inputs.checks import InputError, shown
from bestarm_gym.live import content, format_1
from bestarm_gym.live.agents import check_agent, stored_name
from bestarm_gym.live.calls import CallLog, Search
from bestarm_gym.live.config import Config, make_config
from bestarm_gym.live.core import Core
from bestarm_gym.live.journal import FORMAT, FORMAT_KEY, Record
from bestarm_gym.live.opened_files import FILE_PREFIX, files_now
from bestarm_gym.numerics.streams import stream

_REUSED = "rewards of an earlier score"
"""A fingerprint has this part once the user has vouched for rewards across a change."""
_MOST_CHANGES = 8  # that a message lists


@dataclass(frozen=True)
class Request:
    """What the user asks of a search on calls, with the arms and the items as they were given."""

    arms: list[Any]
    items: list[Any] | None
    arm_keys: list[str]
    item_keys: list[str] | None
    config: Config
    has_seed: bool
    has_outside_control: bool
    """Whether the control was not among the arms."""


def make_request(arms: Any, items: Any, settings: Mapping[str, Any], *, has_file: bool) -> Request:
    """Check the arguments of a search. `settings` are those of `Config`, as the user gave them."""
    arm_list = content.listed("arms", arms)
    item_list = None if items is None else content.listed("items", items)
    if item_list == []:
        raise InputError("items is empty. Give one item or more.")
    settings = {key: value for key, value in settings.items() if value is not None}
    if item_list and "sigma" in settings:
        raise InputError("items go with bounds, not with sigma. Give bounds=(low, high).")

    n_given = len(arm_list)
    if "control" in settings:
        settings["control"] = _place_control(arm_list, settings["control"])
    if "retry" in settings:
        settings["retry"] = _class_names(settings["retry"])
    agent = settings.get("agent")
    if agent is not None:
        settings["agent"] = stored_name(agent)
    has_seed = "seed" in settings
    settings.setdefault("seed", secrets.randbits(63))
    config = make_config(arms=content.distinct_labels(arm_list), **settings)
    if agent is not None:
        check_agent(agent, config, None if item_list is None else len(item_list))

    arm_keys = content.keys_of("arm", arms, arm_list, must_last=has_file)
    for arm, key in zip(arm_list, arm_keys, strict=True):
        if content.is_copy(key) and isinstance(arm, str | int | float):
            raise InputError(f"The arm {shown(arm)} stands twice in the list. Give it once.")
    item_keys = item_list and content.keys_of("item", items, item_list, must_last=has_file)
    is_outside = len(arm_list) > n_given
    return Request(arm_list, item_list, arm_keys, item_keys, config, has_seed, is_outside)


def _place_control(arms: list[Any], control: Any) -> int:
    """Return the control's index among the arms, which it joins if it is not one of them."""
    for place, arm in enumerate(arms):
        if arm is control:
            return place
    *keys, control_key = content.keys_of("arm", None, [*arms, control], must_last=False)
    if content.is_copy(control_key):
        return keys.index(control_key.partition("-")[0])
    arms.append(control)
    return len(arms) - 1


def _class_names(retry: Any) -> tuple[str, ...]:
    kinds = retry if isinstance(retry, tuple | list) else (retry,)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise InputError(
            f"retry takes exception classes, as in retry=ConnectionError, not {shown(retry)}."
        )
    return tuple(sorted(kind.__name__ for kind in kinds))


def begin(core: Core, request: Request, score: dict[str, str] | None, reuse: bool | None) -> None:
    """Make the request the file's latest search. The caller must be the file's writer.

    Args:
        core: The experiment, whose file may not exist yet.
        request: The search.
        score: The fingerprint of `score`, or None if the caller makes its own calls.
        reuse: Whether the stored rewards still hold, if `score` has changed.
    """
    if reuse is not None:
        checks.flag("reuse", reuse)
    is_new = not core.journal.exists()
    log = CallLog() if is_new else core.call_log()
    if score is not None:
        score = score | files_now(log.scores.values())
    records = _records_to_begin(log, request, score, reuse, core.journal.name)
    if is_new:
        core.create([{FORMAT_KEY: FORMAT, "kind": "calls"}, *records])
    else:
        for record in records:  # the log takes each in before the next one is worked out
            core.append(record)


def _records_to_begin(
    log: CallLog, request: Request, score: dict[str, str] | None, reuse: bool | None, file: str
) -> Iterator[Record]:
    version = _version(log, score, reuse, file)
    if version == 0 and 0 in log.searches:
        keys = format_1.content_keys(log.searches[0], request, reuse, file)
        if keys:
            yield {"type": "rename", "keys": keys}

    stored = log.scores.get(version, {})
    parts = stored | (score or {})
    if _changes(stored, parts):
        parts[_REUSED] = "yes"
    if parts != stored:
        yield {"type": "score", "version": version, "parts": parts}

    # An arm that has only ever failed was not set up yet, so its failures say nothing about it.
    for key in request.arm_keys:
        tries = [one for some in log.outcomes.get((version, key), {}).values() for one in some]
        if tries and all(outcome.reward is None for outcome in tries):
            yield {"type": "forget", "version": version, "arm": key}

    search = _continued_search(log, request, version) or _new_search(log, request, version)
    if not log.searches or search != log.search:
        yield search.as_record()


def _version(log: CallLog, score: dict[str, str] | None, reuse: bool | None, file: str) -> int:
    """Return the version of `score` whose rewards this search may use."""
    if not log.searches:
        return 0
    current = log.search.version
    if score is None:
        return current

    def holds(version: int) -> bool:
        stored = log.scores.get(version)
        if reuse is False and (stored is None or _REUSED in stored):
            return False  # Another score may have paid for some of its rewards.
        return not _changes(stored or {}, score)

    for version in (current, *reversed(log.scores)):
        if holds(version):
            return version
    if reuse:
        return current

    paid = 0
    for (version, _), by_item in log.outcomes.items():
        if version == current:
            paid += sum(tries[-1].reward is not None for tries in by_item.values())
    if reuse is None and paid:
        raise _changed_score(file, paid, _changes(log.scores[current], score))
    return 1 + max([current, *log.scores])


def _changes(old: dict[str, str], new: dict[str, str]) -> list[str]:
    """Return the parts that both fingerprints have, and in which they differ."""
    return sorted(name for name in new if name in old and old[name] != new[name])


def _changed_score(file: str, paid: int, changes: list[str]) -> InputError:
    # One entry stands for its list or dict, so that a long one hides no other change.
    changes = list({name.partition("[")[0]: name for name in changes}.values())
    named = ", ".join(changes[:_MOST_CHANGES])
    if len(changes) > _MOST_CHANGES:
        named += f" and {len(changes) - _MOST_CHANGES:,} more"
    verb = "has" if len(changes) == 1 else "have"
    message = (
        f"{file} holds {paid:,} rewards, and {named} {verb} changed since they were paid for. If "
        "score would still return the same for every arm, give reuse=True. If not, give "
        "reuse=False: they then stay in the file, and the calls are made anew."
    )
    if any(name.startswith(FILE_PREFIX) for name in changes):
        message += " If the arms are the prompts' texts, an edit costs only that prompt's rewards."
    return InputError(message)


def _continued_search(log: CallLog, request: Request, version: int) -> Search | None:
    """Return the stored search that asks the same about the same arms and items, if there is one.

    Any other search needs a fresh order, since it may have been shaped by what the old one showed.
    """
    wanted = _question(request.config, request.arm_keys, request.item_keys)
    for search in reversed(log.searches.values()):
        is_same = _question(search.config, search.arms, search.items) == wanted
        has_other_seed = request.has_seed and request.config.seed != search.config.seed
        if not is_same or has_other_seed or search.version != version:
            continue
        labels = dict(zip(request.arm_keys, request.config.arms, strict=True))
        config = replace(
            request.config,
            arms=tuple(labels[key] for key in search.arms),
            control=search.config.control,
            seed=search.config.seed,
        )
        places = {key: place for place, key in enumerate(request.item_keys or ())}
        positions = None if search.items is None else [places[key] for key in search.items]
        return replace(search, config=config, positions=positions)
    return None


def _question(config: Config, arm_keys: list[str], item_keys: list[str] | None) -> tuple[Any, ...]:
    control = None if config.control is None else arm_keys[config.control]
    asked = (config.minimize, config.k, control, config.margin, config.delta, config.epsilon)
    return set(arm_keys), set(item_keys or ()), config.limits, config.sigma, config.agent, asked


def _new_search(log: CallLog, request: Request, version: int) -> Search:
    number = max(log.searches, default=-1) + 1
    items = positions = None
    if request.item_keys is not None:
        # An arm may have been patched on the items that came first, so even under one seed other
        # arms get another order.
        rng = stream(request.config.seed, number, f"items for {sorted(request.arm_keys)}")
        positions = rng.permutation(len(request.item_keys)).tolist()
        items = [request.item_keys[position] for position in positions]
    return Search(number, version, request.config, request.arm_keys, items, positions)


def in_search_order(request: Request, search: Search) -> tuple[list[Any], list[Any] | None]:
    """Return the user's arms and items in the order in which the search numbers them."""
    arms = dict(zip(request.arm_keys, request.arms, strict=True))
    items = None
    if request.items is not None and search.positions is not None:
        items = [request.items[position] for position in search.positions]
    return [arms[key] for key in search.arms], items
