"""k-fold, plain or stratified."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Ints, gather_segments, offsets_of, sorted_segments
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.layouts import Compact, TrainsOnRest, compact, first_arrays
from tenfold.evaluation.splitters.stratify import class_partitions, numeric_partitions
from tenfold.evaluation.splitters.stratify_groups import group_partitions
from tenfold.spec.cv import KFold
from tenfold.spec.problem import TenfoldError


@dataclass(eq=False)
class Parts(TrainsOnRest):
    """Folds that test on parts of a partition."""

    labels: Compact
    """For each repeat, each row's part. Rows in part `n_parts` are never tested."""
    n_parts: int
    test_parts: int = 1
    """A repeat's fold i tests on this many parts from part i, wrapping round."""

    def __post_init__(self) -> None:
        self.repeats, self.n_rows = self.labels.shape
        self.count = self.repeats * self.n_parts

    @cached_property
    def _sizes(self) -> Ints:
        return np.concatenate([np.bincount(at, minlength=self.n_parts + 1) for at in self.labels])

    @cached_property
    def _by_part(self) -> tuple[Ints, Ints]:
        return np.argsort(self.labels, axis=1, kind="stable").ravel(), offsets_of(self._sizes)

    def _tested_parts(self, folds: Ints) -> Ints:
        repeat, first = np.divmod(folds[:, None], self.n_parts)
        within = (first + np.arange(self.test_parts)) % self.n_parts
        parts: Ints = repeat * (self.n_parts + 1) + within
        return parts

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        rows, part_offsets = self._by_part
        at, offsets = gather_segments(part_offsets, self._tested_parts(folds).ravel())
        if self.test_parts == 1:
            return rows[at], offsets
        offsets = offsets[:: self.test_parts].copy()
        return sorted_segments(rows[at], offsets, self.n_rows), offsets

    def train_sizes(self, folds: Ints) -> Ints:
        tested: Ints = self._sizes[self._tested_parts(folds)].sum(axis=1)
        return self.n_rows - tested


def _runs(n: int, n_parts: int, rng: np.random.RandomState | None) -> Iterator[Compact]:
    """Each item's part, for each repeat: consecutive runs, shuffled if `rng` is set."""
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
        cv, items = self.cv, self.items
        if cv.n_splits > items.count:
            raise TenfoldError(
                "too_many_folds",
                f"n_splits {cv.n_splits} is more than the {items}. "
                f"The largest valid value is {items.count}.",
                "/cv/n_splits",
            )
        check_count("n_splits", cv.n_splits)
        check_count("repeats", cv.repeats, folds_each=cv.n_splits, stored_each=items.count)
        return SplitSize(cv.n_splits * cv.repeats, len(self.data) * cv.test_folds * cv.repeats)

    def _partitions(self) -> Iterator[Compact]:
        cv, data, items = self.cv, self.data, self.items
        sklearn_rng = np.random.RandomState(cv.seed) if cv.shuffle else None
        if cv.method == "kfold":
            if items.groups is not None and not cv.shuffle:
                return _even_sizes(np.bincount(items.groups), cv.n_splits)
            return _runs(items.count, cv.n_splits, sklearn_rng)
        if items.groups is not None:
            return group_partitions(data, items.groups, cv.n_splits, cv.seed or 0)
        if data.task == "regression":
            rng = np.random.default_rng(cv.seed) if cv.shuffle else None
            return numeric_partitions(data.y, cv.n_splits, rng)
        return class_partitions(data.y, cv.n_splits, sklearn_rng)

    def make(self) -> Folds:
        cv = self.cv
        labels = first_arrays(self._partitions(), (cv.repeats, self.items.count), cv.n_splits)
        return self.items.to_rows(Parts(labels, cv.n_splits, cv.test_folds))
