"""Real experiments: what they cost, and how often they err."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product
from unittest import mock

import numpy as np
import pandas as pd
from common.cells import mean, times
from common.run import Run

from bestarm_gym import find_best
from bestarm_gym.display.numbers import percent
from bestarm_gym.live.batch_test import BatchTest
from bestarm_gym.live.config import make_config
from bestarm_gym.live.evaluator import Evaluator
from bestarm_gym.live.statistics import Batches
from bestarm_gym.scores.intervals import binomial_interval

SEED = 2013  # the constants were tuned on other seeds
RATES = np.array([0.01, 0.009, 0.0095, 0.0105, 0.012, 0.0098, 0.0102, 0.0085])
Row = dict[str, str]


def clicks(rng: np.random.Generator, day: int, counts: np.ndarray, rates: np.ndarray) -> list:
    """Return a day's rows for `Batches`."""
    means = rng.binomial(counts, rates) / np.maximum(counts, 1)
    figures = zip(counts, means, counts * means * (1 - means), strict=True)
    return [(arm, day, *row) for arm, row in enumerate(figures) if row[0]]


def daily_test(
    rng: np.random.Generator,
    rates: np.ndarray = RATES,
    arriving: float = 1,
    late: int = 0,
    swing: float = 0,
    epsilon: float = 0,
) -> tuple[int, int, bool]:
    """Return the visitors, the days, and whether the answer is wrong.

    This is `Experiment` without the reading of tables, which would be most of the time.
    """
    config = make_config(arms=list(map(str, range(len(rates)))), epsilon=epsilon)
    rows: list = []
    for day in count():
        test = BatchTest(config, Batches.from_rows(row for row in rows if row[1] < day - late))
        if test.is_over:
            break
        counts = rng.binomial(test.plan(40_000), arriving)
        rows += clicks(rng, day, counts, rates * (1 + swing * np.sin(2 * np.pi * day / 7)))
    return sum(row[2] for row in rows), day, bool(rates[test.chosen[0]] < rates.max() - epsilon)


def days(run: Run) -> Iterator[Row]:
    cases = {
        "All results arrive on the day": (1000, {}),
        "A tenth of the results arrive (only those are counted)": (100, {"arriving": 0.1}),
        "Results are a day late": (300, {"late": 1}),
        "All rates swing by ±40% over the week": (300, {"swing": 0.4}),
        "2 arms, 1.2% and 1%, ε = 0.00199": (1000, {"rates": RATES[[0, 4]], "epsilon": 0.00199}),
    }
    for name, (full_runs, case) in cases.items():
        rng = np.random.default_rng(SEED)
        runs = run.size(full_runs)
        visitors, lengths, wrong = np.transpose([daily_test(rng, **case) for _ in range(runs)])
        yield {
            "Case": name,
            "Runs": f"{runs:,}",
            "Mean visitors": mean(visitors),
            "Mean days": f"{lengths.mean():.1f}",
            "Errors": str(wrong.sum()),
            "At most": f"{binomial_interval(int(wrong.sum()), runs)[1]:.1%}",
        }


def trap(
    rng: np.random.Generator, question: dict, right: list[int], shuffled: bool = False
) -> bool:
    """Return whether any look at 3 arms is certain and wrong.

    The right arms lead by a hair, rates swing from day to day, and arm 2 gets most of its visitors
    on good days. Batches double, so that six looks span a long test.
    """
    config = make_config(arms=["0", "1", "2"], delta=0.3, **question)
    gaps = 1e-6 * np.isin(range(3), right) + config.margin * (np.arange(3) != config.control)
    gaps -= config.epsilon * ~np.isin(range(3), right)
    told = []
    for day in range(6):
        counts = np.array([[1, 1, 3], [3, 2, 1]][day % 2]) * 10 * 2**day
        told.append(clicks(rng, day, counts, gaps + (0.7, 0.2)[day % 2]))
    order = rng.permutation(6) if shuffled else range(6)
    rows: list = []
    for day in order:
        rows += told[day]
        test = BatchTest(config, Batches.from_rows(rows))
        if test.is_over and sorted(test.chosen) != right:
            return True
    return False


def traps(run: Run) -> Iterator[Row]:
    cases = {
        "The best, with ε = 0.1": ({"epsilon": 0.1}, [0]),
        "The same, with the days told in a random order": ({"epsilon": 0.1}, [0], True),
        "The top 2, with ε = 0.1": ({"k": 2, "epsilon": 0.1}, [0, 1]),
        "A control, with a margin of 0.05": ({"control": 1, "margin": 0.05}, [0]),
    }
    runs = run.size(20_000)
    for name, case in cases.items():
        rng = np.random.default_rng(SEED)
        wrong = sum(trap(rng, *case) for _ in range(runs))
        yield {"Trap, at δ = 0.3": name, "Runs": f"{runs:,}", "Wrong": f"{wrong / runs:.2%}"}


def prompts(run: Run) -> np.ndarray:
    calls = pd.read_csv(run.real_table("flan_t5_small_prompts.csv"))
    scores = calls.pivot(index="prompt", columns="tweet", values="correct").to_numpy(float)
    return scores[:, : run.size(400, 20)]


def rounds_of_64(scores: np.ndarray, seed: int) -> tuple[int, int]:
    """Return the calls, and how often the search waited for all that it had asked for."""

    def score(pairs: list[tuple[int, int]]) -> list[float]:
        return [scores.item(pair) for pair in pairs]

    with mock.patch.object(Evaluator, "run", autospec=True, side_effect=Evaluator.run) as run:
        found = find_best(score, *map(range, scores.shape), batch_size=64, seed=seed)
    return found.pulls, run.call_count


def batches(run: Run) -> Iterator[Row]:
    flan = prompts(run)
    calls, rounds = np.transpose([rounds_of_64(flan, SEED + n) for n in range(run.size(200))])
    yield {
        "Search": "The best prompt, in batches of 64",
        "Share of all calls": mean(calls / flan.size, percent),
        "Rounds": mean(rounds),
    }


def waiting(run: Run) -> Iterator[Row]:
    """This is the time on the clock, since the calls wait and do no work."""
    scores = prompts(run)
    arms, questions = map(range, scores.shape)

    def score(arm: int, question: int) -> float:
        time.sleep(run.size(0.2, 0))
        return scores[arm, question]

    start = time.perf_counter()
    with ThreadPoolExecutor(64) as pool:
        list(pool.map(lambda pair: score(*pair), product(arms, questions)))
    everything = time.perf_counter() - start

    seconds = []
    for order in range(run.size(10)):
        start = time.perf_counter()
        find_best(score, arms, questions, jobs=64, seed=SEED + order)
        seconds.append(time.perf_counter() - start)
    yield {
        "Seconds to try everything": f"{everything:.1f}",
        "Seconds to search": mean(seconds),
        "Ratio": times(np.mean(seconds) / everything),
        "In the worst of 10 orders": times(max(seconds) / everything),
    }


TABLES = {"days": days, "traps": traps, "batches": batches, "waiting": waiting}
