"""Seldom-used scorers, which scikit-learn computes fold by fold."""

from collections.abc import Callable
from importlib import import_module
from math import inf

from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.custom import custom_metric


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


DELEGATED = {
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
