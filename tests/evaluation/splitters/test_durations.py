"""`step`, and sizes given as ISO 8601 durations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from tenfold.evaluation.splitters import set_aside
from tenfold.spec.problem import TenfoldError
from tests.evaluation.splitters.support import cv_of, rows_only, splits_of

DAYS = pd.date_range("2023-01-01", "2023-06-28")


def dated(dates):
    dates = np.asarray(dates, "datetime64[us]")
    return replace(rows_only(len(dates), time=dates), dates=np.unique(dates))


def test_step_moves_each_split_on():
    splits = splits_of(rows_only(10), "time_series", n_splits=3, test_size=3, step=1, gap=1)
    assert splits == [(list(range(at - 1)), [at, at + 1, at + 2]) for at in (5, 6, 7)]
    splits = splits_of(rows_only(10), "time_series", n_splits=2, test_size=1, step=4)
    assert [test for _, test in splits] == [[5], [9]]


@pytest.mark.parametrize(
    ("durations", "counts"),
    [
        ({"test_size": "P2W", "gap": "P3D"}, {"test_size": 14, "gap": 3}),
        ({"test_size": 9, "step": "PT48H"}, {"test_size": 9, "step": 2}),
        ({"step": "P7D", "max_train_size": "P28D"}, {"test_size": 7, "max_train_size": 28}),
        ({"min_train_size": 0.5, "gap": "P7D"}, {"min_train_size": 0.5, "gap": 7}),
    ],
)
def test_on_daily_rows_days_are_counts(durations, counts):
    data = dated(np.random.default_rng(0).permutation(DAYS.repeat(2)))
    assert splits_of(data, "time_series", **durations) == splits_of(data, "time_series", **counts)


def test_durations_follow_the_calendar_where_rows_are_missing():
    dates = DAYS[np.random.default_rng(0).random(len(DAYS)) < 0.5].union(DAYS[-1:])
    splits = splits_of(dated(dates), "time_series", test_size="P1M", gap="P10D")
    for month, (train, test) in enumerate(splits, start=1):
        start, stop = pd.Timestamp(2023, month, 28), pd.Timestamp(2023, month + 1, 28)
        assert test == np.flatnonzero((dates > start) & (dates <= stop)).tolist()
        assert train == np.flatnonzero(dates <= start - pd.Timedelta(days=10)).tolist()


@pytest.mark.parametrize("frequency", ["MS", "ME"])
@pytest.mark.parametrize("months", [14, 15, 16])
def test_a_month_is_one_row_of_a_monthly_table(frequency, months):
    data = dated(pd.date_range("2023-01-01", periods=months, freq=frequency))
    by_duration = splits_of(data, "time_series", test_size="P1M", gap="P1M", max_train_size="P6M")
    assert by_duration == splits_of(data, "time_series", test_size=1, gap=1, max_train_size=6)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (rows_only(50), {"gap": "P1D"}, "needs dates"),
        (rows_only(50), {"test_size": 2, "step": 20}, "largest valid value is 11"),
        (dated(DAYS), {"test_size": "P999999999Y"}, "nothing to train on"),
        (dated(DAYS), {"test_size": "PT1H"}, "span without rows"),
        (dated(DAYS), {"test_size": 3, "step": "PT1H"}, "same rows"),
    ],
)
def test_sizes_that_the_dates_cannot_meet(data, options, words):
    with pytest.raises(TenfoldError, match=words):
        splits_of(data, "time_series", **options)


@pytest.mark.parametrize("size", ["28D", "P", "P1DT", "P0D", "P1.5D", "-P1D", "28", 0, 1.5])
def test_a_wrong_size_has_one_message(size):
    with pytest.raises(ValidationError) as raised:
        cv_of("time_series", step=size)
    assert raised.value.error_count() == 1


@pytest.mark.parametrize("gap", [3, "P3D"])
def test_the_gap_comes_before_a_final_test_too(gap):
    data = dated(pd.date_range("2024-01-01", periods=20)[::-1])
    final = set_aside(cv_of("time_series", gap=gap, final_test_size=4), data)
    assert [side.tolist() for side in final.split(0)] == [[*range(7, 20)], [0, 1, 2, 3]]
    with pytest.raises(TenfoldError, match="too few rows before the final test"):
        set_aside(cv_of("time_series", gap=gap, final_test_size=17), data)
