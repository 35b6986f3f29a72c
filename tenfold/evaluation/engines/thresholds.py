"""Choosing a threshold from held-out probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.learners.outputs import with_threshold
from tenfold.evaluation.metrics.confusion import ConfusionTotals
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.evaluation.metrics.registry import metric_named

MOST_SCORED_ONE_BY_ONE = 100


def label_metric(metrics: Sequence[str]) -> str | None:
    """The first that a threshold can change."""
    return next((name for name in metrics if metric_named(name).needs == "prediction"), None)


def at_threshold(held: Predictions, threshold: float, data: Data) -> Predictions:
    labels = with_threshold(held.predicted, held.proba, threshold, data.positive)
    return replace(held, predicted=labels)


def best_threshold(name: str, held: Predictions, data: Data) -> float | None:
    """The one that scores best on all the folds' rows together; None if none has a score."""
    assert held.proba is not None
    assert data.positive is not None
    metric, truth = metric_named(name), GroundTruth.of(data, held.rows)
    chance = held.proba[:, data.positive]
    distinct = np.unique(chance)
    # Halfway between neighbours, so that rounding moves no row across.
    cuts = np.append(0.0, (distinct + np.append(distinct[1:], 1.0)) / 2)
    if metric.of_totals is None:
        cuts = np.unique(np.quantile(cuts, np.linspace(0, 1, MOST_SCORED_ONE_BY_ONE)))
        labelled = (HeldOut.of(truth, at_threshold(held, cut, data)) for cut in cuts)
        values = np.concatenate([metric.scores(each) for each in labelled])
    else:
        with np.errstate(all="ignore"):
            values = metric.of_totals(_totals(truth, chance, cuts, data.positive))
    if not (scored := np.isfinite(values)).any():
        return None
    gains = values[scored] if metric.greater_is_better else -values[scored]
    tied = cuts[scored][np.isclose(gains, gains.max(), rtol=1e-12, atol=0)]
    return float(tied[len(tied) // 2])


def _totals(truth: GroundTruth, chance: Floats, cuts: Floats, positive: int) -> ConfusionTotals:
    """With a column for each cut."""
    cleared = np.searchsorted(cuts, chance, side="right")
    cells = np.bincount(2 * cleared + truth.actual, truth.weight, 2 * len(cuts) + 2)
    running = cells.astype(np.float64).reshape(-1, 2).T.cumsum(axis=1)
    below, actual = running[:, :-1], running[:, -1:].repeat(len(cuts), axis=1)
    above = actual - below
    by_label = (below, above) if positive else (above, below)
    hit = np.array([side[label] for label, side in enumerate(by_label)])
    return ConfusionTotals(hit, actual, np.sum(by_label, axis=1), positive)
