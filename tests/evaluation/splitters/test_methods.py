"""The methods and options that scikit-learn lacks, and real tables."""

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.stats import chisquare
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from harness.tables import rdataset
from tenfold.evaluation.splitters import SplitSize, make_folds, measure, set_aside, settle
from tenfold.evaluation.splitters.predefined import NEVER_TESTED
from tenfold.spec.cv import for_dated_rows
from tests.evaluation.splitters.support import (
    CV_ADAPTER,
    cv_of,
    listed,
    rows_only,
    splits_of,
    target_only,
)


def test_several_test_folds_wrap_round():
    splits = splits_of(rows_only(8), "kfold", n_splits=4, test_folds=2, shuffle=False)
    assert [test for _, test in splits] == [[0, 1, 2, 3], [2, 3, 4, 5], [4, 5, 6, 7], [0, 1, 6, 7]]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "holdout"},
        {"method": "holdout", "shuffle": False},
        {"method": "holdout", "stratify": True},
        {"method": "kfold", "repeats": 2},
        {"method": "stratified_kfold", "test_folds": 2},
        {"method": "shuffle_split", "stratify": True},
        {"method": "leave_one_out"},
        {"method": "leave_p_out", "p": 3, "max_splits": 9},
        {"method": "bootstrap"},
    ],
)
def test_no_subject_is_on_both_sides(options):
    sleep = rdataset("lme4", "sleepstudy")
    subjects = sleep["Subject"].to_numpy()
    data = target_only(sleep["Reaction"], "regression", group=subjects)
    for train, test in splits_of(data, **options):
        assert set(subjects[train]).isdisjoint(subjects[test])
        assert len(test) == 10 * len(set(subjects[test]))


