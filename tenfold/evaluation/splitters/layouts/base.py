"""What the layouts share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.folds import Folds

Compact = NDArray[Any]
"""Whole numbers in the narrowest type that holds them. Widen before any arithmetic."""


def empty_compact(shape: tuple[int, ...], largest: int) -> Compact:
    return np.empty(shape, dtype=np.min_scalar_type(largest))


def compact(numbers: NDArray[Any]) -> Compact:
    return numbers.astype(np.min_scalar_type(int(numbers.max())), copy=False)


def stacked(lines: Iterator[NDArray[Any]], shape: tuple[int, int], largest: int) -> Compact:
    """A table of the first lines of an endless supply."""
    table = empty_compact(shape, largest)
    for line in table:
        line[:] = next(lines)
    return table


def as_segments(table: NDArray[Any]) -> tuple[Ints, Ints]:
    """A table's lines end to end, and their offsets."""
    lines, width = table.shape
    return table.astype(np.int64).ravel(), np.arange(lines + 1) * width


def sorted_segments(rows: Ints, offsets: Ints, n_rows: int) -> Ints:
    shifts = np.repeat(np.arange(len(offsets) - 1) * n_rows, np.diff(offsets))
    return np.sort(rows + shifts) - shifts


def absent(table: NDArray[Any], n_rows: int) -> NDArray[np.bool_]:
    """For each line of a table of rows, a mask of the rows that it lacks."""
    mask = np.ones((len(table), n_rows), dtype=np.bool_)
    np.put_along_axis(mask, table, False, axis=1)
    return mask


class TrainsOnRest(Folds):
    """Folds that train, in ascending order, on all the rows that they do not test."""

    trains_on_rest = True

    def split(self, fold: int) -> tuple[Ints, Ints]:
        test, _ = self.tests(np.array([fold]))
        return np.delete(np.arange(self.n_rows), test), test
