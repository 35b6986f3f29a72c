"""Folds that test on parts of a partition."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Ints, gather_segments, offsets_of
from tenfold.evaluation.splitters.layouts.base import Compact, TrainsOnRest, sorted_segments


@dataclass(eq=False)
class Parts(TrainsOnRest):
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
