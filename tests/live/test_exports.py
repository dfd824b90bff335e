"""Exports as analysts have them: by days, overlapping, restated, cumulative or mis-scaled."""

import numpy as np
import pandas as pd
import pytest
from live.helpers import COUNTS, LOG, day, log, march

from bestarm_gym import Experiment, InputError
from bestarm_gym.live import days

# B is ahead on both days, but A has the higher overall rate.
GOOD_DAY = day(A=(2700, 9000), B=(320, 1000))
BAD_DAY = day(A=(100, 1000), B=(1080, 9000))
THIRD_DAY = day(A=(300, 999), B=(305, 998))


@pytest.fixture
def test(path):
    return Experiment(path, ["A", "B"])


def test_a_table_with_dates_is_split_by_its_days(test):
    assert test.tell(march(GOOD_DAY, BAD_DAY), **COUNTS).leader == "B"
    assert test.history()["batch"].tolist() == ["2026-03-01"] * 2 + ["2026-03-02"] * 2
    assert len(test.undo()) == 4
    assert test.tell(march(GOOD_DAY, BAD_DAY), batch=False, **COUNTS).leader == "A"


def test_a_log_with_times_is_split_by_its_days(test):
    times = pd.Timestamp("2026-03-01") + pd.to_timedelta(np.arange(8) * 6, "h")
    test.tell(
        log(A=[1, 0, 0, 0], B=[0, 1, 1, 1]).iloc[[0, 4, 1, 5, 2, 6, 3, 7]].assign(at=times), **LOG
    )
    assert test.history()["pulls"].tolist() == [2, 2, 2, 2]


def test_results_are_joined_by_their_batchs_name_in_whatever_order_they_come(tmp_path):
    week = march(*(day(A=(10 + n, 1000), B=(100 - n, 1000)) for n in range(5)))
    whole = Experiment(tmp_path / "whole", ["A", "B"]).tell(week, **COUNTS)
    assert (whole.answer, whole.certain) == ("B", True)
    parts = Experiment(tmp_path / "parts", ["A", "B"])
    for row in np.random.default_rng(0).permutation(len(week)):
        status = parts.tell(week.iloc[[row]], **COUNTS)
    assert (status.answer, status.certain) == ("B", True)
    assert "at δ = 0.1 " in status.verdict  # it was looked at in many revisions
    figures = ["arm", "state", "pulls", "mean"]
    pd.testing.assert_frame_equal(status.table[figures], whole.table[figures])


def test_tables_that_name_no_batch_are_never_joined(test):
    test.tell(day(A=(900, 1000)), **COUNTS)
    status = test.tell(day(B=(100, 1000)), **COUNTS)
    assert status.leader is None and "No batch holds two arms" in status.verdict
    assert test.tell(day(A=(800, 1000)), batch_name="2026 / 10", **COUNTS).waiting == ("B",)
    assert test.tell(day(B=(200, 1000)).assign(w="2026 / 10"), batch="w", **COUNTS).answer == "A"


def test_an_export_that_overlaps_adds_only_its_new_days(test):
    test.tell(march(GOOD_DAY, BAD_DAY), **COUNTS)
    assert test.tell(march(BAD_DAY, THIRD_DAY, first=2), **COUNTS).pulls == 21_997
    with pytest.raises(InputError, match="told already"):
        test.tell(march(THIRD_DAY, first=3), **COUNTS)
    assert test.undo()["batch"].tolist() == ["2026-03-03"] * 2


@pytest.mark.parametrize(("first", "second"), [(False, False), (False, None), (None, False)])
def test_an_overlap_that_has_no_names_to_go_by_is_refused(test, first, second):
    test.tell(march(GOOD_DAY, THIRD_DAY), batch=first, **COUNTS)
    test.ask()
    with pytest.raises(InputError, match="told already, as number 1"):
        test.tell(march(GOOD_DAY, BAD_DAY), batch=second, **COUNTS)


