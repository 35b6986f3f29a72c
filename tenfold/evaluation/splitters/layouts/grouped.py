"""Folds of groups, seen as folds of rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Ints, gather_segments, offsets_of
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.layouts.base import Compact, TrainsOnRest, sorted_segments


@dataclass(eq=False)
class Grouped(TrainsOnRest):
    of_groups: Folds
    groups: Compact
    """Each row's group, which is a row of `of_groups`."""

    def __post_init__(self) -> None:
        self.n_rows = len(self.groups)
        self.count, self.repeats = self.of_groups.count, self.of_groups.repeats
        self.trains_on_rest = self.of_groups.trains_on_rest

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.groups)

    @cached_property
    def _by_group(self) -> tuple[Ints, Ints]:
        return np.argsort(self.groups, kind="stable"), offsets_of(self._sizes)

    def _rows_of(self, groups: Ints) -> tuple[Ints, Ints]:
        rows, group_offsets = self._by_group
        at, offsets = gather_segments(group_offsets, groups)
        return rows[at], offsets

    def split(self, fold: int) -> tuple[Ints, Ints]:
        if self.trains_on_rest:
            return super().split(fold)
        train, test = self.of_groups.split(fold)
        return self._rows_of(train)[0], np.sort(self._rows_of(test)[0])

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        groups, fold_offsets = self.of_groups.tests(folds)
        rows, group_offsets = self._rows_of(groups)
        offsets = group_offsets[fold_offsets]
        return sorted_segments(rows, offsets, self.n_rows), offsets

    def train_sizes(self, folds: Ints) -> Ints:
        if not self.trains_on_rest:
            sizes = [self._sizes[self.of_groups.split(fold)[0]].sum() for fold in folds]
            return np.array(sizes, dtype=np.int64)
        groups, offsets = self.of_groups.tests(folds)
        return self.n_rows - np.diff(offsets_of(self._sizes[groups])[offsets])
