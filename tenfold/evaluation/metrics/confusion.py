"""Metrics of predicted labels. Each is a formula on three totals for every class."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import STEADY_RATIO_ROWS, Metric, cached_per_row, row_mean
from tenfold.evaluation.metrics.held_out import HeldOut

_CELLS_AT_ONCE = 2**20
_NUDGE = 1e-7


class ConfusionTotals(NamedTuple):
    """A confusion matrix's diagonal and margins: a row for each class, a column for each fold."""

    hit: Floats
    actual: Floats
    predicted: Floats
    positive: int | None

    @property
    def negative(self) -> int:
        return int(self.positive == 0)


Formula = Callable[[ConfusionTotals], Any]


@cached_per_row
def correct(held_out: HeldOut) -> Floats:
    return np.asarray(np.equal(held_out.truth.actual, held_out.predicted).astype(np.float64))


def _totals(held_out: HeldOut) -> ConfusionTotals:
    def count() -> ConfusionTotals:
        truth = held_out.truth
        hits = correct(held_out) if truth.weight is None else correct(held_out) * truth.weight
        hit = truth.tally(truth.actual, hits)
        predicted = truth.tally(held_out.predicted, truth.weight)
        return ConfusionTotals(hit, truth.class_totals, predicted, truth.data.positive)

    return held_out.cached(ConfusionTotals, count)


def _from_totals(formula: Formula, **traits: Any) -> Metric:
    def compute(held_out: HeldOut) -> Floats:
        count = held_out.truth.count
        step = _CELLS_AT_ONCE // len(held_out.truth.data.classes)
        if count <= step:
            return np.asarray(formula(_totals(held_out)))
        blocks = (held_out.truth.offsets[at : at + step + 1] for at in range(0, count, step))
        parts = (held_out.take(slice(ends[0], ends[-1]), ends - ends[0]) for ends in blocks)
        return np.concatenate([formula(_totals(part)) for part in parts])

    def influence(held_out: HeldOut) -> Floats:
        hit, actual, predicted = _slopes(formula, _totals(held_out)) * held_out.truth.total[0]
        labels = held_out.truth.actual
        on_hits = hit[labels] * correct(held_out)
        return np.asarray(on_hits + actual[labels] + predicted[held_out.predicted])

    traits = {"low": 0.0, "high": 1.0} | traits
    return Metric(
        task="classification", compute=compute, influence=influence, of_totals=formula, **traits
    )


def _slopes(formula: Formula, confusion: ConfusionTotals) -> Floats:
    """The slope in each total, by a relative finite difference: absent classes stay absent."""
    totals = np.concatenate(confusion[:3])
    size = len(totals)
    nudged = (totals * (1 + _NUDGE * np.eye(size, size + 1))).reshape(3, -1, size + 1)
    scores = formula(ConfusionTotals(nudged[0], nudged[1], nudged[2], confusion.positive))
    return _ratio(scores[:-1] - scores[-1], _NUDGE * totals[:, 0]).reshape(3, -1)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


def _balanced_accuracy(t: ConfusionTotals) -> Any:
    return _ratio(t.hit, t.actual).sum(axis=0) / (t.actual > 0).sum(axis=0)


def _shares(t: ConfusionTotals) -> tuple[Floats, Floats, Floats]:
    """The share of hits beyond chance, and each class's actual and predicted share."""
    total = t.actual.sum(axis=0)
    actual, predicted = t.actual / total, t.predicted / t.predicted.sum(axis=0)
    return t.hit.sum(axis=0) / total - (actual * predicted).sum(axis=0), actual, predicted


def _mcc(t: ConfusionTotals) -> Any:
    beyond_chance, actual, predicted = _shares(t)
    actual_variance, predicted_variance = ((p * (1 - p)).sum(axis=0) for p in (actual, predicted))
    correlation = _ratio(beyond_chance, np.sqrt(actual_variance * predicted_variance))
    return np.where(actual_variance > 0, correlation.clip(-1, 1), np.nan)


def _kappa(t: ConfusionTotals) -> Any:
    beyond_chance, actual, predicted = _shares(t)
    return beyond_chance / (actual * (1 - predicted)).sum(axis=0)


def _likelihood_ratio(t: ConfusionTotals, label: int) -> Any:
    """How much likelier `label` is to be predicted for a positive row than for a negative one."""
    on_own = t.hit[label] / t.actual[label]
    on_other = (t.predicted[label] - t.hit[label]) / t.actual[1 - label]
    return on_own / on_other if label == t.positive else on_other / on_own


def _family(
    name: str, bottom: Callable[[ConfusionTotals], Floats], undefined_when: str
) -> dict[str, Metric]:
    """Hits over `bottom`: for the positive label, and averaged over the classes in three ways."""

    def macro(t: ConfusionTotals) -> Any:
        return _ratio(t.hit, bottom(t)).sum(axis=0) / (t.actual + t.predicted > 0).sum(axis=0)

    def weighted(t: ConfusionTotals) -> Any:
        return (_ratio(t.hit, bottom(t)) * t.actual).sum(axis=0) / t.actual.sum(axis=0)

    def denominators(held_out: HeldOut) -> Floats:
        return bottom(_totals(held_out))[:, 0]

    title = name.capitalize()
    return {
        name: _from_totals(
            lambda t: t.hit[t.positive] / bottom(t)[t.positive],
            description=f"{title} of the positive label",
            classes="two",
            requires="positives",
            of_positives=True,
            denominators=denominators,
            undefined_when=undefined_when,
            model_may_undefine=name == "precision",
        ),
        f"{name}_macro": _from_totals(
            macro,
            description=f"{title}, averaged over the classes",
            requires="every_class",
            denominators=denominators,
        ),
        f"{name}_micro": _from_totals(
            lambda t: t.hit.sum(axis=0) / bottom(t).sum(axis=0),
            description=f"{title}, from the totals of all classes",
        ),
        f"{name}_weighted": _from_totals(
            weighted,
            description=f"{title}, averaged over the classes by their size",
            requires="two_targets",
        ),
    }


