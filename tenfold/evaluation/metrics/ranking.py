"""Metrics of how a model orders the rows of each fold."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut


class ThresholdCurve:
    """Each fold's rows sorted by score, with one class as the positives and the rest as negatives.

    A step is a fold's rows that share a score, so a threshold can fall only between steps.
    """

    def __init__(self, truth: GroundTruth, scores: Floats, label: int) -> None:
        self.truth = truth
        self.order = truth.order(scores)
        ordered = scores[self.order]
        begins = np.empty(len(ordered), dtype=bool)
        np.not_equal(ordered[1:], ordered[:-1], out=begins[1:])
        begins[truth.offsets[:-1]] = True
        self.starts = None if begins.all() else np.flatnonzero(begins)
        self.first_steps = truth.offsets[:-1]
        if self.starts is not None:
            self.first_steps = self.starts.searchsorted(self.first_steps)
        self.is_positive = (truth.actual == label)[self.order]
        weight = self._sorted_weight()
        positives = self.is_positive * weight
        self.positives, self.negatives = (
            self._per_step(positives),
            self._per_step(weight - positives),
        )
        self.positive_total, self.negative_total = (
            self.sum(self.positives),
            self.sum(self.negatives),
        )
        scored = ~np.isnan(ordered[truth.offsets[1:] - 1])  # NaN sorts last.
        self.defined = (self.positive_total > 0) & (self.negative_total > 0) & scored

    def _sorted_weight(self) -> Any:
        """Scaled within each fold, so that a heavy fold costs later running sums no precision."""
        truth = self.truth
        if truth.weight is None:
            return 1.0
        return truth.weight[self.order] / truth.each_row(np.where(truth.total, truth.total, 1.0))

    def _per_step(self, values: Floats) -> Floats:
        return values if self.starts is None else np.add.reduceat(values, self.starts)

    def sum(self, per_step: Floats) -> Floats:
        return np.add.reduceat(per_step, self.first_steps)

    def each_step(self, per_fold: Floats) -> Floats:
        return _repeated(per_fold, self.first_steps, len(self.positives))

    def each_row(self, per_step: Floats) -> Floats:
        """In ascending order of score."""
        if self.starts is None:
            return per_step
        return _repeated(per_step, self.starts, len(self.order))

    def through(self, per_step: Floats) -> Floats:
        """The sum over this step and those below it in the fold."""
        running = per_step.cumsum()
        if self.truth.count > 1:
            running -= self.each_step(running[self.first_steps] - per_step[self.first_steps])
        return running

    def below(self, per_step: Floats) -> Floats:
        """The sum over the lower steps of the fold, and half of this one."""
        sums = self.through(per_step)
        sums -= per_step / 2
        return sums

    @cached_property
    def negatives_below(self) -> Floats:
        return self.below(self.negatives)

    def upward(self, per_step: Floats) -> Floats:
        """The sum over this step and those above it in the fold."""
        return self.each_step(self.sum(per_step)) - self.through(per_step) + per_step

    def influence(self, at_positives: Floats, at_negatives: Floats) -> Floats:
        """Each row's influence value, from the slope of its fold's score in its step's weight."""
        slopes = np.where(self.is_positive, *map(self.each_row, (at_positives, at_negatives)))
        slopes *= self.truth.each_row(self.positive_total + self.negative_total)
        values = np.empty(len(self.order))
        values[self.order] = slopes
        return values


def _repeated(values: Floats, starts: Ints, length: int) -> Floats:
    return values if len(values) in (1, length) else values.repeat(np.diff(starts, append=length))


def _auc(curve: ThresholdCurve) -> Floats:
    pairs = curve.positive_total * curve.negative_total
    return curve.sum(curve.positives * curve.negatives_below) / pairs


def _auc_influence(curve: ThresholdCurve, mean: float) -> Floats:
    """DeLong's placement values: the share of the other class that a row is in order with."""
    per_pair = curve.each_step(1 / (curve.positive_total * curve.negative_total))
    at_positives = curve.negatives_below - curve.each_step(mean * curve.negative_total)
    at_negatives = curve.each_step((1 - mean) * curve.positive_total) - curve.below(curve.positives)
    return curve.influence(at_positives * per_pair, at_negatives * per_pair)


def _precision(curve: ThresholdCurve) -> tuple[Floats, Floats]:
    """At each step's threshold: the precision, and the step's positives over all rows above."""
    predicted = curve.upward(curve.positives + curve.negatives)
    predicted[predicted <= 0] = np.inf
    return curve.upward(curve.positives) / predicted, curve.positives / predicted


def _average_precision(curve: ThresholdCurve) -> Floats:
    return curve.sum(curve.positives * _precision(curve)[0]) / curve.positive_total


def _average_precision_influence(curve: ThresholdCurve, mean: float) -> Floats:
    precision, reach = _precision(curve)
    dilution, positives = curve.through(reach * precision), curve.each_step(curve.positive_total)
    at_positives = precision - mean + curve.through(reach) - dilution
    return curve.influence(at_positives / positives, -dilution / positives)


