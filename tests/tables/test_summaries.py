"""A table as one batch of a live experiment."""

import numpy as np
import pandas as pd
import pytest

from bestarm_gym import InputError
from bestarm_gym.tables import summarise

LOG = pd.DataFrame({"arm": [*"babbab"], "reward": [2, 5, 2, -1, 0.5, 7], "day": [1, 1, 1, 2, 2, 2]})
DAILY = LOG.groupby(["day", "arm"], sort=False).reward.agg(["mean", "std", "size"]).reset_index()
COUNTS = {"arm": "v", "successes": "s", "trials": "n"}


@pytest.fixture
def summary_of(tmp_path):
    def read(text, **arguments):
        (path := tmp_path / "day.csv").write_text(text)
        return summarise(path, **arguments)

    return read


@pytest.mark.parametrize(
    ("frame", "arguments"),
    [
        (LOG, {"arm": "arm", "reward": "reward"}),
        (pd.DataFrame({"b": [2, 2, -1, 7], "a": [5, 0.5, None, None]}), {"layout": "columns"}),
        (DAILY, {"arm": "arm", "mean": "mean", "sd": "std", "trials": "size"}),
    ],
)
def test_each_layout_agrees_with_pandas(frame, arguments):
    found, arms = summarise(frame, **arguments), LOG.groupby("arm", sort=False).reward
    assert (found.labels, found.counts.tolist(), found.missing) == (("b", "a"), [4, 2], 0)
    assert found.means == pytest.approx(arms.mean().tolist())
    assert found.variances == pytest.approx(arms.var().tolist())
    if "mean" not in arguments:
        assert (found.least.tolist(), found.greatest.tolist()) == ([-1, 0.5], [7, 5])


def test_one_arm_is_enough_and_arms_with_no_trials_are_left_out(summary_of):
    found = summary_of("v,s,n\nA,1,4\nB,0,0\nC,,0\nA,2,6\n", **COUNTS)
    assert (found.labels, found.counts.tolist(), found.means.tolist()) == (("A",), [10], [0.3])
    assert (found.variances[0], found.missing) == (pytest.approx(0.21 * 10 / 9), 0)
    assert summary_of("v,s,n\nB,0,0\n", **COUNTS).labels == ()


def test_a_mean_alone_has_no_variance_unless_it_is_a_rate(summary_of):
    text, columns = "v,m,n\nA,0.25,4\nB,1,1\n", {"arm": "v", "mean": "m", "trials": "n"}
    np.testing.assert_array_equal(summary_of(text, **columns).variances, [np.nan, 0])
    assert summary_of(text, **columns, noise="bernoulli").variances.tolist() == [0.25, 0]


@pytest.mark.parametrize(
    ("text", "arguments", "missing"),
    [
        ("v,r\nA,1\nA,nan\nB,\n\n", {"arm": "v", "reward": "r"}, (2, "Row 3, column 'r'")),
        ("v,s,n\nA,1,2\nB,,2\nC,1,\n", COUNTS, (2, "Row 3, column 's'")),
        ("A,B\n1,2\nNA,3\n4,\n5,\n", {"layout": "columns"}, (1, "Arm 'A', row 3")),
        (
            "v,m,n\nA,1,2\nB,NaN,2\nC,,0\n",
            {"arm": "v", "mean": "m", "trials": "n"},
            (1, "Row 3, column 'm'"),
        ),
    ],
)
def test_missing_rewards_are_counted(summary_of, text, arguments, missing):
    found = summary_of(text, **arguments)
    assert (found.missing, found.first_missing) == missing


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"arm": "v", "mean": "s"}, "needs trials="),
        ({"arm": "v", "mean": "n", "trials": "x"}, "day.csv: Row 2, column 'x'.*whole number"),
        (COUNTS | {"minimize": True}, "Unknown argument"),
        (COUNTS, "more than the trials"),
    ],
)
def test_refusals(summary_of, arguments, message):
    with pytest.raises(InputError, match=message):
        summary_of("v,s,n,x\nA,3,2,0.5\n", **arguments)


@pytest.mark.parametrize(
    ("frame", "arguments"),
    [
        (LOG, {"arm": "arm", "reward": "reward"}),
        (DAILY, {"arm": "arm", "mean": "mean", "sd": "std", "trials": "size"}),
        (
            pd.DataFrame({"day": [1, 1, 2, 2], "b": [2, 2, -1, 7], "a": [5, None, 0.5, None]}),
            {"layout": "columns"},
        ),
        (
            pd.DataFrame(
                {
                    "day": [1, 1, 2, 2],
                    "arm": [*"baba"],
                    "x": [2, 5, -1, 0.5],
                    "y": [2, None, 7, None],
                }
            ),
            {"layout": "rows", "arm": "arm"},
        ),
    ],
)
@pytest.mark.parametrize("batch", [True, "day"])
def test_each_layout_is_split_into_batches(frame, arguments, batch):
    found = summarise(frame, **arguments, batch=batch)
    entries = zip(found.batches, found.labels, found.counts, found.means, strict=True)
    assert set(entries) == {
        ("1", "b", 2, 2),
        ("1", "a", 1, 5),
        ("2", "b", 2, 3),
        ("2", "a", 1, 0.5),
    }
    assert found.batch_column == "day"


