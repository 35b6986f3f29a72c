"""One model's value for one metric, and how much of it is noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, isnan
from typing import NamedTuple

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.sample import Sample
from tenfold.evaluation.metrics.scoring import mean_of
from tenfold.evaluation.statistics.design import Design
from tenfold.evaluation.statistics.tails import Tail, heavy_tail
from tenfold.evaluation.statistics.totals import Totals

_FEWEST_CLUSTERS = 1.5
_THRESHOLD_NOISE = 0.75
"""The standard error of a fitted probability near one half, times the root of the training rows."""


class Noise(NamedTuple):
    """The variance of a value, in two parts."""

    testing: float
    """From which clusters happened to be tested."""
    training: float
    """From which happened to be trained on, were a fit as noisy as a test of that size."""
    degrees: float
    steadiness: float
    """Satterthwaite's degrees of freedom: few where a few clusters make most of the variance."""


@dataclass(frozen=True)
class Estimate:
    """Numbers that do not exist are NaN."""

    value: float
    pooled: float
    mean: float
    variance: float
    folds_used: int
    """These three are of the folds that have a score."""
    fold_scores: Floats | None
    """Kept where the measure compares folds."""
    noise: Noise | None
    tail: Tail | None
    totals: Totals | None
    """Kept where there are other models to pair this one with."""
    threshold_noise: float
    """The variance from where a fit happens to put its border. Also only kept for pairing."""
    jump_noise: float
    """The least variance of a value that moves in steps, which influence values cannot show."""
    support: float
    """One over how far one more cluster could move a score that lies between 0 and 1."""
    sample: Callable[[], Sample]
    """Loads the predictions again, so that a thousand models' rows are never held at once."""


