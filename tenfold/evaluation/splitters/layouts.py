"""What the layouts share.

A layout is a subclass of `Folds` that holds one method's folds compactly, and lives in that
method's file. Its dataclass fields are a stored format: see `packing`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Ints, gather_segments, offsets_of, sorted_segments
from tenfold.evaluation.core.folds import Folds

Compact = NDArray[Any]
"""Whole numbers in the narrowest type that holds them. Widen before any arithmetic."""


def empty_compact(shape: tuple[int, ...], largest: int) -> Compact:
    return np.empty(shape, dtype=np.min_scalar_type(largest))


def compact(numbers: NDArray[Any]) -> Compact:
    return numbers.astype(np.min_scalar_type(int(numbers.max())), copy=False)


def first_arrays(arrays: Iterator[NDArray[Any]], shape: tuple[int, int], largest: int) -> Compact:
    """Stack the first `shape[0]` arrays that a generator yields. No value exceeds `largest`."""
    table = empty_compact(shape, largest)
    for line in table:
        line[:] = next(arrays)
    return table


def as_segments(table: NDArray[Any]) -> tuple[Ints, Ints]:
    """Flatten a 2-D array, and give the offset at which each of its lines starts."""
    lines, width = table.shape
    return table.astype(np.int64).ravel(), np.arange(lines + 1) * width


def absent_rows(table: NDArray[Any], n_rows: int) -> NDArray[np.bool_]:
    """For each line of row numbers, a mask of the rows that are not in it."""
    mask = np.ones((len(table), n_rows), dtype=np.bool_)
    np.put_along_axis(mask, table, False, axis=1)
    return mask


class TrainsOnRest(Folds):
    """Folds that train, in ascending order, on all the rows that they do not test."""

    trains_on_rest = True

    def split(self, fold: int) -> tuple[Ints, Ints]:
        test, _ = self.tests(np.array([fold]))
        return np.delete(np.arange(self.n_rows), test), test


@dataclass(eq=False)
class Grouped(TrainsOnRest):
    """Folds of groups, expanded to folds of rows."""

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