def test_a_batchs_name_is_kept_apart_from_the_arms(summary_of):
    text = "w,v,s,n\nMar 2 / Mar 8,A / x,1,4\nMar 2 / Mar 8,A / x,2,4\nMar 9,B,0,5\n"
    found = summary_of(text, **COUNTS, batch="w")
    assert (found.batches, found.labels) == (("Mar 2 / Mar 8", "Mar 9"), ("A / x", "B"))
    assert found.rows == (("A / x", 4, 0.25), ("A / x", 4, 0.5), ("B", 5, 0))
    assert found.row_batches == ("Mar 2 / Mar 8", "Mar 2 / Mar 8", "Mar 9")


ISO = ("2026-03-08", "2026-03-09")
TIMES = pd.to_datetime(["2026-03-08 00:00", "2026-03-08 23:30", "2026-03-09 01:00"])
SECONDS = [int(time.timestamp()) for time in TIMES]


@pytest.mark.parametrize(
    ("name", "cells", "days"),
    [
        ("when", TIMES, ISO),
        ("when", TIMES.tz_localize("Asia/Tokyo"), ISO),
        ("when", TIMES.date, ISO),
        ("when", TIMES.strftime("%Y-%m-%dT%H:%M:%SZ"), ISO),
        ("when", TIMES.strftime("%m/%d/%Y %I:%M %p"), ("03/08/2026", "03/09/2026")),
        ("when", TIMES.strftime("%d.%m.%y"), ("08.03.26", "09.03.26")),
        ("when", TIMES.strftime("%a, %b %d, %Y"), ("Sun, Mar 08, 2026", "Mon, Mar 09, 2026")),
        ("created_at", SECONDS, ISO),
        ("timestamp", [1000.0 * seconds for seconds in SECONDS], ISO),
        ("event_timestamp", [10**6 * seconds for seconds in SECONDS], ISO),
        ("Date", [20260308, 20260308, 20260309], ("20260308", "20260309")),
        ("ds", [20260308, 20260308, 20260309], ("20260308", "20260309")),
        ("period", TIMES.strftime("%d-%b"), ("08-Mar", "09-Mar")),
        ("when", TIMES.strftime("%a %b %d %H:%M:%S UTC %Y"), ("Sun Mar 08", "Mon Mar 09")),
        ("when", TIMES.strftime("%d/%b/%Y:%H:%M:%S"), ("08/Mar/2026", "09/Mar/2026")),
        ("Nth day", [0, 0, 1], ("0", "1")),
        ("campaign", ["Decoy 2", "May 5 sale", "Promo May 5"], (None,)),
        ("when", TIMES.strftime("%Y-%m-%dT%H:%M:%S+01:00"), ISO),
        ("timestamp", [46089, 46089.98, 46090.04], ("46089", "46090")),
        ("time", [46089, 46089.98, 46090.04], (None,)),
        ("time", [0.5, 12, 3], (None,)),
        ("user", SECONDS, (None,)),
        ("version", ["1.2.10", "1.2.10", "1.3.11"], (None,)),
    ],
)
def test_a_column_of_dates_or_times_names_the_batches(name, cells, days):
    frame = pd.DataFrame({name: cells, "v": "A", "r": [1, 2, 6]})
    assert summarise(frame, arm="v", reward="r", batch=True).batches == days
    assert summarise(frame, arm="v", reward="r").batches == (None,)


def test_columns_of_dates_that_disagree_are_asked_about():
    frame = pd.DataFrame({"seen": TIMES, "date": TIMES.date, "v": "A", "r": [1, 2, 6]})
    assert summarise(frame, arm="v", reward="r", batch=True).batches == ISO
    with pytest.raises(InputError, match=r"'seen', 'date'.*batch=seen.*batch=false"):
        summarise(frame.assign(date=ISO[0]), arm="v", reward="r", batch=True)


def test_a_row_with_no_batch_is_refused(summary_of):
    with pytest.raises(InputError, match="Row 3, column 'day' is empty"):
        summary_of("day,v,s,n\n1,A,1,4\n,B,2,4\n", **COUNTS, batch=True)


@pytest.mark.parametrize(
    ("text", "repeat"),
    [
        ("id,v,r\n1,A,0\n2,A,0\n1,A,1\n2,A,0\n", "Row 5 repeats"),
        (",id,v,r\n0,1,A,0\n1,1,A,0\n", "Row 3 repeats"),
        ("user_pseudo_id,v,r\n1,A,0\n2,A,0\n1,A,1\n", "Row 4 has the arm and the visitor"),
        ("user_id,v,r\n1,A,0\n1,B,0\n", None),
        ("user_id,v,r\n,A,0\n,A,0\n1,A,0\n", None),
        ("country,v,r\nDE,A,0\nDE,A,0\n", None),
    ],
)
def test_a_log_repeats_itself_only_where_rows_have_ids(summary_of, text, repeat):
    found = summary_of(text, arm="v", reward="r").repeat
    assert found.startswith(repeat) if repeat else found is None


@pytest.mark.parametrize(
    ("second_row", "batch", "is_repeat"),
    [("1,m,A,6,95", True, True), ("1,t,A,6,95", True, False), ("1,m,A,6,95", "day", False)],
)
def test_an_arms_day_stands_twice_if_nothing_tells_the_rows_apart(
    summary_of, second_row, batch, is_repeat
):
    found = summary_of(f"day,device,v,s,n\n1,m,A,5,90\n{second_row}\n", **COUNTS, batch=batch)
    assert bool(found.repeat) == is_repeat


@pytest.mark.parametrize("name", ["sem", "Std. Error", "yield_se"])
def test_a_standard_error_is_not_taken_for_the_spread_of_one_pull(summary_of, name):
    with pytest.raises(InputError, match="standard error of a mean"):
        summary_of(f"v,m,{name},n\nA,5,0.1,400\n", arm="v", mean="m", sd=name, trials="n")