def _of_negatives(bottom: Callable[[ConfusionTotals], Floats], **traits: Any) -> Metric:
    """True negatives over `bottom`."""

    def denominators(held_out: HeldOut) -> Floats:
        totals = _totals(held_out)
        return np.where(np.arange(2) == totals.negative, bottom(totals)[:, 0], 0.0)

    return _from_totals(
        lambda t: t.hit[t.negative] / bottom(t)[t.negative],
        classes="two",
        requires="negatives",
        denominators=denominators,
        **traits,
    )


def fbeta(beta: float) -> Metric:
    share = beta**2 / (1 + beta**2)
    family = _family("fbeta", lambda t: share * t.actual + (1 - share) * t.predicted, _NO_POSITIVES)
    description = "F-score of the positive label, with recall beta times as important as precision"
    return replace(family["fbeta"], description=description)


def cost(fp: float, fn: float, tp: float, tn: float) -> Metric:
    prices = ((tn, fp), (fn, tp))

    def of_rows(held_out: HeldOut) -> Floats:
        truth = held_out.truth
        outcome = 2 * (truth.actual == truth.data.positive)
        return np.asarray(np.take(prices, outcome + (held_out.predicted == truth.data.positive)))

    def of_totals(t: ConfusionTotals) -> Any:
        missed, yes, no = t.actual - t.hit, t.positive, t.negative
        total = tp * t.hit[yes] + fn * missed[yes] + tn * t.hit[no] + fp * missed[no]
        return total / t.actual.sum(axis=0)

    return row_mean(
        of_rows,
        task="classification",
        description="Mean cost of a row, from the cost of each of the four outcomes",
        classes="two",
        greater_is_better=False,
        low=min(tp, tn),
        high=max(fp, fn),
        of_totals=of_totals,
        prices=prices,
    )


_NO_POSITIVES = "no row has the positive label or is predicted to"
SPECIFICITY = _of_negatives(
    lambda t: t.actual,
    description="Share of the negative rows that are predicted to be negative",
    undefined_when="every row has the positive label",
)
NPV = _of_negatives(
    lambda t: t.predicted,
    description="Share of the negative predictions that are right",
    undefined_when="the model always predicts the positive label",
    model_may_undefine=True,
)
PER_CLASS = {
    **_family("precision", lambda t: t.predicted, "the model never predicts the positive label"),
    **_family("recall", lambda t: t.actual, "no row has the positive label"),
    **_family("f1", lambda t: (t.actual + t.predicted) / 2, _NO_POSITIVES),
    **_family("jaccard", lambda t: t.actual + t.predicted - t.hit, _NO_POSITIVES),
}
ACCURACY = row_mean(
    correct,
    task="classification",
    description="Share of right labels",
    low=0.0,
    high=1.0,
    of_totals=lambda t: t.hit.sum(axis=0) / t.actual.sum(axis=0),
)
BALANCED_ACCURACY = _from_totals(
    _balanced_accuracy, description="Mean recall of the classes", requires="every_class"
)


def _complement(metric: Metric) -> Metric:
    """One less a score from 0 to 1."""
    negated = metric.negated()
    return replace(
        negated,
        compute=lambda held_out: 1 + negated.compute(held_out),
        of_totals=None,
        low=0.0,
        high=1.0,
    )


RATES = {
    "selection_rate": _from_totals(
        lambda t: t.predicted[t.positive] / t.predicted.sum(axis=0),
        description="Share of the rows that are predicted to be positive",
    ),
    "false_positive_rate": _complement(SPECIFICITY),
    "false_negative_rate": _complement(PER_CLASS["recall"]),
}
"""What a segment of two classes reports, beside the job's metrics."""
_AGREEMENT: dict[str, Any] = {
    "low": -1.0,
    "requires": "two_targets",
    "undefined_when": "all rows are of one class",
}
MCC = _from_totals(_mcc, description="Matthews correlation", **_AGREEMENT)
KAPPA = _from_totals(_kappa, description="Cohen's kappa", **_AGREEMENT)
_RATIO: dict[str, Any] = {
    "high": np.inf,
    "classes": "two",
    "requires": "two_targets",
    "model_may_undefine": True,
    "fewest_fold_rows": STEADY_RATIO_ROWS,
}
POSITIVE_LIKELIHOOD_RATIO = _from_totals(
    lambda t: _likelihood_ratio(t, int(t.positive == 1)),
    description="True positive rate over false positive rate",
    undefined_when="there is no false positive, or no positive row",
    **_RATIO,
)
NEGATIVE_LIKELIHOOD_RATIO = _from_totals(
    lambda t: _likelihood_ratio(t, int(t.positive == 0)),
    description="False negative rate over true negative rate",
    undefined_when="there is no true negative, or no positive row",
    greater_is_better=False,
    **_RATIO,
)
