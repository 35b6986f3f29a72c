"""Metrics given as a function in scikit-learn's style, which is called once for each fold."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.sample import Sample
from tenfold.spec.base import Task
from tenfold.spec.scores import Needs


def custom_metric(
    function: Callable[..., float],
    *,
    task: Task,
    description: str,
    greater_is_better: bool,
    needs: Needs = "prediction",
    **traits: Any,
) -> Metric:
    """A metric from `function(actual, output)`, with `sample_weight=` where the job has weights.

    Classes arrive as their positions in sorted order. With two classes 1 is the positive label,
    and probabilities or decision scores are a vector for that label. Where the score does not
    exist, the function returns NaN or raises ValueError or ArithmeticError. `traits` are further
    fields of `Metric`, such as `low` and `high`.
    """

    def compute(sample: Sample) -> Floats:
        truth = sample.truth
        actual, output = _arguments(sample, needs)
        scores = np.full(truth.count, np.nan)
        spans = truth.spans()
        scored = truth.total > 0
        if traits.get("requires") == "two_targets":
            scored &= truth.sizes > 1
        for fold in np.flatnonzero(scored):
            span = spans[fold]
            weights = {} if truth.weight is None else {"sample_weight": truth.weight[span].copy()}
            try:
                scores[fold] = function(actual[span].copy(), output[span].copy(), **weights)
            except (ValueError, ArithmeticError):
                continue
        return scores

    traits.setdefault("undefined_when", "its function gives no finite number")
    return Metric(
        task=task,
        description=description,
        compute=compute,
        greater_is_better=greater_is_better,
        needs=needs,
        model_may_undefine=True,
        **traits,
    )


def _arguments(sample: Sample, needs: Needs) -> tuple[Any, Any]:
    actual, positive = sample.truth.actual, sample.truth.data.positive
    if needs == "proba":
        sample = Sample(sample.truth, sample.predicted, sample.proba)
    if positive is None:
        return actual, sample.predicted if needs == "prediction" else sample.confidence
    actual = (actual == positive).astype(np.int64)
    if needs == "prediction":
        return actual, (sample.predicted == positive).astype(np.int64)
    return actual, sample.confidence_in(positive)
