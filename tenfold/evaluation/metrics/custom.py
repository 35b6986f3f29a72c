"""Metrics given as a function in scikit-learn's style, which is called once for each fold."""

from collections.abc import Callable
from importlib import import_module
from math import inf
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.held_out import HeldOut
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

    def compute(held_out: HeldOut) -> Floats:
        truth = held_out.truth
        actual, output = _arguments(held_out, needs)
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


def _arguments(held_out: HeldOut, needs: Needs) -> tuple[Any, Any]:
    actual, positive = held_out.truth.actual, held_out.truth.data.positive
    if needs == "proba":
        held_out = HeldOut(held_out.truth, held_out.predicted, held_out.proba)
    if positive is None:
        return actual, held_out.predicted if needs == "prediction" else held_out.confidence
    actual = (actual == positive).astype(np.int64)
    if needs == "prediction":
        return actual, (held_out.predicted == positive).astype(np.int64)
    return actual, held_out.confidence_in(positive)


def _from_scikit_learn(name: str) -> Callable[..., float]:
    # Imported on first use: it takes a second, and most jobs never need it here.
    return lambda *arrays: getattr(import_module("sklearn.metrics"), name)(*arrays)


def _agreement(name: str, description: str, low: float = 0.0, high: float = 1.0) -> Metric:
    return custom_metric(
        _from_scikit_learn(name),
        task="classification",
        description=f"{description} of the actual and predicted partitions",
        greater_is_better=True,
        takes_weights=False,
        requires="two_targets",
        low=low,
        high=high,
    )


# Seldom used, so not worth computing for many folds at once.
PARTITION_AGREEMENT = {
    "rand_score": _agreement("rand_score", "Rand index"),
    "adjusted_rand_score": _agreement("adjusted_rand_score", "Adjusted Rand index", low=-0.5),
    "homogeneity_score": _agreement("homogeneity_score", "Homogeneity"),
    "completeness_score": _agreement("completeness_score", "Completeness"),
    "v_measure_score": _agreement("v_measure_score", "V-measure"),
    "fowlkes_mallows_score": _agreement("fowlkes_mallows_score", "Fowlkes-Mallows index"),
    "mutual_info_score": _agreement("mutual_info_score", "Mutual information", high=inf),
    "normalized_mutual_info_score": _agreement(
        "normalized_mutual_info_score", "Normalised mutual information"
    ),
    "adjusted_mutual_info_score": _agreement(
        "adjusted_mutual_info_score", "Adjusted mutual information", low=-inf
    ),
}
