"""Gaussian naive Bayes from each class's sums over the whole table, less a fold's test rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.shortcuts.base import (
    BlockResult,
    ShortcutEngine,
    Strategy,
    Workload,
)
from tenfold.evaluation.engines.shortcuts.blocks import Block, FoldRows, FoldSize, chunks_of
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import DesignMatrix
from tenfold.evaluation.engines.shortcuts.moments import ColumnMoments, ColumnSums, Scaling
from tenfold.evaluation.engines.shortcuts.rounding import (
    RELATIVE,
    ROUNDING,
    reliable_ranks,
    reliable_threshold,
    summing_error,
)
from tenfold.evaluation.learners.outputs import with_threshold

ROUNDS_TO_ONE = 40.0
ROUNDS_TO_ZERO = 750.0
"""The log odds beyond which a probability is exactly 1, and exactly 0."""
LEAST_CLASS_WEIGHT = 1e-6
"""GaussianNB passes over a class whose weight is close to 0."""


@dataclass(frozen=True, eq=False)
class Gaussians:
    """What GaussianNB learns on each fold. The axes are the fold, the class and the column."""

    design: DesignMatrix
    medians: Floats
    overall: ColumnMoments
    by_class: ColumnMoments
    scaling: Scaling
    estimator: Any

    def log_likelihoods(self, side: FoldRows) -> tuple[Floats, Floats]:
        """For each row and class, with their possible errors."""
        joint, error = (each[side.fold_of] for each in self._constant)
        for chunk in chunks_of(len(side.rows), self.by_class.origin.size):
            fold_of = side.fold_of[chunk]
            folds = fold_of[:1] if fold_of[0] == fold_of[-1] else fold_of
            values = self.design.read(side.rows[chunk]).T.copy()
            scores = self.design.filled(values, self.medians[folds])[:, None] - self.by_class.origin
            scores -= self.by_class.offset[folds]
            scores *= self._to_scores[folds]
            np.abs(scores, out=scores)
            error[chunk] += np.einsum("rck,rck->rc", scores, self._mean_error[folds])
            scores *= scores
            joint[chunk] -= np.einsum("rck->rc", scores) / 2
            error[chunk] += np.einsum("rck,rck->rc", scores, self._variance_error[folds]) / 2
        return joint, error

    @property
    def _factor(self) -> Floats:
        return self.scaling.factor[:, None]

    def _smoothing(self, of_columns: Floats) -> Floats:
        widest: Floats = (of_columns[:, None] * self._factor**2).max(axis=2, keepdims=True)
        return widest * float(self.estimator.var_smoothing)

    @cached_property
    def _variance(self) -> Floats:
        """After preprocessing. A column that a fold lacks gets 1 / 2 pi, whose log term is 0."""
        smoothed = self.by_class.variance * self._factor**2 + self._smoothing(self.overall.variance)
        return np.where(self._factor > 0, smoothed, 1 / (2 * np.pi))

    @cached_property
    def _to_scores(self) -> Floats:
        """Turns a raw distance from the class's mean into standard deviations."""
        return self._factor / np.sqrt(self._variance)

    @cached_property
    def _size(self) -> Floats:
        """The means that a refit sees, in standard deviations. Its rounding is relative to them."""
        return abs(self.by_class.mean - self.scaling.shift[:, None]) * self._to_scores

    @cached_property
    def _mean_error(self) -> Floats:
        """In standard deviations."""
        relative = summing_error(self.design.n_rows)
        return relative * self._size + np.sqrt(relative * self.by_class.error) * self._to_scores

    @cached_property
    def _variance_error(self) -> Floats:
        """Relative to the variance."""
        summed = self.by_class.error * self._factor**2 + self._smoothing(self.overall.error)
        summed += self.scaling.error[:, None, None] * self._smoothing(self.overall.variance)
        spread = np.sqrt(self.by_class.variance) * self._to_scores
        of_values = ROUNDING * (1 + self._size * spread) + self._mean_error**2
        return np.where(self._factor > 0, summed / self._variance + of_values, 0.0)

    @cached_property
    def _constant(self) -> tuple[Floats, Floats]:
        """The part of a likelihood that is the same for every row, and its error."""
        counts, priors = self.by_class.count[..., 0], self.estimator.priors
        if priors is None:
            priors = counts / counts.sum(axis=1, keepdims=True)
        logs = np.log(2 * np.pi * self._variance)
        error = (self._variance_error + ROUNDING * abs(logs)).sum(axis=2) / 2
        return np.log(priors) - logs.sum(axis=2) / 2, error


