"""What every splitter promises, on generated tables."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, reject, settings
from hypothesis import strategies as st

from tenfold.evaluation.splitters import (
    make_folds,
    measure,
    pack_folds,
    set_aside,
    settle,
    unpack_folds,
)
from tenfold.evaluation.splitters.base import SplitItems
from tenfold.evaluation.splitters.kfold import KFoldSplitter, Parts
from tenfold.evaluation.splitters.registry import SPLITTERS
from tenfold.evaluation.splitters.time_series import TimeSeriesSplitter
from tenfold.spec.problem import TenfoldError
from tests.evaluation.splitters.support import CV_ADAPTER, cv_of, listed, target_only

SETTINGS = settings(derandomize=True, deadline=None, max_examples=50, database=None)
SEEDS = st.integers(0, 2**32 - 1)
SIZES = st.integers(1, 4) | st.floats(0.05, 0.7)


@st.composite
def kfold_options(draw):
    n_splits = draw(st.integers(2, 5))
    options = {"n_splits": n_splits, "test_folds": draw(st.integers(1, n_splits - 1))}
    drawn = {"seed": draw(SEEDS), "repeats": draw(st.integers(1, 3))}
    return options | (drawn if draw(st.booleans()) else {"shuffle": False})


def options(**strategies):
    return st.fixed_dictionaries(strategies)


OPTIONS = {
    "holdout": options(test_size=SIZES, shuffle=st.booleans())
    | options(test_size=SIZES, stratify=st.booleans(), seed=SEEDS),
    "kfold": kfold_options(),
    "stratified_kfold": kfold_options(),
    "shuffle_split": options(
        n_splits=st.integers(1, 4), test_size=SIZES, stratify=st.booleans(), seed=SEEDS
    ),
    "leave_one_out": options(),
    "leave_p_out": options(p=st.integers(1, 2))
    | options(p=st.integers(1, 9), max_splits=st.integers(1, 12), seed=SEEDS),
    "time_series": options(
        n_splits=st.integers(2, 3),
        gap=st.integers(0, 2),
        test_size=st.none() | st.integers(1, 2),
        max_train_size=st.none() | st.integers(1, 4),
    ),
    "predefined": options(column=st.just("fold")),
    "bootstrap": options(n_splits=st.integers(1, 4), seed=SEEDS),
}


@st.composite
def tables(draw):
    """Whole tables, and parts of them as nested CV takes: codes have gaps, and rows may repeat."""
    rng, n = np.random.default_rng(draw(SEEDS)), draw(st.integers(2, 18))
    task = draw(st.sampled_from(["classification", "regression"]))
    y = rng.integers(draw(st.integers(1, 5)), size=n) * draw(st.sampled_from([1, -1e300, 1e-300]))
    codes = rng.integers(draw(st.integers(4, 14)), size=n)
    roles = dict.fromkeys(draw(st.sampled_from([(), ("group",), ("time",)])), codes)
    data = target_only(y, task, predefined=codes % 3, **roles)
    parts = [np.arange(n), np.flatnonzero(np.arange(n) % 4 != 1), rng.integers(n, size=n)]
    return data.take(draw(st.sampled_from(parts)))


def check_sides(cv, data, train, test):
    assert train.dtype == test.dtype == np.int64
    assert len(train), "no training rows"
    assert len(test) == len(set(test)) > 0, "test rows are absent or repeated"
    assert set(train) | set(test) <= set(range(len(data)))
    for name in ("rows", "group"):
        if (codes := getattr(data, name)) is not None:
            assert set(codes[train]).isdisjoint(codes[test]), f"{name} on both sides"
    if data.time is not None and (cv.final_test_size or cv.method in ("holdout", "time_series")):
        assert data.time[train].max() < data.time[test].min(), "trains on the future"


def check_views(folds, data):
    """The calls that serve many folds agree with `split`, in any order of folds."""
    splits, chosen = listed(folds), np.arange(folds.count)[::-1]
    rows, offsets = folds.tests(chosen)
    assert rows.dtype == offsets.dtype == np.int64
    assert [part.tolist() for part in np.split(rows, offsets[1:-1])] == [
        splits[f][1] for f in chosen
    ]
    assert folds.train_sizes(chosen).tolist() == [len(splits[f][0]) for f in chosen], "train_sizes"
    assert [array.tolist() for array in folds.tests(chosen[:0])] == [[], [0]]
    assert folds.n_rows == len(data)
    if folds.trains_on_rest:
        assert all(sorted(train + test) == list(range(len(data))) for train, test in splits)


def check_stored(folds):
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **pack_folds(folds))
    file.seek(0)
    restored = unpack_folds(np.load(file))
    assert listed(restored) == listed(folds)
    assert (restored.repeats, restored.trains_on_rest) == (folds.repeats, folds.trains_on_rest)


def check_contract(cv, data):
    try:
        size = measure(cv, data)
    except TenfoldError:
        with pytest.raises(TenfoldError):
            make_folds(cv, data)
        reject()
    folds = make_folds(cv, data)
    assert folds.count == size.count
    for fold in range(folds.count):
        check_sides(cv, data, *folds.split(fold))
    check_views(folds, data)
    check_stored(folds)
    echoed = CV_ADAPTER.validate_python(settle(cv, data).to_json())
    assert listed(make_folds(echoed, data)) == listed(folds), "not reproducible"
    if cv.method.endswith("kfold"):
        assert folds.repeats == cv.repeats
        for repeat in np.arange(folds.count).reshape(cv.repeats, -1):
            assert np.bincount(folds.tests(repeat)[0]).tolist() == [cv.test_folds] * len(data)
        assert size.test_rows == len(data) * cv.test_folds * cv.repeats


def run_contract(method, phases=(Phase.generate, Phase.shrink)):
    @settings(SETTINGS, phases=phases, report_multiple_bugs=False)
    @given(OPTIONS[method], tables())
    def run(options, data):
        check_contract(cv_of(method, **options), data)

    run()


@pytest.mark.parametrize("method", SPLITTERS)
def test_contract(method):
    run_contract(method)


class IgnoresGroups(KFoldSplitter):
    def make(self):
        return KFoldSplitter(self.cv, self.data, SplitItems(len(self.data), len(self.data))).make()


class IgnoresSeed(KFoldSplitter):
    calls = 0

    def make(self):
        IgnoresSeed.calls += 1
        return KFoldSplitter(
            self.cv.model_copy(update={"seed": self.calls}), self.data, self.items
        ).make()


class LeavesAFoldEmpty(KFoldSplitter):
    def make(self):
        labels = np.zeros((self.cv.repeats, self.items.count), dtype=np.uint8)
        labels[:, -1] = self.cv.n_splits
        return self.items.to_rows(Parts(labels, self.cv.n_splits))


class RunsBackwards(TimeSeriesSplitter):
    def make(self):
        windows = super().make()
        return replace(windows, bounds=windows.bounds[:, [2, 3, 0, 1]])


@pytest.mark.parametrize(
    ("method", "broken", "complaint"),
    [
        ("kfold", IgnoresGroups, "on both sides"),
        ("kfold", IgnoresSeed, "not reproducible"),
        ("kfold", LeavesAFoldEmpty, "test rows are absent"),
        ("time_series", RunsBackwards, "trains on the future"),
    ],
)
def test_the_contract_rejects_a_broken_splitter(monkeypatch, method, broken, complaint):
    monkeypatch.setitem(SPLITTERS, method, broken)
    with pytest.raises(AssertionError, match=complaint):
        run_contract(method, [Phase.generate])


@settings(SETTINGS, max_examples=100)
@given(st.sampled_from(list(OPTIONS)), st.data(), SIZES, tables())
def test_a_final_test_keeps_the_same_promises(method, drawn, size, data):
    cv = cv_of(method, **drawn.draw(OPTIONS[method]), final_test_size=size)
    try:
        final = set_aside(cv, data)
    except TenfoldError:
        reject()
    train, test = final.split(0)
    assert (final.count, final.trains_on_rest) == (1, not getattr(cv, "gap", 0))
    assert (np.diff(train) > 0).all()
    check_sides(cv, data, train, test)
    check_views(final, data)
    check_stored(final)
