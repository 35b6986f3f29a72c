"""ROC, precision-recall and calibration curves of one class against the rest.

Scores from different fitted models do not rank together, so each fold has its own ranking curves,
which are averaged vertically on a fixed grid. Probabilities do mean the same in every fold.
"""

from math import isnan

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.metrics.ranking import ThresholdCurve
from tenfold.spec.diagnostics import CalibrationCurve, PrecisionRecallCurve, RocCurve

GRID_STEPS = 200
GRID = np.arange(GRID_STEPS + 1) / GRID_STEPS
CALIBRATION_BINS = 10
_ROUNDING = 1e-7


def _first_point_from(rates: Floats) -> Ints:
    return np.ceil(rates * GRID_STEPS - _ROUNDING).astype(np.int64)


def _first_point_past(rates: Floats) -> Ints:
    return (rates * GRID_STEPS + _ROUNDING).astype(np.int64) + 1


def _from_point(points: Ints, values: Floats) -> Floats:
    """At each grid point, the sum of the values that start there or before."""
    return np.bincount(points, values, len(GRID))[: len(GRID)].cumsum()


def _summed_roc(gain: Floats, start: Floats, stop: Floats) -> Floats:
    """The sum of the folds' ROC curves: a step rises straight up, or slopes if it has negatives."""
    first, end = _first_point_past(start), _first_point_from(stop)
    heights = _from_point(end, gain)
    ramp = first < end
    slope, first, end = gain[ramp] / (stop - start)[ramp], first[ramp], end[ramp]
    for factor, values in ((GRID, slope), (-1, slope * start[ramp])):
        heights += factor * (_from_point(first, values) - _from_point(end, values))
    return heights


def _summed_precision(precision: Floats, start: Floats, stop: Floats) -> Floats:
    """Each step's precision holds over the recall that it adds."""
    first, end = _first_point_past(start), _first_point_past(stop)
    heights = _from_point(first, precision) - _from_point(end, precision)
    heights[0] = heights[1]
    return heights


def _thresholds(held_out: HeldOut, label: int) -> tuple[list[float | None], list[float | None]]:
    """For the grid's false positive rates, and its recalls. One threshold serves all folds."""
    truth = held_out.truth
    scores = held_out.confidence_in(label) if held_out.proba is None else held_out.proba[:, label]
    known = np.isfinite(scores)
    negated, step = np.unique(-scores[known], return_inverse=True)
    weight = (np.ones(len(scores)) if truth.weight is None else truth.weight)[known]
    is_own = (truth.actual == label)[known]
    recall, false_rate = (
        np.bincount(step, weight * side).cumsum() / (weight @ side) for side in (is_own, ~is_own)
    )
    values = np.append(0.0 - negated, np.nan)  # A rate that no threshold gives has none.
    for_roc = values[false_rate.searchsorted(GRID + _ROUNDING) - 1]
    for_recall = values[recall.searchsorted(GRID - _ROUNDING)]
    roc, precision_recall = (
        [None if isnan(value) else value for value in each.tolist()]
        for each in (for_roc, for_recall)
    )
    return roc, precision_recall


def ranking_curves(held_out: HeldOut, label: int) -> tuple[RocCurve, PrecisionRecallCurve] | None:
    curve = ThresholdCurve(held_out.truth, held_out.confidence_in(label), label)
    if not (n_folds := int(curve.defined.sum())):
        return None
    steps = np.flatnonzero(curve.positives * curve.each_step(curve.defined.astype(np.float64)))
    fold = np.searchsorted(curve.first_steps, steps, side="right") - 1
    positives, negatives = curve.positive_total[fold], curve.negative_total[fold]
    hits, false_positives = (
        curve.upward(curve.positives)[steps],
        curve.upward(curve.negatives)[steps],
    )

    gain, recall = curve.positives[steps] / positives, hits / positives
    precision = np.fmin(hits / (hits + false_positives), 1)
    start, stop = (
        (false_positives - curve.negatives[steps]) / negatives,
        false_positives / negatives,
    )
    start, stop = start.clip(0, 1), stop.clip(0, 1)
    name = held_out.truth.data.classes[label]

    def mean(heights: Floats) -> list[float]:
        return list((heights / n_folds).clip(0, 1).tolist())

    by_false_rate, by_recall = _thresholds(held_out, label)
    roc = RocCurve(
        label=name,
        false_positive_rate=[0, *GRID.tolist()],
        true_positive_rate=[0, *mean(_summed_roc(gain, start, stop))],
        thresholds=[None, *by_false_rate],
        roc_auc=min(gain @ (1 - (start + stop) / 2) / n_folds, 1),
        folds_used=n_folds,
    )
    return roc, PrecisionRecallCurve(
        label=name,
        recall=GRID.tolist(),
        precision=mean(_summed_precision(precision, (recall - gain).clip(0), recall.clip(0))),
        thresholds=by_recall,
        average_precision=min(gain @ precision / n_folds, 1),
        folds_used=n_folds,
    )


def calibration_curve(held_out: HeldOut, label: int) -> CalibrationCurve:
    truth, proba = held_out.truth, held_out.probabilities[:, label]
    weight = np.isfinite(proba) * (1.0 if truth.weight is None else truth.weight)
    proba = np.nan_to_num(proba)
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], proba)
    support = np.bincount(bins, weight)
    used = support > 0
    predicted, observed = (
        np.bincount(bins, weight * values)[used] / support[used]
        for values in (proba, truth.actual == label)
    )
    return CalibrationCurve(
        label=truth.data.classes[label],
        predicted=predicted.tolist(),
        observed=observed.tolist(),
        support=support[used].tolist(),
    )
