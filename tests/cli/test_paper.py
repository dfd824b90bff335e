import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bestarm_gym.episodes.arguments import make_task
from bestarm_gym.paper import experiments, growth

NAMES = ["configurations", "scaling", "headline", "exponents", "crossovers", "adversarial"]
NAMES += ["prism-errors", "uniform-errors"]


def test_the_quick_form_writes_every_figure_and_table(bestarm, tmp_path):
    status, out, _ = bestarm("paper --quick --jobs 1 --out", tmp_path / "new")
    files = {f"{name}.{kind}" for name in NAMES for kind in ("csv", "png", "svg")}
    assert (status, len(out.splitlines())) == (0, len(files))
    assert {path.name for path in (tmp_path / "new").iterdir()} == files

    pulls = pd.read_csv(tmp_path / "new/scaling.csv").set_index(["alpha", "n_arms", "agent"])
    sparse = pulls.mean_pulls[0, 1000]
    assert sparse["lower bound"] == pytest.approx((1 + 999**0.5) ** 2 / 2 * 0.8 * math.log(9))
    assert sparse["best non-adaptive"] == 6000
    assert sparse["uniform"] == 1000 * math.ceil(math.log(9990))
    assert "top-two" not in pulls.mean_pulls[1, 1000]  # millions of single pulls
    assert 1 < pulls.mean_pulls[0, 100, "top-two"] / pulls.mean_pulls[0, 100, "lower bound"] < 40
    errors = pd.read_csv(tmp_path / "new/uniform-errors.csv")
    deviations = np.sqrt(errors.exact_error * (1 - errors.exact_error) / errors.episodes)
    assert (
        abs(errors.error_rate - errors.exact_error) < 4 * deviations + 1 / errors.episodes
    ).all()


def test_a_file_in_place_of_the_folder_is_refused(bestarm, tmp_path):
    (tmp_path / "taken").write_text("mine")
    assert bestarm("paper --out", tmp_path / "taken")[0] == 2
    assert (tmp_path / "taken").read_text() == "mine"


def test_counts_from_the_formula():
    task = make_task("alpha", {"n_arms": 1001, "epsilon": 0.1, "delta": 0.05})
    assert experiments.fixed_schedule_pulls("median-elimination", task) == 292_878_479
    huge = make_task("alpha", {"n_arms": 10**6 + 1, "alpha": 1})
    assert experiments.fixed_schedule_pulls("uniform", huge) == pytest.approx(
        1e18 * math.log(1e7), rel=1e-5
    )


def test_exponents_and_crossovers_of_known_curves():
    sizes = np.array([10, 100, 1000, 10**4, 10**5])
    wobble = np.array([1, 1.2, 0.9, 1.1, 1])
    curves = {
        "best non-adaptive": sizes**2.0,
        "prism": 500.0 * sizes,
        "conservative-prism": 1e9 * (sizes - 1) ** 1.5 * wobble,
        "median-elimination": 2 * sizes**2.0,
        "sieve": 1.0 * sizes,
    }
    table = pd.concat(
        pd.DataFrame({"alpha": 0.6, "agent": name, "n_arms": sizes, "mean_pulls": pulls})
        for name, pulls in curves.items()
    )
    fits = growth.exponents(table).set_index("agent")
    (slope, _), covariance = np.polyfit(
        np.log(sizes - 1), np.log(curves["conservative-prism"]), 1, cov=True
    )
    interval = stats.t.interval(0.95, 3, slope, covariance[0, 0] ** 0.5)
    assert list(fits.loc["conservative-prism", ["low", "high"]]) == pytest.approx(interval)
    assert list(fits.paper_exponent[["prism", "best non-adaptive"]]) == [1.2, 2.2]
    crossed = growth.crossovers(table).set_index("agent")
    assert crossed.n_arms["prism"] == 500
    assert list(crossed.overtakes[["median-elimination", "sieve"]]) == [
        "not in range",
        "from the start",
    ]