def test_a_bootstrap_draws_whole_groups():
    for train, _ in splits_of(rows_only(12, group=np.arange(12) // 2), "bootstrap"):
        times = np.bincount(train, minlength=12)
        assert times.sum() == 12
        assert times[::2].tolist() == times[1::2].tolist()


def test_an_unshuffled_holdout_takes_the_groups_that_start_last():
    data = rows_only(6, group=list("zzmamb"))
    assert splits_of(data, "holdout", test_size=2, shuffle=False) == [([0, 1, 2, 4], [3, 5])]


def test_shuffled_dates_split_as_the_sorted_table_does():
    dates = rdataset("ggplot2", "economics").sample(frac=1, random_state=0)["date"].to_numpy()
    order = np.argsort(dates)
    expected = [(order[a].tolist(), order[b].tolist()) for a, b in TimeSeriesSplit().split(order)]
    assert splits_of(rows_only(len(dates), time=dates), "time_series") == expected


def test_time_series_options_count_timestamps():
    years = np.array([5, 1, 2, 2, 6, 3, 4, 4, 4, 5, 1, 6])
    data = rows_only(12, time=years)
    cv = cv_of("time_series", n_splits=2, gap=1, test_size=1, max_train_size=2)
    sides = [[years[side].tolist() for side in split] for split in listed(make_folds(cv, data))]
    assert sides == [[[2, 2, 3], [5, 5]], [[3, 4, 4, 4], [6, 6]]]
    assert measure(cv, data) == SplitSize(2, 4)


@pytest.mark.parametrize(("size", "first"), [(1, 4), (2, 3), (0.4, 3), (5, 2), (9, 2)])
def test_a_dated_holdout_or_final_test_takes_the_latest_rows(size, first):
    years = np.array([3, 1, 4, 2, 3, 1, 2, 3, 1, 2])
    data, latest = rows_only(10, time=years), np.flatnonzero(years >= first).tolist()
    assert sorted(splits_of(data, "holdout", test_size=size)[0][1]) == latest
    assert listed(set_aside(cv_of("kfold", final_test_size=size), data))[0][1] == latest


def test_a_dated_holdout_is_echoed_as_unshuffled():
    echo = {"method": "holdout", "test_size": 0.2, "shuffle": False, "stratify": False}
    assert settle(cv_of("holdout"), rows_only(9, time=range(9))).to_json() == echo
    assert CV_ADAPTER.validate_python(for_dated_rows({"method": "holdout"})).to_json() == echo
    with pytest.raises(ValueError, match="takes the latest rows"):
        for_dated_rows({"method": "holdout", "shuffle": True})


@pytest.mark.parametrize(
    "options", [{"method": "time_series"}, {"method": "holdout", "shuffle": False}]
)
def test_a_final_test_is_the_last_rows_where_row_order_is_time(options):
    assert listed(set_aside(cv_of(**options, final_test_size=3), rows_only(20)))[0][1] == [
        17,
        18,
        19,
    ]


def test_a_final_test_keeps_class_shares_under_a_stratified_method():
    data = target_only(np.repeat([0, 1], [90, 10]))
    for seed in range(10):
        final = set_aside(cv_of("stratified_kfold", final_test_size=0.2, seed=seed), data)
        assert np.bincount(data.y[final.split(0)[1]]).tolist() == [18, 2]
    assert set_aside(cv_of("kfold"), data) is None


@pytest.mark.parametrize(
    "column", [[7, 0, 3, 3, 0, 7], [-1, 4, 2, -1, 4, 2], [-1, -1, 0, -1, 0, -1]]
)
def test_predefined_is_predefined_split(column):
    codes = np.where(np.array(column) == -1, NEVER_TESTED, column)
    expected = [(train.tolist(), test.tolist()) for train, test in PredefinedSplit(column).split()]
    assert splits_of(replace(rows_only(6), predefined=codes), "predefined", column="f") == expected


def test_a_million_folds_come_from_their_numbers():
    folds = make_folds(cv_of("leave_p_out", p=3), rows_only(183))
    rows, _ = folds.tests(np.arange(0, folds.count, 997))
    assert folds.count == math.comb(183, 3) > 10**6
    expected = islice(combinations(range(183), 3), 0, None, 997)
    assert rows.reshape(-1, 3).tolist() == list(map(list, expected))


def test_max_splits_samples_uniformly_without_repeats():
    data = rows_only(6)
    runs = [splits_of(data, "leave_p_out", p=2, max_splits=4, seed=seed) for seed in range(300)]
    samples = [{tuple(test) for _, test in splits} for splits in runs]
    counts = Counter(subset for sample in samples for subset in sample)
    assert {len(sample) for sample in samples} == {4}
    assert len(counts) == 15
    assert chisquare(list(counts.values())).pvalue > 0.01
    assert splits_of(data, "leave_p_out", p=2, max_splits=99) == splits_of(data, "leave_p_out", p=2)


@pytest.mark.parametrize(("n", "p"), [(100, 5), (62, 31), (200, 30), (200, 100), (200, 170)])
def test_max_splits_is_uniform_however_many_splits_there_are(n, p):
    folds = make_folds(cv_of("leave_p_out", p=p, max_splits=4_000), rows_only(n))
    subsets = folds.tests(np.arange(4_000))[0].reshape(-1, p)
    assert (np.diff(subsets) > 0).all()
    assert len(np.unique(subsets, axis=0)) == 4_000
    deviations = (np.bincount(subsets.ravel()) - 4_000 * p / n) / np.sqrt(
        4_000 * p / n * (1 - p / n)
    )
    assert 0.7 < deviations.std() < 1.3
    assert (np.diff(subsets) == 1).sum(axis=1).mean() == pytest.approx(p * (p - 1) / n, rel=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "kfold", "shuffle": False, "seed": 1},
        {"method": "kfold", "shuffle": False, "repeats": 2},
        {"method": "kfold", "n_splits": 3, "test_folds": 3},
        {"method": "holdout", "shuffle": False, "stratify": True},
        {"method": "holdout", "test_size": 1.0},
        {"method": "leave_one_out", "n_splits": 3},
        {"method": "leave_p_out", "p": 2, "seed": 1},
    ],
)
def test_options_that_cannot_apply_are_refused(options):
    with pytest.raises(ValidationError):
        cv_of(**options)
