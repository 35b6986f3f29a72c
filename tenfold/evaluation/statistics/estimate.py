"""One model's value for one metric, and how much of it is noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.evaluation.arrays import Floats
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.sample import Sample
from tenfold.evaluation.scoring import mean_of
from tenfold.evaluation.statistics.design import Design


@dataclass(frozen=True)
class Noise:
    """The variance of a value, in two parts."""

    testing: float
    """From which clusters happened to be tested."""
    training: float
    """From which happened to be trained on, were a fit as noisy as a test of that size."""
    clusters: float
    steadiness: float
    """The degrees of freedom of the variance: few where a few clusters make up most of it."""


class Measure:
    """A metric as one job applies it, to every model alike."""

    def __init__(self, name: str, metric: Metric, design: Design, pool: bool) -> None:
        self.name, self.metric, self.design, self.pool = name, metric, design, pool
        self.counted = design.counted(metric)

    @property
    def sign(self) -> int:
        return 1 if self.metric.greater_is_better else -1

    def value(self, sample: Sample) -> float:
        return self.design.value(self.metric, sample, self.pool)

    @cached_property
    def shares(self) -> Floats:
        return self.design.shares(self.metric, self.pool)

    @cached_property
    def clusters(self) -> float:
        """How many equal clusters the tested ones are worth."""
        shares = self.design.by_cluster(self.shares)
        return float(1 / (shares @ shares))

    def noise(self, pulls: Floats) -> Noise | None:
        """None where there is only one cluster, or the pulls overflow."""
        design, clusters = self.design, self.clusters
        if clusters < 1 + 1e-9:
            return None
        squares = np.square(design.by_cluster(pulls))
        testing = apart = float(squares.sum())
        if design.overlaps:
            visits = design.by_visit(pulls)
            apart = float(visits @ visits)
        if not np.isfinite(testing + apart):
            return None
        squares *= 1 / testing if testing else 0.0
        unevenness = float(squares @ squares) - 1 / len(squares)
        unbiased = clusters / (clusters - 1)
        return Noise(
            testing=unbiased * testing,
            training=unbiased * apart * design.predictions / design.train_rows,
            clusters=clusters,
            steadiness=2 / unevenness if unevenness > 0 else np.inf,
        )


@dataclass(frozen=True)
class Estimate:
    """Numbers that do not exist are NaN."""

    value: float
    pooled: float
    fold_scores: Floats
    """Of the folds that the mean must cover."""
    pulls: Floats | None
    """For each prediction: the error of the value is about their sum."""


def estimate(measure: Measure, sample: Sample) -> Estimate:
    metric, design = measure.metric, measure.design
    fold_scores = metric.scores(sample)[measure.counted]
    if design.by_fold.count == 1:
        pooled = mean_of(fold_scores)
    elif metric.ranks and design.leaves_out:
        pooled = np.nan  # Each row's own absence from training shows in its score.
    else:
        pooled = design.pooled(metric, sample)
    value = pooled if measure.pool else mean_of(fold_scores)
    return Estimate(value, pooled, fold_scores, None if np.isnan(value) else pulls(measure, sample))


def pulls(measure: Measure, sample: Sample) -> Floats | None:
    metric = measure.metric
    if metric.influence is None:
        return None
    if not metric.ranks:
        return metric.influence(sample.regrouped(measure.design.whole)) * measure.shares
    return np.where(measure.shares > 0, metric.influence(sample) * measure.shares, 0.0)