class Measure:
    """A metric as one job applies it, to every model alike."""

    def __init__(self, name: str, metric: Metric, design: Design, pool: bool) -> None:
        self.name, self.metric, self.design, self.pool = name, metric, design, pool
        self.counted = design.counted(metric)
        self.sign = 1 if metric.greater_is_better else -1
        # AUC is a mean over pairs within a fold. Other pulls need more rows than a fold may have.
        self._pulls_by_fold = metric.ranks and metric.is_plain_mean
        scale = metric.two_class_range if len(design.data.classes) == 2 else 1.0
        self.bounds = (metric.low * scale, metric.high * scale)

    @cached_property
    def compares_folds(self) -> bool:
        """Whether the spread of the fold scores says anything about the value."""
        if self.pool or self.design.leaves_out:
            return False
        return len(self.design.by_fold.sizes[self.counted]) > 1

    @cached_property
    def _emphasis(self) -> Floats | None:
        as_one = self.pool or (self.metric.ranks and not self._pulls_by_fold)
        return self.design.emphasis(self.metric, as_one)

    @cached_property
    def _clusters(self) -> float:
        """How many equal clusters the tested ones are worth."""
        design, emphasis = self.design, self._emphasis
        if emphasis is None and design.cluster is None:
            return design.predictions
        totals = design.by_cluster(np.ones(design.predictions) if emphasis is None else emphasis)
        return float(design.predictions**2 / (totals @ totals))

    @property
    def rests_on_classes(self) -> bool:
        """Whether a class weighs more in the score than its share of the rows."""
        return self.metric.task == "classification" and self.metric.requires != "rows"

    def _support(self, sample: Sample) -> float:
        if not self.rests_on_classes:
            return self._clusters
        rows, whole = self.design.class_rows, self.design.whole
        if self.metric.denominators:
            denominators = self.metric.denominators(sample.regrouped(whole))
            rows = rows * denominators / whole.class_totals[:, 0]
        if self.metric.of_positives and whole.data.positive is not None:
            rows = rows[[whole.data.positive]]
        rows = rows[rows > 0].clip(min=1)
        support = float(len(rows) / np.sqrt(np.square(1 / rows).sum())) if len(rows) else 1.0
        return min(self._clusters, support)

    @property
    def counts_calls(self) -> bool:
        """Whether naming a class more often can move the score, for a model of no skill too."""
        return self.rests_on_classes and self.metric.needs == "prediction"

    def _threshold_noise(self, sample: Sample) -> float:
        """A weak model has many rows near one half, which a slightly different fit would flip."""
        if not self.counts_calls or sample.proba is None or sample.proba.shape[1] != 2:
            return 0.0
        shift, chance = _THRESHOLD_NOISE / self.design.train_rows**0.5, sample.proba[:, 1]
        bold, shy = (
            self.metric.scores(Sample(self.design.whole, (chance > 0.5 + by).astype(np.int64)))[0]
            for by in (-shift, shift)
        )
        return float(np.nan_to_num((bold - shy) / 2)) ** 2

    def _jump_noise(self, sample: Sample) -> float:
        if self.metric.jump is None:
            return 0.0
        jump = self.metric.jump(sample.regrouped(self.design.whole), self._clusters)
        return jump * jump / 2

    def value(self, sample: Sample) -> float:
        return self.design.value(self.metric, sample, self.pool)

    def estimate(self, load: Callable[[], Sample], totals_kept: int) -> Estimate:
        metric, design, sample = self.metric, self.design, load()
        scores = defined = metric.scores(sample)[self.counted]
        mean = mean_of(scores)
        if design.by_fold.count == 1:
            pooled = mean
        elif metric.ranks and design.leaves_rows_out:
            pooled = np.nan  # Each row's own absence from training shows in its score.
        else:
            pooled = design.pooled(metric, sample)
        value = pooled if self.pool else mean
        if isnan(mean):
            defined = scores[~np.isnan(scores)]
            mean = mean_of(defined)
        traceable = metric.influence is not None and not isnan(value)
        totals = self.totals(self.pulls(sample)) if traceable else None
        return Estimate(
            value=value,
            pooled=pooled,
            mean=mean,
            variance=variance_of(defined),
            folds_used=len(defined),
            fold_scores=scores if self.compares_folds else None,
            noise=self.noise(totals) if totals else None,
            tail=heavy_tail(metric, sample, design) if traceable else None,
            totals=totals.sketched(totals_kept) if totals and totals_kept else None,
            threshold_noise=self._threshold_noise(sample) if traceable and totals_kept else 0.0,
            jump_noise=self._jump_noise(sample) if traceable else 0.0,
            support=self._support(sample) if traceable else np.nan,
            sample=load,
        )

    def pulls(self, sample: Sample) -> Floats:
        """One for each prediction: the error of the value is about their mean."""
        metric, emphasis = self.metric, self._emphasis
        assert metric.influence is not None
        grouping = sample.truth if self._pulls_by_fold else self.design.whole
        pulls = metric.influence(sample.regrouped(grouping))
        if emphasis is None:
            return pulls
        if self._pulls_by_fold:  # A fold that the mean leaves out has NaN here.
            pulls = np.where(emphasis > 0, pulls, 0.0)
        return pulls * emphasis

    def totals(self, pulls: Floats) -> Totals:
        design = self.design
        return Totals(design.by_cluster(pulls), design.by_visit(pulls) if design.overlaps else None)

    def noise(self, totals: Totals, with_tails: bool = True) -> Noise | None:
        """None where one cluster is nearly all there is."""
        design, clusters = self.design, self._clusters
        if clusters < _FEWEST_CLUSTERS:
            return None
        by_cluster, by_visit = totals.by_cluster, totals.by_visit
        together = float(by_cluster @ by_cluster)
        apart = together if by_visit is None else float(by_visit @ by_visit)
        has_tail = with_tails and not isfinite(self.bounds[1] - self.bounds[0])
        scale = clusters / (clusters - 1) / design.predictions
        return Noise(
            testing=scale * together / design.predictions,
            training=scale * apart / design.train_rows,
            degrees=max(1.0, min(clusters - 1, len(by_cluster))),
            steadiness=_steadiness(by_cluster, together) if has_tail else np.inf,
        )


def _steadiness(deviations: Floats, sum_of_squares: float) -> float:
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
