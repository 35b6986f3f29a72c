"""Gaussian naive Bayes, from each class's sums less those of a fold's test rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.evaluation.arrays import Bools, Floats, Ints
from tenfold.evaluation.candidates import Candidate
from tenfold.evaluation.engines.base import Work
from tenfold.evaluation.engines.shortcuts.base import Answer, Models, Route, Shortcut
from tenfold.evaluation.engines.shortcuts.blocks import Block, FoldSize, Side, block_size, chunks_of
from tenfold.evaluation.engines.shortcuts.certainty import (
    RELATIVE,
    ROUNDING,
    ranks_are_sure,
    summing_error,
    threshold_is_sure,
)
from tenfold.evaluation.engines.shortcuts.design import Design
from tenfold.evaluation.engines.shortcuts.recipes import design_of
from tenfold.evaluation.engines.shortcuts.spread import ColumnSums, Scaling, Spread
from tenfold.evaluation.models.outputs import with_threshold
from tenfold.evaluation.predictions import Predictions

LEAST_CLASS_WEIGHT = 1e-6
"""GaussianNB passes over a class whose weight is close to 0."""
ROUNDS_TO_ONE = 40.0
ROUNDS_TO_ZERO = 750.0
"""The log odds beyond which a probability is exactly 1, and exactly 0."""


class BayesEngine(Shortcut):
    name = "bayes"
    estimators = ("GaussianNB",)

    def shared_by(self, estimator: Any) -> bool | None:
        if estimator.priors is None:
            return True
        numbers = all(isinstance(each, int | float) and each > 0 for each in estimator.priors)
        return True if numbers and abs(sum(estimator.priors) - 1) < 1e-6 else None

    def routes(self, work: Work, size: FoldSize, models: Models) -> list[Route]:
        design = design_of(next(iter(models)).spec.preprocess, work.data)
        return [_SumsRoute(work, size, models, design)] if design else []


class _SumsRoute(Route):
    def __init__(self, work: Work, size: FoldSize, models: Models, design: Design) -> None:
        self._data, self._models, self._design = work.data, models, design
        cells = len(work.data.classes) * design.width
        self.block_size = block_size(work, size, len(models), 4 * cells)
        self.seconds_per_fold = 1e-8 * (
            size.listed * design.width + len(models) * cells * (4 + size.predicted)
        )

    @cached_property
    def _sums(self) -> tuple[ColumnSums, ColumnSums]:
        return ColumnSums(self._design), ColumnSums(self._design, self._data.y, self._data.weight)

    def answer(self, block: Block) -> list[Answer]:
        fills = self._design.fills(block)
        overall, by_class = (sums.spread(block, fills) for sums in self._sums)
        if by_class.count.shape[1] != len(self._data.classes):
            return []
        scaling = Scaling.of(self._design, overall)
        usable = scaling.sure & (by_class.count > LEAST_CLASS_WEIGHT).all(axis=(1, 2))
        answers = []
        for candidate, estimator in self._models.items():
            if estimator.priors is None or len(estimator.priors) == len(self._data.classes):
                model = _Gaussians(self._design, fills, overall, by_class, scaling, estimator)
                sides, sure = zip(
                    *(self._predict(candidate, model, side) for side in block.scored), strict=True
                )
                answers.append(Answer(candidate, sides, np.all([usable, *sure], axis=0)))
        return answers

    def _predict(
        self, candidate: Candidate, model: "_Gaussians", side: Side
    ) -> tuple[Predictions, Bools]:
        joint, error = model.log_likelihoods(side)
        rows, best = np.arange(len(joint)), joint.argmax(axis=1)
        top = joint[rows, best][:, None]
        behind = top - joint
        others = np.exp(-behind)
        others[rows, best] = 0.0
        rest = others.sum(axis=1, keepdims=True)
        # In GaussianNB's order of operations, so that probabilities near 1 round as its do.
        proba = np.exp(joint - (np.log1p(rest) + top))

        error += error[rows, best][:, None]
        allowed = RELATIVE / 2 * np.where(behind > ROUNDS_TO_ONE, behind, 1.0)
        clear = (behind > error) & ((error <= allowed) | (behind - error > ROUNDS_TO_ZERO))
        clear[rows, best] = np.isfinite(top[:, 0])
        error[rows, best] = 0.0
        error[rows, best] = (error * others).sum(axis=1) / np.maximum(rest[:, 0], 1e-300)
        odds = -behind - np.log1p(rest - others)
        odds[rows, best] = -np.log(rest[:, 0])
        odds[(odds > ROUNDS_TO_ONE) | (odds < -ROUNDS_TO_ZERO)] = np.nan

        data = self._data
        clear[rows, best] &= threshold_is_sure(proba, error[rows, best], candidate, data)
        sure = side.all(clear.all(axis=1)) & ranks_are_sure(side, odds, error, data.y, self._alike)
        labels = with_threshold(best, proba, candidate.spec.threshold, data.positive)
        return side.predictions(labels, proba), sure

    def _alike(self, rows: Ints, others: Ints) -> Bools:
        first, second = self._design.read(rows), self._design.read(others)
        alike: Bools = ((first == second) | (np.isnan(first) & np.isnan(second))).all(axis=0)
        return alike


@dataclass(frozen=True, eq=False)
class _Gaussians:
    """What GaussianNB learns on each fold. The axes are the fold, the class and the column."""

    design: Design
    fills: Floats
    overall: Spread
    by_class: Spread
    scaling: Scaling
    estimator: Any

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        classes, factor = self.by_class, self.scaling.factor[:, None]
        squared, growth = factor**2, summing_error(self.design.n_rows)
        widest = (self.overall.variance[:, None] * squared).max(axis=2, keepdims=True)
        widest_error = (self.overall.error[:, None] * squared).max(axis=2, keepdims=True)
        smoothing = self.estimator.var_smoothing
        variance = classes.variance * squared + smoothing * widest
        used = factor > 0
        variance = np.where(used, variance, 1 / (2 * np.pi))  # Adds nothing to the constant.
        to_scores = factor / np.sqrt(variance)

        # A refit rounds each value, and each mean, relative to its size after preprocessing.
        size = abs(classes.mean - self.scaling.shift[:, None])
        mean_error = (growth * size + np.sqrt(growth * classes.error)) * to_scores
        variance_error = (classes.error * squared + smoothing * widest_error) / variance
        variance_error += ROUNDING * (1 + size * to_scores**2 * np.sqrt(classes.variance))
        variance_error += mean_error**2
        variance_error += self.scaling.error[:, None, None] * smoothing * widest / variance
        variance_error *= used

        counts = classes.count[..., 0]
        priors = self.estimator.priors
        priors = counts / counts.sum(axis=1, keepdims=True) if priors is None else priors
        logs = np.log(2 * np.pi * variance)
        constant = np.log(priors) - logs.sum(axis=2) / 2
        constant_error = (variance_error + ROUNDING * abs(logs)).sum(axis=2) / 2
        return to_scores, mean_error, variance_error, constant, constant_error

    def log_likelihoods(self, side: Side) -> tuple[Floats, Floats]:
        """For each row and class, with their possible errors."""
        to_scores, mean_error, variance_error, constant, constant_error = self._terms
        joint, error = constant[side.owners], constant_error[side.owners]
        for chunk in chunks_of(len(side.rows), to_scores[0].size):
            owners = side.owners[chunk]
            lines = self.design.read(side.rows[chunk])
            self.design.fill(lines, self.fills[owners])
            folds = owners[:1] if owners[0] == owners[-1] else owners
            scores = np.ascontiguousarray(lines.T)[:, None] - self.by_class.origin
            scores -= self.by_class.drift[folds]
            scores *= to_scores[folds]
            np.abs(scores, out=scores)
            error[chunk] += np.einsum("rck,rck->rc", scores, mean_error[folds])
            scores *= scores
            joint[chunk] -= np.einsum("rck->rc", scores) / 2
            error[chunk] += np.einsum("rck,rck->rc", scores, variance_error[folds]) / 2
        return joint, error
