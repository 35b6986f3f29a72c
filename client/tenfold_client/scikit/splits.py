"""A splitter's folds, as the jobs that run exactly those."""

import copy
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from sklearn import model_selection as selection

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send

MOST_JOBS = 1_000
NEVER_TESTED = -1


@dataclass(frozen=True)
class SplitPlan:
    """One job: a method of the service's, or else a fold number for each of its rows."""

    cv: Json | None = None
    folds: Any = None
    rows: Any = None
    """The rows to send, in order. None is all of them."""


def seeded(splitter: Any) -> Any:
    """A splitter that would draw from the global generator takes a seed from it instead."""
    draws = getattr(splitter, "shuffle", True) and getattr(splitter, "random_state", 0) is None
    if not draws:
        return splitter
    splitter = copy.copy(splitter)
    splitter.random_state = int(np.random.randint(2**31))
    return splitter


def method_of(splitter: Any, is_classifier: bool) -> Json | None:
    """The service's method that makes the same folds, if it has one."""
    kind, seed = type(splitter), getattr(splitter, "random_state", None)
    stratified = "Stratified" in kind.__name__
    if (stratified and not is_classifier) or isinstance(seed, np.random.RandomState):
        return None
    k_fold = "stratified_kfold" if stratified else "kfold"
    cv: Json
    if kind in (selection.KFold, selection.StratifiedKFold):
        cv = {"method": k_fold, "n_splits": splitter.n_splits, "shuffle": splitter.shuffle}
    elif kind in (selection.RepeatedKFold, selection.RepeatedStratifiedKFold):
        cv = {"method": k_fold, **splitter.cvargs, "repeats": splitter.n_repeats}
    elif kind in (selection.ShuffleSplit, selection.StratifiedShuffleSplit):
        if splitter.train_size is not None:
            return None
        cv = {"method": "shuffle_split", "n_splits": splitter.n_splits, "stratify": stratified}
        cv["test_size"] = splitter.test_size or 0.1
    elif kind is selection.TimeSeriesSplit:
        options = ("n_splits", "gap", "test_size", "max_train_size")
        cv = {"method": "time_series", **{name: getattr(splitter, name) for name in options}}
    elif kind is selection.LeaveOneOut:
        cv = {"method": "leave_one_out"}
    elif kind is selection.LeavePOut:
        cv = {"method": "leave_p_out", "p": splitter.p}
    else:
        return None
    return cv | {"seed": seed}


def plans_for(splits: Any, count: int) -> list[SplitPlan]:
    """One job if each split trains on all other rows and no row is tested twice; else one each."""
    folds = np.full(count, NEVER_TESTED)
    tests: list[Any] = []
    splits = (tuple(np.arange(count)[side] for side in split) for split in splits)
    for train, test in splits:
        if (folds[test] != NEVER_TESTED).any() or not _is_complement(train, test, count):
            earlier = [(np.delete(np.arange(count), each), each) for each in tests[: MOST_JOBS + 1]]
            return _one_job_each([*earlier, (train, test), *islice(splits, MOST_JOBS)])
        folds[test] = len(tests)
        tests.append(test)
    return [SplitPlan(folds=folds)]


def _is_complement(train: Any, test: Any, count: int) -> bool:
    """In ascending order too, as some estimators depend on the order of their rows."""
    whole = len(test) > 0 and len(train) + len(test) == count
    return whole and np.array_equal(train, np.delete(np.arange(count), test))


def _one_job_each(splits: list[tuple[Any, ...]]) -> list[SplitPlan]:
    if len(splits) > MOST_JOBS:
        remedy = "Each would be a job of its own. Use fewer, or Client.evaluate with a method."
        raise cannot_send(f"more than {MOST_JOBS:,} splits that overlap", remedy)
    return [
        SplitPlan(
            folds=np.repeat([NEVER_TESTED, 0], [len(train), len(test)]), rows=np.r_[train, test]
        )
        for train, test in splits
    ]
