"""How alike the targets are of rows that sit next to each other when sorted by a column.

This finds any relation, monotone or not, with one sort and no fit.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.findings.table_sample import MISSING, TableSample


def ranks_of(values: Floats) -> Floats:
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[level]
    return ranks


@dataclass(frozen=True, eq=False)
class TargetGaps:
    """Over some pairs of neighbours, for each column."""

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

    def __add__(self, other: Self) -> Self:
        return type(self)(self.pairs + other.pairs, self.total + other.total)


@dataclass(frozen=True, eq=False)
class NeighbourGaps:
    within: TargetGaps
    """Pairs with the same value."""
    between: TargetGaps
    """Pairs with adjacent values."""
    differ: float
    """The chance that two rows at random have different targets."""

    @classmethod
    def of(cls, sample: TableSample) -> Self:
        data, y = sample.data, sample.data.y[sample.rows]
        differ = 1 - float(np.square(np.unique(y, return_counts=True)[1] / len(y)).sum())
        if data.task == "regression":
            ranks = ranks_of(y)
            gaps = np.square(np.diff(ranks[sample.order])) / (2 * ranks.var())
        else:
            gaps = (np.diff(y[sample.order]) != 0) / differ
        counted = sample.ascending[:, 1:] != MISSING
        if data.group is not None:  # Rows of one group never inform each other.
            counted &= np.diff(data.group[sample.rows][sample.order]) != 0
        within, between = (
            TargetGaps.over(gaps, counted & tie) for tie in (sample.tied, ~sample.tied)
        )
        return cls(within, between, differ)
