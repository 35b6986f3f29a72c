"""Folds that each test on p rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Ints, offsets_of
from tenfold.evaluation.splitters.layouts.base import Compact, TrainsOnRest, absent, as_segments

COUNTLESS = 10**18


def count_subsets(n: int, p: int) -> int:
    """C(n, p), or `COUNTLESS` if that is less: the exact count can have millions of digits."""
    return COUNTLESS if min(p, n - p) > 64 else min(math.comb(n, p), COUNTLESS)


def complements(subsets: Ints, n_rows: int) -> Ints:
    rows = np.flatnonzero(absent(subsets, n_rows)) % n_rows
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

    def _counting_back(self, ranks: Ints) -> Ints:
        """Subsets of the smaller side's size, by the combinatorial number system."""
        subsets = np.empty((len(ranks), len(self._binomials)), dtype=np.int64)
        for place, binomials in enumerate(reversed(self._binomials[1:])):
            digits = np.searchsorted(binomials, ranks, side="right") - 1
            ranks = ranks - binomials[digits]
            subsets[:, place] = digits
        subsets[:, -1] = ranks
        return self.n_rows - 1 - subsets

    def subsets(self, folds: Ints) -> Ints:
        if 2 * self.p <= self.n_rows:
            return self._counting_back(self.count - 1 - folds)
        # Complements come in the opposite order.
        return complements(self._counting_back(folds), self.n_rows)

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
