"""Stratified splits of numeric targets and of groups."""

from itertools import combinations, product

import numpy as np
import pytest
from sklearn.model_selection import StratifiedGroupKFold

from harness.tables import rdataset
from tests.evaluation.splitters.support import splits_of, target_only


def held_out(data, method="stratified_kfold", **options):
    return [test for _, test in splits_of(data, method, **options)]


def as_sets(tests):
    return frozenset(map(frozenset, tests))


@pytest.mark.parametrize(
    ("name", "target", "most"), [("Auto", "mpg", 0.015), ("Wage", "wage", 0.004)]
)
def test_a_numeric_target_has_the_same_mean_in_every_fold(name, target, most):
    data = target_only(rdataset("ISLR", name)[target], "regression")
    runs = [held_out(data, n_splits=10, seed=seed) for seed in range(20)]
    runs.append(held_out(data, n_splits=10, shuffle=False))
    spreads = [np.std([data.y[test].mean() for test in tests], ddof=1) for tests in runs]
    assert max(spreads) / data.y.std() <= most
    assert len(set(map(as_sets, runs))) == len(runs)
    assert all(np.ptp([len(test) for test in tests]) <= 1 for tests in runs)


@pytest.mark.parametrize("y", [np.arange(200) ** 3 - 1e5, 1e15 + np.arange(200), -np.arange(200)])
def test_every_fold_spans_the_range_of_a_numeric_target(y):
    for test in held_out(target_only(y, "regression")):
        assert [row // 5 for row in test] == list(range(40))


def test_repeats_of_a_numeric_target_are_as_unlike_as_random_ones():
    for y in (np.random.default_rng(0).lognormal(size=1_000), np.arange(1_000) // 500):
        tests = held_out(target_only(y, "regression"), repeats=2)
        assert max(len(set(a) & set(b)) for a, b in product(tests[:5], tests[5:])) < 60  # Not 200.


@pytest.mark.parametrize("size", [0.2, 0.8])
def test_a_stratified_holdout_of_a_numeric_target(size):
    data = target_only(rdataset("ISLR", "Auto")["mpg"], "regression")

    def spread(stratify):
        tests = held_out(data, "shuffle_split", n_splits=40, test_size=size, stratify=stratify)
        assert {len(test) for test in tests} == {np.ceil(size * len(data))}
        return np.sqrt(np.mean([(data.y[test].mean() - data.y.mean()) ** 2 for test in tests]))

    assert spread(True) < spread(False) / 5


def test_classes_that_scikit_learn_finds_too_small():
    assert sorted(map(len, held_out(target_only([0, 0, 0, 1, 1, 1])))) == [1, 1, 1, 1, 2]
    y = np.repeat([0, 1, 2], [10, 9, 1])
    (test,) = held_out(target_only(y), "holdout", stratify=True)
    assert y[test].tolist().count(0) == y[test].tolist().count(1) == 2


def grouped(seed, n_groups, n_classes):
    rng = np.random.default_rng(seed)
    groups = np.arange(n_groups).repeat(rng.integers(1, 9, n_groups))
    leanings = rng.dirichlet(np.full(n_classes, rng.choice([0.05, 1])), n_groups)
    y = (rng.random((len(groups), 1)) > leanings.cumsum(axis=1)[groups, :-1]).sum(axis=1)
    return target_only(y, group=groups)


def shares(data, tests):
    """Each fold's share of each class."""
    counts = [np.bincount(data.y[test], minlength=len(data.classes)) for test in tests]
    return np.array(counts) / np.bincount(data.y)


def unevenness(shares):
    """scikit-learn's measure: the deviation over the folds, averaged over the classes."""
    return shares.std(axis=-2).mean(axis=-1)


def shares_of_groups(data):
    return shares(data, [data.group == group for group in np.unique(data.group)])


@pytest.mark.parametrize(
    ("n_groups", "n_splits"), [(5, 2), (12, 2), (6, 3), (9, 3), (8, 4), (7, 5)]
)
def test_few_groups_get_the_best_balance_there_is(n_groups, n_splits):
    labels = np.array(list(product([0], *[range(n_splits)] * (n_groups - 1))))
    members = (labels[:, None, :] == np.arange(n_splits)[:, None]).astype(float)
    members = members[members.any(axis=2).all(axis=1)]
    for seed in range(25):
        data = grouped(seed, n_groups, 2 + seed % 3)
        ours = unevenness(shares(data, held_out(data, n_splits=n_splits, seed=seed)))
        assert ours == pytest.approx(unevenness(members @ shares_of_groups(data)).min(), abs=1e-7)


def test_a_holdout_of_few_groups_gets_the_best_balance_there_is():
    for seed in range(25):
        data = grouped(seed, 12, 3)
        tests = held_out(data, "holdout", test_size=4, stratify=True, seed=seed)
        each = shares_of_groups(data)[list(combinations(range(12), 4))].sum(axis=1)
        assert len(set(data.group[tests[0]])) == 4
        ours, best = (np.abs(it - 1 / 3).sum(axis=1).min() for it in (shares(data, tests), each))
        assert ours == pytest.approx(best, abs=1e-6)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("n_groups", [10, 30, 100])
def test_groups_are_balanced_better_than_by_scikit_learn(n_groups):
    tables = [grouped(seed, n_groups, 2 + seed % 2) for seed in range(10)]
    ours = np.array([unevenness(shares(data, held_out(data))) for data in tables])
    splits = [StratifiedGroupKFold().split(data.y, data.y, data.group) for data in tables]
    tests = [[test for _, test in each] for each in splits]
    theirs = np.array([unevenness(shares(*pair)) for pair in zip(tables, tests, strict=True)])
    assert (ours <= theirs + 1e-9).all()
    assert ours.mean() < theirs.mean()


def test_many_groups_are_balanced_to_within_a_few_rows():
    data = grouped(0, 20_000, 4)
    counts = shares(data, held_out(data, n_splits=10)) * np.bincount(data.y)
    assert np.ptp(counts, axis=0).max() <= 2


def test_as_many_groups_as_folds():
    data = grouped(0, 5, 2)
    assert sorted(np.unique(data.group[test]).tolist() for test in held_out(data)) == [
        [group] for group in range(5)
    ]


@pytest.mark.parametrize("n_groups", [6, 60])
def test_repeats_of_groups_differ_even_where_one_split_is_best(n_groups):
    data = grouped(1, n_groups, 2)
    tests = held_out(data, n_splits=3, repeats=4)
    assert len({as_sets(tests[at : at + 3]) for at in range(0, 12, 3)}) == 4
    assert len(as_sets(held_out(data, "shuffle_split", n_splits=4, stratify=True))) == 4


def test_groups_with_a_numeric_target_get_close_means():
    sleep = rdataset("lme4", "sleepstudy")
    data = target_only(sleep["Reaction"], "regression", group=sleep["Subject"])

    def spread(method):
        runs = (held_out(data, method, n_splits=3, seed=seed) for seed in range(10))
        return np.mean([np.std([data.y[test].mean() for test in tests]) for tests in runs])

    assert spread("stratified_kfold") < spread("kfold") / 5
