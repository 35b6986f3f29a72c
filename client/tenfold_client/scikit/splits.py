"""A splitter's folds, as the jobs that run exactly those."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import model_selection as selection
from sklearn.utils.metadata_routing import get_routing_for_object

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send
from tenfold_client.request.offer import check_unpatched
from tenfold_client.scikit.randomness import is_globally_seeded, seeded
from tenfold_client.scikit.target import Target

MOST_JOBS = 100
NEVER_TESTED = -1
BY_GROUP = (selection.GroupKFold, selection.GroupShuffleSplit)


@dataclass(frozen=True)
class SplitPlan:
    """One job. Each of its folds trains on all of the job's other rows."""

    folds: Any = None
    """A fold number for each of its rows. None where the service's own method makes them."""
    rows: Any = None
    """The rows to send, in order. None is all of them."""


class Splits:
    """An iterable of the caller's splits. A splitter that may not repeat itself is run once, and
    this then stands in for it."""

    def __init__(
        self, cv: Any, X: Any, target: Target, groups: Any, *, as_drawn: bool, inner: Any
    ) -> None:
        """`as_drawn` keeps lists and masks for `split`. `inner` is a search's splitter."""
        self._target, is_classifier = target, len(target.classes) > 0
        splitter = selection.check_cv(cv, target.to_split, classifier=is_classifier)
        if type(splitter).__module__.startswith("sklearn") and not is_globally_seeded():
            splitter = seeded(splitter)
        self._splitter, self.method = splitter, method_of(splitter, is_classifier)
        # The service would apply the method to a search's groups, and put shuffled rows back in
        # order for a search by time.
        is_unshuffled = self._is("shuffle_split") and type(inner) is selection.TimeSeriesSplit
        if is_unshuffled or type(inner) in BY_GROUP:
            self.method = None
        self.plans, self._drawn = [SplitPlan()], None
        if self.method is None:
            drawn = splitter.split(X, target.given, groups)
            self._drawn = [*drawn] if as_drawn else None
            self.plans = _plans(self._drawn or drawn, len(target))

    def split(self, *_: Any, **__: Any) -> Iterator[tuple[Any, Any]]:
        return iter(self._drawn or self)

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self._splitter)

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

    def check_inner(self, inner: Any, groups: Any) -> None:
        """Where an inner fold is too thin, the service would choose by a pooled score."""
        count = len(self._target.classes)
        for train, _ in self:
            y = self._target.to_split[train]
            splits = inner.split(y, y, None if groups is None else groups[train])
            for side in (side for split in splits for side in split):
                if not (_holds_all(y[side], count) if count else (y[side] != y[side[0]]).any()):
                    what = "a search with an inner fold that lacks a class, or has one value of y"
                    raise cannot_send(what, "Give it fewer folds.")


def _holds_all(codes: Any, count: int) -> bool:
    return bool(np.bincount(codes, minlength=count).all())


def method_of(splitter: Any, is_classifier: bool, has_groups: bool = False) -> Json | None:
    """The service's method that makes the same folds, if it has one."""
    check_unpatched(splitter)
    kind, seed = type(splitter), getattr(splitter, "random_state", 0)
    stratified, shuffles = "Stratified" in kind.__name__, getattr(splitter, "shuffle", True)
    if (stratified and not is_classifier) or (shuffles and not isinstance(seed, int | np.integer)):
        return None
    k_fold = "stratified_kfold" if stratified else "kfold"
    grouped = BY_GROUP if has_groups else ()
    cv: Json
    if kind in (selection.KFold, selection.StratifiedKFold, *grouped[:1]):
        cv = {"method": k_fold, "n_splits": splitter.n_splits, "shuffle": splitter.shuffle}
    elif kind in (selection.RepeatedKFold, selection.RepeatedStratifiedKFold):
        if splitter.cv is not (selection.StratifiedKFold if stratified else selection.KFold):
            return None
        cv = {"method": k_fold, **splitter.cvargs, "repeats": splitter.n_repeats}
    elif kind in (selection.ShuffleSplit, selection.StratifiedShuffleSplit, *grouped[1:]):
        if splitter.train_size is not None:
            return None
        cv = {"method": "shuffle_split", "n_splits": splitter.n_splits, "stratify": stratified}
        usual = 0.2 if kind in grouped else 0.1
        cv["test_size"] = usual if splitter.test_size is None else splitter.test_size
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
