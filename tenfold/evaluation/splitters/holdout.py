"""Hold-outs: one, several drawn independently, and the one kept for the final test."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitItems, SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.layouts import Compact, as_segments, compact, first_arrays
from tenfold.evaluation.splitters.leave_out import ListedSubsets
from tenfold.evaluation.splitters.stratify import class_holdouts, numeric_holdouts
from tenfold.evaluation.splitters.stratify_groups import group_holdouts
from tenfold.evaluation.splitters.time_series import Timeline, TimeSeriesSplitter
from tenfold.spec.cv import CV, Holdout, ShuffleSplit, TimeSeries


@dataclass(eq=False)
class Orders(Folds):
    """Folds that each cut their own permutation of the rows in two."""

    orders: Compact
    """For each fold, its training rows and then its test rows."""
    n_train: int

    def __post_init__(self) -> None:
        self.count, self.n_rows = self.orders.shape
        self.trains_on_rest = True

    def split(self, fold: int) -> tuple[Ints, Ints]:
        order = self.orders[fold].astype(np.int64)
        return order[: self.n_train], order[self.n_train :]

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        return as_segments(self.orders[folds, self.n_train :])

    def train_sizes(self, folds: Ints) -> Ints:
        return np.full(len(folds), self.n_train)


def _shuffles(n: int, n_test: int, rng: np.random.RandomState) -> Iterator[Ints]:
    while True:
        yield np.roll(rng.permutation(n), -n_test)


class ShuffleSplitter(Splitter[ShuffleSplit]):
    def measure(self) -> SplitSize:
        n_test = self.items.held_out(self.cv.test_size, "test_size")
        check_count("n_splits", self.cv.n_splits, stored_each=self.items.count)
        return SplitSize(self.cv.n_splits, self.items.rows_in(self.cv.n_splits * n_test))

    def _orders(self, n_test: int) -> Iterator[Ints]:
        data, items, seed = self.data, self.items, self.cv.seed or 0
        if not self.cv.stratify:
            return _shuffles(items.count, n_test, np.random.RandomState(seed))
        if items.groups is not None:
            return group_holdouts(data, items.groups, n_test, seed)
        if data.task == "regression":
            return numeric_holdouts(data.y, n_test, np.random.default_rng(seed))
        return class_holdouts(data.y, n_test, np.random.RandomState(seed))

    def make(self) -> Folds:
        n, n_test = self.items.count, self.items.held_out(self.cv.test_size, "test_size")
        orders = first_arrays(self._orders(n_test), (self.cv.n_splits, n), n)
        return self.items.to_rows(Orders(orders, n - n_test))


class HoldoutSplitter(Splitter[Holdout]):
    def measure(self) -> SplitSize:
        if self.data.time is not None:
            Timeline.of(self.data, "/cv/method")
        n_test = self.items.held_out(self.cv.test_size, "test_size")
        return SplitSize(1, self.items.rows_in(n_test))

    def _last(self, n_test: int) -> Folds:
        """Test on the last items, in order of first appearance."""
        n, of_rows = self.items.count, self.items.groups
        firsts = np.arange(n) if of_rows is None else np.unique(of_rows, return_index=True)[1]
        return self.items.to_rows(Orders(compact(np.argsort(firsts))[None], n - n_test))

    def make(self) -> Folds:
        cv, n_test = self.cv, self.items.held_out(self.cv.test_size, "test_size")
        if self.data.time is not None:
            return Timeline.of(self.data, "/cv/method").latest(self.items.rows_in(n_test))
        if not cv.shuffle:
            return self._last(n_test)
        once = ShuffleSplit(
            method="shuffle_split", n_splits=1, test_size=n_test, stratify=cv.stratify, seed=cv.seed
        )
        return ShuffleSplitter(once, self.data, self.items).make()


def _holdout_like(cv: CV, n_test: int) -> Holdout:
    """A hold-out that is shuffled and stratified if the method is."""
    if isinstance(cv, Holdout) and not cv.shuffle:
        return Holdout(method="holdout", test_size=n_test, shuffle=False)
    return Holdout(method="holdout", test_size=n_test, stratify=cv.is_stratified(), seed=cv.seed)


def set_aside(cv: CV, data: Data) -> Folds | None:
    """The split for `final_test_size`. Cross-validation runs on its ascending training rows."""
    if cv.final_test_size is None:
        return None
    items = SplitItems.of(data)
    items.check_splittable()
    n_test = items.held_out(cv.final_test_size, "final_test_size")
    if isinstance(cv, TimeSeries) and cv.gap:
        return TimeSeriesSplitter(cv, data, items).set_aside(n_test)
    split: Folds
    if data.time is not None or isinstance(cv, TimeSeries):
        split = Timeline.of(data, "/cv/final_test_size").latest(n_test)
    else:
        split = HoldoutSplitter(_holdout_like(cv, n_test), data, items).make()
    return ListedSubsets(len(data), compact(np.sort(split.split(0)[1]))[None])
