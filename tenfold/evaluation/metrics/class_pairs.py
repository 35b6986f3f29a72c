"""ROC AUC averaged over every pair of classes, from one sort for each class."""

from functools import partial

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.metrics.ranking import RANKING, ROC_AUC_OVR, ThresholdCurve


def _against_each_class(held_out: HeldOut, label: int) -> Floats:
    """A row for each class, of which its own is 0, and a column for each fold."""
    truth = held_out.truth
    curve = ThresholdCurve(truth, held_out.probabilities[:, label], label)
    share_above = 1 - curve.below(curve.positives) / curve.each_step(curve.positive_total)
    outranked = np.empty(len(curve.order))
    outranked[curve.order] = curve.each_row(share_above)
    areas = truth.tally(truth.actual, outranked) / truth.class_totals
    areas[label] = 0.0
    return np.where(curve.defined, areas, np.nan)


def _mean_area(held_out: HeldOut, *, by_class_size: bool) -> Floats:
    truth, classes = held_out.truth, len(held_out.truth.data.classes)
    if classes == 2:
        return ROC_AUC_OVR.compute(held_out)
    shares = (
        truth.class_totals / truth.total if by_class_size else np.full((classes, 1), 1 / classes)
    )
    total = sum(
        ((shares + shares[label]) * _against_each_class(held_out, label)).sum(axis=0)
        for label in range(classes)
    )
    return np.asarray(total / (2 * (classes - 1)))


ROC_AUC_OVO, ROC_AUC_OVO_WEIGHTED = (
    Metric(
        compute=partial(_mean_area, by_class_size=average == "weighted"),
        description=f"ROC AUC of each pair of classes, {average} average",
        needs="proba",
        takes_weights=False,
        **RANKING,
    )
    for average in ("macro", "weighted")
)
