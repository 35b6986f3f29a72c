"""A seeded sample of the table, so that the checks cost no more on a long one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.statistics.ranks import ranks_of

SCREENED_ROWS = 1_000
CONFIRMED_ROWS = 20_000
FEWEST_SCREENED = 200
MOST_CELLS = 1_000_000
MISSING = np.inf
# Up to here, converting a whole column costs less than asking Arrow for some of its rows.
CONVERTED_WHOLE_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class TargetGaps:
    """For each column, the differences in the target over some pairs of neighbouring rows."""

    pairs: Floats
    total: Floats
    """The sum of the pairs' gaps in the target, where a pair at random has a gap of 1."""

    @classmethod
    def over(cls, gaps: Floats, counted: Bools) -> Self:
        return cls(counted.sum(axis=1).astype(np.float64), np.einsum("ij,ij->i", gaps, counted))

    @property
    def mean(self) -> Floats:
        """The share of the target that the column leaves unexplained."""
        return self.total / self.pairs


@dataclass(frozen=True, eq=False)
class NeighbourGaps:
    """How alike the targets are of rows that are next to each other when sorted by a column.

    This finds any relation, monotone or not, with one sort and no fit.
    """

    within: TargetGaps
    """Pairs with the same value."""
    between: TargetGaps
    """Pairs with adjacent values."""
    differ: float
    """The chance that two rows at random have different targets."""


def affordable(rows: int, n_columns: int) -> int:
    """At most `rows`, and fewer for a very wide table."""
    return min(rows, max(MOST_CELLS // (n_columns + 1), FEWEST_SCREENED))


def comparable(column: Column) -> Floats:
    """Numbers that are equal where the values are. Only a numeric column's are in order."""
    if column.is_numeric:
        values = column.numbers
    else:
        indices = column.arrow.dictionary_encode().indices
        values = indices.to_numpy(zero_copy_only=False).astype(np.float64)
    return np.fmin(values, MISSING) + 0.0  # Adding 0.0 turns -0.0 into it.


def random_rows(n: int, most: int) -> Ints:
    """Up to `most` of `n` rows, in random order, so that ties say nothing of the table's order."""
    return np.random.default_rng(0).choice(n, min(n, most), replace=False)


def _screening_rows(data: Data, n_columns: int) -> Ints:
    """Rare classes get more than their share, or a short sample would miss them."""
    most = affordable(SCREENED_ROWS, n_columns)
    if data.task == "regression" or len(data) <= most:
        return random_rows(len(data), most)
    rows = random_rows(len(data), CONFIRMED_ROWS)
    y = data.y[rows]
    lots = np.random.default_rng(1).random(len(rows)) * np.bincount(y)[y]
    return rows[np.sort(np.argpartition(lots, most)[:most])]


@dataclass(frozen=True, eq=False)
class TableSample:
    """Some rows of `columns`, features first. Arrays have a row or an entry for each column."""

    data: Data
    columns: Sequence[Column]
    rows: Ints

    @classmethod
    def of(cls, data: Data, columns: Sequence[Column]) -> Self:
        return cls(data, columns, _screening_rows(data, len(columns)))

    @cached_property
    def y(self) -> NDArray[Any]:
        return self.data.y[self.rows]

    @property
    def is_complete(self) -> bool:
        return len(self.rows) == len(self.data)

    @cached_property
    def numeric_target(self) -> Floats | None:
        """The target as numbers, also where the classes are numbers, as grades are."""
        y, classes = self.y, self.data.classes
        if any(isinstance(label, str) for label in classes):
            return None
        return np.array(classes, dtype=np.float64)[y] if classes else y

    @cached_property
    def values(self) -> Floats:
        values = np.empty((len(self.columns), len(self.rows)))
        for line, column in zip(values, self.columns, strict=True):
            if column.is_numeric and len(self.data) <= CONVERTED_WHOLE_ROWS:
                line[:] = comparable(column)[self.rows]
            else:
                line[:] = comparable(column.take(self.rows))
        return values

    @cached_property
    def order(self) -> Ints:
        return np.argsort(self.values, axis=1)

    @cached_property
    def ascending(self) -> Floats:
        return np.take_along_axis(self.values, self.order, axis=1)

    @cached_property
    def tied(self) -> Bools:
        """Whether each ascending value equals the next."""
        tied: Bools = self.ascending[:, 1:] == self.ascending[:, :-1]
        return tied

    @cached_property
    def levels(self) -> Ints:
        """How many distinct values, of which missing is one."""
        levels: Ints = len(self.rows) - self.tied.sum(axis=1)
        return levels

    @cached_property
    def is_label(self) -> Bools:
        return np.array([not column.is_numeric for column in self.columns], dtype=np.bool_)

    @cached_property
    def is_whole(self) -> Bools:
        numbers = np.array([column.type == "number" for column in self.columns], dtype=np.bool_)
        whole: Bools = numbers & (self.values == np.floor(self.values)).all(axis=1)
        return whole

    @cached_property
    def neighbours(self) -> NeighbourGaps:
        y, group = self.y, self.data.group
        differ = 1 - float(np.square(np.unique(y, return_counts=True)[1] / len(y)).sum())
        if self.data.task == "regression":
            ranks = ranks_of(y)
            gaps = np.square(np.diff(ranks[self.order])) / (2 * ranks.var())
        else:
            gaps = (np.diff(y[self.order]) != 0) / differ
        counted = self.ascending[:, 1:] != MISSING
        if group is not None:  # Rows of one group never inform each other.
            counted &= np.diff(group[self.rows][self.order]) != 0
        within, between = (TargetGaps.over(gaps, counted & tie) for tie in (self.tied, ~self.tied))
        return NeighbourGaps(within, between, differ)

    def names(self, positions: Iterable[int]) -> list[str]:
        return [self.columns[at].name for at in positions]

    def features_except(self, positions: Iterable[int]) -> list[int]:
        return sorted(set(range(len(self.data.features))).difference(positions))

    def present(self, at: int) -> Floats:
        """One column's ascending values, less the missing."""
        values: Floats = self.ascending[at]
        return values[np.isfinite(values)]

    def rows_sharing_value(self, at: int) -> float:
        """An estimate of how many other rows of the whole table have a row's value."""
        present = self.present(at)
        _, counts = np.unique(present, return_counts=True)
        in_sample = (counts * (counts - 1)).sum() / max(len(present), 1)
        return float(in_sample * (len(self.data) - 1) / (len(self.rows) - 1))

    def enlarged(self, *positions: int) -> Self:
        """Some columns, on enough rows to see values that repeat only a few times."""
        columns = [self.columns[at] for at in positions]
        return type(self)(self.data, columns, random_rows(len(self.data), CONFIRMED_ROWS))