def test_a_day_with_other_figures_is_a_correction_or_an_addition_as_the_user_says(test):
    test.tell(march(day(A=(1, 9), B=(2, 9))), **COUNTS)
    with pytest.raises(InputError, match="'B' in the batch '2026-03-01' were told already"):
        test.tell(march(day(B=(3, 11))), **COUNTS)
    assert test.tell(march(day(B=(3, 11))), replace=True, **COUNTS).pulls == 20
    assert test.history()["pulls"].tolist() == [9, 11]
    assert test.tell(march(day(B=(3, 11))), again=True, **COUNTS).pulls == 31
    test.undo()
    test.undo()
    assert test.status().pulls == 18


@pytest.mark.parametrize(
    "saved",
    ["3/2/2026", "02/03/2026", "2-Mar-26", "2026-03-02 00:00:00", "2.3.2026", "2-Mar", "46083"],
)
def test_a_restated_day_is_known_again_after_a_spreadsheet_rewrote_its_date(test, saved):
    test.tell(day(A=(10, 90), B=(20, 90)).assign(date="2026-03-02"), **COUNTS)
    with pytest.raises(InputError, match="told already"):
        test.tell(day(A=(11, 93), B=(20, 91)).assign(date=saved), batch="date", **COUNTS)


@pytest.mark.parametrize(
    "names",
    [
        ["1/30/2026", "1/31/2026", "2/1/2026", "2/2/2026"],
        ["9/2/2026", "1/3/2026", "2/3/2026", "13/3/2026"],
    ],
)
def test_dates_are_ordered_whichever_way_round_they_are_written(names):
    names = [days.standard_name(name) for name in names]
    assert days.in_order_of_time(names[::-1]) == names


def test_a_day_under_another_name_is_refused_if_chance_cannot_explain_it(test):
    figures = day(A=(2700, 9000), B=(2800, 9000))
    test.tell(figures, batch_name="mon", **COUNTS)
    with pytest.raises(InputError, match="told already, as number 1"):
        test.tell(figures, batch_name="Monday", **COUNTS)


def test_rows_that_stand_twice_in_one_table_are_refused(test):
    with pytest.raises(InputError, match="stands 7 times"):
        test.tell(pd.concat([GOOD_DAY] * 7), **COUNTS)
    with pytest.raises(InputError, match="Row 3 has the arm and the date of an earlier row"):
        test.tell(pd.concat([march(GOOD_DAY), march(GOOD_DAY.assign(visits=9001))]), **COUNTS)
    visitors = log(A=[1, 0], B=[0, 0]).assign(visitor_id=range(4))
    with pytest.raises(InputError, match="repeats an earlier row"):
        test.tell(pd.concat([visitors] * 2), **LOG)


DAILY = [day(A=(10, 500), B=(14, 510)), day(A=(0, 490), B=(9, 480)), day(A=(12, 505), B=(7, 530))]
TOTALS = [sum(one.set_index("page") for one in DAILY[: n + 1]).reset_index() for n in range(3)]


@pytest.mark.parametrize("form", ["a day a table", "no dates", "all days so far"])
def test_running_totals_are_refused_and_then_give_the_same_as_the_days_themselves(tmp_path, form):
    tables = {
        "a day a table": [march(total, first=n + 1) for n, total in enumerate(TOTALS)],
        "no dates": TOTALS,
        "all days so far": [march(*TOTALS[: n + 1]).iloc[::-1] for n in range(3)],
    }[form]
    experiment = Experiment(tmp_path / "totals", ["A", "B"])
    experiment.tell(tables[0], **COUNTS)
    with pytest.raises(InputError, match="cumulative=True"):
        experiment.tell(tables[1], **COUNTS)
    experiment.tell(tables[1], cumulative=True, **COUNTS)
    status = experiment.tell(tables[2], **COUNTS)
    clean = Experiment(tmp_path / "days", ["A", "B"]).tell(march(*DAILY), **COUNTS)
    pd.testing.assert_frame_equal(status.table, clean.table)
    with pytest.raises(InputError, match="cumulative=False"):
        experiment.tell(march(day(A=(1, 300), B=(2, 300)), first=4), **COUNTS)


