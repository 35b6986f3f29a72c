"""k-fold, plain or stratified."""

import heapq
from collections.abc import Iterator

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.layouts.base import Compact, compact, stacked
from tenfold.evaluation.splitters.layouts.parts import Parts
from tenfold.evaluation.splitters.strata import classes, groups, numbers
from tenfold.spec.cv import KFold
from tenfold.spec.problem import TenfoldError


def _runs(n: int, n_parts: int, rng: np.random.RandomState | None) -> Iterator[Compact]:
    """Consecutive runs of the members, or of a shuffle of them."""
    parts = np.arange(n_parts)
    in_order = compact(parts).repeat(n // n_parts + (parts < n % n_parts))
    while True:
        labels = np.empty_like(in_order)
        labels[slice(None) if rng is None else rng.permutation(n)] = in_order
        yield labels


def _even_sizes(sizes: Ints, n_parts: int) -> Iterator[Ints]:
    """The largest group first, each to the part with the fewest rows."""
    labels = np.empty_like(sizes)
    loads = [(0, part) for part in range(n_parts)]
    order = np.argsort(sizes, kind="stable")[::-1]
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, part = loads[0]
        labels[group] = part
        heapq.heapreplace(loads, (load + size, part))
    yield labels


class KFoldSplitter(Splitter[KFold]):
    def measure(self) -> SplitSize:
        cv, members = self.cv, self.members
        if cv.n_splits > members.count:
            raise TenfoldError(
                "too_many_folds",
                f"n_splits {cv.n_splits} is more than the {members}. "
                f"The largest valid value is {members.count}.",
                "/cv/n_splits",
            )
        check_count("n_splits", cv.n_splits)
        check_count("repeats", cv.repeats, folds_each=cv.n_splits, stored_each=members.count)
        return SplitSize(cv.n_splits * cv.repeats, len(self.data) * cv.test_folds * cv.repeats)

    def _partitions(self) -> Iterator[Compact]:
        cv, data, members = self.cv, self.data, self.members
        sklearn_rng = np.random.RandomState(cv.seed) if cv.shuffle else None
        if cv.method == "kfold":
            if members.groups is not None and not cv.shuffle:
                return _even_sizes(np.bincount(members.groups), cv.n_splits)
            return _runs(members.count, cv.n_splits, sklearn_rng)
        if members.groups is not None:
            return groups.partitions(data, members.groups, cv.n_splits, cv.seed or 0)
        if data.task == "regression":
            rng = np.random.default_rng(cv.seed) if cv.shuffle else None
            return numbers.partitions(data.y, cv.n_splits, rng)
        return classes.partitions(data.y, cv.n_splits, sklearn_rng)

    def make(self) -> Folds:
        cv = self.cv
        labels = stacked(self._partitions(), (cv.repeats, self.members.count), cv.n_splits)
        return self.members.to_rows(Parts(labels, cv.n_splits, cv.test_folds))
