"""Calling the user's `score`: one call or a batch at a time, in threads, or as a coroutine."""

import asyncio
import inspect
import os
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeAlias

from bestarm_gym.inputs.checks import InputError, shown

Call: TypeAlias = tuple[int, int]
"""An arm and a turn."""

FAILURES_TO_STOP = 5
_FIRST_PAUSE = 0.1  # in seconds, after an error in `retry`; it doubles with each in a row
_LONGEST_PAUSE = 5.0


class Evaluator:
    """Makes rounds of calls, and hands on each outcome as soon as it is known.

    Args:
        score: The user's function.
        arguments: Returns the arguments of `score` for a call.
        keep: Stores calls with what they returned or raised. It is run by one thread at a time.
        jobs: How many calls of `score` may be under way at once.
        batch_size: How many calls `score` takes in a list, or None if it takes one by itself.
        retry: The exceptions after which a call will be made again.
        watching: Returns the context in which `score` runs.
    """

    def __init__(
        self,
        score: Callable[..., Any],
        arguments: Callable[[Call], tuple[Any, ...]],
        keep: Callable[[Sequence[Call], Sequence[Any]], None],
        jobs: int,
        batch_size: int | None,
        retry: tuple[type[Exception], ...],
        watching: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.errors: dict[int, list[Exception]] = {}
        """The latest few exceptions of each arm."""
        self._score = score
        self._arguments = arguments
        self._keep = keep
        self._jobs = jobs
        self._batch_size = batch_size
        self._retry = retry
        self._watching = watching
        self._failures_in_a_row = 0
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(jobs)

    def close(self) -> None:
        """Wait for the calls that are under way, so that they are kept."""
        self._pool.shutdown()

    def run(self, calls: list[Call]) -> None:
        """Make a round of calls. After an exception or Ctrl-C, no further call starts."""
        size = self._batch_size or 1
        batches = [calls[start : start + size] for start in range(0, len(calls), size)]
        if self._jobs == 1:
            for batch in batches:
                self._evaluate(batch)
            return

        remaining = iter(batches)
        stop = threading.Event()

        def work() -> None:
            for batch in remaining:
                self._evaluate(batch)
                if stop.is_set():
                    return

        workers = []
        try:
            for _ in range(min(self._jobs, len(batches))):
                # Libraries keep the chosen model in context variables, which a thread would lack.
                workers.append(self._pool.submit(copy_context().run, work))
            wait(workers, return_when=FIRST_EXCEPTION)
        finally:
            stop.set()
        for worker in workers:
            worker.result()

    def _evaluate(self, batch: list[Call]) -> None:
        with self._watching():
            outcomes = self._outcomes(batch)
        with self._lock:
            self._keep(batch, outcomes)
            errors = []
            for (arm, _), outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    errors.append(outcome)
                    self.errors[arm] = [*self.errors.get(arm, [])[-FAILURES_TO_STOP:], outcome]
            if len(errors) < len(batch):
                self._failures_in_a_row = 0
                return
            self._failures_in_a_row += 1
            in_a_row = self._failures_in_a_row
        # Calls that are under way together tend to fail together.
        if in_a_row >= FAILURES_TO_STOP + self._jobs - 1:
            errors[-1].add_note(f"score failed {in_a_row} times in a row, so the search stopped.")
            raise errors[-1]
        if isinstance(errors[-1], self._retry):
            time.sleep(min(_FIRST_PAUSE * 2 ** min(in_a_row - 1, 10), _LONGEST_PAUSE))

    def _outcomes(self, batch: list[Call]) -> list[Any]:
        """Return what each call returned, or the exception that it raised."""
        arguments = [self._arguments(call) for call in batch]
        try:
            if self._batch_size is None:
                return [_awaited(self._score(*arguments[0]))]
            # Without items, a batch is a list of arms.
            returned = _awaited(self._score([one if len(one) > 1 else one[0] for one in arguments]))
            if isinstance(returned, Iterator):  # its work, and its errors, are still to come
                returned = list(returned)
        except Exception as error:
            if self._batch_size is None:
                error.add_note(f"This was raised by score({', '.join(map(shown, arguments[0]))}).")
            else:
                error.add_note(
                    f"This was raised by score, on a batch of {len(batch):,} calls. Its one "
                    "argument is a list of (arm, item) pairs, or of arms if there are no items."
                )
            return [error] * len(batch)
        return rewards_of_batch(returned, len(batch), "score returned")


def rewards_of_batch(returned: Any, size: int, who: str) -> list[Any]:
    """Return a batch's rewards as a list. `who` begins a complaint: "score returned"."""
    is_list = isinstance(returned, Iterable) and not isinstance(returned, str | bytes | Mapping)
    if not is_list or getattr(returned, "shape", None) == ():
        raise InputError(
            f"{who} {shown(returned)} for a batch of {size:,} calls. It must be a list with one "
            "reward for each call."
        )
    rewards = list(returned)
    if len(rewards) != size:
        raise InputError(
            f"{who} {len(rewards):,} rewards for a batch of {size:,} calls, so they cannot be "
            "matched. There must be one for each call, in order. Earlier batches are kept."
        )
    return rewards


def _awaited(returned: Any) -> Any:
    if not inspect.isawaitable(returned):
        return returned

    async def result(awaitable: Awaitable[Any]) -> Any:
        return await awaitable

    return asyncio.run_coroutine_threadsafe(result(returned), _event_loop(os.getpid())).result()


_starting_loop = threading.Lock()


def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    with _starting_loop:
        return _started_loop(process)


@cache
def _started_loop(process: int) -> asyncio.AbstractEventLoop:
    """Return the loop on which a process runs every coroutine of `score`.

    It has a thread of its own, since a notebook's loop is busy with the caller. It lasts, since a
    client or a semaphore that has been used on one loop fails on another.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="bestarm-async", daemon=True).start()
    return loop
