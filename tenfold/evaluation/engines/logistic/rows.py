"""The table in tiles that stay in the processor's cache while every fit reads them.

Each fit has matrix products of its own, whose shapes depend on the table alone. So its numbers are
the same, to the bit, in any company.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import DesignMatrix

TILE_VALUES = 2**16
ROWS_IN_STEP = 64
"""BLAS rounds the odd rows at the end of a matrix in another way, so tiles have none."""
SCORES_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class TiledRows:
    """The last tile is padded with zeros. Coefficients are by fit, score and term."""

    terms: Floats
    """By tile, term and row: the columns from their origins, with 0 for a missing value; a missing
    flag for each imputed column; and a 1."""
    is_class: Floats
    """By tile, score and row. Two classes have one score, which is the second's."""

    @classmethod
    def of(cls, design: DesignMatrix, y: Ints, classes: int, rows: Ints) -> Self:
        width = design.width + len(design.imputed) + 1
        count = ceil(len(rows) / max(TILE_VALUES // width, 4 * ROWS_IN_STEP))
        length = ROWS_IN_STEP * ceil(len(rows) / count / ROWS_IN_STEP)
        terms = np.empty((ceil(len(rows) / length), width, length))
        padded = np.resize(rows, (len(terms), length))
        for tile, some in zip(terms, padded, strict=True):
            columns = design.read(some, out=tile[: design.width])
            columns -= design.origin[:, None]
            for flags, at in zip(tile[design.width :], design.imputed, strict=False):
                missing = np.isnan(columns[at])
                flags[:], columns[at][missing] = missing, 0.0
            tile[-1] = 1.0
        terms[-1, :, len(rows) - (len(terms) - 1) * length :] = 0.0
        scored = np.arange(classes) if classes > 2 else np.array([1])
        return cls(terms, (y[padded][:, None] == scored[:, None]).astype(np.float64))

    def tiled(self, values: Floats) -> Floats:
        """From values by fold and row, to the same by tile, fold and row."""
        tiles, _, length = self.terms.shape
        padded = np.pad(values, [(0, 0), (0, tiles * length - values.shape[1])])
        return padded.reshape(len(values), tiles, length).swapaxes(0, 1)

    def sums(self, counts: Floats) -> tuple[Floats, Floats]:
        """Each fold's sums of the terms and of their squares, from its tiled counts of the rows."""
        sums, squares = np.zeros((2, counts.shape[1], self.terms.shape[1], 1))
        for tile, counted in zip(self.terms, counts[..., None], strict=True):
            sums += tile @ counted
            squares += np.square(tile) @ counted
        return sums[..., 0], squares[..., 0]

    @cached_property
    def leverage(self) -> Floats:
        """For each row, the sum of its shares of each term's sum of squares."""
        totals = np.vecdot(self.terms, self.terms).sum(axis=0)
        inverse = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
        return np.concatenate([inverse @ np.square(tile) for tile in self.terms])

    def scores(self, coefficients: Floats) -> Floats:
        """By fit, score and row."""
        return np.concatenate([coefficients @ tile for tile in self.terms], axis=-1)

    def losses(self, coefficients: Floats, weight: Floats, folds: Ints) -> tuple[Floats, Floats]:
        """Each fit's weighted log loss and its gradient, given its fold among the tiled weights."""
        losses, gradients = np.zeros(len(folds)), np.zeros_like(coefficients)
        step = max(1, SCORES_AT_ONCE // self.is_class[0].size)
        batches = [slice(at, at + step) for at in range(0, len(folds), step)]
        of_rows = _multinomial if self.is_class.shape[1] > 1 else _binomial
        for tile, is_class, weights in zip(self.terms, self.is_class, weight, strict=True):
            for fits in batches:
                own = weights[folds[fits]]
                loss, slope = of_rows(coefficients[fits] @ tile, is_class)
                losses[fits] += np.vecdot(loss, own)
                slope *= own[:, None]
                gradients[fits] += slope @ tile.T
        return losses, gradients


def _binomial(scores: Floats, is_class: Floats) -> tuple[Floats, Floats]:
    """Each row's loss and its derivative. A row that is wrong by over 700 leaves them NaN."""
    against = 1 - 2 * is_class
    scores *= against
    odds = np.exp(scores, out=scores)
    loss = np.log1p(odds[:, 0])
    odds /= 1 + odds
    odds *= against
    return loss, odds


def _multinomial(scores: Floats, is_class: Floats) -> tuple[Floats, Floats]:
    scores -= scores.max(axis=1, keepdims=True)
    proba = np.exp(scores)
    total = proba.sum(axis=1)
    proba /= total[:, None]
    proba -= is_class
    scores *= is_class
    return np.log(total) - scores.sum(axis=1), proba