def test_batches_that_really_grow_are_taken_if_they_were_planned_or_the_user_says_so(test):
    test.tell(day(A=(10, 100), B=(11, 100)), **COUNTS)
    test.ask(600)
    test.tell(day(A=(31, 300), B=(29, 300)), **COUNTS)
    with pytest.raises(InputError, match="running totals"):
        test.tell(day(A=(90, 900), B=(92, 900)), **COUNTS)
    test.tell(day(A=(90, 900), B=(92, 900)), cumulative=False, **COUNTS)
    assert test.tell(day(A=(270, 2700), B=(260, 2700)), **COUNTS).pulls == 8000


# One lucky lead, which is far from certain once, but would be if it counted again each day.
LATE_TOTALS = [
    day(A=(1000 + 100 * n, 10_000 + 1000 * n), B=(1100 + 100 * n, 10_000 + 1000 * n))
    for n in range(6)
]


def test_running_totals_that_are_first_told_late_claim_nothing(test):
    test.tell(LATE_TOTALS[0], **COUNTS)
    with pytest.raises(InputError, match="cumulative=True"):
        for totals in LATE_TOTALS[1:]:
            status = test.tell(totals, **COUNTS)
            assert status.answer is None and "running totals" in status.verdict
            assert status.table["low"].isna().all() and "out" not in set(status.table["state"])
    assert test.tell(totals, cumulative=False, **COUNTS).certain


@pytest.mark.parametrize("order", [1, -1])
def test_running_totals_in_rows_without_dates_are_not_added_up(test, order):
    with pytest.raises(InputError, match="cumulative=True"):
        test.tell(pd.concat(LATE_TOTALS[::order]), **COUNTS)


@pytest.mark.parametrize(
    "restated",
    [
        day(A=(1099, 12_000), B=(1300, 12_000)),  # a refund
        day(A=(1050, 10_500), B=(1150, 10_500)),  # robots taken out
        day(A=(1101, 11_000), B=(1300, 12_000)),  # a late sale, while the arm was paused
    ],
)
def test_running_totals_are_still_doubted_after_a_correction(test, restated):
    with pytest.raises(InputError, match="cumulative=True"):
        for totals in [*LATE_TOTALS[:2], restated, *LATE_TOTALS[3:]]:
            assert not test.tell(totals, **COUNTS).certain


def test_a_change_to_running_totals_is_seen_though_a_sale_was_refunded(test):
    test.tell(march(*DAILY), **COUNTS)
    with pytest.raises(InputError, match="cumulative=True"):
        test.tell(march(day(A=(21, 2000), B=(40, 2000)), first=4), **COUNTS)


@pytest.mark.parametrize(
    ("column", "names"),
    [("month", ["March", "April"]), ("ISO week", ["2026-W09", "2026-W10"]), ("plate", [1, 2])],
)
def test_months_and_plates_are_not_pooled(test, column, names):
    """B is ahead in both batches, but A had most of its visitors in the good one."""
    poor = day(A=(100, 10_000), B=(1800, 90_000)).assign(**{column: names[0]})
    good = day(A=(9000, 90_000), B=(1200, 10_000)).assign(**{column: names[1]})
    assert test.tell(pd.concat([poor, good]), **COUNTS).answer == "B"


def test_running_totals_by_the_hour_are_not_added_up_into_a_day(test):
    hours = pd.concat(one.assign(at=f"2026-03-01 1{n}:00") for n, one in enumerate(LATE_TOTALS))
    with pytest.raises(InputError, match="cumulative=True"):
        test.tell(hours, **COUNTS)
    with pytest.raises(InputError, match="batch=COLUMN"):
        test.tell(hours, cumulative=True, **COUNTS)
    assert test.tell(hours, cumulative=True, batch="at", **COUNTS).pulls == 30_000


