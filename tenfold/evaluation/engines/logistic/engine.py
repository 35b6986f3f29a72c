"""Which logistic regressions are served: those of long tables, where they converge quickly."""

from collections.abc import Hashable, Sequence
from itertools import dropwhile
from typing import Any

import numpy as np

from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import ModelGroup, RunContext
from tenfold.evaluation.engines.logistic.passes import PassesStrategy, sample_size
from tenfold.evaluation.engines.quick.lbfgs import is_usable
from tenfold.evaluation.engines.shortcuts.base import ShortcutEngine, Strategy, Workload
from tenfold.evaluation.engines.trials import trial_fit

FEWEST_FITS = 3
"""Fewer do not repay the copy of the table that they would share."""
FEWEST_ROWS_PER_SAMPLED = 10
"""Each shadow reads the sample twice for each pass of its fit."""
LEAST_TRAINING_SHARE = 0.4
"""Every pass reads the whole table."""
MOST_CLASSES = 32
LEAST_TOL = 1e-6
"""Below this, the line search comes to depend on the rounding of the loss."""
MOST_ITERATIONS = 45
"""Longer fits mostly magnify rounding so far that they are declined, after the work is done."""


class LogisticEngine(ShortcutEngine):
    name = "logistic"
    estimators = ("LogisticRegression",)

    def shared_by(self, estimator: Any) -> Hashable | None:
        is_plain = (estimator.solver, estimator.penalty) == ("lbfgs", "deprecated")
        if not is_plain or estimator.l1_ratio != 0 or estimator.dual or estimator.tol < LEAST_TOL:
            return None
        shared = bool(estimator.fit_intercept), repr(estimator.class_weight)
        return *shared, estimator.tol, estimator.max_iter

    def strategies(self, workload: Workload) -> list[Strategy]:
        data, train = workload.context.data, workload.size.train
        if train < LEAST_TRAINING_SHARE * len(data) or len(data.classes) > MOST_CLASSES:
            return []
        if not (design := workload.design) or train < FEWEST_ROWS_PER_SAMPLED * sample_size(design):
            return []
        return [PassesStrategy(workload, design)] if is_usable() else []

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        quick = {
            each
            for workload in self.workloads(context, candidates)
            if context.folds.count * len(workload.models) >= FEWEST_FITS
            and self.strategies(workload)
            for each in _quick_to_converge(workload)
        }
        return super().plan(context, [each for each in candidates if each in quick])


def _quick_to_converge(workload: Workload) -> list[Candidate]:
    """By trial fits on a sample. If one value of C passes, the stronger penalties do too."""
    assert workload.design
    context, models, size = workload.context, workload.models, sample_size(workload.design)
    most = min(MOST_ITERATIONS, workload.first.max_iter)

    def is_slow(candidate: Candidate) -> bool:
        # So that the penalty weighs as much against the mean loss as it does in a fold.
        strength = models[candidate].C * workload.size.train / size
        fitted = trial_fit(context, candidate, size, C=strength, max_iter=most)
        return bool(np.max(getattr(fitted, "n_iter_", most)) >= most)

    return [*dropwhile(is_slow, sorted(models, key=lambda each: -models[each].C))]
