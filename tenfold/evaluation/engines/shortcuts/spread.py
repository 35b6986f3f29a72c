"""Each column's mean and variance on each fold's training rows, and the scaling they imply."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.engines.shortcuts.blocks import Block, chunks_of
from tenfold.evaluation.engines.shortcuts.certainty import summing_error
from tenfold.evaluation.engines.shortcuts.design import Design
from tenfold.evaluation.preprocessing.scaling import scale_of

MOST_VARIANCE_ERROR = 1e-10
LEAST_WEIGHT_LEFT = 1e-4
SMALLEST_VARIANCE = 1e-200
"""Below this, squares have begun to underflow."""


@dataclass(frozen=True, eq=False)
class Spread:
    """The first axis is the fold, and the last the column."""

    count: Floats
    origin: Floats
    drift: Floats
    """The mean less the origin."""
    variance: Floats
    error: Floats
    """How far the variance may be out."""

    @classmethod
    def of(
        cls, count: Floats, origin: Floats, sums: Floats, squares: Floats, error: Floats
    ) -> Self:
        """From sums about `origin`, and the error of the sum of squares."""
        drift = sums / count
        return cls(count, origin, drift, np.maximum(squares / count - drift**2, 0), error / count)

    @property
    def mean(self) -> Floats:
        return self.origin + self.drift


@dataclass(frozen=True, eq=False)
class Scaling:
    """What each fold's preprocessing does to each column."""

    factor: Floats
    """0 for a level that the training rows lack, as the encoder gives it no column."""
    shift: Floats
    error: Floats
    """For each fold, the relative error of its factors."""
    sure: Bools

    @classmethod
    def of(cls, design: Design, spread: Spread) -> Self:
        variance, mean = spread.variance, spread.mean
        constant = (variance == 0) & ((spread.error == 0) | design.indicators)
        divided = design.scaled & ~constant
        factor = np.where(divided, 1 / np.sqrt(variance), 1.0)
        factor[design.indicators & (mean == 0)] = 0.0
        error = np.where(divided, spread.error / variance, 0.0).max(axis=1)
        # StandardScaler leaves alone a column whose variance is close to its rounding error.
        halved = variance / 2
        varies = scale_of(halved, mean, spread.count) == np.sqrt(halved)
        clear = ~divided | (varies & (variance > SMALLEST_VARIANCE))
        sure = (clear & np.isfinite(variance)).all(axis=1) & (error <= MOST_VARIANCE_ERROR)
        return cls(factor, np.where(design.centred, mean, 0.0), error, sure)


class ColumnSums:
    """Sums over the training rows: of all classes together, or of each apart."""

    def __init__(
        self, design: Design, labels: Ints | None = None, weight: Floats | None = None
    ) -> None:
        self._design = design
        self._by_class = labels is not None
        self._labels = np.zeros(design.n_rows, dtype=np.int64) if labels is None else labels
        self._classes = int(self._labels.max()) + 1
        self._weight = np.ones(design.n_rows) if weight is None else weight
        self._exact = design.whole & (weight is None)

    def spread(self, block: Block, fills: Floats) -> Spread:
        """By class, its arrays have a middle axis for that."""
        if block.work.folds.trains_on_rest:
            summed = self._total
            kept = summed - self._sums(block.test.rows, block.test.owners)
        else:
            summed = kept = self._sums(block.train.rows, block.train.owners)
        count, sums, squares = self._filled(kept, fills)
        # What is left of a sum of weights may be nothing but rounding error.
        count = np.where(count > LEAST_WEIGHT_LEFT * summed[..., :1], count, np.nan)
        magnitude = np.where(self._exact, squares, self._filled(summed, fills)[2])
        # A weighted count is itself a difference, whose error reaches the variance.
        magnitude = magnitude * (summed[..., :1] / count)
        error = summing_error(self._design.n_rows) * magnitude
        if self._by_class:
            return Spread.of(count, self._origins, sums, squares, error)
        return Spread.of(count[:, 0], self._origins[0], sums[:, 0], squares[:, 0], error[:, 0])

    @cached_property
    def _origins(self) -> Floats:
        """Each class has its own, so that a column that is constant in it sums to exactly 0."""
        members = (np.flatnonzero(self._labels == each) for each in range(self._classes))
        design = self._design
        return np.array([design.typical(rows) if len(rows) else design.origin for rows in members])

    @cached_property
    def _total(self) -> Floats:
        rows = np.arange(self._design.n_rows)
        return self._sums(rows, np.zeros_like(rows))

    def _sums(self, rows: Ints, owners: Ints) -> Floats:
        """For each fold and class: the count, sums, sums of squares, and counts of gaps."""
        design, classes = self._design, self._classes
        width = 1 + 2 * design.width + len(design.gaps)
        sums = np.zeros(((owners[-1] + 1) * classes, width))
        for chunk in chunks_of(len(rows), design.width):
            some, labels = rows[chunk], self._labels[rows[chunk]]
            values = design.read(some).T - self._origins[labels]
            missing = np.isnan(values[:, design.gaps])
            values[:, design.gaps] = np.where(missing, 0.0, values[:, design.gaps])
            terms = np.hstack([np.ones((len(some), 1)), values, values**2, missing])
            first, last = owners[chunk][0] * classes, (owners[chunk][-1] + 1) * classes
            cells = (owners[chunk] * classes + labels - first, np.arange(len(some) + 1))
            adder = sparse.csc_array((self._weight[some], *cells), (last - first, len(some)))
            sums[first:last] += adder @ terms
        return sums.reshape(-1, classes, width)

    def _filled(self, summed: Floats, fills: Floats) -> tuple[Floats, Floats, Floats]:
        width, gaps = self._design.width, self._design.gaps
        if len(gaps):
            summed = np.broadcast_to(summed, (len(fills), *summed.shape[1:])).copy()
        count, sums, squares, missing = np.split(summed, [1, 1 + width, 1 + 2 * width], axis=2)
        if len(gaps):
            filled = fills[:, None] - self._origins[:, gaps]
            sums[..., gaps] += missing * filled
            squares[..., gaps] += missing * filled**2
        return count, sums, squares
