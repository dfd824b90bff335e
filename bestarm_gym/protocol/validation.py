"""Reading what an agent asks for, which may be anything, into arms and counts that are safe."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bestarm_gym.inputs.checks import MAX_PULLS, InputError, shown
from bestarm_gym.numerics.arrays import Ints


class InvalidAction(InputError):
    """The agent asked for something that cannot be done. It loses the episode."""


def read_arm(arm: Any, n_arms: int, verb: str) -> int:
    """Read one arm. `verb` says what the agent did with it: "pulled" or "answered"."""
    try:
        index = operator.index(arm)
    except TypeError:
        index = -1
    if 0 <= index < n_arms and not isinstance(arm, bool):
        return index
    what = "no arm (None)" if arm is None else f"arm {shown(arm)}"
    raise InvalidAction(f"The agent {verb} {what}; arms are the integers 0 to {n_arms - 1:,}.")


def read_batch(arms: ArrayLike, times: ArrayLike, n_arms: int) -> tuple[Ints, Ints, int]:
    """Read a batch.

    Returns:
        The arms, the pulls of each, and their exact total, or 2^62 if that is less.
    """
    chosen = _read_arms(arms, n_arms)
    counts = _read_times(times)
    if counts.ndim == 0:
        # One number seen through a stride of 0, which lets a noise treat it as one.
        each: Ints = np.ndarray(chosen.shape, np.int64, counts, strides=(0,))
        return chosen, each, min(int(counts) * len(chosen), MAX_PULLS)
    if counts.shape != chosen.shape:
        raise InvalidAction(
            f"The agent asked for {len(chosen):,} arms with times of shape {counts.shape}; "
            "times is one number, or one for each arm."
        )
    # An int64 sum wraps around silently, so a float sum goes first.
    may_wrap = len(counts) and counts.item(counts.argmax()) * len(counts) > MAX_PULLS
    if may_wrap and counts.sum(dtype=np.float64) > 1.5 * MAX_PULLS:
        return chosen, counts, MAX_PULLS
    return chosen, counts, min(int(np.add.reduce(counts)), MAX_PULLS)


def _read_arms(arms: ArrayLike, n_arms: int) -> Ints:
    chosen = np.array(arms, copy=None, ndmin=1)
    if chosen.shape == (0,):
        return chosen.astype(np.int64)
    if chosen.ndim != 1 or chosen.dtype.kind not in "iu":
        raise InvalidAction(f"The agent pulled arms {shown(arms)}; give a flat list of integers.")
    # Read as unsigned, a negative arm is huge. So one look at the largest checks both ends.
    integers = chosen.astype(np.int64, copy=False)
    read_arm(chosen.item(integers.view(np.uint64).argmax()), n_arms, "pulled")
    return integers


def _read_times(times: ArrayLike) -> Ints:
    if type(times) is int and times >= 0:
        return np.array(min(times, MAX_PULLS))
    counts: NDArray[Any] = np.asarray(times)
    if counts.dtype == object and all(isinstance(count, int) for count in counts.flat):
        counts = np.array(np.clip(counts, -1, MAX_PULLS), np.int64)  # they were beyond int64
    is_fractional = counts.dtype.kind == "f" and (counts != np.floor(counts)).any()
    if counts.dtype.kind not in "iuf" or is_fractional:
        raise InvalidAction(
            f"The agent asked for {shown(times)} pulls; times must be whole numbers, "
            "not fractional ones."
        )
    if counts.size and counts.item(counts.argmin()) < 0:
        raise InvalidAction(f"The agent asked for a negative number of pulls ({counts.min()}).")
    if counts.size and counts.item(counts.argmax()) > MAX_PULLS:
        counts = np.minimum(counts, MAX_PULLS)
    return counts.astype(np.int64)
