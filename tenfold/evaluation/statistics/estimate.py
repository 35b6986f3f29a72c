"""One model's value for one metric, and its variance, from the rows' influence values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, isnan
from typing import NamedTuple

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.metrics.scoring import mean_of
from tenfold.evaluation.statistics.design import ResamplingDesign
from tenfold.evaluation.statistics.variance import InfluenceSums, VarianceComponents

_FEWEST_CLUSTERS = 1.5
_THRESHOLD_NOISE = 0.75
"""The standard error of a fitted probability near one half, times the root of the training rows."""
_LIGHT, _HEAVY = 4.5, 6.0
"""A loss's mean square over its squared mean. For squared normal errors it is 3."""
_UNSEEN_OVER_WORST = 15.0
"""The loss of a row that was not drawn, over the worst that was. Chosen on the tuning problems."""
_MOST_RISE = 1.0
_RISE_THAT_MATTERS = 0.5


class HeavyTail(NamedTuple):
    """An allowance for heavy-tailed errors, of which the tested rows may have missed the worst."""

    rise: float
    """The share by which one unseen row could raise the mean loss."""
    caveat: str | None


@dataclass(frozen=True)
class Estimate:
    """One model's result for one metric. Numbers that do not exist are NaN."""

    value: float
    pooled: float
    mean: float
    variance: float
    folds_used: int
    """These three are of the folds that have a score."""
    fold_scores: Floats | None
    """Kept where the metric `compares_folds`."""
    components: VarianceComponents | None
    tail: HeavyTail | None
    sums: InfluenceSums | None
    """Kept where there are other models to pair this one with."""
    threshold_variance: float
    """The variance from where a fit puts its decision boundary. Also only kept for pairing."""
    step_variance: float
    """The least variance of a value that moves in steps, which influence values cannot show."""
    effective_n: float
    """The effective sample size: one more cluster moves a 0-to-1 score by about its inverse."""
    held_out: Callable[[], HeldOut]
    """Loads the predictions again, so that a thousand models' rows are never held at once."""


class AppliedMetric:
    """A metric as one job applies it, to every model alike."""

    def __init__(self, name: str, metric: Metric, design: ResamplingDesign, pool: bool) -> None:
        self.name, self.metric, self.design, self.pool = name, metric, design, pool
        self.counted = design.counted(metric)
        self.sign = 1 if metric.greater_is_better else -1
        # AUC is a mean over pairs within a fold. Other metrics need more rows than a fold has.
        self._influence_by_fold = metric.ranks and metric.is_plain_mean
        scale = metric.two_class_range if len(design.data.classes) == 2 else 1.0
        self.bounds = (metric.low * scale, metric.high * scale)

    @cached_property
    def compares_folds(self) -> bool:
        """Whether the spread of the fold scores says anything about the value."""
        if self.pool or self.design.leaves_out:
            return False
        return len(self.design.by_fold.sizes[self.counted]) > 1

    @cached_property
    def _row_weights(self) -> Floats | None:
        as_one = self.pool or (self.metric.ranks and not self._influence_by_fold)
        return self.design.row_weights(self.metric, as_one)

    @cached_property
    def _clusters(self) -> float:
        """Kish's effective number of tested clusters."""
        design, weights = self.design, self._row_weights
        if weights is None and design.cluster is None:
            return design.predictions
        sums = design.by_cluster(np.ones(design.predictions) if weights is None else weights)
        return float(design.predictions**2 / (sums @ sums))

    @property
    def reweights_classes(self) -> bool:
        """Whether a class weighs more in the score than its share of the rows."""
        return self.metric.task == "classification" and self.metric.requires != "rows"

    def _effective_n(self, held_out: HeldOut) -> float:
        if not self.reweights_classes:
            return self._clusters
        rows, whole = self.design.class_rows, self.design.whole
        if self.metric.denominators:
            denominators = self.metric.denominators(held_out.regrouped(whole))
            rows = rows * denominators / whole.class_totals[:, 0]
        if self.metric.of_positives and whole.data.positive is not None:
            rows = rows[[whole.data.positive]]
        rows = rows[rows > 0].clip(min=1)
        effective_n = float(len(rows) / np.sqrt(np.square(1 / rows).sum())) if len(rows) else 1.0
        return min(self._clusters, effective_n)

    @property
    def depends_on_threshold(self) -> bool:
        """Whether predicting a class more often moves the score, even for a model of no skill."""
        of_labels = self.metric.needs == "prediction"
        return self.metric.prices is not None or (self.reweights_classes and of_labels)

    def _threshold_variance(self, held_out: HeldOut) -> float:
        """A weak model has many rows near its cut, which a slightly different fit would flip."""
        if not self.depends_on_threshold or held_out.proba is None or held_out.proba.shape[1] != 2:
            return 0.0
        shift, chance = _THRESHOLD_NOISE / self.design.train_rows**0.5, held_out.proba[:, 1]
        share = float(held_out.predicted.mean())
        # A model with a threshold of its own cuts where this share of its probabilities lie above.
        has_own = ((chance > 0.5) != held_out.predicted)[chance != 0.5].any()
        cut = float(np.quantile(chance, 1 - share)) if has_own else 0.5
        lower_cut, higher_cut = (
            self.metric.scores(HeldOut(self.design.whole, (chance > cut + by).astype(np.int64)))[0]
            for by in (-shift, shift)
        )
        return float(np.nan_to_num((lower_cut - higher_cut) / 2)) ** 2

    def _step_variance(self, held_out: HeldOut) -> float:
        if self.metric.largest_step is None:
            return 0.0
        step = self.metric.largest_step(held_out.regrouped(self.design.whole), self._clusters)
        return step * step / 2

    def value(self, held_out: HeldOut) -> float:
        return self.design.value(self.metric, held_out, self.pool)

    def estimate(self, load: Callable[[], HeldOut], sums_kept: int) -> Estimate:
        metric, design, held_out = self.metric, self.design, load()
        scores = defined = metric.scores(held_out)[self.counted]
        mean = mean_of(scores)
        if design.by_fold.count == 1:
            pooled = mean
        elif metric.ranks and design.leaves_rows_out:
            pooled = np.nan  # Each row's own absence from training shows in its score.
        else:
            pooled = design.pooled(metric, held_out)
        value = pooled if self.pool else mean
        if isnan(mean):
            defined = scores[~np.isnan(scores)]
            mean = mean_of(defined)
        has_influence = metric.influence is not None and not isnan(value)
        sums = self.sums(self.influence(held_out)) if has_influence else None
        is_paired = has_influence and sums_kept > 0
        return Estimate(
            value=value,
            pooled=pooled,
            mean=mean,
            variance=variance_of(defined),
            folds_used=len(defined),
            fold_scores=scores if self.compares_folds else None,
            components=self.components(sums) if sums else None,
            tail=_heavy_tail(metric, held_out, design) if has_influence else None,
            sums=sums.sketched(sums_kept) if sums and is_paired else None,
            threshold_variance=self._threshold_variance(held_out) if is_paired else 0.0,
            step_variance=self._step_variance(held_out) if has_influence else 0.0,
            effective_n=self._effective_n(held_out) if has_influence else np.nan,
            held_out=load,
        )

    def influence(self, held_out: HeldOut) -> Floats:
        """An influence value for each prediction: the score's error is about their mean."""
        metric, row_weights = self.metric, self._row_weights
        assert metric.influence is not None
        grouping = held_out.truth if self._influence_by_fold else self.design.whole
        influence = metric.influence(held_out.regrouped(grouping))
        if row_weights is None:
            return influence
        if self._influence_by_fold:  # A fold that the mean leaves out has NaN here.
            influence = np.where(row_weights > 0, influence, 0.0)
        return influence * row_weights

    def sums(self, influence: Floats) -> InfluenceSums:
        design = self.design
        by_fold_cluster = design.by_fold_cluster(influence) if design.overlaps else None
        return InfluenceSums(design.by_cluster(influence), by_fold_cluster)

    def components(self, sums: InfluenceSums, with_tails: bool = True) -> VarianceComponents | None:
        """None where one cluster is nearly all there is."""
        design, clusters = self.design, self._clusters
        if clusters < _FEWEST_CLUSTERS:
            return None
        by_cluster, by_fold_cluster = sums.by_cluster, sums.by_fold_cluster
        together = float(by_cluster @ by_cluster)
        apart = together if by_fold_cluster is None else float(by_fold_cluster @ by_fold_cluster)
        has_tail = with_tails and not isfinite(self.bounds[1] - self.bounds[0])
        scale = clusters / (clusters - 1) / design.predictions
        return VarianceComponents(
            testing=scale * together / design.predictions,
            training=scale * apart / design.train_rows,
            degrees=max(1.0, min(clusters - 1, len(by_cluster))),
            kurtosis_degrees=_kurtosis_degrees(by_cluster, together) if has_tail else np.inf,
        )


