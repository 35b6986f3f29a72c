"""A splitter's folds, as the jobs that run exactly those."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import model_selection as selection

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send
from tenfold_client.scikit.randomness import is_globally_seeded, seeded
from tenfold_client.scikit.target import Target

MOST_JOBS = 100
NEVER_TESTED = -1


@dataclass(frozen=True)
class SplitPlan:
    """One job. Each of its folds trains on all of the job's other rows."""

    folds: Any = None
    """A fold number for each of its rows. None where the service's own method makes them."""
    rows: Any = None
    """The rows to send, in order. None is all of them."""


class Splits:
    """An iterable of the caller's splits. A splitter that may not repeat itself is run once."""

    def __init__(self, cv: Any, X: Any, target: Target, groups: Any) -> None:
        self._target, is_classifier = target, len(target.classes) > 0
        splitter = selection.check_cv(cv, target.to_split, classifier=is_classifier)
        if type(splitter).__module__.startswith("sklearn") and not is_globally_seeded():
            splitter = seeded(splitter)
        self._splitter, self.method = splitter, method_of(splitter, is_classifier)
        self.plans = [SplitPlan()]
        if self.method is None:
            self.plans = _plans(splitter.split(X, target.given, groups), len(target))

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        if self.method:
            yield from self._splitter.split(self._target.to_split, self._target.to_split)
            return
        for plan in self.plans:
            rows = np.arange(len(self._target)) if plan.rows is None else plan.rows
            for fold in range(max(plan.folds.max(initial=0), 0) + 1):
                yield rows[plan.folds != fold], rows[plan.folds == fold]

    def _is(self, *methods: str) -> bool:
        return self.method is not None and self.method["method"] in methods

    def tests(self) -> Iterator[Any]:
        if self._is("leave_one_out"):
            return iter(np.arange(len(self._target))[:, None])
        return (test for _, test in self)

    def check_count(self) -> None:
        if not 0 < len(self.plans) <= MOST_JOBS:
            remedy = f"Each would be a job of its own, and the most is {MOST_JOBS}."
            raise cannot_send(f"{len(self.plans):,} splits that overlap or skip rows", remedy)

    def is_partition(self) -> bool:
        if self._is("leave_one_out"):
            return True
        tested = np.zeros(len(self._target), dtype=int)
        for test in self.tests():
            tested += np.bincount(test, minlength=len(tested))
        return bool((tested == 1).all())

    def lacking_a_class(self) -> list[int]:
        """The folds whose test rows lack one. Refuses a fold whose training rows do."""
        codes, count = self._target.codes, len(self._target.classes)
        if not count:
            return []
        if self._is("leave_one_out"):
            trains_on_all, lacking = np.bincount(codes).min() > 1, [*range(len(codes))]
        else:
            held = np.array([[_holds_all(codes[side], count) for side in each] for each in self])
            trains_on_all, lacking = held[:, 0].all(), np.flatnonzero(~held[:, 1]).tolist()
        if not trains_on_all:
            raise cannot_send("a fold whose training rows lack a class", "Stratify the folds.")
        return lacking

    def check_inner(self, inner: Any) -> None:
        """Where an inner fold is too thin, the service would choose by a pooled score."""
        count = len(self._target.classes)
        for train, _ in self:
            y = self._target.to_split[train]
            for side in (side for split in inner.split(y, y) for side in split):
                if not (_holds_all(y[side], count) if count else (y[side] != y[side[0]]).any()):
                    what = "a search with an inner fold that lacks a class, or has one value of y"
                    raise cannot_send(what, "Give it fewer folds.")


def _holds_all(codes: Any, count: int) -> bool:
    return bool(np.bincount(codes, minlength=count).all())


def method_of(splitter: Any, is_classifier: bool) -> Json | None:
    """The service's method that makes the same folds, if it has one."""
    kind, seed = type(splitter), getattr(splitter, "random_state", 0)
    stratified, shuffles = "Stratified" in kind.__name__, getattr(splitter, "shuffle", True)
    if (stratified and not is_classifier) or (shuffles and not isinstance(seed, int | np.integer)):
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
        cv["test_size"] = 0.1 if splitter.test_size is None else splitter.test_size
    elif kind is selection.TimeSeriesSplit:
        options = ("n_splits", "gap", "test_size", "max_train_size")
        cv = {"method": "time_series", **{name: getattr(splitter, name) for name in options}}
    elif kind is selection.LeaveOneOut:
        cv = {"method": "leave_one_out"}
    elif kind is selection.LeavePOut:
        cv = {"method": "leave_p_out", "p": splitter.p}
    else:
        return None
    cv["seed"] = seed or None if shuffles else None
    return {key: each.item() if isinstance(each, np.generic) else each for key, each in cv.items()}


def _plans(splits: Any, count: int) -> list[SplitPlan]:
    """Splits share a job while each trains on all other rows, and no row is tested twice."""
    plans: list[SplitPlan] = []
    everything, number = np.arange(count), 0
    for split in splits:
        train, test = (everything[np.asarray(side)] for side in split)
        if not _are_complements(train, test, count):
            folds = np.repeat([NEVER_TESTED, 0], [len(train), len(test)])
            plans.append(SplitPlan(folds, np.r_[train, test]))
            continue
        if not plans or plans[-1].rows is not None or (plans[-1].folds[test] >= 0).any():
            plans.append(SplitPlan(np.full(count, NEVER_TESTED, dtype=np.int32)))
            number = 0
        plans[-1].folds[test] = number
        number += 1
    return plans


def _are_complements(train: Any, test: Any, count: int) -> bool:
    """In ascending order too, as estimators and scorers may depend on the order of their rows."""
    is_whole = len(test) > 0 and len(train) + len(test) == count and (np.diff(test) > 0).all()
    return bool(is_whole) and np.array_equal(train, np.delete(np.arange(count), test))
