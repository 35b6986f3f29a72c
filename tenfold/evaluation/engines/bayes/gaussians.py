"""What GaussianNB learns on each fold, and the likelihoods that follow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.engines.shortcuts.blocks import Side, chunks_of
from tenfold.evaluation.engines.shortcuts.certainty import ROUNDING, summing_error
from tenfold.evaluation.engines.shortcuts.design import Design
from tenfold.evaluation.engines.shortcuts.spread import Scaling, Spread


@dataclass(frozen=True, eq=False)
class Gaussians:
    """The axes are the fold, the class and the column."""

    design: Design
    fills: Floats
    overall: Spread
    by_class: Spread
    scaling: Scaling
    estimator: Any

    def log_likelihoods(self, side: Side) -> tuple[Floats, Floats]:
        """For each row and class, with their possible errors."""
        joint, error = (each[side.owners] for each in self._constant)
        for chunk in chunks_of(len(side.rows), self.by_class.origin.size):
            owners = side.owners[chunk]
            folds = owners[:1] if owners[0] == owners[-1] else owners
            values = self.design.read(side.rows[chunk]).T.copy()
            scores = self.design.filled(values, self.fills[folds])[:, None] - self.by_class.origin
            scores -= self.by_class.drift[folds]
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
        """After preprocessing. A column that a fold lacks gets the one that adds nothing."""
        smoothed = self.by_class.variance * self._factor**2 + self._smoothing(self.overall.variance)
        return np.where(self._factor > 0, smoothed, 1 / (2 * np.pi))

    @cached_property
    def _to_scores(self) -> Floats:
        """Turns a raw distance from the class's mean into standard deviations."""
        return self._factor / np.sqrt(self._variance)

    @cached_property
    def _size(self) -> Floats:
        """Of the means that a refit sees, in standard deviations. It rounds relative to these."""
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