class Posterior:
    """Probabilities from likelihoods with errors. The axes are the row and the class."""

    def __init__(self, joint: Floats, error: Floats) -> None:
        self.best = joint.argmax(axis=1)
        self._is_best = np.arange(joint.shape[1]) == self.best[:, None]
        self._joint, self._top = joint, joint[self._is_best][:, None]
        self._behind = self._top - joint
        self._behind_error = error + error[self._is_best][:, None]
        self._others = np.where(self._is_best, 0.0, np.exp(-self._behind))
        self._rest: Floats = self._others.sum(axis=1, keepdims=True)

    @property
    def proba(self) -> Floats:
        """In GaussianNB's order of operations, so that values close to 1 round the same way."""
        proba: Floats = np.exp(self._joint - (np.log1p(self._rest) + self._top))
        return proba

    @property
    def reliable(self) -> Bools:
        """For each row: whether its label and its log probabilities are reliable."""
        behind, error = self._behind, self._behind_error
        allowed = RELATIVE / 2 * np.where(behind > ROUNDS_TO_ONE, behind, 1.0)
        clear = (behind > error) & ((error <= allowed) | (behind - error > ROUNDS_TO_ZERO))
        reliable: Bools = np.all(np.where(self._is_best, np.isfinite(self._top), clear), axis=1)
        return reliable

    @property
    def log_odds(self) -> tuple[Floats, Floats]:
        """With their errors; NaN where the probability is exactly 0 or 1."""
        trailing = -self._behind - np.log1p(self._rest - self._others)
        odds = np.where(self._is_best, -np.log(self._rest), trailing)
        odds[(odds > ROUNDS_TO_ONE) | (odds < -ROUNDS_TO_ZERO)] = np.nan
        of_rest = (self._behind_error * self._others).sum(axis=1, keepdims=True)
        of_best = np.where(self._rest > 0, of_rest / self._rest, 0.0)
        return odds, np.where(self._is_best, of_best, self._behind_error + of_best)


class BayesEngine(ShortcutEngine):
    name = "bayes"
    estimators = ("GaussianNB",)

    def shared_by(self, estimator: Any) -> bool | None:
        if estimator.priors is None:
            return True
        numbers = all(isinstance(each, int | float) and each > 0 for each in estimator.priors)
        return True if numbers and abs(sum(estimator.priors) - 1) < 1e-6 else None

    def strategies(self, workload: Workload) -> list[Strategy]:
        data, design = workload.context.data, workload.design
        has_every_class = np.bincount(data.y, minlength=len(data.classes)).all()
        if design and has_every_class and _pays(workload.size, len(data.classes), design.width):
            return [_ClassSumsStrategy(workload, design)]
        return []


def _pays(size: FoldSize, classes: int, width: int) -> bool:
    """In rough seconds: whether the fit that it saves outweighs checking every probability."""
    return 1e-3 + 1e-4 * classes + 2e-8 * size.train * width > 7e-8 * size.predicted * classes


class _ClassSumsStrategy(Strategy):
    def __init__(self, workload: Workload, design: DesignMatrix) -> None:
        data, size = workload.context.data, workload.size
        cells = len(data.classes) * design.width
        values = size.listed * design.width + len(workload.models) * cells * (4 + size.predicted)
        super().__init__(workload, 1e-8 * values, workload.block_size(4 * cells))
        self._design = design
        self._sums = ColumnSums(design), ColumnSums(design, data.y, data.fit_weight)

    def predict(self, block: Block) -> list[BlockResult]:
        medians = self._design.medians(block)
        overall, by_class = (sums.moments(block, medians) for sums in self._sums)
        scaling = Scaling.of(self._design, overall)
        usable = scaling.reliable & (by_class.count > LEAST_CLASS_WEIGHT).all(axis=(1, 2))
        results = []
        for candidate, estimator in self.models.items():
            if estimator.priors is None or len(estimator.priors) == len(self.data.classes):
                model = Gaussians(self._design, medians, overall, by_class, scaling, estimator)
                predicted = [self._predict_side(candidate, model, side) for side in block.scored]
                sides, reliable = zip(*predicted, strict=True)
                results.append(BlockResult(candidate, sides, np.all([usable, *reliable], axis=0)))
        return results

    def _predict_side(
        self, candidate: Candidate, model: Gaussians, side: FoldRows
    ) -> tuple[Predictions, Bools]:
        data, posterior = self.data, Posterior(*model.log_likelihoods(side))
        proba, (odds, error) = posterior.proba, posterior.log_odds
        rows = posterior.reliable & reliable_threshold(proba, error[:, 0], candidate, data)
        reliable = side.all(rows) & reliable_ranks(side, odds, error, data.y, self._alike)
        labels = with_threshold(posterior.best, proba, candidate.spec.cutoff, data.positive)
        return side.predictions(labels, proba), reliable

    def _alike(self, rows: Ints, others: Ints) -> Bools:
        first, second = self._design.read(rows), self._design.read(others)
        alike: Bools = np.all((first == second) | (np.isnan(first) & np.isnan(second)), axis=0)
        return alike