def _kurtosis_degrees(deviations: Floats, sum_of_squares: float) -> float:
    if not 0 < sum_of_squares < np.inf:
        return np.inf
    shares = np.square(deviations)
    if not 1e-100 < sum_of_squares < 1e100:  # Fourth powers would leave the range of a float.
        shares, sum_of_squares = shares / sum_of_squares, 1.0
    unevenness = float(shares @ shares) / sum_of_squares**2 - 1 / len(shares)
    return 2 / unevenness if unevenness > 0 else np.inf


def variance_of(scores: Floats) -> float:
    """With n - 1 in its divisor."""
    if len(scores) < 2:
        return np.nan
    deviations = scores - np.add.reduce(scores) / len(scores)
    return float(deviations @ deviations) / (len(scores) - 1)


def _heavy_tail(metric: Metric, held_out: HeldOut, design: ResamplingDesign) -> HeavyTail | None:
    """None where the tail is light, or the metric is not the mean loss of a numeric target."""
    if (loss := metric.loss) is None or metric.task != "regression":
        return None
    # Cached, as rmse and r2 share a loss.
    return held_out.cached((HeavyTail, loss), lambda: _tail_of(loss(held_out), design))


def _tail_of(loss: Floats, design: ResamplingDesign) -> HeavyTail | None:
    weight = design.by_fold.weight
    weighted = loss if weight is None else loss * weight
    total = weighted.sum()
    unevenness = (weighted @ loss) / total * (design.whole.total[0] / total)
    if not _LIGHT < unevenness < np.inf:
        return None
    heaviness = min(1.0, (unevenness - _LIGHT) / (_HEAVY - _LIGHT))
    worst = min(1.0, float(weighted.max() / total) * design.predictions / design.tested_rows)
    rise = heaviness * min(_MOST_RISE, _UNSEEN_OVER_WORST * worst)
    if heaviness < 1 or rise < _RISE_THAT_MATTERS:
        return HeavyTail(rise, None)
    caveat = (
        f"The errors are heavy-tailed: the worst row makes {worst:.0%} of the loss. The interval "
        "allows for a worse one, but new data may pass even that. Check the worst rows, transform "
        "the target, or score with median_ae."
    )
    return HeavyTail(rise, caveat)
