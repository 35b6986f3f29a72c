"""Which logistic regressions are served, each fold's scaling and weights, and the predictions."""

from collections.abc import Hashable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain
from math import ceil
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.logistic.fits import Fit, FoldColumns, WeightedRows, run_together
from tenfold.evaluation.engines.logistic.rows import TiledRows
from tenfold.evaluation.engines.shortcuts.base import (
    BlockResult,
    ShortcutEngine,
    Strategy,
    Workload,
)
from tenfold.evaluation.engines.shortcuts.blocks import Block, FoldRows
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import DesignMatrix, subsample
from tenfold.evaluation.engines.shortcuts.moments import ColumnMoments, Scaling
from tenfold.evaluation.engines.shortcuts.rounding import (
    ROUNDING,
    reliable_ranks,
    reliable_threshold,
    summing_error,
)
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.learners.outputs import with_threshold

FEWEST_ROWS = 4_000
FEWEST_ROWS_PER_COLUMN = 20
LEAST_TRAINING_SHARE = 0.4
"""Every pass reads the whole table."""
MOST_SCORES = 32
LEAST_TOL = 1e-6
"""Below this, the line search comes to depend on the rounding of the loss."""
LARGEST_UNSCALED = 30
"""With larger columns, L-BFGS seldom converges, and rounding decides where it stops."""
MOST_SCORE_ERROR = 2e-9
MOST_TIED_SHARE = 0.002
ODD_ROWS = 8
FEWEST_SAMPLED = 500
SAMPLED_PER_COLUMN = 10
MOST_WEIGHTS = 2**22
LONGEST_BLOCK_SECONDS = 1.0


class LogisticEngine(ShortcutEngine):
    name = "logistic"
    estimators = ("LogisticRegression",)

    def shared_by(self, estimator: Any) -> Hashable | None:
        is_plain = (estimator.solver, estimator.penalty) == ("lbfgs", "deprecated")
        if not is_plain or estimator.l1_ratio != 0 or estimator.dual or estimator.tol < LEAST_TOL:
            return None
        return bool(estimator.fit_intercept), repr(estimator.class_weight)

    def strategies(self, workload: Workload) -> list[Strategy]:
        data = workload.context.data
        fewest = max(FEWEST_ROWS, LEAST_TRAINING_SHARE * len(data))
        if workload.size.train < fewest or len(data.classes) > MOST_SCORES:
            return []
        if (
            not (design := workload.design)
            or workload.size.train < FEWEST_ROWS_PER_COLUMN * design.width
        ):
            return []
        return [PassesStrategy(workload, design)] if _is_well_scaled(design) else []


def _is_well_scaled(design: DesignMatrix) -> bool:
    values = design.read(subsample(np.arange(design.n_rows)))
    values = np.nan_to_num(abs(values - (design.origin * design.centred)[:, None]))
    return bool((design.scaled | (values.mean(axis=1) <= LARGEST_UNSCALED)).all())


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
        has_few_ties = np.all([self._has_few_ties(side) for side in block.scored], axis=0)
        folds = [
            each for each in self._columns(block, counts, totals) if has_few_ties[each.position]
        ]
        fits = [
            [Fit(model, fold, self._scores) for model in self.models.values()] for fold in folds
        ]
        in_sample = WeightedRows(sample, sample.tiled(weight[:, sampled] * stands_for))
        run_together([*chain(*fits)], WeightedRows(table, table.tiled(weight)), in_sample)

        is_solved = np.zeros((len(self.models), len(block.folds)), dtype=np.bool_)
        shape = (len(self.models), 2, self._scores)
        scores = [np.zeros((*shape, len(side.rows))) for side in block.scored]
        for fold, own in zip(folds, fits, strict=True):
            at = fold.position
            is_solved[:, at] = [fit.is_reliable for fit in own]
            coefficients = np.array([fit.coefficients() for fit in own])
            for side, values in zip(block.scored, scores, strict=True):
                span = slice(side.offsets[at], side.offsets[at + 1])
                values[..., span] = self._rows(side.rows[span]).scores(coefficients)[
                    ..., : side.sizes[at]
                ]
        results = []
        for at, candidate in enumerate(self.models):
            by_side = zip(block.scored, scores, strict=True)
            sides, reliable = zip(
                *(self._outputs(candidate, side, *each[at]) for side, each in by_side), strict=True
            )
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
        size = min(count, max(FEWEST_SAMPLED, SAMPLED_PER_COLUMN * self._design.width))
        pull = self._table.leverage[:count] * (1.0 if weight is None else weight)
        drawn = np.random.default_rng(0).choice(count, size, replace=False)
        stands_for = np.zeros(count)
        stands_for[drawn], stands_for[np.argpartition(-pull, size // 4)[: size // 4]] = (
            count / size,
            1,
        )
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
            factors = np.tile(
                [(given or {}).get(each, 1.0) for each in range(classes)], (len(counts), 1)
            )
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
        # A refit's scaler adds up its rows one after another, and rounds the mean to its own size.
        magnitude = size + abs(scaling.shift) * scaling.factor
        kept = width + bool(self._first.fit_intercept)
        for at in np.flatnonzero(scaling.reliable & (totals > 0)).tolist():
            from_terms = np.zeros((width + 1, self._table.terms.shape[1]))
            from_terms[np.arange(width), np.arange(width)] = 1.0
            from_terms[design.imputed, width + np.arange(len(design.imputed))] = filled[at]
            from_terms[:, -1] = np.append(design.origin - scaling.shift[at], 1.0)
            from_terms[:width] *= scaling.factor[at, :, None]
            relative = summing_error(rows[at, 0]) / 4 + scaling.error[at]
            sizes = np.append(size[at], 1.0), np.append(magnitude[at], 1.0) * relative
            yield FoldColumns(at, from_terms[:kept], sizes[0][:kept], sizes[1][:kept], totals[at])

    @cached_property
    def _fingerprints(self) -> Floats:
        """Equal for rows with equal features."""
        table = self._table
        return table.scores(np.random.default_rng(0).random(table.terms.shape[1:2]) + 1)

    def _has_few_ties(self, side: FoldRows) -> Bools:
        """For each fold. Equal rows of different classes tie in a ranking, except that a refit's
        matrix product rounds its first and last few rows in another way."""
        few = np.empty(len(side.folds), dtype=np.bool_)
        for at, rows in enumerate(np.split(side.rows, side.offsets[1:-1])):
            prints, labels = self._fingerprints[rows], self.data.y[rows]
            order = np.argsort(prints)
            clashes = (np.diff(prints[order]) == 0) & (np.diff(labels[order]) != 0)
            is_tied = np.isin(prints, prints[order[1:][clashes]])
            few[at] = is_tied.mean() <= MOST_TIED_SHARE and not is_tied[-ODD_ROWS:].any()
        return few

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
        errors, prints = np.broadcast_to(error[:, None], ranked.shape), self._fingerprints
        reliable &= reliable_ranks(
            side, ranked, errors, data.y, lambda a, b: prints[a] == prints[b]
        )
        labels = with_threshold(best, proba, candidate.spec.cutoff, data.positive)
        return replace(side.predictions(labels, proba), decision=decision), reliable
