"""A block of folds from start to end: their scaling and weights, the fits, and the predictions."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain
from math import ceil

import numpy as np
from scipy.special import expit, logit, softmax

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.logistic.fits import Fit, FoldColumns, WeightedRows, run_together
from tenfold.evaluation.engines.logistic.rows import TiledRows
from tenfold.evaluation.engines.shortcuts.base import (
    BlockResult,
    Strategy,
    Workload,
)
from tenfold.evaluation.engines.shortcuts.blocks import Block, FoldRows
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import DesignMatrix
from tenfold.evaluation.engines.shortcuts.moments import ColumnMoments, Scaling
from tenfold.evaluation.engines.shortcuts.rounding import (
    ROUNDING,
    reliable_ranks,
    reliable_threshold,
    summing_error,
)
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.learners.outputs import with_threshold

FEWEST_SAMPLED = 1_000
SAMPLED_PER_COLUMN = 25
MOST_SCORE_ERROR = 1e-9
"""Between a fit and its shadow. A refit is usually much closer."""
MOST_WEIGHTS = 2**22
LONGEST_BLOCK_SECONDS = 1.0


def sample_size(design: DesignMatrix) -> int:
    """The rows that are enough to show how the loss bends."""
    return min(design.n_rows, max(FEWEST_SAMPLED, SAMPLED_PER_COLUMN * design.width))


class PassesStrategy(Strategy):
    def __init__(self, workload: Workload, design: DesignMatrix) -> None:
        context, count = workload.context, len(workload.models)
        data, self._design, self._first = context.data, design, workload.first
        self._scores = len(data.classes) if len(data.classes) > 2 else 1
        seconds = 20 * count * (1e-4 + len(data) * self._scores * (4e-9 + design.width * 2e-10))
        most = min(LONGEST_BLOCK_SECONDS / seconds, MOST_WEIGHTS / len(data))
        most = min(most, workload.size.most_folds(count))
        units = context.slots * ceil(context.folds.count / context.slots / max(1, int(most)))
        super().__init__(workload, seconds, ceil(context.folds.count / units))

    def blocks(self, folds: Ints) -> Iterator[Block]:
        """Only these folds, since no fit's numbers depend on its company."""
        starts = range(0, len(folds), self.block_size)
        return (Block(self.context, folds[at : at + self.block_size]) for at in starts)

    def predict(self, block: Block) -> list[BlockResult]:
        table, (sample, sampled, stands_for) = self._table, self._sample
        trained = (self.context.folds.split(fold)[0] for fold in block.folds.tolist())
        counts = np.array([np.bincount(rows, minlength=len(self.data)) for rows in trained], float)
        weight, totals = self._weights(counts)
        keeps_ties = np.all([self._keeps_ties(side) for side in block.scored], axis=0)
        folds = [each for each in self._columns(block, counts, totals) if keeps_ties[each.position]]
        fits = [
            [Fit(model, fold, self._scores) for model in self.models.values()] for fold in folds
        ]
        in_sample = WeightedRows(sample, sample.tiled(weight[:, sampled] * stands_for))
        run_together([*chain(*fits)], WeightedRows(table, table.tiled(weight)), in_sample)
        return self._results(
            block, {fold.position: own for fold, own in zip(folds, fits, strict=True)}
        )

    def _results(self, block: Block, fits: dict[int, list[Fit]]) -> list[BlockResult]:
        """From each model's fit, by the position of its fold. Other folds are declined."""
        is_solved = np.zeros((len(self.models), len(block.folds)), dtype=np.bool_)
        shape = (len(self.models), 2, self._scores)
        scores = [np.zeros((*shape, len(side.rows))) for side in block.scored]
        for at, own in fits.items():
            is_solved[:, at] = [fit.is_reliable for fit in own]
            coefficients = np.array([fit.coefficients() for fit in own])
            for side, values in zip(block.scored, scores, strict=True):
                start, stop = side.offsets[at : at + 2]
                padded = self._rows(side.rows[start:stop]).scores(coefficients)
                values[..., start:stop] = padded[..., : stop - start]
        results = []
        for at, candidate in enumerate(self.models):
            by_side = zip(block.scored, scores, strict=True)
            outputs = [self._outputs(candidate, side, *each[at]) for side, each in by_side]
            sides, reliable = zip(*outputs, strict=True)
            results.append(BlockResult(candidate, sides, is_solved[at] & np.all(reliable, axis=0)))
        return results

    def _rows(self, rows: Ints) -> TiledRows:
        return TiledRows.of(self._design, self.data.y, len(self.data.classes), rows)

    @cached_property
    def _table(self) -> TiledRows:
        return self._rows(np.arange(len(self.data)))

    @cached_property
    def _sample(self) -> tuple[TiledRows, Ints, Floats]:
        """With its rows, and how many each stands for. Those that bend the loss most are all in."""
        count, weight = len(self.data), self.data.fit_weight
        size = sample_size(self._design)
        pull = self._table.leverage[:count] * (1.0 if weight is None else weight)
        drawn = np.random.default_rng(0).choice(count, size, replace=False)
        stands_for = np.zeros(count)
        stands_for[drawn] = count / size
        stands_for[np.argpartition(-pull, size // 4)[: size // 4]] = 1
        rows = np.flatnonzero(stands_for)
        return self._rows(rows), rows, stands_for[rows]

    def _weights(self, counts: Floats) -> tuple[Floats, Floats]:
        """Each fold's weights as shares, and their total: NaN if a class has no weight."""
        data, classes = self.data, len(self.data.classes)
        weight = counts if data.fit_weight is None else counts * data.fit_weight
        of_class = np.array([np.bincount(data.y, each, classes) for each in weight])
        given = Template(copy(self._first), data, self.context.seed).prototype.class_weight
        if given == "balanced":
            factors = of_class.sum(axis=1, keepdims=True) / (classes * of_class)
        else:
            factors = np.array([(given or {}).get(each, 1.0) for each in range(classes)])
        totals = np.where((of_class > 0).all(axis=1), (of_class * factors).sum(axis=1), np.nan)
        return weight * (factors / totals[:, None]).take(data.y, axis=1), totals

    def _columns(self, block: Block, counts: Floats, totals: Floats) -> Iterator[FoldColumns]:
        """For the folds whose preprocessing we are sure of."""
        design, width = self._design, self._design.width
        sums, squares = self._table.sums(self._table.tiled(counts))
        rows, missing = sums[:, -1:], sums[:, width:-1]
        filled = design.medians(block) - design.origin[design.imputed]
        sums[:, design.imputed] += missing * filled
        squares[:, design.imputed] += missing * filled**2
        sums, squares = sums[:, :width], squares[:, :width]
        moments = ColumnMoments.of(rows, design.origin, sums, squares, ROUNDING * squares)
        scaling = Scaling.of(design, moments)
        size = np.sqrt(moments.variance + (moments.mean - scaling.shift) ** 2) * scaling.factor
        kept, random = width + bool(self._first.fit_intercept), np.random.default_rng(0)
        stretch, slide = random.choice([-1, 1], (2, width)) * [design.scaled, design.centred]
        for at in np.flatnonzero(scaling.reliable & (totals > 0)).tolist():
            # A refit's scaler adds up its rows one after another.
            error, factor, shift = summing_error(rows[at, 0]), scaling.factor[at], scaling.shift[at]
            own = self._from_terms(filled[at], shift, factor)
            shift = shift + slide * error * (abs(shift) + np.sqrt(moments.variance[at]))
            shadow = self._from_terms(
                filled[at], shift, factor * (1 + stretch * (error + scaling.error[at]))
            )
            from_terms = np.array([own[:kept], shadow[:kept]])
            yield FoldColumns(at, from_terms, np.append(size[at], 1.0)[:kept], totals[at])

    def _from_terms(self, filled: Floats, shift: Floats, factor: Floats) -> Floats:
        design, width = self._design, self._design.width
        matrix = np.zeros((width + 1, width + len(filled) + 1))
        matrix[np.arange(width), np.arange(width)] = 1.0
        matrix[design.imputed, width + np.arange(len(filled))] = filled
        matrix[:, -1] = np.append(design.origin - shift, 1.0)
        matrix[:width] *= factor[:, None]
        return matrix

    @cached_property
    def _fingerprints(self) -> Floats:
        """Equal for rows with equal features."""
        table = self._table
        return table.scores(np.random.default_rng(0).random(table.terms.shape[1:2]) + 1)

    def _alike(self, rows: Ints, others: Ints) -> Bools:
        return np.equal(self._fingerprints[rows], self._fingerprints[others])

    def _keeps_ties(self, side: FoldRows) -> Bools:
        """For each fold, whether a refit's equal rows of different classes tie in a ranking, as
        ours do. BLAS takes rows four at a time, and rounds those left over in another way."""
        keeps = np.ones(len(side.folds), dtype=np.bool_)
        # Whatever this job's metrics are, a later job may rank the stored predictions.
        for at, rows in enumerate(np.split(side.rows, side.offsets[1:-1])):
            prints, y = self._fingerprints[rows], self.data.y[rows]
            odd = np.arange(len(rows) - len(rows) % 4, len(rows))[:, None]
            keeps[at] = not ((prints == prints[odd]) & (y != y[odd])).any()
        return keeps

    def _outputs(
        self, candidate: Candidate, side: FoldRows, scores: Floats, shadow: Floats
    ) -> tuple[Predictions, Bools]:
        """From scores by class and row: the predictions, and the folds where they are reliable."""
        data, apart = self.data, abs(shadow - scores).max(axis=0)
        # On a single row, the shadow may agree by chance.
        error = apart + side.mean(apart)[side.fold_of] + ROUNDING * abs(scores).max(axis=0)
        if self._scores == 1:
            decision, positive = scores[0], expit(scores[0])
            proba, ranked = np.column_stack([1 - positive, positive]), scores.T
            best, lead = (decision > 0).astype(np.int64), abs(decision)
        else:
            decision, error = scores.T.copy(), 2 * error
            proba, best = softmax(decision, axis=1), decision.argmax(axis=1)
            ranked, lead = (
                np.nan_to_num(logit(proba), neginf=np.nan, posinf=np.nan),
                np.diff(np.sort(decision))[:, -1],
            )
        is_clear = (lead > error) & reliable_threshold(proba, error, candidate, data)
        reliable = side.all(is_clear) & (side.mean(error) <= MOST_SCORE_ERROR)
        errors = np.broadcast_to(error[:, None], ranked.shape)
        reliable &= reliable_ranks(side, ranked, errors, data.y, self._alike)
        labels = with_threshold(best, proba, candidate.spec.cutoff, data.positive)
        return replace(side.predictions(labels, proba), decision=decision), reliable
