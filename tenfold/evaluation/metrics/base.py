"""What the rest of Tenfold needs to know about a metric."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, Literal, Self

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.spec.base import Task
from tenfold.spec.scores import Needs

Compute = Callable[[HeldOut], Floats]
Requires = Literal["rows", "two_targets", "nonzero_target", "positives", "negatives", "every_class"]
STEADY_RATIO_ROWS = 20
"""On fewer rows a fold's target variance can be near 0, so a ratio to it is unbounded."""


def mean_target(truth: GroundTruth) -> float:
    return float(truth.mean(truth.actual)[0])


@dataclass(frozen=True, kw_only=True)
class Metric:
    task: Task
    description: str
    compute: Compute
    """One score for each fold. Anything that is not finite counts as undefined."""
    influence: Compute | None = None
    """Each row's influence value: the score's error is about the weighted mean of these.
    Given all rows as one fold, unless the metric is a plain mean that `ranks`."""
    largest_step: Callable[[HeldOut, float], float] | None = None
    """For a score that moves in steps: the largest likely one, given the effective rows."""
    greater_is_better: bool = True
    low: float = -np.inf
    high: float = np.inf
    two_class_range: float = 1.0
    """What `low` and `high` are multiplied by where there are two classes."""
    needs: Needs = "prediction"
    classes: Literal["any", "two", "many"] = "any"
    takes_weights: bool = True
    requires: Requires = "rows"
    """What a fold must hold to be large enough."""
    undefined_when: str = "a prediction is not finite, or no row has weight"
    model_may_undefine: bool = False
    """Whether predictions can leave a large enough fold without a score, yet the pool with one."""
    is_plain_mean: bool = False
    """Whether it is a mean over rows, or pairs of rows, which small folds do not bias."""
    fewest_fold_rows: int = 0
    """A job pools it where test folds average fewer rows than this."""
    loss: Compute | None = None
    """The value for each row, where the metric is made from their mean."""
    error_after_rise: Callable[[float, float], float] = lambda error, rise: error * (1 + rise)
    """The new distance from a perfect score if the mean `loss` rises by the share `rise`."""
    of_positives: bool = False
    """Whether, with two classes, its precision depends on the number of positive rows."""
    of_totals: Callable[[Any], Any] | None = None
    """For a metric of labels: the score from `ConfusionTotals`, one for each of their columns."""
    prices: tuple[tuple[float, float], tuple[float, float]] | None = None
    """For a cost: by whether a row is positive, and then by whether it is predicted to be."""
    denominators: Compute | None = None
    """For each class, the weight that its hits are divided by, if not that of its own rows."""
    no_interval: str | None = None
    """Why no interval would be sound."""
    ranks: bool = False
    """Whether it ranks rows by score. Scores from different folds' models cannot be pooled."""
    best_constant: Callable[[GroundTruth], float] = mean_target
    """For regression: the single prediction that scores best."""
    baseline_is_best_constant: bool = False
    """Whether the baseline predicts that of each training fold, as the mean is no fair rival."""
    needs_time: bool = False
    remark: Callable[[HeldOut], str | None] = lambda _: None

    def can_score(self, held_out: HeldOut) -> bool:
        has_decision = self.needs == "decision_or_proba" and held_out.decision is not None
        return self.needs == "prediction" or held_out.proba is not None or has_decision

    def scores(self, held_out: HeldOut) -> Floats:
        """One for each fold; NaN where undefined."""
        if not self.can_score(held_out):
            return np.full(held_out.truth.count, np.nan)
        with np.errstate(all="ignore"):
            scores = self.compute(held_out)
        infinite = np.isinf(scores)
        return np.where(infinite, np.nan, scores) if infinite.any() else scores

    def large_enough(self, truth: GroundTruth) -> Bools:
        match self.requires:
            case "rows":
                return truth.total > 0
            case "two_targets":
                return truth.varies
            case "positives":
                return np.greater(truth.class_totals[truth.data.positive], 0)
            case "negatives":
                return np.asarray(truth.class_totals[int(truth.data.positive == 0)] > 0)
            case "nonzero_target":
                return np.asarray(truth.largest(np.abs(truth.actual)) > 0)
            case "every_class":
                held = truth.class_totals > 0
                return np.asarray(np.all(held if self.ranks else held[held.any(axis=1)], axis=0))

    def negated(self) -> Self:
        """The form that scikit-learn's `neg_` scorers report."""

        def flipped(compute: Compute) -> Compute:
            return lambda held_out: 0.0 - compute(held_out)  # Unlike `-x`, never -0.0.

        return replace(
            self,
            description=f"Negated: {self.description}",
            compute=flipped(self.compute),
            influence=self.influence and flipped(self.influence),
            of_totals=self.of_totals and flipped(self.of_totals),
            greater_is_better=not self.greater_is_better,
            low=0.0 - self.high,
            high=0.0 - self.low,
        )


def cached_per_row(per_row: Compute) -> Compute:
    """Compute an array of row values once for all metrics of one model's predictions."""

    @wraps(per_row)
    def shared(held_out: HeldOut) -> Floats:
        if per_row not in held_out.per_row:
            held_out.per_row[per_row] = per_row(held_out)
        return held_out.per_row[per_row]

    return shared


def row_mean(value: Compute, **traits: Any) -> Metric:
    """The weighted mean of one value for each row."""
    return Metric(
        compute=lambda held_out: held_out.truth.mean(value(held_out)),
        influence=lambda held_out: held_out.truth.centred(value(held_out)),
        is_plain_mean=True,
        loss=value,
        **traits,
    )


def root_mean(value: Compute, **traits: Any) -> Metric:
    def influence(held_out: HeldOut) -> Floats:
        mean = held_out.truth.mean(value(held_out))[0]
        values: Floats = value(held_out) - mean
        values *= 0.5 / np.sqrt(mean) if mean else 0.0
        return values

    return Metric(
        compute=lambda held_out: np.sqrt(held_out.truth.mean(value(held_out))),
        influence=influence,
        loss=value,
        error_after_rise=lambda error, rise: error * (1 + rise) ** 0.5,
        **traits,
    )


def skill(loss: Compute, constant_loss: Callable[[GroundTruth], Floats], **traits: Any) -> Metric:
    """One less the ratio of the model's loss to that of each fold's own best constant."""

    def compute(held_out: HeldOut) -> Floats:
        truth = held_out.truth
        if not truth.varies.any():
            return np.full(truth.count, np.nan)
        ratio = truth.mean(loss(held_out)) / truth.mean(constant_loss(truth))
        return np.where(truth.varies, 1 - ratio, np.nan)

    def influence(held_out: HeldOut) -> Floats:
        own, constant = loss(held_out), constant_loss(held_out.truth)
        scale = held_out.truth.mean(constant)[0]
        values: Floats = constant * (held_out.truth.mean(own)[0] / scale)
        values -= own
        values *= 1 / scale
        return values

    return Metric(
        compute=compute,
        influence=influence,
        high=1.0,
        loss=loss,
        # A target far from the others costs the constant as much as the model.
        error_after_rise=lambda error, rise: error * (1 + rise) / (1 + error * rise),
        fewest_fold_rows=STEADY_RATIO_ROWS,
        requires="two_targets",
        undefined_when="every target is the same, or a prediction is not finite",
        **traits,
    )
