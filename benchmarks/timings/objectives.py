"""The time of a pull on vector rewards, against a loop that only draws and adds up one number."""

import tomllib
from functools import partial

from common import cells
from common.clocks import least_seconds
from common.floor import Floor

from bestarm_gym import evaluate
from bestarm_gym.studies.definitions import SUITES


def measure(run):
    vaccines = tomllib.loads(SUITES["pareto-v0"].read_text("utf-8"))["environments"][0]
    arguments = {key: vaccines[key] for key in ("means", "covariance", "question")}
    floor = Floor(("alpha", {"n_arms": len(vaccines["means"])}), run.size(2 * 10**7, 100))
    for threshold in ("proven", "heuristic"):
        play = partial(
            evaluate,
            "ape",
            "custom",
            arguments,
            agent_kwargs={"threshold": threshold},
            episodes=run.size(20, 1),
            jobs=1,
        )
        pulls = play().to_frame()["pulls"].sum()
        ours, least = least_seconds(play, floor, rounds=run.size(3, 1)) / [pulls, floor.pulls]
        yield {
            "ape on 20 arms and 3 objectives": threshold,
            "A pull": cells.duration(ours),
            "The floor": cells.duration(least),
            "Ratio": cells.times(ours / least),
        }
