"""Each column's mean and variance on each fold's training rows, and the scaling they imply."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.engines.quick.transformers import scale_of
from tenfold.evaluation.engines.shortcuts.blocks import Block, chunks_of
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import DesignMatrix
from tenfold.evaluation.engines.shortcuts.rounding import summing_error

MOST_VARIANCE_ERROR = 1e-10
LEAST_WEIGHT_LEFT = 1e-4
SMALLEST_VARIANCE = 1e-200
"""Below this, squares have begun to underflow."""


@dataclass(frozen=True, eq=False)
class ColumnMoments:
    """Each column's mean and variance. The first axis is the fold, and the last the column."""

    count: Floats
    origin: Floats
    offset: Floats
    """The mean less the origin."""
    variance: Floats
    error: Floats
    """A bound on the variance's rounding error."""

    @classmethod
    def of(
        cls, count: Floats, origin: Floats, sums: Floats, squares: Floats, error: Floats
    ) -> Self:
        """From sums about `origin`, and the error of the sum of squares."""
        offset = sums / count
        return cls(count, origin, offset, np.maximum(squares / count - offset**2, 0), error / count)

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset


@dataclass(frozen=True, eq=False)
class Scaling:
    """What each fold's preprocessing does to each column."""

    factor: Floats
    """0 for a level that the training rows lack, as the encoder gives it no column."""
    shift: Floats
    error: Floats
    """For each fold, the relative error of its factors."""
    reliable: Bools

    @classmethod
    def of(cls, design: DesignMatrix, moments: ColumnMoments) -> Self:
        variance, mean = moments.variance, moments.mean
        constant = (variance == 0) & ((moments.error == 0) | design.indicators)
        divided = design.scaled & ~constant
        factor = np.where(divided, 1 / np.sqrt(variance), 1.0)
        factor[design.indicators & (mean == 0)] = 0.0
        error = np.where(divided, moments.error / variance, 0.0).max(axis=1)
        # StandardScaler leaves alone a column whose variance is close to its rounding error.
        halved = variance / 2
        varies = scale_of(halved, mean, moments.count) == np.sqrt(halved)
        clear = ~divided | (varies & (variance > SMALLEST_VARIANCE))
        reliable = (clear & np.isfinite(variance)).all(axis=1) & (error <= MOST_VARIANCE_ERROR)
        return cls(factor, np.where(design.centred, mean, 0.0), error, reliable)


@dataclass(frozen=True, eq=False)
class ColumnSums:
    """Sums over the training rows: of all rows, or of each class if `labels` is given."""

    design: DesignMatrix
    labels: Ints | None = None
    weight: Floats | None = None

    def scaling(self, block: Block, medians: Floats) -> Scaling:
        return Scaling.of(self.design, self.moments(block, medians))

    def moments(self, block: Block, medians: Floats) -> ColumnMoments:
        """With `labels`, the arrays have a middle axis for the class."""
        if block.context.folds.trains_on_rest:
            summed = self._total
            kept = summed - self._sums(block.test.rows, block.test.fold_of)
        else:
            summed = kept = self._sums(block.train.rows, block.train.fold_of)
        count, sums, squares = self._filled(kept, medians)
        # What is left of a sum of weights may be nothing but rounding error.
        count = np.where(count > LEAST_WEIGHT_LEFT * summed[..., :1], count, np.nan)
        is_exact = self.design.is_integer & (self.weight is None)
        magnitude = np.where(is_exact, squares, self._filled(summed, medians)[2])
        # A weighted count is itself a difference, whose error reaches the variance.
        magnitude = magnitude * (summed[..., :1] / count)
        error = summing_error(self.design.n_rows) * magnitude
        at = 0 if self.labels is None else slice(None)
        origin = self._origins[at]
        return ColumnMoments.of(count[:, at], origin, sums[:, at], squares[:, at], error[:, at])

    @cached_property
    def _origins(self) -> Floats:
        """Each class has its own, so that a column that is constant in it sums to exactly 0."""
        design, labels = self.design, self._labels
        by_class = (np.flatnonzero(labels == each) for each in range(labels.max() + 1))
        return np.array([design.typical(rows) if len(rows) else design.origin for rows in by_class])

    @cached_property
    def _labels(self) -> Ints:
        return np.zeros(self.design.n_rows, dtype=np.int64) if self.labels is None else self.labels

    @cached_property
    def _total(self) -> Floats:
        rows = np.arange(self.design.n_rows)
        return self._sums(rows, np.zeros_like(rows))

    def _sums(self, rows: Ints, fold_of: Ints) -> Floats:
        """For each fold and class: the count, sums, sums of squares, and missing values."""
        design, classes = self.design, len(self._origins)
        width = 1 + 2 * design.width + len(design.imputed)
        sums = np.zeros(((fold_of[-1] + 1) * classes, width))
        for chunk in chunks_of(len(rows), design.width):
            some, labels = rows[chunk], self._labels[rows[chunk]]
            values = design.read(some).T - self._origins[labels]
            missing = np.isnan(values[:, design.imputed])
            values[:, design.imputed] = np.where(missing, 0.0, values[:, design.imputed])
            terms = np.hstack([np.ones((len(some), 1)), values, values**2, missing])
            first, last = fold_of[chunk][0] * classes, (fold_of[chunk][-1] + 1) * classes
            cells = (fold_of[chunk] * classes + labels - first, np.arange(len(some) + 1))
            weight = np.ones(len(some)) if self.weight is None else self.weight[some]
            adder = sparse.csc_array((weight, *cells), (last - first, len(some)))
            sums[first:last] += adder @ terms
        return sums.reshape(-1, classes, width)

    def _filled(self, summed: Floats, medians: Floats) -> tuple[Floats, Floats, Floats]:
        width, imputed = self.design.width, self.design.imputed
        if len(imputed):
            summed = np.broadcast_to(summed, (len(medians), *summed.shape[1:])).copy()
        count, sums, squares, missing = np.split(summed, [1, 1 + width, 1 + 2 * width], axis=2)
        if len(imputed):
            filled = medians[:, None] - self._origins[:, imputed]
            sums[..., imputed] += missing * filled
            squares[..., imputed] += missing * filled**2
        return count, sums, squares