def _class_shares(truth: GroundTruth, by_class_size: bool) -> Floats:
    """Each class's weight in an average over classes, with a column for each fold."""
    classes = len(truth.data.classes)
    equal = np.full((classes, truth.count), 1 / classes)
    return truth.class_totals / truth.total if by_class_size else equal


def _ranking(
    area: Callable[[ThresholdCurve], Floats],
    area_influence: Callable[[ThresholdCurve, float], Floats],
    binary_label: Callable[[GroundTruth], int],
    by_class_size: bool = False,
    **traits: Any,
) -> Metric:
    """With more than two classes, the average over each class against the rest."""

    def curves(held_out: HeldOut) -> Iterator[tuple[ThresholdCurve, Floats]]:
        """Each curve with its share of the average."""
        truth, classes = held_out.truth, len(held_out.truth.data.classes)
        only_proba = traits["needs"] == "proba" or held_out.decision is None
        scored = HeldOut(truth, held_out.predicted, held_out.proba) if only_proba else held_out
        if classes == 2:
            key = (ThresholdCurve, only_proba, label := binary_label(truth))
            if key not in held_out.per_fold:
                held_out.per_fold[key] = ThresholdCurve(truth, scored.confidence_in(label), label)
            yield held_out.per_fold[key], np.ones(truth.count)
            return
        for label, share in enumerate(_class_shares(truth, by_class_size)):
            yield ThresholdCurve(truth, scored.confidence_in(label), label), share

    def scores(curve: ThresholdCurve) -> Floats:
        return np.where(curve.defined, area(curve).clip(0, 1), np.nan)

    def compute(held_out: HeldOut) -> Floats:
        return np.asarray(sum(share * scores(curve) for curve, share in curves(held_out)))

    def influence(held_out: HeldOut) -> Floats:
        # Centred on the mean of all folds: within its fold, a lone positive has no influence.
        truth, values, means = held_out.truth, np.zeros(len(held_out.predicted)), []
        for curve, share in curves(held_out):
            mean = float(scores(curve)[curve.defined].mean())
            values += area_influence(curve, mean) * truth.each_row(share)
            means.append(mean)
        if by_class_size and len(means) > 2:  # A row also adds to its own class's share.
            of_class = np.array(means)[truth.actual]
            values += of_class - np.average(of_class, weights=truth.weight)
        return values

    traits = _RANKING | traits | {"is_plain_mean": area is _auc}
    return Metric(compute=compute, influence=influence, **traits)


_RANKING: dict[str, Any] = {
    "task": "classification",
    "low": 0.0,
    "high": 1.0,
    "ranks": True,
    "requires": "every_class",
    "undefined_when": "no test fold holds every class, or a model's score is not a number",
}
_AUC = (_auc, _auc_influence, lambda _: 1)

ROC_AUC = _ranking(
    *_AUC, description="Area under the ROC curve", needs="decision_or_proba", classes="two"
)
ROC_AUC_OVR = _ranking(*_AUC, description="ROC AUC of each class against the rest", needs="proba")
ROC_AUC_OVR_WEIGHTED = _ranking(
    *_AUC,
    by_class_size=True,
    description="ROC AUC of each class against the rest, averaged by class size",
    needs="proba",
)
AVERAGE_PRECISION = _ranking(
    _average_precision,
    _average_precision_influence,
    lambda truth: int(truth.data.positive == 1),
    description="Mean precision at each positive row's score",
    needs="decision_or_proba",
    of_positives=True,
)


def _against_each_class(held_out: HeldOut, label: int) -> Floats:
    """The AUC of `label` against each class (0 against itself), with a column for each fold."""
    truth = held_out.truth
    curve = ThresholdCurve(truth, held_out.probabilities[:, label], label)
    share_above = 1 - curve.below(curve.positives) / curve.each_step(curve.positive_total)
    outranked = np.empty(len(curve.order))
    outranked[curve.order] = curve.each_row(share_above)
    areas = truth.tally(truth.actual, outranked) / truth.class_totals
    areas[label] = 0.0
    return np.where(curve.defined, areas, np.nan)


def _mean_over_class_pairs(held_out: HeldOut, *, by_class_size: bool) -> Floats:
    truth, classes = held_out.truth, len(held_out.truth.data.classes)
    if classes == 2:
        return ROC_AUC_OVR.compute(held_out)
    shares = _class_shares(truth, by_class_size)
    total = sum(
        ((shares + shares[label]) * _against_each_class(held_out, label)).sum(axis=0)
        for label in range(classes)
    )
    return np.asarray(total / (2 * (classes - 1)))


ROC_AUC_OVO, ROC_AUC_OVO_WEIGHTED = (
    Metric(
        compute=partial(_mean_over_class_pairs, by_class_size=average == "weighted"),
        description=f"ROC AUC of each pair of classes, {average} average",
        needs="proba",
        takes_weights=False,
        **_RANKING,
    )
    for average in ("macro", "weighted")
)
