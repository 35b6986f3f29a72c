"""ROC AUC averaged over every pair of classes, from one sort for each class."""

from functools import partial

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.ranking import RANKING, ROC_AUC_OVR, Curve
from tenfold.evaluation.metrics.sample import Sample


def _against_each_class(sample: Sample, label: int) -> Floats:
    """A row for each class, of which its own is 0, and a column for each fold."""
    truth = sample.truth
    curve = Curve(truth, sample.probabilities[:, label], label)
    share_above = 1 - curve.below(curve.members) / curve.each_step(curve.member_total)
    outranked = np.empty(len(curve.order))
    outranked[curve.order] = curve.each_row(share_above)
    areas = truth.tally(truth.actual, outranked) / truth.class_totals
    areas[label] = 0.0
    return np.where(curve.defined, areas, np.nan)


def _mean_area(sample: Sample, *, by_class_size: bool) -> Floats:
    truth, classes = sample.truth, len(sample.truth.data.classes)
    if classes == 2:
        return ROC_AUC_OVR.compute(sample)
    shares = (
        truth.class_totals / truth.total if by_class_size else np.full((classes, 1), 1 / classes)
    )
    total = sum(
        ((shares + shares[label]) * _against_each_class(sample, label)).sum(axis=0)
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
