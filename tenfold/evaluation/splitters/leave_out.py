"""Leave one out, and leave p out."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Ints, offsets_of
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.layouts import (
    Compact,
    TrainsOnRest,
    absent_rows,
    as_segments,
    compact,
)
from tenfold.spec.cv import LeaveOneOut, LeavePOut
from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError

COUNT_CAP = 10**18


def count_subsets(n: int, p: int) -> int:
    """C(n, p), at most `COUNT_CAP`: the exact count can have millions of digits."""
    return COUNT_CAP if min(p, n - p) > 64 else min(math.comb(n, p), COUNT_CAP)


def complements(subsets: Ints, n_rows: int) -> Ints:
    rows = np.flatnonzero(absent_rows(subsets, n_rows)) % n_rows
    return rows.reshape(len(subsets), n_rows - subsets.shape[1])


@dataclass(eq=False)
class AllSubsets(TrainsOnRest):
    """Every subset of p rows in lexicographic order, computed from the fold's number."""

    n_rows: int
    p: int

    def __post_init__(self) -> None:
        self.count = math.comb(self.n_rows, self.p)

    @cached_property
    def _binomials(self) -> list[Ints]:
        """Line j holds C(m, j + 1) for every m under `n_rows`."""
        lines = [np.arange(self.n_rows)]
        while len(lines) < min(self.p, self.n_rows - self.p):
            lines.append(offsets_of(lines[-1])[:-1])
        return lines

    def _unrank(self, ranks: Ints) -> Ints:
        """The subsets of min(p, n - p) rows at these ranks from the end (combinatorial numbers)."""
        subsets = np.empty((len(ranks), len(self._binomials)), dtype=np.int64)
        for place, binomials in enumerate(reversed(self._binomials[1:])):
            digits = np.searchsorted(binomials, ranks, side="right") - 1
            ranks = ranks - binomials[digits]
            subsets[:, place] = digits
        subsets[:, -1] = ranks
        return self.n_rows - 1 - subsets

    def subsets(self, folds: Ints) -> Ints:
        if 2 * self.p <= self.n_rows:
            return self._unrank(self.count - 1 - folds)
        # Complements come in the opposite order.
        return complements(self._unrank(folds), self.n_rows)

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        return as_segments(self.subsets(folds))

    def train_sizes(self, folds: Ints) -> Ints:
        return np.full(len(folds), self.n_rows - self.p)


@dataclass(eq=False)
class ListedSubsets(TrainsOnRest):
    n_rows: int
    subsets: Compact
    """Each fold's test rows."""

    def __post_init__(self) -> None:
        self.count = len(self.subsets)

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        return as_segments(self.subsets[folds])

    def train_sizes(self, folds: Ints) -> Ints:
        return np.full(len(folds), self.n_rows - self.subsets.shape[1])


def _random_subsets(n: int, p: int, count: int, rng: np.random.Generator) -> Ints:
    """Independent uniform subsets. Redrawing the items that repeat keeps them uniform."""
    if 2 * p > n:
        return complements(_random_subsets(n, n - p, count, rng), n)
    subsets = np.sort(rng.integers(n, size=(count, p)), axis=1)
    while (repeated := subsets[:, 1:] == subsets[:, :-1]).any():
        subsets[:, 1:][repeated] = rng.integers(n, size=repeated.sum())
        subsets.sort(axis=1)
    return subsets


def _sample_subsets(n: int, p: int, count: int, rng: np.random.Generator) -> Ints:
    """A uniform sample without replacement."""
    total = count_subsets(n, p)
    if total < COUNT_CAP:
        return AllSubsets(n, p).subsets(np.sort(rng.choice(total, count, replace=False)))
    while True:
        subsets = _random_subsets(n, p, count, rng)
        if len({subset.tobytes() for subset in subsets}) == count:
            return subsets


class LeaveOneOutSplitter(Splitter[LeaveOneOut]):
    def measure(self) -> SplitSize:
        if self.items.count > LIMITS.folds:
            raise TenfoldError(
                "too_many_folds",
                f"leave_one_out on {self.items} is past the limit of {LIMITS.folds:,} folds. "
                "Use kfold, or leave_p_out with p 1 and max_splits.",
                "/cv/method",
            )
        return SplitSize(self.items.count, len(self.data))

    def make(self) -> Folds:
        return self.items.to_rows(AllSubsets(self.items.count, 1))


class LeavePOutSplitter(Splitter[LeavePOut]):
    def measure(self) -> SplitSize:
        p, max_splits, n = self.cv.p, self.cv.max_splits, self.items.count
        if p >= n:
            raise TenfoldError(
                "p_too_large",
                f"p {p} leaves none of the {self.items} to train on. "
                f"The largest valid value is {n - 1}.",
                "/cv/p",
            )
        count = count_subsets(n, p)
        if max_splits is not None and (max_splits < count or count > LIMITS.folds):
            check_count("max_splits", count := max_splits, stored_each=p)
        elif count > LIMITS.folds:
            shown = "over 10^18" if count == COUNT_CAP else f"{count:,}"
            raise TenfoldError(
                "too_many_folds",
                f"p {p} on {self.items} makes {shown} folds, and the limit is "
                f"{LIMITS.folds:,}. Set max_splits to run a random sample of them.",
                "/cv/p",
            )
        return SplitSize(count, self.items.rows_in(count * p))

    def make(self) -> Folds:
        p, max_splits, n = self.cv.p, self.cv.max_splits, self.items.count
        if max_splits is None or max_splits >= count_subsets(n, p):
            return self.items.to_rows(AllSubsets(n, p))
        subsets = _sample_subsets(n, p, max_splits, np.random.default_rng(self.cv.seed))
        return self.items.to_rows(ListedSubsets(n, compact(subsets)))
