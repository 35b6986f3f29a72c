"""One hold-out, or several drawn independently."""

from collections.abc import Iterator

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.layouts.base import compact, stacked
from tenfold.evaluation.splitters.layouts.orders import Orders
from tenfold.evaluation.splitters.strata import classes, groups, numbers
from tenfold.evaluation.splitters.timeline import Timeline
from tenfold.spec.cv import Holdout, ShuffleSplit


def _shuffles(n: int, n_test: int, rng: np.random.RandomState) -> Iterator[Ints]:
    while True:
        yield np.roll(rng.permutation(n), -n_test)


class ShuffleSplitter(Splitter[ShuffleSplit]):
    def measure(self) -> SplitSize:
        n_test = self.members.held_out(self.cv.test_size, "test_size")
        check_count("n_splits", self.cv.n_splits, stored_each=self.members.count)
        return SplitSize(self.cv.n_splits, self.members.rows_in(self.cv.n_splits * n_test))

    def _orders(self, n_test: int) -> Iterator[Ints]:
        data, members, seed = self.data, self.members, self.cv.seed or 0
        if not self.cv.stratify:
            return _shuffles(members.count, n_test, np.random.RandomState(seed))
        if members.groups is not None:
            return groups.holdouts(data, members.groups, n_test, seed)
        if data.task == "regression":
            return numbers.holdouts(data.y, n_test, np.random.default_rng(seed))
        return classes.holdouts(data.y, n_test, np.random.RandomState(seed))

    def make(self) -> Folds:
        n, n_test = self.members.count, self.members.held_out(self.cv.test_size, "test_size")
        orders = stacked(self._orders(n_test), (self.cv.n_splits, n), n)
        return self.members.to_rows(Orders(orders, n - n_test))


class HoldoutSplitter(Splitter[Holdout]):
    def measure(self) -> SplitSize:
        if self.data.time is not None:
            Timeline.of(self.data, "/cv/method")
        n_test = self.members.held_out(self.cv.test_size, "test_size")
        return SplitSize(1, self.members.rows_in(n_test))

    def _last(self, n_test: int) -> Folds:
        """The members that first appear last."""
        n, of_rows = self.members.count, self.members.groups
        firsts = np.arange(n) if of_rows is None else np.unique(of_rows, return_index=True)[1]
        return self.members.to_rows(Orders(compact(np.argsort(firsts))[None], n - n_test))

    def make(self) -> Folds:
        cv, n_test = self.cv, self.members.held_out(self.cv.test_size, "test_size")
        if self.data.time is not None:
            return Timeline.of(self.data, "/cv/method").latest(self.members.rows_in(n_test))
        if not cv.shuffle:
            return self._last(n_test)
        once = ShuffleSplit(
            method="shuffle_split", n_splits=1, test_size=n_test, stratify=cv.stratify, seed=cv.seed
        )
        return ShuffleSplitter(once, self.data, self.members).make()
