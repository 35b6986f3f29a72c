"""The matrix [X y 1]: its sums of products, and predictions, from passes over its columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import ceil

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints, gather_segments, sorted_segments
from tenfold.evaluation.engines.shortcuts.blocks import FoldRows, Result, map_on_threads
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import DesignMatrix, subsample

SPAN_VALUES = 2**20
FEWEST_SPAN_ROWS = 2**12

TARGET, ONE = -2, -1


@dataclass(frozen=True, eq=False)
class AugmentedMatrix:
    """Each row's terms: its columns, a missing flag for each imputed column, the target, and a 1.

    Columns and target are measured from their origins, and a missing value is 0.
    """

    design: DesignMatrix
    y: Floats
    weight: Floats | None
    has_intercept: bool
    threads: int = 1

    @property
    def width(self) -> int:
        return self.design.width + len(self.design.imputed) + 2

    @cached_property
    def origin(self) -> Floats:
        """For the columns and then the target. Without an intercept, a shift changes the model."""
        sample = np.sort(self.y[subsample(np.arange(len(self.y)))])
        return np.append(self.design.origin, sample[len(sample) // 2]) * self.has_intercept

    @cached_property
    def total(self) -> Floats:
        return self.products(FoldRows.of_one_fold(np.arange(len(self.y))))

    def terms(self, rows: Ints) -> Floats:
        """These rows, transposed: the first axis is the term."""
        design, terms = self.design, np.empty((self.width, len(rows)))
        columns = design.read(rows, out=terms[: design.width])
        columns -= self.origin[:-1, None]
        for flags, at in zip(terms[design.width :], design.imputed, strict=False):
            missing = np.isnan(columns[at])
            flags[:], columns[at][missing] = missing, 0.0
        terms[TARGET], terms[ONE] = self.y[rows] - self.origin[-1], 1.0
        return terms

    def products(self, side: FoldRows) -> Floats:
        """Each fold's sums of products of terms: plain first, and weighted last.

        The scaler is fitted without weights, and the model with them.
        """
        shape = (1 if self.weight is None else 2, len(side.folds), self.width, self.width)
        rows = sorted_segments(side.rows, side.offsets, len(self.y))  # Quickest to read in order.

        def of_span(at: Ints, offsets: Ints) -> Floats:
            terms, products = self.terms(rows[at]), np.empty(shape)
            for weighted, stack in enumerate(products):
                if weighted and self.weight is not None:
                    terms *= np.sqrt(self.weight[rows[at]])
                for product, (start, stop) in zip(stack, pairwise(offsets.tolist()), strict=True):
                    np.matmul(terms[:, start:stop], terms[:, start:stop].T, out=product)
            return products

        return sum(self._sweep(side, of_span), np.zeros(shape))

    def predict(self, side: FoldRows, coefficients: Floats) -> Floats:
        """Predictions by model and row, from coefficients by fold, model and term."""
        predicted = np.empty((coefficients.shape[1], len(side.rows)))

        def of_span(at: Ints, offsets: Ints) -> None:
            terms = self.terms(side.rows[at])
            for fold, (start, stop) in zip(coefficients, pairwise(offsets.tolist()), strict=True):
                if start < stop:
                    values = fold @ terms[:, start:stop]
                    predicted[:, at[start] : at[stop - 1] + 1] = values + self.origin[-1]

        list(self._sweep(side, of_span))
        return predicted

    def _sweep(self, side: FoldRows, task: Callable[[Ints, Ints], Result]) -> Iterator[Result]:
        """Run a task on the first part of every fold, then on the second, and so on.

        The same part of each shuffled fold lies in the same stretch of the table, so that stretch
        is fetched from memory once. The parts do not depend on the number of threads.
        """
        spans = ceil(len(side.rows) / max(SPAN_VALUES // self.width, FEWEST_SPAN_ROWS))
        cuts = side.offsets[:-1, None] + side.sizes[:, None] * np.arange(spans + 1) // spans
        firsts = np.arange(len(side.folds)) * (spans + 1)
        return map_on_threads(
            lambda span: task(*gather_segments(cuts.ravel(), firsts + span)), spans, self.threads
        )
