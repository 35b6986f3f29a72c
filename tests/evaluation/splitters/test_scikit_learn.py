"""Where scikit-learn has the splitter, the folds are its own, row order included."""

import numpy as np
import pytest
from sklearn import model_selection as sk
from sklearn.utils import resample

from tenfold.evaluation.splitters import set_aside
from tests.evaluation.splitters.support import cv_of, listed, rows_only, splits_of, target_only

SEEDS = range(12)


def table(seed, n=None):
    rng = np.random.default_rng(seed)
    n = n or int(rng.integers(40, 90))
    n_classes = int(rng.integers(2, 6))
    y = np.concatenate([np.arange(n_classes).repeat(5), rng.integers(n_classes, size=n)])[:n]
    return rng.permutation(y), rng.integers(9, size=n) * 3


def theirs(splitter, y, groups=None):
    return [(train.tolist(), test.tolist()) for train, test in splitter.split(y, y, groups)]


def row_splitters(seed):
    drawn = {"random_state": seed}
    yield "kfold", {"shuffle": False}, sk.KFold()
    yield "kfold", {"n_splits": 7, "seed": seed}, sk.KFold(7, shuffle=True, **drawn)
    yield "kfold", {"repeats": 3, "seed": seed}, sk.RepeatedKFold(n_repeats=3, **drawn)
    yield "stratified_kfold", {"shuffle": False}, sk.StratifiedKFold()
    yield "stratified_kfold", {"seed": seed}, sk.StratifiedKFold(shuffle=True, **drawn)
    repeated = sk.RepeatedStratifiedKFold(n_splits=4, n_repeats=3, **drawn)
    yield "stratified_kfold", {"n_splits": 4, "repeats": 3, "seed": seed}, repeated
    for size in (0.2, 0.55, 11):
        options = {"test_size": size, "seed": seed}
        yield "shuffle_split", options, sk.ShuffleSplit(test_size=size, **drawn)
        stratified = sk.StratifiedShuffleSplit(test_size=size, **drawn)
        yield "shuffle_split", options | {"stratify": True}, stratified
    yield "leave_one_out", {}, sk.LeaveOneOut()
    for options in ({}, {"gap": 2}, {"n_splits": 3, "test_size": 4, "max_train_size": 9, "gap": 1}):
        yield "time_series", options, sk.TimeSeriesSplit(**options)


def group_splitters(seed):
    drawn = {"random_state": seed}
    yield "kfold", {"n_splits": 4, "shuffle": False}, sk.GroupKFold(4)
    yield "kfold", {"n_splits": 4, "seed": seed}, sk.GroupKFold(4, shuffle=True, **drawn)
    for size in (0.2, 3):
        shuffled = sk.GroupShuffleSplit(10, test_size=size, **drawn)
        yield "shuffle_split", {"test_size": size, "seed": seed}, shuffled
    yield "holdout", {"seed": seed}, sk.GroupShuffleSplit(1, **drawn)
    yield "leave_one_out", {}, sk.LeaveOneGroupOut()
    yield "leave_p_out", {"p": 2}, sk.LeavePGroupsOut(2)


@pytest.mark.parametrize("seed", SEEDS)
def test_rows(seed):
    y, _ = table(seed)
    for method, options, splitter in row_splitters(seed):
        assert splits_of(target_only(y), method, **options) == theirs(splitter, y), splitter


@pytest.mark.parametrize("seed", SEEDS)
def test_groups(seed):
    y, groups = table(seed)
    data = target_only(y, group=groups)
    for method, options, splitter in group_splitters(seed):
        assert splits_of(data, method, **options) == theirs(splitter, y, groups), splitter


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("size", [0.2, 0.33, 9])
def test_holdout_is_train_test_split(seed, size):
    y, _ = table(seed)
    data, rows = target_only(y), list(range(len(y)))
    for stratify in (False, True):
        sides = sk.train_test_split(
            rows, test_size=size, random_state=seed, stratify=y if stratify else None
        )
        options = {"stratify": stratify, "seed": seed}
        assert splits_of(data, "holdout", test_size=size, **options) == [tuple(sides)]
        final = set_aside(cv_of("shuffle_split", final_test_size=size, **options), data)
        assert listed(final) == [tuple(map(sorted, sides))]
    in_order = sk.train_test_split(rows, test_size=size, shuffle=False)
    assert splits_of(data, "holdout", test_size=size, shuffle=False) == [tuple(in_order)]


@pytest.mark.parametrize("n", range(2, 10))
def test_leave_p_out_in_its_order(n):
    for p in range(1, n):
        assert splits_of(rows_only(n), "leave_p_out", p=p) == theirs(sk.LeavePOut(p), np.zeros(n))


def test_classes_of_equal_size_settle_ties_alike():
    y = np.arange(6).repeat(7)
    for seed in SEEDS:
        splitter = sk.StratifiedShuffleSplit(test_size=10, random_state=seed)
        options = {"test_size": 10, "stratify": True, "seed": seed}
        assert splits_of(target_only(y), "shuffle_split", **options) == theirs(splitter, y)


def test_classes_smaller_than_the_number_of_folds():
    y = np.repeat([2, 0, 1], [6, 5, 1])
    with pytest.warns(UserWarning, match="least populated"):
        expected = theirs(sk.StratifiedKFold(shuffle=True, random_state=0), y)
    assert splits_of(target_only(y), "stratified_kfold") == expected


def test_bootstrap_draws_as_resample_does():
    rng, rows = np.random.RandomState(3), np.arange(30)
    draws = [resample(rows, random_state=rng).tolist() for _ in range(4)]
    splits = splits_of(rows_only(30), "bootstrap", n_splits=4, seed=3)
    assert splits == [(draw, np.setdiff1d(rows, draw).tolist()) for draw in draws]
