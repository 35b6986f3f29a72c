"""Metrics of how a model orders the rows of each fold."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.sample import Sample, Truth


class Curve:
    """One class against the rest. A step is a fold's rows that share a score; steps ascend."""

    def __init__(self, truth: Truth, scores: Floats, label: int) -> None:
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
        self.is_member = (truth.actual == label)[self.order]
        weight = self._sorted_weight()
        members = self.is_member * weight
        self.members, self.others = self._per_step(members), self._per_step(weight - members)
        self.member_total, self.other_total = self.sum(self.members), self.sum(self.others)
        scored = ~np.isnan(ordered[truth.offsets[1:] - 1])  # NaN sorts last.
        self.defined = (self.member_total > 0) & (self.other_total > 0) & scored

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
        return _spread(per_fold, self.first_steps, len(self.members))

    def each_row(self, per_step: Floats) -> Floats:
        """In ascending order of score."""
        return per_step if self.starts is None else _spread(per_step, self.starts, len(self.order))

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
    def others_below(self) -> Floats:
        return self.below(self.others)

    def upward(self, per_step: Floats) -> Floats:
        """The sum over this step and those above it in the fold."""
        return self.each_step(self.sum(per_step)) - self.through(per_step) + per_step

    def influence(self, of_members: Floats, of_others: Floats) -> Floats:
        """Each row's pull, from the slope of its fold's score in the weight of its step."""
        slopes = np.where(self.is_member, self.each_row(of_members), self.each_row(of_others))
        slopes *= self.truth.each_row(self.member_total + self.other_total)
        pulls = np.empty(len(self.order))
        pulls[self.order] = slopes
        return pulls


def _spread(values: Floats, starts: Ints, length: int) -> Floats:
    return values if len(values) in (1, length) else values.repeat(np.diff(starts, append=length))


def _auc(curve: Curve) -> Floats:
    return curve.sum(curve.members * curve.others_below) / (curve.member_total * curve.other_total)


def _auc_influence(curve: Curve, mean: float) -> Floats:
    """DeLong's: the share of the other class that a row is rightly placed against."""
    per_pair = curve.each_step(1 / (curve.member_total * curve.other_total))
    of_members = curve.others_below - curve.each_step(mean * curve.other_total)
    of_others = curve.each_step((1 - mean) * curve.member_total) - curve.below(curve.members)
    return curve.influence(of_members * per_pair, of_others * per_pair)


def _precision(curve: Curve) -> tuple[Floats, Floats]:
    """At each step's threshold: the precision, and the step's members over the weight called."""
    called = curve.upward(curve.members + curve.others)
    called[called <= 0] = np.inf
    return curve.upward(curve.members) / called, curve.members / called


def _average_precision(curve: Curve) -> Floats:
    return curve.sum(curve.members * _precision(curve)[0]) / curve.member_total


def _average_precision_influence(curve: Curve, mean: float) -> Floats:
    precision, reach = _precision(curve)
    dilution, members = curve.through(reach * precision), curve.each_step(curve.member_total)
    of_members = precision - mean + curve.through(reach) - dilution
    return curve.influence(of_members / members, -dilution / members)


def _ranking(
    area: Callable[[Curve], Floats],
    area_influence: Callable[[Curve, float], Floats],
    binary_label: Callable[[Truth], int],
    by_class_size: bool = False,
    **traits: Any,
) -> Metric:
    """With more than two classes, the average over each class against the rest."""

    def curves(sample: Sample) -> Iterator[tuple[Curve, Floats]]:
        """Each curve with its share of the average."""
        truth, classes = sample.truth, len(sample.truth.data.classes)
        only_proba = traits["needs"] == "proba" or sample.decision is None
        scored = Sample(truth, sample.predicted, sample.proba) if only_proba else sample
        if classes == 2:
            key = (Curve, only_proba, label := binary_label(truth))
            if key not in sample.per_fold:
                sample.per_fold[key] = Curve(truth, scored.confidence_in(label), label)
            yield sample.per_fold[key], np.ones(truth.count)
            return
        for label in range(classes):
            share = (
                truth.class_totals[label] / truth.total
                if by_class_size
                else np.full(truth.count, 1 / classes)
            )
            yield Curve(truth, scored.confidence_in(label), label), share

    def scores(curve: Curve) -> Floats:
        return np.where(curve.defined, area(curve).clip(0, 1), np.nan)

    def compute(sample: Sample) -> Floats:
        return np.asarray(sum(share * scores(curve) for curve, share in curves(sample)))

    def influence(sample: Sample) -> Floats:
        # Measured from the mean of all folds: a fold's only positive row has no pull within it.
        truth, pulls, means = sample.truth, np.zeros(len(sample.predicted)), []
        for curve, share in curves(sample):
            mean = float(scores(curve)[curve.defined].mean())
            pulls += area_influence(curve, mean) * truth.each_row(share)
            means.append(mean)
        if by_class_size and len(means) > 2:  # A row also adds to its own class's share.
            of_class = np.array(means)[truth.actual]
            pulls += of_class - np.average(of_class, weights=truth.weight)
        return pulls

    traits = RANKING | traits | {"is_plain_mean": area is _auc}
    return Metric(compute=compute, influence=influence, **traits)


RANKING: dict[str, Any] = {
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