def test_traffic_that_rises_for_part_of_a_week_is_taken(test):
    for visits in (6000, 7500, 10_000, 13_000, 9000, 8000):
        status = test.tell(day(A=(visits // 10, visits), B=(visits // 10 + 1, visits)), **COUNTS)
    assert status.pulls == 107_000 and status.table["low"].notna().all()


@pytest.mark.parametrize("novel_day", [0, 6, 13])
def test_certainty_is_withdrawn_when_the_winner_changes_from_day_to_day(test, novel_day):
    fortnight = [day(A=(1000 + n, 20_000), B=(800 + n, 20_000)) for n in range(14)]
    fortnight[novel_day] = day(A=(1000, 20_000), B=(1300, 20_000))
    status = test.tell(march(*fortnight), **COUNTS)
    assert (status.answer, status.certain) == ("A", False)
    assert "'B' did clearly better than 'A' for a time" in status.verdict


def test_later_results_take_a_verdict_back(test):
    assert test.tell(march(day(A=(100, 1000), B=(200, 1000))), **COUNTS).certain
    status = test.tell(march(day(A=(205, 1000), B=(100, 1000)), first=2), **COUNTS)
    assert not status.certain and "contradict" in status.verdict and test.ask()


def means(mean, sd):
    return pd.DataFrame({"page": ["A", "B"], "m": mean, "sd": sd, "n": 2000})


MEANS = {"arm": "page", "mean": "m", "sd": "sd", "trials": "n"}


@pytest.mark.parametrize(
    ("scale", "table", "columns", "message"),
    [
        ({}, means(0.6, 6.0), MEANS, "which no rewards from 0 to 1 have"),
        ({"bounds": (0, 1)}, means(0.6, 6.0), MEANS, "which no rewards from 0 to 1 have"),
        ({}, log(A=[50, 0], B=[0, 1]), LOG, "Bounds are assumed only"),
        ({"sigma": 1}, means(100, 1.2), MEANS, "refutes sigma=1"),
        ({"bounds": (0, 500)}, day(A=(4000, 9000), B=(5000, 9000)), COUNTS, "give it as mean="),
    ],
)
def test_results_that_refute_the_scale_are_refused(path, scale, table, columns, message):
    experiment = Experiment(path, ["A", "B"], **scale)
    with pytest.raises(InputError, match=message):
        experiment.tell(table, **columns)
    assert experiment.status().pulls == 0


@pytest.mark.parametrize("columns", [MEANS, {**MEANS, "sd": None}])
def test_bounds_that_nobody_stated_give_no_certainty_unless_rewards_are_0_or_1(test, path, columns):
    status = test.tell(means([0.3, 0.6], 0.1), **columns)
    assert not status.certain and "Bounds are assumed only" in status.verdict
    assert Experiment(path, bounds=(0, 1)).status().certain


def test_a_gap_that_may_be_only_rounding_is_refused(test):
    rates = {"arm": "page", "mean": "m", "trials": "n", "noise": "bernoulli"}
    with pytest.raises(InputError, match="only by rounding"):
        test.tell(means([0.01, 0.02], 0).assign(n=50_000), **rates)
    assert not test.tell(means([0.0149, 0.0151], 0).assign(n=50_000), **rates).certain


def test_a_true_sigma_is_accepted_and_a_refuted_one_can_be_raised(path):
    rng = np.random.default_rng(0)
    experiment = Experiment(path, ["A", "B"], sigma=1)
    for _ in range(10):
        experiment.tell(log(A=rng.normal(size=5), B=rng.normal(size=5)), **LOG)
    assert Experiment(path, sigma=20).tell(means(0, 20), **MEANS).pulls == 4100
    with pytest.raises(InputError, match="other sigma"):
        Experiment(path, sigma=2)


def test_a_huge_bound_does_not_round_the_rewards_away_when_minimising(path):
    experiment = Experiment(path, ["A", "B"], bounds=(0, 1e30), sigma=1, minimize=True, epsilon=0.1)
    assert experiment.tell(means([50, 20], 1), **MEANS).answer == "B"
