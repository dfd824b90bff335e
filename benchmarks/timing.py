"""The clocks that the benchmarks share."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds of CPU, those of ended child processes included, and seconds on the clock."""
    cpu, clock = _cpu_time(), time.perf_counter()
    work()
    return _cpu_time() - cpu, time.perf_counter() - clock


def best_of(*timers: Callable[[], Any], rounds: int = 4) -> Any:
    """Each timer's least reading. They take turns, so that a busy moment hits all alike."""
    return np.min([[timer() for timer in timers] for _ in range(rounds)], axis=0)


def least_times(*jobs: Callable[[], object], rounds: int) -> Any:
    """Each job's least CPU time, and then each job's least time on the clock."""
    return best_of(*(partial(timed, job) for job in jobs), rounds=rounds).T


def _cpu_time() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
